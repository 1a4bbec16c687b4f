/*
 * The lanes are the leaves of a tournament tree, in the order that their runs were written. A key
 * is a time, counted from a base, above the lane's number, so one comparison also settles ties.
 * Which CPU has the next record cannot be predicted, so the climb from a leaf has no branches. The
 * tree is built anew when a run joins, when one of a few ends, and when the times get too far from
 * the base.
 */
#include "perfdata/stream/merge.h"

#include "base/workers.h"
#include "perfdata/format/bounds.h"
#include "perfdata/stream/decode.h"

#define LANE_BITS 17
#define MOST_RUNS_AHEAD 16
#define ENTRIES_FETCHED_AHEAD 32
#define FEW_LANES 8
#define FAR_NS (UINT64_MAX >> LANE_BITS) /* 39 hours */
#define FAR_KEY (FAR_NS << LANE_BITS)

_Static_assert(2 * TC_MAX_OVERLAPPING_RUNS < 1U << LANE_BITS, "runs that end meet runs that begin");

/* A run that is being read. */
struct lane {
	const struct tc_entry *next;
	const struct tc_sorted_run *run;
	struct tc_chunk_request *current, *coming; /* both NULL once the run is over */
};

struct tc_merge {
	const struct tc_trace *trace;
	struct tc_read_ahead *ahead;
	TC_VEC(const struct tc_sorted_run *) waiting; /* by min_ns, and then by rank */
	size_t started, runs_ahead;
	struct tc_chunk_request *first_chunks[MOST_RUNS_AHEAD]; /* of the next runs, as a ring */
	TC_VEC(struct lane) lanes;
	TC_VEC(uint64_t) tree; /* the root is at 1, and the leaves start at `leaves` */
	size_t leaves;
	/* By lane, the key of the entry after its next. Each event waits for a load from here. */
	TC_VEC(uint64_t) upcoming;
	uint64_t base_ns;     /* TC_END_OF_CHUNK_NS when all is done */
	uint64_t joining_key; /* where the next run comes in */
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
static uint64_t enter(struct tc_merge *merge, uint64_t index)
{
	const struct tc_entry *next = merge->lanes.at[index].next;

	merge->upcoming.at[index] = key_of(next[1].time_ns, merge->base_ns, index);
	return key_of(next->time_ns, merge->base_ns, index);
}

static void build_tree(struct tc_merge *merge)
{
	const struct tc_trace *trace = merge->trace;
	const struct tc_sorted_run *next =
		merge->started < merge->waiting.count ? merge->waiting.at[merge->started] : NULL;
	size_t written_before = 0, live = 0;

	tc_vec_for(lane, &merge->lanes)
		if (lane->current)
			merge->lanes.at[live++] = *lane;
	merge->lanes.count = live;
	merge->base_ns = next ? next->min_ns : TC_END_OF_CHUNK_NS;
	tc_vec_for(lane, &merge->lanes) {
		merge->base_ns = TC_MIN(merge->base_ns, lane->next->time_ns);
		written_before += next && rank_of(trace, lane->run) < rank_of(trace, next);
	}
	merge->joining_key = next ? key_of(next->min_ns, merge->base_ns, written_before) : FAR_KEY;
	merge->joining_key = TC_MIN(merge->joining_key, FAR_KEY);
	for (merge->leaves = 1; merge->leaves < merge->lanes.count;)
		merge->leaves *= 2;
	tc_vec_reserve(&merge->tree, 2 * merge->leaves);
	tc_vec_reserve(&merge->upcoming, merge->leaves);
	uint64_t *tree = merge->tree.at;

	for (size_t i = 0; i < merge->leaves; i++)
		tree[merge->leaves + i] =
			i < merge->lanes.count && merge->base_ns != TC_END_OF_CHUNK_NS
				? enter(merge, i)
				: FAR_KEY;
	for (size_t i = merge->leaves - 1; i; i--)
		tree[i] = TC_MIN(tree[2 * i], tree[2 * i + 1]);
}

static void request_first_chunk(struct tc_merge *merge, size_t index)
{
	if (index >= merge->waiting.count)
		return;
	const struct tc_sorted_run *run = merge->waiting.at[index];

	merge->first_chunks[index % MOST_RUNS_AHEAD] =
		tc_read_ahead_request(merge->ahead, run, run->begin, run->lead_ns);
}

/* Packed runs share a block that one thread unpacks, so the threads must work further apart. */
static size_t runs_to_read_ahead(const struct tc_trace *trace)
{
	const bool is_packed = tc_vec_any(segment, &trace->segments, segment->file.blocks);

	return TC_MIN(tc_thread_count() * (is_packed ? 4 : 2), MOST_RUNS_AHEAD);
}

struct tc_merge *tc_merge_create(struct tc_read_ahead *ahead)
{
	const struct tc_read_plan *plan = ahead->feed.plan;
	const struct tc_trace *trace = ahead->feed.trace;
	struct tc_merge *merge = tc_alloc(1, sizeof *merge);
	uint64_t total_bytes = 0;

	merge->trace = trace;
	merge->ahead = ahead;
	merge->runs_ahead = runs_to_read_ahead(trace);
	tc_vec_reserve(&merge->waiting, trace->scan.runs.count);
	tc_vec_for(run, &trace->scan.runs)
		if (!plan->window_count || run->has_sideband ||
		    tc_plan_meets(plan, run->min_ns, run->max_ns)) {
			tc_vec_push(&merge->waiting, run);
			total_bytes += run->end - run->begin;
		}
	qsort_r(merge->waiting.at, merge->waiting.count, sizeof *merge->waiting.at, by_start,
		(void *)trace);
	for (size_t i = 0; i < merge->runs_ahead; i++)
		request_first_chunk(merge, i);
	build_tree(merge);
	tc_progress_begin(trace->progress, "analysing", total_bytes);
	return merge;
}

void tc_merge_destroy(struct tc_merge *merge)
{
	if (!merge)
		return;
	free(merge->waiting.at);
	free(merge->lanes.at);
	free(merge->tree.at);
	free(merge->upcoming.at);
	free(merge);
}

/* Moves on to the run's next chunk, and requests the one after. */
static struct tc_error *refill(struct lane *lane, struct tc_read_ahead *ahead,
			       struct tc_merged *batch)
{
	static const struct tc_entry over[] = { { TC_END_OF_CHUNK_NS }, { TC_END_OF_CHUNK_NS } };
	const struct tc_chunk *chunk = NULL;

	for (lane->next = over; lane->next->time_ns == TC_END_OF_CHUNK_NS;) {
		if (lane->current)
			tc_vec_push(&batch->spent, lane->current);
		lane->next = over;
		lane->current = TC_TAKE(lane->coming);
		if (!lane->current)
			break;
		TC_TRY(tc_read_ahead_wait(lane->current, &chunk));
		lane->next = chunk->entries.at;
		if (chunk->offset < lane->run->end)
			lane->coming = tc_read_ahead_request(ahead, lane->run, chunk->offset,
							     chunk->previous_ns);
	}
	return NULL;
}

static struct tc_error *start_run(struct tc_merge *merge, struct tc_merged *batch)
{
	const size_t index = merge->started++;
	struct lane joining = { .run = merge->waiting.at[index],
				.coming = merge->first_chunks[index % MOST_RUNS_AHEAD] };
	size_t place = merge->lanes.count;

	request_first_chunk(merge, index + merge->runs_ahead);
	TC_TRY(refill(&joining, merge->ahead, batch));
	tc_vec_push(&merge->lanes, joining);
	struct lane *lanes = merge->lanes.at;

	for (; place &&
	       rank_of(merge->trace, lanes[place - 1].run) > rank_of(merge->trace, joining.run);
	     place--)
		lanes[place] = lanes[place - 1];
	lanes[place] = joining;
	if (merge->lanes.count > 1U << LANE_BITS)
		return tc_error_in_run(tc_fail_changed(), merge->trace, joining.run);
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

/* Puts a key in place of the first of these, which are in order, and returns the new first. */
TC_INLINE uint64_t shift_in(uint64_t *keys, size_t count, uint64_t key)
{
#pragma GCC unroll 8
	for (size_t i = 0; i + 1 < count; i++) {
		const uint64_t next = keys[i + 1];

		keys[i] = TC_MIN(key, next);
		key = TC_MAX(key, next);
	}
	keys[count - 1] = key;
	return keys[0];
}

/*
 * Takes events until the batch is full, a run must join, or a chunk runs out. The keys of a few
 * lanes fit in registers, where they wait for no loads, so the tree is then mended only at the end.
 * `few` is a constant: the number of those registers, or 0 to use the tree.
 */
TC_INLINE struct tc_error *drain(struct tc_merge *merge, struct tc_merged *batch, size_t few)
{
	const uint64_t base_ns = merge->base_ns, joining_key = merge->joining_key;
	const size_t leaves = merge->leaves;
	struct lane *const lanes = merge->lanes.at;
	uint64_t *const tree = merge->tree.at, *const upcoming = merge->upcoming.at;
	uint64_t keys[FEW_LANES] = { 0 }, key = tree[1];
	size_t count = batch->count;

	for (size_t i = 0; i < few; i++)
		shift_in(keys, few, i < leaves ? tree[leaves + i] : FAR_KEY);
	while (key < joining_key && count < TC_BATCH_EVENTS) {
		const size_t index = key & ((1U << LANE_BITS) - 1);
		struct lane *lane = &lanes[index];
		const struct tc_entry *entry = lane->next++;

		__builtin_prefetch(entry + ENTRIES_FETCHED_AHEAD);
		batch->events[count++] = entry->event;
		key = upcoming[index];
		if (tc_likely(entry[2].time_ns - base_ns < FAR_NS)) {
			upcoming[index] = (entry[2].time_ns - base_ns) << LANE_BITS | index;
		} else if (entry[1].time_ns != TC_END_OF_CHUNK_NS) {
			upcoming[index] = FAR_KEY | index;
		} else {
			TC_TRY(refill(lane, merge->ahead, batch));
			key = climb(tree, leaves + index, enter(merge, index));
			break;
		}
		key = few ? shift_in(keys, few, key) : climb(tree, leaves + index, key);
	}
	tree[1] = key;
	batch->count = count;
	/* Without the lanes that are over, the rest may be few. */
	if (leaves <= 2 * FEW_LANES)
		build_tree(merge);
	return NULL;
}

struct tc_error *tc_merge_fill(struct tc_merge *merge, struct tc_merged *batch, bool *ended)
{
	while (merge->base_ns != TC_END_OF_CHUNK_NS && batch->count < TC_BATCH_EVENTS &&
	       batch->spent.count < TC_BATCH_CHUNKS) {
		if (merge->tree.at[1] < merge->joining_key) {
			TC_TRY(merge->leaves <= FEW_LANES / 2 ? drain(merge, batch, FEW_LANES / 2)
			       : merge->leaves <= FEW_LANES   ? drain(merge, batch, FEW_LANES)
							      : drain(merge, batch, 0));
			continue;
		}
		if (merge->joining_key < FAR_KEY)
			TC_TRY(start_run(merge, batch));
		build_tree(merge);
	}
	*ended = merge->base_ns == TC_END_OF_CHUNK_NS;
	return NULL;
}
