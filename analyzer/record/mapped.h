/*
 * Holds on to the files that only a living process leads to: those in containers and chroots,
 * deleted ones, and JIT maps. Others are left closed, so that their file systems can be unmounted.
 */
#ifndef TC_RECORD_MAPPED_H
#define TC_RECORD_MAPPED_H

#include "base/map.h"
#include "perfdata/format/records.h"

struct tc_held_file {
	int fd; /* -1 if its own path leads to it, or nothing does */
	const char *path;
	struct tc_build_id build_id;
};

struct tc_mapped {
	struct tc_map files;	 /* by device and inode */
	struct tc_map processes; /* by pid */
	uint64_t rounds;
	time_t began_at;
	struct tc_arena arena;
};

void tc_mapped_init(struct tc_mapped *mapped);
void tc_mapped_deinit(struct tc_mapped *mapped);
/* Looks at every process, or only at those that are new. */
void tc_mapped_look(struct tc_mapped *mapped, bool all);
/* These return a new descriptor, or -1. `listed` is the build-id that perf has for the path. */
int tc_mapped_open(const struct tc_mapped *mapped, const struct tc_mmap_record *mapping,
		   const struct tc_build_id *listed);
int tc_mapped_open_jit_map(const struct tc_mapped *mapped, int32_t pid);
/* No bytes if the file has none. */
struct tc_build_id tc_file_build_id(int fd);

#endif
