/*
 * Stores long repeats once. Each copy of a stack is mostly the one before, and leaving that out at
 * the speed of a comparison spares zstd nine tenths of its work, both ways.
 *
 * A block is a list of slices of its literals. No slice refers to another, so any stretch of a
 * block can be read without making the rest.
 */
#ifndef TC_PERFDATA_FORMAT_REPEATS_H
#define TC_PERFDATA_FORMAT_REPEATS_H

#include "base/base.h"

#define TC_BLOCK_BYTES ((size_t)128 << 10)
#define TC_ANCHOR_BITS 13

struct tc_slice {
	uint32_t literal_offset;
	uint32_t size_bytes;
};

/* The slices go backwards from the end of the memory that the literals fill from its start. */
struct tc_block {
	uint32_t literal_bytes, slice_count;
	union {
		unsigned char literals[TC_BLOCK_BYTES];
		struct tc_slice slices[TC_BLOCK_BYTES / sizeof(struct tc_slice)];
	};
};

/* By hash, where some bytes last were in the literals. These are only hints, and start as zeros. */
struct tc_anchors {
	uint32_t offsets[1 << TC_ANCHOR_BITS];
};

/*
 * Returns how many of the bytes were taken, which is fewer only if the block is full. Without
 * anchors, they are all taken as literals.
 */
size_t tc_block_append(struct tc_block *block, struct tc_anchors *anchors,
		       const unsigned char *bytes, size_t size_bytes);
/* Zeroes what lies between its literals and its slices, so that it packs to nothing. */
void tc_block_clear_room(struct tc_block *block);

/* Readies a whole block for reading. `ends` gets an entry for each slice. */
void tc_block_index(const struct tc_block *block, uint32_t *ends);
/* The block must hold the stretch. */
void tc_block_read(const struct tc_block *block, const uint32_t *ends, uint32_t offset,
		   unsigned char *bytes, size_t size_bytes);

#endif
