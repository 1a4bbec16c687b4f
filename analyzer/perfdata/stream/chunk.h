/*
 * A chunk: the next bufferful of one run, as events listed in time order. Most events are made in
 * place, over the head of their own record, so the only copy of a payload is the kernel's.
 */
#ifndef TC_PERFDATA_STREAM_CHUNK_H
#define TC_PERFDATA_STREAM_CHUNK_H

#include "perfdata/index/timeline.h"
#include "perfdata/stream/plan.h"

#define TC_END_OF_CHUNK_NS UINT64_MAX

struct tc_entry {
	uint64_t time_ns;
	struct tc_event *event;
};

/* Memory that keeps its size from one use to the next, and is never cleared. */
struct tc_scratch {
	void *at;
	size_t size_bytes;
};

/* What all the chunks of one reader share. It does not change, so any thread can fill a chunk. */
struct tc_feed {
	const struct tc_trace *trace;
	const struct tc_read_plan *plan;
	size_t read_bytes;
	/* By attr: the least payload to make an event in place, or UINT32_MAX; 0 if unwanted. */
	uint32_t *in_place_bytes;
};

/* Starts as all zeros, and can be filled again and again. */
struct tc_chunk {
	const struct tc_sorted_run *run;
	/* Where to read, and the time of the record before; filling moves both on. */
	uint64_t offset, previous_ns;
	struct tc_scratch entries; /* two with TC_END_OF_CHUNK_NS follow the last */
	struct tc_scratch records, spare_entries;
	TC_VEC(struct tc_scratch) copy_buffers; /* for the events that are not made in place */
};

void tc_feed_init(struct tc_feed *feed, const struct tc_trace *trace,
		  const struct tc_read_plan *plan);

/* Names the input that holds the run, before the cause. NULL passes through. */
struct tc_error *tc_error_in_run(struct tc_error *err, const struct tc_trace *trace,
				 const struct tc_sorted_run *run);

/* Lists the next events that the plan asks for; none only if the run is over. */
struct tc_error *tc_chunk_fill(struct tc_chunk *chunk, const struct tc_feed *feed);
void tc_chunk_deinit(struct tc_chunk *chunk);

#endif
