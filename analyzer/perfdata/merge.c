/*
 * The lanes are the leaves of a tournament tree, in the order that their runs were written, so a
 * tie goes to the left. Which CPU has the next record cannot be predicted, so the climb from a leaf
 * has no branches. A run joins when the timeline reaches it, and the tree is then built anew.
 */
#include "perfdata/merge.h"

#define NEVER (UINT64_MAX - 1)

struct node {
	uint64_t time_ns;
	uint64_t lane;
};

struct tc_merge {
	struct tc_feed feed;
	TC_VEC(const struct tc_run *) waiting; /* by min_ns, and then by rank */
	size_t started;
	/* Those from `count` to `made` are idle, and keep their buffers for another run. */
	TC_VEC(struct tc_lane) lanes;
	size_t made;
	TC_VEC(struct node) tree; /* the root is at 1, and the leaves start at `leaves` */
	size_t leaves;
	bool *plain; /* for each type that has an attr: tc_decode_sample does it all */
};

/* The lower goes first when times are equal. */
static uint64_t rank_of(const struct tc_trace *trace, const struct tc_run *run)
{
	const struct tc_segment *segment = &trace->segments.at[run->segment];
	/* A dump is newest first, but for the records without a time that perf adds to it. */
	const bool newest_first = trace->header->attrs.backward && run->min_ns != run->lead_ns;

	return segment->position * 2 + (newest_first ? 2 * segment->end - run->begin : run->begin);
}

static int by_start(const void *left, const void *right, void *trace)
{
	const struct tc_run *a = *(const struct tc_run *const *)left,
			    *b = *(const struct tc_run *const *)right;

	return a->min_ns != b->min_ns ? TC_COMPARE(a->min_ns, b->min_ns)
				      : TC_COMPARE(rank_of(trace, a), rank_of(trace, b));
}

static struct node leaf_of(const struct tc_lane *lane, size_t index)
{
	return (struct node){ lane->next != lane->end ? lane->next->time_ns : NEVER, index };
}

static void build_tree(struct tc_merge *merge)
{
	for (merge->leaves = 1; merge->leaves < merge->lanes.count;)
		merge->leaves *= 2;
	tc_vec_reserve(&merge->tree, 2 * merge->leaves);
	struct node *tree = merge->tree.at;

	for (size_t i = 0; i < merge->leaves; i++)
		tree[merge->leaves + i] = i < merge->lanes.count ? leaf_of(&merge->lanes.at[i], i)
								 : (struct node){ NEVER };
	for (size_t i = merge->leaves - 1; i; i--)
		tree[i] = tree[2 * i + (tree[2 * i + 1].time_ns < tree[2 * i].time_ns)];
}

struct tc_merge *tc_merge_create(const struct tc_trace *trace, const struct tc_read_plan *plan)
{
	struct tc_merge *merge = tc_alloc(1, sizeof *merge);
	const size_t attr_count = trace->header->attrs.list.count;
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
	merge->plain = tc_alloc(UINT16_MAX + 1, sizeof *merge->plain);
	for (size_t i = 0; i < attr_count; i++)
		merge->plain[i] = !trace->header->swap && plan->delivery[i] == TC_DELIVER_EVENT;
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
	free(merge->plain);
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
	const struct tc_run *run = merge->waiting.at[merge->started++];
	size_t live = 0;

	tc_vec_reserve(&merge->lanes, merge->lanes.count + 1);
	struct tc_lane *lanes = merge->lanes.at;

	for (size_t i = 0; i < merge->lanes.count; i++)
		if (lanes[i].next != lanes[i].end && live++ != i)
			exchange(&lanes[live - 1], &lanes[i]);
	merge->lanes.count = live + 1;
	merge->made = TC_MAX(merge->made, live + 1);
	TC_TRY(tc_lane_start(&lanes[live], &merge->feed, run));
	for (; live && rank_of(trace, lanes[live - 1].run) > rank_of(trace, run); live--)
		exchange(&lanes[live - 1], &lanes[live]);
	build_tree(merge);
	return NULL;
}

/* The time from which the leading lane must wait for the next run to join. */
static uint64_t horizon(const struct tc_merge *merge)
{
	const struct tc_trace *trace = merge->feed.trace;

	if (merge->started == merge->waiting.count)
		return NEVER;
	const struct tc_run *next = merge->waiting.at[merge->started];

	/* It loses a tie to lanes that were all written before it. That bounds the lanes when the
	 * clock stands still. */
	tc_vec_for(lane, &merge->lanes)
		if (lane->next != lane->end && rank_of(trace, lane->run) > rank_of(trace, next))
			return next->min_ns;
	return next->min_ns + 1;
}

/* Puts a leaf's new time in the tree, and returns the winner. */
TC_INLINE struct node climb(struct node *tree, size_t place, struct node best)
{
	for (; place > 1; place /= 2) {
		const struct node rival = tree[place ^ 1];
		const uint64_t beaten = -(uint64_t)(rival.time_ns < best.time_ns + (place & 1));

		tree[place] = best;
		best.time_ns = TC_MIN(best.time_ns, rival.time_ns);
		best.lane ^= (best.lane ^ rival.lane) & beaten;
	}
	return best;
}

/* The loop that pass two spends its time in. */
static struct tc_error *drain(struct tc_merge *merge, uint64_t until_ns, unsigned char **cursor,
			      const unsigned char *limit)
{
	const struct tc_attr *const attrs = merge->feed.trace->header->attrs.list.at;
	const bool *const plain = merge->plain;
	struct tc_lane *const lanes = merge->lanes.at;
	struct node *const tree = merge->tree.at;
	const size_t leaves = merge->leaves;
	unsigned char *out = *cursor;
	struct node best = tree[1];

	while (best.time_ns < until_ns && out < limit) {
		struct tc_lane *lane = &lanes[best.lane];
		const struct tc_entry entry = *lane->next++;
		const unsigned char *record = lane->buffer + entry.at;
		struct tc_event *event = (void *)out;
		struct tc_sample sample;

		event->time_ns = entry.time_ns;
		event->position = lane->position + entry.at;
		event->type_index = entry.type_index;
		if (!plain[entry.type_index] ||
		    tc_unlikely(!tc_decode_sample(&attrs[entry.type_index], record,
						  entry.size_bytes, false, event, &sample)))
			TC_TRY(tc_decode(merge->feed.trace, merge->feed.plan, record,
					 entry.size_bytes, event));
		out += event->size_bytes;
		if (tc_unlikely(lane->next == lane->end))
			TC_TRY(tc_lane_refill(lane, &merge->feed));
		best = climb(tree, leaves + best.lane, leaf_of(lane, best.lane));
	}
	tree[1] = best;
	*cursor = out;
	return NULL;
}

struct tc_error *tc_merge_fill(struct tc_merge *merge, unsigned char **out,
			       const unsigned char *limit)
{
	for (;;) {
		TC_TRY(drain(merge, horizon(merge), out, limit));
		if (*out >= limit || merge->started == merge->waiting.count)
			return NULL;
		TC_TRY(start_run(merge));
	}
}
