#include "perfdata/format/unpack.h"

#include "perfdata/format/bounds.h"
#include "perfdata/format/packer.h"

#include <zstd.h>

struct unpacker {
	struct tc_stream *stream;
	bool begun;
	struct tc_packer *packer;
	struct tc_unpack_watcher watcher;
	bool swap;
	uint64_t packed_bytes;
	/* The packer's. It has whole records, and then the start of one that is yet to end. */
	unsigned char *buffer;
	size_t shown_bytes, whole_bytes, used_bytes;
};

void tc_stream_deinit(struct tc_stream *stream)
{
	ZSTD_freeDCtx(TC_TAKE(stream->zstd));
}

static void unpacker_deinit(struct unpacker *unpacker)
{
	tc_packer_destroy(unpacker->packer);
}

static void show(const struct unpacker *unpacker, const unsigned char *records, size_t size_bytes,
		 uint64_t extent_bytes)
{
	if (unpacker->watcher.see)
		unpacker->watcher.see(unpacker->watcher.context, records, size_bytes, extent_bytes);
}

static void show_whole_records(struct unpacker *unpacker)
{
	const size_t size_bytes = unpacker->whole_bytes - unpacker->shown_bytes;

	show(unpacker, unpacker->buffer + unpacker->shown_bytes, size_bytes, size_bytes);
	unpacker->shown_bytes = unpacker->whole_bytes;
}

static struct tc_error *flush(struct unpacker *unpacker)
{
	show_whole_records(unpacker);
	unpacker->used_bytes -= unpacker->whole_bytes;
	TC_TRY(tc_packer_take(unpacker->packer, unpacker->whole_bytes, unpacker->used_bytes,
			      unpacker->packed_bytes));
	unpacker->buffer = tc_packer_buffer(unpacker->packer);
	unpacker->shown_bytes = unpacker->whole_bytes = 0;
	return NULL;
}

static struct tc_error *make_room(struct unpacker *unpacker)
{
	return TC_PACKER_BUFFER_BYTES - unpacker->used_bytes < TC_MAX_RECORD_BYTES ? flush(unpacker)
										   : NULL;
}

static struct tc_error *find_whole_records(struct unpacker *unpacker)
{
	while (unpacker->used_bytes - unpacker->whole_bytes >= TC_HEAD_BYTES) {
		const struct tc_record record =
			tc_record_at(unpacker->buffer + unpacker->whole_bytes, 0, unpacker->swap);

		if (record.size_bytes < TC_HEAD_BYTES)
			return tc_fail("the compressed data holds something that is not a record");
		if (record.size_bytes > unpacker->used_bytes - unpacker->whole_bytes)
			break;
		unpacker->whole_bytes += record.size_bytes;
	}
	return NULL;
}

static struct tc_error *begin_stream(struct tc_stream *stream, struct tc_cursor chunk)
{
	chunk.swap = TC_HOST_IS_BIG_ENDIAN;
	if (tc_cursor_u32(&chunk) == ZSTD_MAGICNUMBER) {
		tc_stream_deinit(stream);
		stream->zstd = ZSTD_createDCtx();
		if (!stream->zstd)
			tc_out_of_memory();
	}
	return stream->zstd ? NULL
			    : tc_fail("the compressed data lacks its start. With -z and "
				      "--switch-output, a part can be read only together with "
				      "all the parts before it");
}

static struct tc_error *add_chunk(struct unpacker *unpacker, const struct tc_record *record)
{
	struct tc_cursor body = tc_record_body(record, unpacker->swap);

	if (record->type == TC_PERF_COMPRESSED2) {
		const uint64_t size_bytes = tc_cursor_u64(&body);

		body = tc_cursor_split(&body, size_bytes);
		if (body.overrun)
			return tc_fail("the compressed data overruns its record");
	}
	ZSTD_inBuffer in = { body.at, tc_cursor_left(&body), 0 };
	ZSTD_outBuffer out;

	if (!in.size)
		return NULL;
	if (!unpacker->begun)
		TC_TRY(begin_stream(unpacker->stream, body));
	unpacker->begun = true;
	unpacker->packed_bytes += in.size;
	do {
		TC_TRY(make_room(unpacker));
		out = (ZSTD_outBuffer){ unpacker->buffer, TC_PACKER_BUFFER_BYTES,
					unpacker->used_bytes };
		const size_t status = ZSTD_decompressStream(unpacker->stream->zstd, &out, &in);

		if (ZSTD_isError(status))
			return tc_fail("the compressed data is damaged: %s",
				       ZSTD_getErrorName(status));
		unpacker->used_bytes = out.pos;
		TC_TRY(find_whole_records(unpacker));
	} while (in.pos < in.size || out.pos == out.size);
	return NULL;
}

/* What is not compressed goes before a compressed record that is not complete yet. */
static struct tc_error *insert(struct unpacker *unpacker, const void *bytes, size_t size_bytes)
{
	TC_TRY(make_room(unpacker));
	unsigned char *place = unpacker->buffer + unpacker->whole_bytes;

	memmove(place + size_bytes, place, unpacker->used_bytes - unpacker->whole_bytes);
	memcpy(place, bytes, size_bytes);
	unpacker->whole_bytes += size_bytes;
	unpacker->used_bytes += size_bytes;
	unpacker->packed_bytes += size_bytes / TC_MAX_EXPANSION + 1;
	return NULL;
}

static struct tc_error *add_plain(struct unpacker *unpacker, const struct tc_file *file,
				  const struct tc_record *record)
{
	if (record->extent_bytes == record->size_bytes)
		return insert(unpacker, record->bytes, record->size_bytes);
	if (record->type == TC_PERF_AUXTRACE)
		return NULL;
	TC_FREED unsigned char *piece = tc_resize(NULL, TC_MAX_RECORD_BYTES, 1);

	show_whole_records(unpacker);
	show(unpacker, record->bytes, record->size_bytes, record->extent_bytes);
	for (uint64_t done = 0; done < record->extent_bytes; done += TC_MAX_RECORD_BYTES) {
		const size_t size_bytes = TC_MIN(record->extent_bytes - done, TC_MAX_RECORD_BYTES);

		TC_TRY(tc_file_read(file, record->offset + done, piece, size_bytes));
		TC_TRY(insert(unpacker, piece, size_bytes));
		unpacker->shown_bytes = unpacker->whole_bytes;
	}
	return NULL;
}

struct tc_error *tc_segment_unpack(struct tc_segment *segment, struct tc_stream *stream, bool swap,
				   struct tc_progress *progress, struct tc_unpack_watcher watcher,
				   struct tc_ending *ending)
{
	TC_DEFER(unpacker_deinit)
	struct unpacker unpacker = {
		.stream = stream,
		.watcher = watcher,
		.swap = swap,
	};
	TC_DEFER(tc_walk_deinit) struct tc_walk walk;
	struct tc_record record;

	tc_walk_init(&walk, segment, swap, segment->begin);
	walk.progress = progress;
	TC_TRY(tc_packer_create(&unpacker.packer));
	unpacker.buffer = tc_packer_buffer(unpacker.packer);
	for (;;) {
		TC_TRY(tc_walk_next(&walk, &record));
		if (walk.ended)
			break;
		TC_TRY(tc_error_at(tc_record_is_compressed(&record)
					   ? add_chunk(&unpacker, &record)
					   : add_plain(&unpacker, &segment->file, &record),
				   segment, record.offset));
	}
	TC_TRY(flush(&unpacker));
	*ending = (struct tc_ending){ walk.ended, walk.offset, segment->end - walk.offset };
	TC_TRY(tc_packer_finish(unpacker.packer, &segment->file));
	segment->begin = 0;
	segment->end = segment->file.size_bytes;
	segment->unpacked = true;
	ending->split_record = unpacker.used_bytes;
	return NULL;
}
