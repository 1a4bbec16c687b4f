/* The model's input: each event moves threads between running, sleeping and waiting. */
#include "machine/sched/model.h"

/* One event, with the CPU and the thread that it fired in. */
struct sighting {
	struct tc_sched *sched;
	const struct tc_sched_input *input;
	const struct tc_event *event;
	uint64_t now_ns;
	struct tc_sched_cpu *cpu;
	struct tc_sched_thread *thread; /* NULL for the idle task */
};

static int64_t number_of(const struct sighting *at, const struct tc_field *field)
{
	return tc_field_number(field, at->event, 0);
}

static bool may_be_swapped(const struct sighting *at, uint64_t earlier_ns, int32_t earlier_cpu)
{
	return earlier_ns && earlier_cpu != at->event->cpu &&
	       at->now_ns - earlier_ns <= TC_MAX_CLOCK_SKEW_NS;
}

/* The thread that a payload names, with the name and priority that it gives. NULL for idle. */
static struct tc_sched_thread *named_thread(const struct sighting *at,
					    const struct tc_sched_task_fields *fields)
{
	struct tc_sched *sched = at->sched;
	const int32_t tid = (int32_t)number_of(at, fields->tid);

	if (tid <= 0)
		return NULL;
	struct tc_sched_thread *thread =
		tc_sched_thread(sched, tc_machine_task(sched->machine, tid, at->event->cpu));
	const bool was_real_time = thread->priority < TC_FIRST_NORMAL_PRIORITY;
	const char *comm = NULL;

	if (fields->priority)
		thread->priority = (int32_t)number_of(at, fields->priority);
	if (tc_unlikely(thread->recorded_comm[0] == ':') && fields->comm) {
		uint32_t size_bytes;
		const unsigned char *bytes = tc_field_bytes(fields->comm, at->event, &size_bytes);

		comm = tc_pool_bytes(sched->pool, bytes, size_bytes);
	}
	if ((comm && comm != thread->totals.comm) ||
	    was_real_time != (thread->priority < TC_FIRST_NORMAL_PRIORITY))
		tc_sched_label(sched, thread, comm);
	return thread;
}

static void join_queue(const struct sighting *at, struct tc_sched_thread *thread,
		       struct tc_sched_cpu *queue)
{
	struct tc_sched_cpu *left = thread->absence.queue;

	if (left)
		tc_sched_set_load(at->sched, left, left->current, left->queued - 1, at->now_ns);
	if (queue)
		tc_sched_set_load(at->sched, queue, queue->current, queue->queued + 1, at->now_ns);
	thread->absence.queue = queue;
}

/* Whoever was on the CPU is not there now, and was last known to be at `seen_ns`. */
static void lose_current(const struct sighting *at, struct tc_sched_cpu *cpu, uint64_t seen_ns)
{
	tc_sched_flush(at->sched, cpu, seen_ns);
	if (cpu->current) {
		cpu->current->phase = TC_PHASE_UNKNOWN;
		cpu->current->absence = (struct tc_absence){ cpu->flushed_ns };
	}
	tc_sched_set_load(at->sched, cpu, NULL, cpu->queued, at->now_ns);
	cpu->known = false;
	cpu->handler_count = 0;
}

static void end_absence(const struct sighting *at, struct tc_sched_thread *thread,
			const struct tc_handover *handover)
{
	struct tc_absence *absence = &thread->absence;
	struct tc_stretch stretches[TC_MAX_ABSENCE_STRETCHES];

	/* A wakeup that came before the switch-out belongs to this sleep, if no other does. */
	if (thread->phase == TC_PHASE_ASLEEP && handover->cpu && thread->early_wake_ns &&
	    absence->begin_ns - thread->early_wake_ns <= TC_MAX_CLOCK_SKEW_NS &&
	    at->now_ns - absence->begin_ns <= TC_MAX_CLOCK_SKEW_NS) {
		thread->phase = TC_PHASE_QUEUED;
		absence->slept = false;
		absence->queued_ns = absence->begin_ns;
	}
	if (thread->phase == TC_PHASE_QUEUED && !absence->queue)
		join_queue(at, thread, at->cpu);
	const size_t count =
		tc_absence_describe(at->sched, thread, handover, at->now_ns, stretches);
	const struct tc_stretch *last = stretches;

	for (size_t i = 1; i < count; i++)
		last = stretches[i].end_ns > last->end_ns ? &stretches[i] : last;
	thread->unwoken_ns =
		last->path->hop.flags & TC_HOP_NO_WAKEUP && last->end_ns > thread->tracked_ns
			? last->end_ns
			: 0;
	tc_sched_add(at->sched, thread, stretches, count);
	join_queue(at, thread, NULL);
}

/* The CPU has been flushed. `handover` has no CPU if the switch itself was not recorded. */
static void put_on_cpu(const struct sighting *at, struct tc_sched_thread *thread,
		       const struct tc_handover *handover)
{
	struct tc_sched_cpu *cpu = at->cpu;

	if (thread && thread->phase == TC_PHASE_RUNNING) {
		/* Its switch-out there is stamped late, or lost. */
		lose_current(at, thread->cpu, at->now_ns);
		thread->absence.left_cpu = thread->cpu->totals.cpu;
		thread->absence.was_overtaken = true;
	}
	if (thread) {
		end_absence(at, thread, handover);
		thread->totals.migrations += thread->cpu && thread->cpu != cpu &&
					     at->now_ns >= at->sched->first_ns &&
					     at->now_ns <= at->sched->last_ns;
		thread->phase = TC_PHASE_RUNNING;
		thread->cpu = cpu;
		thread->resumed_ns = at->now_ns;
		thread->early_wake_ns = 0;
	} else if (handover->cpu) {
		cpu->went_idle_ns = at->now_ns;
	}
	tc_sched_set_load(at->sched, cpu, thread, cpu->queued, at->now_ns);
	cpu->known = cpu->started = true;
	cpu->seen_ns = cpu->switched_ns = at->now_ns;
}

/* The event fired in another thread than the model has on its CPU. False if it is out of order. */
static TC_COLD bool correct_current(const struct sighting *at, bool may_trail_switch)
{
	struct tc_sched_cpu *cpu = at->cpu;
	struct tc_sched_thread *thread = at->thread;

	if (thread && thread->phase == TC_PHASE_RUNNING && thread->absence.was_overtaken &&
	    thread->absence.left_cpu == at->event->cpu &&
	    may_be_swapped(at, thread->resumed_ns, thread->cpu->totals.cpu))
		return false;
	/* A task is still the current one for a moment after its sched_switch. */
	if (may_trail_switch && at->sched->knows_holders && cpu->started &&
	    cpu->previous == thread && at->now_ns - cpu->switched_ns <= TC_MAX_CLOCK_SKEW_NS)
		return false;
	if (!cpu->started && at->sched->sees_switch_ins && (!thread || !thread->cpu) &&
	    at->sched->recording->all_tasks) {
		/* Nothing has switched here, so it has been running all along. */
		if (thread) {
			join_queue(at, thread, NULL);
			thread->phase = TC_PHASE_RUNNING;
			thread->cpu = cpu;
		}
		tc_sched_set_load(at->sched, cpu, thread, cpu->queued, at->now_ns);
		cpu->known = cpu->started = true;
		return true;
	}
	lose_current(at, cpu, cpu->seen_ns);
	tc_sched_flush(at->sched, cpu, at->now_ns);
	put_on_cpu(at, thread, &(struct tc_handover){ 0 });
	return true;
}

/* Whether the event's thread is, or can now be taken to be, the one on its CPU. */
TC_INLINE bool see(const struct sighting *at, bool may_trail_switch)
{
	if (tc_unlikely(at->cpu->current != at->thread || !at->cpu->known) &&
	    !correct_current(at, may_trail_switch))
		return false;
	at->cpu->seen_ns = at->now_ns;
	return true;
}

static const char *futex_of(const struct sighting *at, const struct tc_sched_thread *thread)
{
	if (!thread->call || !tc_starts_with(thread->call, "futex") ||
	    strcmp(thread->call, "futex_waitv") == 0)
		return NULL;
	const char *symbol = tc_machine_symbol(at->sched->machine, at->event, thread->call_address,
					       TC_ADDRESS_DATA);

	return strstr(symbol, "0x") ? NULL : symbol;
}

/* The CPU has been flushed. */
static void switch_out(const struct sighting *at, enum tc_task_state state, bool is_idle_worker)
{
	struct tc_sched *sched = at->sched;
	struct tc_sched_thread *thread = at->thread;
	struct tc_absence *absence = &thread->absence;
	const struct tc_stack *stack =
		at->input->has_stack ? tc_machine_stack(sched->machine, at->event) : NULL;

	*absence = (struct tc_absence){
		at->now_ns,
		at->now_ns,
		at->event->cpu,
		{ .stack = stack,
		  .call = thread->call,
		  .flags = state == TC_TASK_UNINTERRUPTIBLE ? TC_HOP_UNINTERRUPTIBLE : 0 },
		.slept = state != TC_TASK_RUNNABLE,
		.is_idle_worker = is_idle_worker,
	};
	thread->is_recorded = true;
	thread->is_dead = state == TC_TASK_DEAD;
	thread->phase = thread->is_dead	 ? TC_PHASE_UNKNOWN
			: absence->slept ? TC_PHASE_ASLEEP
					 : TC_PHASE_QUEUED;
	if (thread->phase == TC_PHASE_QUEUED) {
		absence->queue_is_certain = true;
		join_queue(at, thread, at->cpu);
	} else if (thread->phase == TC_PHASE_ASLEEP) {
		/* Outside a call, an interruptible sleep is the freezer's, but for userfaultfd. */
		const bool frozen = !stack && state == TC_TASK_SLEEPING && sched->has_raw_calls &&
				    thread->left_a_call && !thread->call &&
				    at->input->format.kind == TC_SCHED_SWITCH;

		absence->hop.futex = futex_of(at, thread);
		absence->clue = state == TC_TASK_STOPPED || frozen ? TC_SLEEP_STOPPED
								   : tc_sleep_clue_of(sched, stack);
	}
}

/* The first half of a switch, after which the CPU is flushed. */
static struct tc_handover leave_cpu(const struct sighting *at, enum tc_task_state state,
				    bool is_idle_worker)
{
	struct tc_sched_cpu *cpu = at->cpu;
	const bool in_order = see(at, false);

	tc_sched_flush(at->sched, cpu, at->now_ns);
	if (in_order && at->thread)
		switch_out(at, state, is_idle_worker);
	else if (!in_order)
		lose_current(at, cpu, at->now_ns);
	cpu->previous = at->thread;
	cpu->handler_count = 0;
	cpu->completion.time_ns = 0;
	cpu->device_interrupted = false;
	return (struct tc_handover){ cpu, at->thread, state != TC_TASK_RUNNABLE,
				     at->now_ns - cpu->switched_ns };
}

static void take_switch(struct sighting *at, const char *letters)
{
	const struct tc_sched_format *format = &at->input->format;
	const enum tc_task_state state = tc_task_state_named(letters);

	at->thread = named_thread(at, &format->prev);
	const struct tc_handover handover = leave_cpu(at, state, strpbrk(letters, "IN"));
	struct tc_sched_thread *next = named_thread(at, &format->next);

	if (!next && at->thread && at->thread->phase == TC_PHASE_QUEUED &&
	    !(at->thread->throttle && !at->thread->throttle->end_ns))
		tc_throttle_begin(at->sched, at->thread, at->now_ns);
	put_on_cpu(at, next, &handover);
}

/* Where sched_switch is recorded too, these follow it, and add the switch-ins that it lacks. */
static void take_switch_record(const struct sighting *at)
{
	const struct tc_sched_format *format = &at->input->format;
	struct tc_sched_cpu *cpu = at->cpu;

	if (!number_of(at, format->out)) {
		if (cpu->known && cpu->current == at->thread)
			return;
		/* The moment between the two records is still the last holder's. */
		const bool follows_on = !cpu->known && at->sched->knows_holders &&
					at->now_ns - cpu->flushed_ns <= TC_MAX_CLOCK_SKEW_NS;

		if (follows_on)
			tc_journal_add(
				&at->sched->journal, cpu->track,
				(struct tc_stretch){
					at->now_ns,
					cpu->previous ? cpu->previous->holding : at->sched->idle,
					.tid = cpu->previous ? cpu->previous->tid : -1 });
		lose_current(at, cpu, cpu->seen_ns);
		tc_sched_flush(at->sched, cpu, at->now_ns);
		put_on_cpu(at, at->thread,
			   cpu->handover.cpu ? &cpu->handover : &(struct tc_handover){ cpu });
	} else if (!at->sched->has_switches) {
		cpu->handover = leave_cpu(
			at, number_of(at, format->preempt) ? TC_TASK_RUNNABLE : TC_TASK_SLEEPING,
			false);
		tc_sched_set_load(at->sched, cpu, NULL, cpu->queued, at->now_ns);
		cpu->known = false;
	}
}

static struct tc_wake read_wake(const struct sighting *at, bool host_is_running)
{
	struct tc_wake wake = tc_wake_of(at->input, at->event, at->cpu, at->thread);

	if (wake.waker && wake.in_interrupt)
		wake.waker->sends_on_loopback = true;
	if (wake.waker && host_is_running)
		tc_sched_flush(at->sched, at->cpu, at->now_ns);
	return wake;
}

/* A wakeup for a thread that is running is for its last sleep or its next, or for neither. */
static void take_stray_wake(const struct sighting *at, struct tc_sched_thread *thread,
			    bool host_is_running)
{
	if (!thread->unwoken_ns ||
	    !may_be_swapped(at, thread->resumed_ns, thread->cpu->totals.cpu)) {
		thread->early_wake_ns = at->now_ns;
		return;
	}
	struct tc_wake wake = read_wake(at, host_is_running);

	wake.time_ns = thread->unwoken_ns;
	tc_journal_amend(&at->sched->journal, thread->track,
			 tc_absence_sleep(at->sched, thread, &wake));
	thread->unwoken_ns = 0;
}

static void take_birth(const struct sighting *at, struct tc_sched_thread *child,
		       bool host_is_running)
{
	struct tc_sched *sched = at->sched;
	struct tc_sched_thread *parent = read_wake(at, host_is_running).waker;
	const struct tc_hop hop = { .comm = child->totals.comm,
				    .cgroup = child->totals.cgroup,
				    .cause = TC_CAUSE_BLOCKED,
				    .flags = TC_HOP_UNBORN };

	tc_sched_track(
		sched, child,
		(struct tc_stretch){ at->now_ns,
				     parent ? tc_path_of(sched->paths, hop, NULL) : child->unknown,
				     { parent ? parent->track : NULL },
				     child->tid });
	child->absence = (struct tc_absence){ at->now_ns, at->now_ns, at->event->cpu };
	child->phase = TC_PHASE_QUEUED;
	child->is_dead = false;
}

/* Whether this is the first word of the wakeup, and so the one that tells who is behind it. */
static bool ends_sleep(const struct sighting *at, const struct tc_sched_thread *thread)
{
	const struct tc_absence *absence = &thread->absence;

	if (thread->phase == TC_PHASE_ASLEEP)
		return true;
	/* Of two wakeups with no run between, the first was stamped late if it came so soon. */
	return absence->slept && absence->wake.cpu != absence->left_cpu &&
	       absence->wake.time_ns - absence->begin_ns <= TC_MAX_CLOCK_SKEW_NS &&
	       at->now_ns - absence->wake.time_ns > TC_MAX_CLOCK_SKEW_NS &&
	       (at->input->format.kind == TC_SCHED_WAKING || !at->sched->has_waking);
}

static void count_wakeup(struct tc_sched *sched, const struct tc_sched_thread *waker,
			 const struct tc_sched_thread *woken)
{
	if (!waker)
		return;
	const uint64_t key[] = { (uintptr_t)waker->totals.comm, (uintptr_t)woken->totals.comm };

	++*(int64_t *)tc_map_ensure(&sched->wakeups_by_names, key, &sched->arena, sizeof(int64_t));
}

int64_t tc_sched_wakeups(const struct tc_sched *sched, const char *waker, const char *woken)
{
	const int64_t *count = tc_map_get(&sched->wakeups_by_names,
					  (uint64_t[]){ (uintptr_t)waker, (uintptr_t)woken });

	return count ? *count : 0;
}

static void take_wakeup(const struct sighting *at)
{
	struct tc_sched *sched = at->sched;
	const struct tc_sched_format *format = &at->input->format;
	/* A recording of chosen tasks also has their wakeups by others, and no more of those. */
	const bool host_is_running =
		(at->thread ? at->thread->is_recorded : sched->recording->all_tasks) &&
		see(at, true);
	struct tc_sched_thread *thread = named_thread(at, &format->next);
	const bool is_first_word = format->kind == TC_SCHED_WAKING || !sched->has_waking;

	if (!thread)
		return;
	struct tc_absence *absence = &thread->absence;

	if (thread->phase == TC_PHASE_RUNNING) {
		if (is_first_word)
			take_stray_wake(at, thread, host_is_running);
		return;
	}
	if (format->kind == TC_SCHED_WAKEUP_NEW && thread->phase == TC_PHASE_UNKNOWN) {
		take_birth(at, thread, host_is_running);
	} else if (thread->phase == TC_PHASE_UNKNOWN) {
		/* One that has not run since the recording began has been asleep all along. */
		const bool slept = !thread->cpu && sched->recording->all_tasks;

		*absence = (struct tc_absence){ thread->tracked_ns, at->now_ns, -1, .slept = slept,
						.wake = read_wake(at, host_is_running) };
		thread->phase = TC_PHASE_QUEUED;
	} else if (ends_sleep(at, thread)) {
		/* Its sched_waking came before its switch-out. */
		absence->slept = is_first_word || !thread->early_wake_ns;
		absence->wake = read_wake(at, host_is_running);
		tc_wake_drop_intruder(at->input, at->event, absence);
		count_wakeup(sched, absence->wake.waker, thread);
		absence->queued_ns = absence->slept ? at->now_ns : absence->begin_ns;
		absence->queue_is_certain = false;
		thread->phase = TC_PHASE_QUEUED;
	}
	if (format->target_cpu && !absence->queue_is_certain && at->cpu->totals.cpu >= 0) {
		const int64_t target = number_of(at, format->target_cpu);

		if (target >= 0 && target < TC_MAX_CPUS)
			join_queue(at, thread, tc_sched_cpu(sched, (int32_t)target));
		absence->queue_is_certain = format->kind != TC_SCHED_WAKING && absence->queue;
	}
}

/* The timer that takes the sample is open too, but does not count. */
static void take_cpu_sample(const struct sighting *at)
{
	struct tc_sched *sched = at->sched;
	struct tc_sched_thread *thread = at->thread;

	if (!sched->sample_due_ns)
		tc_stalls_note_sample(sched, at->event);
	for (uint32_t i = 0; i < at->cpu->handler_count; i++)
		if (at->cpu->handlers[i]->kind == TC_HANDLER_SOFTIRQ ||
		    at->cpu->handlers[i]->kind == TC_HANDLER_DEVICE)
			return;
	struct tc_hop hop = thread->running->hop;

	hop.stack = tc_machine_stack(sched->machine, at->event);
	tc_sched_flush(sched, at->cpu, at->now_ns);
	if (tc_stack_frames(hop.stack).count)
		tc_sched_track(sched, thread,
			       (struct tc_stretch){ at->now_ns, tc_path_of(sched->paths, hop, NULL),
						    .tid = thread->tid });
}

static void take_handler_entry(const struct sighting *at, const char *name)
{
	struct tc_sched *sched = at->sched;
	const struct tc_sched_format *format = &at->input->format;
	const struct tc_handler *handler = tc_handler_named(sched, format->handler, name);

	tc_sched_flush(sched, at->cpu, at->now_ns);
	tc_handler_enter(sched, at->cpu, handler, at->now_ns);
	if (handler->refills_quota && format->address)
		tc_throttle_refill(sched, (uint64_t)number_of(at, format->address), at->now_ns);
}

TC_INLINE bool is_of_calls(enum tc_sched_kind kind)
{
	return kind == TC_SCHED_CALL_ENTRY || kind == TC_SCHED_CALL_EXIT;
}

TC_INLINE void take_call(const struct tc_sched_format *format, const struct tc_event *event,
			 struct tc_sched_thread *thread, const char *name)
{
	const bool enters = format->kind == TC_SCHED_CALL_ENTRY;

	thread->is_recorded = true;
	thread->call = enters ? name : NULL;
	thread->left_a_call |= !enters;
	if (enters && format->address && name[0] == 'f')
		thread->call_address = (uint64_t)tc_field_number(format->address, event, 0);
}

/* What concerns only the event's own thread and CPU. */
TC_INLINE void take_own_event(const struct sighting *at, const char *name)
{
	const struct tc_sched_format *format = &at->input->format;
	struct tc_sched_thread *thread = at->thread;

	if (format->kind == TC_SCHED_HANDLER_ENTRY) {
		take_handler_entry(at, name);
	} else if (format->kind == TC_SCHED_HANDLER_EXIT) {
		tc_sched_flush(at->sched, at->cpu, at->now_ns);
		tc_handler_exit(at->cpu, format->handler, at->now_ns);
	}
	if (!thread)
		return;
	thread->is_recorded = true;
	if (is_of_calls(format->kind))
		take_call(format, at->event, thread, name);
	else if (format->kind == TC_SCHED_CPU_SAMPLE)
		take_cpu_sample(at);
	else if (format->kind == TC_SCHED_THROTTLE)
		tc_throttle_begin(at->sched, thread, at->now_ns);
}

TC_INLINE struct tc_sched_cpu *known_cpu(const struct tc_sched *sched, const struct tc_event *event)
{
	return (uint32_t)event->cpu < sched->by_number.capacity ? sched->by_number.at[event->cpu]
								: NULL;
}

/* Whether the event is of the thread that the model has on this CPU, under the same names. */
TC_INLINE bool is_expected(const struct tc_sched_cpu *cpu, const struct tc_event *event)
{
	const struct tc_sched_thread *thread = cpu ? cpu->current : NULL;

	return thread && thread->tid == event->tid &&
	       thread->totals.task->comm == thread->recorded_comm &&
	       thread->totals.task->cgroup == thread->totals.cgroup;
}

/* Finds the event's thread and CPU. */
TC_INLINE void place(struct sighting *at)
{
	struct tc_sched *sched = at->sched;
	const struct tc_event *event = at->event;

	at->cpu = known_cpu(sched, event);
	if (tc_likely(is_expected(at->cpu, event))) {
		at->thread = at->cpu->current;
		return;
	}
	at->thread = event->tid > 0
			     ? tc_sched_thread(sched, tc_machine_task_of(sched->machine, event))
			     : NULL;
	if (at->cpu)
		return;
	if ((uint32_t)event->cpu < TC_MAX_CPUS)
		at->cpu = tc_sched_cpu(sched, event->cpu);
	else if (at->thread && at->thread->cpu && at->thread->cpu->totals.cpu < 0)
		at->cpu = at->thread->cpu;
	else if (at->thread && (at->thread->is_recorded || !at->input->format.next.tid ||
				at->input->format.prev.tid))
		at->cpu = tc_sched_cpu(sched, -1);
	else
		at->cpu = sched->no_cpu;
}

static __attribute__((noinline)) void take_any(const struct tc_sched_input *input,
					       const struct tc_event *event, const char *name)
{
	struct sighting at = { input->sched, input, event, event->time_ns };
	const enum tc_sched_kind kind = input->format.kind;

	place(&at);
	if (tc_unlikely(at.now_ns - at.cpu->heard_ns > TC_MAX_CLOCK_SKEW_NS) && at.cpu->heard_ns)
		tc_stalls_check(at.sched, at.cpu, at.now_ns);
	at.cpu->heard_ns = at.sched->heard_ns = at.now_ns;
	if (kind == TC_SCHED_SWITCH) {
		take_switch(&at, name);
	} else if (kind == TC_SCHED_SWITCH_RECORD) {
		/* Late in its exit, a task has no id. */
		if (event->tid >= 0)
			take_switch_record(&at);
	} else if (kind >= TC_SCHED_WAKING && kind <= TC_SCHED_WAKEUP_NEW) {
		take_wakeup(&at);
	} else if (event->tid >= 0 && see(&at, true)) {
		take_own_event(&at, name);
	}
	if (tc_likely(kind < TC_SCHED_DISK_ISSUE || kind > TC_SCHED_UNTHROTTLE))
		return;
	if (kind == TC_SCHED_DISK_ISSUE)
		tc_disk_issue(input, event, name);
	else if (kind == TC_SCHED_DISK_COMPLETE)
		tc_disk_complete(input, event, name, at.cpu);
	else if (kind == TC_SCHED_UNTHROTTLE)
		tc_throttle_refill(at.sched, 0, at.now_ns);
}

void tc_sched_take(const struct tc_sched_input *input, const struct tc_event *event,
		   const char *name)
{
	struct tc_sched *sched = input->sched;
	struct tc_sched_cpu *cpu = known_cpu(sched, event);

	/* Where calls are recorded they are most of the events, and seldom tell anything else. */
	if (!is_of_calls(input->format.kind) || !is_expected(cpu, event) || !cpu->known ||
	    event->time_ns - cpu->heard_ns > TC_MAX_CLOCK_SKEW_NS) {
		take_any(input, event, name);
		return;
	}
	cpu->seen_ns = cpu->heard_ns = sched->heard_ns = event->time_ns;
	take_call(&input->format, event, cpu->current, name);
}
