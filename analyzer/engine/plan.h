/*
 * A recipe and a request, compiled against one recording: which events open and close starts, under
 * which keys, and what is read from each pair. It is complete before the first event.
 */
#ifndef TC_ENGINE_PLAN_H
#define TC_ENGINE_PLAN_H

#include "engine/run.h"
#include "engine/selection.h"

/* Indexes into a start's `saved`, or 0 for what this plan does not keep. */
struct tc_start_layout {
	uint32_t match;	 /* and next to it, a filter of the matches from here down */
	uint32_t origin; /* the first start of a chain that is whole so far */
	uint32_t own;
	size_t size_bytes;
};

enum tc_key_form {
	TC_KEY_TASK,  /* one task, which needs no hashing: its serial is the index */
	TC_KEY_FIELD, /* one plain number that is read straight from the event */
	TC_KEY_ANY,
};

/* The key of one leg, which runs from one stage to the next. */
struct tc_leg_key {
	uint32_t parts;
	enum tc_identity identities[TC_KEY_PARTS];
	enum tc_key_form form;
	bool by_cpu;
};

enum tc_expression_use {
	TC_USE_GROUP,
	TC_USE_SELECT,
	TC_USE_VALUE,
	TC_USE_NEED,
	TC_USE_WANT, /* may be missing */
	TC_USE_RARE, /* seldom asked for, so a start saves its operands, and does not work it out */
	TC_USE_WANT_AT_OPEN,
};

/* An expression over a pair. */
struct tc_expression {
	const char *name;
	const struct tc_node *tree;
	enum tc_expression_use use;
	enum tc_selector selector; /* TC_SELECTORS for --where */
	enum tc_kind kind;
	bool known; /* some event has given it a kind */
};

/* What a count or note line keeps in each open start. The first is its saved[1], and so on. */
struct tc_mark {
	const char *name;
	const struct tc_op *blank; /* the value until an event marks it */
};

struct tc_plan {
	struct tc_run *run;
	const struct tc_request *request;
	struct tc_recipe *recipe;
	enum tc_dup dup;
	bool rows_at_start, keep_lossy, misses_ends;
	bool tells_remaining, tells_orphans; /* some consumer has that hook */

	struct tc_leg_key *keys;
	uint32_t leg_count;
	TC_VEC(struct tc_binding *) bindings;
	TC_VEC(struct tc_mark) marks;
	struct tc_start_layout layout;

	/* In this order: the groups, the selectors, the value if any, and the wants. */
	TC_VEC(struct tc_expression) expressions;
	uint32_t group_count, selector_count;
	struct tc_selection selection;
	TC_VEC(struct tc_column) group_columns;
	enum tc_kind unit;
	struct tc_want final, exempt, size;
	bool carries_size, reads_lifetime;
	uint64_t lifetime_ns;	      /* of the start at hand */
	const uint64_t *carried_size; /* the matcher's, where later legs read `size` */
	struct tc_arena arena;
};

/* Compiles the members up to `recipe`, which it then owns. Deinit is needed after a failure too. */
struct tc_error *tc_plan_compile(struct tc_plan *plan, const struct tc_matches *matches);
void tc_plan_deinit(struct tc_plan *plan);
struct tc_error *tc_plan_want(struct tc_plan *plan, const char *expression,
			      enum tc_expression_use use, struct tc_want *want);
struct tc_key_shape tc_plan_key_shape(const struct tc_plan *plan);
/* Whether a start could take a later end than its own, which fired on a CPU not recorded. */
bool tc_plan_needs_pinning(const struct tc_plan *plan);

#endif
