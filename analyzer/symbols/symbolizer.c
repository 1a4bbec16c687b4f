#include "symbols/symbolizer.h"

#include "machine/state.h"
#include "symbols/foresight.h"
#include "symbols/verdicts.h"

#define SYMBOL_KEY_WORDS 2
#define MAX_CACHED_SYMBOLS ((size_t)1 << 18)

struct symbolizer {
	struct tc_machine machine; /* first, and every machine is in one of these */
	struct tc_symbol_options options;
	struct tc_names names;
	struct tc_stacks stacks;
	struct tc_foresight foresight;
	struct tc_map symbols; /* by address, use and the version of the address space */
	const char *kernel_text, *anonymous_text, *unknown_text;
};

TC_INLINE struct symbolizer *symbolizer_of(struct tc_machine *machine)
{
	return (struct symbolizer *)machine;
}

struct tc_error *tc_machine_create_from(const struct tc_recording *recording,
					const struct tc_trace_extras *extras,
					const struct tc_symbol_options *options,
					struct tc_pool *pool, struct tc_notes *notes,
					struct tc_machine **machine)
{
	struct symbolizer *self = tc_alloc(1, sizeof *self);
	TC_AUTO(tc_machine) struct tc_machine *made = &self->machine;

	tc_machine_init(made, recording, extras, pool, notes);
	self->options = *options;
	self->kernel_text = tc_pool_text(pool, "[kernel]");
	self->anonymous_text = tc_pool_text(pool, "[anon]");
	self->unknown_text = tc_pool_text(pool, "[unknown]");
	tc_map_init(&self->symbols, SYMBOL_KEY_WORDS);
	TC_TRY(tc_names_init(&self->names, recording, extras, &self->options, pool, notes));
	tc_stacks_init(&self->stacks, &self->names);
	*machine = TC_TAKE(made);
	return NULL;
}

struct tc_error *tc_machine_create(const struct tc_trace *trace,
				   const struct tc_symbol_options *options, struct tc_pool *pool,
				   struct tc_notes *notes, struct tc_machine **machine)
{
	TC_TRY(tc_machine_create_from(tc_trace_recording(trace), tc_trace_extras(trace), options,
				      pool, notes, machine));
	symbolizer_of(*machine)->names.kernel.trace = trace;
	return NULL;
}

void tc_machine_destroy(struct tc_machine *machine)
{
	struct symbolizer *self = symbolizer_of(machine);

	if (!self)
		return;
	tc_foresight_deinit(&self->foresight);
	tc_stacks_deinit(&self->stacks);
	tc_names_deinit(&self->names);
	tc_map_deinit(&self->symbols);
	tc_machine_deinit(machine);
	free(self);
}

static void map_in_kernel(struct symbolizer *self, struct tc_mapping mapping, uint64_t file_offset)
{
	tc_kernel_map(&self->names.kernel, &mapping, file_offset, ++self->machine.versions);
	tc_names_forget(&self->names);
	tc_stacks_forget(&self->stacks);
	tc_map_empty(&self->symbols);
}

static void apply_mmap(struct symbolizer *self, const struct tc_event *record)
{
	const struct tc_mmap_record *mmap = (const void *)record->payload;
	const struct tc_mapping mapping = tc_binaries_map(&self->names.binaries, mmap);

	tc_machine_apply_mmap(&self->machine, record, &mapping);
	if (mmap->in_kernel)
		map_in_kernel(self, mapping, mmap->file_offset);
}

struct tc_task_change tc_machine_apply(struct tc_machine *machine, const struct tc_event *record)
{
	struct symbolizer *self = symbolizer_of(machine);

	if (record->type_index == TC_RECORD_COMM || record->type_index == TC_RECORD_FORK ||
	    record->type_index == TC_RECORD_EXIT)
		return tc_machine_apply_task(machine, record);
	if (record->type_index == TC_RECORD_MMAP)
		apply_mmap(self, record);
	else if (record->type_index == TC_RECORD_KSYMBOL)
		map_in_kernel(self,
			      tc_binaries_map_symbol(&self->names.binaries,
						     (const void *)record->payload),
			      0);
	return (struct tc_task_change){ 0 };
}

bool tc_machine_judge_files(struct tc_machine *machine)
{
	return tc_names_judge_files(&symbolizer_of(machine)->names);
}

void tc_machine_settle(struct tc_machine *machine)
{
	tc_names_explain(&symbolizer_of(machine)->names);
}

struct tc_owners *tc_machine_owners(struct tc_machine *machine)
{
	return &symbolizer_of(machine)->names.owners;
}

void tc_machine_prepare(void *machine, struct tc_event *sample, size_t room_bytes)
{
	tc_chains_build_ahead(&symbolizer_of(machine)->stacks.chains, sample, room_bytes);
}

bool tc_machine_has_many_stacks(struct tc_machine *machine)
{
	return tc_stacks_are_many(&symbolizer_of(machine)->stacks);
}

const struct tc_stack *tc_machine_foresee(struct tc_machine *machine, const struct tc_event *event)
{
	struct symbolizer *self = symbolizer_of(machine);
	const struct tc_thread *thread = event ? tc_tasks_known(&machine->tasks, event) : NULL;

	return tc_foresee(&self->foresight, &self->stacks, thread ? event : NULL,
			  thread ? thread->process->space : NULL);
}

const struct tc_stack *tc_machine_stack(struct tc_machine *machine, const struct tc_event *event)
{
	return tc_stacks_get(&symbolizer_of(machine)->stacks, event,
			     tc_machine_space(machine, event), false);
}

const struct tc_stack *tc_machine_code_stack(struct tc_machine *machine,
					     const struct tc_event *event)
{
	return tc_stacks_get(&symbolizer_of(machine)->stacks, event,
			     tc_machine_space(machine, event), true);
}

struct tc_code tc_machine_code(struct tc_machine *machine, const char *frame)
{
	return tc_names_code(&symbolizer_of(machine)->names, frame);
}

const char *tc_machine_demangle(struct tc_machine *machine, const char *symbol)
{
	return tc_names_readable(symbolizer_of(machine)->names.pool, symbol);
}

/* Where the kernel and tasks can have the same addresses, the task's mappings come first. */
static struct tc_location locate(const struct symbolizer *self, const struct tc_space *space,
				 uint64_t address, enum tc_address_use use)
{
	const struct tc_mapping *mapping =
		tc_space_find(space, address - (use == TC_ADDRESS_RETURN));
	bool in_kernel = address >> 63;

	if (!in_kernel && !mapping && !self->machine.arch->kernel_has_top_bit)
		in_kernel = address >= self->names.kernel.start ||
			    tc_space_find(self->names.kernel.space, address);
	return (struct tc_location){ address, use, in_kernel, in_kernel ? NULL : mapping,
				     use == TC_ADDRESS_DATA ? tc_space_code_below(space, address)
							    : NULL };
}

static TC_COLD const char *learn_symbol(struct symbolizer *self, const struct tc_space *space,
					uint64_t address, enum tc_address_use use, uint64_t context)
{
	const struct tc_location location = locate(self, space, address, use);

	if (use == TC_ADDRESS_RETURN && location.mapping &&
	    tc_names_verify_return(&self->names, location.mapping, address))
		tc_stacks_verdict_changed(&self->stacks);
	if (self->symbols.count == MAX_CACHED_SYMBOLS)
		tc_map_empty(&self->symbols);
	const char *name = tc_names_symbol(&self->names, &location);

	/* A site that no stack has may be an owner all the same. */
	if (use == TC_ADDRESS_RETURN && location.mapping && self->names.owners.wanted)
		tc_names_site(&self->names, &location);
	tc_map_put(&self->symbols, (const uint64_t[]){ address, context }, (void *)name);
	return name;
}

const char *tc_machine_symbol(struct tc_machine *machine, const struct tc_event *event,
			      uint64_t address, enum tc_address_use use)
{
	struct symbolizer *self = symbolizer_of(machine);
	const struct tc_space *space = address >> 63 ? NULL : tc_machine_space(machine, event);
	uint64_t key[SYMBOL_KEY_WORDS] = { address, use };

	if (space)
		key[1] |= (use == TC_ADDRESS_DATA ? space->version : space->code_version) << 2;
	const char *name = tc_map_seek_words(&self->symbols, key, SYMBOL_KEY_WORDS)->value;

	return tc_likely(name) ? name : learn_symbol(self, space, address, use, key[1]);
}

const char *tc_machine_skipped_frame(struct tc_machine *machine, const struct tc_event *event)
{
	struct symbolizer *self = symbolizer_of(machine);
	const struct tc_detail *detail = tc_event_detail(event);
	const uint32_t leaf = tc_user_part(detail) + 1;

	if (detail->user_regs_abi || detail->branch_count || leaf + 1 >= detail->chain_depth)
		return NULL;
	const struct tc_space *space = tc_machine_space(machine, event);
	const struct tc_mapping *callee = tc_space_find(space, detail->chain[leaf]);
	const struct tc_location caller =
		locate(self, space, detail->chain[leaf + 1], TC_ADDRESS_RETURN);

	return callee && callee->binary->is_runtime && caller.mapping &&
			       !caller.mapping->binary->is_runtime
		       ? tc_names_callee(&self->names, caller)
		       : NULL;
}

const char *tc_machine_mapping(struct tc_machine *machine, const struct tc_event *event,
			       uint64_t address)
{
	const struct symbolizer *self = symbolizer_of(machine);
	const struct tc_location location =
		locate(self, tc_machine_space(machine, event), address, TC_ADDRESS_DATA);

	if (!location.mapping)
		return location.in_kernel ? self->kernel_text : self->unknown_text;
	const struct tc_binary *binary = location.mapping->binary;

	if (binary->kind == TC_BINARY_ANONYMOUS && binary->file.path[0] == '/' &&
	    binary->file.path[1] == '/')
		return self->anonymous_text;
	return binary->file.path;
}
