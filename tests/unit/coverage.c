/* Which tasks, CPUs and times a recording covers, and what the analyses make of that. */
#define TC_SUITE "coverage"
#include "support/answers.h"
#include "support/opened.h"

#include <sys/stat.h>
#include <unistd.h>

#define MS UINT64_C(1000000)
#define SWITCH_FIELDS "pid_t prev_pid; long prev_state; pid_t next_pid; char next_comm[16]"

static void switch_on(struct tc_recorder *recorder, uint64_t time_ns, int32_t cpu, int32_t from,
		      int32_t to)
{
	TC_WRITE(recorder, 0, .time_ns = time_ns, .cpu = cpu, .tid = from,
		 .values = { from, 1, to }, .texts = { to == 22 ? "cpuhp/1" : "task" });
}

TEST_LOOP(new_threads_are_covered_if_the_events_are_inherited, 6)
{
	static const struct {
		struct tc_recorder_options options;
		bool misses_threads;
	} cases[] = {
		{ { .command_line = "perf", .workload = true, .no_inherit = true }, true },
		{ { .command_line = "perf record -i ls", .no_inherit = true }, true },
		{ { .command_line = "perf record --no-inherit ls", .no_inherit = true }, true },
		{ { .command_line = "perf record --call fp -gt 7" }, true },
		{ { .command_line = "perf record ls -t", .workload = true } },
		{ { .command_line = "perf record --switch-output ls -t -C", .workload = true } },
	};
	struct tc_recorder_options options = cases[_i].options;

	options.per_task = true;
	TC_AUTO(tc_recorder) struct tc_recorder *recorder = tc_tick_recorder(&options);
	OPENED(opened);

	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_int_eq(opened.recording->some_threads != NULL, cases[_i].misses_threads);
	ck_assert_ptr_null(opened.recording->some_cpus);
}

TEST_LOOP(an_old_perf_shows_its_tasks_by_its_events, 6)
{
	static const struct {
		const char *line;
		bool workload, idles, all_tasks;
	} cases[] = {
		{ "perf timechart record sleep 1", .all_tasks = true },
		{ "perf record -e test:tick", .all_tasks = true },
		{ "perf inject -b", .idles = true, .all_tasks = true },
		{ "perf inject -b" },
		{ "perf record -p 7" },
		{ "perf lock record ls -a", .workload = true },
	};
	TICK_RECORDER(recorder, .old = true, .command_line = cases[_i].line,
		      .workload = cases[_i].workload);
	OPENED(opened);

	HIT(recorder, 0, 10, cases[_i].idles ? 0 : 7, 1);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_int_eq(opened.recording->all_tasks, cases[_i].all_tasks);
	ck_assert_int_eq(!opened.recording->some_tasks, cases[_i].all_tasks);
}

TEST(samples_from_every_cpu_outrank_a_list_of_cpus)
{
	TICK_RECORDER(recorder, .command_line = "perf record -C 0-1", .cpu_count = 2);
	OPENED(opened);

	tc_write_tick(recorder, 10, 0, 0);
	tc_write_tick(recorder, 20, 1, 0);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert(opened.recording->all_cpus);
}

TEST_LOOP(switches_show_what_a_bare_command_line_does_not, 3)
{
	/* Every switch, those of a cgroup's task, and those that pass a filter. */
	static const int32_t switches[][2][2] = { { { 7, 0 }, { 0, 7 } },
						  { { 7, 0 }, { 7, 0 } },
						  { { 7, 8 }, { 0, 7 } } };
	RECORDER(recorder, .command_line = "perf");
	OPENED(opened);

	tc_recorder_tracepoint(recorder, "sched:sched_switch", SWITCH_FIELDS);
	for (int i = 0; i < 40; i++)
		switch_on(recorder, 10 + i, 0, switches[_i][i % 2][0], switches[_i][i % 2][1]);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_int_eq(opened.recording->all_tasks, _i != 1);
	ck_assert_int_eq(opened.recording->types[0]->filtered, _i == 2);
}

TEST(a_cut_in_the_first_round_hides_the_cpus_that_came_later)
{
	TICK_RECORDER(recorder, .pipe = true);
	OPENED(opened);

	tc_write_tick(recorder, 10, 0, 0);
	tc_write_tick(recorder, 20, 1, 0);
	tc_write_tick(recorder, 90, 1, 0);
	tc_write_tick(recorder, 95, 1, 0);
	const char *path = tc_recorder_finish(recorder);
	struct stat status;

	ck_assert(!stat(path, &status) && !truncate(path, status.st_size - 8));
	assert_ok(TC_OPEN(&opened, path));
	ck_assert(opened.recording->all_cpus);
	ck_assert_str_eq(tc_opened_gaps(&opened), "10-90@2 10-90@3");
	assert_has(tc_loss_reason(opened.recording, 0), "cut before");
}

TEST_LOOP(a_cpu_that_goes_offline_is_missing_once_it_is_back, 4)
{
	static const char *const gaps[] = { "900-900@1", "500-900@1", "900-900@1", "" };
	RECORDER(recorder, .cpu_count = 2);
	OPENED(opened);

	tc_recorder_tracepoint(recorder, "sched:sched_switch", SWITCH_FIELDS);
	tc_recorder_tracepoint(recorder, "sched:sched_wakeup", "char comm[16]; int target_cpu");
	tc_recorder_comm(recorder, TC_AT(0, 0, 22, 22), "cpuhp/1", false);
	switch_on(recorder, 50, 1, 7, 0);
	switch_on(recorder, 100, 1, 0, 22);
	if (_i == 2)
		TC_WRITE(recorder, 1, .time_ns = 110, .cpu = 1, .tid = 22, .texts = { "sh" });
	if (_i == 3) {
		switch_on(recorder, 110, 1, 22, 0);
		switch_on(recorder, 120, 1, 0, 7);
	}
	TC_WRITE(recorder, 1, .time_ns = 200, .tid = 7, .texts = { "migration/1" },
		 .values = { 1 });
	TC_WRITE(recorder, 1, .time_ns = 500, .tid = 7, .texts = { "sh" }, .values = { _i == 1 });
	switch_on(recorder, 900, 0, 7, 0);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_str_eq(tc_opened_gaps(&opened), gaps[_i]);
}

/* 200 ticks of task 7, a millisecond apart. */
static const char *write_busy_part(struct tc_recorder *recorder, uint64_t first_ms)
{
	for (uint64_t i = 0; i < 200; i++)
		HIT(recorder, 0, (first_ms + i) * MS, 7, 0);
	return tc_recorder_finish(recorder);
}

TEST_LOOP(a_silence_between_busy_parts_may_be_a_missing_part, 3)
{
	static const uint64_t second_ms[] = { 1200, 1250, 1400 };
	TICK_RECORDER(first, 0);
	TICK_RECORDER(second, 0);
	OPENED(opened);

	assert_ok(TC_OPEN(&opened, write_busy_part(first, 1000),
			  write_busy_part(second, second_ms[_i])));
	ck_assert_str_eq(tc_opened_gaps(&opened), _i == 2 ? "1199000000-1400000000@-1" : "");
	ck_assert_int_eq(tc_opened_noted(&opened, "either a part is missing"), _i == 2);
}

TEST_LOOP(names_and_empty_parts_show_that_a_silence_is_real, 2)
{
	/* Finished 0.2 s apart; or with an empty part between, all given. */
	static const int hundredths[][3] = { { 10, 30 }, { 10, 50, 30 } };
	char folder[] = P_tmpdir "/tracecat-test-XXXXXX";
	const char *paths[4] = { 0 };
	OPENED(opened);
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };

	ck_assert_ptr_nonnull(mkdtemp(folder));
	for (int i = 0; i < 2 + _i; i++) {
		paths[i] = tc_arena_format(&arena, "%s/perf.data.20270101000000%d", folder,
					   hundredths[_i][i]);
		TICK_RECORDER(recorder, .path = paths[i]);

		if (i < 2)
			write_busy_part(recorder, 1000 + 350UL * i);
		else
			tc_recorder_finish(recorder);
	}
	assert_ok(tc_open(&opened, paths));
	ck_assert_uint_eq(opened.traces.list.count, 1);
	ck_assert_str_eq(tc_opened_gaps(&opened), "");
	for (int i = 0; paths[i]; i++)
		unlink(paths[i]);
	rmdir(folder);
}

TEST_LOOP(a_task_that_no_part_forked_proves_a_missing_part, 3)
{
	/* One that is newer than the last fork, the one that was forked, and an older one. */
	static const int32_t exiting[] = { 30, 20, 15 };
	RECORDER(first, .per_task = true);
	RECORDER(second, .per_task = true);
	OPENED(opened);

	tc_recorder_tracepoint(first, "a:b", "");
	tc_recorder_tracepoint(second, "a:b", "");
	HIT(first, 0, 10, 7, 0);
	tc_recorder_fork(first, TC_AT(15, 0, 20, 20), 7, 7);
	HIT(first, 0, 20, 7, 0);
	HIT(second, 0, 50, 7, 0);
	tc_recorder_exit(second, TC_AT(55, 0, exiting[_i], exiting[_i]));
	HIT(second, 0, 60, 7, 0);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(first), tc_recorder_finish(second)));
	ck_assert_str_eq(tc_opened_gaps(&opened), _i ? "" : "20-50@-1");
	ck_assert_int_eq(tc_opened_noted(&opened, "task 30 began in neither"), !_i);
}

TEST_LOOP(switch_records_stand_in_for_a_switch_that_cannot_be_paired, 2)
{
	const struct tc_recorder_words none = { 0 };
	RECORDER(recorder, .per_task = true);

	tc_recorder_event(recorder,
			  &(struct tc_recorder_event){ "sched:sched_switch", SWITCH_FIELDS,
						       .frequency_hz = _i ? 99 : 0,
						       .without = _i ? 0 : PERF_SAMPLE_RAW });
	tc_recorder_record(recorder, TC_AT(100, 0, 7, 7), PERF_RECORD_SWITCH,
			   PERF_RECORD_MISC_SWITCH_OUT, none);
	tc_recorder_record(recorder, TC_AT(130, 0, 7, 7), PERF_RECORD_SWITCH, 0, none);
	assert_answer(tc_recorder_finish(recorder), "delay -r offcpu", "state total_ns",
		      "blocked 30");
}

TEST(a_suggested_key_is_one_that_pairs)
{
	RECORDER(recorder);

	tc_recorder_tracepoint(recorder, "a:put", "void *pool; int slot");
	tc_recorder_tracepoint(recorder, "a:get", "void *pool; int slot");
	for (int i = 0; i < 10; i++)
		HIT(recorder, i < 5, 10 + i, 1 + i, 0x1000, i % 5);
	assert_refused(tc_recorder_finish(recorder), "pair", "-e a:get -e a:put -k slot");
}

TEST(advice_for_chosen_tasks_names_switch_events)
{
	RECORDER(recorder, .per_task = true);

	tc_recorder_tracepoint(recorder, "sched:sched_switch", SWITCH_FIELDS);
	switch_on(recorder, 10, 0, 7, 0);
	assert_refused(tc_recorder_finish(recorder), "delay", "Record with --switch-events or -a");
}

TEST(switch_records_and_wakeups_give_waits_for_a_cpu)
{
	const struct tc_recorder_words none = { 0 };
	const uint16_t out = PERF_RECORD_MISC_SWITCH_OUT;
	const uint16_t turns[] = { out, 0, out | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, 0, out, 0 };
	RECORDER(recorder, .per_task = true);

	tc_recorder_event(recorder,
			  &(struct tc_recorder_event){ "sched:sched_switch", SWITCH_FIELDS,
						       .frequency_hz = 99 });
	tc_recorder_tracepoint(recorder, "sched:sched_wakeup", "pid_t pid");
	HIT(recorder, 1, 2 * MS - 5, 1, 7);
	for (uint64_t i = 0; i < TC_COUNT_OF(turns); i++)
		tc_recorder_record(recorder, TC_AT((i + 1) * MS, 0, 7, 7), PERF_RECORD_SWITCH,
				   turns[i], none);
	/* It hits the task while that runs, so it starts no wait. */
	HIT(recorder, 1, 4 * MS + MS / 2, 1, 7);
	assert_answer(tc_recorder_finish(recorder), "delay -r runq", "count total_ns", "2 1000005");
}
