/* What a report says when it has no finding: an all-clear only if it could have had one. */
#include "report/report.h"
#include "table/gate.h"
#include "table/words.h"

#define MAX_GAPS 4

void findings_examined(struct findings *findings, const struct tc_table *table, const char *faults)
{
	tc_vec_for(search, &findings->searches) {
		if (search->table == table) {
			search->faults =
				tc_pool_format(findings->pool, "%s, %s", search->faults, faults);
			return;
		}
	}
	if (tc_table_selected_starts(table) > 0)
		tc_vec_push(&findings->searches, (struct search){ table, faults });
}

void findings_set_aside(struct findings *findings, const struct tc_table *table, int64_t count,
			const char *why)
{
	if (count)
		tc_vec_push(&findings->gaps,
			    tc_pool_format(findings->pool, "%s: %s %s", table->name,
					   tc_words_number(findings->pool, TC_KIND_COUNT, count),
					   why));
}

const char *findings_none(struct findings *findings)
{
	const struct tc_notes *notes = &findings->result->notes;

	if (!findings->searches.count && !findings->result->trace.samples)
		return "Nothing was examined: the recording has no samples, as none of its events "
		       "fired. Probes fire only in the very file that they were put in.";
	tc_vec_for(note, &notes->texts)
		if (!tc_note_is_harmless(notes, *note))
			tc_vec_push(&findings->gaps, *note);
	TC_FREED char *text = tc_format(
		"%s", !findings->searches.count
			      ? "Nothing was examined: the tables hold nothing of a kind that "
				"findings are sought in."
		      : findings->gaps.count ? "No finding, but no all-clear either."
					     : "Nothing stands out.");

	for (size_t i = 0; i < TC_MIN(findings->gaps.count, MAX_GAPS); i++)
		tc_append(&text, "\n- %s.", findings->gaps.at[i]);
	if (findings->gaps.count > MAX_GAPS)
		tc_append(&text, "\n- And %zu more.", findings->gaps.count - MAX_GAPS);
	if (findings->searches.count)
		tc_append(&text, "%sLooked for ", findings->gaps.count ? "\n" : " ");
	for (size_t i = 0; i < findings->searches.count; i++) {
		const struct search *search = &findings->searches.at[i];

		tc_append(&text, "%s among %s in %s%s", search->faults,
			  tc_words_number(findings->pool, TC_KIND_COUNT,
					  tc_table_selected_starts(search->table)),
			  search->table->name, i + 1 < findings->searches.count ? "; " : ".");
	}
	if (findings->sought_tails)
		tc_append(&text, " Waits by design, such as sleeps and polls, are not judged.");
	return tc_pool_text(findings->pool, text);
}
