/* What pass one yields, and its sum over pieces, the files of a directory, and parts. */
#ifndef TC_PERFDATA_INDEX_TOTALS_H
#define TC_PERFDATA_INDEX_TOTALS_H

#include "base/base.h"
#include "perfdata/format/records.h"

struct tc_sorted_run {
	uint64_t min_ns, max_ns;
	uint64_t begin, end; /* in its segment */
	uint64_t lead_ns;    /* for records at its start that have no time */
	uint32_t segment;
	bool unsorted;
	bool has_sideband;
};

struct tc_type_tally {
	uint64_t samples;
	uint64_t shortest_at; /* the offset of a sample with the shortest payload */
	uint32_t shortest_bytes;
	uint32_t shortest_segment;
};

/* One of the kernel's ring buffers: a CPU's, or with --per-thread a thread's. */
struct tc_buffer {
	uint64_t last_ns;     /* of the record that was written last; 0 if there was none */
	uint64_t last_sample; /* its position; 0 if there was none */
	uint64_t oldest_ns;   /* with --overwrite only, like the next */
	uint64_t size_bytes;
};

struct tc_loss {
	struct tc_gap gap; /* begin_ns is 0 until an earlier record of the buffer is known */
	int32_t buffer;	   /* -1 if unknown */
};

struct tc_throttle {
	uint64_t stream_id, time_ns;
	int32_t cpu;
	bool begins;
};

/* Where the user half of the call chains with this cookie is. */
struct tc_deferred {
	uint64_t key;	   /* from tc_deferred_key */
	uint64_t position; /* of the frames */
	int32_t tid;
	uint32_t depth;
};

static inline uint64_t tc_deferred_key(uint64_t cookie, int32_t tid)
{
	return cookie * 0x9e3779b97f4a7c15U + (uint32_t)tid;
}

/* For counts that a file states, which then cannot overflow however they are added. */
static inline uint64_t tc_saturated_sum(uint64_t a, uint64_t b)
{
	const uint64_t most = (uint64_t)1 << 60;

	return TC_MIN(TC_MIN(a, most) + TC_MIN(b, most), most);
}

struct tc_scan {
	TC_VEC(struct tc_sorted_run) runs;
	TC_VEC(struct tc_type_tally) types;
	TC_VEC(struct tc_buffer) buffers;
	TC_VEC(struct tc_loss) losses;
	TC_VEC(struct tc_throttle) throttles; /* of tracepoints */
	TC_VEC(struct tc_deferred) deferred;
	TC_VEC(struct tc_cgroup) cgroups; /* owns the paths */
	TC_VEC(struct tc_cgroup_stay) cgroup_stays;
	uint64_t first_ns, last_ns; /* of samples; UINT64_MAX and 0 if there are none */
	uint64_t start_ns;	    /* of all records */
	uint64_t round_ns,
		settled_ns; /* the latest time at the last round's end, and the one before */
	uint64_t final_ns;  /* of the record that was written last */
	bool ends_with_round;
	uint64_t strays;       /* samples of no known event */
	uint64_t foreign_tids; /* samples whose two task ids differ */
	uint64_t switches, unknown_records, throttle_count, aux_records;
	uint64_t lost_in_buffers, lost_by_totals, lost_in_hardware;
	uint32_t cpu_count; /* the highest CPU that was seen, plus one */
};

void tc_scan_init(struct tc_scan *scan);
void tc_scan_deinit(struct tc_scan *scan);
/* Adds the scan of records that were written later, and leaves `later` empty. */
void tc_scan_append(struct tc_scan *scan, struct tc_scan *later);

#endif
