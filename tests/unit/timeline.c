/* The order of events, losses, and recordings that come in parts. */
#define TC_SUITE "timeline"
#include "perfdata/index/timeline.h"
#include "support/opened.h"
#include "support/suite.h"

#include <unistd.h>

#define DAY_NS 86400000000000U

struct order {
	uint64_t count, previous_ns;
	int64_t previous_number;
	bool newest_first;
};

/* Ticks are numbered as written, so this and the count prove a stable sort. */
static void check_order(void *context, const struct tc_event *event)
{
	struct order *order = context;
	const int64_t number = tc_tick_number(event);

	if (event->time_ns == order->previous_ns &&
	    (number > order->previous_number) == order->newest_first)
		ck_abort_msg("tick %ld came after %ld", number, order->previous_number);
	order->previous_ns = event->time_ns;
	order->previous_number = number;
	order->count++;
}

TEST_LOOP(any_order_of_writing_comes_out_stably_sorted, 32)
{
	static const struct {
		uint32_t cpus, burst, step_ns, jitter_ns;
	} shapes[] = { { 4, 5000, 3, 1 }, { 256, 3, 2, 1 },   { 64, 900, 2, 1 },
		       { 3, 2000, 1, 1 }, { 8, 700, 50, 40 }, { 2, 50, 1, 1000000 },
		       { 1, 1, 3, 1 },	  { 16, 20000, 2, 2 } };
	const __typeof__(*shapes) shape = shapes[_i % 8];
	TICK_RECORDER(recorder, .cpu_count = shape.cpus, .pipe = _i / 8 == 1,
		      .big_endian = _i / 8 == 2, .compressed = _i / 8 == 3);
	uint64_t seed = _i, clocks[256] = { 0 };
	struct order order = { 0 };
	int64_t written = 0;
	OPENED(opened);

	/* Enough for pass one to use both threads. */
	while (written < 70000) {
		const int32_t cpu = (int32_t)(tc_test_random(&seed) % shape.cpus);

		for (uint64_t left = 1 + tc_test_random(&seed) % shape.burst; left; left--) {
			clocks[cpu] += tc_test_random(&seed) % shape.step_ns;
			tc_write_tick(recorder,
				      1 + clocks[cpu] + tc_test_random(&seed) % shape.jitter_ns,
				      cpu, written++);
		}
		tc_recorder_round(recorder);
	}
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	assert_ok(tc_opened_visit(&opened, check_order, &order));
	ck_assert_int_eq(opened.recording->samples, written);
	ck_assert_int_eq(order.count, written);
	ck_assert_uint_eq(order.previous_ns, opened.recording->last_ns);
}

/* The merge has one way for up to 8 runs at a time, and another for more. */
TEST_LOOP(many_long_runs_that_overlap_come_out_stably_sorted, 4)
{
	enum {
		TICKS = 4 * TC_CHUNK_BYTES / TICK_BYTES
	};
	const int32_t cpus = (int32_t[]){ 8, 9, 17, 33 }[_i];
	TICK_RECORDER(recorder, .cpu_count = (uint32_t)cpus);
	uint64_t seed = (uint64_t)_i;
	struct order order = { 0 };
	int64_t written = 0;
	OPENED(opened);

	/* Runs join and end one by one, and all overlap in the middle. */
	for (int32_t cpu = 0; cpu < cpus; cpu++) {
		uint64_t time_ns = 1 + tc_test_random(&seed) % (TICKS / 2);

		for (int i = 0; i < TICKS; i++)
			tc_write_tick(recorder, time_ns += tc_test_random(&seed) % 3, cpu,
				      written++);
	}
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_uint_ge(opened.traces.list.at[0]->most_live_runs, cpus);
	assert_ok(tc_opened_visit(&opened, check_order, &order));
	ck_assert_int_eq(order.count, written);
	ck_assert_uint_eq(order.previous_ns, opened.recording->last_ns);
}

TEST(a_wrong_guess_at_where_a_piece_starts_changes_nothing)
{
	RECORDER(recorder, 0);
	uint64_t decoys[7000] = { 0 };
	OPENED(opened);

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "cpu-clock",
								 .with = PERF_SAMPLE_CALLCHAIN });
	/* Each chain is a row of whole samples, of 8 words each. */
	for (size_t i = 0; i < TC_COUNT_OF(decoys); i += 8) {
		memcpy(&decoys[i], &(struct perf_event_header){ PERF_RECORD_SAMPLE, 0, 64 },
		       sizeof *decoys);
		decoys[i + 4] = 5;
	}
	for (int i = 0; i < 201; i++)
		TC_WRITE(recorder, 0, .time_ns = 100 + i, .chain = { decoys, TC_COUNT_OF(decoys) });
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_uint_eq(opened.recording->samples, 201);
	ck_assert_uint_eq(opened.recording->first_ns, 100);
	assert_ok(tc_opened_visit(&opened, NULL, NULL));
}

TEST(times_may_be_years_apart)
{
	TICK_RECORDER(recorder, 0);
	OPENED(opened);

	tc_write_tick(recorder, 5, 0, 1);
	tc_write_tick(recorder, 900 * DAY_NS, 0, 4);
	tc_write_tick(recorder, INT64_MAX, 0, 5);
	tc_write_tick(recorder, 2 * DAY_NS, 1, 2);
	tc_write_tick(recorder, 4 * DAY_NS, 1, 3);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_str_eq(tc_opened_ticks(&opened, NULL, 0), "1 2 3 4 5");
}

TEST(a_record_without_a_time_stays_behind_the_one_before_it)
{
	TICK_RECORDER(recorder, 0);
	OPENED(opened);

	tc_recorder_comm(recorder, TC_AT(0, 0, 7, 7), "first", false);
	tc_write_tick(recorder, 30, 0, 3);
	tc_recorder_comm(recorder, TC_AT(0, 0, 7, 7), "later", false);
	tc_write_tick(recorder, UINT64_MAX - 9, 0, 4);
	tc_write_tick(recorder, 10, 1, 1);
	tc_write_tick(recorder, 40, 1, 5);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_str_eq(tc_opened_ticks(&opened, NULL, 0), "first 1 3 later 4 5");
	ck_assert_uint_eq(opened.recording->last_ns, 40);
}

TEST(windows_choose_samples_but_not_task_records)
{
	TICK_RECORDER(recorder, 0);
	OPENED(opened);

	for (int i = 1; i <= 9; i++)
		tc_write_tick(recorder, i * 10UL, i % 2, i);
	tc_recorder_comm(recorder, TC_AT(55, 2, 7, 7), "sh", true);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_str_eq(
		tc_opened_ticks(&opened, (struct tc_window[]){ { 20, 30 }, { 71, 80 } }, 2),
		"2 3 sh 8");
}

TEST(a_gap_runs_from_the_last_record_of_its_own_buffer)
{
	TICK_RECORDER(recorder, 0);
	OPENED(opened);

	tc_write_tick(recorder, 10, 1, 0);
	tc_recorder_comm(recorder, TC_AT(15, 1, 7, 7), "sh", false);
	/* So many that a later piece has the loss. */
	for (int i = 0; i < 70000; i++)
		tc_write_tick(recorder, 20 + i, 0, 0);
	tc_recorder_lost(recorder, 500, 1, 6);
	tc_recorder_lost(recorder, 600, 2, 1);
	/* perf's closing total: the same 7, and 3 more that no LOST record told of. */
	tc_recorder_record(recorder, TC_AT(0, 0, 0, 0), PERF_RECORD_LOST_SAMPLES, 0,
			   (struct tc_recorder_words)TC_WORDS(10));
	tc_recorder_record(recorder, TC_AT(0, 0, 0, 0), PERF_RECORD_LOST_SAMPLES, 1U << 15,
			   (struct tc_recorder_words)TC_WORDS(99));
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_str_eq(tc_opened_gaps(&opened), "10-600@2 15-500@1");
	ck_assert_uint_eq(opened.recording->lost, 10);
	ck_assert_uint_eq(opened.recording->lost_unplaced, 3);
}

TEST(a_throttled_tracepoint_leaves_gaps_and_a_counter_does_not)
{
	static const struct {
		uint32_t type, event, time_ns, stream;
	} marks[] = { { PERF_RECORD_THROTTLE, 0, 20, 1 },
		      { PERF_RECORD_THROTTLE, 1, 25, 2 },
		      { PERF_RECORD_UNTHROTTLE, 0, 30, 1 },
		      { PERF_RECORD_THROTTLE, 0, 40, 1 } };
	TICK_RECORDER(recorder, 0);
	OPENED(opened);

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "cpu-clock" });
	for (size_t i = 0; i < TC_COUNT_OF(marks); i++)
		tc_recorder_record(recorder, TC_AT(marks[i].time_ns, 1, 7, 7), marks[i].type, 0,
				   (struct tc_recorder_words)TC_WORDS(
					   marks[i].time_ns,
					   tc_recorder_id(recorder, marks[i].event, 1),
					   marks[i].stream));
	tc_write_tick(recorder, 90, 0, 0);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_str_eq(tc_opened_gaps(&opened), "20-30@1 40-90@1");
}

TEST(overwritten_buffers_are_trusted_where_all_that_wrapped_reach)
{
	TICK_RECORDER(recorder, .overwrite = true);
	OPENED(opened);

	for (int i = 4; i >= 1; i--)
		tc_write_tick(recorder, i * 10UL, 0, i);
	for (int i = 8; i >= 5; i--)
		tc_write_tick(recorder, 25 + i / 7, 1, i);
	tc_write_tick(recorder, 39, 2, 9);
	tc_recorder_comm(recorder, TC_AT(0, 0, 7, 7), "a", false);
	tc_recorder_comm(recorder, TC_AT(0, 0, 7, 7), "b", false);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_str_eq(tc_opened_ticks(&opened, NULL, 0), "a b 5 6 7 8 3 9 4");
	ck_assert_uint_eq(opened.recording->samples, 9);
	ck_assert_uint_eq(opened.recording->first_ns, 25);
	ck_assert(tc_opened_noted(&opened, "--overwrite"));
}

TEST(ties_in_a_long_dump_are_reversed_throughout)
{
	TICK_RECORDER(recorder, .overwrite = true);
	struct order order = { .newest_first = true };
	OPENED(opened);

	for (int i = 0; i < 60000; i++)
		tc_write_tick(recorder, 100 - i / 1300, 0, i);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	assert_ok(tc_opened_visit(&opened, check_order, &order));
	ck_assert_uint_eq(order.count, 60000);
}

static const char *write_part(struct tc_recorder *recorder, uint64_t first_ns, uint64_t last_ns)
{
	tc_recorder_comm(recorder, TC_AT(0, 0, 7, 7), "part", false);
	tc_write_tick(recorder, first_ns, 0, (int64_t)first_ns);
	tc_write_tick(recorder, last_ns, 1, (int64_t)last_ns);
	return tc_recorder_finish(recorder);
}

TEST(parts_form_one_timeline_in_any_order)
{
	TICK_RECORDER(first, .command_line = "perf record -a --switch-output=1s");
	TICK_RECORDER(second, .command_line = "perf record -a --switch-output=1s");
	TICK_RECORDER(killed, .killed = true);
	OPENED(opened);

	assert_ok(TC_OPEN(&opened, write_part(killed, 50, 60), write_part(first, 10, 31),
			  write_part(second, 30, 40)));
	ck_assert_uint_eq(opened.traces.list.count, 1);
	ck_assert_str_eq(tc_opened_ticks(&opened, NULL, 0), "part 10 part 30 31 40 part 50 60");
	ck_assert_str_eq(opened.recording->types[0]->name, "test:tick");
}

TEST(a_part_that_is_left_out_counts_as_lost)
{
	char folder[] = P_tmpdir "/tracecat-test-XXXXXX";
	const char *paths[3];
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	OPENED(opened);

	ck_assert_ptr_nonnull(mkdtemp(folder));
	for (int i = 0; i < 3; i++) {
		paths[i] = tc_arena_format(&arena, "%s/perf.data.202701010000000%d", folder, i);
		TICK_RECORDER(recorder, .path = paths[i]);

		write_part(recorder, 10 + 20UL * i, 20 + 20UL * i);
	}
	assert_ok(TC_OPEN(&opened, paths[0], paths[1]));
	ck_assert_str_eq(tc_opened_gaps(&opened), "");
	assert_ok(TC_OPEN(&opened, paths[0], paths[2]));
	ck_assert_str_eq(tc_opened_gaps(&opened), "20-50@-1");
	ck_assert(tc_opened_noted(&opened, paths[1]));
	for (int i = 0; i < 3; i++)
		unlink(paths[i]);
	rmdir(folder);
}

TEST_LOOP(other_recordings_stay_apart, 5)
{
	const struct tc_recorder_options others[] = {
		{ .host = "other" },
		{ .first_id = 5000 },
		{ .command_line = "perf record -a -g" },
		{ .kernel_address = 0x2000 },
		{ 0 },
	};
	TICK_RECORDER(ours, .kernel_address = 0x1000);
	TC_AUTO(tc_recorder) struct tc_recorder *theirs = tc_tick_recorder(&others[_i]);
	OPENED(opened);

	assert_ok(TC_OPEN(&opened, write_part(ours, 10, 20),
			  write_part(theirs, _i == 4 ? 15 : 30, 40)));
	ck_assert_uint_eq(opened.traces.list.count, 2);
}

TEST(a_recording_cannot_be_given_twice)
{
	TICK_RECORDER(plain, 0);
	TICK_RECORDER(copy, .compressed = true);
	const char *path = write_part(plain, 10, 20);
	OPENED(opened);

	assert_fails(TC_OPEN(&opened, path, path), "given twice");
	assert_fails(TC_OPEN(&opened, path, write_part(copy, 10, 20)), "are the same recording");
}

TEST(a_reader_can_be_abandoned)
{
	TICK_RECORDER(recorder, 0);
	const struct tc_read_plan plan = { (uint8_t[]){ TC_DELIVER_EVENT } };
	struct tc_reader *reader = NULL;
	struct tc_batch batch;
	OPENED(opened);

	for (int i = 0; i < 100000; i++)
		tc_write_tick(recorder, 1 + i, 0, i);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	reader = tc_reader_create(opened.traces.list.at[0], &plan);
	assert_ok(tc_reader_next(reader, &batch));
	ck_assert_uint_eq(batch.events[0]->time_ns, 1);
	tc_reader_destroy(reader);
}
