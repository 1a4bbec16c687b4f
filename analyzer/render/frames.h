/* A table's stacks or paths, as one tree of frames: for flame graphs and indented trees. */
#ifndef TC_RENDER_FRAMES_H
#define TC_RENDER_FRAMES_H

#include "base/map.h"
#include "table/table.h"

enum tc_frame_kind {
	TC_FRAME_USER,
	TC_FRAME_KERNEL,
	TC_FRAME_GROUP, /* not code: the value of another key column */
};

struct tc_row_frame {
	const char *name;
	enum tc_frame_kind kind;
};

/* Start from all zeros, and release it with TC_FREED. */
struct tc_row_frames {
	struct tc_row_frame *at;
	size_t count, capacity;
};

/* For a table with a key of stacks or paths: the row's other keys, then root to leaf. */
void tc_row_frames_read(struct tc_row_frames *frames, const struct tc_table *table,
			const union tc_value *row);
/* Whether a column becomes a root frame: a key that says more than the stack does. */
bool tc_column_is_root_frame(const struct tc_table *table, size_t column);

/* Turns the stack's frames round. Those of the groups stay at the root. */
void tc_row_frames_reverse(struct tc_row_frames *frames);

struct tc_frame_node {
	struct tc_row_frame frame;
	struct tc_frame_node *parent, *child, *sibling;
	size_t depth; /* 0 for the root */
	/* For the tree's user. */
	int64_t weight, other_weight;
	const union tc_value *row;
	size_t rank;
};

struct tc_frame_tree {
	struct tc_frame_node *root;
	TC_VEC(struct tc_frame_node *) nodes; /* all but the root */
	struct tc_map children;
	struct tc_arena arena;
};

void tc_frame_tree_init(struct tc_frame_tree *tree);
void tc_frame_tree_deinit(struct tc_frame_tree *tree);
/* The node that the frames lead to. Missing nodes are added, or else the answer is NULL. */
struct tc_frame_node *tc_frame_tree_find(struct tc_frame_tree *tree,
					 const struct tc_row_frames *frames, bool add);
/* Sets `child` and `sibling`, with siblings in the order of a comparison of node pointers. */
void tc_frame_tree_link(struct tc_frame_tree *tree, int (*compare)(const void *, const void *));
/* The next node in preorder, or NULL; past this one's children unless `descend`. */
struct tc_frame_node *tc_frame_node_next(const struct tc_frame_node *node, bool descend);

/*
 * Makes a tree of a table's first rows, those marked in `also` (which may be NULL) and their
 * ancestors, linked in the table's order.
 */
void tc_frame_tree_of_rows(struct tc_frame_tree *tree, const struct tc_table *table,
			   size_t row_count, const bool *also);

#endif
