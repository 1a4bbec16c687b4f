#include "perfdata/format/packer.h"

#include "base/workers.h"
#include "perfdata/format/bounds.h"
#include "perfdata/format/repeats.h"

#include <zstd.h>

/* A stream is unpacked on one thread, and that keeps only a few others busy. */
#define RING_BUFFERS 4
#define ZSTD_LEVEL (-1)
#define ZSTD_HASH_BITS 15 /* measured to be a tenth faster than the level's own */
#define FRAME_BYTES ZSTD_COMPRESSBOUND(sizeof(struct tc_block))

struct zstd_frame {
	size_t size_bytes, plain_bytes;
};

/* A buffer from its first byte until it is in the spool. */
struct pending {
	struct tc_job job;
	struct tc_bytes packed;
	TC_VEC(struct zstd_frame) frames; /* in those bytes */
	ZSTD_CCtx *zstd;
	struct tc_anchors anchors;
	struct tc_block block;
	size_t plain_bytes;
	unsigned char plain[TC_PACKER_BUFFER_BYTES + TC_SLACK_BYTES];
};

struct tc_packer {
	struct tc_blocks *blocks;
	uint64_t plain_bytes, spooled_bytes;
	size_t filling; /* in the ring, where the next is the oldest */
	struct pending ring[RING_BUFFERS];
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
	for (struct pending *pending = packer->ring; pending < packer->ring + RING_BUFFERS;
	     pending++) {
		tc_job_cancel(&pending->job);
		ZSTD_freeCCtx(pending->zstd);
		free(pending->packed.at);
		free(pending->frames.at);
	}
	tc_blocks_destroy(packer->blocks);
	free(packer);
}

static ZSTD_CCtx *create_compressor(void)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	if (!zstd)
		tc_out_of_memory();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, ZSTD_HASH_BITS);
	return zstd;
}

static void add_frame(struct pending *pending, size_t plain_bytes)
{
	struct tc_bytes *packed = &pending->packed;

	if (!pending->zstd)
		pending->zstd = create_compressor();
	tc_vec_reserve(packed, packed->count + FRAME_BYTES);
	tc_block_clear_room(&pending->block);
	const size_t size_bytes =
		ZSTD_compress2(pending->zstd, packed->at + packed->count, FRAME_BYTES,
			       &pending->block, sizeof pending->block);

	if (ZSTD_isError(size_bytes))
		tc_out_of_memory();
	packed->count += size_bytes;
	tc_vec_push(&pending->frames, (struct zstd_frame){ size_bytes, plain_bytes });
}

static void pack(void *context)
{
	struct pending *pending = context;
	struct tc_anchors *anchors = &pending->anchors;

	for (size_t done = 0, taken; done < pending->plain_bytes; done += taken) {
		pending->block.literal_bytes = pending->block.slice_count = 0;
		taken = tc_block_append(&pending->block, anchors, pending->plain + done,
					pending->plain_bytes - done);
		add_frame(pending, taken);
		/* Once looking for repeats has not paid, the rest of the buffer goes without. */
		if (taken < 3 * TC_BLOCK_BYTES / 2)
			anchors = NULL;
	}
}

/* Hands on the buffer being filled, and stores the oldest to make room for the next. */
static struct tc_error *turn_ring(struct tc_packer *packer, size_t size_bytes)
{
	struct pending *filled = &packer->ring[packer->filling];

	filled->plain_bytes = size_bytes;
	if (size_bytes)
		tc_job_start(&filled->job, pack, filled, false);
	packer->filling = (packer->filling + 1) % RING_BUFFERS;
	struct pending *oldest = &packer->ring[packer->filling];

	tc_job_wait(&oldest->job);
	const unsigned char *at = oldest->packed.at;

	tc_vec_for(frame, &oldest->frames) {
		TC_TRY(tc_blocks_add(packer->blocks, at, frame->size_bytes, frame->plain_bytes));
		at += frame->size_bytes;
	}
	packer->spooled_bytes += oldest->packed.count;
	oldest->frames.count = oldest->packed.count = 0;
	return NULL;
}

unsigned char *tc_packer_buffer(const struct tc_packer *packer)
{
	return (unsigned char *)packer->ring[packer->filling].plain;
}

struct tc_error *tc_packer_take(struct tc_packer *packer, size_t size_bytes, size_t kept_bytes,
				uint64_t input_bytes)
{
	const unsigned char *kept = tc_packer_buffer(packer) + size_bytes;

	packer->plain_bytes += size_bytes;
	TC_TRY(tc_check_expansion(input_bytes, packer->plain_bytes));
	if (packer->spooled_bytes > TC_FREE_SPOOL_BYTES + input_bytes * TC_MAX_SPOOL_GROWTH)
		return tc_fail("the compressed data needs more than %u times its size in temporary "
			       "space, which is the limit",
			       TC_MAX_SPOOL_GROWTH);
	TC_TRY(turn_ring(packer, size_bytes));
	memcpy(tc_packer_buffer(packer), kept, kept_bytes);
	return NULL;
}

struct tc_error *tc_packer_finish(struct tc_packer *packer, struct tc_file *file)
{
	for (size_t i = 0; i < RING_BUFFERS; i++)
		TC_TRY(turn_ring(packer, 0));
	tc_file_close(file);
	file->blocks = TC_TAKE(packer->blocks);
	file->size_bytes = packer->plain_bytes;
	return NULL;
}
