/* slo: how often each row misses a latency target, by how much, and whether in runs. */
#include <tracecat/tracecat.h>

struct settings {
	int64_t target_ns;
};

struct tally {
	int64_t count, missed, excess_ns, run, longest_run;
};

static const struct tc_option options[] = {
	{ "target", 0, TC_OPTION_DURATION, offsetof(struct settings, target_ns), "TIME",
	  "a pair that takes longer is a miss" },
	{ 0 },
};

/* The roles say how rows add up, which is all that merge, diff and --fail-if need. */
static const struct tc_column columns[] = {
	{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
	{ "missed", TC_KIND_COUNT, TC_ROLE_SUM },
	{ "miss_rate_ppm", TC_KIND_SHARE, TC_ROLE_RATIO, .of = "missed", .over = "count" },
	{ "excess_ns", TC_KIND_DURATION, TC_ROLE_SUM },
	{ "longest_run", TC_KIND_COUNT, TC_ROLE_MAX },
};

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	const struct settings *settings = state;

	return settings->target_ns ? NULL : tc_fail_usage("slo needs a --target, such as 2ms");
}

static void two(void *state, const struct tc_pair *pair)
{
	const int64_t excess_ns = pair->value - ((const struct settings *)state)->target_ns;
	struct tally *tally = (void *)pair->row->data;

	tally->count++;
	tally->missed += excess_ns > 0;
	tally->excess_ns += TC_MAX(excess_ns, 0);
	tally->run = excess_ns > 0 ? tally->run + 1 : 0;
	tally->longest_run = TC_MAX(tally->longest_run, tally->run);
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	const struct tc_table_spec spec = { .grouped = true, .accounted = true };
	struct tc_table *table = tc_analysis_table(analysis, &spec);

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "missed,excess_ns");
	tc_rows_for(row, analysis) {
		const struct tally *tally = (void *)row->data;
		const union tc_value cells[] = { { .i = tally->count },
						 { .i = tally->missed },
						 { .i = tally->excess_ns },
						 { .i = tally->longest_run } };

		if (tally->count)
			tc_table_add_row(table, row->group, cells);
	}
	return NULL;
}

const struct tc_impl tc_plugin_impl = {
	TC_IMPL_HEADER,
	.name = "slo",
	.summary = "how often a latency target is missed",
	.options = options,
	.flags = TC_IMPL_TIMED,
	.state_bytes = sizeof(struct settings),
	.row_bytes = sizeof(struct tally),
	.begin = begin,
	.two = two,
	.report = report,
};
