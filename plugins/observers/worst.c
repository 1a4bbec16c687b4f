/* --worst, --than and --lower: keeps the most extreme pairs, and asks for a replay of each. */
#include "listing.h"

#define MAX_LISTED 10000
#define USUALLY_LISTED 10
#define UNFINISHED_LISTED 3

enum want {
	WANT_TID,
	WANT_CPU,
	WANT_COMM,
	WANT_STEM,
	WANT_POSITION,
	WANT_REMARK,
	WANT_KEY,
	WANTS = WANT_KEY + TC_KEY_PARTS,
};

static const char *const expressions[WANTS] = {
	"subject.tid", "subject.cpu", "subject.comm", "start._stem", "start._position",
	"remark",      "start._key1", "start._key2",  "start._key3", "start._key4",
};

/* The most extreme so far. */
struct ranking {
	size_t limit;
	struct tc_tree *tree;	 /* of struct outlier, the mildest first */
	struct outlier *mildest; /* once the tree is full */
	int64_t offered;
	/* For findings, the worst of each row waits here until the end. */
	TC_VEC(struct outlier *) by_row;
};

struct beyond {
	int64_t count, above, below;
};

struct worst {
	uint64_t count;
	const char *than_text, *lower_text, *detail;
	int64_t before_ns, after_ns;

	int64_t than, lower;
	bool has_groups, lists_highest, measures_time;
	enum tc_replay_scope detail_scope; /* if `detail` names one */
	const struct tc_policy *policy;	   /* if findings are wanted */
	struct tc_want wants[WANTS], idle;
	struct tc_key_shape key;
	struct ranking highest, lowest, unfinished;
	TC_VEC(struct beyond) by_row;
	struct tc_analysis *analysis;
	bool follows_threads;
	struct tc_arena arena;
};

#define AT(member) offsetof(struct worst, member)

static const struct tc_option options[] = {
	{ "worst", 0, TC_OPTION_COUNT, AT(count), "N",
	  "list the N longest, with their events, stacks and cause" },
	{ "than", 0, TC_OPTION_TEXT, AT(than_text), "TIME",
	  "count what took longer than this, and list the longest (10, or --worst N)" },
	{ "lower", 0, TC_OPTION_TEXT, AT(lower_text), "TIME",
	  "count what took less than this, and list the shortest" },
	{ "detail", 0, TC_OPTION_OPTIONAL_TEXT, AT(detail), "cpu|tid|key|all",
	  "show the events between the two ends of each one listed" },
	{ "before", 0, TC_OPTION_DURATION, AT(before_ns), "TIME",
	  "start that detail this much earlier" },
	{ "after", 0, TC_OPTION_DURATION, AT(after_ns), "TIME", "end it this much later" },
	{ 0 },
};

/* Of equals, the one that started first is the worse. */
static int compare_outliers(const void *left, const void *right)
{
	const struct outlier *a = left, *b = right;

	if (a->rank != b->rank)
		return TC_COMPARE(a->rank, b->rank);
	if (a->start.time_ns != b->start.time_ns)
		return TC_COMPARE(b->start.time_ns, a->start.time_ns);
	if (a->start.position != b->start.position)
		return TC_COMPARE(b->start.position, a->start.position);
	return TC_COMPARE(b->serial, a->serial);
}

static struct ranking ranking_of(size_t limit)
{
	return (struct ranking){ limit, tc_tree_create(sizeof(struct outlier), compare_outliers) };
}

static void free_times(const void *holder)
{
	struct tc_path_times *times = *(struct tc_path_times *const *)holder;

	free(times->at);
	free(times);
}

static void ranking_deinit(struct ranking *ranking)
{
	tc_vec_for(best, &ranking->by_row)
		if (*best)
			free_times(&(*best)->times);
	for (struct outlier *outlier = NULL;
	     ranking->tree && (outlier = tc_tree_next(ranking->tree, outlier));)
		free_times(&outlier->times);
	tc_tree_destroy(ranking->tree);
	free(ranking->by_row.at);
}

static struct tc_error *read_scope(struct worst *worst)
{
	static const char *const scopes[] = { [TC_REPLAY_ALL] = "all",
					      [TC_REPLAY_CPU] = "cpu",
					      [TC_REPLAY_THREAD] = "tid",
					      [TC_REPLAY_KEY] = "key" };

	if (!worst->detail && (worst->before_ns || worst->after_ns))
		worst->detail = "";
	if (!worst->detail || !*worst->detail)
		return NULL;
	for (size_t i = 0; i < TC_COUNT_OF(scopes); i++) {
		worst->detail_scope = (enum tc_replay_scope)i;
		if (strcmp(worst->detail, scopes[i]) == 0)
			return NULL;
	}
	return tc_fail_usage("--detail takes cpu, tid, key or all, not '%s'", worst->detail);
}

static struct tc_error *read_options(struct worst *worst, enum tc_kind unit)
{
	if (!worst->count && !worst->than_text && !worst->lower_text && !worst->detail &&
	    !worst->before_ns && !worst->after_ns)
		return tc_fail_usage("--worst must be at least 1");
	if (worst->count > MAX_LISTED)
		return tc_fail_usage("--worst lists at most %d", MAX_LISTED);
	if (worst->than_text)
		TC_TRY(tc_error_context(tc_parse_amount(worst->than_text, unit, &worst->than),
					"--than"));
	if (worst->lower_text)
		TC_TRY(tc_error_context(tc_parse_amount(worst->lower_text, unit, &worst->lower),
					"--lower"));
	worst->lists_highest = worst->than_text || !worst->lower_text;
	return read_scope(worst);
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct worst *worst = state;
	const struct tc_column *groups;

	TC_TRY(read_options(worst, tc_analysis_unit(analysis)));
	worst->highest = ranking_of(worst->count ? worst->count : USUALLY_LISTED);
	worst->lowest = ranking_of(worst->highest.limit);
	worst->unfinished = ranking_of(UNFINISHED_LISTED);
	worst->has_groups = tc_analysis_group_columns(analysis, &groups) > 0;
	worst->key = tc_analysis_key_shape(analysis);
	worst->measures_time = tc_analysis_measures_time(analysis);
	worst->analysis = analysis;
	worst->follows_threads = worst->measures_time && tc_analysis_sees_switches(analysis);
	if (worst->follows_threads)
		TC_TRY(tc_analysis_follow_threads(analysis));
	for (size_t i = 0; i < WANT_KEY + worst->key.parts; i++)
		TC_TRY(tc_analysis_want(analysis, expressions[i], &worst->wants[i]));
	worst->policy = tc_analysis_policy(analysis);
	if (worst->policy && worst->policy->idle)
		TC_TRY(tc_analysis_need(analysis, worst->policy->idle, &worst->idle));
	return NULL;
}

static int32_t get_id(const struct tc_pair *pair, struct tc_want want)
{
	return want.found && want.kind < TC_KIND_TEXT ? (int32_t)tc_pair_get(pair, want).i : -1;
}

static bool holds(const struct tc_pair *pair, struct tc_want condition)
{
	return condition.found && tc_pair_get(pair, condition).u;
}

static const char *get_text(const struct tc_pair *pair, struct tc_want want)
{
	return want.found && want.kind == TC_KIND_TEXT ? tc_pair_get(pair, want).text : "";
}

static struct outlier outlier_of(const struct worst *worst, const struct tc_pair *pair)
{
	const struct tc_want *wants = worst->wants;
	struct outlier outlier = {
		.value = pair->value,
		.row = pair->row,
		.start = { pair->start_type, pair->start_ns,
			   tc_pair_get(pair, wants[WANT_POSITION]).u },
		.end = { pair->end_type, pair->end_ns, .cpu = -1 },
		.tid = get_id(pair, wants[WANT_TID]),
		.cpu = get_id(pair, wants[WANT_CPU]),
		.comm = get_text(pair, wants[WANT_COMM]),
		.what = get_text(pair, wants[WANT_STEM]),
		.remark = get_text(pair, wants[WANT_REMARK]),
		.lossy = pair->lossy,
	};

	if (pair->end_type) {
		outlier.end.position = pair->event->position;
		outlier.end.cpu = pair->event->cpu;
	}
	for (size_t i = 0; i < worst->key.parts; i++)
		outlier.key[i] = tc_pair_get(pair, wants[WANT_KEY + i]);
	if (worst->key.has_thread)
		outlier.thread = (int32_t)outlier.key[worst->key.thread_part].i;
	return outlier;
}

/* Another thread may still be adding to them. */
static void drop_times(const struct worst *worst, const struct outlier *outlier)
{
	if (worst->follows_threads)
		tc_analysis_call_later(worst->analysis, free_times, &outlier->times,
				       sizeof(struct tc_path_times *));
	else
		free_times(&outlier->times);
}

static void evict(const struct worst *worst, struct ranking *ranking, struct outlier *outlier)
{
	drop_times(worst, outlier);
	tc_tree_remove(ranking->tree, outlier);
}

/* Takes over its times. */
static void insert(const struct worst *worst, struct ranking *ranking,
		   const struct outlier *outlier)
{
	if (ranking->mildest && compare_outliers(outlier, ranking->mildest) < 0) {
		drop_times(worst, outlier);
		return;
	}
	if (ranking->mildest)
		evict(worst, ranking, ranking->mildest);
	tc_tree_get(ranking->tree, outlier);
	if (tc_tree_count(ranking->tree) == ranking->limit)
		ranking->mildest = tc_tree_next(ranking->tree, NULL);
}

/* The calls of a tree share one row, so there each function counts as a row. */
static size_t row_of(const struct worst *worst, const struct tc_pair *pair)
{
	return worst->has_groups ? pair->row->index : pair->start_type->index;
}

static void admit(struct worst *worst, struct ranking *ranking, const struct tc_pair *pair,
		  int64_t rank, enum tc_fate fate)
{
	struct outlier outlier = outlier_of(worst, pair);

	outlier.rank = rank;
	outlier.serial = (uint64_t)ranking->offered;
	outlier.finished = ranking != &worst->unfinished;
	outlier.fate = fate;
	outlier.times = tc_alloc(1, sizeof *outlier.times);
	if (worst->follows_threads && fate != TC_FATE_SKEWED &&
	    !tc_pair_explain_later(worst->analysis, pair, outlier.times)) {
		drop_times(worst, &outlier);
		outlier.times = tc_alloc(1, sizeof *outlier.times);
	}
	if (!worst->policy) {
		insert(worst, ranking, &outlier);
		return;
	}
	tc_vec_reserve(&ranking->by_row, row_of(worst, pair) + 1);
	ranking->by_row.count = ranking->by_row.capacity;
	struct outlier **best = &ranking->by_row.at[row_of(worst, pair)];

	if (!*best) {
		*best = tc_arena_copy(&worst->arena, &outlier, sizeof outlier);
	} else if (compare_outliers(&outlier, *best) > 0) {
		drop_times(worst, *best);
		**best = outlier;
	} else {
		drop_times(worst, &outlier);
	}
}

static inline void offer(struct worst *worst, struct ranking *ranking, const struct tc_pair *pair,
			 int64_t rank, enum tc_fate fate)
{
	const struct outlier *bar = row_of(worst, pair) < ranking->by_row.count
					    ? ranking->by_row.at[row_of(worst, pair)]
					    : ranking->mildest;

	ranking->offered++;
	if ((!bar || rank >= bar->rank) && !holds(pair, worst->idle))
		admit(worst, ranking, pair, rank, fate);
}

static void two(void *state, const struct tc_pair *pair)
{
	struct worst *worst = state;

	if (!worst->than_text && !worst->lower_text) {
		offer(worst, &worst->highest, pair, pair->value, 0);
		return;
	}
	tc_vec_reserve(&worst->by_row, (size_t)pair->row->index + 1);
	struct beyond *beyond = &worst->by_row.at[pair->row->index];

	beyond->count++;
	if (worst->than_text && pair->value > worst->than) {
		beyond->above++;
		offer(worst, &worst->highest, pair, pair->value, 0);
	}
	if (worst->lower_text && pair->value < worst->lower) {
		beyond->below++;
		offer(worst, &worst->lowest, pair, ~pair->value, 0);
	}
}

static void remaining(void *state, const struct tc_pair *start, enum tc_fate why)
{
	struct worst *worst = state;
	const bool open = why == TC_FATE_OPEN || why == TC_FATE_EXITED;

	/* The age of an open start says nothing about another --value. */
	if (worst->lists_highest &&
	    (why == TC_FATE_ACROSS_LOSS ||
	     ((open || why == TC_FATE_SKEWED) && worst->measures_time)) &&
	    (!worst->than_text || start->value > worst->than))
		offer(worst, &worst->unfinished, start, start->value, why);
}

static struct tc_replay *ask_for_end(struct tc_analysis *analysis, const struct outlier_end *end)
{
	const struct tc_replay_spec spec = {
		end->time_ns, end->time_ns, TC_REPLAY_SAMPLE, { { end->position } }, .stacks = true,
	};

	return end->type ? tc_analysis_replay(analysis, &spec) : NULL;
}

static struct tc_replay *ask_for_detail(const struct worst *worst, struct tc_analysis *analysis,
					const struct outlier *outlier)
{
	const bool cpu_wait = outlier->end.type && account_kind(analysis, outlier).waits_for_cpu;
	struct tc_replay_spec spec = {
		outlier->start.time_ns - TC_MIN((uint64_t)worst->before_ns, outlier->start.time_ns),
		outlier->end.time_ns +
			TC_MIN((uint64_t)worst->after_ns, UINT64_MAX - outlier->end.time_ns),
		worst->detail_scope,
	};

	if (!*worst->detail)
		spec.scope = cpu_wait || (worst->key.has_cpu && outlier->thread <= 0)
				     ? TC_REPLAY_CPU
			     : outlier->thread > 0 ? TC_REPLAY_THREAD
						   : TC_REPLAY_KEY;
	memcpy(spec.of, outlier->key, sizeof spec.of);
	if (spec.scope == TC_REPLAY_THREAD)
		spec.of[0].i = outlier->thread > 0 ? outlier->thread : outlier->tid;
	/* Each CPU has an idle thread of its own, and all are tid 0. */
	if (spec.scope == TC_REPLAY_THREAD && !spec.of[0].i)
		spec.scope = TC_REPLAY_CPU;
	if (spec.scope == TC_REPLAY_CPU)
		spec.of[0].i = cpu_wait ? outlier->end.cpu : outlier->cpu;
	return tc_analysis_replay(analysis, &spec);
}

static void ask_for(const struct worst *worst, struct tc_analysis *analysis,
		    const struct ranking *ranking)
{
	tc_tree_for(struct outlier, outlier, ranking->tree) {
		outlier->start.replay = ask_for_end(analysis, &outlier->start);
		outlier->end.replay = ask_for_end(analysis, &outlier->end);
		if (worst->follows_threads)
			tc_path_times_settle(analysis, outlier->times);
		if (!worst->measures_time)
			outlier->thread = 0;
		if (worst->detail)
			outlier->detail = ask_for_detail(worst, analysis, outlier);
	}
}

static void rank_rows(const struct worst *worst, struct ranking *ranking)
{
	tc_vec_for(best, &ranking->by_row)
		if (*best)
			insert(worst, ranking, *best);
	ranking->by_row.count = 0;
}

static void settle(void *state, struct tc_analysis *analysis)
{
	struct worst *worst = state;

	rank_rows(worst, &worst->highest);
	rank_rows(worst, &worst->lowest);
	rank_rows(worst, &worst->unfinished);
	const struct outlier *bar =
		worst->than_text ? NULL : tc_tree_next(worst->highest.tree, NULL);

	/* What is unfinished matters if it is already longer than one that is listed. */
	for (struct outlier *mildest; bar &&
				      (mildest = tc_tree_next(worst->unfinished.tree, NULL)) &&
				      mildest->rank <= bar->rank;)
		evict(worst, &worst->unfinished, mildest);
	ask_for(worst, analysis, &worst->highest);
	ask_for(worst, analysis, &worst->lowest);
	ask_for(worst, analysis, &worst->unfinished);
}

static const char *human_value(struct tc_analysis *analysis, int64_t value)
{
	return tc_pool_human(tc_analysis_pool(analysis), tc_analysis_unit(analysis),
			     (union tc_value){ .i = value });
}

static void report_thresholds(const struct worst *worst, struct tc_analysis *analysis)
{
	const enum tc_show above = worst->than_text ? TC_SHOW_ALWAYS : TC_SHOW_NEVER;
	const enum tc_show below = worst->lower_text ? TC_SHOW_ALWAYS : TC_SHOW_NEVER;
	const struct tc_column columns[] = {
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "above", TC_KIND_COUNT, TC_ROLE_SUM, above },
		{ "above_share_ppm", TC_KIND_SHARE, TC_ROLE_RATIO, above, .of = "above",
		  .over = "count" },
		{ "below", TC_KIND_COUNT, TC_ROLE_SUM, below },
		{ "below_share_ppm", TC_KIND_SHARE, TC_ROLE_RATIO, below, .of = "below",
		  .over = "count" },
	};
	char *summary = tc_format("how many were");

	if (worst->than_text)
		tc_append(&summary, " above %s", human_value(analysis, worst->than));
	if (worst->lower_text)
		tc_append(&summary, "%s below %s", worst->than_text ? " or" : "",
			  human_value(analysis, worst->lower));
	char *method =
		tc_format("--than %s --lower %s", worst->than_text ? worst->than_text : "none",
			  worst->lower_text ? worst->lower_text : "none");
	struct tc_table *table =
		tc_analysis_table(analysis, &(struct tc_table_spec){ .suffix = "beyond",
								     .summary = summary,
								     .grouped = true,
								     .method = method });

	free(summary);
	free(method);
	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "above,below,count");
	/* Rows with none beyond stay, since another recording may add some to them. */
	tc_rows_for(row, analysis) {
		const struct beyond *beyond =
			row->index < worst->by_row.capacity ? &worst->by_row.at[row->index] : NULL;

		if (beyond && beyond->count)
			tc_table_add_row(table, row->group,
					 (union tc_value[]){ { .i = beyond->count },
							     { .i = beyond->above },
							     { .i = beyond->below } });
	}
}

static void report_ranking(const struct worst *worst, struct tc_analysis *analysis,
			   const struct ranking *ranking, struct listing_spec spec)
{
	spec.outliers = ranking->tree;
	spec.limit = ranking->limit;
	struct tc_table *table = listing_add(analysis, &spec);
	const struct tc_fact total = { "beyond", TC_KIND_COUNT, TC_ROLE_SUM,
				       tc_pool_format(tc_analysis_pool(analysis),
						      "{} in all; up to %zu are listed (--worst N)",
						      ranking->limit) };

	if (ranking != &worst->unfinished && (worst->than_text || worst->lower_text))
		tc_table_add_fact(table, &total, ranking->offered);
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	const struct worst *worst = state;
	struct tc_pool *pool = tc_analysis_pool(analysis);
	const bool time = tc_analysis_unit(analysis) == TC_KIND_DURATION;
	const char *highest = time ? "the longest" : "the largest";

	if (worst->than_text || worst->lower_text)
		report_thresholds(worst, analysis);
	if (worst->than_text)
		highest = tc_pool_format(pool, "%s above %s", highest,
					 human_value(analysis, worst->than));
	if (worst->policy)
		highest = "one case from each of the slowest rows, without waits that may be for "
			  "work";
	if (worst->lists_highest)
		report_ranking(worst, analysis, &worst->highest,
			       (struct listing_spec){ "worst", highest });
	if (worst->lower_text)
		report_ranking(
			worst, analysis, &worst->lowest,
			(struct listing_spec){ "lowest",
					       tc_pool_format(pool, "the %s below %s",
							      time ? "shortest" : "smallest",
							      human_value(analysis, worst->lower)),
					       .ascending = true });
	if (tc_tree_count(worst->unfinished.tree))
		report_ranking(
			worst, analysis, &worst->unfinished,
			(struct listing_spec){ "unfinished",
					       "as long, but not counted: no end, or one in doubt",
					       .unfinished = true });
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct worst *worst = state;

	ranking_deinit(&worst->highest);
	ranking_deinit(&worst->lowest);
	ranking_deinit(&worst->unfinished);
	tc_arena_deinit(&worst->arena);
	free(worst->by_row.at);
}

const struct tc_impl tc_worst_observer = {
	TC_IMPL_HEADER,		.name = "worst",
	.options = options,	.state_bytes = sizeof(struct worst),
	.begin = begin,		.two = two,
	.remaining = remaining, .settle = settle,
	.report = report,	.end = end,
};
