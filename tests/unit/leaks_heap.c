/* The heap adapter: what real allocators do to entry and return probes. */
#define TC_SUITE "leaks_heap"
#include "support/events.h"
#include "support/plot.h"
#include "support/suite.h"

#define ENTRY PROBE_ENTRY "; "
#define RETURN PROBE_RETURN "; "

/* Each return follows its entry. */
enum {
	MALLOC = 0,
	CALLOC = 2,
	REALLOC = 4,
	NEW = 6,
	POSIX_MEMALIGN = 8,
	FREE = 10,
	DELETE
};
static const char *const probes[] = {
	"probe_libc:malloc",
	ENTRY "u64 size",
	"probe_libc:malloc__return",
	RETURN "u64 ptr",
	"probe_libc:calloc",
	ENTRY "u64 nmemb; u64 size",
	"probe_libc:calloc__return",
	RETURN "u64 ptr",
	"probe_libc:realloc",
	ENTRY "u64 ptr; u64 size",
	"probe_libc:realloc__return",
	RETURN "u64 ptr",
	"probe_cxx:_Znwm",
	ENTRY "u64 size",
	"probe_cxx:_Znwm__return",
	RETURN "u64 ptr",
	"probe_libc:posix_memalign",
	ENTRY "u64 memptr; u64 align; u64 size",
	"probe_libc:posix_memalign__return",
	RETURN "s32 ret",
	"probe_libc:free",
	ENTRY "u64 ptr",
	"probe_cxx:_ZdlPvm",
	ENTRY "u64 ptr",
	NULL,
};

#define ENTERS(plot, function, ...) HAPPENS(plot, function, 0x1000 + (function), __VA_ARGS__)
#define RETURNS(plot, function, value)                                                             \
	HAPPENS(plot, (function) + 1, 0x1000 + (function), 0x77, value)
#define LEFT(plot, expected)                                                                       \
	assert_answer(tc_plot_path(plot), "pair --list --table heap-list", "key bytes", expected)

static void allocates(struct tc_plot *plot, int64_t size, int64_t block)
{
	ENTERS(plot, MALLOC, size);
	RETURNS(plot, MALLOC, block);
}

static void reallocates(struct tc_plot *plot, int64_t old, int64_t size, int64_t block)
{
	ENTERS(plot, REALLOC, old, size);
	RETURNS(plot, REALLOC, block);
}

TEST(failures_are_nothing_and_an_empty_block_is_a_block)
{
	PLOT(plot, NULL, probes);
	allocates(&plot, INT64_MAX, 0);
	ENTERS(&plot, FREE, 0);
	allocates(&plot, 0, 0x10);
	ENTERS(&plot, CALLOC, 7, 10);
	RETURNS(&plot, CALLOC, 0x20);
	LEFT(&plot, "0x10 0, 0x20 70");
	assert_answer(tc_plot_path(&plot), "pair --table heap", PAIR_FACTS, "; 2 0 0 0");
}

/* Of four blocks none is freed, and then 0, 1 or 4 that no allocation gave. */
TEST_LOOP(without_realloc_a_free_of_an_unknown_block_may_be_of_a_leftover, 3)
{
	const char *const some[] = { probes[0], probes[1],	   probes[2],
				     probes[3], "probe_libc:free", probes[2 * FREE + 1],
				     NULL };

	PLOT(plot, NULL, some);
	for (int64_t i = 1; i <= 4; i++)
		allocates(&plot, 5, 0x10 * i);
	for (int i = 0; i < _i * _i; i++)
		ENTERS(&plot, 2, 0x1000 + 0x10 * i);
	assert_answer(tc_plot_path(&plot), "pair", "count uncertain", _i == 2 ? "4 4" : "4 0");
	assert_noted(tc_plot_path(&plot), "pair", "realloc was not recorded");
}

TEST(delete_alone_cannot_answer_for_malloc)
{
	const char *const some[] = { probes[0], probes[1],	    probes[2],
				     probes[3], "probe_cxx:_ZdlPv", probes[2 * FREE + 1],
				     NULL };

	PLOT(plot, NULL, some);
	allocates(&plot, 5, 0x10);
	assert_refused(tc_plot_path(&plot), "pair -r heap", "cannot answer 'heap'");
}

TEST(realloc_in_all_its_ways)
{
	PLOT(plot, NULL, probes);
	reallocates(&plot, 0, 10, 0x10);
	reallocates(&plot, 0x10, 20, 0x10);
	reallocates(&plot, 0x10, 30, 0x20);
	reallocates(&plot, 0x20, INT64_MAX, 0);
	allocates(&plot, 5, 0x30);
	ENTERS(&plot, REALLOC, 0x30, 0);
	ENTERS(&plot, FREE, 0x30);
	RETURNS(&plot, REALLOC, 0);
	LEFT(&plot, "0x20 30");
	assert_answer(tc_plot_path(&plot), "pair --table heap", PAIR_FACTS, "; 4 3 0 0");
}

TEST(one_block_that_realloc_keeps_enlarging_may_be_a_leak)
{
	PLOT(plot, NULL, probes);
	for (int64_t i = 0; i < 100; i++)
		reallocates(&plot, i ? 0x10 : 0, 64 + 64 * i, 0x10);
	assert_answer(tc_plot_path(&plot), "pair --table heap", "verdict count bytes",
		      "may be growing 1 6400");
}

TEST(another_thread_gets_the_old_block_before_realloc_returns)
{
	PLOT(plot, NULL, probes);
	allocates(&plot, 10, 0x10);
	ENTERS(&plot, REALLOC, 0x10, 99);
	plot.tid = 101;
	allocates(&plot, 12, 0x10);
	plot.tid = PLOT_PID;
	RETURNS(&plot, REALLOC, 0x20);
	LEFT(&plot, "0x10 12, 0x20 99");
	assert_answer(tc_plot_path(&plot), "pair --table heap", PAIR_FACTS, "; 3 1 0 0");
}

TEST(only_the_outermost_call_counts)
{
	PLOT(plot, NULL, probes);
	for (int64_t block = 0x10; block <= 0x20; block += 0x10) {
		ENTERS(&plot, NEW, 0);
		allocates(&plot, 1, block);
		RETURNS(&plot, NEW, block);
	}
	ENTERS(&plot, DELETE, 0x10);
	ENTERS(&plot, FREE, 0x10);
	LEFT(&plot, "0x20 0");
	assert_answer(tc_plot_path(&plot), "pair --table heap", PAIR_FACTS, "; 2 1 0 0");
}

TEST(a_new_that_throws_hides_nothing_after_it)
{
	PLOT(plot, NULL, probes);
	ENTERS(&plot, NEW, INT64_MAX);
	allocates(&plot, INT64_MAX, 0);
	allocates(&plot, 136, 0x10);
	allocates(&plot, 8, 0x20);
	LEFT(&plot, "0x10 136, 0x20 8");
	assert_noted(tc_plot_path(&plot), "pair", "1 call with no return");
}

TEST(a_new_with_no_return_probe_is_the_site_of_one_block)
{
	enum {
		NEW_ENTRY = 2
	};
	const char *const some[] = { probes[0],
				     probes[1],
				     probes[2],
				     probes[3],
				     "probe_cxx:_Znwm",
				     (ENTRY "u64 size; u64 caller"),
				     "probe_libc:free",
				     probes[2 * FREE + 1],
				     NULL };

	PLOT(plot, NULL, some);
	ENTERS(&plot, NEW_ENTRY, 8, 0x11);
	ENTERS(&plot, NEW_ENTRY, 8, 0x22);
	allocates(&plot, 8, 0x10);
	allocates(&plot, 9, 0x20);
	ENTERS(&plot, NEW_ENTRY, INT64_MAX, 0x33);
	allocates(&plot, INT64_MAX, 0);
	allocates(&plot, 136, 0x30);
	ENTERS(&plot, NEW_ENTRY, 8, 0x44);
	tc_recorder_lost(plot.recorder, tc_plot_next(&plot).time_ns, 0, 1);
	allocates(&plot, 1000, 0x40);
	assert_answer(tc_plot_path(&plot), "kmemprof --by call_site --table heap",
		      "call_site allocs", "0x77 3, 0x11 1");
}

enum {
	OWN_NEW = 3,
	OWN_RETURN
};
static const char *const own_new[] = { MALLOC_AND_FREE_PROBES,		"probe_tc:_Znwm",
				       ENTRY "u64 size; u64 call_site", "probe_tc:_Znwm__ret",
				       ENTRY "u64 ptr; u64 returns_to", NULL };

TEST(an_allocators_own_new_ends_at_the_instruction_that_returns_to_its_caller)
{
	PLOT(plot, NULL, own_new);
	/* The code that it jumps to serves malloc too, and may be called by the new itself. */
	ENTERS(&plot, MALLOC, 1);
	ENTERS(&plot, OWN_RETURN, 0x10, 0x99);
	RETURNS(&plot, MALLOC, 0x10);
	ENTERS(&plot, OWN_NEW, 2, 0x55);
	ENTERS(&plot, OWN_RETURN, 0x80, 0x99);
	ENTERS(&plot, OWN_RETURN, 0x20, 0x55);
	/* It jumps to another new, and then to malloc. */
	ENTERS(&plot, OWN_NEW, 3, 0x66);
	HAPPENS(&plot, OWN_NEW, 0x2000, 3, 0x66);
	ENTERS(&plot, OWN_RETURN, 0x30, 0x66);
	ENTERS(&plot, OWN_NEW, 4, 0x77);
	allocates(&plot, 4, 0x40);
	/* It calls malloc. */
	ENTERS(&plot, OWN_NEW, 5, 0x55);
	allocates(&plot, 5, 0x48);
	ENTERS(&plot, OWN_RETURN, 0x48, 0x55);
	/* It throws. */
	ENTERS(&plot, OWN_NEW, INT64_MAX, 0x55);
	allocates(&plot, 136, 0x50);
	LEFT(&plot, "0x10 1, 0x20 2, 0x30 3, 0x40 4, 0x48 5, 0x50 136");
}

TEST(a_call_whose_return_was_not_probed_explains_a_second_free)
{
	const char *const some[] = { MALLOC_AND_FREE_PROBES, own_new[2 * OWN_NEW],
				     own_new[2 * OWN_NEW + 1], NULL };

	PLOT(plot, NULL, some);
	for (int i = 0; i < 2; i++) {
		allocates(&plot, 8, 0x10);
		HAPPENS(&plot, 2, 0x2000, 0x10);
	}
	ENTERS(&plot, OWN_NEW, 8, 0x55);
	HAPPENS(&plot, 2, 0x2000, 0x10);
	assert_answer(tc_plot_path(&plot), "pair --table heap-double-frees", "key", "");
	assert_noted(tc_plot_path(&plot), "pair", "left out probe_tc:_Znwm");
}

TEST_LOOP(without_probes_on_calloc_only_a_threads_last_event_is_a_double_free, 2)
{
	const char *const some[] = { MALLOC_AND_FREE_PROBES, NULL };

	PLOT(plot, NULL, some);
	for (int i = 0; i < 2; i++) {
		allocates(&plot, 8, 0x10);
		HAPPENS(&plot, 2, 0x2000, 0x10);
	}
	HAPPENS(&plot, 2, 0x2000, 0x10);
	if (_i)
		allocates(&plot, 8, 0x20);
	assert_answer(tc_plot_path(&plot), "pair --table heap-double-frees", "key",
		      _i ? "" : "0x10");
}

TEST(a_lost_return_hides_nothing_after_it)
{
	PLOT(plot, NULL, probes);
	ENTERS(&plot, MALLOC, 8);
	tc_recorder_lost(plot.recorder, tc_plot_next(&plot).time_ns, 0, 1);
	ENTERS(&plot, CALLOC, 4, 4);
	RETURNS(&plot, CALLOC, 0x10);
	allocates(&plot, 8, 0x20);
	LEFT(&plot, "0x10 16, 0x20 8");
}

TEST(a_stub_of_strnlen_that_is_named_realloc_frees_nothing)
{
	PLOT(plot, NULL, probes);
	allocates(&plot, 32, 0x10);
	for (int length = 7; length <= 8; length++) {
		HAPPENS(&plot, REALLOC, 0x500, 0x10, 32);
		HAPPENS(&plot, REALLOC + 1, 0x500, 0x77, length);
	}
	reallocates(&plot, 0, 5, 0x20);
	LEFT(&plot, "0x10 32, 0x20 5");
}

TEST(a_stub_with_the_wrong_name_gives_way_to_the_function)
{
	PLOT(plot, NULL, probes);
	allocates(&plot, 8, 0x10);
	ENTERS(&plot, CALLOC, 0x10, 600);
	reallocates(&plot, 0x10, 600, 0x20);
	RETURNS(&plot, CALLOC, 0x20);
	LEFT(&plot, "0x20 600");
}

TEST(posix_memalign_is_followed_if_an_inner_call_has_its_address)
{
	PLOT(plot, NULL, probes);
	ENTERS(&plot, POSIX_MEMALIGN, 0x7000, 16, 50);
	allocates(&plot, 50, 0x10);
	RETURNS(&plot, POSIX_MEMALIGN, 0);
	ENTERS(&plot, POSIX_MEMALIGN, 0x7000, 3, 50);
	RETURNS(&plot, POSIX_MEMALIGN, 22);
	allocates(&plot, 50, 0x40);
	ENTERS(&plot, FREE, 0x40);
	ENTERS(&plot, POSIX_MEMALIGN, 0x7000, 64, 50);
	RETURNS(&plot, POSIX_MEMALIGN, 0);
	ENTERS(&plot, FREE, 0x40);
	LEFT(&plot, "0x10 50");
	assert_noted(tc_plot_path(&plot), "pair", "1 call of posix_memalign");
	assert_answer(tc_plot_path(&plot), "pair --table heap-double-frees", "count", "");
}

TEST(threads_share_blocks_and_children_do_not)
{
	PLOT(plot, NULL, probes);
	allocates(&plot, 1, 0x10);
	allocates(&plot, 2, 0x20);
	plot.tid = 101;
	ENTERS(&plot, FREE, 0x10);
	tc_plot_fork(&plot, 200);
	ENTERS(&plot, FREE, 0x20);
	allocates(&plot, 3, 0x20);
	tc_recorder_exit(plot.recorder, tc_plot_next(&plot));
	assert_answer(tc_plot_path(&plot), "pair --list --table heap-list", "pid bytes at_exit",
		      "100 2 , 200 3 yes");
}

TEST(exec_drops_blocks_and_the_dead_leave_the_peak)
{
	PLOT(plot, NULL, probes);
	allocates(&plot, 1000, 0x10);
	tc_recorder_comm(plot.recorder, tc_plot_next(&plot), "next", true);
	allocates(&plot, 600, 0x10);
	tc_recorder_exit(plot.recorder, tc_plot_next(&plot));
	plot.pid = plot.tid = 200;
	allocates(&plot, 700, 0x10);
	LEFT(&plot, "0x10 600, 0x10 700");
	assert_answer(tc_plot_path(&plot), "pair --table heap", "; cancelled replaced", "; 1 0");
	assert_answer(tc_plot_path(&plot), "kmemprof --table heap", "; peak_bytes live_bytes",
		      "; 1000 1300");
}

TEST(a_thread_emptying_its_cache_is_no_double_free)
{
	PLOT(plot, NULL, probes);
	allocates(&plot, 8, 0x10);
	ENTERS(&plot, FREE, 0x10);
	ENTERS(&plot, FREE, 0x10); /* as glibc sets up the cache */
	allocates(&plot, 8, 0x20);
	allocates(&plot, 8, 0x30);
	plot.tid = 101;
	ENTERS(&plot, FREE, 0x20);
	ENTERS(&plot, FREE, 0x30);
	ENTERS(&plot, FREE, 0x20);
	ENTERS(&plot, FREE, 0x990);
	tc_recorder_exit(plot.recorder, tc_plot_next(&plot));
	assert_answer(tc_plot_path(&plot), "pair --table heap-double-frees", "key", "");
}

TEST_LOOP(a_double_free_that_aborts_shows_in_any_thread, 2)
{
	PLOT(plot, NULL, probes);
	plot.tid += _i;
	allocates(&plot, 8, 0x20);
	ENTERS(&plot, FREE, 0x20);
	allocates(&plot, 8, 0x10);
	ENTERS(&plot, FREE, 0x10);
	ENTERS(&plot, FREE, 0x10);
	tc_recorder_exit(plot.recorder, tc_plot_next(&plot));
	assert_answer(tc_plot_path(&plot), "pair --table heap-double-frees", "pid key count",
		      "100 0x10 1");
}

TEST_LOOP(a_repeated_first_free_with_no_caller_is_undecided_until_the_thread_goes_on, 2)
{
	PLOT(plot, NULL, probes);
	allocates(&plot, 8, 0x10);
	ENTERS(&plot, FREE, 0x10);
	ENTERS(&plot, FREE, 0x10);
	if (_i)
		ENTERS(&plot, FREE, 0);
	tc_recorder_exit(plot.recorder, tc_plot_next(&plot));
	TC_FREED char *notes = tc_test_notes(tc_plot_path(&plot), "pair");

	ck_assert_ptr_null(strstr(notes, "released twice"));
	ck_assert_int_eq(strstr(notes, "a double free if the program aborted") == NULL, _i);
}

TEST_LOOP(the_return_address_tells_a_double_free_from_glibcs_repeat, 2)
{
	const char *fields = ENTRY "u64 ptr; u64 caller";
	const char *const with_caller[] = { probes[0],	       probes[1], probes[2], probes[3],
					    "probe_libc:free", fields,	  NULL };

	PLOT(plot, NULL, with_caller);
	allocates(&plot, 100000, 0x20);
	allocates(&plot, 8, 0x10);
	HAPPENS(&plot, 2, 0x2000, 0x20, 0x500);
	HAPPENS(&plot, 2, 0x2000, 0x10, 0x600);
	HAPPENS(&plot, 2, 0x2000, 0x10, 0x600 + _i);
	tc_recorder_exit(plot.recorder, tc_plot_next(&plot));
	TC_FREED char *notes = tc_test_notes(tc_plot_path(&plot), "pair");

	ck_assert_int_eq(strstr(notes, "released twice") != NULL, _i);
}

TEST(a_free_after_a_delete_is_a_new_one_if_the_block_came_back)
{
	PLOT(plot, NULL, probes);
	for (int i = 0; i < 2; i++) {
		plot.tid = PLOT_PID;
		allocates(&plot, 8, 0x10);
		plot.tid = 101;
		ENTERS(&plot, i ? FREE : DELETE, 0x10);
	}
	assert_answer(tc_plot_path(&plot), "pair --table heap", PAIR_FACTS, "; 2 2 0 0");
}

TEST(a_new_that_adds_a_header_frees_nothing_twice)
{
	PLOT(plot, NULL, probes);
	for (int i = 0; i < 3; i++) {
		ENTERS(&plot, NEW, 8);
		allocates(&plot, 24, 0x10);
		RETURNS(&plot, NEW, 0x20);
		ENTERS(&plot, DELETE, 0x20);
		ENTERS(&plot, FREE, 0x10);
	}
	TC_FREED char *notes = tc_test_notes(tc_plot_path(&plot), "pair");

	ck_assert_str_eq(notes, "");
	assert_answer(tc_plot_path(&plot), "pair --table heap", "; paired open", "; 3 0");
}

TEST(probes_that_were_recorded_twice_count_once)
{
	static const char *const twice[] = {
		"a:malloc",
		ENTRY "u64 size",
		"a:malloc__return",
		RETURN "u64 ptr",
		"a:free",
		ENTRY "u64 ptr",
		"a:malloc",
		ENTRY "u64 size",
		"a:malloc__return",
		RETURN "u64 ptr",
		"a:free",
		ENTRY "u64 ptr",
		NULL,
	};

	PLOT(plot, NULL, twice);
	for (int event = 0; event < 3; event++) {
		HAPPENS(&plot, event, 0x1000, 0x10, 0x10);
		HAPPENS(&plot, event + 3, 0x1000, 0x10, 0x10);
	}
	assert_answer(tc_plot_path(&plot), "pair --table heap", PAIR_FACTS, "; 1 1 0 0");
}

TEST(probes_are_found_under_other_names)
{
	static const char *const renamed[] = {
		"app:__libc_calloc_1",
		ENTRY "u64 arg1; u64 arg2",
		"app:__libc_calloc_1__return",
		RETURN "u64 arg1",
		"app:je_free",
		ENTRY "u64 mem",
		"app:malloc_trim",
		ENTRY "u64 size",
		NULL,
	};

	PLOT(plot, NULL, renamed);
	HAPPENS(&plot, 0, 0x1000, 3, 5);
	HAPPENS(&plot, 1, 0x1000, 0x77, 0x10);
	HAPPENS(&plot, 3, 0x3000, 0x10);
	HAPPENS(&plot, 2, 0x2000, 0x20);
	LEFT(&plot, "0x10 15");
}
