/* Tables of causes as people read them: the few that matter, with the slow beside the rest. */
#ifndef TC_TABLE_CAUSES_H
#define TC_TABLE_CAUSES_H

#include "table/table.h"

/*
 * Replaces each TC_VIEW_CAUSES table NAME-causes of a finished result, and its NAME-classes, by one
 * small table for each of its longest groups; `most_groups` may be 0 for the usual number.
 */
struct tc_error *tc_result_fold_causes(struct tc_result *result, size_t most_groups);

#endif
