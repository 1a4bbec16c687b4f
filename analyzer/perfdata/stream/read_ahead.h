/*
 * Reads chunks before the merge needs them. That is most of pass two, so both threads share it: the
 * merge requests each chunk early, and the caller's thread fills requests while it has no events.
 */
#ifndef TC_PERFDATA_STREAM_READ_AHEAD_H
#define TC_PERFDATA_STREAM_READ_AHEAD_H

#include "perfdata/stream/chunk.h"

struct tc_read_ahead;
struct tc_chunk_request;

struct tc_read_ahead *tc_read_ahead_create(const struct tc_trace *trace,
					   const struct tc_read_plan *plan);
/* With every request, once no thread uses it. */
void tc_read_ahead_destroy(struct tc_read_ahead *ahead);
const struct tc_feed *tc_read_ahead_feed(const struct tc_read_ahead *ahead);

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
