/* What /proc and the cgroup tree say at one moment, in the form that perfdata/kept.h stores. */
#ifndef TC_RECORD_SNAPSHOT_H
#define TC_RECORD_SNAPSHOT_H

#include "perfdata/kept.h"

struct tc_proc_snapshot {
	uint64_t wall_ns, monotonic_ns; /* when it was complete */
	struct json_object *cgroups, *threads;
};

void tc_proc_snapshot_init(struct tc_proc_snapshot *snapshot);
void tc_proc_snapshot_deinit(struct tc_proc_snapshot *snapshot);
/* Notes which threads have not run since: all, or only those that may be hung. */
void tc_proc_snapshot_follow(struct tc_proc_snapshot *snapshot, bool all);
/* By path, the files of each cgroup's limits and counters. */
struct json_object *tc_snapshot_cgroups(void);

#endif
