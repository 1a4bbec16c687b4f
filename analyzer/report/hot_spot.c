/* Where a profile's time went. That is worth knowing, but it is no fault. */
#include "report/report.h"
#include "table/words.h"

#include <tracecat/map.h>

void tc_report_hot_spot(struct tc_report *report, struct tc_search *search)
{
	const struct tc_table *table = tc_report_table(report, search->table);
	const size_t column = tc_table_find_stack(table);
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_map_deinit) struct tc_map weights;
	const char *hottest = NULL;
	double most = 0, total = 0;

	tc_map_init(&weights, 1);
	for (size_t i = 0; column != TC_NO_COLUMN && i < table->rows.count; i++) {
		const struct tc_frames frames =
			tc_stack_frames(tc_table_cell(table, table->rows.at[i], column).stack);
		const double weight = (double)tc_table_cell(table, table->rows.at[i],
							    tc_table_find(table, "weight"))
					      .i;
		const uint64_t leaf = frames.count ? (uintptr_t)frames.names[0] : 0;
		double *sum = tc_map_ensure(&weights, &leaf, &arena, sizeof *sum);

		total += weight;
		*sum += weight;
		if (leaf && *sum > most) {
			most = *sum;
			hottest = frames.names[0];
		}
	}
	if (hottest)
		tc_report_examined(report, table, "a hot spot");
	if (!hottest || most < total / 10 || most > total)
		return;

	const char *text = tc_pool_format(
		report->pool, "%s: %s of the profile is in %s itself.", table->name,
		tc_words_number(report->pool, TC_KIND_SHARE, (int64_t)(most / total * 1e6)),
		hottest);
	const char *command = tc_pool_format(report->pool, "tracecat %s%s", search->command,
					     report->options->with_selection);

	tc_vec_push(&report->items, (struct tc_item){ .kind = TC_FINDING_HOT_SPOT,
						      .text = text,
						      .command = command,
						      .search = search });
}
