/* Growth over time, and what was held at a moment. */
#define TC_SUITE "leaks_growth"
#include "support/events.h"
#include "support/plot.h"
#include "support/suite.h"

#define BY_SITE "--by id=call_site --table heap"
#define ROUNDS 400

static const char *const probes[] = { MALLOC_AND_FREE_PROBES, NULL };

static int64_t address_of(int site, int block)
{
	return ((int64_t)site << 24) + 16 * (int64_t)block;
}

/* It takes 2 ms. */
static void take(struct tc_plot *plot, int site, int block, int64_t bytes)
{
	HAPPENS(plot, 0, 0x10, bytes);
	HAPPENS(plot, 1, 0x10, site, address_of(site, block));
}

static void give(struct tc_plot *plot, int site, int block)
{
	HAPPENS(plot, 2, 0x20, address_of(site, block));
}

/* Makes the round begin on time, whatever the one before it did. */
static void begin_round(struct tc_plot *plot, int round)
{
	plot->now_ns = TC_MAX(plot->now_ns, (uint64_t)round * 20 * PLOT_STEP_NS);
}

static void work(struct tc_plot *plot)
{
	take(plot, 9, 0, 1);
	give(plot, 9, 0);
}

static void exits(struct tc_plot *plot)
{
	tc_recorder_exit(plot->recorder, tc_plot_next(plot));
}

TEST(only_what_grew_until_the_teardown_is_a_finding)
{
	PLOT(plot, NULL, probes);
	for (int i = 0; i < ROUNDS; i++) {
		begin_round(&plot, i);
		take(&plot, 1, i, 100);
		if (i >= 50)
			give(&plot, 2, i % 50);
		take(&plot, 2, i % 50, 100);
		if (i < ROUNDS / 2)
			take(&plot, 3, i, 100);
	}
	for (int i = 0; i < ROUNDS; i++) {
		give(&plot, 1, i);
		if (i < 50)
			give(&plot, 2, i);
		if (i < ROUNDS / 2)
			give(&plot, 3, i);
	}
	exits(&plot);
	assert_answer(tc_plot_path(&plot), "pair " BY_SITE, "id verdict count teardown_bytes",
		      "0x1 grew until exit 0 40000, 0x2 released 0 0, 0x3 released 0 0");
}

/* The process goes on, or else it is a short command. */
TEST_LOOP(a_batch_that_is_freed_is_no_hoard, 2)
{
	PLOT(plot, NULL, probes);
	for (int i = 0; i < ROUNDS; i++) {
		begin_round(&plot, _i ? 0 : i);
		take(&plot, 1, i, 100);
	}
	for (int i = 0; i < ROUNDS; i++)
		give(&plot, 1, i);
	if (_i)
		exits(&plot);
	assert_answer(tc_plot_path(&plot), "pair " BY_SITE, "verdict", "released");
}

/* New paths come all along; or only at first; or all along, beside a leak that outweighs them. */
TEST_LOOP(what_grows_only_while_a_program_loads_is_no_sure_leak, 3)
{
	PLOT(plot, NULL, probes);
	for (int i = 0; i < ROUNDS; i++) {
		begin_round(&plot, i);
		take(&plot, 1, i, _i == 2 ? 1000 : 100);
		if (_i != 1 || i < ROUNDS / 2)
			take(&plot, 100 + i, 0, 1000);
	}
	assert_answer_has(tc_plot_path(&plot), "pair " BY_SITE, "id verdict",
			  _i ? "0x1 growing" : "0x1 may be growing");
}

TEST(a_rate_is_in_bytes_a_second)
{
	PLOT(plot, NULL, probes);
	take(&plot, 2, 0, 1 << 20);
	for (int i = 1; i < ROUNDS; i++) {
		begin_round(&plot, i);
		take(&plot, 1, i, 100);
	}
	TC_FREED char *rates = tc_test_answer(tc_plot_path(&plot), "pair " BY_SITE, "bytes_per_s",
					      TC_ROWS_AS_GIVEN);
	char *rest;

	ck_assert_int_le(labs(strtol(rates, &rest, 10) - 5000), 50);
	ck_assert_str_eq(rest, ", 0");
}

/* Site 1 has the square root of the time. That is a cache, unless the work slows with it. */
TEST_LOOP(growth_that_slows_ranks_below_steady_growth, 2)
{
	PLOT(plot, NULL, probes);
	for (int i = 0, held = 0; i < 4 * ROUNDS; i++) {
		const bool grows = held * held <= 100 * i;

		begin_round(&plot, i);
		if (grows)
			take(&plot, 1, held++, 1000);
		if (i % 80 == 0)
			take(&plot, 2, i, 8);
		for (int n = 0; n < 2 && (grows || !_i); n++)
			work(&plot);
	}
	assert_answer(tc_plot_path(&plot), "pair " BY_SITE, "id verdict",
		      _i ? "0x1 growing, 0x2 growing, 0x9 released"
			 : "0x2 growing, 0x1 slowing, 0x9 released");
}

/* One old block stays. A crowd comes and goes, and then each new block lives as long as those. */
TEST(leftovers_younger_than_their_kind_becomes_are_no_proof)
{
	PLOT(plot, NULL, probes);
	for (int i = 0; i < 80; i++)
		take(&plot, 1, i, 100);
	begin_round(&plot, 200);
	for (int i = 1; i < 80; i++)
		give(&plot, 1, i);
	for (int i = 0; i < 15; i++) {
		begin_round(&plot, 250 + 10 * i);
		take(&plot, 1, 100 + i, 100);
	}
	assert_answer(tc_plot_path(&plot), "pair " BY_SITE, "verdict count", "may be growing 16");
}

#define MODEL_BLOCKS 24
#define MODEL_STEPS 300
#define MODEL_SITES 3

struct snapshot {
	uint64_t time_ns;
	int64_t bytes[MODEL_SITES], total;
};

static void assert_held(struct tc_plot *plot, const char *at, const struct snapshot *from,
			const struct snapshot *to)
{
	TC_FREED char *pair = tc_format("pair " BY_SITE " --at %s", at);
	TC_FREED char *kmemprof = tc_format("kmemprof " BY_SITE " --at %s", at);
	TC_FREED char *wanted =
		tc_format("0x1 %" PRId64 ", 0x2 %" PRId64 ", 0x3 %" PRId64 " ; %" PRId64,
			  to->bytes[0] - from->bytes[0], to->bytes[1] - from->bytes[1],
			  to->bytes[2] - from->bytes[2], to->total - from->total);

	assert_sorted_answer(tc_plot_path(plot), pair, "id bytes ; bytes", wanted);
	assert_sorted_answer(tc_plot_path(plot), kmemprof, "id live_bytes ; live_bytes", wanted);
}

TEST_LOOP(any_moment_has_what_a_running_sum_had, 10)
{
	PLOT(plot, NULL, probes);
	struct snapshot after[MODEL_STEPS], now = { 0 }, peak = { 0 };
	const struct snapshot nothing = { 0 };
	int64_t sizes[MODEL_BLOCKS] = { 0 };
	uint64_t seed = (uint64_t)_i + 1;

	for (int step = 0; step < MODEL_STEPS; step++) {
		const int block = (int)(tc_test_random(&seed) % MODEL_BLOCKS);
		const int site = block % MODEL_SITES;
		const int64_t change =
			sizes[block] ? -sizes[block] : 1 + (int64_t)(tc_test_random(&seed) % 999);

		if (change > 0)
			take(&plot, 1 + site, block, change);
		else
			give(&plot, 1 + site, block);
		sizes[block] += change;
		now.bytes[site] += change;
		now.total += change;
		now.time_ns = plot.now_ns;
		after[step] = now;
		peak = now.total > peak.total ? now : peak;
	}
	const struct snapshot *early = &after[tc_test_random(&seed) % 100], *late = early + 150;
	TC_FREED char *one = tc_format("%.3f", (double)early->time_ns / 1e9);
	TC_FREED char *two = tc_format("%s,%.3f", one, (double)late->time_ns / 1e9);

	assert_held(&plot, one, &nothing, early);
	assert_held(&plot, two, early, late);
	assert_held(&plot, "100%", &nothing, &now);
	assert_held(&plot, "peak", &nothing, &peak);
	assert_held(&plot, "peak,100%", &peak, &now);
}

TEST(the_list_has_the_blocks_of_the_peak_and_not_those_of_an_exited_process)
{
	PLOT(plot, NULL, probes);
	take(&plot, 1, 1, 500);
	exits(&plot);
	plot.pid = plot.tid = 200;
	take(&plot, 1, 2, 600);
	give(&plot, 1, 2);
	take(&plot, 1, 3, 300);
	take(&plot, 1, 4, 400);
	give(&plot, 1, 3);
	take(&plot, 1, 5, 100);
	assert_answer(tc_plot_path(&plot), "pair --at peak --list --table heap-list", "bytes",
		      "300, 400");
	assert_answer(tc_plot_path(&plot), "pair --at 0.002 --list --table heap-list", "bytes",
		      "500");
	assert_answer(tc_plot_path(&plot), "pair --at 0.005 --list --table heap-list", "bytes",
		      "600");
}

TEST(a_moment_must_be_in_the_recording)
{
	PLOT(plot, NULL, probes);
	take(&plot, 1, 1, 500);
	assert_refused(tc_plot_path(&plot), "pair --at 7", "runs from 0.001000 to 0.002000");
	assert_refused(tc_plot_path(&plot), "pair --at 75%,25%", "the later moment first");
	assert_refused(tc_plot_path(&plot), "kmemprof --at soon", "is not one moment or two");
	assert_refused(tc_plot_path(&plot), "pair --at 150%", "is not one moment or two");
	assert_refused(tc_plot_path(&plot), "pair --at 12:00:00", "has no clock data");
	assert_refused(tc_plot_path(&plot), "pair --at peak,1%,2%", "two moments at most");
}

TEST(a_moment_can_be_a_time_of_day)
{
	PLOT(plot, &(struct tc_recorder_options){ .wall_offset_ns = UINT64_C(3600000000000) },
	     probes);
	take(&plot, 1, 1, 500);
	take(&plot, 1, 2, 70);
	assert_answer(tc_plot_path(&plot), "pair --at 01:00:00.003 " BY_SITE, "bytes", "500");
}
