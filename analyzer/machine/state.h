/* What a machine holds and how records change it, for symbols/, which knows what is mapped. */
#ifndef TC_MACHINE_STATE_H
#define TC_MACHINE_STATE_H

#include "machine/arch.h"
#include "machine/losses.h"
#include "machine/tasks.h"

#define TC_CACHED_SYSCALLS 1024

struct tc_machine {
	struct tc_tasks tasks;
	struct tc_losses losses;
	const struct tc_arch *arch;
	struct tc_notes *notes;
	uint64_t versions; /* the last that an address space was given */
	bool has_32_bit_tasks;
	const char *syscalls[2][TC_CACHED_SYSCALLS]; /* of native and of 32-bit tasks */
	const char *x32_syscalls[TC_CACHED_SYSCALLS];
};

/* The machine must be all zeros. */
void tc_machine_init(struct tc_machine *machine, const struct tc_recording *recording,
		     const struct tc_trace_extras *extras, struct tc_pool *pool,
		     struct tc_notes *notes);
void tc_machine_deinit(struct tc_machine *machine);

/* Takes a COMM, FORK or EXIT record. */
struct tc_task_change tc_machine_apply_task(struct tc_machine *machine,
					    const struct tc_event *record);
/* Takes any MMAP record, but keeps only the mappings of tasks. */
void tc_machine_apply_mmap(struct tc_machine *machine, const struct tc_event *record,
			   const struct tc_mapping *mapping);

TC_INLINE const struct tc_space *tc_machine_space(struct tc_machine *machine,
						  const struct tc_event *event)
{
	return event ? tc_tasks_of(&machine->tasks, event)->process->space : NULL;
}

#endif
