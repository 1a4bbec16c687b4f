/*
 * What the engine adds to an analysis of allocations: owners, lifetimes and suppressions. The
 * first two are known only at the end, so selecting or grouping by them takes a pass of its own.
 */
#ifndef TC_ENGINE_ALLOCATIONS_H
#define TC_ENGINE_ALLOCATIONS_H

#include "engine/plan.h"
#include "symbols/wrappers.h"

#include <tracecat/finding.h>

struct tc_live_pair;

/* All zeros does nothing. */
struct tc_allocations {
	bool watched;	     /* tc_allocations_open has work to do */
	bool names_owners;   /* its first table gets the column */
	bool supplies_owner; /* and no field or let of that name hides it */
	bool weighs_stacks;
	int site_column, stack_column; /* among the groups, or -1 */
	struct tc_want pid, site, stack, size;
	struct tc_map unread; /* by pid, site, stack and call */
	struct tc_stack_sizes sizes;
	/* Of each start, in their order. */
	TC_VEC(uint64_t) lifetimes_ns;
	size_t opened;
	struct tc_suppressed *suppressed; /* or NULL */
	struct tc_arena arena;
};

/* After the plan is compiled, and before its starts are laid out. */
struct tc_error *tc_allocations_init(struct tc_analysis *analysis);
void tc_allocations_deinit(struct tc_allocations *allocations);

/* The row of a start, or NULL if it is not selected or is suppressed. */
struct tc_row *tc_allocations_open(struct tc_analysis *analysis, const struct tc_live_pair *start);
/* Counts a start that cannot be followed, for NAME-unread. `call` is from the pool. */
void tc_allocations_count_unread(const struct tc_binding *binding, const struct tc_event *event,
				 const char *call);
/* Before any impl reports, and after its own has. */
void tc_allocations_settle(struct tc_analysis *analysis);
void tc_allocations_report(struct tc_analysis *analysis);
/* Names a leak by its owner, and gives it the frames that lead there. */
void tc_allocations_name_leak(struct tc_analysis *analysis, struct tc_finding *leak);

/* A request for the earlier pass, if the run needs one. `impl` is room for the request's own. */
bool tc_allocations_plan_scouting(const struct tc_run *run, struct tc_request *request,
				  struct tc_impl *impl);
/* Hands what that pass found to the run. */
void tc_allocations_adopt(struct tc_run *run, struct tc_run *scouting);

#endif
