/* pair: what was never given back, by site, with a verdict on whether that is a leak. */
#include "common/moments.h"
#include "double_free.h"
#include "list.h"
#include "verdict.h"

static const char *const verdicts[] = { "released",
					"uncertain",
					"recent",
					"reclaimable",
					"levelled off",
					"held at exit",
					"one-off",
					"stopped growing",
					"slowing",
					"may be growing",
					"grew until exit",
					"growing",
					NULL };

struct block {
	int64_t bytes;
	uint64_t serial;       /* with --at */
	uint32_t owner_serial; /* 0 for none */
	enum reclaim reclaim;
};

struct state {
	bool listing;
	int64_t older_than_ns;
	const char *at;
	struct tc_moments moments;
	struct tc_peak peak; /* only for --at peak */
	struct tc_analysis *analysis;
	bool resource, has_owners;
	int stack_column;    /* or -1 */
	struct tc_map sites; /* by group, with no mark of truncation */
	uint64_t *key;	     /* room for one of those */
	struct period period;
	uint64_t recorded_until_ns;
	struct tc_want size, path, reclaimable, may_be_reclaimable;
	struct tc_double_frees *double_frees;
	struct tc_list list;
	int64_t too_young;
};

static struct block *block_of(const struct tc_pair *pair)
{
	return pair->own;
}

static const struct tc_stack *stack_of(const struct state *state, const struct tc_row *row)
{
	return state->stack_column < 0 ? NULL : row->group[state->stack_column].stack;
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
			    struct tc_ending ending)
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
			(struct tc_frames){ frames.names, frames.count - 1 });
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
	site->alloc_bytes = tc_add_bytes(site->alloc_bytes, bytes);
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
				(struct tc_ending){ .bytes = bytes, .is_part = true });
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
		end_for_moments(state, pair, (struct tc_ending){ 0 });
	if (state->double_frees && pair->end_type)
		tc_double_frees_add_end(state->double_frees, pair);
}

static void orphan(void *opaque, const struct tc_pair *end)
{
	const struct state *state = opaque;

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
			(struct tc_ending){ .never_ends = !at_exit, .uncertain = uncertain });
	site->held_until_ns = TC_MAX(site->held_until_ns, until_ns);
	if (block->reclaim != RECLAIM_SURELY)
		tc_growth_leave(&site->growth, start->start_ns);
	if (age_ns < state->older_than_ns) {
		state->too_young += !state->at;
		return;
	}
	site->count++;
	site->bytes = tc_add_bytes(site->bytes, block_of(start)->bytes);
	site->at_exit += at_exit;
	site->overdue += (double)age_ns * (double)site->released >= site->lifetimes_ns;
	site->uncertain += uncertain;
	site->maybe_reclaimable += block->reclaim == RECLAIM_MAYBE;
	if (block->reclaim == RECLAIM_SURELY)
		site->reclaimable_bytes = tc_add_bytes(site->reclaimable_bytes, block->bytes);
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
			end_for_moments(state, start, (struct tc_ending){ .uncertain = unseen });
	}
}

/* A release that went unseen casts doubt on its site, by whatever path that was reached. */
static void spread_doubt(struct tc_analysis *analysis)
{
	const int column = tc_group_index(analysis, "site", TC_KIND_TEXT);
	const char *missing_ends = tc_analysis_missing_ends(analysis);
	struct tc_map doubted;

	tc_map_init(&doubted, 1);
	tc_rows_for(row, analysis)
		if (column >= 0 && site_of(row)->doubted)
			tc_map_put(&doubted, &row->group[column].u, row);
	tc_rows_for(row, analysis)
		site_of(row)->doubted |=
			missing_ends ||
			(column >= 0 && tc_map_get(&doubted, &row->group[column].u));
	tc_map_deinit(&doubted);
	if (missing_ends)
		tc_analysis_note(analysis, "%s: all that is left is uncertain, because %s",
				 tc_analysis_name(analysis), missing_ends);
}

static bool is_doubted(const struct tc_row *row)
{
	return site_of(row)->doubted;
}

/* Among rows that are simply held, size says more than the verdict does. */
static uint64_t rank_of(enum verdict verdict)
{
	static const uint8_t ranks[] = {
		[UNCERTAIN] = 1,       [RECENT] = 2,	   [RECLAIMABLE] = 3,
		[LEVELLED_OFF] = 3,    [HELD_AT_EXIT] = 3, [ONE_OFF] = 3,
		[STOPPED_GROWING] = 6, [SLOWING] = 7,	   [MAY_BE_GROWING] = 7,
		[GREW_UNTIL_EXIT] = 8, [GROWING] = 8,
	};

	return ranks[verdict];
}

/* A narrow terminal drops such a column, and any leaves it out if it is all zeros. */
static enum tc_show if_any(int64_t total)
{
	return total ? TC_SHOW_OFTEN : TC_SHOW_IF_NONZERO;
}

static void add_columns(const struct state *state, const struct site *total, struct tc_table *table)
{
	const bool sized = state->size.found;
	const bool change = state->moments.count == 2;
	/* Text leaves out a row by its verdict, as one that grew until the exit has nothing left.
	 */
	const bool by_verdict = state->resource && !state->at && !state->older_than_ns;
	const enum tc_show verdict = !state->resource ? TC_SHOW_NEVER
				     : by_verdict     ? TC_SHOW_PICKS_ROWS
						      : TC_SHOW_ALWAYS;
	const enum tc_show bytes = change && sized ? TC_SHOW_PICKS_ROWS : TC_SHOW_IF_NONZERO;
	const enum tc_show count =
		by_verdict || (change && sized) ? TC_SHOW_ALWAYS : TC_SHOW_PICKS_ROWS;
	const struct tc_column columns[] = {
		{ "verdict", TC_KIND_INT, TC_ROLE_MAX, verdict, .labels = verdicts },
		{ "bytes", TC_KIND_BYTES, TC_ROLE_SUM, bytes, .is_change = change,
		  .weighs = sized ? "inuse_space" : NULL },
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM, count, .is_change = change,
		  .weighs = "inuse_objects" },
		{ "bytes_per_s", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
		{ "teardown_bytes", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
		{ "released_ppm", TC_KIND_SHARE, TC_ROLE_RATIO, TC_SHOW_OFTEN, .of = "frees",
		  .over = "allocs" },
		{ "oldest_ns", TC_KIND_DURATION, TC_ROLE_MAX,
		  state->resource ? TC_SHOW_OFTEN : TC_SHOW_ALWAYS },
		{ "uncertain", TC_KIND_COUNT, TC_ROLE_SUM, if_any(total->uncertain) },
		{ "at_exit", TC_KIND_COUNT, TC_ROLE_SUM, if_any(total->at_exit) },
		{ "unseen_frees", TC_KIND_COUNT, TC_ROLE_SUM, if_any(total->unseen_frees) },
		{ "frees", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_NEVER },
		{ "alloc_bytes", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_NEVER,
		  .weighs = sized && !state->at ? "alloc_space" : NULL },
		{ "allocs", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_NEVER,
		  .weighs = state->at ? NULL : "alloc_objects" },
		{ "rank", TC_KIND_INT, TC_ROLE_MAX, TC_SHOW_NEVER },
		{ "path", TC_KIND_TEXT, TC_ROLE_MAX, TC_SHOW_IF_NONZERO },
	};

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns) - !state->path.found);
	tc_table_sort_by(table, !state->resource ? "oldest_ns,count"
				: state->at	 ? "bytes,count"
						 : "rank,bytes,teardown_bytes,count");
}

/* What is left in rows that are neither a leak nor surely none. */
struct open_questions {
	int64_t undecided; /* by their verdict */
	int64_t pathless;  /* with one frame, so that all callers of the site share a row */
	int64_t maybe_cache;
	bool in_user_code; /* of the pathless */
};

static void question(const struct state *state, const struct tc_row *row, enum verdict verdict,
		     struct open_questions *questions)
{
	const struct site *site = site_of(row);
	const struct tc_stack *stack = stack_of(state, row);

	if (verdict == UNCERTAIN || (verdict >= STOPPED_GROWING && verdict <= MAY_BE_GROWING))
		questions->undecided += site->count;
	if (verdict == MAY_BE_GROWING && may_be_cache(site))
		questions->maybe_cache += site->count;
	if (state->resource && stack && !site->has_one_path && site->count >= TC_FEWEST_RISES &&
	    verdict > RECLAIMABLE && verdict < SLOWING) {
		questions->pathless += site->count;
		questions->in_user_code |= !tc_stack_frames(stack).in_kernel;
	}
}

static void note_questions(const struct state *state, const struct open_questions *questions)
{
	const char *name = tc_analysis_name(state->analysis);
	struct tc_pool *pool = tc_analysis_pool(state->analysis);

	if (questions->pathless)
		tc_analysis_note(
			state->analysis,
			"%s: the stacks of %s leftovers show no caller, so a leak can hide "
			"among the other users of their site; %s",
			name, tc_human_count(pool, questions->pathless),
			questions->in_user_code
				? "DWARF stacks are needed: record with --call-graph dwarf, "
				  "and have the binaries at hand"
				: "record with -g");
	if (questions->maybe_cache && !state->reclaimable.found)
		tc_analysis_note(
			state->analysis,
			"%s: %s leftovers that grew may be an allocator's, which keeps what "
			"was freed; to see into it, record heap",
			name, tc_human_count(pool, questions->maybe_cache));
	else if (questions->maybe_cache)
		tc_analysis_note(
			state->analysis,
			"%s: %s leftovers that grew may be reclaimable: they are of tmpfs, "
			"inodes or cached task stacks, or it takes stacks with the kernel's names "
			"to tell "
			"(-g, --kallsyms)",
			name, tc_human_count(pool, questions->maybe_cache));
}

/* What the table says that a row holds: at the end, or as --at asks. */
static struct tc_held held_by(const struct state *state, const struct site *site)
{
	struct tc_held held = { site->count, site->bytes, site->uncertain, site->reclaimable_bytes,
				site->oldest_ns };

	if (state->at)
		held = tc_moments_held(&state->moments, site);
	if (site->doubted)
		held.uncertain = TC_MAX(held.count, 0);
	return held;
}

static void add_row(const struct state *state, const struct tc_row *row, struct judgement judged,
		    struct tc_table *table)
{
	const struct site *site = site_of(row);
	const struct tc_held held = held_by(state, site);
	const bool sized = state->size.found;
	const bool torn_down = judged.verdict == GREW_UNTIL_EXIT && sized && !state->at;
	const union tc_value cells[] = {
		{ judged.verdict },
		{ .i = held.bytes },
		{ .i = held.count },
		{ .i = sized ? judged.per_second : 0 },
		{ .i = torn_down ? site->growth.built_up - site->growth.level : 0 },
		{ .i = held.oldest_ns },
		{ .i = held.uncertain },
		{ .i = state->at ? 0 : site->at_exit },
		{ .i = site->unseen_frees },
		{ .i = site->released },
		{ .i = site->alloc_bytes },
		{ .i = site->allocs },
		{ rank_of(judged.verdict) },
		{ .text = site->path },
	};

	tc_table_add_row(table, row->group, cells);
}

static void emit_leak(struct tc_analysis *analysis, const struct tc_row *row)
{
	const int site = tc_group_index(analysis, "site", TC_KIND_TEXT);
	const int pid = tc_group_index(analysis, "pid", TC_KIND_INT);
	const struct tc_column *groups;
	const struct tc_finding leak = {
		TC_FINDING_LEAK,
		.pid = pid < 0 ? 0 : (int32_t)row->group[pid].i,
		.name = site < 0 ? NULL : row->group[site].text,
		.time_ns = site_of(row)->growth.first_ns,
		.cost = site_of(row)->bytes,
		.count = site_of(row)->count,
		.key = row->group,
		.key_count = tc_analysis_group_columns(analysis, &groups),
	};

	tc_analysis_found(analysis, &leak);
}

static void settle(void *opaque, struct tc_analysis *analysis)
{
	const struct state *state = opaque;

	if (state->double_frees)
		tc_double_frees_settle(state->double_frees);
}

static struct tc_error *report(void *opaque, struct tc_analysis *analysis)
{
	struct state *state = opaque;
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){ .grouped = true, .accounted = true });
	struct site total = { 0 };
	struct open_questions questions = { 0 };

	spread_doubt(analysis);
	state->period.last_allocation_ns = tc_find_loads(analysis);
	sites_for(row, analysis) {
		const struct site *site = site_of(row);
		const struct tc_held held = held_by(state, site);

		total.reclaimable_bytes =
			tc_add_bytes(total.reclaimable_bytes, held.reclaimable_bytes);
		total.alloc_bytes = tc_add_bytes(total.alloc_bytes, site->alloc_bytes);
		total.bytes = tc_add_bytes(total.bytes, held.bytes);
		total.uncertain += held.uncertain;
		total.at_exit += state->at ? 0 : site->at_exit;
		total.unseen_frees += site->unseen_frees;
	}
	if (total.alloc_bytes == INT64_MAX)
		return tc_fail("%s: the sizes add up to more than 64 bits hold",
			       tc_analysis_name(analysis));
	add_columns(state, &total, table);
	sites_for(row, analysis) {
		const struct judgement judged = tc_judge_site(&state->period, site_of(row));

		add_row(state, row, judged, table);
		question(state, row, judged.verdict, &questions);
		if (judged.verdict == GROWING)
			emit_leak(analysis, row);
	}
	tc_analysis_searched(analysis, TC_FINDING_LEAK);
	note_questions(state, &questions);
	tc_add_total(table, "undecided", TC_KIND_COUNT, NULL, questions.undecided);
	tc_add_total(table, "too_young", TC_KIND_COUNT, "{} hidden by --older-than",
		     state->too_young);
	tc_add_total(table, "uncertain", TC_KIND_COUNT, "{} uncertain", total.uncertain);
	if (state->at)
		tc_moments_add_facts(&state->moments, "bytes", total.bytes, table);
	else
		tc_add_total(table, "bytes", TC_KIND_BYTES, "{} outstanding", total.bytes);
	tc_add_total(table, "reclaimable_bytes", TC_KIND_BYTES, "({} of it reclaimable)",
		     total.reclaimable_bytes);
	if (state->listing)
		tc_list_report(&state->list, is_doubted);
	if (state->double_frees)
		tc_double_frees_report(state->double_frees);
	return NULL;
}

static void end(void *opaque, struct tc_analysis *analysis)
{
	struct state *state = opaque;

	tc_double_frees_destroy(state->double_frees);
	tc_map_deinit(&state->sites);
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
	.report = report,
	.end = end,
	.shrink = shrink,
};
