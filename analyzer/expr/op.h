/*
 * Compiled expressions. A field, a constant, or a comparison of the two is a load and a little
 * arithmetic with no branch on the data; anything else is a tree of small functions.
 */
#ifndef TC_EXPR_OP_H
#define TC_EXPR_OP_H

#include "base/pool.h"
#include "expr/syntax.h"
#include "symbols/symbolizer.h"

#define TC_TEXT_CACHE_SLOTS 1024
#define TC_SHARED_OP_SLOTS 1021
#define TC_OP_OPERANDS 4

/* What the expressions of one timeline share. Start from zeros, with the first three set. */
struct tc_expr_world {
	const struct tc_recording *recording;
	struct tc_machine *machine;
	struct tc_pool *pool;
	struct tc_arena arena;
	bool reads_owners;
	/* Short strings, such as task names, by their raw bytes. */
	struct tc_cached_text {
		uint64_t words[2];
		const char *text;
	} texts[TC_TEXT_CACHE_SLOTS];
	const struct tc_op *shared_ops[TC_SHARED_OP_SLOTS];
	size_t memo_count;
	void *last_memo_tables[TC_OP_OPERANDS + 1]; /* by the number of inputs */
};

/* Reads ((the word at `offset` in the event & mask) ^ sign) + bias. */
struct tc_load {
	uint64_t mask, sign, bias;
	uint32_t offset;
};

enum tc_op_form {
	TC_OP_LOAD,    /* a constant too, with no mask */
	TC_OP_SAVED,   /* the word that the start saved at load.offset */
	TC_OP_RANGE,   /* whether the load is at most `span` */
	TC_OP_MEMO,    /* `body`, remembered by the values of the operands */
	TC_OP_BINARY,  /* `operation` on two operands */
	TC_OP_CALL,    /* anything else */
	TC_OP_MISSING, /* needs the name in `data`, which is not there; cannot be evaluated */
};

/* What a number identifies. As a key, it stands for that thing's tc_life. */
enum tc_identity {
	TC_IDENTITY_NONE,
	TC_IDENTITY_CPU,
	TC_IDENTITY_TASK,
	TC_IDENTITY_PROCESS,
	TC_IDENTITY_IMAGE,
};

struct tc_op;
typedef union tc_value tc_op_run(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved);

struct tc_op {
	enum tc_op_form form;
	enum tc_kind kind;
	struct tc_load load;
	tc_op_run *run;
	const struct tc_op *operands[TC_OP_OPERANDS];
	uint32_t operand_count;
	enum tc_identity identity;
	enum tc_operator operation;
	bool is_signed;
	uint64_t span;
	const struct tc_op *body;
	const void *data;
	struct tc_expr_world *world;
};

TC_INLINE uint64_t tc_load(const struct tc_load *load, const struct tc_event *event)
{
	uint64_t word;

	memcpy(&word, (const char *)event + load->offset, sizeof word);
	return ((word & load->mask) ^ load->sign) + load->bias;
}

/* `event` is never NULL, even where the expression does not read it. */
TC_INLINE union tc_value tc_eval(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	if (op->form == TC_OP_LOAD)
		return (union tc_value){ .u = tc_load(&op->load, event) };
	if (op->form == TC_OP_SAVED && saved)
		return (union tc_value){ .u = saved[op->load.offset] };
	return op->run(op, event, saved);
}

static inline bool tc_op_is_constant(const struct tc_op *op)
{
	return op->form == TC_OP_LOAD && !op->load.mask;
}

static inline bool tc_op_is_missing(const struct tc_op *op)
{
	return op->form == TC_OP_MISSING;
}

/* Whether one column or key can hold values of both kinds. */
static inline bool tc_kinds_agree(enum tc_kind a, enum tc_kind b)
{
	return a == b || (tc_kind_is_number(a) && tc_kind_is_number(b));
}

/* A condition on one event, with its first comparison pulled out. */
struct tc_test {
	struct tc_load load;
	uint64_t span;
	const struct tc_op *rest; /* or NULL */
};

/* NULL gives a test that always holds. */
struct tc_test tc_test_of(const struct tc_op *condition);

TC_INLINE bool tc_test_holds(const struct tc_test *test, const struct tc_event *event)
{
	return (!test->load.mask || tc_load(&test->load, event) <= test->span) &&
	       (!test->rest || test->rest->run(test->rest, event, NULL).u);
}

/* All of these live in the world's arena. */
struct tc_op *tc_op_create(struct tc_expr_world *world, struct tc_op model);
const struct tc_op *tc_op_constant(struct tc_expr_world *world, enum tc_kind kind,
				   union tc_value value);
const struct tc_op *tc_op_text(struct tc_expr_world *world, const char *text);
/* 0, "" or a stack with no frames. */
const struct tc_op *tc_op_blank(struct tc_expr_world *world, enum tc_kind kind);
const struct tc_op *tc_op_missing(struct tc_expr_world *world, const char *name);
const struct tc_op *tc_op_saved(struct tc_expr_world *world, enum tc_kind kind, uint32_t index);
/* Reads `*word` each time. */
const struct tc_op *tc_op_variable(struct tc_expr_world *world, enum tc_kind kind,
				   const uint64_t *word);
/* A number of 1 to 8 bytes, at an offset from the start of the tc_event. */
struct tc_op *tc_op_load(struct tc_expr_world *world, enum tc_kind kind, uint32_t offset,
			 uint32_t size_bytes, bool is_signed);
/* `body` must depend on nothing but the inputs, of which there are at most TC_OP_OPERANDS. */
const struct tc_op *tc_op_memo(struct tc_expr_world *world, const struct tc_op *body,
			       const struct tc_op *const *inputs, uint32_t input_count);
const struct tc_op *tc_op_choice(struct tc_expr_world *world, const struct tc_op *const parts[3]);
/* Checks the operands' kinds, and folds what it can. */
struct tc_error *tc_op_binary(struct tc_expr_world *world, enum tc_operator operation,
			      const struct tc_op *left, const struct tc_op *right,
			      const struct tc_op **out);

#endif
