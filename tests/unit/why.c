/* Each cause that `why` can give, and each trap on the way, on schedules with plain answers. */
#define TC_SUITE "why"
#include "base/pool.h"
#include "machine/sched/history.h"
#include "support/answers.h"
#include "support/kernel.h"

enum {
	IDLE,
	WORKER,
	HELPER,
	OTHER,
	BYSTANDER,
	TASKS
};

#define MS UINT64_C(1000000)
#define WHY "why -e app:request -e app:reply"
#define PATHS "via cause culprit total_ns"

/* The worker is on CPU 0 and the bystander on CPU 3. */
static void begin(struct kernel *k)
{
	static const char *const comms[] = { "", "worker", "helper", "other", "bystander" };

	for (int32_t tid = WORKER; tid < TASKS; tid++)
		tc_recorder_comm(k->recorder, TC_AT(0, 0, tid, tid), comms[tid], false);
	k->now_ns = 10;
	kernel_switch(k, 0, PREEMPTED, WORKER);
	kernel_switch(k, 1, PREEMPTED, HELPER);
	kernel_switch(k, 2, PREEMPTED, OTHER);
	kernel_switch(k, 3, PREEMPTED, BYSTANDER);
}

#define MACHINE(k, ...)                                                                            \
	RECORDER(recorder, __VA_ARGS__);                                                           \
	struct kernel k##_itself = kernel_boot(recorder, 0), *k = &k##_itself

static struct kernel *at(struct kernel *k, uint64_t time_ns)
{
	k->now_ns = time_ns;
	return k;
}

/* A request begins at 100, and the worker leaves its CPU idle at 110. */
static void request_and_sleep(struct kernel *k, enum kernel_state state)
{
	begin(k);
	FIRE(at(k, 100), 0, REQUEST);
	kernel_switch(at(k, 110), 0, state, IDLE);
}

/* The worker is back now, and replies 10 ns later. */
static const char *resume_and_reply(struct kernel *k)
{
	kernel_switch(k, 0, PREEMPTED, WORKER);
	FIRE(at(k, k->now_ns + 10), 0, REPLY);
	return tc_recorder_finish(k->recorder);
}

static void interrupt_wakes(struct kernel *k, enum kernel_event handler, const char *name)
{
	kernel_enter(k, 3, handler, name);
	kernel_wake(k, 3, WORKER, 0);
	kernel_leave(k, 3, handler);
}

TEST(a_wait_is_shared_among_those_who_held_the_cpu)
{
	MACHINE(k, 0);

	begin(k);
	kernel_switch(at(k, 20), 1, PREEMPTED, IDLE);
	FIRE(at(k, 100), 0, REQUEST);
	kernel_enter(at(k, 101), 0, SOFTIRQ, "RCU");
	kernel_enter(at(k, 103), 0, DEVICE_IRQ, "eth0");
	kernel_leave(at(k, 108), 0, DEVICE_IRQ);
	kernel_leave(at(k, 109), 0, SOFTIRQ);
	kernel_switch(at(k, 110), 0, ASLEEP, IDLE);
	kernel_wake(at(k, 150), 2, WORKER, 0);
	kernel_switch(at(k, 157), 0, PREEMPTED, HELPER);
	assert_answer(resume_and_reply(at(k, 200)), WHY, PATHS,
		      "worker runnable helper 43, worker>other running  40, worker running  12, "
		      "worker runnable [idle] 7, worker interrupted eth0 5, "
		      "worker interrupted RCU 3");
}

TEST_LOOP(the_host_of_an_interrupt_is_a_bystander, 4)
{
	static const struct {
		enum kernel_event handler;
		const char *name, *answer;
	} cases[] = {
		{ HRTIMER, "hrtimer_wakeup", "worker timer  90, worker running  20" },
		{ SOFTIRQ, "TIMER", "worker timer  90, worker running  20" },
		{ SOFTIRQ, "BLOCK", "worker disk  90, worker running  20" },
		{ DEVICE_IRQ, "i8042", "worker blocked i8042 90, worker running  20" },
	};
	MACHINE(k, 0);

	request_and_sleep(k, ASLEEP);
	interrupt_wakes(at(k, 200), cases[_i].handler, cases[_i].name);
	assert_answer(resume_and_reply(k), WHY, PATHS, cases[_i].answer);
}

/* An NMI; a hard interrupt with no events of its own, on top of a soft one; and the idle task. */
TEST_LOOP(a_wakeup_with_no_visible_source_blames_nobody, 3)
{
	MACHINE(k, 0);

	request_and_sleep(k, ASLEEP);
	if (_i == 1)
		kernel_enter(at(k, 190), 3, SOFTIRQ, "TIMER");
	k->cpus[3].flags |= _i ? 0x08 : 0x40;
	kernel_wake(at(k, 200), _i == 2 ? 0 : 3, WORKER, 0);
	assert_answer(resume_and_reply(k), WHY, PATHS, "worker blocked  90, worker running  20");
}

TEST_LOOP(a_packet_is_from_its_sender_unless_a_device_brought_it, 2)
{
	MACHINE(k, 0);

	request_and_sleep(k, ASLEEP);
	at(k, 50 * MS + 110);
	if (_i) {
		kernel_enter(k, 3, DEVICE_IRQ, "eth0");
		kernel_leave(k, 3, DEVICE_IRQ);
	}
	interrupt_wakes(k, SOFTIRQ, "NET_RX");
	assert_answer(resume_and_reply(k), WHY, PATHS,
		      _i ? "worker network  50000000, worker running  20"
			 : "worker>bystander running  50000000, worker running  20");
}

TEST(a_kernel_thread_is_on_the_path_to_the_disk_and_its_queue)
{
	MACHINE(k, 0);

	request_and_sleep(k, IN_D_STATE);
	kernel_switch(at(k, 115), 1, IN_D_STATE, IDLE);
	FIRE(at(k, 400), 2, DISK_ISSUE, .texts = { "vda" }, .values = { 64, 8 });
	kernel_enter(at(k, 1000), 3, DEVICE_IRQ, "virtio0");
	FIRE(k, 3, DISK_COMPLETE, .texts = { "vda" }, .values = { 64, 8 });
	kernel_wake(k, 3, HELPER, 1);
	kernel_leave(k, 3, DEVICE_IRQ);
	kernel_switch(k, 1, PREEMPTED, HELPER);
	kernel_wake(at(k, 1002), 1, WORKER, 0);
	assert_answer(resume_and_reply(k), WHY, PATHS,
		      "worker>helper disk vda 600, worker>helper disk-queue vda 285, "
		      "worker running  20, worker>helper running  7");
}

TEST(whoever_lets_a_stopped_task_go_is_not_its_cause)
{
	MACHINE(k, 0);

	request_and_sleep(k, STOPPED);
	kernel_wake(at(k, 200), 1, WORKER, 0);
	assert_answer(resume_and_reply(k), WHY, PATHS, "worker stopped  90, worker running  20");
}

TEST(a_lock_is_followed_past_the_victim_that_released_it_last)
{
	MACHINE(k, 0);

	request_and_sleep(k, ASLEEP);
	kernel_switch(at(k, 112), 1, ASLEEP, IDLE);
	kernel_wake(at(k, 900), 2, HELPER, 1);
	kernel_switch(k, 1, PREEMPTED, HELPER);
	kernel_wake(at(k, 903), 1, WORKER, 0);
	assert_answer(resume_and_reply(k), WHY, PATHS,
		      "worker>helper>other running  788, worker running  20, "
		      "worker>helper running  5");
}

TEST(the_waker_is_in_sched_waking_and_not_in_sched_wakeup)
{
	MACHINE(k, 0);

	request_and_sleep(k, ASLEEP);
	FIRE(at(k, 200), 1, WAKING, .values = { WORKER, 0 });
	FIRE(at(k, 205), 3, WAKEUP, .values = { WORKER, 0 });
	assert_answer(resume_and_reply(k), WHY, PATHS,
		      "worker>helper running  90, worker running  20, worker runnable [idle] 5");
}

TEST_LOOP(a_waking_before_the_switch_out_belongs_to_that_sleep, 2)
{
	MACHINE(k, 0);

	begin(k);
	FIRE(at(k, 100), 0, REQUEST);
	FIRE(at(k, 108), 1, WAKING, .values = { WORKER, 0 });
	kernel_switch(at(k, 110), 0, ASLEEP, IDLE);
	if (_i)
		FIRE(at(k, 150), 3, WAKEUP, .values = { WORKER, 0 });
	assert_answer(resume_and_reply(at(k, 200)), WHY, PATHS,
		      "worker runnable [idle] 90, worker running  20");
}

TEST_LOOP(a_hand_off_is_followed_back_to_a_waker_or_a_parent, 2)
{
	const int32_t heir = _i ? TASKS : HELPER;
	MACHINE(k, 0);

	begin(k);
	kernel_switch(at(k, 20), 1, ASLEEP, IDLE);
	FIRE(at(k, 100), 0, REQUEST, .values = { 7 });
	if (_i)
		tc_recorder_fork(recorder, TC_AT(120, 0, heir, heir), WORKER, WORKER);
	tc_recorder_comm(recorder, TC_AT(125, 0, heir, heir), "heir", false);
	FIRE(at(k, 130), 0, _i ? WAKEUP_NEW : WAKING, .values = { heir, 1 });
	kernel_switch(at(k, 135), 1, PREEMPTED, heir);
	FIRE(at(k, 200), 1, REPLY, .values = { 7 });
	assert_answer(tc_recorder_finish(recorder), WHY " -k id", PATHS,
		      "heir running  65, heir>worker running  30, heir runnable [idle] 5");
}

TEST(a_long_path_keeps_its_two_ends)
{
	MACHINE(k, 0);

	begin(k);
	for (int32_t tid = 10; tid < 40; tid++) {
		TC_FREED char *comm = tc_format("t%d", tid);

		tc_recorder_comm(recorder, TC_AT(0, 0, tid, tid), comm, false);
	}
	FIRE(at(k, 100), 0, REQUEST);
	kernel_switch(k, 0, ASLEEP, IDLE);
	for (int32_t tid = 10; tid < 40; tid++) {
		kernel_wake(at(k, 200), 1, tid, 1);
		kernel_switch(k, 1, ASLEEP, tid);
	}
	kernel_wake(k, 1, WORKER, 0);
	assert_answer(resume_and_reply(k), WHY, "via total_ns",
		      "worker>...>t18>t17>t16>t15>t14>t13>t12>t11>t10>helper 100, worker 10");
}

enum evidence {
	PROBE,
	IDLE_CPU,
	REFILL_TIMER,
	FIXED_PERIOD,
	PERIODIC_NEIGHBOUR,
	EVIDENCES,
};

/* In each of four periods the worker runs for 20 ms, and is then kept off its CPU for 80. */
TEST_LOOP(throttling_needs_evidence, EVIDENCES)
{
	MACHINE(k, 0);
	const int probe = tc_recorder_tracepoint(recorder, "probe:throttle_cfs_rq", "long ip");
	const uint64_t periods = _i <= IDLE_CPU ? 1 : 4;

	k->nice_tid = _i == FIXED_PERIOD ? HELPER : -1;
	begin(k);
	kernel_switch(at(k, 20), 1, ASLEEP, IDLE);
	for (uint64_t i = 1; i <= periods; i++) {
		FIRE(at(k, i * 100 * MS), 0, REQUEST);
		at(k, k->now_ns + 20 * MS);
		if (_i == PROBE)
			FIRE(k, 0, probe);
		kernel_switch(k, 0, PREEMPTED, _i == IDLE_CPU ? IDLE : HELPER);
		at(k, k->now_ns + 80 * MS);
		if (_i == REFILL_TIMER) {
			kernel_enter(k, 3, HRTIMER, "sched_cfs_period_timer");
			kernel_leave(k, 3, HRTIMER);
		}
		kernel_switch(k, 0, _i == PERIODIC_NEIGHBOUR ? ASLEEP : PREEMPTED, WORKER);
		FIRE(k, 0, REPLY);
	}
	const char *path = tc_recorder_finish(recorder);
	TC_FREED char *wanted =
		tc_format("%s %d0000000, running  %d0000000",
			  _i == PERIODIC_NEIGHBOUR ? "runnable helper" : "throttled ",
			  8 * (int)periods, 2 * (int)periods);
	TC_FREED char *throttled = tc_format("%d0000000", 8 * (int)periods);

	assert_answer(path, WHY, "cause culprit total_ns", wanted);
	assert_answer(path, WHY " -t 1 --table threads", "throttled_ns",
		      _i == PERIODIC_NEIGHBOUR ? "0" : throttled);
}

TEST(time_up_to_the_end_of_a_loss_is_unknown)
{
	MACHINE(k, 0);

	request_and_sleep(k, ASLEEP);
	tc_recorder_lost(recorder, 170, 1, 5);
	kernel_wake(at(k, 200), 2, WORKER, 0);
	assert_answer(resume_and_reply(k), WHY " --keep-lossy", PATHS,
		      "worker unknown  60, worker>other running  30, worker running  20");
}

TEST(on_some_cpus_a_sleep_is_unknown_since_the_task_may_have_run_elsewhere)
{
	MACHINE(k, .cpu_count = 8, .command_line = "perf record -C 0-3");

	request_and_sleep(k, ASLEEP);
	kernel_wake(at(k, 200), 1, WORKER, 0);
	assert_answer(resume_and_reply(at(k, 205)), WHY, PATHS,
		      "worker unknown  90, worker running  20, worker runnable [idle] 5");
}

/* Only switch records show when a chosen task comes back. The last two have no CPU numbers. */
TEST_LOOP(a_recording_of_some_tasks_names_no_holder, 4)
{
	RECORDER(recorder, .per_task = true,
		 .command_line = _i % 2 ? "perf record --switch-events -p 1" : "perf record -p 1");
	struct kernel kernel = kernel_boot(recorder, _i < 2 ? 0 : PERF_SAMPLE_CPU), *k = &kernel;

	tc_recorder_comm(recorder, TC_AT(0, 0, WORKER, WORKER), "worker", false);
	k->cpus[0].tid = WORKER;
	FIRE(at(k, 100), 0, REQUEST);
	kernel_switch(at(k, 110), 0, PREEMPTED, BYSTANDER);
	if (_i % 2)
		tc_recorder_record(recorder, TC_AT(200, 0, WORKER, WORKER), PERF_RECORD_SWITCH, 0,
				   (struct tc_recorder_words){ 0 });
	k->cpus[0].tid = WORKER;
	FIRE(at(k, 210), 0, REPLY);
	assert_answer(tc_recorder_finish(recorder), WHY, PATHS,
		      _i % 2 ? "worker runnable  90, worker running  20"
			     : "worker unknown  100, worker running  10");
}

TEST(numbers_that_no_machine_has_do_no_harm)
{
	static const int64_t odd[] = { -1, INT32_MIN, INT32_MAX, 65535, 65536 };
	MACHINE(k, 0);

	request_and_sleep(k, ASLEEP);
	for (size_t i = 0; i < TC_COUNT_OF(odd); i++) {
		kernel_wake(at(k, 200), 1, (int32_t)odd[i], (int32_t)odd[i]);
		kernel_wake(k, 1, WORKER, (int32_t)odd[i]);
		kernel_switch(k, 2, PREEMPTED, (int32_t)odd[i]);
	}
	const char *path = resume_and_reply(k);

	assert_answer(path, WHY, PATHS, "worker>helper running  90, worker running  20");
	assert_answer(path, WHY " --table cpus", "cpu", "0, 1, 2, 3");
}

TEST(the_slow_are_the_tail_that_holds_the_time_or_those_above_a_threshold)
{
	static const uint64_t rare_ns[] = { 300, 1100, 50000, 60000 };
	MACHINE(k, 0);

	begin(k);
	for (size_t i = 0; i < 24; i++) {
		FIRE(k, 0, REQUEST);
		FIRE(at(k, k->now_ns + (i < TC_COUNT_OF(rare_ns) ? rare_ns[i] : 100)), 0, REPLY);
	}
	const char *path = tc_recorder_finish(recorder);

	assert_answer(path, WHY " --table why-classes", "class count min_ns total_ns",
		      "slow 2 50000 110000, rest 22 100 3400");
	assert_answer(path, WHY " --than 300ns", "class total_ns", "slow 111100, rest 2300");
	assert_answer(path, WHY " --than 1s", "class total_ns", "rest 113400");
}

TEST(threads_and_cpus_account_for_the_whole_recording)
{
	MACHINE(k, 0);

	request_and_sleep(k, IN_D_STATE);
	kernel_wake(at(k, 150), 2, WORKER, 1);
	kernel_switch(at(k, 180), 1, ASLEEP, WORKER);
	kernel_enter(at(k, 185), 1, DEVICE_IRQ, "eth0");
	kernel_leave(at(k, 188), 1, DEVICE_IRQ);
	FIRE(at(k, 210), 1, REPLY);
	const char *path = tc_recorder_finish(recorder);

	assert_sorted_answer(path, WHY " -t 1,2 --table threads",
			     "comm running_ns interrupted_ns runnable_ns asleep_ns "
			     "uninterruptible_ns unknown_ns migrations",
			     "helper 170 0 0 30 0 0 0, worker 127 3 30 0 40 0 1");
	assert_answer(path, WHY " -C 0,1 --table cpus", "cpu busy_ns idle_ns idle_while_queued_ns",
		      "0 100 100 30, 1 200 0 0");
}

/* The first two tracks are too short to fold, and the sleep of the first begins inside the
 * second's. */
TEST(compacting_keeps_the_times_that_a_walk_brings_from_two_hops_away)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	struct tc_track tracks[3] = { 0 };
	TC_DEFER(tc_history_deinit) struct tc_history history;
	TC_FREED struct tc_path_times times = { 0 };
	const struct tc_path *paths[TC_CAUSES];

	tc_history_init(&history, pool);
	for (enum tc_cause cause = 0; cause < TC_CAUSES; cause++)
		paths[cause] = tc_path_of(&history.paths,
					  (struct tc_hop){ .comm = "t", .cause = cause }, NULL);
	for (size_t i = 0; i < TC_COUNT_OF(tracks); i++)
		tc_history_add_track(&history, &tracks[i], paths[TC_CAUSE_UNKNOWN]);
	for (uint64_t end_ns = 1; end_ns <= 100; end_ns++)
		tc_track_add(&history, &tracks[2],
			     (struct tc_stretch){ end_ns, paths[end_ns % 2] });
	tc_track_add(&history, &tracks[0], (struct tc_stretch){ 40, paths[TC_CAUSE_TIMER] });
	for (size_t i = 0; i < 2; i++)
		tc_track_add(
			&history, &tracks[i],
			(struct tc_stretch){ 100, paths[TC_CAUSE_BLOCKED], { &tracks[i + 1] } });
	tc_history_compact(&history, 0);
	ck_assert_uint_lt(tracks[2].stretches.count, 4);
	tc_track_walk(&history, &tracks[0], 0, 100, &times);
	ck_assert_uint_eq(times.count, 3);
	tc_vec_for(time, &times)
		ck_assert_int_eq(time->total_ns, time->path->next ? 30 : 40);
}
