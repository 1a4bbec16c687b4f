/* Pass two: merges the runs of a trace into events in time order. */
#ifndef TC_PERFDATA_STREAM_MERGE_H
#define TC_PERFDATA_STREAM_MERGE_H

#include "perfdata/stream/read_ahead.h"

#define TC_BATCH_EVENTS 2048
#define TC_BATCH_CHUNKS 4 /* a batch ends once it keeps this many from being used again */

struct tc_merged {
	const struct tc_event *events[TC_BATCH_EVENTS];
	size_t count;
	TC_VEC(struct tc_chunk_request *) spent; /* chunks whose last events are here, or earlier */
};

struct tc_merge;

struct tc_merge *tc_merge_create(struct tc_read_ahead *ahead);
void tc_merge_destroy(struct tc_merge *merge);

/* Adds to the batch until it is full, or the trace ends. */
struct tc_error *tc_merge_fill(struct tc_merge *merge, struct tc_merged *batch, bool *ended);

#endif
