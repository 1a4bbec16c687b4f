/* A profile by function: each one's own and total cost, its callers and callees, and libraries. */
#ifndef TC_FLAME_FUNCTIONS_H
#define TC_FLAME_FUNCTIONS_H

#include <tracecat/tracecat.h>

/* What each of flame's rows holds. */
struct tc_flame_totals {
	uint64_t samples, weight;
	uint64_t idle_task_samples, idle_task_weight; /* of those, the ones in task 0 */
	const struct tc_stack *shown; /* NULL for the row's own; set with the functions */
};

struct tc_flame_profile {
	size_t stack_column; /* among the groups */
	enum tc_kind unit;   /* of the weights */
	const char *event;
	const char *focus; /* the name or glob whose callers and callees are wanted, or NULL */
};

/* Adds the tables "callers" and "callees" if there is a focus, then "functions" and "libraries". */
struct tc_error *tc_flame_report_functions(struct tc_analysis *analysis,
					   const struct tc_flame_profile *profile);

#endif
