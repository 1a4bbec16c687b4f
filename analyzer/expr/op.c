/* The simple forms of compiled expressions. Binary operators are in operator.c. */
#include "expr/op.h"

#define MEMO_SET_BITS 8
#define MEMO_WAYS 4
/* Each type of event has its own, and there can be thousands. Later ones share a table. */
#define MEMOS_WITH_OWN_TABLES 64

struct tc_op *tc_op_create(struct tc_expr_world *world, struct tc_op model)
{
	struct tc_op *op = TC_NEW(&world->arena, struct tc_op);

	*op = model;
	op->world = world;
	return op;
}

/* For an op without operands or mask. Thousands of types of event can need the same ones. */
static const struct tc_op *share(struct tc_expr_world *world, struct tc_op model)
{
	const uint64_t hash = (model.load.bias + (uintptr_t)model.data + model.load.offset) * 64 +
			      model.kind * 4ULL + model.form;
	const struct tc_op **op = &world->shared_ops[hash % TC_COUNT_OF(world->shared_ops)];

	if (!*op || (*op)->form != model.form || (*op)->kind != model.kind ||
	    (*op)->load.bias != model.load.bias || (*op)->load.offset != model.load.offset ||
	    (*op)->data != model.data)
		*op = tc_op_create(world, model);
	return *op;
}

static union tc_value run_load(const struct tc_op *op, const struct tc_event *event,
			       const uint64_t *saved)
{
	return (union tc_value){ .u = tc_load(&op->load, event) };
}

const struct tc_op *tc_op_constant(struct tc_expr_world *world, enum tc_kind kind,
				   union tc_value value)
{
	return share(world, (struct tc_op){ TC_OP_LOAD, kind, { .bias = value.u }, run_load });
}

const struct tc_op *tc_op_text(struct tc_expr_world *world, const char *text)
{
	return tc_op_constant(world, TC_KIND_TEXT,
			      (union tc_value){ .text = tc_pool_text(world->pool, text) });
}

const struct tc_op *tc_op_blank(struct tc_expr_world *world, enum tc_kind kind)
{
	union tc_value value = { 0 };

	if (kind == TC_KIND_TEXT)
		value.text = tc_pool_text(world->pool, "");
	else if (!tc_kind_is_number(kind))
		value.stack = tc_pool_stack(world->pool, NULL, 0);
	return tc_op_constant(world, kind, value);
}

const struct tc_op *tc_op_missing(struct tc_expr_world *world, const char *name)
{
	return share(world,
		     (struct tc_op){ TC_OP_MISSING, .data = tc_pool_text(world->pool, name) });
}

static union tc_value run_saved(const struct tc_op *op, const struct tc_event *event,
				const uint64_t *saved)
{
	return (union tc_value){ .u = saved[op->load.offset] };
}

const struct tc_op *tc_op_saved(struct tc_expr_world *world, enum tc_kind kind, uint32_t index)
{
	return share(world, (struct tc_op){ TC_OP_SAVED, kind, { .offset = index }, run_saved });
}

static union tc_value run_variable(const struct tc_op *op, const struct tc_event *event,
				   const uint64_t *saved)
{
	return (union tc_value){ .u = *(const uint64_t *)op->data };
}

const struct tc_op *tc_op_variable(struct tc_expr_world *world, enum tc_kind kind,
				   const uint64_t *word)
{
	return tc_op_create(world,
			    (struct tc_op){ TC_OP_CALL, kind, .run = run_variable, .data = word });
}

struct tc_op *tc_op_load(struct tc_expr_world *world, enum tc_kind kind, uint32_t offset,
			 uint32_t size_bytes, bool is_signed)
{
	const uint64_t mask = UINT64_MAX >> (64 - 8 * size_bytes);
	const uint64_t sign = is_signed && size_bytes < 8 ? mask / 2 + 1 : 0;

	/* On a big-endian host the low bytes of a word are its last. */
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		offset -= 8 - size_bytes;
	return tc_op_create(
		world, (struct tc_op){ TC_OP_LOAD, kind, { mask, sign, -sign, offset }, run_load });
}

/* A slot is the op that filled it, the result, and then the inputs. */
TC_INLINE bool holds(const struct tc_op *op, const uint64_t *slot, const uint64_t *inputs,
		     uint32_t input_count)
{
	bool hit = slot[0] == (uintptr_t)op;

	for (uint32_t i = 0; i < input_count; i++)
		hit &= slot[2 + i] == inputs[i];
	return hit;
}

/* The latest inputs take the first slot, and what it loses goes to those after it. */
static uint64_t recall(const struct tc_op *op, const struct tc_event *event, const uint64_t *saved,
		       uint64_t *slot, const uint64_t *inputs)
{
	const size_t words = 2 + op->operand_count;
	size_t way = 1;

	while (way < MEMO_WAYS && !holds(op, slot + way * words, inputs, op->operand_count))
		way++;
	const uint64_t result =
		way < MEMO_WAYS ? slot[way * words + 1] : tc_eval(op->body, event, saved).u;

	memmove(slot + words, slot, TC_MIN(way, MEMO_WAYS - 1) * words * sizeof *slot);
	slot[0] = (uintptr_t)op;
	memcpy(slot + 2, inputs, op->operand_count * sizeof *inputs);
	return slot[1] = result;
}

TC_INLINE union tc_value memo(const struct tc_op *op, const struct tc_event *event,
			      const uint64_t *saved, uint32_t input_count)
{
	uint64_t inputs[TC_OP_OPERANDS], hash = (uintptr_t)op;

	for (uint32_t i = 0; i < input_count; i++) {
		inputs[i] = tc_eval(op->operands[i], event, saved).u;
		hash = (hash ^ inputs[i]) * 0x9e3779b97f4a7c15U;
	}
	uint64_t *slot = (uint64_t *)op->data +
			 (hash >> (64 - MEMO_SET_BITS)) * MEMO_WAYS * (2 + input_count);

	return (union tc_value){ .u = tc_likely(holds(op, slot, inputs, input_count))
					      ? slot[1]
					      : recall(op, event, saved, slot, inputs) };
}

static union tc_value run_memo_of_one(const struct tc_op *op, const struct tc_event *event,
				      const uint64_t *saved)
{
	return memo(op, event, saved, 1);
}

static union tc_value run_memo(const struct tc_op *op, const struct tc_event *event,
			       const uint64_t *saved)
{
	return memo(op, event, saved, TC_MIN(op->operand_count, TC_OP_OPERANDS));
}

const struct tc_op *tc_op_memo(struct tc_expr_world *world, const struct tc_op *body,
			       const struct tc_op *const *inputs, uint32_t input_count)
{
	/* A constant, such as a glob, tells no two events apart. */
	while (input_count > 1 && tc_op_is_constant(inputs[input_count - 1]))
		input_count--;
	/* An input that is itself remembered is replaced by its own, to save a look-up. */
	if (input_count == 1 && inputs[0]->form == TC_OP_MEMO) {
		input_count = inputs[0]->operand_count;
		inputs = inputs[0]->operands;
	}
	struct tc_op *op = tc_op_create(
		world, (struct tc_op){ TC_OP_MEMO, body->kind,
				       .run = input_count == 1 ? run_memo_of_one : run_memo,
				       .operand_count = input_count, .body = body });

	memcpy(op->operands, inputs, input_count * sizeof *inputs);
	void **table = &world->last_memo_tables[input_count];

	if (world->memo_count++ < MEMOS_WITH_OWN_TABLES || !*table)
		*table = tc_arena_alloc(&world->arena,
					MEMO_WAYS * (2 + input_count) * sizeof(uint64_t)
						<< MEMO_SET_BITS);
	op->data = *table;
	return op;
}

static union tc_value run_choice(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	return tc_eval(op->operands[tc_eval(op->operands[0], event, saved).u ? 1 : 2], event,
		       saved);
}

const struct tc_op *tc_op_choice(struct tc_expr_world *world, const struct tc_op *const parts[3])
{
	if (tc_op_is_constant(parts[0]))
		return parts[parts[0]->load.bias ? 1 : 2];
	const enum tc_kind kind = parts[1]->kind == TC_KIND_INT ? parts[2]->kind : parts[1]->kind;

	return tc_op_create(world, (struct tc_op){ TC_OP_CALL, kind, .run = run_choice,
						   .operands = { parts[0], parts[1], parts[2] } });
}

struct tc_test tc_test_of(const struct tc_op *condition)
{
	const struct tc_op *first = condition, *rest = NULL;

	if (condition && condition->form == TC_OP_BINARY && condition->operation == TC_AND) {
		first = condition->operands[0];
		rest = condition->operands[1];
	}
	if (first && first->form == TC_OP_RANGE)
		return (struct tc_test){ first->load, first->span, rest };
	return (struct tc_test){ .rest = condition };
}
