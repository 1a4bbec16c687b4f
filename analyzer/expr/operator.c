/* Binary operators: their meaning, the kinds that they take and give, and their folding. */
#include "expr/op.h"

static bool is_comparison(enum tc_operator operation)
{
	return operation >= TC_EQUAL && operation <= TC_GREATER_OR_EQUAL;
}

static bool has_frame(const struct tc_stack *stack, const char *glob)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	for (uint32_t i = 0; i < frames.count; i++)
		if (fnmatch(glob, tc_frame(frames, i), 0) == 0)
			return true;
	return false;
}

/* Nothing traps: dividing by zero gives 0, and so does shifting every bit out. */
TC_INLINE uint64_t apply(const struct tc_op *op, union tc_value a, union tc_value b)
{
	const uint64_t flip = op->is_signed ? (uint64_t)INT64_MIN : 0;

	switch (op->operation) {
	case TC_OR:
		return a.u || b.u;
	case TC_AND:
		return a.u && b.u;
	case TC_EQUAL:
		return a.u == b.u;
	case TC_UNEQUAL:
		return a.u != b.u;
	case TC_LESS:
		return (a.u ^ flip) < (b.u ^ flip);
	case TC_LESS_OR_EQUAL:
		return (a.u ^ flip) <= (b.u ^ flip);
	case TC_GREATER:
		return (a.u ^ flip) > (b.u ^ flip);
	case TC_GREATER_OR_EQUAL:
		return (a.u ^ flip) >= (b.u ^ flip);
	case TC_GLOB:
		return op->operands[0]->kind == TC_KIND_TEXT ? fnmatch(b.text, a.text, 0) == 0
							     : has_frame(a.stack, b.text);
	case TC_BIT_OR:
		return a.u | b.u;
	case TC_BIT_XOR:
		return a.u ^ b.u;
	case TC_BIT_AND:
		return a.u & b.u;
	case TC_SHIFT_LEFT:
		return b.u < 64 ? a.u << b.u : 0;
	case TC_SHIFT_RIGHT:
		return flip ? (uint64_t)(a.i >> TC_MIN(b.u, 63)) : b.u < 64 ? a.u >> b.u : 0;
	case TC_ADD:
		return a.u + b.u;
	case TC_SUBTRACT:
		return a.u - b.u;
	case TC_MULTIPLY:
		return a.u * b.u;
	case TC_DIVIDE:
		return !b.u ? 0 : !flip ? a.u / b.u : b.i == -1 ? -a.u : (uint64_t)(a.i / b.i);
	case TC_REMAINDER:
		return !b.u ? 0 : !flip ? a.u % b.u : b.i == -1 ? 0 : (uint64_t)(a.i % b.i);
	}
	return 0;
}

static union tc_value run_binary(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	return (union tc_value){ .u = apply(op, tc_eval(op->operands[0], event, saved),
					    tc_eval(op->operands[1], event, saved)) };
}

static union tc_value run_logic(const struct tc_op *op, const struct tc_event *event,
				const uint64_t *saved)
{
	const bool first = tc_eval(op->operands[0], event, saved).u;

	if (first == (op->operation == TC_OR))
		return (union tc_value){ .u = first };
	return (union tc_value){ .u = tc_eval(op->operands[1], event, saved).u != 0 };
}

static union tc_value run_range(const struct tc_op *op, const struct tc_event *event,
				const uint64_t *saved)
{
	return (union tc_value){ .u = tc_load(&op->load, event) <= op->span };
}

/* Every comparison with a constant asks whether a value lies in a range, which may wrap around. */
static const struct tc_op *as_range(const struct tc_op *op)
{
	const uint64_t constant = op->operands[1]->load.bias;
	const uint64_t least = op->is_signed ? (uint64_t)INT64_MIN : 0;
	const enum tc_operator operation = op->operation;
	const bool below = operation == TC_LESS || operation == TC_LESS_OR_EQUAL;
	const bool above = operation == TC_GREATER || operation == TC_GREATER_OR_EQUAL;
	const bool strict =
		operation == TC_LESS || operation == TC_GREATER || operation == TC_UNEQUAL;
	const uint64_t low = below ? least : constant + strict;
	const uint64_t high = above ? least - 1 : constant - strict;
	struct tc_load load = op->operands[0]->load;

	if (strict && high - low == UINT64_MAX)
		return tc_op_blank(op->world, TC_KIND_INT);
	load.bias -= low;
	return tc_op_create(op->world, (struct tc_op){ TC_OP_RANGE, TC_KIND_INT, load, run_range,
						       .span = high - low });
}

static enum tc_kind result_kind(enum tc_operator operation, const struct tc_op *left,
				const struct tc_op *right)
{
	const enum tc_kind a = left->kind;
	/* A mask written in hex does not make a small number an address. */
	const enum tc_kind b =
		tc_op_is_constant(right) && tc_kind_is_unsigned(right->kind) ? a : right->kind;

	if (operation <= TC_GLOB)
		return TC_KIND_INT;
	if (operation == TC_SUBTRACT && a == TC_KIND_TIME && b == TC_KIND_TIME)
		return TC_KIND_DURATION;
	if (operation == TC_SUBTRACT && tc_kind_is_unsigned(b) && !tc_op_is_constant(right))
		return TC_KIND_INT;
	if (operation == TC_SUBTRACT && a == TC_KIND_UINT)
		return TC_KIND_INT;
	if (operation == TC_DIVIDE && (b == TC_KIND_DURATION || b == TC_KIND_BYTES))
		return TC_KIND_INT;
	if (operation == TC_REMAINDER && a == TC_KIND_TIME)
		return TC_KIND_DURATION;
	return a == TC_KIND_INT && operation != TC_SHIFT_RIGHT ? b : a;
}

/* Unsigned fields often hold negative numbers; asking "< 0" or "== -1" shows that this one does. */
static bool works_signed(enum tc_operator operation, const struct tc_op *left,
			 const struct tc_op *right)
{
	if (!tc_op_is_constant(right))
		return !tc_kind_is_unsigned(left->kind) && !tc_kind_is_unsigned(right->kind);
	const int64_t constant = (int64_t)right->load.bias;

	if (tc_kind_is_unsigned(right->kind) && constant < 0)
		return false;
	return !tc_kind_is_unsigned(left->kind) || (is_comparison(operation) && constant < 0) ||
	       (!constant && (operation == TC_LESS || operation == TC_GREATER_OR_EQUAL));
}

static struct tc_error *check_kinds(enum tc_operator operation, enum tc_kind a, enum tc_kind b)
{
	if (operation == TC_GLOB)
		return !tc_kind_is_number(a) && b == TC_KIND_TEXT
			       ? NULL
			       : tc_fail_usage(
					 "~ matches a text or a stack against a quoted pattern");
	if (operation == TC_EQUAL || operation == TC_UNEQUAL)
		return tc_kinds_agree(a, b)
			       ? NULL
			       : tc_fail_usage("a text cannot be compared with a number");
	return tc_kind_is_number(a) && tc_kind_is_number(b)
		       ? NULL
		       : tc_fail_usage("texts take only ==, != and ~");
}

static enum tc_operator mirrored(enum tc_operator comparison)
{
	static const enum tc_operator mirrors[] = {
		[TC_EQUAL] = TC_EQUAL,	[TC_UNEQUAL] = TC_UNEQUAL,
		[TC_LESS] = TC_GREATER, [TC_LESS_OR_EQUAL] = TC_GREATER_OR_EQUAL,
		[TC_GREATER] = TC_LESS, [TC_GREATER_OR_EQUAL] = TC_LESS_OR_EQUAL,
	};

	return mirrors[comparison];
}

/* As in C, -1 equals a narrow unsigned field that has every bit set. */
static const struct tc_op *narrowed(const struct tc_op *constant, const struct tc_op *field)
{
	const union tc_value value = { .u = constant->load.bias };

	if (field->form != TC_OP_LOAD || !field->load.mask || field->load.sign ||
	    constant->kind != TC_KIND_INT || value.i >= 0)
		return constant;
	return tc_op_constant(constant->world, TC_KIND_INT,
			      (union tc_value){ .u = value.u & field->load.mask });
}

struct tc_error *tc_op_binary(struct tc_expr_world *world, enum tc_operator operation,
			      const struct tc_op *left, const struct tc_op *right,
			      const struct tc_op **out)
{
	TC_TRY(check_kinds(operation, left->kind, right->kind));
	if (is_comparison(operation) && tc_op_is_constant(left) && !tc_op_is_constant(right))
		return tc_op_binary(world, mirrored(operation), right, left, out);
	if (tc_op_is_constant(right) && (operation == TC_EQUAL || operation == TC_UNEQUAL))
		right = narrowed(right, left);
	const struct tc_op *op = tc_op_create(
		world, (struct tc_op){ TC_OP_BINARY, result_kind(operation, left, right),
				       .run = operation <= TC_AND ? run_logic : run_binary,
				       .operands = { left, right }, .operation = operation,
				       .is_signed = works_signed(operation, left, right) });
	const bool by_constant = tc_op_is_constant(right);

	if (by_constant && tc_op_is_constant(left))
		op = tc_op_constant(world, op->kind, op->run(op, &(struct tc_event){ 0 }, NULL));
	else if (by_constant && left->form == TC_OP_LOAD && is_comparison(operation))
		op = as_range(op);
	else if (by_constant && (operation == TC_GLOB || left->form == TC_OP_MEMO))
		op = tc_op_memo(world, op, &left, 1);
	*out = op;
	return NULL;
}
