/* The pairing rules, each on a trace small enough to follow. */
#define TC_SUITE "pairing"
#include "support/answers.h"
#include "support/recorder.h"
#include "support/suite.h"

enum {
	A,
	B,
	C,
};

#define DELAY(...)                                                                                 \
	TEST_RESULT(result);                                                                       \
	assert_ok(TC_ANALYSE(tc_recorder_finish(recorder), result, "delay", __VA_ARGS__))

static struct tc_recorder *three_events(const char *a, const char *b, const char *c)
{
	struct tc_recorder *recorder = tc_recorder_create(NULL);

	tc_recorder_tracepoint(recorder, a, "int x; int y");
	tc_recorder_tracepoint(recorder, b, "long x; int y");
	tc_recorder_tracepoint(recorder, c, "int x; int y");
	return recorder;
}

#define ABC TC_AUTO(tc_recorder) struct tc_recorder *recorder = three_events("t:a", "t:b", "t:c")

TEST(a_chain_gives_each_leg_and_the_whole)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1, 7);
	HIT_ON(recorder, B, 110, 0, 2, 7, 40);
	HIT_ON(recorder, B, 120, 0, 2, 8, 41); /* its first leg is missing */
	HIT_ON(recorder, C, 140, 0, 3, 40);
	HIT_ON(recorder, C, 190, 0, 3, 41);
	DELAY("-e", "a/key=x/size=x*2/", "-e", "b/key=x/nextkey=y/", "-e", "c/key=x/alias=done/",
	      "--by", "size");
	assert_rows(result, "start end size total_ns",
		    "t:b done 0 70, t:a done 14 40, t:b done 14 30, t:a t:b 14 10");
	assert_fact(result, "paired", 3);
	assert_fact(result, "chains", 1);
	assert_fact(result, "orphan_ends", 1);
}

TEST(an_event_in_two_stages_does_not_add_a_leg_to_the_whole)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1, 7);
	HIT_ON(recorder, B, 110, 0, 1, 7, 0);
	HIT_ON(recorder, B, 140, 0, 1, 0, 7);
	DELAY("-e", "a/key=x/", "-e", "b/key=x/", "-e", "b/key=y/");
	assert_rows(result, "start end total_ns", "t:a t:b#3 40, t:b t:b#3 30, t:a t:b 10");
}

TEST(a_chain_may_end_with_the_event_that_it_began_with)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1);
	HIT_ON(recorder, B, 110, 0, 1);
	HIT_ON(recorder, A, 140, 0, 1);
	DELAY("-e", "a", "-e", "b", "-e", "a", "--perins");
	assert_rows(result, "start end tid total_ns", "t:a t:a 1 40, t:b t:a 1 30, t:a t:b 1 10");
}

TEST(rows_by_key_have_every_part_of_each_legs_key)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1, 7);
	HIT_ON(recorder, B, 110, 0, 1, 7, 2);
	HIT_ON(recorder, C, 140, 0, 1, 7, 2);
	DELAY("-e", "a/key=x/", "-e", "b/key=x/nextkey=(x,y)/", "-e", "c/key=(x,y)/", "--perins");
	assert_rows(result, "start end x y total_ns",
		    "t:a t:c 7 0 40, t:b t:c 7 2 30, t:a t:b 7 0 10");
}

TEST(pairing_by_name_stops_at_its_limit)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena names = { 0 };
	RECORDER(recorder, 0);

	for (int i = 0; i < 2 * 257; i++)
		tc_recorder_tracepoint(
			recorder,
			tc_arena_format(&names, "t:e%d_%s", i / 2, i % 2 ? "end" : "begin"),
			"int x");
	for (int i = 0; i < 2 * 257; i++)
		HIT_ON(recorder, i, 100U + (unsigned)i, 0, 1);
	DELAY("--by", "start");
	ck_assert_uint_eq(result->tables.count, 256);
}

TEST(a_cycle_closes_before_it_opens)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1);
	HIT_ON(recorder, A, 130, 0, 1);
	HIT_ON(recorder, A, 130, 0, 1);
	DELAY("-e", "a", "--cycle");
	assert_rows(result, "count min_ns max_ns", "2 0 30");
	assert_fact(result, "open", 1);
}

TEST(a_cycle_of_two_stages_has_two_legs)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1);
	HIT_ON(recorder, B, 105, 0, 1);
	HIT_ON(recorder, A, 130, 0, 1);
	DELAY("-e", "a", "-e", "b", "--cycle");
	assert_rows(result, "start end total_ns", "t:b t:a 25, t:a t:b 5");
}

TEST(keys_of_other_widths_and_tuples_meet)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1, -1, 1);
	HIT_ON(recorder, A, 101, 0, 1, -1, 2);
	HIT_ON(recorder, B, 110, 1, 2, -1, 2);
	HIT_ON(recorder, B, 120, 1, 2, -1, 1);
	DELAY("-e", "a", "-e", "b", "-k", "x,y", "--perins");
	assert_rows(result, "x y total_ns", "-1 1 20, -1 2 9");
}

TEST(the_idle_task_of_each_cpu_is_its_own)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 0);
	HIT_ON(recorder, A, 105, 1, 0);
	HIT_ON(recorder, B, 110, 0, 0);
	HIT_ON(recorder, B, 125, 1, 0);
	DELAY("-e", "a", "-e", "b", "--by", "cpu");
	assert_rows(result, "cpu total_ns", "1 20, 0 10");
}

TEST(a_reused_id_is_a_new_task_but_one_that_exits_is_not)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 5);
	HIT_ON(recorder, A, 100, 0, 6);
	tc_recorder_exit(recorder, TC_AT(110, 0, 5, 5));
	tc_recorder_exit(recorder, TC_AT(110, 0, 6, 6));
	HIT_ON(recorder, B, 115, 0, 6);
	tc_recorder_fork(recorder, TC_AT(120, 0, 5, 5), 1, 1);
	HIT_ON(recorder, B, 130, 0, 5);
	DELAY("-e", "a", "-e", "b");
	assert_rows(result, "count total_ns", "1 15");
	assert_fact(result, "open_at_exit", 1);
	assert_fact(result, "oldest_open_ns", 0);
	assert_fact(result, "orphan_ends", 1);
}

TEST(a_tasks_pairs_follow_their_groups_whichever_end_they_take)
{
	TC_AUTO(tc_recorder) struct tc_recorder *recorder = tc_recorder_create(NULL);
	static const struct {
		int start_x, end, end_z;
	} pairs[] = {
		{ 1, B }, { 1, B }, { 1, C, 5 }, { 2, B }, { 2, C, 5 }, { 1, C, 6 }, { 1, B }
	};

	tc_recorder_tracepoint(recorder, "t:a", "int x");
	tc_recorder_tracepoint(recorder, "t:b", "int y");
	tc_recorder_tracepoint(recorder, "t:c", "int z");
	for (size_t i = 0; i < TC_COUNT_OF(pairs); i++) {
		HIT_ON(recorder, A, 1000 * (i + 1), 0, 1, pairs[i].start_x);
		HIT_ON(recorder, pairs[i].end, 1000 * (i + 1) + (1 << i), 0, 1, pairs[i].end_z);
	}
	DELAY("-e", "a", "-e", "b,c", "-k", "tid", "--by", "g=first(end.z, start.x)");
	assert_rows(result, "g total_ns", "1 67, 6 32, 5 20, 2 8");
}

TEST(a_start_that_is_open_since_before_a_loss_may_have_lost_its_end)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1, 7);
	tc_recorder_lost(recorder, 150, 0, 3);
	HIT_ON(recorder, A, 200, 0, 1, 8);
	HIT_ON(recorder, A, 210, 0, 1, 9);
	HIT_ON(recorder, B, 220, 0, 1, 9);
	DELAY("-e", "a/key=x/", "-e", "b/key=x/");
	assert_fact(result, "open_at_end", 2);
	assert_fact(result, "open_across_loss", 1);
}

TEST(a_key_with_the_cpu_minds_only_that_cpus_losses)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1);
	HIT_ON(recorder, A, 101, 1, 2);
	tc_recorder_lost(recorder, 150, 1, 3);
	HIT_ON(recorder, B, 160, 1, 2);
	HIT_ON(recorder, B, 170, 0, 1);
	DELAY("-e", "a", "-e", "b", "-k", "cpu");
	assert_rows(result, "count total_ns", "1 70");
	assert_fact(result, "longest_across_loss_ns", 59);
}

TEST(selection_follows_the_start_and_invents_nothing)
{
	ABC;
	HIT_ON(recorder, A, 1000000000, 0, 1, 7);
	HIT_ON(recorder, A, 2000000000, 0, 1, 8);
	HIT_ON(recorder, B, 2000000005, 1, 2, 7);
	HIT_ON(recorder, B, 5000000000, 1, 2, 8);
	DELAY("-e", "a", "-e", "b", "-k", "x", "-t", "1", "-C", "0", "--time", "1.5,2.5");
	assert_rows(result, "count total_ns", "1 3000000000");
	assert_fact(result, "unselected", 1);
	assert_fact(result, "open", 0);
	assert_fact(result, "orphan_ends", 0);
}

TEST(a_value_may_be_negative_and_read_both_halves)
{
	ABC;
	HIT_ON(recorder, A, 100, 0, 1, 50);
	HIT_ON(recorder, B, 110, 0, 1, 20);
	DELAY("-e", "a", "-e", "b", "--value", "end.x - start.x");
	assert_rows(result, "min_ns p50_ns", "-30 -30");
}

TEST(a_name_is_the_one_that_the_task_had_at_the_start)
{
	ABC;
	tc_recorder_comm(recorder, TC_AT(50, 0, 1, 1), "sh", false);
	HIT_ON(recorder, A, 100, 0, 1);
	tc_recorder_comm(recorder, TC_AT(105, 0, 1, 1), "ls", true);
	HIT_ON(recorder, B, 110, 0, 1);
	DELAY("-e", "a", "-e", "b", "--by", "comm,end.comm");
	assert_rows(result, "comm end.comm count", "sh ls 1");
}

TEST(returns_nest_and_unwind_by_default)
{
	TC_AUTO(tc_recorder)
	struct tc_recorder *recorder = three_events("p:f", "p:f__return", "p:g");

	tc_recorder_tracepoint(recorder, "p:g__return", "int x");
	HIT_ON(recorder, A, 100, 0, 1);
	HIT_ON(recorder, A, 110, 0, 1);
	HIT_ON(recorder, C, 115, 0, 1);
	HIT_ON(recorder, B, 120, 0, 1);
	HIT_ON(recorder, C + 1, 125, 0, 1);
	HIT_ON(recorder, B, 150, 0, 1);
	DELAY("-e", "f,g", "-e", "f__return,g__return");
	assert_rows(result, "start min_ns max_ns", "p:f 10 50");
	assert_fact(result, "abandoned", 1);
	assert_fact(result, "orphan_ends", 1);
}

TEST(events_that_no_recipe_uses_pair_by_name)
{
	TC_AUTO(tc_recorder)
	struct tc_recorder *recorder = three_events("t:sync_begin", "t:sync_end", "t:c");

	HIT_ON(recorder, A, 100, 0, 1);
	HIT_ON(recorder, B, 142, 0, 1);
	DELAY("--by", "start,end");
	assert_rows(result, "start end total_ns", "t:sync_begin t:sync_end 42");
	assert_has(result->notes.texts.at[0], "because of their names");
}

TEST(thinned_events_are_refused)
{
	RECORDER(recorder, 0);
	TEST_RESULT(result);

	tc_recorder_event(recorder,
			  &(struct tc_recorder_event){ "t:a", "int x", .frequency_hz = 99 });
	HIT_ON(recorder, A, 100, 0, 1);
	assert_fails(
		TC_ANALYSE(tc_recorder_finish(recorder), result, "delay", "-e", "a", "--cycle"),
		"thinned");
}

/* Both filters ask about x first, and it takes more values than their outcomes are kept for. */
TEST(filters_on_one_value_hold_as_they_would_alone)
{
	ABC;
	int64_t paired = 0;
	bool is_open = false;

	for (int64_t i = 0; i < 9000; i++) {
		const int64_t x = i * 7 / 3 % 5000, y = i % 5;

		HIT_ON(recorder, A, 100 + i, 0, 1, x, y);
		if (x % 10 < 3 || y == 4) {
			paired += is_open;
			is_open = false;
		}
		is_open |= x % 2 == 0 && y > 1;
	}
	DELAY("-e", "a/device(x) ~ '*[02468]' && y > 1/", "-e", "a/device(x) ~ '*[012]' || y == 4/",
	      "-k", "tid");
	ck_assert_int_gt(paired, 1000);
	assert_fact(result, "paired", paired);
}
