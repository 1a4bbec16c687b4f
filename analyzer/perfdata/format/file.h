/* Inputs as seekable files. Whatever is not one already is copied to a spool, an unlinked file. */
#ifndef TC_PERFDATA_FORMAT_FILE_H
#define TC_PERFDATA_FORMAT_FILE_H

#include "perfdata/format/cursor.h"
#include "perfdata/format/options.h"
#include "perfdata/format/records.h"

/* Follows a buffer of records, since a sample's head and payload are read in unchecked blocks. */
#define TC_SLACK_BYTES 96
#define TC_CHUNK_BYTES ((size_t)128 << 10)

struct tc_file {
	int fd;			  /* -1 if closed */
	struct tc_blocks *blocks; /* in place of the descriptor, if it was unpacked */
	uint64_t size_bytes;
	uint64_t device, inode; /* of the input, not of its spool */
	const char *wrapper;	/* "gzip" or "zstd" if the whole input was compressed, or NULL */
	bool cut_short;		/* a live pipe was still open, or the wrapper had no end */
};

/* Every input stays open, and a recording may have thousands of parts or data files. */
void tc_allow_many_files(void);

/* "-" is standard input. A compressed file is decompressed. Errors do not name the path. */
struct tc_error *tc_file_open(struct tc_file *file, const char *path,
			      const struct tc_trace_options *options);
/* For a file that holds bare records, whose first bytes mean nothing special. */
struct tc_error *tc_file_open_plain(struct tc_file *file, const char *path);
void tc_file_close(struct tc_file *file);

/* Reads all of the bytes, or fails. */
struct tc_error *tc_file_read(const struct tc_file *file, uint64_t offset, void *bytes,
			      size_t size_bytes);

static inline bool tc_file_holds(const struct tc_file *file, uint64_t offset, uint64_t size_bytes)
{
	return offset <= file->size_bytes && size_bytes <= file->size_bytes - offset;
}

struct tc_bytes {
	unsigned char *at; /* from malloc, or NULL */
	size_t count, capacity;
};

/* Replaces the bytes with a stretch of the file. */
struct tc_error *tc_bytes_load(struct tc_bytes *bytes, const struct tc_file *file, uint64_t offset,
			       uint64_t size_bytes);
void tc_bytes_append(struct tc_bytes *bytes, struct tc_cursor more);

const char *tc_spool_directory(void);
struct tc_error *tc_spool_create(struct tc_file *spool);
struct tc_error *tc_spool_append(struct tc_file *spool, const void *bytes, size_t size_bytes);
/* Fails if decompression has yielded more than any recording would. */
struct tc_error *tc_check_expansion(uint64_t packed_bytes, uint64_t unpacked_bytes);

/* Says what a file that does not start like a recording is instead. */
struct tc_error *tc_fail_foreign(const unsigned char *start, size_t size_bytes);
bool tc_has_perf_magic(const unsigned char *start, size_t size_bytes);

void tc_progress_begin(struct tc_progress *progress, const char *stage, uint64_t total_bytes);
void tc_progress_add(struct tc_progress *progress, uint64_t done_bytes);

#endif
