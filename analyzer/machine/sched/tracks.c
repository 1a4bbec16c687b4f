/* The model's threads and CPUs, their tracks and their totals. */
#include "machine/sched/model.h"

void tc_sched_label(struct tc_sched *sched, struct tc_sched_thread *thread, const char *comm)
{
	struct tc_paths *paths = sched->paths;
	const struct tc_task *task = thread->totals.task;
	const bool real_time = thread->priority < TC_FIRST_NORMAL_PRIORITY;

	if (task->comm != thread->recorded_comm)
		thread->totals.comm = thread->recorded_comm = task->comm;
	thread->totals.comm = comm ? comm : thread->totals.comm;
	thread->totals.cgroup = task->cgroup;
	thread->tid = task->life.id;
	struct tc_hop hop = { .comm = thread->totals.comm, .cgroup = task->cgroup };

	thread->running = tc_path_of(paths, hop, NULL);
	hop.cause = TC_CAUSE_INTERRUPTED;
	thread->interrupted = tc_path_of(paths, hop, NULL);
	hop.flags = TC_HOP_OWN_INTERRUPT;
	thread->delivering = tc_path_of(paths, hop, NULL);
	hop.flags = 0;
	hop.cause = TC_CAUSE_UNKNOWN;
	thread->unknown = tc_path_of(paths, hop, NULL);
	tc_journal_name_track(&sched->journal, thread->track, thread->unknown, thread->tid);
	thread->holding =
		tc_path_of(paths,
			   (struct tc_hop){ .culprit = hop.comm,
					    .culprit_cgroup = hop.cgroup,
					    .flags = real_time ? TC_HOP_REAL_TIME_CULPRIT : 0 },
			   NULL);
}

struct tc_sched_thread *tc_sched_thread(struct tc_sched *sched, const struct tc_task *task)
{
	tc_vec_reserve(&sched->by_serial, (size_t)task->life.serial + 1);
	struct tc_sched_thread *thread = sched->by_serial.at[task->life.serial];

	if (!thread) {
		thread = TC_NEW(&sched->arena, struct tc_sched_thread);
		thread->priority = TC_DEFAULT_PRIORITY;
		thread->is_recorded = sched->recording->all_tasks;
		thread->totals.task = task;
		thread->tracked_ns = sched->recording->first_ns;
		thread->track = tc_journal_add_track(&sched->journal, thread, thread->tracked_ns);
		tc_vec_push(&sched->threads, thread);
		sched->by_serial.at[task->life.serial] = thread;
	}
	if (task->comm != thread->recorded_comm || task->cgroup != thread->totals.cgroup ||
	    task->life.id != thread->tid)
		tc_sched_label(sched, thread, NULL);
	return thread;
}

/* A number that is not a CPU's gives a new one, for the use of one thread. */
struct tc_sched_cpu *tc_sched_cpu(struct tc_sched *sched, int32_t number)
{
	const bool real = (uint32_t)number < TC_MAX_CPUS;

	if (real) {
		tc_vec_reserve(&sched->by_number, (size_t)number + 1);
		if (sched->by_number.at[number])
			return sched->by_number.at[number];
	}
	struct tc_sched_cpu *cpu = TC_NEW(&sched->arena, struct tc_sched_cpu);

	cpu->totals.cpu = real ? number : -1;
	cpu->flushed_ns = sched->recording->first_ns;
	cpu->track = tc_journal_add_track(&sched->journal, cpu, cpu->flushed_ns);
	tc_journal_name_track(&sched->journal, cpu->track, sched->unseen_holder, 0);
	tc_vec_push(&sched->cpus, cpu);
	if (real)
		sched->by_number.at[number] = cpu;
	return cpu;
}

/* How much of the time counts towards totals. */
TC_INLINE int64_t counted_ns(const struct tc_sched *sched, uint64_t begin_ns, uint64_t end_ns)
{
	begin_ns = TC_MAX(begin_ns, sched->first_ns);
	end_ns = TC_MIN(end_ns, sched->last_ns);
	return end_ns > begin_ns ? (int64_t)(end_ns - begin_ns) : 0;
}

static void note_suspected(struct tc_sched *sched, struct tc_suspected_time time)
{
	const uint64_t key[] = { (uintptr_t)time.thread, (uintptr_t)time.suspicion };
	struct tc_suspected_time *known = tc_map_get(&sched->suspected, key);

	if (known)
		known->total_ns += time.total_ns;
	else
		tc_map_put(&sched->suspected, key,
			   tc_arena_copy(&sched->arena, &time, sizeof time));
}

TC_INLINE enum tc_thread_state state_of(const struct tc_hop *hop)
{
	_Static_assert((int)TC_CAUSE_THROTTLED == (int)TC_THREAD_THROTTLED, "the first four agree");

	if (hop->cause <= TC_CAUSE_THROTTLED)
		return (enum tc_thread_state)hop->cause;
	if (hop->cause == TC_CAUSE_UNKNOWN)
		return TC_THREAD_UNKNOWN;
	return hop->flags & TC_HOP_UNINTERRUPTIBLE ? TC_THREAD_UNINTERRUPTIBLE : TC_THREAD_ASLEEP;
}

TC_INLINE void add_own(struct tc_sched *sched, struct tc_sched_thread *thread,
		       struct tc_stretch stretch)
{
	const int64_t length_ns = counted_ns(sched, thread->tracked_ns, stretch.end_ns);

	thread->totals.state_ns[state_of(&stretch.path->hop)] += length_ns;
	if (tc_unlikely(stretch.path->suspicion))
		note_suspected(sched, (struct tc_suspected_time){ thread, stretch.path->suspicion,
								  length_ns });
	if (stretch.end_ns > thread->tracked_ns)
		tc_sched_track(sched, thread, stretch);
}

void tc_sched_add(struct tc_sched *sched, struct tc_sched_thread *thread,
		  const struct tc_stretch *stretches, size_t count)
{
	for (const struct tc_stretch *at = stretches; at < stretches + count; at++)
		add_own(sched, thread, *at);
}

uint64_t tc_sched_lost_until(struct tc_sched *sched, const struct tc_sched_cpu *cpu,
			     uint64_t since_ns, uint64_t now_ns)
{
	if (tc_likely(!tc_losses_since(&sched->losses, since_ns, now_ns)) ||
	    (cpu && cpu->totals.cpu >= 0 &&
	     !tc_losses_on_cpu(&sched->losses, since_ns, cpu->totals.cpu)))
		return since_ns;
	return TC_MIN(sched->losses.end_ns, now_ns);
}

TC_INLINE int64_t crowded_ns(const struct tc_sched *sched, uint64_t now_ns)
{
	return sched->crowded_ns +
	       (sched->crowded_cpus ? counted_ns(sched, sched->crowded_since_ns, now_ns) : 0);
}

static TC_COLD void flush_unknown(struct tc_sched *sched, struct tc_sched_cpu *cpu, uint64_t end_ns)
{
	if (cpu->current)
		tc_sched_add(sched, cpu->current,
			     &(struct tc_stretch){ end_ns, cpu->current->unknown,
						   .tid = cpu->current->tid },
			     1);
	tc_journal_add(&sched->journal, cpu->track,
		       (struct tc_stretch){ end_ns, sched->unseen_holder, .tid = -1 });
	cpu->flushed_ns = end_ns;
}

void tc_sched_flag_stalls(struct tc_sched *sched)
{
	sched->flags_stalls = true;
}

static TC_COLD const struct tc_path *as_stalled(struct tc_sched *sched, const struct tc_path *path)
{
	struct tc_hop hop = path->hop;

	hop.flags |= TC_HOP_STALLED;
	return tc_path_of(sched->paths, hop, NULL);
}

static const struct tc_path *interrupted_by(struct tc_sched *sched, const struct tc_path *victim,
					    const struct tc_handler *handler)
{
	const uint64_t key[] = { (uintptr_t)victim, (uintptr_t)handler };
	const struct tc_path *path = tc_map_seek_words(&sched->interruptions, key, 2)->value;

	if (tc_unlikely(!path)) {
		path = tc_path_blame(sched->paths, victim, handler->as_interrupter);
		tc_map_put(&sched->interruptions, key, (void *)path);
	}
	return path;
}

void tc_sched_flush(struct tc_sched *sched, struct tc_sched_cpu *cpu, uint64_t now_ns)
{
	if (now_ns <= cpu->flushed_ns)
		return;
	const uint64_t lost_ns =
		cpu->known ? tc_sched_lost_until(sched, cpu, cpu->flushed_ns, now_ns) : now_ns;
	const int64_t crowded_now_ns = crowded_ns(sched, now_ns);

	if (tc_unlikely(lost_ns > cpu->flushed_ns)) {
		flush_unknown(sched, cpu, lost_ns);
		cpu->crowded_at_flush_ns = crowded_now_ns;
	}
	struct tc_sched_thread *thread = cpu->current;
	const struct tc_handler *handler =
		cpu->handler_count ? cpu->handlers[cpu->handler_count - 1] : NULL;
	const bool is_stalled = tc_unlikely(cpu->stalled) && sched->flags_stalls && !handler;
	struct tc_stretch held = { now_ns, sched->idle, .tid = -1 };

	if (thread) {
		const bool delivers = handler && thread->sends_on_loopback &&
				      handler->wakes_as == TC_CAUSE_NETWORK &&
				      !cpu->has_outside_packet;
		const struct tc_path *path =
			handler ? interrupted_by(sched,
						 delivers ? thread->delivering
							  : thread->interrupted,
						 handler)
				: thread->running;

		if (is_stalled)
			path = as_stalled(sched, path);
		add_own(sched, thread, (struct tc_stretch){ now_ns, path, .tid = thread->tid });
		held = (struct tc_stretch){ now_ns, thread->holding, .tid = thread->tid };
	}
	/* Its ticks and the packets that it sends are the holder's own; a device's work is not. */
	if (handler && (!thread || handler->kind == TC_HANDLER_DEVICE ||
			(handler->wakes_as == TC_CAUSE_NETWORK && cpu->has_outside_packet)))
		held = (struct tc_stretch){ now_ns, handler->as_holder, .tid = -1 };
	if (is_stalled)
		held.path = as_stalled(sched, held.path);
	if (sched->knows_holders)
		tc_journal_add(&sched->journal, cpu->track, held);
	if (thread || handler) {
		cpu->totals.busy_ns += counted_ns(sched, cpu->flushed_ns, now_ns);
	} else {
		cpu->totals.idle_ns += counted_ns(sched, cpu->flushed_ns, now_ns);
		cpu->totals.idle_while_queued_ns += crowded_now_ns - cpu->crowded_at_flush_ns;
	}
	cpu->crowded_at_flush_ns = crowded_now_ns;
	cpu->flushed_ns = now_ns;
}

void tc_sched_set_load(struct tc_sched *sched, struct tc_sched_cpu *cpu,
		       struct tc_sched_thread *current, uint32_t queued, uint64_t now_ns)
{
	const bool was_crowded = cpu->current && cpu->queued, is_crowded = current && queued;

	cpu->current = current;
	cpu->queued = queued;
	if (was_crowded == is_crowded)
		return;
	sched->crowded_ns = crowded_ns(sched, now_ns);
	sched->crowded_since_ns = now_ns;
	sched->crowded_cpus += is_crowded ? 1 : UINT32_MAX;
}
