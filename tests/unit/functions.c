/* A profile by function, where no file is found: each library's code is one function. */
#define TC_SUITE "functions"
#include "support/answers.h"
#include "support/recorder.h"

#define APP 0x10100
#define LIBRARY 0x20100
#define KERNEL 0xffffffff81000100
#define MODULE 0xffffffffc0000100
#define PID 7

static struct tc_recorder *profile_recorder(void)
{
	static const struct tc_recorder_mapping mappings[] = {
		{ "/none/app", 0x10000, 0x1000 },
		{ "/none/libz.so", 0x20000, 0x1000 },
		{ "/none/ext4.ko", 0xffffffffc0000000, 0x1000, .in_kernel = true },
	};
	struct tc_recorder *recorder = tc_recorder_create(NULL);

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "cpu-clock", .frequency_hz = 99,
								 .with = PERF_SAMPLE_CALLCHAIN });
	for (size_t i = 0; i < TC_COUNT_OF(mappings); i++)
		tc_recorder_mmap(recorder, TC_AT(1, 0, PID, PID), &mappings[i]);
	return recorder;
}

#define SAMPLE(recorder, task, weight, ...)                                                        \
	TC_WRITE(recorder, 0, .time_ns = 100, .tid = (task), .period = (weight),                   \
		 .chain = TC_WORDS(__VA_ARGS__))

static const char *with_recursion(struct tc_recorder *recorder)
{
	SAMPLE(recorder, PID, 60, PERF_CONTEXT_USER, LIBRARY, APP, LIBRARY, APP);
	SAMPLE(recorder, PID, 30, PERF_CONTEXT_USER, APP);
	SAMPLE(recorder, PID, 10, PERF_CONTEXT_KERNEL, MODULE, KERNEL, PERF_CONTEXT_USER, APP);
	return tc_recorder_finish(recorder);
}

TEST(recursion_counts_once_in_a_total)
{
	TC_AUTO(tc_recorder) struct tc_recorder *recorder = profile_recorder();
	const char *path = with_recursion(recorder);
	const char *figures = "dso self_weight total_weight total_samples total_share_ppm";
	const char *wanted = "libz.so 60 60 1 600000, app 30 100 3 1000000, [ext4] 10 10 1 100000, "
			     "[kernel] 0 10 1 100000";

	assert_answer(path, "flame --table functions", figures, wanted);
	assert_answer(path, "flame --table libraries", figures, wanted);
	assert_sorted_answer(path, "flame --function [unknown] --table callers", "dso total_weight",
			     "[kernel] 10, app 70, libz.so 60");
}

TEST(groups_split_rows_and_shares_are_of_the_whole)
{
	TC_AUTO(tc_recorder) struct tc_recorder *recorder = profile_recorder();

	SAMPLE(recorder, PID, 30, PERF_CONTEXT_KERNEL, KERNEL);
	SAMPLE(recorder, 0, 10, PERF_CONTEXT_KERNEL, KERNEL);
	assert_answer(tc_recorder_finish(recorder), "flame --by stack,tid --table functions",
		      "tid dso self_share_ppm idle_samples",
		      "7 [kernel] 750000 0, 0 [kernel] 250000 1");
}
