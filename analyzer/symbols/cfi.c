#include "symbols/cfi.h"

#include <dwarf.h>

#define MAX_OPS 64

struct tc_cfi_expression {
	const Dwarf_Op *ops;
	size_t count;
};

static bool fits_offset(Dwarf_Word number, int32_t *offset)
{
	*offset = (int32_t)number;
	return (Dwarf_Word)*offset == number;
}

static bool is_at_register(struct tc_cfi_expression frame, uint8_t *number, int32_t *offset)
{
	*number = (uint8_t)frame.ops->number;
	return frame.count == 1 && frame.ops->atom == DW_OP_bregx &&
	       frame.ops->number < TC_MAX_REGISTERS && fits_offset(frame.ops->number2, offset);
}

static bool is_in_frame(struct tc_cfi_expression place, int32_t *offset)
{
	return place.count == 2 && place.ops[0].atom == DW_OP_call_frame_cfa &&
	       place.ops[1].atom == DW_OP_plus_uconst && fits_offset(place.ops[1].number, offset);
}

/* libdw says that the caller's stack pointer is the frame's address, as every step assumes. */
static bool is_frame_address(struct tc_cfi_expression value)
{
	return value.count == 2 && value.ops[0].atom == DW_OP_call_frame_cfa &&
	       value.ops[1].atom == DW_OP_stack_value;
}

static const struct tc_cfi_rule *keep(const struct tc_cfi_rule *head,
				      struct tc_cfi_expression *parts, size_t count,
				      struct tc_arena *arena)
{
	struct tc_cfi_rule *rule =
		tc_arena_alloc(arena, sizeof *rule + count * sizeof *rule->offsets);

	*rule = *head;
	bool is_plain = is_at_register(parts[0], &rule->base_register, &rule->offsets[0]);

	for (size_t i = 1; i < count; i++)
		is_plain &= is_in_frame(parts[i], &rule->offsets[i]);
	if (is_plain)
		return rule;
	for (size_t i = 0; i < count; i++)
		parts[i].ops =
			tc_arena_copy(arena, parts[i].ops, parts[i].count * sizeof(Dwarf_Op));
	rule->expressions = tc_arena_copy(arena, parts, count * sizeof *parts);
	return rule;
}

const struct tc_cfi_rule *tc_cfi_compile(Dwarf_Frame *frame, const struct tc_register_set *set,
					 struct tc_arena *arena)
{
	struct tc_cfi_expression parts[1 + TC_MAX_REGISTERS];
	struct tc_cfi_rule rule = { 0 };
	const int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
	Dwarf_Op room[TC_MAX_REGISTERS][3], *ops;
	size_t count, kept = 0;

	if (return_register < 0 || return_register >= set->count ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 || !count || count > MAX_OPS)
		return NULL;
	rule.return_register = (uint8_t)return_register;
	parts[kept++] = (struct tc_cfi_expression){ ops, count };
	for (int number = 0; number < set->count; number++) {
		if (dwarf_frame_register(frame, number, room[number], &ops, &count) != 0 ||
		    count > MAX_OPS)
			return NULL;
		const struct tc_cfi_expression part = { ops, count };

		/* Other undefined registers count as kept: libdw calls x86-64's rbx undefined. */
		if (!count && ops && number == return_register)
			rule.is_outermost = true;
		if (count && !(number == set->stack_pointer && is_frame_address(part))) {
			rule.changed |= 1U << number;
			parts[kept++] = part;
		}
	}
	return keep(&rule, parts, kept, arena);
}

struct evaluation {
	const struct tc_registers *registers;
	const struct tc_stack_copy *stack;
	uint64_t frame_address;
	uint64_t values[MAX_OPS];
	uint32_t depth;
	bool is_value; /* the result is the register itself, not where it was saved */
};

static bool push(struct evaluation *run, uint64_t value)
{
	run->values[run->depth++] = value;
	return true;
}

static bool push_register(struct evaluation *run, uint64_t number, uint64_t offset)
{
	return number < TC_MAX_REGISTERS && (run->registers->known >> number & 1) &&
	       push(run, run->registers->value[number] + offset);
}

static bool combine(struct evaluation *run, uint8_t atom)
{
	if (run->depth < 2)
		return false;
	const uint64_t right = run->values[--run->depth];
	const uint64_t left = run->values[--run->depth];

	switch (atom) {
	case DW_OP_plus:
		return push(run, left + right);
	case DW_OP_minus:
		return push(run, left - right);
	case DW_OP_mul:
		return push(run, left * right);
	case DW_OP_and:
		return push(run, left & right);
	case DW_OP_shl:
		return push(run, right < 64 ? left << right : 0);
	case DW_OP_ge:
		return push(run, (int64_t)left >= (int64_t)right);
	default:
		return false;
	}
}

/* The operations that compilers, linkers and hand-written assembly use for frames. */
static bool perform(struct evaluation *run, const Dwarf_Op *op)
{
	uint64_t *top = run->depth ? &run->values[run->depth - 1] : NULL;

	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(run, run->frame_address);
	case DW_OP_plus_uconst:
		return top && (*top += op->number, true);
	case DW_OP_bregx:
		return push_register(run, op->number, op->number2);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(run, op->atom - DW_OP_breg0, op->number);
	case DW_OP_regx:
		run->is_value = true;
		return push_register(run, op->number, 0);
	case DW_OP_stack_value:
		return run->is_value = true;
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(run, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(run, op->number);
	case DW_OP_deref:
		return top && tc_stack_copy_read(run->stack, *top, top);
	case DW_OP_drop:
		return top && run->depth--;
	default:
		return combine(run, op->atom);
	}
}

static bool evaluate(struct evaluation *run, const struct tc_cfi_expression *expression,
		     uint64_t *result)
{
	run->depth = 0;
	run->is_value = false;
	for (size_t i = 0; i < expression->count; i++)
		if (!perform(run, &expression->ops[i]))
			return false;
	if (run->depth)
		*result = run->values[run->depth - 1];
	return run->depth;
}

TC_INLINE void set_register(struct tc_registers *registers, int number, uint64_t value, bool known)
{
	registers->value[number] = value;
	registers->known = (registers->known & ~(1U << number)) | (uint32_t)known << number;
}

TC_INLINE void restore(const struct tc_cfi_rule *rule, const struct tc_stack_copy *stack,
		       struct tc_registers *registers, int number, uint64_t place)
{
	/* In an epilogue, what was saved below the stack pointer has been popped already. */
	if (place < stack->start && number != rule->return_register)
		return;
	const bool known = tc_stack_copy_read(stack, place, &place);

	set_register(registers, number, place, known);
}

static TC_COLD bool step_by_expressions(const struct tc_cfi_rule *rule, int stack_pointer,
					const struct tc_stack_copy *stack,
					struct tc_registers *registers)
{
	const struct tc_registers callee = *registers;
	const struct tc_cfi_expression *expression = rule->expressions;
	struct evaluation run = { &callee, stack };

	if (!evaluate(&run, expression++, &run.frame_address))
		return false;
	set_register(registers, stack_pointer, run.frame_address, true);
	for (uint32_t left = rule->changed; left; left &= left - 1) {
		uint64_t result = 0;
		const bool known = evaluate(&run, expression++, &result);

		if (known && !run.is_value)
			restore(rule, stack, registers, __builtin_ctz(left), result);
		else
			set_register(registers, __builtin_ctz(left), result, known);
	}
	return true;
}

bool tc_cfi_step(const struct tc_cfi_rule *rule, const struct tc_register_set *set,
		 const struct tc_stack_copy *stack, struct tc_registers *registers)
{
	if (rule->expressions)
		return step_by_expressions(rule, set->stack_pointer, stack, registers);
	if (!(registers->known >> rule->base_register & 1))
		return false;
	/* A copy, which the compiler can keep in registers. */
	const struct tc_stack_copy own = *stack;
	const int32_t *offset = rule->offsets;
	const uint64_t frame_address = registers->value[rule->base_register] + (uint64_t)*offset++;

	set_register(registers, set->stack_pointer, frame_address, true);
	for (uint32_t left = rule->changed; left; left &= left - 1)
		restore(rule, &own, registers, __builtin_ctz(left),
			frame_address + (uint64_t)*offset++);
	return true;
}
