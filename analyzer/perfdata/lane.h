/* A run that pass two is reading: a bufferful of its records, listed in time order. */
#ifndef TC_PERFDATA_LANE_H
#define TC_PERFDATA_LANE_H

#include "perfdata/timeline.h"

/* Payloads are copied in whole blocks, so buffers have this much to spare at their end. */
#define TC_COPY_BYTES 80
#define TC_END_OF_LANE_NS UINT64_MAX

struct tc_entry {
	uint64_t time_ns;
	uint32_t at; /* in the lane's buffer */
	uint16_t type_index, size_bytes;
};

struct tc_entries {
	struct tc_entry *at;
	size_t capacity;
};

struct tc_lane {
	const struct tc_entry *next; /* two with TC_END_OF_LANE_NS follow the last */
	uint64_t upcoming_key;	     /* the merge's */
	unsigned char *buffer;
	uint64_t position; /* of the buffer's first byte */
	const struct tc_sorted_run *run;
	uint64_t offset; /* of the first record that is not in the buffer */
	uint64_t previous_ns;
	size_t buffer_bytes;
	struct tc_entries entries;
};

/* What the lanes of one reader share. */
struct tc_feed {
	const struct tc_trace *trace;
	const struct tc_read_plan *plan;
	size_t read_bytes;
	struct tc_entries listed, spare;
};

void tc_feed_init(struct tc_feed *feed, const struct tc_trace *trace,
		  const struct tc_read_plan *plan);
void tc_feed_deinit(struct tc_feed *feed);
/* Whether the plan has any use for the run. */
bool tc_feed_wants(const struct tc_feed *feed, const struct tc_sorted_run *run);

/* A lane starts as all zeros, and can serve one run after another. */
struct tc_error *tc_lane_start(struct tc_lane *lane, struct tc_feed *feed,
			       const struct tc_sorted_run *run);
/* Lists the next records that the plan asks for; none only if the run is over. */
struct tc_error *tc_lane_refill(struct tc_lane *lane, struct tc_feed *feed);
void tc_lane_deinit(struct tc_lane *lane);

/* For a record that is no longer what pass one saw. */
struct tc_error *tc_fail_changed(void);

#endif
