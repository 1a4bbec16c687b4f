/* What pair gathers while it runs, and then reports. */
#ifndef TC_PAIR_STATE_H
#define TC_PAIR_STATE_H

#include "common/moments.h"
#include "double_free.h"
#include "list.h"
#include "verdict.h"

struct state {
	bool listing;
	int64_t older_than_ns;
	const char *at;
	struct tc_moments moments;
	struct tc_peak peak; /* only for --at peak */
	struct tc_analysis *analysis;
	bool resource, has_owners;
	int stack_column;    /* or -1 */
	struct tc_map sites; /* by group, with no mark of truncation */
	uint64_t *key;	     /* room for one of those */
	struct period period;
	uint64_t recorded_until_ns;
	struct tc_want size, path, reclaimable, may_be_reclaimable, may_have_moved;
	struct tc_map moved; /* by owner: how many releases may be of blocks that moved unseen */
	struct tc_arena arena;
	struct tc_double_frees *double_frees;
	struct tc_list list;
	int64_t too_young;
};

static inline const struct tc_stack *stack_of(const struct state *state, const struct tc_row *row)
{
	return state->stack_column < 0 ? NULL : row->group[state->stack_column].stack;
}

/* The hook `report`. */
struct tc_error *tc_pair_report(void *opaque, struct tc_analysis *analysis);

#endif
