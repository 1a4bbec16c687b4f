/* Pass two: merges the runs of a trace into events in time order. */
#ifndef TC_PERFDATA_MERGE_H
#define TC_PERFDATA_MERGE_H

#include "perfdata/decode.h"

struct tc_merge;

struct tc_merge *tc_merge_create(const struct tc_trace *trace, const struct tc_read_plan *plan);
void tc_merge_destroy(struct tc_merge *merge);

/*
 * Writes events at `*out` and moves it on, until it reaches `limit` or the trace ends. There must
 * be TC_MAX_EVENT_BYTES of room past the limit. They are valid once copied to `destination`.
 */
struct tc_error *tc_merge_fill(struct tc_merge *merge, unsigned char **out,
			       const unsigned char *limit, const unsigned char *destination);

#endif
