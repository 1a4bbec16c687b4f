/* Stepping through the records of a file in the order written. */
#ifndef TC_PERFDATA_FORMAT_WALK_H
#define TC_PERFDATA_FORMAT_WALK_H

#include "perfdata/format/file.h"

#include <linux/perf_event.h>

#define TC_HEAD_BYTES 8U
#define TC_MAX_RECORD_BYTES 65535U

/* Record types that <linux/perf_event.h> lacks, or may be too old for. */
enum {
	TC_PERF_LAST_KERNEL = 22,
	TC_PERF_DEFERRED_CHAIN = 22,
	TC_PERF_ATTR = 64,
	TC_PERF_EVENT_TYPE = 65,
	TC_PERF_TRACING_DATA = 66,
	TC_PERF_BUILD_ID = 67,
	TC_PERF_ROUND = 68,
	TC_PERF_ID_INDEX = 69,
	TC_PERF_AUXTRACE = 71,
	TC_PERF_THREAD_MAP = 73,
	TC_PERF_CPU_MAP = 74,
	TC_PERF_STAT_CONFIG = 75,
	TC_PERF_EVENT_UPDATE = 78,
	TC_PERF_FEATURE = 80,
	TC_PERF_COMPRESSED = 81,
	TC_PERF_COMPRESSED2 = 83,
	TC_PERF_LAST_TOOL = 86,
	TC_SIMPLEPERF_FIRST = 32769,
	TC_SIMPLEPERF_KALLSYMS = 32769,
	TC_SIMPLEPERF_PIECE = 32772,
	TC_SIMPLEPERF_LAST_PIECE = 32773,
	TC_SIMPLEPERF_IDS = 32774,
	TC_SIMPLEPERF_TRACING_DATA = 32777,
	TC_SIMPLEPERF_LAST = 32778,
};

/* A stretch of a file that holds records back to back. */
struct tc_segment {
	struct tc_file file;
	const char *name; /* within a directory, or NULL */
	uint64_t begin, end;
	bool unpacked;		/* offsets are in the decompressed records */
	uint64_t position;	/* of the file's first byte in its timeline */
	uint64_t trusted_ns;	/* samples before this are not delivered */
	const char *part_label; /* for the errors of pass two */
};

struct tc_record {
	const unsigned char *bytes; /* from its head on; valid until the next step */
	uint64_t offset;
	uint64_t extent_bytes; /* with whatever follows it outside `size_bytes` */
	uint32_t type;
	uint16_t misc, size_bytes;
};

TC_INLINE struct tc_record tc_record_at(const unsigned char *bytes, uint64_t offset, bool swap)
{
	const uint16_t size_bytes = tc_load16(bytes + 6, swap);

	return (struct tc_record){
		bytes,	   offset, size_bytes, tc_load32(bytes, swap), tc_load16(bytes + 4, swap),
		size_bytes
	};
}

TC_INLINE struct tc_cursor tc_record_body(const struct tc_record *record, bool swap)
{
	return tc_cursor_over(record->bytes + TC_HEAD_BYTES, record->size_bytes - TC_HEAD_BYTES,
			      swap);
}

static inline bool tc_record_is_compressed(const struct tc_record *record)
{
	return record->type == TC_PERF_COMPRESSED || record->type == TC_PERF_COMPRESSED2;
}

enum tc_walk_end {
	TC_WALK_GOING,
	TC_WALK_DONE,
	TC_WALK_PARTIAL, /* the last record is not all there */
	TC_WALK_ZEROS,	 /* as where a file system lost the file's tail */
	TC_WALK_GARBAGE,
};

struct tc_walk {
	const struct tc_segment *segment;
	struct tc_progress *progress; /* or NULL */
	bool swap;
	enum tc_walk_end ended;
	uint64_t offset;       /* of the next record */
	uint64_t expected_end; /* little is read ahead past this */
	unsigned char *buffer;
	/* The bytes from `window_offset` on. A caller may step through them by moving `offset`. */
	unsigned char *window;
	uint64_t window_offset;
	size_t window_bytes;
};

void tc_walk_init(struct tc_walk *walk, const struct tc_segment *segment, bool swap,
		  uint64_t offset);
/* Only frees its window, so the walk may still go on. */
void tc_walk_deinit(struct tc_walk *walk);
/* Brings the next bytes, which the segment is known to hold, into the window. */
struct tc_error *tc_walk_look_ahead(struct tc_walk *walk, size_t size_bytes);
/* Gives the next record, or sets `ended` and leaves `offset` at the place. */
struct tc_error *tc_walk_next(struct tc_walk *walk, struct tc_record *record);

/* Names the place of a fault before its cause. NULL passes through. */
struct tc_error *tc_error_at(struct tc_error *err, const struct tc_segment *segment,
			     uint64_t offset);

#endif
