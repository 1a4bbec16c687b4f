/* The engine's side of the recorded machine: its life cycle, and the hot path's task look-up. */
#ifndef TC_MACHINE_MACHINE_H
#define TC_MACHINE_MACHINE_H

#include "perfdata/trace.h"

#include <tracecat/machine.h>

struct tc_symbol_options {
	const char *symfs, *kallsyms, *vmlinux; /* or NULL */
	const char *buildid_dir;		/* NULL for ~/.debug */
	bool lines;				/* add file:line to each frame */
	bool no_inline;
	bool debuginfod;
};

/* Fails if a file that the user named cannot be read. Symbols load when first needed. */
struct tc_error *tc_machine_create(const struct tc_trace *trace,
				   const struct tc_symbol_options *options, struct tc_pool *pool,
				   struct tc_notes *notes, struct tc_machine **machine);
/* The same from a trace's description alone, which must outlive the machine. */
struct tc_error *tc_machine_create_from(const struct tc_recording *recording,
					const struct tc_trace_extras *extras,
					const struct tc_symbol_options *options,
					struct tc_pool *pool, struct tc_notes *notes,
					struct tc_machine **machine);
void tc_machine_destroy(struct tc_machine *machine);
TC_DEFINE_AUTO(tc_machine)

/* What a record did that adapters must hear of. */
struct tc_task_change {
	const struct tc_task *parent, *child; /* a new process, not a thread */
	const struct tc_task *execed;
};

/* Takes each record that is not a sample, in order. */
struct tc_task_change tc_machine_apply(struct tc_machine *machine, const struct tc_event *record);
/* After the last event: one note on frames that got no name, and how to get them. */
void tc_machine_settle(struct tc_machine *machine);

/* What is mapped at the address: a path, "[heap]", "[kernel]" or "[unknown]". From the pool. */
const char *tc_machine_mapping(struct tc_machine *machine, const struct tc_event *event,
			       uint64_t address);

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

TC_INLINE int64_t tc_idle_id(int32_t cpu)
{
	return (int64_t)INT32_MAX + 2 + (uint32_t)cpu;
}

#endif
