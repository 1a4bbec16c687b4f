/*
 * Reads chunks before the merge needs them. That is most of pass two, so both threads share it: the
 * merge requests each chunk early, and the caller's thread fills requests while it has no events.
 */
#ifndef TC_PERFDATA_STREAM_READ_AHEAD_H
#define TC_PERFDATA_STREAM_READ_AHEAD_H

#include "perfdata/stream/chunk.h"

#define TC_RECENT_REQUESTS 8

struct tc_chunk_request;

/* Starts as all zeros, with tc_feed_init on its feed. */
struct tc_read_ahead {
	struct tc_feed feed;
	TC_VEC(struct tc_chunk_request *) all, spare;
	/* Only hints: a request's own stage says whether it still waits. */
	struct tc_chunk_request *_Atomic recent[TC_RECENT_REQUESTS];
	_Atomic size_t requested;
};

/* With every request, once no thread uses it. */
void tc_read_ahead_deinit(struct tc_read_ahead *ahead);

/* These three are for the merge's thread. */
struct tc_chunk_request *tc_read_ahead_request(struct tc_read_ahead *ahead,
					       const struct tc_sorted_run *run, uint64_t offset,
					       uint64_t previous_ns);
/* Fills the request, or waits for the thread that is doing so. */
struct tc_error *tc_read_ahead_wait(struct tc_read_ahead *ahead, struct tc_chunk_request *request,
				    const struct tc_chunk **chunk);
/* Once nobody holds its events. */
void tc_read_ahead_recycle(struct tc_read_ahead *ahead, struct tc_chunk_request *request);

/* For the other thread: fills one request, if any is waiting. */
bool tc_read_ahead_fill_one(struct tc_read_ahead *ahead);

#endif
