/*
 * Pass one: checks every record, counts, finds the losses, and cuts the records into runs that
 * pass two can merge.
 *
 * A run is either in time order already, or short and unsorted, and pass two sorts it in memory.
 * Short sorted stretches join unsorted runs, so the index stays under 0.3% of the file however the
 * records are ordered. Long ones are cut, so that several threads can read one CPU's records, and a
 * replay can pass over most of them.
 */
#ifndef TC_PERFDATA_INDEX_SCAN_H
#define TC_PERFDATA_INDEX_SCAN_H

#include "perfdata/format/header.h"
#include "perfdata/format/unpack.h"
#include "perfdata/index/totals.h"

/* A run has at most one record more than this. */
#define TC_UNSORTED_RUN_BYTES ((uint64_t)32 << 10)
#define TC_SORTED_RUN_BYTES ((uint64_t)512 << 10)

struct tc_scan_job {
	const struct tc_header *header;
	const struct tc_segment *segment;
	uint32_t segment_index;
	uint64_t preamble_end; /* the header has taken the records before this */
	struct tc_progress *progress;
};

/* Why a scan must be done again. */
struct tc_scan_outcome {
	struct tc_ending ending;
	bool met_compressed;
	bool met_description; /* a record for the header, after the preamble */
};

/* Fills a new scan from one segment, in pieces that any thread can take. */
struct tc_error *tc_scan_segment(struct tc_scan *scan, const struct tc_scan_job *job,
				 struct tc_scan_outcome *outcome);

#endif
