/*
 * A spool of packed blocks that reads as the plain bytes, at any offset and from any thread. perf's
 * zstd stream, like gzip's, can be read only from its start, and pass two reads many places at
 * once.
 */
#ifndef TC_PERFDATA_FORMAT_BLOCKS_H
#define TC_PERFDATA_FORMAT_BLOCKS_H

#include "base/base.h"

struct tc_blocks;

struct tc_error *tc_blocks_create(struct tc_blocks **blocks);
void tc_blocks_destroy(struct tc_blocks *blocks);

/* Takes a tc_block as a zstd frame, and the plain size that it stands for. Not while reading. */
struct tc_error *tc_blocks_add(struct tc_blocks *blocks, const void *frame, size_t frame_bytes,
			       uint64_t plain_bytes);
/* Reads all of the bytes, or fails. */
struct tc_error *tc_blocks_read(struct tc_blocks *blocks, uint64_t offset, unsigned char *bytes,
				size_t size_bytes);

#endif
