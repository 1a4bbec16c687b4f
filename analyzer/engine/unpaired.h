/* Starts and ends that make no pair: counting them, and telling the impls. */
#ifndef TC_ENGINE_UNPAIRED_H
#define TC_ENGINE_UNPAIRED_H

#include "engine/analysis.h"

/* Counts and releases a start that gets no end. `event` is what displaced it, or NULL. */
void tc_retire(struct tc_analysis *analysis, const struct tc_leg *leg, struct tc_start *start,
	       enum tc_fate why, const struct tc_event *event, uint64_t end_ns);
void tc_tell_remaining(struct tc_analysis *analysis, const struct tc_pair *pair, enum tc_fate why);
void tc_tell_unselected(struct tc_analysis *analysis, const struct tc_pair *pair, bool outstanding);
void tc_tell_orphan(const struct tc_binding *binding, const struct tc_event *event);
void tc_tell_shrink(const struct tc_binding *binding, const struct tc_event *event,
		    struct tc_start *start);
void tc_count_ignored(const struct tc_binding *binding, const struct tc_event *event);

#endif
