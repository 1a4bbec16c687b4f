#include "perfdata/format/walk.h"

/* perf's own tracing-data record is at most this long; simpleperf's holds the data. */
#define TRACING_STUB_BYTES 16
#define WINDOW_BYTES ((size_t)256 << 10)
#define LEAST_WINDOW_BYTES ((size_t)4 << 10)

void tc_walk_init(struct tc_walk *walk, const struct tc_segment *segment, bool swap,
		  uint64_t offset)
{
	*walk = (struct tc_walk){ .segment = segment,
				  .swap = swap,
				  .offset = offset,
				  .expected_end = segment->end,
				  .window_offset = offset };
}

void tc_walk_deinit(struct tc_walk *walk)
{
	free(TC_TAKE(walk->buffer));
	walk->window_bytes = 0;
}

struct tc_error *tc_walk_look_ahead(struct tc_walk *walk, size_t size_bytes)
{
	if (walk->offset + size_bytes <= walk->window_offset + walk->window_bytes)
		return NULL;
	tc_progress_add(walk->progress, walk->offset - walk->window_offset);
	const uint64_t end =
		TC_MAX(walk->expected_end, walk->offset + size_bytes) + LEAST_WINDOW_BYTES;

	if (!walk->buffer)
		walk->buffer = tc_resize(NULL, TC_LINE_BYTES + WINDOW_BYTES + TC_SLACK_BYTES, 1);
	/* The kernel copies fastest between places that lie alike in their cache lines. */
	walk->window = walk->buffer + (walk->offset - (uintptr_t)walk->buffer) % TC_LINE_BYTES;
	walk->window_offset = walk->offset;
	walk->window_bytes = TC_MIN(TC_MIN(walk->segment->end, end) - walk->offset, WINDOW_BYTES);
	memset(walk->window + walk->window_bytes, 0, TC_SLACK_BYTES);
	return tc_file_read(&walk->segment->file, walk->offset, walk->window, walk->window_bytes);
}

static struct tc_record record_here(const struct tc_walk *walk)
{
	return tc_record_at(walk->window + (walk->offset - walk->window_offset), walk->offset,
			    walk->swap);
}

static uint64_t trailing_bytes(const struct tc_record *record, bool swap)
{
	struct tc_cursor body = tc_record_body(record, swap);

	if (record->type == TC_PERF_AUXTRACE)
		return tc_cursor_u64(&body);
	if (record->type == TC_PERF_TRACING_DATA && record->size_bytes <= TRACING_STUB_BYTES)
		return tc_cursor_u32(&body);
	if (record->type >= TC_SIMPLEPERF_FIRST && record->type <= TC_SIMPLEPERF_LAST)
		return (uint64_t)record->misc << 16;
	return 0;
}

static struct tc_error *end_with(struct tc_walk *walk, enum tc_walk_end why)
{
	walk->ended = why;
	return NULL;
}

struct tc_error *tc_walk_next(struct tc_walk *walk, struct tc_record *record)
{
	const uint64_t left_bytes = walk->segment->end - walk->offset;

	*record = (struct tc_record){ 0 };
	if (left_bytes < TC_HEAD_BYTES)
		return end_with(walk, left_bytes ? TC_WALK_PARTIAL : TC_WALK_DONE);
	TC_TRY(tc_walk_look_ahead(walk, TC_HEAD_BYTES));
	*record = record_here(walk);
	if (!record->type && !record->size_bytes)
		return end_with(walk, TC_WALK_ZEROS);
	if (!record->type || record->type > UINT16_MAX || record->size_bytes < TC_HEAD_BYTES)
		return end_with(walk, TC_WALK_GARBAGE);
	if (record->size_bytes > left_bytes)
		return end_with(walk, TC_WALK_PARTIAL);
	const uint16_t size_bytes = record->size_bytes;

	TC_TRY(tc_walk_look_ahead(walk, size_bytes));
	record->bytes = record_here(walk).bytes;
	const uint64_t extra_bytes = trailing_bytes(record, walk->swap);

	if (extra_bytes > left_bytes - size_bytes)
		return end_with(walk, TC_WALK_PARTIAL);
	record->extent_bytes += extra_bytes;
	walk->offset += record->extent_bytes;
	return NULL;
}

struct tc_error *tc_error_at(struct tc_error *err, const struct tc_segment *segment,
			     uint64_t offset)
{
	return tc_error_context(err, "%s%srecord at 0x%" PRIx64 "%s",
				segment->name ? segment->name : "", segment->name ? ": " : "",
				offset, segment->unpacked ? " of the decompressed data" : "");
}
