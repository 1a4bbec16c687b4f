#include "base/base.h"

#include <bsd/sys/tree.h>
#include <tracecat/tree.h>

struct node {
	RB_ENTRY(node) links;
	uint64_t item[];
};

RB_HEAD(nodes, node);

/* Only the balancing is used: the searches here take each tree's own comparison. */
static int unequal(const struct node *a, const struct node *b)
{
	return a != b;
}

RB_GENERATE_INTERNAL(nodes, node, links, unequal, __attribute__((unused)) static)

struct tc_tree {
	struct nodes nodes;
	int (*compare)(const void *a, const void *b);
	size_t item_bytes, count;
	struct tc_arena arena;
	struct node *spare; /* removed nodes, linked through their left pointers */
};

static struct node *node_of(const void *item)
{
	return (void *)((char *)item - offsetof(struct node, item));
}

struct tc_tree *tc_tree_create(size_t item_bytes, int (*compare)(const void *a, const void *b))
{
	struct tc_tree *tree = tc_alloc(1, sizeof *tree);

	tree->compare = compare;
	tree->item_bytes = item_bytes;
	return tree;
}

void tc_tree_destroy(struct tc_tree *tree)
{
	if (tree)
		tc_arena_deinit(&tree->arena);
	free(tree);
}

void *tc_tree_floor(const struct tc_tree *tree, const void *probe)
{
	void *best = NULL;

	for (struct node *node = RB_ROOT(&tree->nodes); node;) {
		if (tree->compare(probe, node->item) < 0) {
			node = RB_LEFT(node, links);
		} else {
			best = node->item;
			node = RB_RIGHT(node, links);
		}
	}
	return best;
}

void *tc_tree_get(struct tc_tree *tree, const void *probe)
{
	struct node *parent = NULL, **link = &RB_ROOT(&tree->nodes);

	for (int order; *link && (order = tree->compare(probe, (*link)->item));) {
		parent = *link;
		link = order < 0 ? &RB_LEFT(parent, links) : &RB_RIGHT(parent, links);
	}
	if (*link)
		return (*link)->item;
	struct node *node = tree->spare;

	if (node)
		tree->spare = RB_LEFT(node, links);
	else
		node = tc_arena_alloc(&tree->arena, sizeof *node + tree->item_bytes);
	memcpy(node->item, probe, tree->item_bytes);
	RB_SET(node, parent, links);
	*link = node;
	nodes_RB_INSERT_COLOR(&tree->nodes, node);
	tree->count++;
	return node->item;
}

void tc_tree_remove(struct tc_tree *tree, void *item)
{
	struct node *node = node_of(item);

	RB_REMOVE(nodes, &tree->nodes, node);
	RB_LEFT(node, links) = tree->spare;
	tree->spare = node;
	tree->count--;
}

void *tc_tree_next(const struct tc_tree *tree, const void *item)
{
	struct nodes nodes = tree->nodes;
	struct node *node = item ? RB_NEXT(nodes, &nodes, node_of(item)) : RB_MIN(nodes, &nodes);

	return node ? node->item : NULL;
}

size_t tc_tree_count(const struct tc_tree *tree)
{
	return tree->count;
}
