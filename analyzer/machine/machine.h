/* The engine's side of the recorded machine: changes to tasks, and their fast look-up. */
#ifndef TC_MACHINE_MACHINE_H
#define TC_MACHINE_MACHINE_H

#include "perfdata/trace.h"

#include <tracecat/machine.h>

/* What a record did that adapters must hear of. */
struct tc_task_change {
	const struct tc_task *parent, *child; /* a new process or thread */
	const struct tc_task *execed;
};

#define TC_TASK_CACHE_SLOTS 4096

/* Direct-mapped by tid; the idle task of a CPU goes by tc_idle_id(cpu). */
struct tc_task_cache {
	struct {
		int64_t id; /* INT64_MIN when empty */
		const struct tc_task *task;
		uint64_t serial; /* a copy, which spares a look at the task */
	} slots[TC_TASK_CACHE_SLOTS];
};

/* Lives as long as the machine, which fills it in tc_machine_task and keeps it true. */
const struct tc_task_cache *tc_machine_task_cache(const struct tc_machine *machine);

/* From now on tasks have their cgroups, if the recording does, and tc_machine_move_tasks is due. */
void tc_machine_track_cgroups(struct tc_machine *machine);
/* Brings them up to this time. Returns the last time for which they then hold. */
uint64_t tc_machine_move_tasks(struct tc_machine *machine, uint64_t now_ns);

/* After the last event. */
void tc_machine_note_unfollowed(struct tc_machine *machine);

TC_INLINE int64_t tc_idle_id(int32_t cpu)
{
	return (int64_t)INT32_MAX + 2 + (uint32_t)cpu;
}

#endif
