#define TC_SUITE "pauses"
#include "support/answers.h"
#include "support/events.h"
#include "support/recorder.h"

#include <unistd.h>

#define DELAY "delay -r syscall"
#define COLUMNS "count max_ns ; across_loss"

/* A call of 10 ns, and one whose end falls in a pause from 300 to 500, as does the next start. */
static const char *write_calls(struct tc_recorder *recorder)
{
	tc_recorder_tracepoints(recorder, (const char *[]){ RAW_SYSCALLS, NULL });
	HIT(recorder, 0, 100, 1, 0);
	HIT(recorder, 1, 110, 1, 0, 0);
	HIT(recorder, 0, 200, 1, 0);
	HIT(recorder, 1, 600, 1, 0, 0);
	return tc_recorder_finish(recorder);
}

static const struct {
	const char *list, *answer;
	bool doubted;
} lists[] = {
	{ "1000300 1000500\n", "1 10 ; 1" },
	{ "1000300 1000500\r\n", "1 10 ; 1" },
	{ "1000010 1000020\n1000700 1000800\n", "2 400 ; 0" },
	{ "", "2 400 ; 0" },
	{ "1000500 1000300\n", "2 400 ; 0", true },
	{ "paused\n", "2 400 ; 0", true },
	{ NULL, "2 400 ; 0", true },
};

TEST_LOOP(a_pair_across_a_listed_pause_is_set_aside, TC_COUNT_OF(lists))
{
	RECORDER(rec, .wall_offset_ns = 1000000, .command_line = "perf record -a --control=fd:4,4");
	const char *path = write_calls(rec);
	TC_FREED char *list = tc_format("%s.pauses", path);

	if (lists[_i].list) {
		FILE *file = fopen(list, "w");

		ck_assert(file && fputs(lists[_i].list, file) >= 0 && !fclose(file));
	}
	TC_FREED char *got = tc_test_answer(path, DELAY, COLUMNS, TC_ROWS_AS_GIVEN);
	TC_FREED char *notes = tc_test_notes(path, DELAY);

	unlink(list);
	ck_assert_str_eq(got, lists[_i].answer);
	ck_assert_int_eq(strstr(notes, "no list of its pauses") != NULL, lists[_i].doubted);
}

TEST_LOOP(a_block_may_have_been_freed_in_a_pause_that_nothing_lists, 2)
{
	RECORDER(rec, .command_line = _i ? "perf record -a --control=fd:4,4" : NULL);

	tc_recorder_tracepoints(rec, (const char *[]){ MALLOC_AND_FREE_PROBES, NULL });
	HIT(rec, 0, 100, 1, 0, 64);
	HIT(rec, 1, 110, 1, 0, 0, 0x1000);
	HIT(rec, 2, 600, 1, 0, 0);
	assert_answer(tc_recorder_finish(rec), "pair -r heap", "count uncertain",
		      _i ? "1 1" : "1 0");
}

/* Calls of 10 ns on both sides of a silence, and one that seems to last through it. */
TEST_LOOP(a_long_silence_may_be_a_pause_that_nothing_lists, 2)
{
	RECORDER(rec, .command_line = _i ? "perf record -a --control=fd:4,4" : NULL);

	tc_recorder_tracepoints(rec, (const char *[]){ RAW_SYSCALLS, NULL });
	HIT(rec, 0, 100, 1, 0);
	HIT(rec, 0, 190, 2, 0);
	HIT(rec, 1, 200, 2, 0, 0);
	HIT(rec, 0, 20000000, 2, 0);
	HIT(rec, 1, 20000010, 2, 0, 0);
	HIT(rec, 1, 20000100, 1, 0, 0);
	assert_answer(tc_recorder_finish(rec), DELAY, COLUMNS, _i ? "2 10 ; 1" : "3 20000000 ; 0");
}
