/* One recipe paired for one impl on one timeline. The engine's own files share this. */
#ifndef TC_ENGINE_ANALYSIS_H
#define TC_ENGINE_ANALYSIS_H

#include "engine/selection.h"
#include "recipe/events.h"

#include <tracecat/tree.h>

/* The user's or the recipe's, the impl's, the key, and the two stages. */
#define TC_MAX_GROUPS (TC_MAX_TERMS + TC_MAX_KEY_PARTS + 2)

/* An open start. It keeps only the values that will be needed. */
struct tc_start {
	struct tc_start
		*next; /* the one below it in a stack; in a queue, a ring from newest to oldest */
	/* If rows are settled at the start, its own if it is selected. Else see `group_at`. */
	struct tc_row *row;
	int32_t cpu;
	uint16_t binding;
	bool withdrawn;
	bool nested;	  /* a part of another start's time, so it makes no pair */
	uint64_t saved[]; /* the time; what its binding saves; then see struct tc_start_layout */
};

/* Indexes into `saved`, or 0 for what this analysis does not keep. */
struct tc_start_layout {
	uint32_t match;	 /* and next to it, a filter of the matches from here down */
	uint32_t origin; /* the first start of a chain that is whole so far */
	uint32_t own;
	size_t size_bytes;
};

struct tc_stamp {
	uint64_t time_ns;
	int32_t cpu;
};

struct tc_task_slot {
	void *starts;
	const struct tc_life *life;
	struct tc_row *last_row;
	/* The rest is for --dup alternate. */
	struct tc_stamp last; /* of the latest end or cancel */
	bool last_was_end;
	enum tc_fate doubted_fate; /* unless an end turns out to lack a start */
	void *rival;		   /* a second start; the next end decides between the two */
	struct tc_start *doubted;
	uint64_t doubted_end_ns; /* of the first end after it, or 0 */
};

enum tc_key_form {
	TC_KEY_TASK,  /* one task, which needs no hashing: its serial is the index */
	TC_KEY_FIELD, /* one plain number that is read straight from the event */
	TC_KEY_ANY,
};

/* From one stage to the next: the open starts, by key. */
struct tc_leg {
	uint32_t key_parts;
	enum tc_identity identities[TC_MAX_KEY_PARTS];
	enum tc_key_form key_form;
	bool by_cpu;
	TC_VEC(struct tc_task_slot) tasks;
	struct tc_map map;
	struct tc_map last_orphans; /* to a struct tc_stamp */
	uint64_t starts, closed, orphans;
};

enum tc_step {
	TC_STEP_CLOSE, /* a sample closes, then cancels, then opens */
	TC_STEP_CANCEL,
	TC_STEP_OPEN,
	TC_STEP_SAMPLE,
};

/* A value that a start works out and keeps, for the part of an expression that is its alone. */
struct tc_saved_value {
	const struct tc_node *node;
	const struct tc_op *op; /* reads it back; or a constant, or missing */
};

/* One type of event in one role on one leg. */
struct tc_binding {
	struct tc_test filter;
	/* Where a start saves its pair's whole group, or 0. It notes that row, if it exists. */
	uint32_t group_at;
	/* Copies of what a key that is one task needs, to shorten the chain of loads. */
	uint32_t tid_offset;
	const struct tc_task_cache *tasks;
	const struct tc_op *key[TC_MAX_KEY_PARTS];
	struct tc_leg *leg;
	struct tc_analysis *analysis;
	TC_VEC(const struct tc_op *) saves; /* fill saved[1] and on */
	const struct tc_op *match, *size;
	const struct tc_binding
		*earlier;	/* for samples: another rule for this type, which has first pick */
	struct tc_plan **plans; /* of an end: by the index of the start's binding */
	struct tc_plan *lone_plan;    /* without the other half */
	struct tc_plan *opening_plan; /* for the start while its event is at hand */
	uint32_t index;
	enum tc_step step;
	uint32_t leg_index;
	struct tc_match event;
	const char *event_name; /* as rows show it */
	struct tc_terms key_terms;
	TC_VEC(struct tc_saved_value) saved_values;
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

/* The expressions, compiled for one start and one end, either of which may be absent. */
struct tc_plan {
	const struct tc_event_type *start_type, *end_type;
	struct tc_row *row; /* once known, if the group is constant */
	bool constant_group;
	bool takes_noted_row;	   /* its group is the one at the start's `group_at` */
	const struct tc_op *value; /* NULL for elapsed time */
	const struct tc_op *ops[]; /* by expression */
};

/* What a tc_pair is part of. */
struct tc_live_pair {
	struct tc_pair pair;
	struct tc_plan *plan;
	const struct tc_event *event; /* never NULL */
	const uint64_t *saved;
	struct tc_row **last_row; /* of the pairs on its key; or NULL */
};

struct tc_consumer {
	const struct tc_impl *impl;
	void *state;
	bool begun;
};

struct tc_accounts {
	int64_t paired, ignored, orphan_ends, chains, unselected, unselected_ends;
	int64_t by_fate[TC_FATE_SKEWED + 1];
	int64_t open_across_loss, longest_across_loss_ns, oldest_open_ns;
	int64_t reordered, longest_skewed_ns, mismatched;
};

struct tc_analysis {
	struct tc_run *run;
	const struct tc_request *request;
	struct tc_recipe *recipe;
	TC_VEC(struct tc_consumer) consumers;		      /* the impl, then its observers */
	void (*two)(void *state, const struct tc_pair *pair); /* tells them all */
	void *two_state;
	enum tc_dup dup;
	bool rows_at_start, keep_lossy;
	bool misses_ends;
	bool unasked;	      /* one of all the recipes that fit, so not shown if it saw nothing */
	bool tells_remaining; /* some consumer has that hook, so such starts need rows */

	struct tc_leg *legs;
	uint32_t leg_count;
	TC_VEC(struct tc_binding *) bindings;
	struct tc_start_layout layout;
	struct tc_start *spare_starts;
	struct tc_lost_returns *lost_returns; /* or NULL */

	/* From the pair that a middle stage has just closed, to the start that it opens. */
	struct tc_start *carried_origin[TC_MAX_STAGES];
	uint64_t carried_position[TC_MAX_STAGES], carried_size[TC_MAX_STAGES + 1];
	struct tc_want size;
	bool carries_size;

	/* In this order: the groups, the selectors, the value if any, and the wants. */
	TC_VEC(struct tc_expression) expressions;
	uint32_t group_count, selector_count;
	struct tc_selection selection;
	TC_VEC(struct tc_column) group_columns;
	enum tc_kind unit;
	struct tc_want final, exempt;
	const struct tc_event *nested_event; /* the one being handled, if a `nested` rule took it */

	struct tc_tree *rows;
	struct tc_map row_by_group;
	struct tc_row *new_row; /* scratch */

	const char *table_name; /* of its first table, which those with a suffix follow */
	struct tc_accounts accounts;
	struct tc_arena arena;
};

/* Takes the recipe. The analysis gets no events until it is connected. */
struct tc_error *tc_analysis_create(struct tc_run *run, const struct tc_request *request,
				    struct tc_recipe *recipe, const struct tc_matches *matches,
				    struct tc_analysis **out);
void tc_analysis_destroy(struct tc_analysis *analysis);
TC_DEFINE_AUTO(tc_analysis)
struct tc_row *tc_analysis_add_row(struct tc_analysis *analysis, const union tc_value *group);
/* Whether a start could take a later end than its own, which fired on a CPU not recorded. */
bool tc_analysis_needs_pinning(const struct tc_analysis *analysis);

/* accounts.c */
void tc_accounts_add_facts(const struct tc_analysis *analysis, struct tc_table *table);
void tc_accounts_add_notes(struct tc_analysis *analysis);

/* bind.c: the legs, and the bindings with their filters and keys. */
struct tc_error *tc_analysis_bind(struct tc_analysis *analysis, const struct tc_matches *matches);
const struct tc_binding *tc_first_binding(const struct tc_analysis *analysis,
					  const struct tc_leg *leg, enum tc_step step);
/* For expressions on one event, with the names that its rule adds. */
struct tc_scope tc_binding_scope(const struct tc_binding *binding);
bool tc_binding_has_name(const struct tc_binding *binding, const char *name);
/* The error for a name that neither has. `other` may be NULL. */
struct tc_error *tc_explain_missing_name(const char *name, const struct tc_binding *binding,
					 const struct tc_binding *other);

/* plan.c */
/* Checks the expression against every binding, finds its kind, and appends it. */
struct tc_error *tc_analysis_add_expression(struct tc_analysis *analysis,
					    struct tc_expression expression);
/* After the last expression: decides what each start saves. */
struct tc_error *tc_analysis_lay_out_starts(struct tc_analysis *analysis);
/* Made when first needed. After a fault, which the run keeps, the plan gives blanks. */
struct tc_plan *tc_plan_create(const struct tc_binding *start, const struct tc_binding *end,
			       bool start_at_hand);

/* matcher.c */
void tc_matcher_connect(struct tc_analysis *analysis);

#endif
