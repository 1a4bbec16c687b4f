/* The traps of each latency recipe, in the forms that different kernels give their events. */
#define TC_SUITE "latency_recipes"
#include "support/answers.h"
#include "support/events.h"
#include "support/recorder.h"

static int named_event(struct tc_recorder *recorder, const char *name, const char *fields,
		       const char *print_format)
{
	return tc_recorder_event(recorder,
				 &(struct tc_recorder_event){ name, fields, print_format });
}

static const struct {
	const char *print_format;
	int64_t preempted, dead;
} task_states[] = {
	/* From Linux 4.14 on. */
	{ "\"prev_state=%s%s\", (REC->prev_state & 255) ? __print_flags(REC->prev_state & 255, "
	  "\"|\", "
	  "{ 1, \"S\" }, { 2, \"D\" }, { 16, \"X\" }, { 32, \"Z\" }) : \"R\", REC->prev_state & "
	  "256 ? \"+\" : \"\"",
	  256, 16 },
	/* Earlier, 256 was another state, and the last switch had its own. */
	{ "\"prev_state=%s%s\", REC->prev_state & (1024-1) ? __print_flags(REC->prev_state & "
	  "(1024-1), \"|\", "
	  "{ 1, \"S\"} , { 2, \"D\" }, { 16, \"Z\" }, { 64, \"x\" }, { 256, \"W\" }) : \"R\", "
	  "REC->prev_state & 1024 ? \"+\" : \"\"",
	  1024, 64 },
};

static int switch_event(struct tc_recorder *recorder, int kernel)
{
	return named_event(recorder, "sched:sched_switch",
			   "char prev_comm[16]; pid_t prev_pid; long prev_state; char "
			   "next_comm[16]; pid_t next_pid",
			   task_states[kernel].print_format);
}

static void switch_to(struct tc_recorder *recorder, int event, uint64_t time_ns, int32_t from,
		      int64_t state, int32_t to)
{
	static const char *const comms[] = { "idle", "a", "b" };

	TC_WRITE(recorder, event, .time_ns = time_ns, .tid = from, .values = { from, state, to },
		 .texts = { comms[from], comms[to] });
}

TEST_LOOP(task_states_are_read_from_the_format, 2)
{
	RECORDER(rec, 0);
	const int wakeup =
		tc_recorder_tracepoint(rec, "sched:sched_wakeup", "pid_t pid; int target_cpu");
	const int change = switch_event(rec, _i);

	switch_to(rec, change, 100, 1, task_states[_i].preempted, 2);
	switch_to(rec, change, 130, 2, 2, 1);
	HIT(rec, wakeup, 150, 1, 2);
	switch_to(rec, change, 200, 1, 0, 2);
	switch_to(rec, change, 207, 2, task_states[_i].dead, 1);
	const char *path = tc_recorder_finish(rec);

	assert_sorted_answer(path, "delay -r runq", "comm count total_ns ; open",
			     "a 2 37, b 1 50 ; 0");
	assert_sorted_answer(path, "delay -r offcpu", "comm state total_ns ; open",
			     "a R 7, a R+ 30, b D 70 ; 0");
	assert_answer(path, "delay -r runq -t 2", "comm total_ns", "b 50");
}

TEST(a_wakeup_can_hit_a_task_that_runs_or_waits)
{
	RECORDER(rec, 0);
	const int waking = tc_recorder_tracepoint(rec, "sched:sched_waking", "pid_t pid");
	const int wakeup = tc_recorder_tracepoint(rec, "sched:sched_wakeup", "pid_t pid");
	const int change = switch_event(rec, 0);

	HIT(rec, wakeup, 100, 1, 1);
	switch_to(rec, change, 200, 1, 1, 0);
	HIT(rec, waking, 290, 0, 1);
	HIT(rec, wakeup, 300, 0, 1);
	HIT(rec, wakeup, 310, 0, 1);
	switch_to(rec, change, 340, 0, 0, 1);
	assert_answer(tc_recorder_finish(rec), "delay -r runq",
		      "comm total_ns ; cancelled ignored open", "a 40 ; 1 1 0");
}

/* Task 1's life, in microseconds: W is a wakeup, I a switch-in, S and P are switch-outs. */
static const struct {
	const char *events, *answer;
} skewed_lives[] = {
	/* Stamped late: after the run that it caused, or that it hit. */
	{ "I0@10 S0@20 W1@70 W1@4000000 I0@4000010", "1 10000 ; 1 0 0 0" },
	{ "W1@5 I0@10 S0@20 W1@70 W1@4000000 I0@4000010", "2 10000 ; 1 0 0 0" },
	/* Stamped early: the long wait is real. */
	{ "S0@20 W1@9000 W1@3009000 I0@3009050 S0@3009100", "1 3000050000 ; 1 0 0 0" },
	{ "S0@20 W0@30 W1@3000000 I0@3000030", "1 3000000000 ; 1 0 0 0" },
	/* It looked late, but the next run lacks a wakeup. */
	{ "S0@20 W1@70 W1@3000000 I0@3000070 S0@3000100 I0@3000200", "1 70000 ; 1 1 3000000000 0" },
	/* Stamped before the switch-out that it followed. */
	{ "I0@10 W1@100 S0@150 I0@2000100", " ; 1 1 2000000000 0" },
	{ "I0@10 W1@100 S0@150 W1@2000000 I0@2000100", "1 100000 ; 0 0 0 0" },
	/* No skew explains these two, so a run is missing. */
	{ "S0@20 W0@9000 W0@3000000 I0@3000010", "1 10000 ; 1 0 0 0" },
	/* A preempted task can be woken. */
	{ "P0@20 W1@3000000 I0@3000020", "1 3000000000 ; 0 0 0 0" },
	/* With no end: in doubt, starved, and running. */
	{ "S0@20 W1@70", " ; 0 1 4999930000 0" },
	{ "S0@20 W1@9000", " ; 0 0 0 1" },
	{ "I0@20 W1@9000", " ; 0 0 0 0" },
};

TEST_LOOP(skewed_wakeups_get_the_possible_reading, TC_COUNT_OF(skewed_lives))
{
	RECORDER(rec, 0);
	const int wakeup = tc_recorder_tracepoint(rec, "sched:sched_wakeup", "pid_t pid");
	const int change = switch_event(rec, 0);

	for (char *at = (char *)skewed_lives[_i].events; *at; at += *at == ' ') {
		const char what = *at;
		const int32_t cpu = at[1] - '0';
		const uint64_t time_ns = strtoull(at + strlen("W0@"), &at, 10) * 1000;

		if (what == 'W')
			HIT_ON(rec, wakeup, time_ns, cpu, 0, 1);
		else
			HIT_ON(rec, change, time_ns, cpu, what != 'I', what != 'I', what == 'S',
			       what == 'I');
	}
	HIT_ON(rec, change, 5000000000, 2, 2, 2, 1, 0);
	assert_answer(tc_recorder_finish(rec), "delay -r runq",
		      "count max_ns ; reordered skewed longest_skewed_ns open",
		      skewed_lives[_i].answer);
}

TEST_LOOP(a_start_stamped_after_its_end_does_not_hang_or_shift_a_queue, 2)
{
	RECORDER(rec, 0);
	const int start = tc_recorder_tracepoint(rec, "app:ask", "long id");
	const int end = tc_recorder_tracepoint(rec, "app:done", "long id");
	const char *const commands[] = { "delay -e app:ask -e app:done -k id --dup queue",
					 "delay -e app:ask -e app:done -k id" };

	for (int id = 1; id <= 2; id++) {
		HIT_ON(rec, end, 1000, 0, 5, id);
		HIT_ON(rec, start, 1050, 1, 6, id);
	}
	HIT_ON(rec, start, 2000, 1, 6, 3);
	HIT_ON(rec, start, 900000000, 1, 6, 1);
	HIT_ON(rec, end, 900000007, 1, 6, 1);
	assert_answer(tc_recorder_finish(rec), commands[_i], "max_ns ; skewed open",
		      _i ? "7 ; 1 1" : "7 ; 2 1");
}

TEST(an_exit_is_not_paired_with_another_calls_entry)
{
	enum {
		OPEN = 2,
		SIGRETURN = 15,
		EXECVE = 59,
		EXECVE_32 = 11,
		FSYNC = 74,
		FUTEX = 202
	};
	static const int calls[][2] = { { FSYNC, OPEN },
					{ FUTEX, OPEN },
					{ FSYNC, FSYNC },
					{ EXECVE, EXECVE_32 },
					{ SIGRETURN, -1 } };
	RECORDER(rec, 0);

	tc_recorder_tracepoints(rec, (const char *[]){ RAW_SYSCALLS, NULL });
	for (size_t i = 0; i < TC_COUNT_OF(calls); i++) {
		HIT(rec, 0, 100 + 100 * i, 7, calls[i][0]);
		HIT(rec, 1, 110 + 101 * i, 7, calls[i][1]);
	}
	const char *path = tc_recorder_finish(rec);

	assert_sorted_answer(path, "delay -r syscall", "syscall total_ns ; abandoned orphan_ends",
			     "execve 13, fsync 12, rt_sigreturn 14 ; 2 2");
	assert_answer(path, "delay -r futex", "; paired abandoned", "; 0 1");
	assert_noted(path, "delay -r syscall", "2 starts were followed by another operation's end");
}

TEST(a_locks_inner_spinlock_is_a_part_of_its_wait)
{
	RECORDER(rec, 0);
	const int begin = tc_recorder_tracepoint(rec, "lock:contention_begin",
						 "void *lock_addr; unsigned int flags");
	const int end = tc_recorder_tracepoint(rec, "lock:contention_end", "void *lock_addr");

	HIT(rec, begin, 100, 7, 0x80, 5);
	HIT(rec, begin, 110, 7, 0x84, 1);
	HIT(rec, begin, 112, 8, 0x84, 1);
	HIT(rec, end, 115, 8, 0x84);
	HIT(rec, end, 150, 7, 0x84);
	/* An interrupt waits for another lock meanwhile. */
	HIT(rec, begin, 160, 7, 0x900, 1);
	HIT(rec, end, 167, 7, 0x900);
	HIT(rec, end, 200, 7, 0x80);
	assert_answer(tc_recorder_finish(rec), "delay -r lock --by lock",
		      "lock total_ns ; cancelled", "0x80 100, 0x900 7, 0x84 3 ; 1");
}

TEST(a_recording_of_some_tasks_is_not_taken_for_the_whole)
{
	RECORDER(rec, .per_task = true);

	switch_to(rec, switch_event(rec, 0), 100, 1, 1, 0);
	assert_refused(tc_recorder_finish(rec), "delay", "only some tasks were recorded");
}

TEST(a_recipe_whose_starts_are_missing_says_so)
{
	RECORDER(rec);
	const int raise = tc_recorder_tracepoint(rec, "irq:softirq_raise", "unsigned int vec");
	const int entry = tc_recorder_tracepoint(rec, "irq:softirq_entry", "unsigned int vec");

	HIT(rec, raise, 100, 1, 3);
	for (unsigned i = 0; i <= 100; i++)
		HIT(rec, entry, 200 + i, 1, 3);
	assert_noted(tc_recorder_finish(rec), "delay",
		     "softirq-wait: 100 of 101 ends had no start");
}

TEST(a_recording_of_some_cpus_is_paired_by_task_only_on_request)
{
	RECORDER(rec, .command_line = "perf record -C 0 -e sched:sched_switch");

	switch_to(rec, switch_event(rec, 0), 100, 1, 1, 0);
	const char *path = tc_recorder_finish(rec);

	assert_refused(path, "delay", "were pinned, run tracecat delay -r offcpu");
	assert_noted(path, "delay -r offcpu", "only some CPUs were recorded");
}

TEST(switch_records_tell_when_a_chosen_task_runs_again)
{
	RECORDER(rec, .per_task = true);
	const int wakeup = tc_recorder_tracepoint(rec, "sched:sched_wakeup", "pid_t pid");
	const int change = switch_event(rec, 0);
	const struct tc_recorder_words none = { 0 };

	tc_recorder_comm(rec, TC_AT(0, 0, 1, 1), "a", false);
	switch_to(rec, change, 100, 1, 2, 0);
	tc_recorder_record(rec, TC_AT(101, 0, 1, 1), PERF_RECORD_SWITCH,
			   PERF_RECORD_MISC_SWITCH_OUT, none);
	HIT(rec, wakeup, 150, 2, 1);
	tc_recorder_record(rec, TC_AT(170, 0, 1, 1), PERF_RECORD_SWITCH, 0, none);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "delay --table offcpu", "comm state total_ns", "a D 70");
	assert_answer(path, "delay --table runq", "comm total_ns", "a 20");
}

TEST(interrupts_pair_by_cpu_and_handler)
{
	RECORDER(rec, 0);
	const int entry = tc_recorder_tracepoint(rec, "irq:irq_handler_entry",
						 "int irq; __data_loc char[] name");
	const int leave = tc_recorder_tracepoint(rec, "irq:irq_handler_exit", "int irq; int ret");
	const int tick = tc_recorder_tracepoint(rec, "irq_vectors:local_timer_entry", "int vector");
	const int tock = tc_recorder_tracepoint(rec, "irq_vectors:local_timer_exit", "int vector");

	TC_WRITE(rec, entry, .time_ns = 100, .values = { 9 }, .texts = { "acpi" });
	TC_WRITE(rec, entry, .time_ns = 101, .cpu = 1, .values = { 9 }, .texts = { "acpi" });
	HIT(rec, tick, 102, 0, 9);
	HIT(rec, tock, 105, 0, 9);
	HIT(rec, leave, 110, 0, 9);
	TC_WRITE(rec, entry, .time_ns = 111, .values = { 9 }, .texts = { "usb" });
	HIT(rec, leave, 118, 0, 9);
	TC_WRITE(rec, leave, .time_ns = 131, .cpu = 1, .values = { 9 });
	assert_sorted_answer(tc_recorder_finish(rec), "delay -r irq", "name count total_ns",
			     "acpi 2 40, local_timer 1 3, usb 1 7");
}

TEST(a_softirq_waits_from_its_first_raise_and_one_during_a_run_waits_for_the_next)
{
	RECORDER(rec, 0);
	const int raised = tc_recorder_tracepoint(rec, "irq:softirq_raise", "u32 vec");
	const int entry = tc_recorder_tracepoint(rec, "irq:softirq_entry", "u32 vec");
	const int leave = tc_recorder_tracepoint(rec, "irq:softirq_exit", "u32 vec");
	const int hard_entry = tc_recorder_tracepoint(rec, "irq:irq_handler_entry", "int irq");
	const int hard_leave = tc_recorder_tracepoint(rec, "irq:irq_handler_exit", "int irq");

	HIT(rec, raised, 100, 0, 3);
	HIT(rec, raised, 110, 0, 3);
	HIT(rec, entry, 120, 0, 3);
	HIT(rec, hard_entry, 124, 0, 9);
	HIT(rec, raised, 125, 0, 3);
	HIT(rec, hard_leave, 128, 0, 9);
	HIT(rec, leave, 130, 0, 3);
	HIT(rec, entry, 200, 7, 3);
	const char *path = tc_recorder_finish(rec);

	/* The format has no names, so the vector stays a number. */
	assert_answer(path, "delay -r softirq-wait", "name min_ns max_ns", "3 20 75");
	assert_answer(path, "delay -r softirq", "name total_ns", "3 10");
	assert_sorted_answer(
		path,
		"call-delay -e softirq_entry,softirq_exit -e irq_handler_entry,irq_handler_exit",
		"path self_ns", "softirq_entry 6, softirq_entry>irq_handler_entry 4");
}

TEST_LOOP(timers_count_from_their_last_start, 2)
{
	RECORDER(rec, 0);
	const int start = tc_recorder_tracepoint(rec, "timer:hrtimer_start",
						 "void * hrtimer; void * function; s64 expires");
	const int cancel = tc_recorder_tracepoint(rec, "timer:hrtimer_cancel", "void * hrtimer");
	const int expire = tc_recorder_tracepoint(rec, "timer:hrtimer_expire_entry",
						  "void * hrtimer; s64 now; void * function");
	const bool old_kernel = _i;

	HIT(rec, start, 100, 1, 0xa0, 0xf0, 5000);
	if (old_kernel)
		HIT(rec, cancel, 199, 1, 0xa0);
	HIT(rec, start, 200, 1, 0xa0, 0xf0, 9000);
	HIT(rec, start, 210, 1, 0xb0, 0xf0, 9000);
	HIT(rec, cancel, 220, 1, 0xb0);
	if (old_kernel)
		HIT(rec, cancel, 499, 0, 0xa0);
	HIT(rec, expire, 500, 0, 0xa0, 8960, 0xf0);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "delay -r hrtimer", "function count total_ns ; open", "0xf0 1 300 ; 0");
	assert_answer(path, "delay -r hrtimer-late", "count total_ns", "1 -40");
}

TEST(work_can_be_queued_again_while_it_runs)
{
	RECORDER(rec, 0);
	const int queue = tc_recorder_tracepoint(rec, "workqueue:workqueue_queue_work",
						 "void * work; void * function; int cpu");
	const int activate =
		tc_recorder_tracepoint(rec, "workqueue:workqueue_activate_work", "void * work");
	const int start = tc_recorder_tracepoint(rec, "workqueue:workqueue_execute_start",
						 "void * work; void * function");
	const int end =
		tc_recorder_tracepoint(rec, "workqueue:workqueue_execute_end", "void * work");

	/* Cancelled, which has no event, and then its address is another's. */
	HIT(rec, queue, 10, 1, 0xa0, 0xe0, 8192);
	HIT(rec, queue, 100, 1, 0xa0, 0xf0, 8192);
	HIT(rec, activate, 120, 2, 0xa0);
	HIT(rec, start, 130, 2, 0xa0, 0xf0);
	HIT(rec, queue, 140, 1, 0xa0, 0xf0, 8192);
	TC_WRITE(rec, start, .time_ns = 145, .cpu = 3, .tid = 3, .values = { 0xa0, 0xf0 });
	HIT(rec, end, 150, 2, 0xa0);
	const char *path = tc_recorder_finish(rec);

	assert_sorted_answer(path, "delay -r workqueue --by function,cpu",
			     "function cpu total_ns ; replaced", "0xf0 0 30, 0xf0 3 5 ; 1");
	assert_answer(path, "delay -r workqueue-run", "function total_ns ; open", "0xf0 20 ; 1");
}

TEST(work_waits_from_activation_if_that_is_all_there_is)
{
	RECORDER(rec, 0);
	const int activate =
		tc_recorder_tracepoint(rec, "workqueue:workqueue_activate_work", "void * work");
	const int start = tc_recorder_tracepoint(rec, "workqueue:workqueue_execute_start",
						 "void * work; void * function");

	HIT(rec, activate, 120, 1, 0xa0);
	HIT(rec, start, 130, 2, 0xa0, 0xf0);
	assert_answer(tc_recorder_finish(rec), "delay", "function total_ns", "0xf0 10");
}

#define ARM_FORMAT(kind, class)                                                                    \
	"\"%s: HSR_EC: 0x%04x (%s)\", __print_symbolic(REC->" kind                                 \
	", { 0, \"IRQ\" }, { 2, \"TRAP\" }), REC->" class ", __print_symbolic(REC->" class         \
		", { 0x00, \"UNKNOWN\" }, { 0x01, \"WFx\" })"

static const struct {
	const char *fields, *print_format, *wanted;
} guest_exits[] = {
	{ "u32 isa; u32 exit_reason",
	  "\"reason %s\", (REC->isa == 2) ? __print_symbolic(REC->exit_reason, { 1, \"read_cr1\" "
	  "}) : "
	  "__print_symbolic(REC->exit_reason, { 0, \"EXCEPTION_NMI\" }, { 1, "
	  "\"EXTERNAL_INTERRUPT\" })",
	  "EXCEPTION_NMI 5, read_cr1 30" },
	{ "int ret; u32 esr_ec", ARM_FORMAT("ret", "esr_ec"), "IRQ 5, WFx 30" },
	{ "int idx; u32 exit_reason", ARM_FORMAT("idx", "exit_reason"), "IRQ 5, WFx 30" },
	{ "u32 isa; u32 exit_reason", "\"reason %u\", REC->exit_reason", "0 5, 1 30" },
};

TEST_LOOP(guest_exits_are_named_by_their_format_and_paired_by_thread, TC_COUNT_OF(guest_exits))
{
	RECORDER(rec, 0);
	const int leave = named_event(rec, "kvm:kvm_exit", guest_exits[_i].fields,
				      guest_exits[_i].print_format);
	const int entry = tc_recorder_tracepoint(rec, "kvm:kvm_entry", "u32 vcpu_id");

	HIT(rec, leave, 100, 1, 2, 1);
	HIT(rec, leave, 110, 2, 0, 0);
	HIT(rec, entry, 115, 2, 0);
	HIT(rec, entry, 130, 1, 0);
	assert_sorted_answer(tc_recorder_finish(rec), "delay", "reason total_ns",
			     guest_exits[_i].wanted);
}

TEST(a_mutex_waits_from_its_first_begin_and_its_wait_lock_is_a_part)
{
	RECORDER(rec, 0);
	const int begin = named_event(
		rec, "lock:contention_begin", "void * lock_addr; u32 flags",
		"\"%s\", __print_flags(REC->flags, \"|\", { 1, \"SPIN\" }, { 32, \"MUTEX\" })");
	const int end =
		tc_recorder_tracepoint(rec, "lock:contention_end", "void * lock_addr; int ret");

	HIT(rec, begin, 100, 1, 0xa0, 33);
	HIT(rec, begin, 110, 1, 0xa8, 1);
	HIT(rec, end, 113, 1, 0xa8, 0);
	HIT(rec, begin, 120, 1, 0xa0, 32);
	HIT(rec, begin, 130, 2, 0xa0, 32);
	HIT(rec, end, 137, 2, 0xa0, -4);
	HIT(rec, end, 200, 1, 0xa0, 0);
	assert_sorted_answer(tc_recorder_finish(rec), "delay -r lock --by type,ret",
			     "type ret total_ns ; ignored cancelled",
			     "MUTEX -4 7, SPIN|MUTEX 0 100 ; 1 1");
}

TEST(lockdep_traces_uncontended_locks_too)
{
	RECORDER(rec, 0);
	const char *fields = "__data_loc char[] name; void * lockdep_addr";
	const int contended = tc_recorder_tracepoint(rec, "lock:lock_contended", fields);
	const int acquired = tc_recorder_tracepoint(rec, "lock:lock_acquired", fields);

	TC_WRITE(rec, acquired, .time_ns = 90, .tid = 2, .values = { 0xa0 },
		 .texts = { "&rq->lock" });
	TC_WRITE(rec, contended, .time_ns = 100, .tid = 1, .values = { 0xa0 },
		 .texts = { "&rq->lock" });
	TC_WRITE(rec, acquired, .time_ns = 140, .tid = 1, .values = { 0xa0 },
		 .texts = { "&rq->lock" });
	assert_answer(tc_recorder_finish(rec), "delay --by type", "type total_ns ; orphan_ends",
		      "&rq->lock 40 ; 0");
}

enum {
	FUTEX_WAKE = 1,
	FUTEX_LOCK_PI = 6,
	FUTEX_WAIT_BITSET = 9,
	PRIVATE_AND_REALTIME = 0x180
};

TEST_LOOP(only_futex_calls_that_sleep_count, 2)
{
	RECORDER(rec, .arch = _i ? "i686" : "x86_64");
	const int enter = 0, leave = 1;
	const int64_t futex = _i ? 422 : 202, futex_waitv = 449, other = 3;
	const int64_t calls[][4] = {
		{ futex, 16, FUTEX_WAIT_BITSET | PRIVATE_AND_REALTIME, -110 },
		{ futex, 16, FUTEX_WAKE, 1 },
		{ futex, 16, 0, -11 },
		{ futex, 32, FUTEX_LOCK_PI, 0 },
		{ futex_waitv, 48, 1, 0 },
		{ other, 16, 0, 0 },
	};

	tc_recorder_tracepoints(rec, (const char *[]){ RAW_SYSCALLS, NULL });
	for (size_t i = 0; i < TC_COUNT_OF(calls); i++) {
		HIT(rec, enter, 100 * (i + 1), 1, calls[i][0], calls[i][1], calls[i][2]);
		HIT(rec, leave, 101 * (i + 1), 1, calls[i][0], calls[i][3]);
	}
	assert_sorted_answer(tc_recorder_finish(rec), "delay -r futex",
			     "uaddr total_ns ; cancelled orphan_ends",
			     "0x0 5, 0x10 1, 0x20 4 ; 1 0");
}

TEST(each_futex_call_has_its_own_events)
{
	static const char *const calls[][3] = {
		{ "syscalls:sys_enter_futex_time64", "syscalls:sys_exit_futex_time64",
		  "u32 * uaddr; int op" },
		{ "syscalls:sys_enter_futex_wait", "syscalls:sys_exit_futex_wait",
		  "void * uaddr; long val" },
		{ "syscalls:sys_enter_futex_waitv", "syscalls:sys_exit_futex_waitv",
		  "void * waiters; long count" },
		{ "syscalls:sys_enter_futex_wake", "syscalls:sys_exit_futex_wake",
		  "void * uaddr; long mask" },
	};
	RECORDER(rec, 0);

	for (size_t i = 0; i < TC_COUNT_OF(calls); i++) {
		tc_recorder_tracepoint(rec, calls[i][0], calls[i][2]);
		tc_recorder_tracepoint(rec, calls[i][1], "long ret");
	}
	for (int i = 0; i < (int)TC_COUNT_OF(calls); i++) {
		HIT(rec, 2 * i, 100 * (i + 1UL), 1, 16 * (i + 1L), 0);
		HIT(rec, 2 * i + 1, 101 * (i + 1UL), 1, 0);
	}
	assert_sorted_answer(tc_recorder_finish(rec), "delay -r futex", "uaddr total_ns",
			     "0x0 3, 0x10 1, 0x20 2");
}

TEST(a_stall_follows_its_task_and_counts_once)
{
	RECORDER(rec, 0);
	const int direct =
		tc_recorder_tracepoint(rec, "vmscan:mm_vmscan_direct_reclaim_begin", "int order");
	const int direct_end = tc_recorder_tracepoint(rec, "vmscan:mm_vmscan_direct_reclaim_end",
						      "long nr_reclaimed");
	const int soft = tc_recorder_tracepoint(
		rec, "vmscan:mm_vmscan_memcg_softlimit_reclaim_begin", "int order");
	const int soft_end = tc_recorder_tracepoint(
		rec, "vmscan:mm_vmscan_memcg_softlimit_reclaim_end", "long nr_reclaimed");
	const int compact =
		tc_recorder_tracepoint(rec, "compaction:mm_compaction_begin", "long zone_start");
	const int compact_end =
		tc_recorder_tracepoint(rec, "compaction:mm_compaction_end", "int status");

	HIT(rec, direct, 100, 1, 0);
	HIT(rec, soft, 110, 1, 0);
	HIT(rec, soft_end, 120, 1, 0);
	TC_WRITE(rec, direct_end, .time_ns = 150, .cpu = 2, .tid = 1);
	HIT(rec, compact, 200, 1, 0);
	HIT(rec, compact_end, 207, 1, 0);
	assert_sorted_answer(tc_recorder_finish(rec), "delay", "kind total_ns",
			     "compaction 7, direct 50");
}
