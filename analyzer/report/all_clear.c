/* What a report says when it has no finding: an all-clear only if it could have had one. */
#include "report/report.h"
#include "table/gate.h"
#include "table/words.h"

#define MAX_GAPS 4

void tc_report_examined(struct tc_report *report, const struct tc_table *table, const char *faults)
{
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

/* "long tails in runq (365), offcpu (359); hangs in runq": each fault once, and each count once. */
static void tell_examined(const struct tc_report *report, char **text)
{
	const struct tc_examined *const all = report->examined.at;

	tc_vec_for(first, &report->examined) {
		if (tc_vec_any(each, &report->examined,
			       each < first && strcmp(each->faults, first->faults) == 0))
			continue;
		tc_append(text, "%s%s in ", first == all ? "Looked for " : "; ", first->faults);
		tc_vec_for(search, &report->examined) {
			if (strcmp(search->faults, first->faults) != 0)
				continue;
			tc_append(text, "%s%s", search == first ? "" : ", ", search->table->name);
			if (search == all || search[-1].table != search->table)
				tc_append(text, " (%s)",
					  tc_words_number(report->pool, TC_KIND_COUNT,
							  tc_table_selected_starts(search->table)));
		}
	}
	tc_append(text, ".");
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
	if (report->result->trace.lost && !report->gaps.count)
		tc_vec_push(&report->gaps, "Events were lost");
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
	if (report->examined.count) {
		tc_append(&text, report->gaps.count ? "\n" : " ");
		tell_examined(report, &text);
	}
	if (report->sought_tails)
		tc_append(&text, " Waiting for work is no fault.");
	if (report->largest_delay)
		tc_append(&text,
			  "\nThe largest delay, too small or too rare for an alarm, is in %s",
			  report->largest_delay);
	return tc_pool_text(report->pool, text);
}
