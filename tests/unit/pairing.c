/* The pairing rules, each on a trace small enough to follow. */
#define TC_SUITE "pairing"
#include "support/analyse.h"
#include "support/suite.h"
#include "support/writer.h"

enum {
	A,
	B,
	C,
};

#define HIT(event, time, on_cpu, by_tid, ...)                                                      \
	TC_WRITE(writer, event, .time_ns = time, .cpu = on_cpu, .tid = by_tid,                     \
		 .values = { __VA_ARGS__ })
#define DELAY(...)                                                                                 \
	TEST_RESULT(result);                                                                       \
	assert_ok(TC_ANALYSE(tc_writer_finish(writer), result, "delay", __VA_ARGS__))
#define assert_rows(columns, wanted) ck_assert_str_eq(tc_test_rows(result, columns), wanted)
#define assert_fact(name, wanted) ck_assert_int_eq(tc_test_fact(result, name), wanted)

static struct tc_writer *three_events(const char *a, const char *b, const char *c)
{
	struct tc_writer *writer = tc_writer_create(NULL);

	tc_writer_tracepoint(writer, a, "int x; int y");
	tc_writer_tracepoint(writer, b, "long x; int y");
	tc_writer_tracepoint(writer, c, "int x; int y");
	return writer;
}

#define ABC TC_AUTO(tc_writer) struct tc_writer *writer = three_events("t:a", "t:b", "t:c")

TEST(a_chain_gives_each_leg_and_the_whole)
{
	ABC;
	HIT(A, 100, 0, 1, 7);
	HIT(B, 110, 0, 2, 7, 40);
	HIT(B, 120, 0, 2, 8, 41); /* its first leg is missing */
	HIT(C, 140, 0, 3, 40);
	HIT(C, 190, 0, 3, 41);
	DELAY("-e", "a/key=x/size=x*2/", "-e", "b/key=x/nextkey=y/", "-e", "c/key=x/alias=done/",
	      "--by", "size");
	assert_rows("start,end,size,total_ns",
		    "t:b,done,0,70 t:a,done,14,40 t:b,done,14,30 t:a,t:b,14,10");
	assert_fact("paired", 3);
	assert_fact("chains", 1);
	assert_fact("orphan_ends", 1);
}

TEST(an_event_in_two_stages_does_not_add_a_leg_to_the_whole)
{
	ABC;
	HIT(A, 100, 0, 1, 7);
	HIT(B, 110, 0, 1, 7, 0);
	HIT(B, 140, 0, 1, 0, 7);
	DELAY("-e", "a/key=x/", "-e", "b/key=x/", "-e", "b/key=y/");
	assert_rows("start,end,total_ns", "t:a,t:b#3,40 t:b,t:b#3,30 t:a,t:b,10");
}

TEST(a_chain_may_end_with_the_event_that_it_began_with)
{
	ABC;
	HIT(A, 100, 0, 1);
	HIT(B, 110, 0, 1);
	HIT(A, 140, 0, 1);
	DELAY("-e", "a", "-e", "b", "-e", "a", "--perins");
	assert_rows("start,end,tid,total_ns", "t:a,t:a,1,40 t:b,t:a,1,30 t:a,t:b,1,10");
}

TEST(rows_by_key_have_every_part_of_each_legs_key)
{
	ABC;
	HIT(A, 100, 0, 1, 7);
	HIT(B, 110, 0, 1, 7, 2);
	HIT(C, 140, 0, 1, 7, 2);
	DELAY("-e", "a/key=x/", "-e", "b/key=x/nextkey=(x,y)/", "-e", "c/key=(x,y)/", "--perins");
	assert_rows("start,end,x,y,total_ns", "t:a,t:c,7,0,40 t:b,t:c,7,2,30 t:a,t:b,7,0,10");
}

TEST(pairing_by_name_stops_at_its_limit)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena names = { 0 };
	TC_AUTO(tc_writer) struct tc_writer *writer = tc_writer_create(NULL);

	for (int i = 0; i < 2 * 257; i++)
		tc_writer_tracepoint(
			writer, tc_arena_format(&names, "t:e%d_%s", i / 2, i % 2 ? "end" : "begin"),
			"int x");
	for (int i = 0; i < 2 * 257; i++)
		HIT(i, 100U + (unsigned)i, 0, 1);
	DELAY("--by", "start");
	ck_assert_uint_eq(result->tables.count, 256);
}

TEST(a_cycle_closes_before_it_opens)
{
	ABC;
	HIT(A, 100, 0, 1);
	HIT(A, 130, 0, 1);
	HIT(A, 130, 0, 1);
	DELAY("-e", "a", "--cycle");
	assert_rows("count,min_ns,max_ns", "2,0,30");
	assert_fact("open", 1);
}

TEST(a_cycle_of_two_stages_has_two_legs)
{
	ABC;
	HIT(A, 100, 0, 1);
	HIT(B, 105, 0, 1);
	HIT(A, 130, 0, 1);
	DELAY("-e", "a", "-e", "b", "--cycle");
	assert_rows("start,end,total_ns", "t:b,t:a,25 t:a,t:b,5");
}

TEST(keys_of_other_widths_and_tuples_meet)
{
	ABC;
	HIT(A, 100, 0, 1, -1, 1);
	HIT(A, 101, 0, 1, -1, 2);
	HIT(B, 110, 1, 2, -1, 2);
	HIT(B, 120, 1, 2, -1, 1);
	DELAY("-e", "a", "-e", "b", "-k", "x,y", "--perins");
	assert_rows("x,y,total_ns", "-1,1,20 -1,2,9");
}

TEST(the_idle_task_of_each_cpu_is_its_own)
{
	ABC;
	HIT(A, 100, 0, 0);
	HIT(A, 105, 1, 0);
	HIT(B, 110, 0, 0);
	HIT(B, 125, 1, 0);
	DELAY("-e", "a", "-e", "b", "--by", "cpu");
	assert_rows("cpu,total_ns", "1,20 0,10");
}

TEST(a_reused_id_is_a_new_task_but_one_that_exits_is_not)
{
	ABC;
	HIT(A, 100, 0, 5);
	HIT(A, 100, 0, 6);
	tc_writer_exit(writer, TC_AT(110, 0, 5, 5));
	tc_writer_exit(writer, TC_AT(110, 0, 6, 6));
	HIT(B, 115, 0, 6);
	tc_writer_fork(writer, TC_AT(120, 0, 5, 5), 1, 1);
	HIT(B, 130, 0, 5);
	DELAY("-e", "a", "-e", "b");
	assert_rows("count,total_ns", "1,15");
	assert_fact("open_at_exit", 1);
	assert_fact("oldest_open_ns", 0);
	assert_fact("orphan_ends", 1);
}

TEST(a_key_with_the_cpu_minds_only_that_cpus_losses)
{
	ABC;
	HIT(A, 100, 0, 1);
	HIT(A, 101, 1, 2);
	tc_writer_lost(writer, 150, 1, 3);
	HIT(B, 160, 1, 2);
	HIT(B, 170, 0, 1);
	DELAY("-e", "a", "-e", "b", "-k", "cpu");
	assert_rows("count,total_ns", "1,70");
	assert_fact("longest_across_loss_ns", 59);
}

TEST(selection_follows_the_start_and_invents_nothing)
{
	ABC;
	HIT(A, 1000000000, 0, 1, 7);
	HIT(A, 2000000000, 0, 1, 8);
	HIT(B, 2000000005, 1, 2, 7);
	HIT(B, 5000000000, 1, 2, 8);
	DELAY("-e", "a", "-e", "b", "-k", "x", "-t", "1", "-C", "0", "--time", "1.5,2.5");
	assert_rows("count,total_ns", "1,3000000000");
	assert_fact("unselected", 1);
	assert_fact("open", 0);
	assert_fact("orphan_ends", 0);
}

TEST(a_value_may_be_negative_and_read_both_halves)
{
	ABC;
	HIT(A, 100, 0, 1, 50);
	HIT(B, 110, 0, 1, 20);
	DELAY("-e", "a", "-e", "b", "--value", "end.x - start.x");
	assert_rows("min_ns,p50_ns", "-30,-30");
}

TEST(a_name_is_the_one_that_the_task_had_at_the_start)
{
	ABC;
	tc_writer_comm(writer, TC_AT(50, 0, 1, 1), "sh", false);
	HIT(A, 100, 0, 1);
	tc_writer_comm(writer, TC_AT(105, 0, 1, 1), "ls", true);
	HIT(B, 110, 0, 1);
	DELAY("-e", "a", "-e", "b", "--by", "comm,end.comm");
	assert_rows("comm,end.comm,count", "sh,ls,1");
}

TEST(returns_nest_and_unwind_by_default)
{
	TC_AUTO(tc_writer) struct tc_writer *writer = three_events("p:f", "p:f__return", "p:g");

	tc_writer_tracepoint(writer, "p:g__return", "int x");
	HIT(A, 100, 0, 1);
	HIT(A, 110, 0, 1);
	HIT(C, 115, 0, 1);
	HIT(B, 120, 0, 1);
	HIT(C + 1, 125, 0, 1);
	HIT(B, 150, 0, 1);
	DELAY("-e", "f,g", "-e", "f__return,g__return");
	assert_rows("start,min_ns,max_ns", "p:f,10,50");
	assert_fact("abandoned", 1);
	assert_fact("orphan_ends", 1);
}

TEST(events_that_no_recipe_uses_pair_by_name)
{
	TC_AUTO(tc_writer)
	struct tc_writer *writer = three_events("t:sync_begin", "t:sync_end", "t:c");

	HIT(A, 100, 0, 1);
	HIT(B, 142, 0, 1);
	DELAY("--by", "start,end");
	assert_rows("start,end,total_ns", "t:sync_begin,t:sync_end,42");
	ck_assert_ptr_nonnull(strstr(result->notes.texts.at[0], "because of their names"));
}

TEST(thinned_events_are_refused)
{
	TC_AUTO(tc_writer) struct tc_writer *writer = tc_writer_create(NULL);
	TEST_RESULT(result);

	tc_writer_event(writer, &(struct tc_writer_event){ "t:a", "int x", .frequency_hz = 99 });
	HIT(A, 100, 0, 1);
	assert_fails(TC_ANALYSE(tc_writer_finish(writer), result, "delay", "-e", "a", "--cycle"),
		     "thinned");
}
