/*
 * Threads, processes and program images. A task has two ids: the global one of payloads, and the
 * sampled one of records. They differ only if perf ran in a pid namespace.
 */
#ifndef TC_MACHINE_TASKS_H
#define TC_MACHINE_TASKS_H

#include "base/map.h"
#include "machine/cgroups.h"
#include "machine/machine.h"
#include "machine/space.h"

#include <bsd/sys/queue.h>

struct tc_process {
	struct tc_life life;
	struct tc_life *image;
	struct tc_space *space;
	LIST_HEAD(, tc_thread) threads; /* those that have not exited */
};

struct tc_thread {
	struct tc_task task;
	int32_t sampled_pid, sampled_tid; /* 0 until a sample or a record tells */
	struct tc_process *process;	  /* one of its own until then */
	LIST_ENTRY(tc_thread) siblings;
	uint64_t exec_ns; /* of an exec that has mapped nothing yet, or 0 */
	bool named, has_global_id;
	bool detached; /* its EXIT record was no death: it lives again if it is heard from */
};

/* Samples can follow an exit, so this many dead processes keep their mappings. */
#define TC_DEAD_PROCESSES_KEPT 1024

struct tc_tasks {
	struct tc_task_cache cache;
	const struct tc_recording *recording;
	struct tc_pool *pool;
	struct tc_map by_global_id, by_sampled_id, saved_comms;
	struct tc_cgroup_tracker cgroups;
	struct tc_arena arena;
	TC_VEC(struct tc_process *) processes;
	struct tc_process *dead[TC_DEAD_PROCESSES_KEPT];
	uint32_t deaths, execs, lives;
	bool has_mappings; /* the recording has shown one */
};

void tc_tasks_init(struct tc_tasks *tasks, const struct tc_recording *recording,
		   const struct tc_trace_extras *extras, struct tc_pool *pool);
void tc_tasks_deinit(struct tc_tasks *tasks);

/* By global id, or by tc_idle_id. */
struct tc_thread *tc_tasks_get(struct tc_tasks *tasks, int64_t id);
/* The event's thread, after learning what its ids tell. */
struct tc_thread *tc_tasks_learn(struct tc_tasks *tasks, const struct tc_event *event);

/* The same if there is nothing to learn and it was seen lately; else NULL. */
TC_INLINE struct tc_thread *tc_tasks_known(const struct tc_tasks *tasks,
					   const struct tc_event *event)
{
	const int64_t id = event->tid ? event->tid : tc_idle_id(event->cpu);
	const size_t at = (uint64_t)id % TC_TASK_CACHE_SLOTS;
	struct tc_thread *thread = (struct tc_thread *)tasks->cache.slots[at].task;

	if (tc_likely(tasks->cache.slots[at].id == id &&
		      thread->sampled_pid == event->sampled_pid &&
		      thread->sampled_tid == event->sampled_tid))
		return thread;
	return NULL;
}

TC_INLINE struct tc_thread *tc_tasks_of(struct tc_tasks *tasks, const struct tc_event *event)
{
	struct tc_thread *thread = tc_tasks_known(tasks, event);

	return tc_likely(thread) ? thread : tc_tasks_learn(tasks, event);
}

/* Takes an MMAP record of a task, and returns the process that it is about. */
struct tc_process *tc_tasks_map(struct tc_tasks *tasks, int32_t pid, uint64_t time_ns);
/* Takes a COMM, FORK or EXIT record. */
struct tc_task_change tc_tasks_apply(struct tc_tasks *tasks, const struct tc_event *record);

#endif
