/* pair: what was never given back, by site, with a verdict on whether that is a leak. */
#include "state.h"

struct block {
	int64_t bytes;
	uint64_t serial;       /* with --at */
	uint32_t owner_serial; /* 0 for none */
	enum reclaim reclaim;
};

static struct block *block_of(const struct tc_pair *pair)
{
	return pair->own;
}

static struct tc_error *begin(void *opaque, struct tc_analysis *analysis)
{
	struct state *state = opaque;
	const struct tc_column *groups;
	const size_t group_count = tc_analysis_group_columns(analysis, &groups);

	if (state->older_than_ns < 0)
		return tc_fail_usage("--older-than cannot be negative");
	state->analysis = analysis;
	state->has_owners = tc_analysis_event_type(analysis, 0)->source == TC_SOURCE_ADAPTER;
	state->stack_column = tc_group_index(analysis, "stack", TC_KIND_STACK);
	tc_map_init(&state->sites, (uint32_t)group_count);
	tc_map_init(&state->moved, 1);
	state->key = tc_alloc(group_count + 1, sizeof *state->key);
	state->resource = tc_analysis_is_resource(analysis);
	state->listing |= !state->resource;
	tc_period_init(&state->period, analysis);
	TC_TRY(tc_moments_init(&state->moments, analysis, state->at));
	state->moments.least_age_ns = state->older_than_ns;
	tc_peak_init(&state->peak, analysis, NULL);
	state->recorded_until_ns = tc_analysis_recording(analysis)->last_ns;
	TC_TRY(tc_analysis_want_at_open(analysis, "start._size", &state->size));
	TC_TRY(tc_analysis_want_at_open(analysis, "reclaimable", &state->reclaimable));
	TC_TRY(tc_analysis_want_at_open(analysis, "may_be_reclaimable",
					&state->may_be_reclaimable));
	TC_TRY(tc_analysis_want(analysis, "may_have_moved", &state->may_have_moved));
	TC_TRY(tc_analysis_want(analysis, "start.path", &state->path));
	state->path.found &= state->path.kind == TC_KIND_TEXT;
	TC_TRY(tc_double_frees_create(analysis, &state->double_frees));
	return state->listing ? tc_list_init(&state->list, analysis) : NULL;
}

/* What has no size counts as 1. */
static int64_t weight_of(int64_t bytes)
{
	return TC_MAX(bytes, 1);
}

static void lower_level(const struct state *state, const struct tc_pair *pair, int64_t weight)
{
	if (block_of(pair)->reclaim != RECLAIM_SURELY)
		tc_growth_change(&site_of(pair->row)->growth,
				 TC_MIN(pair->end_ns, state->period.last_ns), -weight);
}

static void begin_for_moments(struct state *state, const struct tc_pair *start)
{
	const uint64_t peaks = state->peak.peaks;

	if (state->moments.needs_peak)
		tc_peak_add(&state->peak, start, state->size.found ? block_of(start)->bytes : 1);
	if (peaks != state->peak.peaks && state->moments.at[state->moments.count - 1].is_peak)
		state->list.leftovers.count = 0;
	block_of(start)->serial = tc_moments_begin_block(&state->moments, &state->peak);
}

/* `ending` says how it ends; the rest is filled in here. */
static void end_for_moments(struct state *state, const struct tc_pair *pair,
			    struct tc_block_end ending)
{
	const struct block *block = block_of(pair);
	const struct tc_held_at *last = &state->moments.at[state->moments.count - 1];

	ending.pair = pair;
	ending.row = site_of(pair->row);
	ending.serial = block->serial;
	ending.bytes = ending.is_part ? ending.bytes : block->bytes;
	ending.reclaimable = block->reclaim == RECLAIM_SURELY;
	ending.uncertain |= pair->lossy;
	if (state->moments.needs_peak && pair->event && !ending.never_ends)
		tc_peak_add(&state->peak, pair, state->size.found ? -ending.bytes : -1);
	const int64_t bytes = tc_moments_end_block(&state->moments, &ending);

	if (bytes >= 0 && state->listing)
		tc_list_add(&state->list, pair, (int64_t)(last->time_ns - pair->start_ns), bytes,
			    false, ending.uncertain);
}

static enum reclaim reclaim_of(const struct state *state, const struct tc_pair *start)
{
	if (state->reclaimable.found && tc_pair_get(start, state->reclaimable).u)
		return RECLAIM_SURELY;
	return state->may_be_reclaimable.found && tc_pair_get(start, state->may_be_reclaimable).u
		       ? RECLAIM_MAYBE
		       : RECLAIM_NEVER;
}

/*
 * Where frame pointers run out, what the register happens to hold decides whether a stack counts as
 * truncated. Rows that differ in nothing else are one path, and get one verdict.
 */
static struct site *find_twin(struct state *state, const struct tc_row *row)
{
	const struct tc_stack *stack = stack_of(state, row);

	if (!stack)
		return NULL;
	uint64_t *key = memcpy(state->key, row->group, state->sites.key_words * sizeof *key);

	const struct tc_frames frames = tc_stack_frames(stack);

	if (frames.truncated)
		key[state->stack_column] = (uintptr_t)tc_pool_frames(
			tc_analysis_pool(state->analysis),
			(struct tc_frames){ .count = frames.count - 1, .of = stack });
	struct site *twin = tc_map_get(&state->sites, key);

	if (!twin)
		tc_map_put(&state->sites, key, site_of(row));
	return twin;
}

static struct site *begin_site(struct state *state, const struct tc_pair *start)
{
	const struct tc_frames frames = tc_stack_frames(stack_of(state, start->row));
	struct site *site = site_of(start->row);

	site->twin = find_twin(state, start->row);
	site->has_one_path = frames.count - frames.truncated > 1;
	site->reclaim = reclaim_of(state, start);
	site->growth.first_ns = start->start_ns;
	return site_of(start->row);
}

static void open_start(void *opaque, const struct tc_pair *start)
{
	struct state *state = opaque;

	if (state->double_frees)
		tc_double_frees_add_start(state->double_frees, start);
	if (!start->row)
		return;
	struct site *site =
		site_of(start->row)->allocs ? site_of(start->row) : begin_site(state, start);
	const int64_t bytes = tc_start_size(start, state->size);
	const struct tc_life *owner =
		state->has_owners ? tc_analysis_owner(state->analysis, start->event) : NULL;

	*block_of(start) =
		(struct block){ bytes, 0, owner ? owner->serial : 0,
				site->has_one_path ? site->reclaim : reclaim_of(state, start) };
	site->allocs++;
	site->alloc_bytes = tc_capped_sum(site->alloc_bytes, bytes);
	site->process = owner;
	site->built_up_count = site->allocs - site->released;
	tc_growth_allocate(&site->growth, start->start_ns,
			   block_of(start)->reclaim == RECLAIM_SURELY ? 0 : weight_of(bytes));
	if (state->at)
		begin_for_moments(state, start);
}

static void shrink(void *opaque, const struct tc_pair *start)
{
	struct state *state = opaque;
	struct block *block = block_of(start);
	const int64_t bytes = TC_MAX(0, TC_MIN(start->value, block->bytes));

	if (state->at)
		end_for_moments(state, start,
				(struct tc_block_end){ .bytes = bytes, .is_part = true });
	lower_level(state, start, weight_of(block->bytes) - weight_of(block->bytes - bytes));
	block->bytes -= bytes;
}

static void two(void *opaque, const struct tc_pair *pair)
{
	struct state *state = opaque;
	struct site *site = site_of(pair->row);

	site->released++;
	site->lifetimes_ns += (double)(int64_t)(pair->end_ns - pair->start_ns);
	state->period.releases[work_step(&state->period, pair->end_ns)]++;
	lower_level(state, pair, weight_of(block_of(pair)->bytes));
	if (state->at)
		end_for_moments(state, pair, (struct tc_block_end){ 0 });
	if (state->double_frees && pair->end_type)
		tc_double_frees_add_end(state->double_frees, pair);
}

static void orphan(void *opaque, const struct tc_pair *end)
{
	struct state *state = opaque;
	const struct tc_life *owner =
		state->may_have_moved.found && tc_pair_get(end, state->may_have_moved).u
			? tc_analysis_owner(state->analysis, end->event)
			: NULL;

	if (owner)
		++*(int64_t *)tc_map_ensure(&state->moved, &(uint64_t){ owner->serial },
					    &state->arena, sizeof(int64_t));
	if (state->double_frees)
		tc_double_frees_add_end(state->double_frees, end);
}

static void count_leftover(struct state *state, const struct tc_pair *start, enum tc_fate why)
{
	struct site *site = site_of(start->row);
	const struct block *block = block_of(start);
	const bool at_exit = why == TC_FATE_EXITED;
	const bool uncertain =
		start->lossy || tc_analysis_doubts(state->analysis, block->owner_serial);
	const uint64_t until_ns = why == TC_FATE_ACROSS_LOSS
					  ? TC_MAX(start->end_ns, state->recorded_until_ns)
					  : start->end_ns;
	const int64_t age_ns = (int64_t)(until_ns - start->start_ns);

	if (state->at)
		end_for_moments(
			state, start,
			(struct tc_block_end){ .never_ends = !at_exit, .uncertain = uncertain });
	site->held_until_ns = TC_MAX(site->held_until_ns, until_ns);
	if (block->reclaim != RECLAIM_SURELY)
		tc_growth_leave(&site->growth, start->start_ns);
	if (age_ns < state->older_than_ns) {
		state->too_young += !state->at;
		return;
	}
	site->count++;
	site->bytes = tc_capped_sum(site->bytes, block_of(start)->bytes);
	site->at_exit += at_exit;
	site->overdue += (double)age_ns * (double)site->released >= site->lifetimes_ns;
	site->uncertain += uncertain;
	site->maybe_reclaimable += block->reclaim == RECLAIM_MAYBE;
	if (block->reclaim == RECLAIM_SURELY)
		site->reclaimable_bytes = tc_capped_sum(site->reclaimable_bytes, block->bytes);
	site->oldest_ns = TC_MAX(site->oldest_ns, age_ns);
	if (state->path.found) {
		const char *path = tc_pair_get(start, state->path).text;

		if (!site->path || strcmp(path, site->path) > 0)
			site->path = path;
	}
	if (state->listing && !state->at)
		tc_list_add(&state->list, start, age_ns, block_of(start)->bytes, at_exit,
			    uncertain);
}

static void remaining(void *opaque, const struct tc_pair *start, enum tc_fate why)
{
	struct state *state = opaque;
	struct site *site = site_of(start->row);

	if (tc_is_outstanding(start, why)) {
		count_leftover(state, start, why);
	} else if (why == TC_FATE_ACROSS_LOSS) {
		two(state, start);
	} else {
		const bool unseen = why == TC_FATE_REPLACED && state->resource;

		site->unseen_frees += unseen;
		/* A loss explains a missing release without casting doubt on later ones. */
		site->doubted |= unseen && !start->lossy;
		lower_level(state, start, weight_of(block_of(start)->bytes));
		if (state->at)
			end_for_moments(state, start, (struct tc_block_end){ .uncertain = unseen });
	}
}

static void settle(void *opaque, struct tc_analysis *analysis)
{
	const struct state *state = opaque;

	if (state->double_frees)
		tc_double_frees_settle(state->double_frees);
}

static void end(void *opaque, struct tc_analysis *analysis)
{
	struct state *state = opaque;

	tc_double_frees_destroy(state->double_frees);
	tc_map_deinit(&state->sites);
	tc_map_deinit(&state->moved);
	tc_arena_deinit(&state->arena);
	free(state->key);
	tc_list_deinit(&state->list);
	tc_moments_deinit(&state->moments);
	tc_peak_deinit(&state->peak);
}

static const struct tc_option options[] = {
	TC_AT_OPTION(offsetof(struct state, at)),
	{ "older-than", 0, TC_OPTION_DURATION, offsetof(struct state, older_than_ns), "TIME",
	  "leave out what has been held for less than this" },
	{ "list", 0, TC_OPTION_FLAG, offsetof(struct state, listing), NULL,
	  "also list each one that is left, with its time, task and key" },
	{ 0 },
};

const struct tc_impl tc_pair_impl = {
	TC_IMPL_HEADER,
	.name = "pair",
	.summary = "what was never released, likeliest leak first",
	.options = options,
	.takes = TC_TAKES_RESOURCES,
	.flags = TC_IMPL_ROWS_AT_START,
	.by = TC_RESOURCE_BY,
	.state_bytes = sizeof(struct state),
	.row_bytes = sizeof(struct site),
	.start_bytes = sizeof(struct block),
	.begin = begin,
	.open = open_start,
	.two = two,
	.remaining = remaining,
	.orphan = orphan,
	.settle = settle,
	.report = tc_pair_report,
	.end = end,
	.shrink = shrink,
};
