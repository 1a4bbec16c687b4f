#include "symbols/cfi.h"

#include "perfdata/format/cursor.h"

#include <dwarf.h>

#define MAX_OPS 64

bool tc_stack_copy_read(const struct tc_stack_copy *stack, uint64_t address, uint64_t *word)
{
	const uint64_t offset = address - stack->start;
	const bool swap = stack->big_endian != TC_HOST_IS_BIG_ENDIAN;

	if (offset >= stack->size_bytes || stack->size_bytes - offset < stack->word_bytes)
		return false;
	*word = stack->word_bytes == sizeof(uint32_t) ? tc_load32(stack->bytes + offset, swap)
						      : tc_load64(stack->bytes + offset, swap);
	return true;
}

static struct tc_cfi_expression keep(struct tc_arena *arena, const Dwarf_Op *ops, size_t count)
{
	return (struct tc_cfi_expression){ tc_arena_copy(arena, ops, count * sizeof *ops),
					   (uint32_t)count };
}

const struct tc_cfi_rule *tc_cfi_compile(Dwarf_Frame *frame, const struct tc_register_set *set,
					 struct tc_arena *arena)
{
	struct tc_cfi_expression registers[TC_MAX_REGISTERS];
	struct tc_cfi_rule rule = { 0 };
	const int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
	Dwarf_Op room[3], *ops;
	size_t count, kept = 0;

	if (return_register < 0 || return_register >= set->count ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 || !count || count > MAX_OPS)
		return NULL;
	rule.return_register = (uint8_t)return_register;
	rule.frame_address = keep(arena, ops, count);
	for (int number = 0; number < set->count; number++) {
		if (dwarf_frame_register(frame, number, room, &ops, &count) != 0 || count > MAX_OPS)
			return NULL;
		/* Other undefined registers count as kept: libdw calls x86-64's rbx undefined. */
		if (!count && ops && number == return_register)
			rule.is_outermost = true;
		if (count) {
			rule.changed |= 1U << number;
			registers[kept++] = keep(arena, ops, count);
		}
	}
	struct tc_cfi_rule *copy = tc_arena_alloc(arena, sizeof rule + kept * sizeof *registers);

	*copy = rule;
	memcpy(copy->registers, registers, kept * sizeof *registers);
	return copy;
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
	for (uint32_t i = 0; i < expression->count; i++)
		if (!perform(run, &expression->ops[i]))
			return false;
	if (run->depth)
		*result = run->values[run->depth - 1];
	return run->depth;
}

bool tc_cfi_step(const struct tc_cfi_rule *rule, const struct tc_register_set *set,
		 const struct tc_stack_copy *stack, struct tc_registers *registers)
{
	const struct tc_registers callee = *registers;
	const struct tc_cfi_expression *expression = rule->registers;
	struct evaluation run;

	run.registers = &callee;
	run.stack = stack;
	run.frame_address = 0;
	if (!evaluate(&run, &rule->frame_address, &run.frame_address))
		return false;
	registers->value[set->stack_pointer] = run.frame_address;
	registers->known |= 1U << set->stack_pointer;
	for (uint32_t left = rule->changed; left; left &= left - 1) {
		const int number = __builtin_ctz(left);
		uint64_t result = 0;
		bool known = evaluate(&run, expression++, &result);

		/* In an epilogue, what was saved below the stack pointer has been popped already.
		 */
		if (known && !run.is_value && result < stack->start &&
		    number != rule->return_register)
			continue;
		if (known && !run.is_value)
			known = tc_stack_copy_read(stack, result, &result);
		registers->value[number] = result;
		registers->known = (registers->known & ~(1U << number)) | (uint32_t)known << number;
	}
	return true;
}
