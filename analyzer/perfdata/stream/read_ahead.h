/* Reads chunks before the merge needs them. That is most of pass two, so any thread may do it. */
#ifndef TC_PERFDATA_STREAM_READ_AHEAD_H
#define TC_PERFDATA_STREAM_READ_AHEAD_H

#include "perfdata/stream/chunk.h"

struct tc_chunk_request;

/* Starts as all zeros, with tc_feed_init on its feed. It is for one thread at a time. */
struct tc_read_ahead {
	struct tc_feed feed;
	TC_VEC(struct tc_chunk_request *) all, spare;
};

/* With every request. */
void tc_read_ahead_deinit(struct tc_read_ahead *ahead);

struct tc_chunk_request *tc_read_ahead_request(struct tc_read_ahead *ahead,
					       const struct tc_sorted_run *run, uint64_t offset,
					       uint64_t previous_ns);
struct tc_error *tc_read_ahead_wait(struct tc_chunk_request *request,
				    const struct tc_chunk **chunk);
/* Once nobody holds its events. */
void tc_read_ahead_recycle(struct tc_read_ahead *ahead, struct tc_chunk_request *request);

#endif
