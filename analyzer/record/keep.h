/* Watches the machine while perf runs, and then fills the folder OUTPUT.kept. */
#ifndef TC_RECORD_KEEP_H
#define TC_RECORD_KEEP_H

#include "perfdata/trace.h"
#include "record/mapped.h"
#include "record/snapshot.h"

#include <sys/stat.h>

/* The first, and the latest few: a flight recorder's start moves on. */
#define TC_SNAPSHOTS 4

struct tc_keeper {
	uint64_t renew_ns; /* how often a snapshot is taken; 0 for once */
	bool keeps_binaries;
	struct tc_proc_snapshot snapshots[TC_SNAPSHOTS];
	size_t snapshot_count;
	struct json_object *cgroups_after;
	struct tc_mapped mapped;
};

/* Before perf starts, now and then while it runs, and as soon as it has ended. */
void tc_keeper_init(struct tc_keeper *keeper, uint64_t renew_ns, bool keeps_binaries);
void tc_keeper_watch(struct tc_keeper *keeper, bool has_begun);
void tc_keeper_finish(struct tc_keeper *keeper);
void tc_keeper_deinit(struct tc_keeper *keeper);

/* The folder gets the recording's owner and mode. `*told`, from malloc, says what it holds. */
struct tc_error *tc_keeper_save(const struct tc_keeper *keeper, const struct tc_traces *traces,
				const char *folder, const struct stat *recording, char **told);
/* Removes what tc_keeper_save wrote, and nothing else. */
void tc_remove_kept(const char *folder);

#endif
