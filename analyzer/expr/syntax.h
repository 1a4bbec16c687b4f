/*
 * The syntax of expressions: the C-like ones that users type, and those in the kernel's print
 * formats. Trees are constant and live in the caller's arena.
 */
#ifndef TC_EXPR_SYNTAX_H
#define TC_EXPR_SYNTAX_H

#include "base/base.h"

#include <tracecat/value.h>

#define TC_EXPR_MAX_DEPTH 128
#define TC_EXPR_MAX_NODES 1024 /* of a user's expression, with its names written out */

enum tc_operator {
	TC_OR,
	TC_AND,
	TC_EQUAL,
	TC_UNEQUAL,
	TC_LESS,
	TC_LESS_OR_EQUAL,
	TC_GREATER,
	TC_GREATER_OR_EQUAL,
	TC_GLOB,
	TC_BIT_OR,
	TC_BIT_XOR,
	TC_BIT_AND,
	TC_SHIFT_LEFT,
	TC_SHIFT_RIGHT,
	TC_ADD,
	TC_SUBTRACT,
	TC_MULTIPLY,
	TC_DIVIDE,
	TC_REMAINDER,
};

enum tc_node_type {
	TC_NODE_NUMBER,
	TC_NODE_STRING,
	TC_NODE_NAME,
	TC_NODE_ELEMENT, /* a name with one operand, its index */
	TC_NODE_BINARY,	 /* unary operators are written as these */
	TC_NODE_CHOICE,	 /* a ? b : c */
	TC_NODE_CALL,
	TC_NODE_BRACES, /* { 1, "S" }, in print formats */
};

enum tc_side {
	TC_SIDE_BARE,
	TC_SIDE_START,
	TC_SIDE_END,
	TC_SIDE_SUBJECT,
};

struct tc_node {
	enum tc_node_type type;
	enum tc_operator operation;
	enum tc_side side;
	enum tc_kind kind; /* of a number */
	uint64_t number;
	const char *text; /* a string's content, or the name of a field or function */
	const struct tc_node *const *operands;
	uint32_t operand_count;
	uint32_t depth, size; /* of the tree from here, in nodes */
};

enum tc_dialect {
	TC_DIALECT_USER,
	TC_DIALECT_KERNEL, /* REC->field, casts, braces */
};

struct tc_error *tc_parse(const char *text, enum tc_dialect dialect, struct tc_arena *arena,
			  const struct tc_node **tree);

/* A copy of `model` over these operands. */
const struct tc_node *tc_node_create(struct tc_arena *arena, struct tc_node model,
				     const struct tc_node *const *operands, size_t count);
struct tc_error *tc_node_check_limits(const struct tc_node *node, enum tc_dialect dialect);

static inline bool tc_node_is_name(const struct tc_node *node)
{
	return node->type == TC_NODE_NAME || node->type == TC_NODE_ELEMENT;
}

struct tc_texts {
	const char **at;
	size_t count;
};

/* Cuts at each separator outside quotes and brackets, and trims blanks. There is at least one. */
struct tc_texts tc_split(const char *text, char separator, struct tc_arena *arena);
/* For "NAME = VALUE": NAME, with `*value` set to the rest. Otherwise NULL. */
const char *tc_split_assignment(const char *text, struct tc_arena *arena, const char **value);

/* cgroup(TID) */
static inline const struct tc_node *tc_node_cgroup_of(const struct tc_node *tid,
						      struct tc_arena *arena)
{
	return tc_node_create(arena, (struct tc_node){ .type = TC_NODE_CALL, .text = "cgroup" },
			      &tid, 1);
}

#endif
