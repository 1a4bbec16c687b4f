/*
 * A pack is a recording with all that is kept beside it, as a tar archive compressed with zstd. Its
 * first member gives the format, and the others are named as if the recording were perf.data.
 */
#ifndef TC_PERFDATA_PACK_H
#define TC_PERFDATA_PACK_H

#include "base/base.h"

#include <sys/types.h>

#define TC_PACK_MARK "tracecat-pack"
#define TC_PACK_FORMAT "1\n"
#define TC_PACK_STEM "perf.data"
#define TC_MAX_PACK_MEMBERS 65536U

/* A pack's files, in a private folder that goes again however this process ends. */
struct tc_unpacked {
	char *folder;
	TC_VEC(char *) recordings; /* the paths of its parts; none if the input is no pack */
	pid_t sweeper;
	int lifeline;
};

/* Deinit is needed after a failure too. Errors do not name the path. */
struct tc_error *tc_unpacked_init(struct tc_unpacked *unpacked, const char *path);
void tc_unpacked_deinit(struct tc_unpacked *unpacked);

#endif
