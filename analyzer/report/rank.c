/* The table of findings: the most pressing first, and each incident once. */
#include "report/report.h"
#include "table/words.h"

#define MAX_FINDINGS 7
#define MAX_OF_ONE_TABLE 2
#define SERIOUS_LOSS_PERCENT 1

static int compare_items(const void *left, const void *right)
{
	const struct tc_item *a = left, *b = right;

	if (a->kind != b->kind)
		return TC_COMPARE(a->kind, b->kind);
	return a->weight != b->weight ? TC_COMPARE(b->weight, a->weight) : strcmp(a->text, b->text);
}

static enum tc_finding_kind family_of(const struct tc_item *item)
{
	return item->kind == TC_FINDING_GRAVE_ERROR ? TC_FINDING_ERROR : item->kind;
}

/* One stall shows as a wait for a CPU, as time off it, and as a slow call: once is enough. */
static bool adds_something(const struct tc_item *item, const struct tc_item *earlier, size_t count)
{
	size_t alike = 0;

	for (size_t i = 0; i < count; i++) {
		if (item->tid > 0 && item->tid == earlier[i].tid &&
		    item->begin_ns < earlier[i].end_ns && earlier[i].begin_ns < item->end_ns)
			return false;
		alike += earlier[i].search == item->search &&
			 family_of(&earlier[i]) == family_of(item);
	}
	return alike < MAX_OF_ONE_TABLE;
}

static void add_row(struct tc_table *table, const char *text, const char *command)
{
	tc_table_add_row(table, NULL, (union tc_value[]){ { .text = text }, { .text = command } });
}

static void add_loss(const struct tc_report *report, struct tc_table *table, double share)
{
	struct tc_pool *pool = report->pool;

	add_row(table,
		tc_pool_format(pool,
			       "The recording lost %s (%s of all). Counts are too low, and the "
			       "longest operations are the likeliest to be missing. Record with a "
			       "larger buffer (perf record -m) or fewer events.",
			       tc_words_count(pool, report->result->trace.lost, "event"),
			       tc_words_number(pool, TC_KIND_SHARE, (int64_t)(share * 1e6))),
		tc_pool_format(pool, "tracecat info%s", report->options->input));
}

/* A loss qualifies all the rest, so it is never crowded out. A small one precedes only hot spots.
 */
static void add_rows(struct tc_report *report, struct tc_table *table)
{
	const struct tc_provenance *trace = &report->result->trace;
	const double share =
		trace->lost ? (double)trace->lost / ((double)trace->lost + (double)trace->samples)
			    : 0;
	bool loss_is_due = trace->lost;
	size_t kept = 0;

	tc_vec_sort(&report->items, compare_items);
	tc_vec_for(item, &report->items) {
		if (loss_is_due &&
		    (share * 100 >= SERIOUS_LOSS_PERCENT || item->kind == TC_FINDING_HOT_SPOT)) {
			add_loss(report, table, share);
			loss_is_due = false;
		}
		if (table->rows.count >= MAX_FINDINGS ||
		    !adds_something(item, report->items.at, kept))
			continue;
		add_row(table, item->text, item->command);
		item->search->told = true;
		report->items.at[kept++] = *item;
	}
	if (loss_is_due)
		add_loss(report, table, share);
	/* A hot spot is no fault, so it does not stand in for the verdict. */
	if (!trace->lost && (!kept || report->items.at[0].kind == TC_FINDING_HOT_SPOT))
		add_row(table, tc_report_all_clear(report), "");
}

void tc_report_add_findings(struct tc_result *result, struct tc_findings *findings,
			    const struct tc_report_options *options)
{
	static const struct tc_column columns[] = { { "text", TC_KIND_TEXT },
						    { "command", TC_KIND_TEXT } };
	struct tc_report report = { result, result->pool, options };

	tc_vec_for(search, &findings->searches)
		report.has_cpu_waits |= search->policy.measures == TC_MEASURES_CPU_WAIT;
	tc_vec_for(search, &findings->searches)
		tc_report_judge(&report, search);
	struct tc_table *table = tc_result_add_table(result, "findings", "what to look at first",
						     TC_VIEW_STORY, NULL, 0);

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	add_rows(&report, table);
	memmove(result->tables.at + 1, result->tables.at,
		(result->tables.count - 1) * sizeof *result->tables.at);
	result->tables.at[0] = table;
	free(report.items.at);
	free(report.examined.at);
	free(report.gaps.at);
}
