#include "support/small_trace.h"

#include "support/recorder.h"

static struct tc_recorder *recorder;
static const char *path;

__attribute__((destructor)) static void remove_trace(void)
{
	tc_recorder_destroy(recorder);
}

const char *tc_test_small_trace(void)
{
	if (path)
		return path;
	recorder = tc_recorder_create(NULL);
	tc_recorder_tracepoint(recorder, "sched:sched_wakeup",
			       "__data_loc char[] comm; pid_t pid; u16 args[2]");
	tc_recorder_event(
		recorder,
		&(struct tc_recorder_event){
			"sched:sched_switch",
			"pid_t prev_pid; long prev_state; pid_t next_pid; char next_comm[16]",
			"\"%s\", __print_symbolic(REC->prev_state, { 0, \"R\" }, { 1, \"S\" })",
			.with = PERF_SAMPLE_CALLCHAIN });
	for (int32_t i = 0; i < 40; i++) {
		TC_WRITE(recorder, i % 3 > 0, .time_ns = 100 + 7U * (uint32_t)i, .cpu = i % 2,
			 .tid = i % 4, .values = { i % 4, i % 2, i % 5 },
			 .texts = { i % 7 ? "sh" : "" },
			 .chain = TC_WORDS(PERF_CONTEXT_USER, 0x1000, 0x2000));
		if (i == 20)
			tc_recorder_fork(recorder, TC_AT(241, 0, 3, 3), 1, 1);
		if (i == 30)
			tc_recorder_lost(recorder, 312, 0, 2);
	}
	path = tc_recorder_finish(recorder);
	return path;
}
