/*
 * A kernel that defers unwinding writes the user half of some samples' chains once, in a later
 * record. Each sample gets a copy, which may be far larger than it, so only a few are made at once.
 */
#ifndef TC_PERFDATA_STREAM_DEFERRED_H
#define TC_PERFDATA_STREAM_DEFERRED_H

#include "perfdata/index/timeline.h"
#include "perfdata/stream/plan.h"

struct tc_joiner;

/* NULL if the recording has no such record. */
struct tc_joiner *tc_joiner_create(const struct tc_trace *trace, const struct tc_read_plan *plan);
void tc_joiner_destroy(struct tc_joiner *joiner);

/* Moves events from the front of `read` to `joined`. Their chains last until the next call. */
struct tc_error *tc_joiner_take(struct tc_joiner *joiner, struct tc_batch *read,
				struct tc_batch *joined);

#endif
