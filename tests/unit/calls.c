#define TC_SUITE "calls"
#include "support/answers.h"
#include "support/events.h"
#include "support/random.h"
#include "support/recorder.h"
#include "table/table.h"

#include <ctype.h>
#include <inttypes.h>

static const char *const user_probes[] = { "probe_x:a", "probe_x:a__return",
					   "probe_x:b", "probe_x:b__return",
					   "probe_x:c", "probe_x:c__return" };
static const char *const kernel_probes[] = {
	"probe:a", "probe:a__return", "probe:b", "probe:b__return", "probe:c", "probe:c__return"
};

/* Six events: the entry and the return of the functions that scripts call a, b and c. */
static struct tc_recorder *probe_recorder(const char *const *names)
{
	struct tc_recorder *recorder = tc_recorder_create(NULL);

	for (size_t i = 0; i < TC_COUNT_OF(user_probes); i++)
		tc_recorder_tracepoint(recorder, names[i], i % 2 ? PROBE_RETURN : PROBE_ENTRY);
	return recorder;
}

#define PROBE_RECORDER(name, probes)                                                               \
	TC_AUTO(tc_recorder) struct tc_recorder *name = probe_recorder(probes)

/* "a" enters a, and "A" returns from it, 10 ns after the step before. Returns the next time. */
static uint64_t play(struct tc_recorder *recorder, uint64_t time_ns, int32_t tid, int32_t cpu,
		     const char *script)
{
	for (; *script; script++, time_ns += 10)
		TC_WRITE(recorder, 2 * (tolower(*script) - 'a') + !!isupper(*script),
			 .time_ns = time_ns, .tid = tid, .cpu = cpu);
	return time_ns;
}

static const char *played(struct tc_recorder *recorder, const char *script)
{
	play(recorder, 100, 1, 0, script);
	return tc_recorder_finish(recorder);
}

TEST(self_time_leaves_out_callees)
{
	PROBE_RECORDER(rec, user_probes);

	assert_sorted_answer(played(rec, "abcCBcCA"), "call-delay", "path total_ns self_ns",
			     "a 70 30, a>b 30 20, a>b>c 10 10, a>c 10 10");
}

TEST(each_thread_and_each_idle_task_has_a_stack)
{
	PROBE_RECORDER(rec, kernel_probes);

	play(rec, 100, 0, 0, "abBA");
	play(rec, 101, 0, 1, "acCA");
	play(rec, 102, 7, 2, "bB");
	assert_sorted_answer(tc_recorder_finish(rec), "call", "path count recursive",
			     "a 2 0, a>b 1 0, a>c 1 0, b 1 0");
}

TEST(a_return_unwinds_to_its_entry_and_one_without_changes_nothing)
{
	PROBE_RECORDER(rec, user_probes);

	assert_sorted_answer(played(rec, "aCbcCAc"), "call-delay",
			     "path count abandoned open self_ns ; orphan_ends",
			     "a 1 0 0 40, a>b 1 1 0 0, a>b>c 1 0 0 10, c 1 0 1 0 ; 1");
}

TEST(mutual_recursion_counts_once)
{
	PROBE_RECORDER(rec, user_probes);
	const char *path = played(rec, "ababcCBABA");

	assert_sorted_answer(path, "call-delay --table functions",
			     "function count total_ns self_ns", "a 2 90 40, b 2 70 40, c 1 10 10");
	assert_sorted_answer(path, "call-delay --fold-recursion",
			     "path count recursive total_ns self_ns",
			     "a 2 1 90 40, a>b 2 1 70 40, a>b>c 1 0 10 10");
}

TEST(inner_calls_count_when_the_outermost_never_returns)
{
	PROBE_RECORDER(rec, user_probes);
	const char *path = played(rec, "aaaAAaA");

	assert_answer(path, "call-delay --table functions", "function total_ns", "a 40");
	assert_sorted_answer(path, "call", "path count", "a 1, a>a 2, a>a>a 1");
}

TEST(an_unselected_call_is_still_a_parent_and_takes_its_own_time)
{
	PROBE_RECORDER(rec, user_probes);

	assert_sorted_answer(played(rec, "abcCBA"), "call-delay --where function!='b'",
			     "path total_ns self_ns", "a 50 20, a>b>c 10 10");
}

TEST(deep_recursion_has_a_bounded_tree)
{
	enum {
		DEPTH = 100000
	};
	PROBE_RECORDER(rec, user_probes);
	uint64_t time_ns = 100;

	for (int i = 0; i < 2 * DEPTH; i++)
		time_ns = play(rec, time_ns, 1, 0, i < DEPTH ? "a" : "A");
	const char *path = tc_recorder_finish(rec);
	TC_FREED char *counts = tc_test_answer(path, "call", "count", TC_ROWS_SORTED);

	assert_answer(path, "call-delay --table functions", "count total_ns self_ns",
		      "100000 1999990 1999990");
	ck_assert_uint_eq(strlen(counts), 127 * strlen("1, ") + strlen("99873"));
	ck_assert_str_eq(strrchr(counts, ' '), " 99873");
}

static uint64_t play_times(struct tc_recorder *recorder, uint64_t time_ns, int times,
			   const char *script)
{
	while (times--)
		time_ns = play(recorder, time_ns, 1, 0, script);
	return time_ns;
}

TEST_LOOP(returns_past_the_kernels_limit_belong_to_the_outer_calls, 2)
{
	PROBE_RECORDER(rec, user_probes);

	play_times(rec, play_times(rec, 100, 64 + _i, "a"), 64, "A");
	const char *path = tc_recorder_finish(rec);
	TC_FREED char *notes = tc_test_notes(path, "delay");

	assert_answer(path, "delay", "count min_ns max_ns ; abandoned open",
		      _i ? "64 20 1280 ; 1 0" : "64 10 1270 ; 0 0");
	ck_assert_int_eq(strstr(notes, "a was called past the 64 levels") != NULL, _i);
}

TEST_LOOP(random_deep_calls_have_their_true_times, 20)
{
	PROBE_RECORDER(rec, user_probes);
	struct {
		int function;
		uint64_t start_ns;
	} stack[100];
	uint64_t seed = (uint64_t)_i + 1, time_ns = 100, total_ns = 0, returned = 0;
	size_t depth = 0;

	for (int step = 0; step < 3000 || depth; step++, time_ns += 10) {
		const uint64_t rise_percent = step >= 3000 ? 0 : step / 300 % 2 ? 35 : 65;

		if (!depth ||
		    (depth < TC_COUNT_OF(stack) && tc_test_random(&seed) % 100 < rise_percent)) {
			stack[depth].function = (int)(tc_test_random(&seed) % 3);
			stack[depth].start_ns = time_ns;
			HIT(rec, 2 * stack[depth].function, time_ns, 1, 0);
			depth++;
		} else if (--depth < 64) {
			HIT(rec, 2 * stack[depth].function + 1, time_ns, 1, 0);
			total_ns += time_ns - stack[depth].start_ns;
			returned++;
		}
	}
	TC_FREED char *wanted = tc_format("%" PRIu64 " %" PRIu64 " ; 0 0", returned, total_ns);

	assert_answer(tc_recorder_finish(rec), "delay --by tid",
		      "count total_ns ; open orphan_ends", wanted);
}

TEST(functions_that_are_left_out_count_towards_the_limit)
{
	PROBE_RECORDER(rec, user_probes);

	play_times(rec, play_times(rec, 100, 50, "ab"), 32, "BA");
	assert_answer(tc_recorder_finish(rec), "call-delay -e probe_x:a --table functions",
		      "count abandoned total_ns", "50 18 1630");
}

TEST(a_deep_recursion_that_never_unwinds_is_set_aside)
{
	PROBE_RECORDER(rec, user_probes);

	/* As well: 70 entries left by longjmp, and then a recursion of two. */
	play(rec, play_times(rec, 100, 70, "a"), 1, 0, "aaAAbB");
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "delay", "function count ; abandoned orphan_ends", "b 1 ; 72 2");
	assert_noted(path, "delay", "a either recursed past the 64 levels");
}

TEST(a_deep_recursion_that_hangs_stays_open)
{
	PROBE_RECORDER(rec, user_probes);

	play_times(rec, play(rec, 100, 1, 0, "aaAA"), 70, "a");
	assert_answer(tc_recorder_finish(rec), "delay", "count ; abandoned open", "2 ; 0 70");
}

TEST_LOOP(calls_left_by_longjmp_use_up_no_return_probes, 2)
{
	PROBE_RECORDER(rec, user_probes);

	play_times(rec, 100, 100, _i ? "aabaabBAA" : "aaA");
	assert_sorted_answer(tc_recorder_finish(rec), "delay", "function count max_ns",
			     _i ? "a 200 50, b 100 10" : "a 100 10");
}

/* a calls b, which jumps back; then c returns into a. */
TEST_LOOP(a_return_address_ends_only_calls_that_are_known_to_be_over, 2)
{
	PROBE_RECORDER(rec, user_probes);

	HIT(rec, 0, 100, 1, 0x1000);
	HIT(rec, 2, 110, 1, 0x2000);
	HIT(rec, 4, 120, 1, 0x3000);
	HIT(rec, 5, 130, 1, 0x3000, 0x1020);
	if (_i)
		HIT(rec, 1, 140, 1, 0x1000, 0x500);
	assert_sorted_answer(tc_recorder_finish(rec), "call", "path open",
			     _i ? "a 0, a>b 0, a>c 0" : "a 1, a>b 1, a>b>c 0");
}

TEST(a_recursion_belongs_to_the_interval_of_its_outermost_call_that_returns)
{
	PROBE_RECORDER(rec, user_probes);

	assert_sorted_answer(played(rec, "abaABAaaAaA"),
			     "call-delay --interval 20ns --table calls-intervals",
			     "interval_ns function count total_ns",
			     "100 a 1 50, 100 b 1 30, 120 a 1 0, 160 a 1 10, 180 a 1 10");
}

TEST_LOOP(missing_returns_pile_up_without_nesting_later_calls, 2)
{
	PROBE_RECORDER(rec, _i ? kernel_probes : user_probes);
	uint64_t time_ns = play(rec, 100, 1, 0, "acCA");

	for (int i = 0; i < 50000; i++)
		time_ns = play(rec, time_ns, 1, 0, "abB");
	play(rec, time_ns, 1, 0, "acCA");
	assert_sorted_answer(tc_recorder_finish(rec), "call-delay",
			     "path count open recursive total_ns",
			     "a 50002 50000 0 60, a>c 2 0 0 20, b 50000 0 0 500000");
}

TEST(a_probe_on_a_plt_stub_is_no_call_of_its_own)
{
	enum {
		STUB = 0x1000,
		BODY = 0x2000
	};
	PROBE_RECORDER(rec, user_probes);

	/* a calls b and then itself, and both of its calls come through the stub. */
	HIT(rec, 0, 100, 1, STUB);
	HIT(rec, 0, 110, 1, BODY);
	play(rec, 120, 1, 0, "bB");
	HIT(rec, 0, 140, 1, STUB);
	HIT(rec, 0, 150, 1, BODY);
	play(rec, 160, 1, 0, "AAAA");
	assert_sorted_answer(tc_recorder_finish(rec), "call-delay", "path count total_ns self_ns",
			     "a 1 90 50, a>a 1 30 30, a>b 1 10 10");
}

TEST(a_call_that_is_running_at_the_end_keeps_its_callees)
{
	PROBE_RECORDER(rec, kernel_probes);

	assert_sorted_answer(played(rec, "aAabBc"), "call", "path count open",
			     "a 2 1, a>b 1 0, a>c 1 1");
}

TEST(a_gate_can_see_a_hung_call_but_not_one_whose_return_was_dropped)
{
	PROBE_RECORDER(rec, kernel_probes);
	TEST_RESULT(result);

	play(rec, 100, 1, 0, "aAaa");
	play(rec, 200, 2, 0, "bcC");
	assert_ok(TC_ANALYSE(tc_recorder_finish(rec), result, "call-delay"));
	tc_table_swap_rows(result->tables.at[0], TC_UNFINISHED_SET_ASIDE);
	ck_assert_str_eq(tc_test_rows(result, "path max_ns", TC_ROWS_SORTED), "a 90, b 20");
}

static const struct {
	const char *probes[TC_COUNT_OF(user_probes)], *wanted;
} namings[] = {
	{ { "probe:f", "probe:f__return", "probe:f_1", "probe:f_2", "probe:g_1",
	    "probe:g_1__return" },
	  "f 2, g_1 1" },
	{ { "probe:f", "probe:f__return", "probe:f_1", "probe:f_1__return", "probe:g",
	    "probe:g_1" },
	  "f 1, f_1 1, g 1" },
	{ { "probe_x:f", "probe_x:f__return", "probe_y:f", "probe_y:f__return", "probe_y:g",
	    "probe_y:g__return" },
	  "g 1, probe_x:f 1, probe_y:f 1" },
	{ { "fprobes:f__entry", "fprobes:f__exit", "kprobes:p_g_0", "kprobes:r_g_0", "probe:h",
	    "probe:i__return" },
	  "f 1, g 1" },
};

TEST_LOOP(functions_are_found_by_name, TC_COUNT_OF(namings))
{
	PROBE_RECORDER(rec, namings[_i].probes);

	assert_sorted_answer(played(rec, "aAbBcC"), "call-delay", "path returned",
			     namings[_i].wanted);
}

TEST(names_are_demangled_and_overloads_stay_apart)
{
	static const char *const probes[] = {
		"probe_x:_ZN3app3runEv", "probe_x:_ZN3app3runEv__return",
		"probe_x:_Z1fi",	 "probe_x:_Z1fi__return",
		"probe_x:_Z1fd",	 "probe_x:_Z1fd__return",
	};
	PROBE_RECORDER(rec, probes);

	assert_sorted_answer(played(rec, "abBcCcCA"), "call", "path count",
			     "app::run 1, app::run>f [_Z1fd] 2, app::run>f [_Z1fi] 1");
}
