/* Intervals, heatmaps, the worst cases and their causes, on traces whose answers are plain. */
#define TC_SUITE "worst"
#include "support/answers.h"
#include "support/events.h"
#include "support/recorder.h"

enum {
	IDLE,
	VICTIM,
	BULLY,
	OTHER
};
enum {
	RUNNABLE,
	SLEEPING,
	IN_DISK_WAIT
};

#define IN_HARD_INTERRUPT 0x08

struct stage {
	struct tc_recorder *recorder;
	int change, wakeup, enter, leave;
};

static const char *const comms[] = { "swapper", "victim", "bully", "other" };

static struct stage stage_on(struct tc_recorder *recorder)
{
	struct stage stage = { recorder };

	stage.change = tc_recorder_event(
		recorder,
		&(struct tc_recorder_event){
			"sched:sched_switch", SCHED_SWITCH_FIELDS,
			"\"prev_state=%s\", REC->prev_state ? __print_flags(REC->prev_state, "
			"\"|\", { 1, \"S\" }, { 2, \"D\" }) : \"R\"" });
	stage.wakeup = tc_recorder_tracepoint(recorder, "sched:sched_wakeup",
					      "char comm[16]; pid_t pid; int target_cpu");
	stage.enter = tc_recorder_tracepoint(recorder, "app:enter", "long id");
	stage.leave = tc_recorder_tracepoint(recorder, "app:leave", "long id");
	for (int32_t tid = VICTIM; tid <= OTHER; tid++)
		tc_recorder_comm(recorder, TC_AT(0, 0, tid, tid), comms[tid], false);
	return stage;
}

#define STAGE(name, ...)                                                                           \
	RECORDER(name##_recorder, __VA_ARGS__);                                                    \
	const struct stage name = stage_on(name##_recorder)

static void change(struct stage stage, uint64_t time_ns, int32_t cpu, int32_t from, int64_t state,
		   int32_t to)
{
	TC_WRITE(stage.recorder, stage.change, .time_ns = time_ns, .cpu = cpu, .tid = from,
		 .values = { from, from == BULLY ? 9 : 120, state, to, to == BULLY ? 9 : 120 },
		 .texts = { comms[from], comms[to] });
}

static void wake(struct stage stage, uint64_t time_ns, int32_t cpu, int32_t waker, int32_t tid)
{
	TC_WRITE(stage.recorder, stage.wakeup, .time_ns = time_ns, .cpu = cpu, .tid = waker,
		 .values = { tid, cpu }, .texts = { comms[tid] });
}

static void call(struct stage stage, uint64_t time_ns, uint64_t length_ns, int32_t tid)
{
	HIT(stage.recorder, stage.enter, time_ns, tid, 0);
	HIT(stage.recorder, stage.leave, time_ns + length_ns, tid, 0);
}

#define CALLS "delay -e app:enter -e app:leave "
#define WORST_WAIT "delay -r runq -t 1 --worst 1 --table runq-worst"

TEST(pairs_fall_in_the_interval_of_their_start)
{
	STAGE(s, 0);

	call(s, 1000, 10, VICTIM);
	call(s, 1999, 30, VICTIM);
	call(s, 3000, 5, VICTIM);
	const char *path = tc_recorder_finish(s.recorder);

	assert_sorted_answer(path, CALLS "--interval 1us --table delay-intervals",
			     "interval_ns count total_ns", "1000 2 40, 3000 1 5");
	assert_sorted_answer(path, CALLS "--heatmap --table delay-heatmap",
			     "time_ns value count ; step_ns",
			     "1000 11 1, 1990 30 1, 3000 5 1 ; 10");
}

TEST(thresholds_count_all_and_list_the_extremes_with_ties_to_the_earlier)
{
	STAGE(s, 0);

	for (uint64_t i = 1; i <= 50; i++)
		call(s, i * 1000, i % 10 * 10, VICTIM);
	const char *path = tc_recorder_finish(s.recorder);

	assert_answer(path, CALLS "--than 70ns --lower 10ns --table delay-beyond",
		      "count above below", "50 10 5");
	assert_sorted_answer(path, CALLS "--than 70ns --worst 2 --table delay-worst",
			     "start_ns duration_ns ; beyond", "19000 90, 9000 90 ; 10");
	assert_answer(path, CALLS "--lower 20ns --worst 1 --table delay-lowest",
		      "start_ns duration_ns ; beyond", "10000 0 ; 10");
}

TEST(the_culprit_held_the_cpu_longest_in_all)
{
	STAGE(s, 0);

	change(s, 50, 1, IDLE, RUNNABLE, BULLY);
	wake(s, 100, 1, BULLY, VICTIM);
	change(s, 130, 1, BULLY, SLEEPING, OTHER);
	change(s, 170, 1, OTHER, SLEEPING, BULLY);
	change(s, 200, 1, BULLY, SLEEPING, VICTIM);
	const char *path = tc_recorder_finish(s.recorder);

	assert_answer(path, WORST_WAIT, "duration_ns tid comm cpu culprit culprit_ns waiting_ns",
		      "100 1 victim 1 bully 60 100");
	assert_answer_has(
		path, WORST_WAIT, "cause",
		"For 60 ns (60%) it waited for a CPU that bully (tid 2, real-time) held.");
	assert_answer_has(path, WORST_WAIT "-why", "text",
			  "+0 ns  victim 60 ns: runnable behind bully\n"
			  "          +30 ns  victim 40 ns: runnable behind other\n");
	assert_answer(path,
		      "delay -e sched_wakeup/key=pid/ -e sched_switch/key=next_pid/ --worst 1 "
		      "--table delay-worst",
		      "tid comm culprit", "1 victim bully");
}

TEST(a_task_that_moved_blames_the_cpu_that_it_was_queued_on)
{
	STAGE(s, 0);

	change(s, 100, 0, VICTIM, RUNNABLE, BULLY);
	change(s, 200, 2, IDLE, RUNNABLE, VICTIM);
	assert_answer(tc_recorder_finish(s.recorder), WORST_WAIT, "cpu culprit", "2 bully");
}

TEST_LOOP(no_culprit_is_named_where_switches_are_missing, 3)
{
	STAGE(s, .per_task = _i == 0);

	wake(s, 100, 1, BULLY, VICTIM);
	if (_i == 1)
		tc_recorder_lost(s.recorder, 150, 1, 4);
	if (_i == 2)
		change(s, 101, 1, BULLY, SLEEPING, OTHER);
	change(s, 200, 1, BULLY, SLEEPING, VICTIM);
	assert_answer(tc_recorder_finish(s.recorder), WORST_WAIT " --keep-lossy",
		      "duration_ns culprit_ns", "100 0");
}

TEST_LOOP(a_call_is_split_into_running_waiting_and_blocked, 2)
{
	STAGE(s, 0);

	HIT(s.recorder, s.enter, 100, VICTIM, 0);
	change(s, 110, 0, VICTIM, IN_DISK_WAIT, OTHER);
	TC_WRITE(s.recorder, s.wakeup, .time_ns = 170, .tid = OTHER, .values = { VICTIM, 0 },
		 .texts = { "victim" }, .common_flags = _i ? IN_HARD_INTERRUPT : 0);
	change(s, 190, 0, OTHER, RUNNABLE, VICTIM);
	change(s, 192, 0, VICTIM, RUNNABLE, BULLY);
	change(s, 197, 0, BULLY, SLEEPING, VICTIM);
	HIT(s.recorder, s.leave, 200, VICTIM, 0);
	assert_answer(tc_recorder_finish(s.recorder), CALLS "--worst 1 --table delay-worst",
		      "running_ns waiting_ns blocked_ns woken_by",
		      _i ? "15 25 60 [interrupt]" : "15 25 60 other");
}

TEST(a_wakeup_stamped_late_does_not_turn_a_sleep_into_a_wait)
{
	STAGE(s, 0);

	HIT(s.recorder, s.enter, 100, VICTIM, 0);
	change(s, 110, 0, VICTIM, SLEEPING, IDLE);
	wake(s, 160, 1, BULLY, VICTIM);
	wake(s, 9000110, 1, OTHER, VICTIM);
	change(s, 9000130, 0, IDLE, RUNNABLE, VICTIM);
	HIT(s.recorder, s.leave, 9000140, VICTIM, 0);
	assert_answer(tc_recorder_finish(s.recorder), CALLS "--worst 1 --table delay-worst",
		      "running_ns waiting_ns blocked_ns woken_by", "20 20 9000000 other");
}

TEST(time_off_the_cpu_is_not_split_without_a_wakeup)
{
	STAGE(s, 0);

	HIT(s.recorder, s.enter, 100, VICTIM, 0);
	change(s, 110, 0, VICTIM, SLEEPING, OTHER);
	change(s, 190, 0, OTHER, RUNNABLE, VICTIM);
	HIT(s.recorder, s.leave, 200, VICTIM, 0);
	assert_answer(tc_recorder_finish(s.recorder), CALLS "--worst 1 --table delay-worst",
		      "running_ns waiting_ns blocked_ns", "20 0 0");
}

TEST(any_other_key_follows_the_thread_of_the_end_and_a_value_has_no_cause)
{
	STAGE(s, 0);

	call(s, 100, 100, VICTIM);
	const char *path = tc_recorder_finish(s.recorder);

	assert_answer(path, CALLS "--worst 1 --table delay-worst", "running_ns", "100");
	assert_answer(path, CALLS "-k id --worst 1 --table delay-worst", "running_ns", "100");
	assert_answer(path, CALLS "--value id-3 --than -4 --table delay-worst", "value running_ns",
		      "-3 0");
}

TEST(what_is_open_or_set_aside_and_longer_is_listed_too)
{
	STAGE(s, 0);

	HIT(s.recorder, s.enter, 100, BULLY, 0);
	tc_recorder_lost(s.recorder, 150, 0, 1);
	HIT(s.recorder, s.leave, 200, BULLY, 0);
	HIT(s.recorder, s.enter, 300, OTHER, 0);
	call(s, 400, 50, VICTIM);
	HIT(s.recorder, s.enter, 990, BULLY, 0);
	call(s, 995, 5, VICTIM);
	assert_sorted_answer(tc_recorder_finish(s.recorder),
			     CALLS "--worst 1 --table delay-unfinished", "tid duration_ns fate",
			     "2 100 across_loss, 3 700 open");
}

TEST_LOOP(a_wait_with_no_end_is_uncertain_if_other_tasks_were_not_recorded, 2)
{
	STAGE(s, .per_task = _i);

	change(s, 100, 0, VICTIM, RUNNABLE, BULLY);
	call(s, 900, 100, OTHER);
	assert_answer(tc_recorder_finish(s.recorder),
		      "delay -r runq --worst 1 --table runq-unfinished", "tid fate waiting_ns",
		      _i ? "1 uncertain 0" : "1 open 900");
}

TEST(detail_takes_its_scope_and_names_tasks_as_they_were)
{
	STAGE(s, 0);

	HIT(s.recorder, s.enter, 100, VICTIM, 7);
	wake(s, 110, 2, OTHER, VICTIM);
	wake(s, 120, 0, BULLY, OTHER);
	TC_WRITE(s.recorder, s.leave, .time_ns = 130, .cpu = 3, .tid = OTHER, .values = { 8 });
	HIT(s.recorder, s.leave, 200, VICTIM, 7);
	tc_recorder_comm(s.recorder, TC_AT(205, 2, OTHER, OTHER), "renamed", false);
	TC_WRITE(s.recorder, s.leave, .time_ns = 210, .cpu = 3, .tid = OTHER, .values = { 7 });
	const char *path = tc_recorder_finish(s.recorder);
	static const struct {
		const char *option;
		bool shows[4];
	} cases[] = { { "tid", { 1, 0, 0, 0 } },
		      { "cpu", { 0, 1, 0, 0 } },
		      { "key", { 0, 0, 0, 1 } },
		      { "all", { 1, 1, 1, 1 } } };
	static const char *const lines[] = { "+10 ns  [2] other/3", "+20 ns  [0] bully/2",
					     "+30 ns  [3] other/3", "+110 ns  [3] renamed/3" };

	for (size_t i = 0; i < TC_COUNT_OF(cases); i++) {
		TC_FREED char *command =
			tc_format(CALLS "-k id --detail=%s --after 10ns --table delay-worst-why",
				  cases[i].option);
		TC_FREED char *story = tc_test_answer(path, command, "text", TC_ROWS_AS_GIVEN);

		for (size_t j = 0; j < TC_COUNT_OF(lines); j++)
			ck_assert_msg(!!strstr(story, lines[j]) == cases[i].shows[j], "%s, %s: %s",
				      cases[i].option, lines[j], story);
	}
}

TEST(a_long_run_is_folded_but_not_its_longest_gap)
{
	STAGE(s, 0);

	HIT(s.recorder, s.enter, 100, VICTIM, 0);
	for (uint64_t i = 0; i < 1000; i++)
		wake(s, 101 + i + (i < 500 ? 0 : 5000), 0, VICTIM, OTHER);
	HIT(s.recorder, s.leave, 6200, VICTIM, 0);
	const char *path = tc_recorder_finish(s.recorder);
	const char *command = CALLS "--detail --table delay-worst-why";

	assert_answer_has(path, command, "text",
			  "495 more: 495 sched:sched_wakeup\n         +500 ns");
	assert_answer_has(path, command, "text", "+5.50 us");
	assert_answer_has(path, command, "text", "499 more");
}
