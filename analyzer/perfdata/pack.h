/*
 * A pack is a recording with all that is kept beside it, as a tar archive compressed with zstd. Its
 * first member gives the format, and the others are named as if the recording were perf.data.
 */
#ifndef TC_PERFDATA_PACK_H
#define TC_PERFDATA_PACK_H

#include "base/notes.h"
#include "base/writer.h"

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

struct tc_trace;

/* What went into a pack beside the recording. */
struct tc_pack_contents {
	TC_VEC(const char *) kept; /* in words */
	uint64_t binaries, jit_maps;
};

static inline void tc_pack_contents_deinit(struct tc_pack_contents *contents)
{
	free(contents->kept.at);
}

/* `contents` starts as all zeros. A note names each file that is left out. */
struct tc_error *tc_pack_write(const struct tc_trace *trace, struct tc_writer *out,
			       struct tc_notes *notes, struct tc_pack_contents *contents);

#endif
