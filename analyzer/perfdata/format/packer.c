#include "perfdata/format/packer.h"

#include "base/workers.h"
#include "perfdata/format/bounds.h"
#include "perfdata/format/repeats.h"

#include <zstd.h>

/* A stream is unpacked on one thread, and that keeps only a few others busy. */
#define RING_BLOCKS 4
#define ZSTD_LEVEL (-1)
/* After a block in which looking for repeats did not pay, this many go without. */
#define UNSEARCHED_BLOCKS 7

/* A block from its first byte until it is in the spool. */
struct pending {
	struct tc_job job;
	uint64_t plain_bytes;
	size_t frame_bytes;
	struct tc_block block;
	unsigned char frame[ZSTD_COMPRESSBOUND(sizeof(struct tc_block))];
};

struct tc_packer {
	struct tc_blocks *blocks;
	uint64_t plain_bytes, spooled_bytes;
	size_t filling; /* in the ring, where the next is the oldest */
	size_t unsearched_left;
	struct tc_anchors anchors;
	struct pending ring[RING_BLOCKS];
};

struct tc_error *tc_packer_create(struct tc_packer **packer)
{
	*packer = tc_alloc(1, sizeof **packer);
	return tc_blocks_create(&(*packer)->blocks);
}

void tc_packer_destroy(struct tc_packer *packer)
{
	if (!packer)
		return;
	for (size_t i = 0; i < RING_BLOCKS; i++)
		tc_job_cancel(&packer->ring[i].job);
	tc_blocks_destroy(packer->blocks);
	free(packer);
}

static void compress(void *context)
{
	struct pending *pending = context;

	tc_block_clear_room(&pending->block);
	pending->frame_bytes = ZSTD_compress(pending->frame, sizeof pending->frame, &pending->block,
					     sizeof pending->block, ZSTD_LEVEL);
	if (ZSTD_isError(pending->frame_bytes))
		tc_out_of_memory();
}

/* Hands on the block being filled, and stores the oldest to make room for the next. */
static struct tc_error *turn_ring(struct tc_packer *packer)
{
	struct pending *filled = &packer->ring[packer->filling];

	if (packer->unsearched_left)
		packer->unsearched_left--;
	else if (filled->plain_bytes < 3 * TC_BLOCK_BYTES / 2)
		packer->unsearched_left = UNSEARCHED_BLOCKS;
	if (filled->plain_bytes)
		tc_job_start(&filled->job, compress, filled, false);
	packer->filling = (packer->filling + 1) % RING_BLOCKS;
	struct pending *oldest = &packer->ring[packer->filling];

	tc_job_wait(&oldest->job);
	if (!oldest->plain_bytes)
		return NULL;
	TC_TRY(tc_blocks_add(packer->blocks, oldest->frame, oldest->frame_bytes,
			     oldest->plain_bytes));
	packer->spooled_bytes += oldest->frame_bytes;
	oldest->plain_bytes = oldest->block.literal_bytes = oldest->block.slice_count = 0;
	return NULL;
}

struct tc_error *tc_packer_append(struct tc_packer *packer, const unsigned char *bytes,
				  size_t size_bytes, uint64_t input_bytes)
{
	packer->plain_bytes += size_bytes;
	TC_TRY(tc_check_expansion(input_bytes, packer->plain_bytes));
	if (packer->spooled_bytes > TC_FREE_SPOOL_BYTES + input_bytes * TC_MAX_SPOOL_GROWTH)
		return tc_fail("the compressed data needs more than %u times its size in temporary "
			       "space, which is the limit",
			       TC_MAX_SPOOL_GROWTH);
	for (size_t done = 0;;) {
		struct pending *pending = &packer->ring[packer->filling];
		const size_t taken = tc_block_append(
			&pending->block, packer->unsearched_left ? NULL : &packer->anchors,
			bytes + done, size_bytes - done);

		pending->plain_bytes += taken;
		done += taken;
		if (done == size_bytes)
			return NULL;
		TC_TRY(turn_ring(packer));
	}
}

struct tc_error *tc_packer_finish(struct tc_packer *packer, struct tc_file *file)
{
	for (size_t i = 0; i < RING_BLOCKS; i++)
		TC_TRY(turn_ring(packer));
	tc_file_close(file);
	file->blocks = TC_TAKE(packer->blocks);
	file->size_bytes = packer->plain_bytes;
	return NULL;
}
