/*
 * The call tree that call and call-delay share: one node for each path of functions, and at each
 * node the calls of each row. Work and memory for a call do not depend on its depth.
 */
#ifndef TC_CALL_TREE_H
#define TC_CALL_TREE_H

#include <tracecat/tracecat.h>

/* From this depth on, recursion is folded whether or not the user asked. */
#define TC_CALL_FOLD_DEPTH 128

struct tc_function {
	const char *name;  /* as its events have it */
	const char *shown; /* demangled, once the tree is settled */
	bool in_kernel;
	/* Sets of functions, a bit for each. Past 64 they share bits, which only hides doubts. */
	uint64_t bit;
	uint64_t callees; /* seen within a call of this one that went on to return */
	int64_t returned, abandoned;
	int64_t nested; /* entered while an earlier call of it was open */
};

/* The calls of one row at one node. */
struct tc_calls {
	struct tc_call_node *node;
	const struct tc_row *row;
	int64_t entries, abandoned, open, recursive;
	uint64_t self_ns;
	/* Time in calls that returned, less that in deeper ones of this node or function. */
	uint64_t node_ns, function_ns;
	struct tc_hist times;
	/* How long the calls without a time may have taken: all, and those that called nothing. */
	struct tc_hist unfinished, unfinished_last;
};

struct tc_call_node {
	struct tc_call_node *parent; /* NULL for the root, which has no function */
	struct tc_function *function;
	uint32_t depth;
	struct tc_call_edge *last_edge;
	struct tc_calls *last_calls;
	/* Set by tc_call_tree_settle. */
	bool doubtful; /* its calls may have been over while they seemed open */
	const struct tc_stack *path;
};

/* An open call's place among those of its thread that must not count the same time twice. */
struct tc_nesting {
	struct tc_nesting *outer;
	uint64_t inner_ns;
};

/* An open call: the impl's bytes in a start. */
struct tc_frame {
	struct tc_call_node *node;
	struct tc_calls *calls;	     /* NULL if it is not selected */
	const struct tc_frame *base; /* the thread's outermost frame */
	uint64_t callees;
	uint64_t callees_ns;
	uint64_t probe_ip; /* in user space, if this call may yet pass a second probe; else 0 */
	bool repeats;	   /* its caller's own entry, seen by that second probe */
	struct tc_nesting of_function, of_node;
};

/* The impl's state. */
struct tc_call_tree {
	bool fold_recursion;
	const struct tc_analysis *analysis;
	struct tc_want name, probe_ip;
	struct tc_call_node root;
	struct tc_map functions; /* by name */
	struct tc_map innermost; /* a tc_nesting, by base frame, row, and function or node */
	struct tc_tree *edges, *calls;
	TC_VEC(struct tc_call_node *) nodes; /* parents first */
	struct tc_arena arena;
};

/* Entries while the function was open already, unless that is only for want of its returns. */
int64_t tc_calls_recursive(const struct tc_calls *calls);

/* Adds min_ns to max_ns, and the stored column that they come from. */
#define TC_CALL_TIMES "histogram"
void tc_calls_add_spread(struct tc_table *table);

/* The hooks of an impl. */
struct tc_error *tc_call_tree_begin(void *state, struct tc_analysis *analysis);
void tc_call_tree_open(void *state, const struct tc_pair *start);
void tc_call_tree_two(void *state, const struct tc_pair *pair);
void tc_call_tree_remaining(void *state, const struct tc_pair *start, enum tc_fate why);
void tc_call_tree_unselected(void *state, const struct tc_pair *pair);
void tc_call_tree_settle(void *state, struct tc_analysis *analysis);
void tc_call_tree_end(void *state, struct tc_analysis *analysis);

#endif
