/* kmemprof: who allocates how much, how long it lives, and who held it at the peak. */
#include "common/moments.h"
#include "interval.h"

struct profile {
	struct tc_level level;
	int64_t frees, freed_bytes, wasted_bytes, live, live_bytes;
	struct tc_hist sizes, lifetimes;
};

/* Kept apart, since there can be a million rows and few have these. */
struct rare_counts {
	int64_t unseen_frees, temporary;
};

struct profiled_block {
	int64_t bytes;
	uint64_t serial; /* with --at */
};

/* A thread's last allocation. Its room may have gone to a later one, so the time is needed too. */
struct latest {
	const void *own;
	uint64_t start_ns;
};

struct kmemprof_state {
	int64_t interval_ns;
	const char *chart_path, *at;
	bool ranks_temporary;
	struct tc_machine *machine;
	TC_VEC(struct latest) latest; /* by the thread's serial */
	struct tc_moments moments;
	struct tc_want size, requested;
	struct tc_peak peak;
	struct tc_intervals intervals;
	struct tc_map rare_by_index;
	struct tc_arena arena;
};

static struct profile *profile_of(const struct tc_row *row)
{
	return (void *)row->data;
}

static struct rare_counts *rare_counts_of(struct kmemprof_state *state, const struct tc_row *row)
{
	return tc_map_ensure(&state->rare_by_index, &(uint64_t){ row->index }, &state->arena,
			     sizeof(struct rare_counts));
}

static struct profiled_block *block_of(const struct tc_pair *pair)
{
	return pair->own;
}

static void tell_moments(struct kmemprof_state *state, const struct tc_pair *pair, int64_t bytes,
			 bool is_part, bool never_ends)
{
	if (state->at)
		tc_moments_end_block(&state->moments,
				     &(struct tc_block_end){ pair, pair->row,
							     block_of(pair)->serial, bytes, is_part,
							     never_ends });
}

/* Things with no size, such as descriptors, are charted by their number. */
static int64_t amount_of(const struct kmemprof_state *state, const struct tc_pair *pair)
{
	return state->size.found ? block_of(pair)->bytes : 1;
}

static struct latest *latest_of(struct kmemprof_state *state, const struct tc_event *event)
{
	const uint32_t serial = tc_machine_task_of(state->machine, event)->life.serial;

	while (state->latest.count <= serial)
		tc_vec_push(&state->latest, (struct latest){ 0 });
	return &state->latest.at[serial];
}

static struct tc_error *begin(void *opaque, struct tc_analysis *analysis)
{
	struct kmemprof_state *state = opaque;

	if (state->interval_ns < 0)
		return tc_fail_usage("--interval cannot be negative");
	state->machine = tc_analysis_machine(analysis);
	tc_map_init(&state->rare_by_index, 1);
	TC_TRY(tc_analysis_want_at_open(analysis, "start._size", &state->size));
	TC_TRY(tc_analysis_want_at_open(analysis, "requested", &state->requested));
	TC_TRY(tc_moments_init(&state->moments, analysis, state->at));
	tc_peak_init(&state->peak, analysis,
		     state->chart_path ? tc_chart_create(analysis, state->size.found) : NULL);
	if (!state->interval_ns)
		return NULL;
	return tc_intervals_init(&state->intervals, analysis, (uint64_t)state->interval_ns);
}

static void allocate(void *opaque, const struct tc_pair *start)
{
	struct kmemprof_state *state = opaque;

	if (state->ranks_temporary)
		*latest_of(state, start->event) = (struct latest){ start->own, start->start_ns };
	if (!start->row)
		return;
	struct profile *profile = profile_of(start->row);
	const int64_t bytes = block_of(start)->bytes = tc_start_size(start, state->size);

	tc_hist_add(&profile->sizes, bytes);
	if (state->requested.found) {
		const int64_t wasted_bytes = bytes - tc_start_size(start, state->requested);

		profile->wasted_bytes =
			tc_capped_sum(profile->wasted_bytes, TC_MAX(wasted_bytes, 0));
	}
	tc_peak_add(&state->peak, start, amount_of(state, start));
	if (state->at)
		block_of(start)->serial = tc_moments_begin_block(&state->moments, &state->peak);
	if (state->interval_ns) {
		struct tc_interval *interval = tc_intervals_at(&state->intervals, start);

		interval->allocs++;
		interval->alloc_bytes = tc_capped_sum(interval->alloc_bytes, bytes);
	}
}

static inline void count_freed(struct kmemprof_state *state, const struct tc_pair *pair,
			       int64_t bytes, bool whole)
{
	struct profile *profile = profile_of(pair->row);

	tell_moments(state, pair, bytes, !whole, false);
	profile->frees += whole;
	profile->freed_bytes = tc_capped_sum(profile->freed_bytes, bytes);
	tc_peak_add(&state->peak, pair, whole ? -amount_of(state, pair) : -bytes);
	if (state->interval_ns) {
		struct tc_interval *interval = tc_intervals_at(&state->intervals, pair);

		interval->frees += whole;
		interval->freed_bytes = tc_capped_sum(interval->freed_bytes, bytes);
	}
}

static void free_part(void *state, const struct tc_pair *start)
{
	const int64_t bytes = TC_MIN(TC_MAX(start->value, 0), block_of(start)->bytes);

	count_freed(state, start, bytes, false);
	block_of(start)->bytes -= bytes;
}

static void free_whole(void *opaque, const struct tc_pair *pair)
{
	struct kmemprof_state *state = opaque;
	const struct latest *latest = state->ranks_temporary ? latest_of(state, pair->event) : NULL;

	if (latest && latest->own == pair->own && latest->start_ns == pair->start_ns)
		rare_counts_of(state, pair->row)->temporary++;
	count_freed(state, pair, block_of(pair)->bytes, true);
	tc_hist_add(&profile_of(pair->row)->lifetimes, (int64_t)(pair->end_ns - pair->start_ns));
}

static void remaining(void *opaque, const struct tc_pair *start, enum tc_fate why)
{
	struct kmemprof_state *state = opaque;
	struct profile *profile = profile_of(start->row);
	const int64_t bytes = block_of(start)->bytes;

	if (tc_is_outstanding(start, why)) {
		tell_moments(state, start, bytes, false, why != TC_FATE_EXITED);
		profile->live++;
		profile->live_bytes = tc_capped_sum(profile->live_bytes, bytes);
		return;
	}
	/* The address may have changed hands during the loss, so the lifetime is unknown. */
	if (why == TC_FATE_ACROSS_LOSS) {
		count_freed(state, start, bytes, true);
		return;
	}
	tell_moments(state, start, bytes, false, false);
	if (why == TC_FATE_REPLACED)
		rare_counts_of(state, start->row)->unseen_frees++;
	if (start->event)
		tc_peak_add(&state->peak, start, -amount_of(state, start));
	if (state->interval_ns) {
		struct tc_interval *interval = tc_intervals_at(&state->intervals, start);

		interval->dropped_bytes = tc_capped_sum(interval->dropped_bytes, bytes);
	}
}

static void add_columns(const struct kmemprof_state *state, struct tc_table *table)
{
	const bool sized = state->size.found;
	const enum tc_show bytes = sized ? TC_SHOW_ALWAYS : TC_SHOW_NEVER;
	const enum tc_show minor_bytes = sized ? TC_SHOW_IF_WIDE : TC_SHOW_NEVER;
	const enum tc_show count = sized ? TC_SHOW_NEVER : TC_SHOW_ALWAYS;
	const enum tc_kind amount = sized ? TC_KIND_BYTES : TC_KIND_COUNT;
	const bool change = state->moments.count == 2;
	const struct tc_column columns[] = {
		{ "alloc_bytes", TC_KIND_BYTES, TC_ROLE_TOTAL_OF, bytes, .of = "sizes",
		  .weighs = sized && !state->at ? "alloc_space" : NULL },
		{ "allocs", TC_KIND_COUNT, TC_ROLE_COUNT_OF, TC_SHOW_PICKS_ROWS, .of = "sizes",
		  .weighs = state->at ? NULL : "alloc_objects" },
		{ "frees", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_OFTEN },
		{ "live_bytes", TC_KIND_BYTES, TC_ROLE_SUM, bytes, .is_change = change,
		  .weighs = sized ? "inuse_space" : NULL },
		{ "live", TC_KIND_COUNT, TC_ROLE_SUM, count, .is_change = change,
		  .weighs = "inuse_objects" },
		{ "peak_bytes", TC_KIND_BYTES, TC_ROLE_MAX, bytes,
		  .weighs = sized && !state->at ? "peak_space" : NULL },
		{ sized ? "max_live_bytes" : "max_live", amount, TC_ROLE_MAX, count },
		{ "size_p50_bytes", TC_KIND_BYTES, TC_ROLE_PERCENTILE_OF, minor_bytes,
		  .of = "sizes", .per_mille = 500 },
		{ "life_p50_ns", TC_KIND_DURATION, TC_ROLE_PERCENTILE_OF, TC_SHOW_IF_WIDE,
		  .of = "lifetimes", .per_mille = 500 },
		{ "wasted_bytes", TC_KIND_BYTES, TC_ROLE_SUM,
		  state->requested.found ? minor_bytes : TC_SHOW_NEVER },
		{ "freed_bytes", TC_KIND_BYTES, TC_ROLE_SUM, minor_bytes },
		{ "size_p99_bytes", TC_KIND_BYTES, TC_ROLE_PERCENTILE_OF, minor_bytes,
		  .of = "sizes", .per_mille = 990 },
		{ "life_p99_ns", TC_KIND_DURATION, TC_ROLE_PERCENTILE_OF, TC_SHOW_IF_WIDE,
		  .of = "lifetimes", .per_mille = 990 },
		{ "size_p90_bytes", TC_KIND_BYTES, TC_ROLE_PERCENTILE_OF, TC_SHOW_NEVER,
		  .of = "sizes", .per_mille = 900 },
		{ "life_p90_ns", TC_KIND_DURATION, TC_ROLE_PERCENTILE_OF, TC_SHOW_NEVER,
		  .of = "lifetimes", .per_mille = 900 },
		{ "size_max_bytes", TC_KIND_BYTES, TC_ROLE_MAX_OF, TC_SHOW_NEVER, .of = "sizes" },
		{ "life_max_ns", TC_KIND_DURATION, TC_ROLE_MAX_OF, TC_SHOW_NEVER,
		  .of = "lifetimes" },
		{ "unseen_frees", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_WIDE },
		{ "sizes", TC_KIND_HIST, TC_ROLE_SUM, TC_SHOW_NEVER, TC_KIND_BYTES },
		{ "lifetimes", TC_KIND_HIST, TC_ROLE_SUM, TC_SHOW_NEVER, TC_KIND_DURATION },
	};

	const struct tc_column temporary[] = {
		{ "temporary", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_PICKS_ROWS,
		  .weighs = "temporary_objects" },
		{ "temporary_share_ppm", TC_KIND_SHARE, TC_ROLE_RATIO, .of = "temporary",
		  .over = "allocs" },
	};

	tc_table_add_columns(table, temporary, state->ranks_temporary ? TC_COUNT_OF(temporary) : 0);
	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, state->ranks_temporary ? "temporary,allocs"
				: state->at	       ? "live_bytes,live"
						       : "alloc_bytes,allocs");
}

static void add_rows(const struct kmemprof_state *state, struct tc_analysis *analysis,
		     struct tc_table *table)
{
	int64_t alloc_bytes = 0, live_bytes = 0, wasted_bytes = 0, temporary = 0;

	tc_rows_move_to(table, row, analysis) {
		struct profile *is = profile_of(row);
		const struct rare_counts *kept =
			tc_map_get(&state->rare_by_index, &(uint64_t){ row->index });
		const struct rare_counts rare = kept ? *kept : (struct rare_counts){ 0 };
		const struct tc_held live = state->at
						    ? tc_moments_held(&state->moments, row)
						    : (struct tc_held){ is->live, is->live_bytes };

		alloc_bytes = tc_capped_sum(alloc_bytes, is->sizes.total);
		live_bytes = tc_capped_sum(live_bytes, live.bytes);
		wasted_bytes = tc_capped_sum(wasted_bytes, is->wasted_bytes);
		temporary += rare.temporary;
		const union tc_value cells[] = {
			{ .i = rare.temporary },
			{ .i = is->frees },
			{ .i = live.bytes },
			{ .i = live.count },
			{ .i = state->size.found ? tc_peak_share(&state->peak, &is->level) : 0 },
			{ .i = is->level.highest },
			{ .i = is->wasted_bytes },
			{ .i = is->freed_bytes },
			{ .i = rare.unseen_frees },
			{ .hist = &is->sizes },
			{ .hist = &is->lifetimes },
		};

		tc_table_add_row(table, row->group, cells + !state->ranks_temporary);
	}
	if (state->ranks_temporary)
		tc_add_total(table, "temporary", TC_KIND_COUNT, "{} temporary", temporary);
	tc_add_total(table, "alloc_bytes", TC_KIND_BYTES, "{} allocated", alloc_bytes);
	tc_add_total(table, "wasted_bytes", TC_KIND_BYTES, "({} of it rounding)", wasted_bytes);
	if (state->at)
		tc_moments_add_facts(&state->moments, "live_bytes", live_bytes, table);
	else
		tc_add_total(table, "live_bytes", TC_KIND_BYTES, "{} live at the end", live_bytes);
}

static struct tc_error *report(void *opaque, struct tc_analysis *analysis)
{
	struct kmemprof_state *state = opaque;
	const bool sized = state->size.found;
	const char *missing_ends = tc_analysis_missing_ends(analysis);
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){ .grouped = true, .accounted = true });

	tc_peak_drop_exited(&state->peak);
	if (state->interval_ns)
		tc_intervals_report(&state->intervals);
	if (state->peak.chart)
		tc_chart_report(state->peak.chart, state->chart_path);
	add_columns(state, table);
	add_rows(state, analysis, table);
	/* The peaks of two recordings were not at one time, so they do not add up. */
	tc_table_add_fact(table,
			  &(struct tc_fact){ sized ? "peak_bytes" : "peak",
					     sized ? TC_KIND_BYTES : TC_KIND_COUNT, TC_ROLE_MAX,
					     "{} at the peak" },
			  state->peak.highest);
	tc_table_add_fact(table, &(struct tc_fact){ "peak_time_ns", TC_KIND_TIME, TC_ROLE_MAX },
			  (int64_t)state->peak.time_ns);
	if (missing_ends)
		tc_analysis_note(analysis,
				 "%s: some of what is live may have been freed, because %s",
				 tc_analysis_name(analysis), missing_ends);
	return NULL;
}

static void end(void *opaque, struct tc_analysis *analysis)
{
	struct kmemprof_state *state = opaque;

	tc_rows_for_unsorted(row, analysis) {
		tc_hist_deinit(&profile_of(row)->sizes);
		tc_hist_deinit(&profile_of(row)->lifetimes);
	}
	free(state->latest.at);
	tc_map_deinit(&state->rare_by_index);
	tc_arena_deinit(&state->arena);
	tc_chart_destroy(state->peak.chart);
	tc_peak_deinit(&state->peak);
	tc_moments_deinit(&state->moments);
	tc_intervals_deinit(&state->intervals);
}

static const struct tc_option options[] = {
	TC_AT_OPTION(offsetof(struct kmemprof_state, at)),
	{ "interval", 0, TC_OPTION_DURATION, offsetof(struct kmemprof_state, interval_ns), "TIME",
	  "also show what each process and stack allocated and freed in each interval" },
	{ "temporary", 0, TC_OPTION_FLAG, offsetof(struct kmemprof_state, ranks_temporary), NULL,
	  "rank by short-lived allocations: those freed before their thread made another" },
	{ "chart", 0, TC_OPTION_OPTIONAL_OUTPUT, offsetof(struct kmemprof_state, chart_path),
	  "FILE.svg", "draw live bytes over time, in the terminal or to a file" },
	{ 0 },
};

const struct tc_impl tc_kmemprof_impl = {
	TC_IMPL_HEADER,
	.name = "kmemprof",
	.summary = "who allocates how much, for how long, and at the peak",
	.options = options,
	.takes = TC_TAKES_RESOURCES,
	.flags = TC_IMPL_ROWS_AT_START,
	.by = TC_RESOURCE_BY,
	.state_bytes = sizeof(struct kmemprof_state),
	.row_bytes = sizeof(struct profile),
	.start_bytes = sizeof(struct profiled_block),
	.begin = begin,
	.open = allocate,
	.two = free_whole,
	.remaining = remaining,
	.report = report,
	.end = end,
	.shrink = free_part,
};
