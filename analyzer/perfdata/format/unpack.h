/* Undoing `perf record -z`, which packs records into the chunks of one endless zstd stream. */
#ifndef TC_PERFDATA_FORMAT_UNPACK_H
#define TC_PERFDATA_FORMAT_UNPACK_H

#include "perfdata/format/walk.h"

/* How the records of a segment came to an end. */
struct tc_ending {
	enum tc_walk_end how;
	uint64_t offset, unread_bytes;
	bool split_record; /* the compressed stream stops inside a record */
};

/* The decoder's state, which the next part of a recording needs. All zeros is a new stream. */
struct tc_stream {
	struct ZSTD_DCtx_s *zstd;
};

void tc_stream_deinit(struct tc_stream *stream);

/* Is shown the plain records in order, with slack after them. All zeros is no watcher. */
struct tc_unpack_watcher {
	/* The extent is larger than the size if something follows the last record. */
	void (*see)(void *context, const unsigned char *records, size_t size_bytes,
		    uint64_t extent_bytes);
	void *context;
};

/* From then on, the segment's file reads as plain records, in the same order. */
struct tc_error *tc_segment_unpack(struct tc_segment *segment, struct tc_stream *stream, bool swap,
				   struct tc_progress *progress, struct tc_unpack_watcher watcher,
				   struct tc_ending *ending);

#endif
