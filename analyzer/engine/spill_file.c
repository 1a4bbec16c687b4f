/* Each record follows a word with the size of the two together. */
#include "engine/spill_file.h"

#include <sys/mman.h>

void tc_spill_deinit(struct tc_spill *spill)
{
	if (spill->has_file)
		tc_file_close(&spill->file);
	free(spill->buffer.at);
}

static struct tc_error *flush(struct tc_spill *spill)
{
	if (!spill->has_file) {
		TC_AUTO(tc_error) struct tc_error *no_disk = tc_spool_create(&spill->file);

		/* A few windows fit in memory, so a read-only system can still be analysed. */
		if (no_disk && (spill->file.fd = memfd_create("replay", MFD_CLOEXEC)) < 0)
			return TC_TAKE(no_disk);
	}
	spill->has_file = true;
	TC_TRY(tc_spool_append(&spill->file, spill->buffer.at, spill->buffer.count));
	spill->buffer_offset = spill->size_bytes;
	spill->buffer.count = 0;
	return NULL;
}

struct tc_error *tc_spill_add(struct tc_spill *spill, size_t size_bytes, void **room)
{
	const uint64_t whole_bytes = ((size_bytes + 7) & ~(size_t)7) + sizeof(uint64_t);

	if (spill->buffer.count && spill->buffer.count + whole_bytes > TC_CHUNK_BYTES)
		TC_TRY(flush(spill));
	tc_vec_reserve(&spill->buffer, spill->buffer.count + whole_bytes);
	uint64_t *words = memset(spill->buffer.at + spill->buffer.count, 0, whole_bytes);

	words[0] = whole_bytes;
	*room = words + 1;
	spill->buffer.count += whole_bytes;
	spill->size_bytes += whole_bytes;
	return NULL;
}

struct tc_error *tc_spill_finish(struct tc_spill *spill)
{
	return spill->has_file ? flush(spill) : NULL;
}

struct tc_error *tc_spill_read(struct tc_spill *spill, uint64_t *offset, const void **record)
{
	const uint64_t at = *offset - spill->buffer_offset;
	const uint64_t *words = at < spill->buffer.count ? (void *)(spill->buffer.at + at) : NULL;

	if (!words || words[0] > spill->buffer.count - at) {
		/* The buffer has held every record, so it is large enough for this one. */
		spill->buffer.count =
			TC_MIN(spill->buffer.capacity & ~(size_t)7, spill->size_bytes - *offset);
		spill->buffer_offset = *offset;
		TC_TRY(tc_file_read(&spill->file, *offset, spill->buffer.at, spill->buffer.count));
		words = (void *)spill->buffer.at;
	}
	*offset += words[0];
	*record = words + 1;
	return NULL;
}
