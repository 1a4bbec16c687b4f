/* For owners of a tree who may never need its order, and so put off paying for it. */
#ifndef TC_BASE_TREE_H
#define TC_BASE_TREE_H

#include <tracecat/tree.h>

/* An item of all zeros. The tree owns it, but has it in order only after tc_tree_link. */
void *tc_tree_create_item(struct tc_tree *tree);
/* No item in the tree may be equal to it. */
void tc_tree_link(struct tc_tree *tree, void *item);

#endif
