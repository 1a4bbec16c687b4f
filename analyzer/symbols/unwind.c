#include "symbols/unwind.h"

#include "base/workers.h"
#include "symbols/recent.h"

#include <linux/perf_event.h>

#define WIDTH_BITS 7

/* What a rule says of the return address and the frame pointer, if it `is_brief`. */
struct brief_rule {
	int16_t frame_offset, return_offset;
	int16_t frame_pointer_offset; /* 0 if it is not saved */
	bool is_brief;
	bool from_frame_pointer; /* for code without a rule too: whether it keeps one */
};

/* An address in an executable mapping. */
struct tc_recent_code {
	struct tc_recent_key key;
	const struct tc_cfi_rule *rule; /* or NULL */
	struct brief_rule brief;
};

/* A trail of these ends with one whose stack pointer is UINT64_MAX, and which is not brief. */
struct tc_brief_step {
	uint64_t stack_pointer, pc;
	struct brief_rule rule;
};

static const struct tc_brief_step end_of_trail = { UINT64_MAX };

#define TRAIL_STEPS ((size_t)TC_MAX_UNWOUND_FRAMES + 1)

struct walk {
	struct tc_unwinder *unwinder;
	const struct tc_register_set *set;
	const struct tc_space *space;
	struct tc_stack_copy stack;
	struct tc_registers registers;
	uint64_t pc, context;
	const struct tc_brief_step *earlier; /* the place in the trail of the walk before */
	struct tc_brief_step *trail;
	bool has_pc, is_return_address;
	bool was_brief; /* of the registers, only the stack's two pointers are now right */
};

enum unwind_step {
	STEP_TAKEN,
	STEP_AT_ROOT,
	STEP_LOST,
};

void tc_unwinder_init(struct tc_unwinder *unwinder, struct tc_finder *finder, bool may_load)
{
	*unwinder = (struct tc_unwinder){
		finder, tc_alloc(TC_RECENT_SLOTS, sizeof *unwinder->recent), may_load,
		.trails = tc_alloc(2 * TRAIL_STEPS, sizeof *unwinder->trails)
	};
}

void tc_unwinder_deinit(struct tc_unwinder *unwinder)
{
	free(unwinder->recent);
	free(unwinder->trails);
}

/* False if the unwinder may not load what that takes. */
static bool find_rule(const struct walk *walk, const struct tc_mapping *mapping, uint64_t address,
		      const struct tc_cfi_rule **rule)
{
	const struct tc_unwinder *unwinder = walk->unwinder;
	struct tc_binary *binary = mapping->binary;

	*rule = NULL;
	if (binary->kind != TC_BINARY_FILE)
		return true;
	if (unwinder->may_load)
		tc_binary_search(binary, unwinder->finder);
	if (!binary->searched)
		return false;
	if (!binary->program || binary->refuted ||
	    !tc_program_address(binary->program, tc_mapping_offset(mapping, address), &address))
		return true;
	if (!binary->was_used)
		binary->was_used = true;
	/* The address is about to be named. */
	if (tc_thread_index())
		tc_program_read_ahead(binary->program, address);
	return tc_program_rule(binary->program, address, walk->set, unwinder->may_load, rule);
}

/* NULL for an architecture that cannot be unwound. */
static const struct tc_register_set *registers_of(const struct tc_arch *arch,
						  const struct tc_detail *detail)
{
	return (detail->user_regs_abi == PERF_SAMPLE_REGS_ABI_32 && arch->compat ? arch->compat
										 : arch)
		->registers;
}

/* The recording does not say how wide addresses are, but the task's highest mapping shows it. */
static unsigned address_bits(const struct tc_register_set *set, const struct tc_space *space)
{
	static const uint8_t widths[] = { 36, 39, 42, 47, 48, 52 };

	if (!set->signs_returns || !space || !space->mappings)
		return 8U * set->word_bytes;
	const uint64_t highest = tc_space_at_or_below(space, UINT64_MAX)->end - 1;
	size_t at = 0;

	while (at < TC_COUNT_OF(widths) - 1 && highest >> widths[at])
		at++;
	return widths[at];
}

uint64_t tc_unwind_context(const struct tc_finder *finder, const struct tc_snapshot *snapshot)
{
	const struct tc_register_set *set = registers_of(finder->arch, snapshot->detail);
	const struct tc_space *space = snapshot->space;

	return (space ? space->code_version << 32 : 0) | snapshot->verdicts << WIDTH_BITS |
	       (set ? address_bits(set, space) : 1);
}

static uint64_t address_mask(const struct walk *walk)
{
	return UINT64_MAX >> (64 - walk->context % (1U << WIDTH_BITS));
}

static bool begin_walk(struct walk *walk, struct tc_unwinder *unwinder,
		       const struct tc_snapshot *snapshot)
{
	const struct tc_detail *detail = snapshot->detail;

	*walk = (struct walk){ unwinder, registers_of(unwinder->finder->arch, detail),
			       snapshot->space,
			       .context = tc_unwind_context(unwinder->finder, snapshot) };
	if (!walk->set)
		return false;
	const uint64_t mask = snapshot->register_mask;
	const uint64_t *next = detail->user_regs;
	uint64_t sampled[64];

	for (uint64_t left = mask; left; left &= left - 1)
		sampled[__builtin_ctzll(left)] = *next++;
	for (unsigned number = 0; number < walk->set->count; number++) {
		if (mask >> walk->set->perf_number[number] & 1) {
			walk->registers.value[number] = sampled[walk->set->perf_number[number]];
			walk->registers.known |= 1U << number;
		}
	}
	walk->has_pc = mask >> walk->set->perf_pc & 1;
	walk->pc = walk->has_pc ? sampled[walk->set->perf_pc] : 0;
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
	/* Where calls do not push, the record can be anywhere in its frame: a lower bound. */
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
	return binary->kind == TC_BINARY_ANONYMOUS || tc_starts_with(binary->name, "[vdso");
}

static bool needs_other_registers(const struct tc_cfi_rule *rule, const struct tc_register_set *set)
{
	return rule->expressions || rule->is_signal ||
	       (rule->base_register != set->stack_pointer &&
		rule->base_register != set->frame_pointer);
}

static int32_t saved_at(const struct tc_cfi_rule *rule, unsigned number)
{
	return rule->changed >> number & 1
		       ? rule->offsets[1 + __builtin_popcount(rule->changed & ((1U << number) - 1))]
		       : 0;
}

static void abridge(struct tc_recent_code *code, const struct tc_register_set *set)
{
	const struct tc_cfi_rule *rule = code->rule;

	if (!rule || rule->is_outermost || needs_other_registers(rule, set) ||
	    rule->changed >> set->stack_pointer & 1)
		return;
	code->brief.from_frame_pointer = rule->base_register == set->frame_pointer;
	code->brief.frame_offset = (int16_t)rule->offsets[0];
	code->brief.return_offset = (int16_t)saved_at(rule, rule->return_register);
	code->brief.frame_pointer_offset = (int16_t)saved_at(rule, set->frame_pointer);
	code->brief.is_brief =
		code->brief.frame_offset == rule->offsets[0] && code->brief.return_offset &&
		code->brief.return_offset == saved_at(rule, rule->return_register) &&
		code->brief.frame_pointer_offset == saved_at(rule, set->frame_pointer);
}

/* NULL if no code is there. Valid until the next call. */
static const struct tc_recent_code *code_at(struct walk *walk)
{
	const struct tc_recent_key key = { walk->pc - walk->is_return_address, walk->context };
	struct tc_recent_code *code = &walk->unwinder->recent[tc_recent_slot(key)];

	if (tc_recent_is(code->key, key))
		return code;
	const struct tc_mapping *mapping = tc_space_find(walk->space, key.address);
	const struct tc_cfi_rule *rule;

	if (!mapping || !mapping->executable)
		return NULL;
	if (!find_rule(walk, mapping, key.address, &rule)) {
		walk->unwinder->gave_up = true;
		return NULL;
	}
	*code = (struct tc_recent_code){ key, rule,
					 .brief.from_frame_pointer =
						 keeps_frame_pointer(mapping->binary) };
	abridge(code, walk->set);
	return code;
}

static enum unwind_step take_step(struct walk *walk, const struct tc_recent_code *code)
{
	if (code->rule)
		return follow_rule(walk, code->rule);
	return code->brief.from_frame_pointer ? follow_frame_pointer(walk) : STEP_LOST;
}

/*
 * Passes up to `most` callers by their brief rules, and writes their addresses. It stops before any
 * that is new, has another rule or may be the last. Returns how many it passed.
 */
static unsigned take_brief_steps(struct walk *walk, uint64_t mask, uint64_t *out, unsigned most)
{
	const struct tc_recent_code *recent = walk->unwinder->recent;
	const struct tc_register_set *set = walk->set;
	const struct tc_stack_copy stack = walk->stack;
	const uint64_t context = walk->context;
	uint64_t *value = walk->registers.value;
	uint64_t pc = walk->pc, below = value[set->stack_pointer],
		 record = value[set->frame_pointer];
	const struct tc_brief_step *earlier = walk->earlier;
	struct tc_brief_step *const trail = walk->trail;
	unsigned count = 0;

	if (!most || !walk->is_return_address || !knows(walk, set->stack_pointer) ||
	    !knows(walk, set->frame_pointer))
		return 0;
	for (uint64_t caller; count < most; pc = caller & mask) {
		while (earlier->stack_pointer < below)
			earlier++;
		struct brief_rule rule = earlier->rule;

		/* The outer frames are mostly those of the last sample, and then no load waits for
		 * another. */
		if (tc_unlikely(earlier->pc != pc)) {
			const struct tc_recent_key key = { pc - 1, context };
			const struct tc_recent_code *code = &recent[tc_recent_slot(key)];

			if (!tc_recent_is(code->key, key))
				break;
			rule = code->brief;
		}
		const uint64_t frame =
			(rule.from_frame_pointer ? record : below) + (uint64_t)rule.frame_offset;

		if (!rule.is_brief || frame < below ||
		    !tc_stack_copy_read(&stack, frame + (uint64_t)rule.return_offset, &caller) ||
		    !caller ||
		    (rule.frame_pointer_offset &&
		     !tc_stack_copy_read(&stack, frame + (uint64_t)rule.frame_pointer_offset,
					 &record)))
			break;
		trail[count] = (struct tc_brief_step){ below, pc, rule };
		below = frame;
		out[count++] = pc;
	}
	walk->pc = pc;
	walk->earlier = earlier;
	walk->trail += count;
	*walk->trail = end_of_trail;
	walk->was_brief |= count > 0;
	value[set->stack_pointer] = below;
	value[set->frame_pointer] = record;
	return count;
}

/* False if brief steps have lost a register that a later frame needs, as a signal's does. */
static bool walk_up(struct walk walk, struct tc_chain *chain, bool briefly)
{
	const uint64_t mask = address_mask(&walk);

	for (unsigned depth = 0; depth < TC_MAX_UNWOUND_FRAMES; depth++) {
		const unsigned most = briefly ? TC_MAX_UNWOUND_FRAMES - 1 - depth : 0;

		tc_vec_reserve(&chain->words, chain->words.count + most + 1);
		const unsigned passed =
			take_brief_steps(&walk, mask, chain->words.at + chain->words.count, most);
		const struct tc_recent_code *code = code_at(&walk);
		const struct tc_cfi_rule *rule = code ? code->rule : NULL;

		chain->words.count += passed;
		depth += passed;
		if (!code && depth)
			break;
		if (walk.was_brief && rule && !rule->is_outermost &&
		    needs_other_registers(rule, walk.set))
			return false;
		/* A signal handler returns to the very start of its trampoline. */
		if (!walk.is_return_address || (rule && rule->is_signal))
			tc_vec_push(&chain->words, (uint64_t)PERF_CONTEXT_USER);
		tc_vec_push(&chain->words, walk.pc);

		const enum unwind_step step = code ? take_step(&walk, code) : STEP_LOST;

		if (step == STEP_AT_ROOT)
			return true;
		if (step == STEP_LOST)
			break;
		walk.pc &= mask;
	}
	tc_vec_push(&chain->words, TC_CHAIN_TRUNCATED);
	return true;
}

bool tc_unwind(struct tc_unwinder *unwinder, const struct tc_snapshot *snapshot,
	       struct tc_chain *chain)
{
	const size_t before = chain->words.count;
	struct walk walk;

	if (!begin_walk(&walk, unwinder, snapshot) || !walk.has_pc)
		return false;
	walk.earlier = unwinder->trail_context == walk.context
			       ? unwinder->trails + unwinder->last_trail * TRAIL_STEPS
			       : &end_of_trail;
	unwinder->last_trail = !unwinder->last_trail;
	unwinder->trail_context = walk.context;
	walk.trail = unwinder->trails + unwinder->last_trail * TRAIL_STEPS;
	*walk.trail = end_of_trail;
	if (walk_up(walk, chain, true))
		return true;
	chain->words.count = before;
	return walk_up(walk, chain, false);
}

uint64_t tc_unwind_leaf_caller(struct tc_unwinder *unwinder, const struct tc_snapshot *snapshot,
			       uint64_t pc)
{
	struct walk walk;

	if (!begin_walk(&walk, unwinder, snapshot) || !walk.set->link ||
	    !knows(&walk, walk.set->link))
		return 0;
	walk.pc = pc;
	const struct tc_recent_code *code = code_at(&walk);
	const struct tc_cfi_rule *rule = code ? code->rule : NULL;

	if (!rule || rule->is_outermost || rule->return_register != walk.set->link ||
	    (rule->changed >> walk.set->link & 1))
		return 0;
	return walk.registers.value[walk.set->link] & address_mask(&walk);
}
