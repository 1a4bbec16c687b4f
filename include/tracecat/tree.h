/* A red-black tree that owns fixed-size items and keeps them in order. Items never move. */
#ifndef TRACECAT_TREE_H
#define TRACECAT_TREE_H

#include <tracecat/api.h>

struct tc_tree;

TC_EXPORT struct tc_tree *tc_tree_create(size_t item_bytes,
					 int (*compare)(const void *a, const void *b));
TC_EXPORT void tc_tree_destroy(struct tc_tree *tree);

/* A `probe` is a whole item, of which `compare` reads the key. */

/* The item equal to the probe; a copy of the probe is added if there is none. */
TC_EXPORT void *tc_tree_get(struct tc_tree *tree, const void *probe);
/* The greatest item that is not above the probe, or NULL. */
TC_EXPORT void *tc_tree_floor(const struct tc_tree *tree, const void *probe);
TC_EXPORT void tc_tree_remove(struct tc_tree *tree, void *item);
/* The item after `item`, or the first one for NULL. */
TC_EXPORT void *tc_tree_next(const struct tc_tree *tree, const void *item);
TC_EXPORT size_t tc_tree_count(const struct tc_tree *tree);

#define tc_tree_for(type, item, tree)                                                              \
	for (type *item = tc_tree_next(tree, NULL); item; item = tc_tree_next(tree, item))

#endif
