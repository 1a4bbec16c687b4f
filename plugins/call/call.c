/* call and call-delay: the tree of calls between probed functions, and where its time went. */
#include "tree.h"

static const struct tc_column count_column = { "count", TC_KIND_COUNT, TC_ROLE_SUM,
					       .weighs = "count" };

static const struct tc_column fate_columns[] = {
	{ "recursive", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	{ "abandoned", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	{ "open", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
};

/* The total is stored, since the histogram's would count recursion at every level. */
static const struct tc_column time_columns[] = {
	{ "total_ns", TC_KIND_DURATION, TC_ROLE_SUM },
	{ "self_ns", TC_KIND_DURATION, TC_ROLE_SUM, .weighs = "self" },
};

static const struct tc_column returned_column = { "returned", TC_KIND_COUNT, TC_ROLE_COUNT_OF,
						  TC_SHOW_NEVER, .of = TC_CALL_TIMES };

static const struct tc_column spread_columns[] = {
	{ "min_ns", TC_KIND_DURATION, TC_ROLE_MIN_OF, TC_SHOW_IF_WIDE, .of = TC_CALL_TIMES },
	{ "mean_ns", TC_KIND_DURATION, TC_ROLE_MEAN_OF, TC_SHOW_IF_WIDE, .of = TC_CALL_TIMES },
	{ "p50_ns", TC_KIND_DURATION, TC_ROLE_PERCENTILE_OF, TC_SHOW_OFTEN, .of = TC_CALL_TIMES,
	  .per_mille = 500 },
	{ "p90_ns", TC_KIND_DURATION, TC_ROLE_PERCENTILE_OF, TC_SHOW_IF_WIDE, .of = TC_CALL_TIMES,
	  .per_mille = 900 },
	{ "p99_ns", TC_KIND_DURATION, TC_ROLE_PERCENTILE_OF, TC_SHOW_OFTEN, .of = TC_CALL_TIMES,
	  .per_mille = 990 },
	{ "p999_ns", TC_KIND_DURATION, TC_ROLE_PERCENTILE_OF, TC_SHOW_IF_WIDE, .of = TC_CALL_TIMES,
	  .per_mille = 999 },
	{ "max_ns", TC_KIND_DURATION, TC_ROLE_MAX_OF, .of = TC_CALL_TIMES },
	{ TC_CALL_TIMES, TC_KIND_HIST, TC_ROLE_SUM, TC_SHOW_IF_WIDE, .unit = TC_KIND_DURATION },
};

void tc_calls_add_spread(struct tc_table *table)
{
	tc_table_add_columns(table, spread_columns, TC_COUNT_OF(spread_columns));
}

static const struct tc_column path_column = { "path", TC_KIND_PATH };

static struct tc_error *report_counts(void *state, struct tc_analysis *analysis)
{
	const struct tc_call_tree *tree = state;
	struct tc_table *table = tc_analysis_table(
		analysis,
		&(struct tc_table_spec){ "calls", .summary = "who called whom", TC_VIEW_TREE,
					 .grouped = true, .accounted = true });

	tc_table_add_column(table, &path_column);
	tc_table_add_column(table, &count_column);
	tc_table_add_columns(table, fate_columns, TC_COUNT_OF(fate_columns));
	tc_table_sort_by(table, "count");
	tc_tree_for(const struct tc_calls, calls, tree->calls)
		tc_table_add_row(table, calls->row->group,
				 (union tc_value[]){ { .stack = calls->node->path },
						     { .i = calls->entries },
						     { .i = tc_calls_recursive(calls) },
						     { .i = calls->abandoned },
						     { .i = calls->open } });
	return NULL;
}

static struct tc_table *add_timed_table(struct tc_analysis *analysis,
					const struct tc_table_spec *spec,
					const struct tc_column *key, const char *order)
{
	struct tc_table *table = tc_analysis_table(analysis, spec);

	tc_table_add_column(table, key);
	tc_table_add_columns(table, time_columns, TC_COUNT_OF(time_columns));
	tc_table_add_column(table, &count_column);
	tc_table_add_column(table, &returned_column);
	tc_calls_add_spread(table);
	tc_table_add_columns(table, fate_columns, TC_COUNT_OF(fate_columns));
	tc_table_sort_by(table, order);
	tc_table_add_unfinished(table, NULL, NULL);
	return table;
}

/* For gates. Where returns go missing, a call that others followed is no sign of a hang. */
static void add_unfinished(struct tc_table *table, size_t groups, const struct tc_calls *calls,
			   union tc_value key)
{
	const struct tc_hist *hist =
		calls->node->doubtful ? &calls->unfinished_last : &calls->unfinished;

	if (!hist->count)
		return;
	union tc_value *keys = tc_alloc(groups + 1, sizeof *keys);
	struct tc_hist times[TC_UNFINISHED_SORTS] = { 0 };

	memcpy(keys, calls->row->group, groups * sizeof *keys);
	keys[groups] = key;
	tc_hist_merge(&times[TC_UNFINISHED_SET_ASIDE], hist);
	tc_table_add_unfinished(table, keys, times);
	free(keys);
}

static void add_timed_row(struct tc_table *table, size_t groups, const struct tc_calls *calls,
			  union tc_value key, uint64_t total_ns)
{
	struct tc_hist times = { 0 };

	add_unfinished(table, groups, calls, key);
	tc_hist_merge(&times, &calls->times);
	tc_table_add_row(table, calls->row->group,
			 (union tc_value[]){ key,
					     { .u = total_ns },
					     { .u = calls->self_ns },
					     { .i = calls->entries },
					     { .hist = &times },
					     { .i = tc_calls_recursive(calls) },
					     { .i = calls->abandoned },
					     { .i = calls->open } });
}

static struct tc_error *report_times(void *state, struct tc_analysis *analysis)
{
	const struct tc_call_tree *tree = state;
	struct tc_table *paths = add_timed_table(
		analysis,
		&(struct tc_table_spec){ "calls", .summary = "time in each path of calls",
					 TC_VIEW_TREE, .grouped = true, .accounted = true },
		&path_column, "total_ns");
	struct tc_table *functions = add_timed_table(
		analysis,
		&(struct tc_table_spec){
			"functions",
			.summary = "time in each function, with recursion counted once",
			.grouped = true },
		&(struct tc_column){ tc_analysis_groups_by(analysis, "function") ? "name"
										 : "function",
				     TC_KIND_TEXT },
		"self_ns");
	const struct tc_column *columns;
	const size_t groups = tc_analysis_group_columns(analysis, &columns);

	tc_tree_for(const struct tc_calls, calls, tree->calls) {
		const struct tc_call_node *node = calls->node;

		add_timed_row(paths, groups, calls, (union tc_value){ .stack = node->path },
			      calls->node_ns);
		add_timed_row(functions, groups, calls,
			      (union tc_value){ .text = node->function->shown },
			      calls->function_ns);
	}
	return NULL;
}

static const struct tc_option options[] = {
	{ "fold-recursion", 0, TC_OPTION_FLAG, offsetof(struct tc_call_tree, fold_recursion), NULL,
	  "count a recursive call at its outermost one" },
	{ 0 },
};

#define CALL_TREE_IMPL                                                                             \
	TC_IMPL_HEADER, .options = options, .takes = TC_TAKES_CALLS, .recipe = "func",             \
			.state_bytes = sizeof(struct tc_call_tree),                                \
			.start_bytes = sizeof(struct tc_frame), .begin = tc_call_tree_begin,       \
			.open = tc_call_tree_open, .two = tc_call_tree_two,                        \
			.remaining = tc_call_tree_remaining,                                       \
			.unselected = tc_call_tree_unselected, .settle = tc_call_tree_settle,      \
			.end = tc_call_tree_end

const struct tc_impl tc_call_impl = {
	CALL_TREE_IMPL,
	.name = "call",
	.summary = "the call tree, from entry and return events",
	.flags = TC_IMPL_ROWS_AT_START,
	.report = report_counts,
};

const struct tc_impl tc_call_delay_impl = {
	CALL_TREE_IMPL,
	.name = "call-delay",
	.summary = "the call tree with total and self time, and each function's",
	.flags = TC_IMPL_ROWS_AT_START | TC_IMPL_TIMED,
	.report = report_times,
};
