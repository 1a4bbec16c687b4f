#include "machine/state.h"

void tc_machine_init(struct tc_machine *machine, const struct tc_recording *recording,
		     const struct tc_trace_extras *extras, struct tc_pool *pool,
		     struct tc_notes *notes)
{
	tc_tasks_init(&machine->tasks, recording, extras, pool);
	tc_losses_init(&machine->losses, recording);
	machine->arch = tc_arch_named(recording->arch);
	machine->notes = notes;
}

void tc_machine_deinit(struct tc_machine *machine)
{
	tc_tasks_deinit(&machine->tasks);
	tc_losses_deinit(&machine->losses);
}

/* Every task gets one of these from the kernel, and only a 32-bit task gets it below 4 GiB. */
static bool shows_32_bit_task(const struct tc_mmap_record *mmap)
{
	return mmap->start <= UINT32_MAX &&
	       (strcmp(mmap->path, "[vdso]") == 0 || strcmp(mmap->path, "[sigpage]") == 0 ||
		strcmp(mmap->path, "[stack]") == 0);
}

void tc_machine_apply_mmap(struct tc_machine *machine, const struct tc_event *record,
			   const struct tc_mapping *mapping)
{
	const struct tc_mmap_record *mmap = (const void *)record->payload;

	machine->tasks.has_mappings = true;
	if (mmap->in_kernel || mmap->pid <= 0 || !mmap->size_bytes)
		return;
	struct tc_process *process = tc_tasks_map(&machine->tasks, mmap->pid, record->time_ns);

	tc_space_map(&process->space, mapping, ++machine->versions);
	if (machine->arch->compat && shows_32_bit_task(mmap))
		process->space->is_32_bit = machine->has_32_bit_tasks = true;
}

struct tc_task_change tc_machine_apply_task(struct tc_machine *machine,
					    const struct tc_event *record)
{
	const struct tc_task_change change = tc_tasks_apply(&machine->tasks, record);

	if (change.execed)
		tc_space_exec(&((const struct tc_thread *)change.execed)->process->space,
			      ++machine->versions);
	return change;
}

void tc_machine_note_unfollowed(struct tc_machine *machine)
{
	const struct tc_life *first = NULL;
	size_t count = 0;

	tc_vec_for(process, &machine->tasks.processes)
		if ((*process)->life.unfollowed && !count++)
			first = &(*process)->life;
	if (first)
		tc_note(machine->notes,
			"the kernel stopped recording process %d%s as it ran a setuid or otherwise "
			"privileged program; record with -a to follow that",
			first->id, count > 1 ? ", and others," : "");
}

uint64_t tc_machine_lost_until_ns(struct tc_machine *machine, uint64_t now_ns)
{
	tc_losses_since(&machine->losses, 0, now_ns);
	return machine->losses.end_ns;
}

const struct tc_task_cache *tc_machine_task_cache(const struct tc_machine *machine)
{
	return &machine->tasks.cache;
}

const struct tc_task *tc_machine_task(struct tc_machine *machine, int32_t tid, int32_t cpu)
{
	const int64_t id = tid ? tid : tc_idle_id(cpu);
	const size_t at = (uint64_t)id % TC_TASK_CACHE_SLOTS;

	return machine->tasks.cache.slots[at].id == id ? machine->tasks.cache.slots[at].task
						       : &tc_tasks_get(&machine->tasks, id)->task;
}

uint32_t tc_machine_ended_images(const struct tc_machine *machine)
{
	return machine->tasks.deaths + machine->tasks.execs;
}

const struct tc_task *tc_machine_task_of(struct tc_machine *machine, const struct tc_event *event)
{
	return &tc_tasks_of(&machine->tasks, event)->task;
}

static TC_COLD const char *name_syscall(struct tc_machine *machine, bool is_32_bit, int64_t number)
{
	const struct tc_recording *recording = machine->tasks.recording;
	TC_FREED char *name =
		tc_arch_syscall(is_32_bit ? machine->arch->compat : machine->arch, number);

	if (!machine->arch->seccomp_token)
		tc_note(machine->notes,
			"system calls are shown by number, as their names on the recorded "
			"architecture (%s) are not known",
			recording->arch[0] ? recording->arch : "not given");
	return name ? tc_pool_text(machine->tasks.pool, name)
		    : tc_pool_format(machine->tasks.pool, "%" PRId64, number);
}

/* An x32 task has the addresses of a 32-bit one, but marks the numbers of its calls. */
static const char *name_high_syscall(struct tc_machine *machine, bool is_32_bit, int64_t number)
{
	const uint64_t at = (uint64_t)number - TC_X32_SYSCALL_BIT;

	if (at >= TC_CACHED_SYSCALLS)
		return name_syscall(machine, is_32_bit, number);
	if (!machine->x32_syscalls[at])
		machine->x32_syscalls[at] = name_syscall(machine, false, number);
	return machine->x32_syscalls[at];
}

static __attribute__((noinline)) const char *
look_up_syscall(struct tc_machine *machine, const struct tc_event *event, int64_t number)
{
	const struct tc_space *space =
		machine->has_32_bit_tasks ? tc_machine_space(machine, event) : NULL;
	const bool is_32_bit = space && space->is_32_bit;
	/* -1 is common: it is what rt_sigreturn exits with. */
	const uint64_t at = (uint64_t)number + 1;

	if (at >= TC_CACHED_SYSCALLS)
		return name_high_syscall(machine, is_32_bit, number);
	const char **name = &machine->syscalls[is_32_bit][at];

	if (tc_unlikely(!*name))
		*name = name_syscall(machine, is_32_bit, number);
	return *name;
}

const char *tc_machine_syscall(struct tc_machine *machine, const struct tc_event *event,
			       int64_t number)
{
	const uint64_t at = (uint64_t)number + 1;

	return tc_likely(!machine->has_32_bit_tasks && at < TC_CACHED_SYSCALLS &&
			 machine->syscalls[false][at])
		       ? machine->syscalls[false][at]
		       : look_up_syscall(machine, event, number);
}
