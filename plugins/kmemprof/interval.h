/* kmemprof --interval: what each process and row allocated and freed in each stretch of time. */
#ifndef TC_KMEMPROF_INTERVAL_H
#define TC_KMEMPROF_INTERVAL_H

#include "common/resource.h"

struct tc_interval {
	int64_t allocs, frees, alloc_bytes, freed_bytes;
	int64_t dropped_bytes; /* went with no free */
};

struct tc_intervals {
	struct tc_analysis *analysis;
	uint64_t first_ns, length_ns;
	struct tc_want pid;
	struct tc_map by_time_row_pid;
	struct tc_arena arena;
};

/* In `begin`. */
struct tc_error *tc_intervals_init(struct tc_intervals *intervals, struct tc_analysis *analysis,
				   uint64_t length_ns);
/* Accepts all zeros. */
void tc_intervals_deinit(struct tc_intervals *intervals);
/* The counts for the pair's `end_ns`, its row and the process that allocated. */
struct tc_interval *tc_intervals_at(struct tc_intervals *intervals, const struct tc_pair *pair);
/* Adds the table NAME-intervals. */
void tc_intervals_report(const struct tc_intervals *intervals);

#endif
