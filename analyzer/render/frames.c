#include "render/frames.h"

#include <assert.h>

bool tc_column_is_root_frame(const struct tc_table *table, size_t column)
{
	const struct tc_column *is = &table->columns.at[column].is;

	return is->role == TC_ROLE_KEY && !tc_kind_is_stack(is->kind) &&
	       strcmp(is->name, "site") != 0;
}

/* A bare number would not say what it is. */
static const char *group_name(const struct tc_table *table, const union tc_value *row,
			      size_t column)
{
	const struct tc_table_column *own = &table->columns.at[column];
	const char *text = tc_table_human(table, row, column);

	if (own->is.kind == TC_KIND_TEXT || own->is.labels)
		return text;
	return tc_pool_format(table->pool, "%s %s", own->is.name, text);
}

static void add_frame(struct tc_row_frames *frames, const char *name, enum tc_frame_kind kind)
{
	tc_vec_push(frames, (struct tc_row_frame){ name, kind });
}

void tc_row_frames_read(struct tc_row_frames *frames, const struct tc_table *table,
			const union tc_value *row)
{
	const size_t column = tc_table_find_stack(table);
	const struct tc_stack *stack = tc_table_cell(table, row, column).stack;
	const bool leaf_first = table->columns.at[column].is.kind == TC_KIND_STACK;

	frames->count = 0;
	for (size_t i = 0; i < table->columns.count; i++) {
		const char *name =
			tc_column_is_root_frame(table, i) ? group_name(table, row, i) : "";

		if (*name)
			add_frame(frames, name, TC_FRAME_GROUP);
	}
	if (!stack->depth) {
		const size_t site = tc_table_find(table, "site");
		const char *name = site == TC_NO_COLUMN ? "" : tc_table_human(table, row, site);

		add_frame(frames, *name ? name : tc_pool_text(table->pool, "[no stack]"),
			  TC_FRAME_USER);
	}
	for (uint32_t i = 0; i < stack->depth; i++) {
		const uint32_t from_leaf = stack->depth - 1 - i;

		add_frame(frames, tc_stack_frame(stack, leaf_first ? from_leaf : i),
			  from_leaf < stack->kernel_frames ? TC_FRAME_KERNEL : TC_FRAME_USER);
	}
}

void tc_row_frames_reverse(struct tc_row_frames *frames)
{
	struct tc_row_frame *first = frames->at, *last = frames->at + frames->count - 1;

	while (first->kind == TC_FRAME_GROUP)
		first++;
	for (; first < last; first++, last--) {
		const struct tc_row_frame moved = *first;

		*first = *last;
		*last = moved;
	}
}

void tc_frame_tree_init(struct tc_frame_tree *tree)
{
	*tree = (struct tc_frame_tree){ 0 };
	tc_map_init(&tree->children, 2);
	tree->root = TC_NEW(&tree->arena, struct tc_frame_node);
	tree->root->frame = (struct tc_row_frame){ "all", TC_FRAME_GROUP };
}

void tc_frame_tree_deinit(struct tc_frame_tree *tree)
{
	free(tree->nodes.at);
	tc_map_deinit(&tree->children);
	tc_arena_deinit(&tree->arena);
}

struct tc_frame_node *tc_frame_tree_find(struct tc_frame_tree *tree,
					 const struct tc_row_frames *frames, bool add)
{
	struct tc_frame_node *node = tree->root;

	tc_vec_for(frame, frames) {
		const uint64_t key[] = { (uintptr_t)node, (uintptr_t)frame->name };
		struct tc_map_slot *slot = tc_map_seek_words(&tree->children, key, 2);
		struct tc_frame_node *child = slot->value;

		if (!child && !add)
			return NULL;
		if (!child) {
			child = TC_NEW(&tree->arena, struct tc_frame_node);
			*child = (struct tc_frame_node){ *frame, node, .depth = node->depth + 1 };
			tc_map_fill(&tree->children, slot, key, child);
			tc_vec_push(&tree->nodes, child);
		}
		node = child;
	}
	return node;
}

void tc_frame_tree_link(struct tc_frame_tree *tree, int (*compare)(const void *, const void *))
{
	assert(tree->root);
	tree->root->child = NULL;
	tc_vec_sort(&tree->nodes, compare);
	tc_vec_for(node, &tree->nodes)
		(*node)->child = NULL;
	for (size_t i = tree->nodes.count; i--;) {
		struct tc_frame_node *node = tree->nodes.at[i];

		node->sibling = node->parent->child;
		node->parent->child = node;
	}
}

struct tc_frame_node *tc_frame_node_next(const struct tc_frame_node *node, bool descend)
{
	if (descend && node->child)
		return node->child;
	while (node && !node->sibling)
		node = node->parent;
	return node ? node->sibling : NULL;
}

static int by_rank(const void *a, const void *b)
{
	return TC_COMPARE((*(struct tc_frame_node *const *)a)->rank,
			  (*(struct tc_frame_node *const *)b)->rank);
}

void tc_frame_tree_of_rows(struct tc_frame_tree *tree, const struct tc_table *table,
			   size_t row_count, const bool *also)
{
	TC_FREED struct tc_row_frames frames = { 0 };

	tc_frame_tree_init(tree);
	for (size_t i = 0; i < table->rows.count; i++) {
		tc_row_frames_read(&frames, table, table->rows.at[i]);
		struct tc_frame_node *node =
			tc_frame_tree_find(tree, &frames, i < row_count || (also && also[i]));

		if (!node || node->row)
			continue;
		node->row = table->rows.at[i];
		node->rank = i + 1;
		/* A node with no row of its own ranks as its first descendant. */
		for (node = node->parent; node && !node->rank; node = node->parent)
			node->rank = i + 1;
	}
	tc_frame_tree_link(tree, by_rank);
}
