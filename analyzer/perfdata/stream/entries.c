#include "perfdata/stream/entries.h"

static void exchange(struct tc_chunk *chunk)
{
	const struct tc_scratch listed = chunk->entries;

	chunk->entries = chunk->spare_entries;
	chunk->spare_entries = listed;
}

void tc_entries_reverse(struct tc_chunk *chunk, size_t count, uint64_t start_ns)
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
void tc_entries_sort(struct tc_chunk *chunk, size_t count)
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
