#include "perfdata/format/blocks.h"

#include "perfdata/format/file.h"
#include "perfdata/format/repeats.h"

#include <pthread.h>
#include <sys/queue.h>
#include <zstd.h>

#define FEWEST_SLOTS 8
#define MOST_SLOTS 512 /* 64 MiB */

struct stored_block {
	uint64_t plain_offset, spool_offset;
	uint32_t plain_bytes, frame_bytes;
	/* The cache's lock guards these. */
	struct slot *slot;
	uint64_t evicted_at; /* by the count of misses; 0 unless that was before all was read */
};

struct tc_blocks {
	struct tc_file spool;
	uint64_t plain_bytes;
	TC_VEC(struct stored_block) list;
};

/* A block in memory. */
struct slot {
	/* The cache's lock guards these. Only a slot without readers is in its list. */
	struct stored_block *stored;
	size_t readers;
	uint64_t read_bytes; /* since it was loaded */
	TAILQ_ENTRY(slot) idle;

	pthread_mutex_t lock; /* held to load the rest */
	bool loaded;
	TC_VEC(uint32_t) ends;
	struct tc_block block;
};

/* One for all spools, since a recording may have thousands of files. */
static struct {
	pthread_mutex_t lock;
	TAILQ_HEAD(, slot) idle; /* the longest unread first */
	size_t slot_count;
	uint64_t misses;
} cache = { PTHREAD_MUTEX_INITIALIZER, TAILQ_HEAD_INITIALIZER(cache.idle) };

struct tc_error *tc_blocks_create(struct tc_blocks **blocks)
{
	*blocks = tc_alloc(1, sizeof **blocks);
	return tc_spool_create(&(*blocks)->spool);
}

void tc_blocks_destroy(struct tc_blocks *blocks)
{
	if (!blocks)
		return;
	pthread_mutex_lock(&cache.lock);
	tc_vec_for(stored, &blocks->list)
		if (stored->slot) {
			TAILQ_REMOVE(&cache.idle, stored->slot, idle);
			cache.slot_count--;
			free(stored->slot->ends.at);
			free(stored->slot);
		}
	pthread_mutex_unlock(&cache.lock);
	tc_file_close(&blocks->spool);
	free(blocks->list.at);
	free(blocks);
}

struct tc_error *tc_blocks_add(struct tc_blocks *blocks, const void *frame, size_t frame_bytes,
			       uint64_t plain_bytes)
{
	tc_vec_push(&blocks->list,
		    (struct stored_block){ blocks->plain_bytes, blocks->spool.size_bytes,
					   plain_bytes, frame_bytes });
	blocks->plain_bytes += plain_bytes;
	return tc_spool_append(&blocks->spool, frame, frame_bytes);
}

/* The cache grows only when that would have saved the miss, so it follows the runs being merged. */
static struct slot *find_slot_for(const struct stored_block *stored)
{
	const bool was_near = stored->evicted_at && cache.misses - stored->evicted_at < MOST_SLOTS;
	struct slot *slot = TAILQ_FIRST(&cache.idle);

	cache.misses++;
	if (!slot || cache.slot_count < (was_near ? MOST_SLOTS : FEWEST_SLOTS)) {
		cache.slot_count++;
		slot = tc_alloc(1, sizeof *slot);
		pthread_mutex_init(&slot->lock, NULL);
		return slot;
	}
	TAILQ_REMOVE(&cache.idle, slot, idle);
	slot->stored->slot = NULL;
	slot->stored->evicted_at = slot->read_bytes < slot->stored->plain_bytes ? cache.misses : 0;
	slot->read_bytes = 0;
	slot->loaded = false;
	return slot;
}

static struct slot *hold(struct stored_block *stored, size_t size_bytes)
{
	pthread_mutex_lock(&cache.lock);
	if (!stored->slot) {
		stored->slot = find_slot_for(stored);
		stored->slot->stored = stored;
	} else if (!stored->slot->readers) {
		TAILQ_REMOVE(&cache.idle, stored->slot, idle);
	}
	struct slot *slot = stored->slot;

	slot->readers++;
	slot->read_bytes += size_bytes;
	pthread_mutex_unlock(&cache.lock);
	return slot;
}

static void let_go(struct slot *slot)
{
	pthread_mutex_lock(&cache.lock);
	if (!--slot->readers)
		TAILQ_INSERT_TAIL(&cache.idle, slot, idle);
	pthread_mutex_unlock(&cache.lock);
}

static struct tc_error *load(struct slot *slot, const struct tc_file *spool)
{
	const struct stored_block *stored = slot->stored;
	TC_FREED void *frame = tc_resize(NULL, stored->frame_bytes, 1);

	TC_TRY(tc_file_read(spool, stored->spool_offset, frame, stored->frame_bytes));
	if (ZSTD_decompress(&slot->block, sizeof slot->block, frame, stored->frame_bytes) !=
	    sizeof slot->block)
		return tc_fail("the temporary copy cannot be read back");
	tc_vec_reserve(&slot->ends, slot->block.slice_count);
	tc_block_index(&slot->block, slot->ends.at);
	slot->loaded = true;
	return NULL;
}

static int by_holding(const void *offset, const void *element)
{
	const struct stored_block *stored = element;
	const uint64_t wanted = *(const uint64_t *)offset;

	return wanted < stored->plain_offset ? -1
					     : wanted - stored->plain_offset >= stored->plain_bytes;
}

struct tc_error *tc_blocks_read(struct tc_blocks *blocks, uint64_t offset, unsigned char *bytes,
				size_t size_bytes)
{
	if (offset > blocks->plain_bytes || size_bytes > blocks->plain_bytes - offset)
		return tc_fail("cannot read at 0x%" PRIx64 ": the unpacked data ends first",
			       offset);
	while (size_bytes) {
		struct stored_block *stored = bsearch(&offset, blocks->list.at, blocks->list.count,
						      sizeof *stored, by_holding);
		const uint32_t within = offset - stored->plain_offset;
		const size_t count = TC_MIN(size_bytes, stored->plain_bytes - within);
		struct slot *slot = hold(stored, count);

		pthread_mutex_lock(&slot->lock);
		struct tc_error *err = slot->loaded ? NULL : load(slot, &blocks->spool);

		pthread_mutex_unlock(&slot->lock);
		if (!err)
			tc_block_read(&slot->block, slot->ends.at, within, bytes, count);
		let_go(slot);
		TC_TRY(err);
		offset += count;
		bytes += count;
		size_bytes -= count;
	}
	return NULL;
}
