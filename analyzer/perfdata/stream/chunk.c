#include "perfdata/stream/chunk.h"

#include "perfdata/format/sideband.h"
#include "perfdata/stream/decode.h"

#define ALL_LANES_BYTES ((size_t)4 << 20)
#define FIRST_ENTRIES 64
#define CHUNK_BYTES (256 << 10)
#define DECODED_BYTES 240 /* of a usual event with its detail */
#define SMALLEST_READ_BYTES ((size_t)4 << 10)
/* A payload starts 4 bytes off a word of its record, so records are read to start that far off. */
#define SKEW_BYTES 4

/* The state of filling a chunk. */
struct filler {
	struct tc_chunk *chunk;
	const struct tc_feed *feed;
	unsigned char *record, *end;
	uintptr_t to_position;		      /* added to a record's address */
	struct tc_entry *entry, *entries_end; /* two more fit after that */
	unsigned char *copy_at;
	size_t copy_left_bytes, copy_buffers_used;
};

static uint32_t least_in_place_bytes(const struct tc_attr *attr, enum tc_delivery delivery,
				     bool swap)
{
	if (delivery == TC_DELIVER_NONE)
		return 0;
	if (delivery == TC_DELIVER_DETAIL || !attr->is_tracepoint || swap ||
	    attr->fixed_bytes + SKEW_BYTES < (int)sizeof(struct tc_event))
		return UINT32_MAX;
	return TC_MAX(attr->format_bytes, TC_COMMON_BYTES);
}

/* A chunk should stay in its core's cache, with the events that are decoded beside it. */
static size_t wanted_bytes(const struct tc_trace *trace, const struct tc_read_plan *plan)
{
	const struct tc_segment *last = &trace->segments.at[trace->segments.count - 1];
	const double record_bytes = (double)(last->position + last->end) + 1;
	double decoded_bytes = 0;

	tc_vec_for(attr, &trace->header->attrs.list)
		if (plan->delivery[attr->index] == TC_DELIVER_DETAIL)
			decoded_bytes += DECODED_BYTES * (double)trace->types[attr->index].samples;
	return (size_t)(CHUNK_BYTES * record_bytes / (record_bytes + decoded_bytes));
}

void tc_feed_init(struct tc_feed *feed, const struct tc_trace *trace,
		  const struct tc_read_plan *plan)
{
	const size_t share_bytes = ALL_LANES_BYTES / (trace->most_live_runs + 1);

	*feed = (struct tc_feed){
		trace, plan,
		TC_MAX(TC_MIN(share_bytes, wanted_bytes(trace, plan)), SMALLEST_READ_BYTES),
		tc_alloc(trace->header->attrs.list.count, sizeof *feed->in_place_bytes)
	};
	tc_vec_for(attr, &trace->header->attrs.list)
		feed->in_place_bytes[attr->index] = least_in_place_bytes(
			attr, plan->delivery[attr->index], trace->header->swap);
}

struct tc_error *tc_error_in_run(struct tc_error *err, const struct tc_trace *trace,
				 const struct tc_sorted_run *run)
{
	return tc_error_context(err, "%s", trace->segments.at[run->segment].part_label);
}

static void *reserve(struct tc_scratch *scratch, size_t size_bytes)
{
	if (size_bytes > scratch->size_bytes) {
		free(scratch->at);
		*scratch = (struct tc_scratch){ tc_resize(NULL, size_bytes, 1), size_bytes };
	}
	return scratch->at;
}

static void next_copy_buffer(struct filler *filler, size_t needed_bytes)
{
	struct tc_chunk *chunk = filler->chunk;

	if (filler->copy_buffers_used == chunk->copy_buffers.count)
		tc_vec_push(&chunk->copy_buffers, (struct tc_scratch){ 0 });
	struct tc_scratch *scratch = &chunk->copy_buffers.at[filler->copy_buffers_used++];

	if (scratch->size_bytes < needed_bytes)
		reserve(scratch, needed_bytes + filler->feed->read_bytes / 4);
	filler->copy_at = scratch->at;
	filler->copy_left_bytes = scratch->size_bytes;
	/* One memset takes these cache lines from the other core far faster than small stores. */
	memset(scratch->at, 0, scratch->size_bytes - needed_bytes);
}

/* Decodes a record into memory beside the records, and lists it. */
static struct tc_error *take_by_copy(struct filler *filler, unsigned char *record,
				     size_t size_bytes, uint16_t type_index, uint64_t time_ns)
{
	const struct tc_feed *feed = filler->feed;
	const size_t needed_bytes = tc_decoded_bytes_at_most(size_bytes);
	const bool with_detail = type_index < TC_RECORD_FIRST &&
				 feed->plan->delivery[type_index] == TC_DELIVER_DETAIL;

	if (needed_bytes >= filler->copy_left_bytes)
		next_copy_buffer(filler, needed_bytes);
	struct tc_event *event = (void *)filler->copy_at;

	event->time_ns = time_ns;
	event->position = (uintptr_t)record + filler->to_position;
	event->type_index = type_index;
	TC_TRY(tc_decode(feed->trace, with_detail, record, size_bytes, event));
	if (with_detail && tc_unlikely(tc_event_detail(event)->user_regs_abi) &&
	    feed->plan->prepare && !tc_ends_in_cookie(tc_event_detail(event)))
		feed->plan->prepare(feed->plan->context, event, needed_bytes - event->size_bytes);
	*filler->entry++ = (struct tc_entry){ time_ns, event };
	filler->copy_at += event->size_bytes;
	filler->copy_left_bytes -= event->size_bytes;
	return NULL;
}

/* Takes samples with a time. Most of a chunk's filling is spent here. */
TC_INLINE struct tc_error *take_streak(struct filler *filler, bool is_usual)
{
	const struct tc_feed *feed = filler->feed;
	const struct tc_header *header = feed->trace->header;
	const struct tc_streak streak = tc_streak_of(&header->attrs, is_usual, header->swap);
	struct tc_attr usual = tc_usual_layout(&header->attrs, is_usual);
	const uint32_t *const in_place_bytes = feed->in_place_bytes;
	const uint32_t cpu_count = feed->trace->recording.cpu_count;
	const uintptr_t to_position = filler->to_position;
	const unsigned char *const end = filler->end;
	unsigned char *record = filler->record;
	struct tc_entry *entry = filler->entry;
	const struct tc_entry *const entries_end = filler->entries_end;
	uint64_t last_ns = filler->chunk->previous_ns;
	size_t size_bytes;

	for (const struct tc_attr *attr;
	     entry < entries_end &&
	     (attr = tc_streak_next(&streak, &usual, record, end, &size_bytes));
	     record += size_bytes) {
		const uint64_t time_ns = tc_sample_time(attr, record, streak.swap);
		const uint16_t index = attr->index;
		struct tc_sample sample;

		if (tc_unlikely(!tc_is_time(time_ns)))
			break;
		last_ns = time_ns;
		if (!in_place_bytes[index])
			continue;
		/* The second test implies the third, which spares decoding its own. */
		if (tc_unlikely(tc_sample_parse(attr, record, size_bytes, streak.swap, &sample)) ||
		    tc_unlikely(sample.payload_bytes < in_place_bytes[index]) ||
		    tc_unlikely(sample.payload_bytes < TC_COMMON_BYTES) ||
		    tc_unlikely((uintptr_t)sample.payload % sizeof(uint64_t))) {
			filler->entry = entry++;
			TC_TRY(take_by_copy(filler, record, size_bytes, index, time_ns));
			continue;
		}
		struct tc_event *event = (struct tc_event *)sample.payload - 1;

		tc_decode_head(attr, record, &sample, cpu_count, streak.swap, event);
		event->time_ns = time_ns;
		event->position = (uintptr_t)record + to_position;
		event->type_index = index;
		entry->time_ns = time_ns;
		entry++->event = event;
	}
	filler->record = record;
	filler->entry = entry;
	filler->chunk->previous_ns = last_ns;
	return NULL;
}

static __attribute__((noinline)) struct tc_error *take_any_streak(struct filler *filler,
								  const struct tc_attr *attr)
{
	return tc_starts_usual_streak(attr, filler->feed->trace->header->swap)
		       ? take_streak(filler, true)
		       : take_streak(filler, false);
}

/* Any record. `attr` is NULL unless it is a sample of a known event. */
static struct tc_error *take_record(struct filler *filler, const struct tc_record *record,
				    const struct tc_attr *attr)
{
	const struct tc_trace *trace = filler->feed->trace;
	const struct tc_header *header = trace->header;
	const uint8_t *delivery = filler->feed->plan->delivery;
	uint64_t time_ns = 0;
	uint16_t type_index = 0;
	bool wanted = false;

	if (attr) {
		/* The buffer's slack makes this safe; decoding checks the size. */
		time_ns = tc_sample_time(attr, record->bytes, header->swap);
		type_index = attr->index;
		wanted = delivery[type_index];
	} else if (record->type != PERF_RECORD_SAMPLE) {
		time_ns = tc_sideband_trailer(&header->attrs, record, header->swap).time_ns;
		type_index =
			tc_is_switch(record->type) ? trace->switch_type : tc_sideband_type(record);
		wanted = type_index && (type_index >= TC_RECORD_FIRST || delivery[type_index]);
	}
	if (!tc_is_time(time_ns))
		time_ns = header->attrs.backward ? 0 : filler->chunk->previous_ns;
	filler->chunk->previous_ns = time_ns;
	if (wanted)
		TC_TRY(take_by_copy(filler, filler->record, record->size_bytes, type_index,
				    time_ns));
	filler->record += record->size_bytes;
	return NULL;
}

static void make_room_for_entries(struct filler *filler, size_t count)
{
	struct tc_scratch *scratch = &filler->chunk->entries;

	if (scratch->size_bytes <= (count + 2) * sizeof *filler->entry) {
		scratch->size_bytes = (2 * count + FIRST_ENTRIES) * sizeof *filler->entry;
		scratch->at = tc_resize(scratch->at, scratch->size_bytes, 1);
	}
	filler->entry = (struct tc_entry *)scratch->at + count;
	filler->entries_end = (struct tc_entry *)((char *)scratch->at + scratch->size_bytes) - 2;
}

/* Takes the whole records in the buffer. */
static struct tc_error *take_records(struct filler *filler)
{
	const struct tc_header *header = filler->feed->trace->header;

	while (filler->end - filler->record >= (ptrdiff_t)TC_HEAD_BYTES) {
		const struct tc_record record = tc_record_at(filler->record, 0, header->swap);

		if (record.size_bytes < TC_HEAD_BYTES ||
		    record.size_bytes > filler->end - filler->record)
			break;
		const struct tc_attr *attr =
			record.type == PERF_RECORD_SAMPLE
				? tc_sample_attr(&header->attrs, record.bytes, record.size_bytes,
						 header->swap)
				: NULL;

		if (filler->entry == filler->entries_end)
			make_room_for_entries(filler,
					      filler->entry -
						      (struct tc_entry *)filler->chunk->entries.at);
		if (attr)
			TC_TRY(take_any_streak(filler, attr));
		if (filler->record == record.bytes)
			TC_TRY(take_record(filler, &record, attr));
	}
	return NULL;
}

/* A short rest of a run goes with the chunk before it. */
static size_t most_read_bytes(const struct tc_feed *feed)
{
	return feed->read_bytes + feed->read_bytes / 4;
}

/* Reads and lists the next bytes of the run, and moves past the records that they hold. */
static struct tc_error *load(struct tc_chunk *chunk, const struct tc_feed *feed, size_t size_bytes,
			     size_t *count)
{
	const struct tc_segment *segment = &feed->trace->segments.at[chunk->run->segment];
	const size_t room_bytes = TC_MAX(size_bytes, most_read_bytes(feed));
	unsigned char *const records =
		(unsigned char *)reserve(&chunk->records,
					 SKEW_BYTES + room_bytes + TC_SLACK_BYTES) +
		SKEW_BYTES;
	struct filler filler = { chunk, feed, records, records + size_bytes,
				 segment->position + chunk->offset - (uintptr_t)records };

	make_room_for_entries(&filler, 0);
	TC_TRY(tc_file_read(&segment->file, chunk->offset, records, size_bytes));
	memset(filler.end, 0, TC_SLACK_BYTES);
	TC_TRY(take_records(&filler));
	*count = (size_t)(filler.entry - (struct tc_entry *)chunk->entries.at);
	chunk->offset += (size_t)(filler.record - records);
	tc_progress_add(feed->trace->progress, (size_t)(filler.record - records));
	return NULL;
}

static size_t drop_unwanted_times(struct tc_entry *entries, size_t count,
				  const struct tc_read_plan *plan, uint64_t trusted_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t time_ns = entries[i].time_ns;

		if (entries[i].event->type_index >= TC_RECORD_FIRST ||
		    (time_ns >= trusted_ns &&
		     (!plan->window_count || tc_plan_meets(plan, time_ns, time_ns))))
			entries[kept++] = entries[i];
	}
	return kept;
}

/* Reordering writes to the spare entries, which need as much room, and then swaps the two. */
static void exchange(struct tc_chunk *chunk)
{
	const struct tc_scratch listed = chunk->entries;

	chunk->entries = chunk->spare_entries;
	chunk->spare_entries = listed;
}

/* Undoes a dump that is newest first. What perf added has no time, and goes first as it is. */
static void reverse_entries(struct tc_chunk *chunk, size_t count, uint64_t start_ns)
{
	struct tc_entry *front = chunk->spare_entries.at, *back = front + count;

	for (const struct tc_entry *entry = chunk->entries.at; front < back; entry++)
		if (entry->time_ns) {
			*--back = *entry;
		} else {
			*front = *entry;
			front->time_ns = front->event->time_ns = start_ns;
			front++;
		}
	exchange(chunk);
}

static const struct tc_entry *end_of_ascent(const struct tc_entry *entry,
					    const struct tc_entry *end)
{
	while (entry < end && ++entry < end && entry[-1].time_ns <= entry->time_ns)
		;
	return entry;
}

/* A stable merge sort, which starts from the stretches that are in order already. */
static void sort_entries(struct tc_chunk *chunk, size_t count)
{
	for (size_t merges = 2; merges > 1; exchange(chunk)) {
		const struct tc_entry *left = chunk->entries.at, *const end = left + count;
		struct tc_entry *out = chunk->spare_entries.at;

		for (merges = 0; left < end; merges++) {
			const struct tc_entry *const middle = end_of_ascent(left, end);
			const struct tc_entry *const last = end_of_ascent(middle, end);
			const struct tc_entry *right = middle;

			while (left < middle && right < last) {
				const bool from_right = right->time_ns < left->time_ns;

				*out++ = *(from_right ? right : left);
				right += from_right;
				left += !from_right;
			}
			out = mempcpy(out, left, (middle - left) * sizeof *out);
			out = mempcpy(out, right, (last - right) * sizeof *out);
			left = last;
		}
	}
}

struct tc_error *tc_chunk_fill(struct tc_chunk *chunk, const struct tc_feed *feed)
{
	const struct tc_sorted_run *run = chunk->run;
	const uint64_t trusted_ns = feed->trace->segments.at[run->segment].trusted_ns;
	size_t count = 0;

	do {
		const uint64_t offset = chunk->offset, left_bytes = run->end - offset;
		const bool is_last = run->unsorted || left_bytes <= most_read_bytes(feed);

		TC_TRY(load(chunk, feed, is_last ? left_bytes : feed->read_bytes, &count));
		if (chunk->offset == offset)
			TC_TRY(load(chunk, feed, TC_MIN(left_bytes, TC_MAX_RECORD_BYTES), &count));
		if (chunk->offset == offset)
			return tc_fail_changed();
		if (run->unsorted) {
			reserve(&chunk->spare_entries, chunk->entries.size_bytes);
			if (feed->trace->header->attrs.backward)
				reverse_entries(chunk, count, run->lead_ns);
			sort_entries(chunk, count);
		}
		if (trusted_ns || feed->plan->window_count)
			count = drop_unwanted_times(chunk->entries.at, count, feed->plan,
						    trusted_ns);
	} while (!count && chunk->offset < run->end);
	struct tc_entry *entries = chunk->entries.at;

	entries[count] = entries[count + 1] = (struct tc_entry){ TC_END_OF_CHUNK_NS };
	return NULL;
}

void tc_chunk_deinit(struct tc_chunk *chunk)
{
	tc_vec_for(buffer, &chunk->copy_buffers)
		free(buffer->at);
	free(chunk->copy_buffers.at);
	free(chunk->records.at);
	free(chunk->entries.at);
	free(chunk->spare_entries.at);
}
