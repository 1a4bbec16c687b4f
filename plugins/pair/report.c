/* The table of pair, with its notes and findings. */
#include "loading.h"
#include "state.h"

static const char *const verdicts[] = {
	[RELEASED] = "released",
	[UNCERTAIN] = "uncertain",
	[RECENT] = "recent",
	[RECLAIMABLE] = "reclaimable",
	[LEVELLED_OFF] = "levelled off",
	[HELD_AT_EXIT] = "held at exit",
	[ONE_OFF] = "one-off",
	[STOPPED_GROWING] = "stopped growing",
	[SLOWING] = "slowing",
	[MAY_BE_GROWING] = "may be growing",
	[GREW_UNTIL_EXIT] = "grew until exit",
	[GROWING] = "growing",
	NULL,
};

/*
 * A block that moved unseen is still held, or was released at an address that no allocation gave.
 * So those releases bound how many of a process's leftovers are false.
 */
static bool may_have_moved(const struct state *state, const struct site *site)
{
	const int64_t *moved =
		site->process ? tc_map_get(&state->moved, &(uint64_t){ site->process->serial })
			      : NULL;

	return moved && site->count && 2 * *moved > site->count;
}

/* A release that went unseen casts doubt on its site, by whatever path that was reached. */
static void spread_doubt(const struct state *state)
{
	struct tc_analysis *analysis = state->analysis;
	const int column = tc_group_index(analysis, "site", TC_KIND_TEXT);
	const char *missing_ends = tc_analysis_missing_ends(analysis);
	struct tc_map doubted;

	tc_map_init(&doubted, 1);
	tc_rows_for(row, analysis)
		if (column >= 0 && site_of(row)->doubted)
			tc_map_put(&doubted, &row->group[column].u, row);
	tc_rows_for(row, analysis)
		site_of(row)->doubted |=
			missing_ends || may_have_moved(state, site_of(row)) ||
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
	/* Text leaves out a row by its verdict, as one that grew until exit has nothing left. */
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
		{ "reclaimable_bytes", TC_KIND_BYTES, TC_ROLE_SUM,
		  if_any(total->reclaimable_bytes) },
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
	int64_t maybe_cache, while_loading;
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
	if (questions->while_loading)
		tc_analysis_note(
			state->analysis,
			"%s: %s leftovers grew while their process kept more from new paths, as "
			"one does that is starting up; to tell that from a leak, record for longer",
			name, tc_human_count(pool, questions->while_loading));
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
		{ .i = held.reclaimable_bytes },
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

static void emit_leak(const struct state *state, const struct tc_row *row, struct judgement judged)
{
	struct tc_analysis *analysis = state->analysis;
	const bool freed = judged.verdict == GREW_UNTIL_EXIT;
	const int64_t bytes = freed ? site_of(row)->growth.built_up : site_of(row)->bytes;
	const int site = tc_group_index(analysis, "site", TC_KIND_TEXT);
	const int pid = tc_group_index(analysis, "pid", TC_KIND_INT);
	const struct tc_column *groups;
	const int64_t count = freed ? site_of(row)->built_up_count : site_of(row)->count;
	struct tc_least_held levels[TC_GROWTH_STEPS + 1];
	struct tc_evidence evidence = { .levels = levels,
					.level_count = tc_growth_levels(
						&site_of(row)->growth,
						state->size.found ? bytes : count, levels) };
	const struct tc_finding leak = {
		TC_FINDING_LEAK,
		.pid = pid < 0 ? 0 : (int32_t)row->group[pid].i,
		.name = site < 0 ? NULL : row->group[site].text,
		.time_ns = site_of(row)->growth.first_ns,
		.cost = state->size.found ? bytes : 0,
		.count = count,
		.per_second = judged.per_second,
		.freed_at_exit = freed,
		.evidence = &evidence,
		.key = row->group,
		.key_count = tc_analysis_group_columns(analysis, &groups),
	};

	tc_analysis_found(analysis, &leak);
}

struct tc_error *tc_pair_report(void *opaque, struct tc_analysis *analysis)
{
	struct state *state = opaque;
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){ .grouped = true, .accounted = true });
	struct site total = { 0 };
	struct open_questions questions = { 0 };
	struct tc_loading loading = { analysis };

	spread_doubt(state);
	state->period.last_allocation_ns = tc_find_loads(analysis);
	sites_for(row, analysis) {
		const struct site *site = site_of(row);
		const struct tc_held held = held_by(state, site);

		total.reclaimable_bytes =
			tc_capped_sum(total.reclaimable_bytes, held.reclaimable_bytes);
		total.alloc_bytes = tc_capped_sum(total.alloc_bytes, site->alloc_bytes);
		total.bytes = tc_capped_sum(total.bytes, held.bytes);
		total.uncertain += held.uncertain;
		total.at_exit += state->at ? 0 : site->at_exit;
		total.unseen_frees += site->unseen_frees;
	}
	if (total.alloc_bytes == INT64_MAX)
		return tc_fail("%s: the sizes add up to more than 64 bits hold",
			       tc_analysis_name(analysis));
	add_columns(state, &total, table);
	sites_for(row, analysis) {
		struct judgement judged = tc_judge_site(&state->period, site_of(row));

		if (judged.verdict == GROWING && tc_grew_while_loading(&loading, site_of(row))) {
			judged.verdict = MAY_BE_GROWING;
			questions.while_loading += site_of(row)->count;
		}
		add_row(state, row, judged, table);
		question(state, row, judged.verdict, &questions);
		if (judged.verdict >= GREW_UNTIL_EXIT)
			emit_leak(state, row, judged);
	}
	tc_tree_destroy(loading.first_uses);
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
