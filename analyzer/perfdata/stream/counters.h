/*
 * With `:S`, only a group's leader writes samples, and each holds the running count of every
 * member. This gives the leader, and a copy for each member, the rise of its counter as its period.
 */
#ifndef TC_PERFDATA_STREAM_COUNTERS_H
#define TC_PERFDATA_STREAM_COUNTERS_H

#include "perfdata/index/timeline.h"
#include "perfdata/stream/plan.h"

struct tc_counters;

/* NULL if the plan needs no counter. Otherwise `*to_read` becomes what must be read for it. */
struct tc_counters *tc_counters_create(const struct tc_trace *trace,
				       const struct tc_read_plan *plan,
				       const struct tc_read_plan **to_read);
void tc_counters_destroy(struct tc_counters *counters);

/* Takes events from the front of `read`. The result may be empty, and lasts until the next call. */
struct tc_batch tc_counters_expand(struct tc_counters *counters, struct tc_batch *read);

#endif
