/*
 * Keeps each task's cgroup true. Only a task's own samples show it, so between two of them it is
 * that of the later: a task that was moved in its sleep waits for a CPU in its new cgroup.
 */
#ifndef TC_MACHINE_CGROUPS_H
#define TC_MACHINE_CGROUPS_H

#include "base/map.h"
#include "perfdata/trace.h"

struct tc_tasks;
struct tc_thread;

struct tc_cgroup_tracker {
	const struct tc_trace_extras *extras;
	const char *unknown; /* "", from the pool */
	bool on;
	struct tc_map stay_by_tid;
	TC_VEC(const struct tc_cgroup_stay *) leaving; /* those that another follows, by last_ns */
	size_t left;
};

/* Gives a thread that has just got its global id the cgroup that goes with that. */
void tc_tasks_place(struct tc_tasks *tasks, struct tc_thread *thread);
/* A child that no sample of its own will place stays where it was born. */
void tc_tasks_place_child(struct tc_tasks *tasks, struct tc_thread *child,
			  const struct tc_thread *parent, uint64_t time_ns);

#endif
