/* The allocations of one analysis that --suppressions hides, counted by pattern. */
#ifndef TC_ENGINE_SUPPRESSED_H
#define TC_ENGINE_SUPPRESSED_H

#include "symbols/suppressions.h"

#include <tracecat/impl.h>

struct tc_suppressed *tc_suppressed_create(const struct tc_owners *owners);
void tc_suppressed_destroy(struct tc_suppressed *suppressed);

/* Whether a pattern hides the allocation. `start` is any address that is its own while it lasts. */
bool tc_suppressed_open(struct tc_suppressed *suppressed, const void *start,
			const struct tc_stack *stack, int64_t bytes);
/* Does nothing for one that was not hidden. */
void tc_suppressed_close(struct tc_suppressed *suppressed, const void *start, bool outstanding);
/* Adds NAME-suppressed, and its totals to the facts of the analysis's first table. */
void tc_suppressed_report(const struct tc_suppressed *suppressed, struct tc_analysis *analysis,
			  struct tc_table *first);

#endif
