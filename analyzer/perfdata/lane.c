#include "perfdata/lane.h"

#include "perfdata/sample.h"
#include "perfdata/sideband.h"

#define ALL_BUFFERS_BYTES ((size_t)8 << 20)
#define LARGEST_READ_BYTES ((size_t)64 << 10)
#define SMALLEST_READ_BYTES ((size_t)4 << 10)

struct tc_error *tc_fail_changed(void)
{
	return tc_fail("the file changed while it was being read");
}

void tc_feed_init(struct tc_feed *feed, const struct tc_trace *trace,
		  const struct tc_read_plan *plan)
{
	const size_t share_bytes = ALL_BUFFERS_BYTES / (trace->most_live_runs + 1);

	*feed = (struct tc_feed){
		trace, plan, TC_MAX(TC_MIN(share_bytes, LARGEST_READ_BYTES), SMALLEST_READ_BYTES)
	};
}

void tc_feed_deinit(struct tc_feed *feed)
{
	free(feed->listed.at);
	free(feed->spare.at);
}

static bool meets_window(const struct tc_read_plan *plan, uint64_t begin_ns, uint64_t end_ns)
{
	size_t low = 0, high = plan->window_count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (plan->windows[middle].end_ns < begin_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < plan->window_count && plan->windows[low].begin_ns <= end_ns;
}

bool tc_feed_wants(const struct tc_feed *feed, const struct tc_sorted_run *run)
{
	return !feed->plan->window_count || run->has_sideband ||
	       meets_window(feed->plan, run->min_ns, run->max_ns);
}

static void reserve(struct tc_entries *entries, size_t count)
{
	if (count <= entries->capacity && entries->at)
		return;
	free(entries->at);
	*entries = (struct tc_entries){ tc_resize(NULL, count, sizeof *entries->at), count };
}

/* Gives the record's time or 0, and returns whether it is to be delivered. */
static __attribute__((noinline)) bool
classify_other(const struct tc_feed *feed, const unsigned char *bytes, struct tc_entry *entry)
{
	const struct tc_trace *trace = feed->trace;
	const struct tc_record record = tc_record_at(bytes, 0, trace->header->swap);

	entry->time_ns =
		tc_sideband_trailer(&trace->header->attrs, &record, trace->header->swap).time_ns;
	if (tc_is_switch(record.type)) {
		entry->type_index = trace->switch_type;
		return trace->switch_type && feed->plan->delivery[trace->switch_type];
	}
	entry->type_index = tc_sideband_type(&record);
	return entry->type_index;
}

/* What list_records does, for the samples from `*at` on that are laid out as `model`'s are. */
static __attribute__((noinline)) struct tc_entry *
list_like_samples(const struct tc_feed *feed, const struct tc_attr *model,
		  const unsigned char *buffer, size_t size_bytes, size_t *at, uint64_t *previous_ns,
		  struct tc_entry *entry)
{
	const struct tc_likeness like = tc_likeness_of(&feed->trace->header->attrs, model);
	const uint8_t *const delivery = feed->plan->delivery;
	const unsigned char *record = buffer + *at, *const end = buffer + size_bytes;
	uint64_t last_ns = *previous_ns;

	for (const struct tc_attr *attr; (attr = tc_like_sample(&like, record, end));) {
		const uint16_t record_bytes = tc_record_at(record, 0, false).size_bytes,
			       index = attr->index;
		const uint64_t time_ns = tc_load64(record + like.time_at, false);

		if (tc_unlikely(!tc_is_time(time_ns)))
			break;
		*entry = (struct tc_entry){ last_ns = time_ns, (uint32_t)(record - buffer), index,
					    record_bytes };
		entry += delivery[index] != TC_DELIVER_NONE;
		record += record_bytes;
	}
	*at = (size_t)(record - buffer);
	*previous_ns = last_ns;
	return entry;
}

/* Lists the whole records in the buffer, and returns how many bytes they take. */
TC_INLINE size_t list_records(struct tc_lane *lane, const struct tc_feed *feed, size_t size_bytes,
			      bool swap, struct tc_entry **listed)
{
	const struct tc_attrs attrs = feed->trace->header->attrs;
	const uint8_t *const delivery = feed->plan->delivery;
	const unsigned char *const buffer = lane->buffer;
	uint64_t previous_ns = lane->previous_ns;
	struct tc_entry *entry = *listed;
	size_t at = 0;

	while (at + TC_HEAD_BYTES <= size_bytes) {
		const struct tc_record record = tc_record_at(buffer + at, 0, swap);
		const struct tc_attr *attr = NULL;
		uint64_t time_ns = 0;
		bool wanted = false;

		if (tc_unlikely(record.size_bytes < TC_HEAD_BYTES ||
				record.size_bytes > size_bytes - at))
			break;
		if (tc_unlikely(record.type != PERF_RECORD_SAMPLE)) {
			wanted = classify_other(feed, record.bytes, entry);
			time_ns = entry->time_ns;
		} else if (tc_likely(attr = tc_sample_attr(&attrs, record.bytes, record.size_bytes,
							   swap))) {
			/* The buffer's slack makes this safe; decoding checks the size. */
			time_ns = tc_sample_word(record.bytes, attr->time_at, swap);
			entry->type_index = attr->index;
			wanted = delivery[attr->index];
		}
		if (tc_unlikely(!tc_is_time(time_ns)))
			time_ns = attrs.backward ? 0 : previous_ns;
		previous_ns = entry->time_ns = time_ns;
		entry->at = at;
		entry->size_bytes = record.size_bytes;
		entry += wanted;
		at += record.size_bytes;
		if (!swap && attr && attr->time_at)
			entry = list_like_samples(feed, attr, buffer, size_bytes, &at, &previous_ns,
						  entry);
	}
	lane->previous_ns = previous_ns;
	*listed = entry;
	return at;
}

static size_t drop_unwanted_times(const struct tc_feed *feed, uint64_t trusted_ns, size_t count)
{
	struct tc_entry *entries = feed->listed.at;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t time_ns = entries[i].time_ns;

		if (entries[i].type_index >= TC_RECORD_FIRST ||
		    (time_ns >= trusted_ns &&
		     (!feed->plan->window_count || meets_window(feed->plan, time_ns, time_ns))))
			entries[kept++] = entries[i];
	}
	return kept;
}

static void exchange(struct tc_feed *feed)
{
	const struct tc_entries listed = feed->listed;

	feed->listed = feed->spare;
	feed->spare = listed;
}

/* Undoes a dump that is newest first. What perf added has no time, and goes first as it is. */
static void reverse(struct tc_feed *feed, size_t count, uint64_t start_ns)
{
	struct tc_entry *front = feed->spare.at, *back = front + count;

	for (const struct tc_entry *entry = feed->listed.at; front < back; entry++)
		if (entry->time_ns) {
			*--back = *entry;
		} else {
			*front = *entry;
			front++->time_ns = start_ns;
		}
	exchange(feed);
}

static const struct tc_entry *end_of_ascent(const struct tc_entry *entry,
					    const struct tc_entry *end)
{
	while (entry < end && ++entry < end && entry[-1].time_ns <= entry->time_ns)
		;
	return entry;
}

/* A stable merge sort, which starts from the stretches that are in order already. */
static void sort(struct tc_feed *feed, size_t count)
{
	for (size_t merges = 2; merges > 1; exchange(feed)) {
		const struct tc_entry *left = feed->listed.at, *const end = left + count;
		struct tc_entry *out = feed->spare.at;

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

/* Reads and lists the next bytes of the run, and moves past the records that they hold. */
static struct tc_error *load(struct tc_lane *lane, struct tc_feed *feed, size_t size_bytes,
			     size_t *count)
{
	const struct tc_segment *segment = &feed->trace->segments.at[lane->run->segment];

	if (size_bytes > lane->buffer_bytes) {
		free(lane->buffer);
		lane->buffer = tc_resize(NULL, size_bytes + TC_COPY_BYTES, 1);
		lane->buffer_bytes = size_bytes;
	}
	TC_TRY(tc_file_read(&segment->file, lane->offset, lane->buffer, size_bytes));
	memset(lane->buffer + size_bytes, 0, TC_COPY_BYTES);
	reserve(&feed->listed, size_bytes / TC_HEAD_BYTES + 1);
	struct tc_entry *end = feed->listed.at;
	const size_t used_bytes = feed->trace->header->swap
					  ? list_records(lane, feed, size_bytes, true, &end)
					  : list_records(lane, feed, size_bytes, false, &end);

	*count = end - feed->listed.at;
	lane->position = segment->position + lane->offset;
	lane->offset += used_bytes;
	tc_progress_add(feed->trace->progress, used_bytes);
	return NULL;
}

struct tc_error *tc_lane_refill(struct tc_lane *lane, struct tc_feed *feed)
{
	const struct tc_sorted_run *run = lane->run;
	const uint64_t trusted_ns = feed->trace->segments.at[run->segment].trusted_ns;
	size_t count = 0;

	while (!count && lane->offset < run->end) {
		const uint64_t offset = lane->offset, left_bytes = run->end - offset;

		TC_TRY(load(lane, feed,
			    run->jumbled ? left_bytes : TC_MIN(left_bytes, feed->read_bytes),
			    &count));
		if (lane->offset == offset)
			TC_TRY(load(lane, feed, TC_MIN(left_bytes, TC_MAX_RECORD_BYTES), &count));
		if (lane->offset == offset)
			return tc_fail_changed();
		if (run->jumbled) {
			reserve(&feed->spare, count);
			if (feed->trace->header->attrs.backward)
				reverse(feed, count, run->lead_ns);
			sort(feed, count);
		}
		if (trusted_ns || feed->plan->window_count)
			count = drop_unwanted_times(feed, trusted_ns, count);
	}
	reserve(&lane->entries, count + 2);
	if (count)
		memcpy(lane->entries.at, feed->listed.at, count * sizeof *lane->next);
	lane->entries.at[count] = lane->entries.at[count + 1] =
		(struct tc_entry){ TC_END_OF_LANE_NS };
	lane->next = lane->entries.at;
	return NULL;
}

struct tc_error *tc_lane_start(struct tc_lane *lane, struct tc_feed *feed,
			       const struct tc_sorted_run *run)
{
	lane->run = run;
	lane->offset = run->begin;
	lane->previous_ns = run->lead_ns;
	return tc_lane_refill(lane, feed);
}

void tc_lane_deinit(struct tc_lane *lane)
{
	free(lane->buffer);
	free(lane->entries.at);
}
