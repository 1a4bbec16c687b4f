#include "symbols/unwind.h"

#include "symbols/cfi.h"

#include <linux/perf_event.h>

#define RULE_KEY_WORDS 2

/* In the cache, for a place that has no rule. */
static const struct tc_cfi_rule no_rule;

struct walk {
	struct tc_unwinder *unwinder;
	const struct tc_register_set *set;
	const struct tc_space *space;
	struct tc_stack_copy stack;
	struct tc_registers registers;
	uint64_t pc;
	bool is_return_address;
};

enum unwind_step {
	STEP_TAKEN,
	STEP_AT_ROOT,
	STEP_LOST,
};

void tc_unwinder_init(struct tc_unwinder *unwinder, struct tc_finder *finder)
{
	*unwinder = (struct tc_unwinder){ .finder = finder };
	tc_map_init(&unwinder->rules, RULE_KEY_WORDS);
}

void tc_unwinder_deinit(struct tc_unwinder *unwinder)
{
	tc_map_deinit(&unwinder->rules);
	tc_arena_deinit(&unwinder->arena);
}

static const struct tc_cfi_rule *read_rule(struct walk *walk, struct tc_binary *binary,
					   uint64_t offset)
{
	uint64_t address;

	tc_binary_search(binary, walk->unwinder->finder);
	if (!binary->program || !tc_program_address(binary->program, offset, &address))
		return NULL;
	TC_FREED Dwarf_Frame *frame = tc_program_frame(binary->program, address);

	return frame ? tc_cfi_compile(frame, walk->set, &walk->unwinder->arena) : NULL;
}

static const struct tc_cfi_rule *rule_at(struct walk *walk, const struct tc_mapping *mapping,
					 uint64_t address)
{
	if (mapping->binary->kind != TC_BINARY_FILE || tc_binary_is_refuted(mapping->binary))
		return NULL;
	struct tc_map *rules = &walk->unwinder->rules;
	const uint64_t offset = tc_mapping_offset(mapping, address);
	const uint64_t key[RULE_KEY_WORDS] = {
		(uintptr_t)mapping->binary | (walk->set->word_bytes == 4), offset
	};
	struct tc_map_slot *slot = tc_map_seek_words(rules, key, RULE_KEY_WORDS);
	const struct tc_cfi_rule *rule = slot->value;

	if (!rule) {
		rule = read_rule(walk, mapping->binary, offset);
		tc_map_fill(rules, slot, key, (void *)(rule ? rule : &no_rule));
	}
	return rule == &no_rule ? NULL : rule;
}

static bool sampled_register(const struct tc_snapshot *snapshot, unsigned bit, uint64_t *value)
{
	const uint64_t mask = snapshot->register_mask;

	if (!(mask >> bit & 1))
		return false;
	*value = snapshot->detail
			 ->user_regs[__builtin_popcountll(mask & (((uint64_t)1 << bit) - 1))];
	return true;
}

static bool begin_walk(struct walk *walk, struct tc_unwinder *unwinder,
		       const struct tc_snapshot *snapshot)
{
	const struct tc_detail *detail = snapshot->detail;
	const struct tc_arch *arch = unwinder->finder->arch;

	if (detail->user_regs_abi == PERF_SAMPLE_REGS_ABI_32 && arch->compat)
		arch = arch->compat;
	*walk = (struct walk){ unwinder, arch->registers, snapshot->space };
	if (!walk->set)
		return false;
	for (unsigned number = 0; number < walk->set->count; number++)
		if (sampled_register(snapshot, walk->set->perf_number[number],
				     &walk->registers.value[number]))
			walk->registers.known |= 1U << number;
	walk->stack = (struct tc_stack_copy){
		.start = walk->registers.value[walk->set->stack_pointer],
		.bytes = detail->user_stack,
		.size_bytes = detail->user_stack_bytes,
		.word_bytes = walk->set->word_bytes,
		.big_endian = unwinder->finder->recording->big_endian,
	};
	return true;
}

static bool knows(const struct walk *walk, unsigned number)
{
	return walk->registers.known >> number & 1;
}

static enum unwind_step follow_frame_pointer(struct walk *walk)
{
	const struct tc_register_set *set = walk->set;
	uint64_t *value = walk->registers.value;
	const uint64_t record = value[set->frame_pointer];

	if (!knows(walk, set->frame_pointer) || record < value[set->stack_pointer] ||
	    !tc_stack_copy_read(&walk->stack, record + set->word_bytes, &walk->pc) ||
	    !tc_stack_copy_read(&walk->stack, record, &value[set->frame_pointer]))
		return STEP_LOST;
	value[set->stack_pointer] = record + 2 * set->word_bytes;
	/* Where calls do not push, the record can be anywhere in its frame: that is a lower bound.
	 */
	walk->registers.known =
		1U << set->frame_pointer | (set->link ? 0 : 1U << set->stack_pointer);
	walk->is_return_address = true;
	return STEP_TAKEN;
}

static enum unwind_step follow_rule(struct walk *walk, const struct tc_cfi_rule *rule)
{
	const unsigned stack_pointer = walk->set->stack_pointer;
	const uint64_t below = walk->registers.value[stack_pointer];
	const bool returns_to_itself =
		walk->is_return_address && !(rule->changed >> rule->return_register & 1);

	if (rule->is_outermost)
		return STEP_AT_ROOT;
	if (!tc_cfi_step(rule, walk->set, &walk->stack, &walk->registers))
		return knows(walk, stack_pointer) ? STEP_LOST : follow_frame_pointer(walk);
	if (!knows(walk, rule->return_register) || returns_to_itself ||
	    (!rule->is_signal && walk->registers.value[stack_pointer] < below))
		return STEP_LOST;
	walk->pc = walk->registers.value[rule->return_register];
	walk->is_return_address = !rule->is_signal;
	return walk->pc ? STEP_TAKEN : STEP_AT_ROOT;
}

/* In a file that is missing, the frame pointer could skip callers with no sign of it. */
static bool keeps_frame_pointer(const struct tc_binary *binary)
{
	return binary->kind == TC_BINARY_ANONYMOUS || strncmp(binary->name, "[vdso", 5) == 0;
}

static const struct tc_mapping *code_at(const struct walk *walk)
{
	const struct tc_mapping *mapping =
		tc_space_find(walk->space, walk->pc - walk->is_return_address);

	return mapping && mapping->executable ? mapping : NULL;
}

/* The recording does not say how wide addresses are, but the task's highest mapping shows it. */
static uint64_t without_signature(const struct walk *walk, uint64_t address)
{
	static const uint8_t widths[] = { 36, 39, 42, 47, 48, 52 };

	if (!walk->set->signs_returns)
		return walk->set->word_bytes == 4 ? (uint32_t)address : address;
	const uint64_t highest = walk->space->mappings.at[0].end - 1;
	size_t at = 0;

	while (at < TC_COUNT_OF(widths) - 1 && highest >> widths[at])
		at++;
	return address & (((uint64_t)1 << widths[at]) - 1);
}

static enum unwind_step take_step(struct walk *walk, const struct tc_mapping *mapping,
				  const struct tc_cfi_rule *rule)
{
	if (rule)
		return follow_rule(walk, rule);
	return keeps_frame_pointer(mapping->binary) ? follow_frame_pointer(walk) : STEP_LOST;
}

bool tc_unwind(struct tc_unwinder *unwinder, const struct tc_snapshot *snapshot,
	       struct tc_chain *chain)
{
	struct walk walk;

	if (!begin_walk(&walk, unwinder, snapshot) ||
	    !sampled_register(snapshot, walk.set->perf_pc, &walk.pc))
		return false;
	for (unsigned depth = 0; depth < TC_MAX_UNWOUND_FRAMES; depth++) {
		const struct tc_mapping *mapping = code_at(&walk);

		if (!mapping && depth)
			break;
		const struct tc_cfi_rule *rule =
			mapping ? rule_at(&walk, mapping, walk.pc - walk.is_return_address) : NULL;

		/* A signal handler returns to the very start of its trampoline. */
		if (!walk.is_return_address || (rule && rule->is_signal))
			tc_vec_push(&chain->words, (uint64_t)PERF_CONTEXT_USER);
		tc_vec_push(&chain->words, walk.pc);

		const enum unwind_step step = mapping ? take_step(&walk, mapping, rule) : STEP_LOST;

		if (step == STEP_AT_ROOT)
			return true;
		if (step == STEP_LOST)
			break;
		walk.pc = without_signature(&walk, walk.pc);
	}
	tc_vec_push(&chain->words, TC_CHAIN_TRUNCATED);
	return true;
}

uint64_t tc_unwind_leaf_caller(struct tc_unwinder *unwinder, const struct tc_snapshot *snapshot,
			       uint64_t pc)
{
	struct walk walk;

	if (!begin_walk(&walk, unwinder, snapshot) || !walk.set->link ||
	    !knows(&walk, walk.set->link))
		return 0;
	walk.pc = pc;
	const struct tc_mapping *mapping = code_at(&walk);
	const struct tc_cfi_rule *rule = mapping ? rule_at(&walk, mapping, pc) : NULL;

	if (!rule || rule->is_outermost || rule->return_register != walk.set->link ||
	    (rule->changed >> walk.set->link & 1))
		return 0;
	return without_signature(&walk, walk.registers.value[walk.set->link]);
}
