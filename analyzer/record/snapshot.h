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

/* Where /proc is. */
const char *tc_procfs(void);
/* A file's text without its last newline, from malloc; "" if it cannot be read. */
char *tc_read_kernel_file(const char *format, ...) TC_PRINTF(1, 2);
/* What follows "NAME:" on its line of a thread's status; "" if there is no such line. */
const char *tc_status_field(const char *status, const char *name);

struct tc_ids {
	int32_t *at;
	size_t count, capacity;
};

/* The entries of a folder that are numbers. Release them with free(ids.at), or TC_FREED. */
struct tc_ids tc_list_ids(const char *folder);

#endif
