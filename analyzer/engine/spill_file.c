/* Each record has its whole size in a word before it and a word after it. */
#include "engine/spill_file.h"

#include <sys/mman.h>

void tc_shelf_deinit(struct tc_shelf *shelf)
{
	if (shelf->has_file)
		tc_file_close(&shelf->file);
	free(shelf->block.at);
	free(shelf->ends.at);
}

static struct tc_error *write_block(struct tc_shelf *shelf)
{
	if (!shelf->has_file) {
		TC_AUTO(tc_error) struct tc_error *no_disk = tc_spool_create(&shelf->file);

		/* A few windows fit in memory, so a read-only system can still be analysed. */
		if (no_disk && (shelf->file.fd = memfd_create("replay", MFD_CLOEXEC)) < 0)
			return TC_TAKE(no_disk);
	}
	shelf->has_file = true;
	TC_TRY(tc_spool_append(&shelf->file, shelf->block.at, shelf->block.count));
	tc_vec_push(&shelf->ends, shelf->file.size_bytes);
	return NULL;
}

struct tc_error *tc_shelf_add(struct tc_shelf *shelf, size_t size_bytes, void **room,
			      struct tc_shelf_place *place)
{
	const uint64_t whole_bytes = ((size_bytes + 7) & ~(size_t)7) + 2 * sizeof(uint64_t);

	if (shelf->block.count && shelf->block.count + whole_bytes > TC_CHUNK_BYTES) {
		TC_TRY(write_block(shelf));
		shelf->block.count = 0;
		shelf->block_index++;
	}
	tc_vec_reserve(&shelf->block, shelf->block.count + whole_bytes);
	uint64_t *words = memset(shelf->block.at + shelf->block.count, 0, whole_bytes);

	words[0] = words[whole_bytes / sizeof *words - 1] = whole_bytes;
	*room = words + 1;
	*place = (struct tc_shelf_place){ shelf->block_index, (uint32_t)shelf->block.count };
	shelf->block.count += whole_bytes;
	return NULL;
}

struct tc_error *tc_shelf_seal(struct tc_shelf *shelf)
{
	return shelf->ends.count ? write_block(shelf) : NULL;
}

/* The buffer has held every block, so it is large enough. */
static struct tc_error *load(struct tc_shelf *shelf, uint32_t index)
{
	if (index == shelf->block_index)
		return NULL;
	const uint64_t begin = index ? shelf->ends.at[index - 1] : 0;

	shelf->block_index = index;
	shelf->block.count = shelf->ends.at[index] - begin;
	return tc_file_read(&shelf->file, begin, shelf->block.at, shelf->block.count);
}

static uint32_t size_at(const struct tc_shelf *shelf, size_t offset)
{
	return (uint32_t) * (const uint64_t *)(const void *)(shelf->block.at + offset);
}

struct tc_error *tc_shelf_get(struct tc_shelf *shelf, struct tc_shelf_place *place, int move,
			      const void **record)
{
	if (move < 0 && !place->offset) {
		TC_TRY(load(shelf, --place->block));
		place->offset = (uint32_t)shelf->block.count;
	}
	TC_TRY(load(shelf, place->block));
	if (move < 0)
		place->offset -= size_at(shelf, place->offset - sizeof(uint64_t));
	if (move > 0)
		place->offset += size_at(shelf, place->offset);
	if (place->offset == shelf->block.count) {
		*place = (struct tc_shelf_place){ place->block + 1 };
		TC_TRY(load(shelf, place->block));
	}
	*record = shelf->block.at + place->offset + sizeof(uint64_t);
	return NULL;
}
