/*
 * A program that starts up keeps things from ever new paths, and some of those paths recur, as for
 * each module that it loads. A leak goes on after the new paths have run out.
 */
#ifndef TC_PAIR_LOADING_H
#define TC_PAIR_LOADING_H

#include "verdict.h"

/* Start from { analysis }, and release `first_uses` with tc_tree_destroy. */
struct tc_loading {
	struct tc_analysis *analysis;
	struct tc_tree *first_uses; /* made when first needed */
};

/* Whether, in the later half of the site's time, its process kept more from many new paths. */
bool tc_grew_while_loading(struct tc_loading *loading, const struct site *site);

#endif
