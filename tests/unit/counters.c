/* Groups whose leader's samples hold the count of each member. */
#define TC_SUITE "counters"
#include "support/answers.h"
#include "support/recorder.h"

#define LEADER "flame -e cpu-clock --by tid"
#define MEMBER "flame -e faults --by tid"
#define COLUMNS "tid weight samples"

static void declare_group(struct tc_recorder *recorder)
{
	const uint64_t format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "cpu-clock", .period = 100,
								 .with = PERF_SAMPLE_READ,
								 .read_format = format });
	tc_recorder_event(recorder, &(struct tc_recorder_event){ "faults", .member = true,
								 .with = PERF_SAMPLE_READ,
								 .read_format = format });
}

static void read_group(struct tc_recorder *recorder, uint64_t time_ns, int32_t cpu, int32_t tid,
		       uint64_t clock_ns, uint64_t faults)
{
	TC_WRITE(recorder, 0, .time_ns = time_ns, .cpu = cpu, .tid = tid,
		 .before_chain = TC_WORDS(2, clock_ns, tc_recorder_id(recorder, 0, cpu), faults,
					  tc_recorder_id(recorder, 1, cpu)));
}

TEST_LOOP(each_cpu_has_counters_of_its_own, 2)
{
	RECORDER(recorder, .big_endian = _i);

	declare_group(recorder);
	read_group(recorder, 10, 0, 1, 110, 5);
	read_group(recorder, 30, 0, 2, 230, 5);
	read_group(recorder, 40, 0, 2, 330, 9);
	read_group(recorder, 20, 1, 1, 150, 2);
	const char *path = tc_recorder_finish(recorder);

	assert_sorted_answer(path, LEADER, COLUMNS, "1 260 2, 2 220 2");
	assert_sorted_answer(path, MEMBER, COLUMNS, "1 7 2, 2 4 1");
}

TEST(a_thread_that_inherits_a_group_counts_for_itself)
{
	RECORDER(recorder, .per_task = true);

	declare_group(recorder);
	read_group(recorder, 10, 0, 1, 100, 5);
	read_group(recorder, 20, 0, 2, 100, 8);
	read_group(recorder, 30, 0, 1, 200, 9);
	assert_sorted_answer(tc_recorder_finish(recorder), MEMBER, COLUMNS, "1 9 2, 2 8 1");
}

TEST(what_rose_while_samples_are_missing_goes_to_no_stack)
{
	RECORDER(recorder, .command_line = "perf record -a --switch-output");

	declare_group(recorder);
	read_group(recorder, 10, 0, 1, 9000, 500);
	read_group(recorder, 20, 0, 1, 9100, 501);
	tc_recorder_lost(recorder, 80, 0, 6);
	read_group(recorder, 80, 0, 1, 9800, 700);
	read_group(recorder, 90, 0, 1, 9900, 702);
	const char *path = tc_recorder_finish(recorder);

	assert_answer(path, LEADER, COLUMNS, "1 400 4");
	assert_answer(path, MEMBER, COLUMNS, "1 3 2");
}
