/* What a report says when it has no finding: an all-clear only if it could have had one. */
#include "report/report.h"
#include "table/gate.h"
#include "table/words.h"

#define MAX_GAPS 4

void tc_report_examined(struct tc_report *report, const struct tc_table *table, const char *faults)
{
	tc_vec_for(search, &report->examined) {
		if (search->table == table) {
			search->faults =
				tc_pool_format(report->pool, "%s, %s", search->faults, faults);
			return;
		}
	}
	if (tc_table_selected_starts(table) > 0)
		tc_vec_push(&report->examined, (struct tc_examined){ table, faults });
}

void tc_report_set_aside(struct tc_report *report, const struct tc_table *table, int64_t count,
			 const char *why)
{
	if (count)
		tc_vec_push(&report->gaps,
			    tc_pool_format(report->pool, "%s: %s %s", table->name,
					   tc_words_number(report->pool, TC_KIND_COUNT, count),
					   why));
}

const char *tc_report_all_clear(struct tc_report *report)
{
	const struct tc_notes *notes = &report->result->notes;

	if (!report->examined.count && !report->result->trace.samples)
		return "Nothing was examined: the recording has no samples, as none of its events "
		       "fired. Probes fire only in the very file that they were put in.";
	tc_vec_for(note, &notes->texts)
		if (!tc_note_is_harmless(notes, *note))
			tc_vec_push(&report->gaps, *note);
	TC_FREED char *text = tc_format(
		"%s", !report->examined.count
			      ? "Nothing was examined: the tables hold nothing of a kind that "
				"findings are sought in."
		      : report->gaps.count  ? "No finding, but no all-clear either."
		      : report->items.count ? "No fault was found."
					    : "Nothing stands out.");

	for (size_t i = 0; i < TC_MIN(report->gaps.count, MAX_GAPS); i++)
		tc_append(&text, "\n- %s.", report->gaps.at[i]);
	if (report->gaps.count > MAX_GAPS)
		tc_append(&text, "\n- And %zu more.", report->gaps.count - MAX_GAPS);
	if (report->examined.count)
		tc_append(&text, "%sLooked for ", report->gaps.count ? "\n" : " ");
	for (size_t i = 0; i < report->examined.count; i++) {
		const struct tc_examined *search = &report->examined.at[i];

		tc_append(&text, "%s among %s in %s%s", search->faults,
			  tc_words_number(report->pool, TC_KIND_COUNT,
					  tc_table_selected_starts(search->table)),
			  search->table->name, i + 1 < report->examined.count ? "; " : ".");
	}
	if (report->sought_tails)
		tc_append(&text, " Waiting for work is no fault.");
	if (report->largest_delay)
		tc_append(&text,
			  "\nThe largest delay, too small or too rare for an alarm, was in %s",
			  report->largest_delay);
	return tc_pool_text(report->pool, text);
}
