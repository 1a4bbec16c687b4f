#include "symbols/verdicts.h"

#include "base/pool.h"
#include "perfdata/stream/reader.h"

/* So many return addresses settle the verdict on a file. */
#define MAX_VERIFIED 256
/* One address in a wrong file follows a call by chance about one time in ten. */
#define FEWEST_FITS 2
/* Runtimes make up return addresses at, or just past, the start of a function. */
#define MADE_UP_RETURN_BYTES 4

enum tc_return_sort tc_sort_of_return(struct tc_program *program, uint64_t offset)
{
	const enum tc_call_sign sign = tc_program_call_before(program, offset);
	struct tc_frame_row row = { 0 };
	uint64_t address;

	if (sign != TC_CALL_NONE)
		return sign == TC_CALL_BEFORE ? TC_RETURN_FROM_CALL : TC_RETURN_UNKNOWN;
	if (!tc_program_address(program, offset, &address))
		return TC_RETURN_IMPOSSIBLE;
	const struct tc_symbol *symbol = tc_symtab_cover(tc_program_symbols(program), address);
	const bool has_cfi = tc_program_frame(program, address, &row);

	if (has_cfi && !row.is_signal && (symbol ? symbol->start : row.start) == address)
		return TC_RETURN_FUNCTION_POINTER;
	return row.is_signal || (symbol && address - symbol->start <= MADE_UP_RETURN_BYTES)
		       ? TC_RETURN_MADE_UP
		       : TC_RETURN_IMPOSSIBLE;
}

/*
 * In the right file nearly all return addresses follow a call; in another build few do. Frame
 * pointers can stray into data, so a single misfit does not outweigh a build-id.
 */
static bool is_other_build(const struct tc_binary *binary)
{
	const bool is_likely = binary->file.id_is_listed && !binary->file.path_is_shared;

	return binary->misfits * 3 > binary->fits && binary->misfits > is_likely;
}

bool tc_names_verify_return(struct tc_names *names, const struct tc_mapping *mapping,
			    uint64_t address)
{
	struct tc_binary *binary = mapping->binary;
	const uint64_t offset = tc_mapping_offset(mapping, address);
	const uint64_t key[] = { (uintptr_t)binary, offset };

	tc_binary_search(binary, &names->finder);
	if (!binary->file.unproven || !binary->program || !mapping->executable || binary->verdict ||
	    binary->verified == MAX_VERIFIED || tc_map_get(&names->verified, key))
		return false;
	const enum tc_return_sort sort = tc_sort_of_return(binary->program, offset);

	tc_map_put(&names->verified, key, binary);
	binary->verified++;
	binary->fits += sort == TC_RETURN_FROM_CALL;
	binary->misfits += sort == TC_RETURN_IMPOSSIBLE;
	if (binary->refuted == is_other_build(binary))
		return false;
	binary->refuted = !binary->refuted;
	binary->was_refuted = true;
	tc_names_forget(names);
	return true;
}

static struct tc_file_verdict *verdict_on(struct tc_file_verdicts *verdicts,
					  const struct tc_binary *binary)
{
	tc_vec_reserve(verdicts, binary->index + 1UL);
	return &verdicts->at[binary->index];
}

/* Containers of one image have the same inode, each on a device of its own. */
static bool may_differ(const struct tc_file_identity *a, const struct tc_file_identity *b)
{
	return a->inode != b->inode || (a->inode_generation && b->inode_generation &&
					a->inode_generation != b->inode_generation);
}

static void mark_twins(const struct tc_binaries *binaries, struct tc_file_verdicts *verdicts)
{
	struct lookalikes {
		const struct tc_file_identity *first;
		bool differ;
	};
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_map_deinit) struct tc_map by_looks;

	tc_map_init(&by_looks, 3);
	for (int pass = 0; pass < 2; pass++)
		tc_vec_for(binary, &binaries->all) {
			const struct tc_file_identity *file = &(*binary)->file;
			const uint64_t key[] = { (uintptr_t)file->path, file->code_offset,
						 file->code_bytes };
			struct lookalikes *all = tc_map_ensure(&by_looks, key, &arena, sizeof *all);

			all->differ |= all->first && may_differ(all->first, file);
			/* What perf found running has no generation. */
			all->first = all->first && all->first->inode_generation ? all->first : file;
			verdict_on(verdicts, *binary)->has_twin |= all->differ && file->code_bytes;
		}
}

/* A file that nothing speaks for or against stays unjudged, since a later pass may see more. */
static void judge(struct tc_binary *binary, struct tc_file_verdict *verdict)
{
	if (!verdict->is)
		verdict->is = is_other_build(binary)	    ? TC_FILE_OTHER_BUILD
			      : binary->fits >= FEWEST_FITS ? TC_FILE_FITS
			      : verdict->has_twin	    ? TC_FILE_UNPROVEN
							    : TC_FILE_UNJUDGED;
	binary->verdict = verdict->is;
	binary->refuted = verdict->is > TC_FILE_FITS;
}

bool tc_names_judge_files(struct tc_names *names)
{
	struct tc_file_verdicts *verdicts = names->options->verdicts;
	bool misnamed = false;

	names->judged_files = true;
	mark_twins(&names->binaries, verdicts);
	tc_vec_for(each, &names->binaries.all) {
		struct tc_binary *binary = *each;

		if (!binary->program || !binary->file.unproven || binary->verdict)
			continue;
		judge(binary, verdict_on(verdicts, binary));
		misnamed |= binary->verdict &&
			    (binary->refuted ? binary->was_used : binary->was_refuted);
	}
	return misnamed;
}

struct file_trial {
	struct tc_machine *machine;
	const struct tc_recording *recording;
	const struct tc_field **returns; /* by type: a return probe's address, or NULL */
};

static bool try_event(void *context, const struct tc_event *event)
{
	const struct file_trial *trial = context;

	if (event->type_index >= TC_RECORD_FIRST) {
		tc_machine_apply(trial->machine, event);
		return true;
	}
	const struct tc_field *field = trial->returns[event->type_index];

	if (field)
		tc_machine_symbol(trial->machine, event, (uint64_t)tc_field_number(field, event, 0),
				  TC_ADDRESS_RETURN);
	if (trial->recording->types[event->type_index]->has & TC_HAS_STACKS)
		tc_machine_stack(trial->machine, event);
	return true;
}

/* Takes every return address on a machine of its own, for the verdicts alone. */
static struct tc_error *try_files(const struct tc_trace *trace, struct tc_symbol_options options)
{
	const struct tc_recording *recording = tc_trace_recording(trace);
	TC_FREED uint8_t *delivery = tc_alloc(recording->type_count, sizeof *delivery);
	TC_FREED const struct tc_field **returns = tc_alloc(recording->type_count, sizeof *returns);
	TC_DEFER(tc_notes_deinit) struct tc_notes unused = { 0 };
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	struct tc_read_plan plan = *TC_TAKE(options.trial);
	TC_AUTO(tc_machine) struct tc_machine *machine = NULL;

	options.no_inline = options.no_kernel = true;
	options.lines = false;
	TC_TRY(tc_machine_create(trace, &options, pool, &unused, &machine));
	for (uint32_t i = 0; i < recording->type_count; i++) {
		returns[i] = tc_type_field(recording->types[i], "__probe_ret_ip");
		if (returns[i] || recording->types[i]->has & TC_HAS_STACKS)
			delivery[i] = TC_DELIVER_DETAIL;
	}
	plan.delivery = delivery;
	plan.prepare = tc_machine_prepare;
	plan.context = machine;
	TC_TRY(tc_trace_visit(trace, &plan, try_event,
			      &(struct file_trial){ machine, recording, returns }));
	tc_machine_judge_files(machine);
	return NULL;
}

void tc_names_apply_verdict(void *context, struct tc_binary *binary)
{
	struct tc_names *names = context;
	const struct tc_symbol_options *options = names->options;

	if (!options->verdicts || !binary->file.unproven)
		return;
	if (options->trial && !names->tried_files && !verdict_on(options->verdicts, binary)->is) {
		names->tried_files = true;
		/* The analysis meets the same damage, and reports it. */
		tc_error_destroy(try_files(names->kernel.trace, *options));
	}
	if (options->trial || names->judged_files || verdict_on(options->verdicts, binary)->is)
		judge(binary, verdict_on(options->verdicts, binary));
}
