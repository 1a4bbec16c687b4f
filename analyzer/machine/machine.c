#include "machine/tasks.h"
#include "symbols/stacks.h"

#include <inttypes.h>

#define SYMBOL_KEY_WORDS 2
#define MAX_CACHED_SYMBOLS ((size_t)1 << 18)
#define CACHED_SYSCALLS 1024

struct tc_machine {
	struct tc_tasks tasks;
	struct tc_symbol_options options;
	struct tc_names names;
	struct tc_stacks stacks;
	struct tc_map symbols; /* by address, use and the version of the address space */
	uint64_t versions;
	bool has_32_bit_tasks;
	const char *syscalls[2][CACHED_SYSCALLS]; /* of native and of 32-bit tasks */
	const char *x32_syscalls[CACHED_SYSCALLS];
	const char *kernel_text, *anonymous_text, *unknown_text;
};

struct tc_error *tc_machine_create_from(const struct tc_recording *recording,
					const struct tc_trace_extras *extras,
					const struct tc_symbol_options *options,
					struct tc_pool *pool, struct tc_notes *notes,
					struct tc_machine **machine)
{
	TC_AUTO(tc_machine) struct tc_machine *made = tc_alloc(1, sizeof *made);

	made->options = *options;
	made->kernel_text = tc_pool_text(pool, "[kernel]");
	made->anonymous_text = tc_pool_text(pool, "[anon]");
	made->unknown_text = tc_pool_text(pool, "[unknown]");
	tc_map_init(&made->symbols, SYMBOL_KEY_WORDS);
	tc_tasks_init(&made->tasks, recording, extras, pool);
	TC_TRY(tc_names_init(&made->names, recording, extras, &made->options, pool, notes));
	tc_stacks_init(&made->stacks, &made->names);
	*machine = TC_TAKE(made);
	return NULL;
}

struct tc_error *tc_machine_create(const struct tc_trace *trace,
				   const struct tc_symbol_options *options, struct tc_pool *pool,
				   struct tc_notes *notes, struct tc_machine **machine)
{
	TC_TRY(tc_machine_create_from(tc_trace_recording(trace), tc_trace_extras(trace), options,
				      pool, notes, machine));
	(*machine)->names.kernel.trace = trace;
	return NULL;
}

void tc_machine_destroy(struct tc_machine *machine)
{
	if (!machine)
		return;
	tc_stacks_deinit(&machine->stacks);
	tc_names_deinit(&machine->names);
	tc_tasks_deinit(&machine->tasks);
	tc_map_deinit(&machine->symbols);
	free(machine);
}

static void forget_symbols(struct tc_machine *machine)
{
	if (machine->symbols.count) {
		tc_map_deinit(&machine->symbols);
		tc_map_init(&machine->symbols, SYMBOL_KEY_WORDS);
	}
}

static void map_in_kernel(struct tc_machine *machine, struct tc_mapping mapping,
			  uint64_t file_offset)
{
	tc_kernel_map(&machine->names.kernel, &mapping, file_offset, ++machine->versions);
	tc_names_forget(&machine->names);
	tc_stacks_forget(&machine->stacks);
	forget_symbols(machine);
}

/* Every task gets one of these from the kernel, and only a 32-bit task gets it below 4 GiB. */
static bool shows_32_bit_task(const struct tc_mmap_record *mmap)
{
	return mmap->start <= UINT32_MAX &&
	       (strcmp(mmap->path, "[vdso]") == 0 || strcmp(mmap->path, "[sigpage]") == 0 ||
		strcmp(mmap->path, "[stack]") == 0);
}

static void apply_mmap(struct tc_machine *machine, const struct tc_event *record)
{
	const struct tc_mmap_record *mmap = (const void *)record->payload;
	const struct tc_mapping mapping = tc_binaries_map(&machine->names.binaries, mmap);

	machine->tasks.has_mappings = true;
	if (mmap->in_kernel) {
		map_in_kernel(machine, mapping, mmap->file_offset);
		return;
	}
	if (mmap->pid <= 0 || !mmap->size_bytes)
		return;
	struct tc_process *process = tc_tasks_map(&machine->tasks, mmap->pid, record->time_ns);

	tc_space_map(&process->space, &mapping, ++machine->versions);
	if (machine->names.finder.arch->compat && shows_32_bit_task(mmap))
		process->space->is_32_bit = machine->has_32_bit_tasks = true;
}

struct tc_task_change tc_machine_apply(struct tc_machine *machine, const struct tc_event *record)
{
	struct tc_task_change change = { 0 };

	switch (record->type_index) {
	case TC_RECORD_COMM:
	case TC_RECORD_FORK:
	case TC_RECORD_EXIT:
		change = tc_tasks_apply(&machine->tasks, record);
		if (change.execed)
			tc_space_exec(&((const struct tc_thread *)change.execed)->process->space,
				      ++machine->versions);
		break;
	case TC_RECORD_MMAP:
		apply_mmap(machine, record);
		break;
	case TC_RECORD_KSYMBOL:
		map_in_kernel(machine,
			      tc_binaries_map_symbol(&machine->names.binaries,
						     (const void *)record->payload),
			      0);
		break;
	default:
		break;
	}
	return change;
}

void tc_machine_settle(struct tc_machine *machine)
{
	tc_names_explain(&machine->names);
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

TC_INLINE const struct tc_space *space_of(struct tc_machine *machine, const struct tc_event *event)
{
	return event ? tc_tasks_of(&machine->tasks, event)->process->space : NULL;
}

const struct tc_stack *tc_machine_stack(struct tc_machine *machine, const struct tc_event *event)
{
	return tc_stacks_get(&machine->stacks, event, space_of(machine, event));
}

/* Where the kernel and tasks can have the same addresses, the task's mappings come first. */
static struct tc_location locate(struct tc_machine *machine, const struct tc_space *space,
				 uint64_t address, enum tc_address_use use)
{
	const struct tc_mapping *mapping =
		tc_space_find(space, address - (use == TC_ADDRESS_RETURN));
	bool in_kernel = address >> 63;

	if (!in_kernel && !mapping && !machine->names.finder.arch->kernel_has_top_bit)
		in_kernel = address >= machine->names.kernel.start ||
			    tc_space_find(machine->names.kernel.space, address);
	return (struct tc_location){ address, use, in_kernel, in_kernel ? NULL : mapping,
				     use == TC_ADDRESS_DATA ? tc_space_code_below(space, address)
							    : NULL };
}

const char *tc_machine_symbol(struct tc_machine *machine, const struct tc_event *event,
			      uint64_t address, enum tc_address_use use)
{
	const struct tc_space *space = address >> 63 ? NULL : space_of(machine, event);
	uint64_t key[SYMBOL_KEY_WORDS] = { address, use };

	if (space)
		key[1] |= (use == TC_ADDRESS_DATA ? space->version : space->code_version) << 2;
	const char *name = tc_map_seek_words(&machine->symbols, key, SYMBOL_KEY_WORDS)->value;

	if (tc_likely(name))
		return name;
	const struct tc_location location = locate(machine, space, address, use);

	if (use == TC_ADDRESS_RETURN && location.mapping &&
	    tc_names_weigh(&machine->names, location.mapping, address))
		tc_stacks_forget(&machine->stacks);
	if (machine->symbols.count == MAX_CACHED_SYMBOLS)
		forget_symbols(machine);
	name = tc_names_symbol(&machine->names, &location);
	tc_map_put(&machine->symbols, key, (void *)name);
	return name;
}

const char *tc_machine_mapping(struct tc_machine *machine, const struct tc_event *event,
			       uint64_t address)
{
	const struct tc_location location =
		locate(machine, space_of(machine, event), address, TC_ADDRESS_DATA);

	if (!location.mapping)
		return location.in_kernel ? machine->kernel_text : machine->unknown_text;
	const struct tc_binary *binary = location.mapping->binary;

	if (binary->kind == TC_BINARY_ANONYMOUS && binary->file.path[0] == '/' &&
	    binary->file.path[1] == '/')
		return machine->anonymous_text;
	return binary->file.path;
}

static TC_COLD const char *name_syscall(struct tc_machine *machine, bool is_32_bit, int64_t number)
{
	const struct tc_finder *finder = &machine->names.finder;
	TC_FREED char *name =
		tc_arch_syscall(is_32_bit ? finder->arch->compat : finder->arch, number);

	if (!finder->arch->seccomp_token)
		tc_note(machine->names.notes,
			"system calls are shown by number, as their names on the recorded "
			"architecture (%s) are not known",
			finder->recording->arch[0] ? finder->recording->arch : "not given");
	return name ? tc_pool_text(machine->names.pool, name)
		    : tc_pool_format(machine->names.pool, "%" PRId64, number);
}

/* An x32 task has the addresses of a 32-bit one, but marks the numbers of its calls. */
static const char *name_high_syscall(struct tc_machine *machine, bool is_32_bit, int64_t number)
{
	const uint64_t at = (uint64_t)number - TC_X32_SYSCALL_BIT;

	if (at >= CACHED_SYSCALLS)
		return name_syscall(machine, is_32_bit, number);
	if (!machine->x32_syscalls[at])
		machine->x32_syscalls[at] = name_syscall(machine, false, number);
	return machine->x32_syscalls[at];
}

const char *tc_machine_syscall(struct tc_machine *machine, const struct tc_event *event,
			       int64_t number)
{
	const struct tc_space *space = machine->has_32_bit_tasks ? space_of(machine, event) : NULL;
	const bool is_32_bit = space && space->is_32_bit;
	/* -1 is common: it is what rt_sigreturn exits with. */
	const uint64_t at = (uint64_t)number + 1;

	if (at >= CACHED_SYSCALLS)
		return name_high_syscall(machine, is_32_bit, number);
	const char **name = &machine->syscalls[is_32_bit][at];

	if (tc_unlikely(!*name))
		*name = name_syscall(machine, is_32_bit, number);
	return *name;
}
