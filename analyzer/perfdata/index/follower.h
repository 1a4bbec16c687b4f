/*
 * Pass one over records as they are unpacked, which saves reading them back. It gives up at
 * anything amiss, and leaves that for a scan of the unpacked segment to judge.
 */
#ifndef TC_PERFDATA_INDEX_FOLLOWER_H
#define TC_PERFDATA_INDEX_FOLLOWER_H

#include "perfdata/index/scanner.h"

struct tc_follower {
	struct tc_scan_job job;
	struct tc_segment plain; /* it has no file, and ends where the records so far do */
	struct tc_scanner scanner;
	bool gave_up;
};

/* The job is that of the segment while it is still packed. */
void tc_follower_init(struct tc_follower *follower, const struct tc_scan_job *job);
void tc_follower_deinit(struct tc_follower *follower);

struct tc_unpack_watcher tc_follower_watcher(struct tc_follower *follower);
/* As tc_scan_segment. Not after it has given up. */
void tc_follower_finish(struct tc_follower *follower, struct tc_scan *scan,
			struct tc_scan_outcome *outcome);

#endif
