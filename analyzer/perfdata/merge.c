/*
 * The lanes are the leaves of a tournament tree, in the order that their runs were written. A key
 * is a time, counted from a base, above the lane's number, so one comparison also settles ties.
 * Which CPU has the next record cannot be predicted, so the climb from a leaf has no branches. The
 * tree is built anew when a run joins, and when the times get too far from the base.
 */
#include "perfdata/merge.h"

#include "perfdata/bounds.h"

#define LANE_BITS 17
#define FAR_NS (UINT64_MAX >> LANE_BITS) /* 39 hours */
#define FAR_KEY (FAR_NS << LANE_BITS)

_Static_assert(2 * TC_MAX_OVERLAPPING_RUNS < 1U << LANE_BITS, "runs that end meet runs that begin");

struct tc_merge {
	struct tc_feed feed;
	TC_VEC(const struct tc_sorted_run *) waiting; /* by min_ns, and then by rank */
	size_t started;
	/* Those from `count` to `made` are idle, and keep their buffers for another run. */
	TC_VEC(struct tc_lane) lanes;
	size_t made;
	TC_VEC(uint64_t) tree; /* the root is at 1, and the leaves start at `leaves` */
	size_t leaves;
	uint64_t base_ns;     /* TC_END_OF_LANE_NS when all is done */
	uint64_t joining_key; /* where the next run comes in */
	struct tc_decoder decoder;
};

/* The lower goes first when times are equal. */
static uint64_t rank_of(const struct tc_trace *trace, const struct tc_sorted_run *run)
{
	const struct tc_segment *segment = &trace->segments.at[run->segment];
	/* A dump is newest first, but for the records without a time that perf adds to it. */
	const bool newest_first = trace->header->attrs.backward && run->max_ns != run->lead_ns;

	return segment->position * 2 + (newest_first ? 2 * segment->end - run->begin : run->begin);
}

static int by_start(const void *left, const void *right, void *trace)
{
	const struct tc_sorted_run *a = *(const struct tc_sorted_run *const *)left,
				   *b = *(const struct tc_sorted_run *const *)right;

	return a->min_ns != b->min_ns ? TC_COMPARE(a->min_ns, b->min_ns)
				      : TC_COMPARE(rank_of(trace, a), rank_of(trace, b));
}

TC_INLINE uint64_t key_of(uint64_t time_ns, uint64_t base_ns, uint64_t lane)
{
	return TC_MIN(time_ns - base_ns, FAR_NS) << LANE_BITS | lane;
}

/* The key of the lane's next entry. It also works out that of the one after, ahead of its need. */
TC_INLINE uint64_t enter(struct tc_lane *lane, uint64_t base_ns, uint64_t index)
{
	lane->upcoming_key = key_of(lane->next[1].time_ns, base_ns, index);
	return key_of(lane->next->time_ns, base_ns, index);
}

static const struct tc_sorted_run *next_run(const struct tc_merge *merge)
{
	return merge->started < merge->waiting.count ? merge->waiting.at[merge->started] : NULL;
}

static void build_tree(struct tc_merge *merge)
{
	const struct tc_trace *trace = merge->feed.trace;
	const struct tc_sorted_run *next = next_run(merge);
	size_t written_before = 0;

	merge->base_ns = next ? next->min_ns : TC_END_OF_LANE_NS;
	tc_vec_for(lane, &merge->lanes) {
		merge->base_ns = TC_MIN(merge->base_ns, lane->next->time_ns);
		written_before += next && rank_of(trace, lane->run) < rank_of(trace, next);
	}
	merge->joining_key = next ? key_of(next->min_ns, merge->base_ns, written_before) : FAR_KEY;
	merge->joining_key = TC_MIN(merge->joining_key, FAR_KEY);
	for (merge->leaves = 1; merge->leaves < merge->lanes.count;)
		merge->leaves *= 2;
	tc_vec_reserve(&merge->tree, 2 * merge->leaves);
	uint64_t *tree = merge->tree.at;

	for (size_t i = 0; i < merge->leaves; i++)
		tree[merge->leaves + i] =
			i < merge->lanes.count && merge->base_ns != TC_END_OF_LANE_NS
				? enter(&merge->lanes.at[i], merge->base_ns, i)
				: FAR_KEY;
	for (size_t i = merge->leaves - 1; i; i--)
		tree[i] = TC_MIN(tree[2 * i], tree[2 * i + 1]);
}

struct tc_merge *tc_merge_create(const struct tc_trace *trace, const struct tc_read_plan *plan)
{
	struct tc_merge *merge = tc_alloc(1, sizeof *merge);
	uint64_t total_bytes = 0;

	tc_feed_init(&merge->feed, trace, plan);
	tc_vec_reserve(&merge->waiting, trace->scan.runs.count);
	tc_vec_for(run, &trace->scan.runs)
		if (tc_feed_wants(&merge->feed, run)) {
			tc_vec_push(&merge->waiting, run);
			total_bytes += run->end - run->begin;
		}
	qsort_r(merge->waiting.at, merge->waiting.count, sizeof *merge->waiting.at, by_start,
		(void *)trace);
	tc_decoder_init(&merge->decoder, trace, plan);
	build_tree(merge);
	tc_progress_begin(trace->progress, "analysing", total_bytes);
	return merge;
}

void tc_merge_destroy(struct tc_merge *merge)
{
	if (!merge)
		return;
	for (size_t i = 0; i < merge->made; i++)
		tc_lane_deinit(&merge->lanes.at[i]);
	tc_feed_deinit(&merge->feed);
	free(merge->waiting.at);
	free(merge->lanes.at);
	free(merge->tree.at);
	tc_decoder_deinit(&merge->decoder);
	free(merge);
}

static void exchange(struct tc_lane *a, struct tc_lane *b)
{
	const struct tc_lane held = *a;

	*a = *b;
	*b = held;
}

static struct tc_error *start_run(struct tc_merge *merge)
{
	const struct tc_trace *trace = merge->feed.trace;
	const struct tc_sorted_run *run = merge->waiting.at[merge->started++];
	size_t live = 0;

	tc_vec_reserve(&merge->lanes, merge->lanes.count + 1);
	struct tc_lane *lanes = merge->lanes.at;

	for (size_t i = 0; i < merge->lanes.count; i++)
		if (lanes[i].next->time_ns != TC_END_OF_LANE_NS && live++ != i)
			exchange(&lanes[live - 1], &lanes[i]);
	merge->lanes.count = live + 1;
	if (live >= 1U << LANE_BITS)
		return tc_fail_changed();
	merge->made = TC_MAX(merge->made, live + 1);
	TC_TRY(tc_lane_start(&lanes[live], &merge->feed, run));
	for (; live && rank_of(trace, lanes[live - 1].run) > rank_of(trace, run); live--)
		exchange(&lanes[live - 1], &lanes[live]);
	return NULL;
}

/* Puts a leaf's new key in the tree, and returns the winner. */
TC_INLINE uint64_t climb(uint64_t *tree, size_t place, uint64_t key)
{
	for (; place > 1; place /= 2) {
		const uint64_t rival = tree[place ^ 1];

		tree[place] = key;
		key = TC_MIN(key, rival);
	}
	return key;
}

/* The loop that pass two spends its time in. */
static struct tc_error *drain(struct tc_merge *merge, unsigned char **cursor,
			      const unsigned char *limit)
{
	const uint64_t base_ns = merge->base_ns;
	unsigned char *out = *cursor;
	uint64_t key = merge->tree.at[1];

	while (key < merge->joining_key && out < limit) {
		const size_t index = key & ((1U << LANE_BITS) - 1);
		struct tc_lane *lane = &merge->lanes.at[index];
		const struct tc_entry *entry = lane->next++;
		const unsigned char *record = lane->buffer + entry->at;
		struct tc_event *event = (void *)out;

		key = lane->upcoming_key;
		lane->upcoming_key = key_of(entry[2].time_ns, base_ns, index);
		event->time_ns = entry->time_ns;
		event->position = lane->position + entry->at;
		size_t size_bytes = tc_decode_usual(&merge->decoder, entry, record, event);

		if (tc_unlikely(!size_bytes)) {
			TC_TRY(tc_decode(&merge->decoder, entry, record, event));
			size_bytes = event->size_bytes;
		}
		out += size_bytes;
		if (tc_unlikely(entry[1].time_ns == TC_END_OF_LANE_NS)) {
			TC_TRY(tc_lane_refill(lane, &merge->feed));
			key = enter(lane, base_ns, index);
		}
		key = climb(merge->tree.at, merge->leaves + index, key);
	}
	merge->tree.at[1] = key;
	*cursor = out;
	return NULL;
}

struct tc_error *tc_merge_fill(struct tc_merge *merge, unsigned char **out,
			       const unsigned char *limit, const unsigned char *destination)
{
	merge->decoder.move_bytes = (uintptr_t)destination - (uintptr_t)*out;
	while (merge->base_ns != TC_END_OF_LANE_NS) {
		TC_TRY(drain(merge, out, limit));
		if (*out >= limit)
			break;
		if (merge->joining_key < FAR_KEY)
			TC_TRY(start_run(merge));
		build_tree(merge);
	}
	return NULL;
}
