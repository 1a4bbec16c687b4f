/*
 * Expressions over pairs. The start's event is gone when its end comes, so each part of an
 * expression that reads the start alone is worked out when it opens, and saved.
 */
#ifndef TC_ENGINE_PAIR_OPS_H
#define TC_ENGINE_PAIR_OPS_H

#include "engine/bind.h"

/* The expressions, compiled for one start and one end, either of which may be absent. */
struct tc_pair_ops {
	uint32_t start_index;	  /* of the start's binding, in an end's list */
	struct tc_pair_ops *next; /* there */
	const struct tc_event_type *start_type, *end_type;
	struct tc_row *row; /* once known, if the group is constant */
	bool constant_group;
	bool takes_noted_row;	   /* its group is the one at the start's `group_at` */
	const struct tc_op *value; /* NULL for elapsed time */
	const struct tc_op *at[];  /* by expression */
};

/* Checks the expression against every binding, finds its kind, and appends it. */
struct tc_error *tc_plan_add_expression(struct tc_plan *plan, struct tc_expression expression);
/* After the last expression: decides what each start saves. */
struct tc_error *tc_plan_lay_out_starts(struct tc_plan *plan);
/* Made when first needed. After an error, which the run keeps, they give blanks. */
struct tc_pair_ops *tc_pair_ops_create(const struct tc_binding *start, const struct tc_binding *end,
				       bool start_at_hand);

#endif
