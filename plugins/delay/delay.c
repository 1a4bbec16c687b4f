/* delay: how long from each start to its end, as a distribution for each row. */
#include "common/unfinished.h"

static struct tc_hist *delays_of(struct tc_row *row)
{
	return (void *)row->data;
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	tc_unfinished_init(state, analysis);
	return NULL;
}

static void remaining(void *state, const struct tc_pair *start, enum tc_fate why)
{
	tc_unfinished_add(state, start, why);
}

static void two(void *state, const struct tc_pair *pair)
{
	tc_hist_add(delays_of(pair->row), pair->value);
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){ .grouped = true, .accounted = true });

	tc_table_add_spread(table, tc_analysis_unit(analysis));
	tc_unfinished_report(state, table, NULL);
	tc_rows_move_to(table, row, analysis)
		if (delays_of(row)->count)
			tc_table_add_row(table, row->group,
					 &(union tc_value){ .hist = delays_of(row) });
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	tc_rows_for_unsorted(row, analysis)
		tc_hist_deinit(delays_of(row));
	tc_unfinished_deinit(state);
}

const struct tc_impl tc_delay_impl = {
	TC_IMPL_HEADER,
	.name = "delay",
	.summary = "time from one event to another",
	.takes = TC_TAKES_LATENCIES,
	.flags = TC_IMPL_TIMED,
	.state_bytes = sizeof(struct tc_unfinished_rows),
	.row_bytes = sizeof(struct tc_hist),
	.begin = begin,
	.two = two,
	.remaining = remaining,
	.report = report,
	.end = end,
};
