/* The table of findings: the most pressing first, and each incident once. */
#include "report/report.h"
#include "table/words.h"

#define MAX_OF_ONE_TABLE 2
#define MAX_LEAKS 4
#define MAX_LEAKS_NAMED 12
#define SERIOUS_LOSS_PERCENT 1

static int compare_items(const void *left, const void *right)
{
	const struct tc_item *a = left, *b = right;

	if (a->rank != b->rank)
		return TC_COMPARE(a->rank, b->rank);
	return a->weight != b->weight ? TC_COMPARE(b->weight, a->weight) : strcmp(a->text, b->text);
}

/* A third of one kind from one table adds little, but each leak or root cause is its own bug. */
static bool adds_something(const struct tc_item *item, const struct tc_item *earlier, size_t count)
{
	size_t alike = 0;

	if (item->rank == TC_RANK_DELAY && item->finding->root.who)
		return true;
	for (size_t i = 0; i < count; i++)
		alike += earlier[i].search == item->search && earlier[i].rank == item->rank;
	return alike < (item->rank == TC_RANK_LEAK ? MAX_LEAKS : MAX_OF_ONE_TABLE);
}

#define DATA(name, kind)                                                                           \
	{                                                                                          \
		name, kind, TC_ROLE_KEY, TC_SHOW_NEVER                                             \
	}

static const struct tc_column columns[] = {
	{ "text", TC_KIND_TEXT },	    { "command", TC_KIND_TEXT },
	DATA("kind", TC_KIND_TEXT),	    DATA("table", TC_KIND_TEXT),
	DATA("certainty", TC_KIND_TEXT),    DATA("victim", TC_KIND_TEXT),
	DATA("count", TC_KIND_COUNT),	    DATA("lost_ns", TC_KIND_DURATION),
	DATA("cause", TC_KIND_TEXT),	    DATA("root", TC_KIND_TEXT),
	DATA("worst_ns", TC_KIND_DURATION), DATA("worst_start_ns", TC_KIND_TIME),
	DATA("worst_tid", TC_KIND_INT),	    DATA("id", TC_KIND_TEXT),
};

static void add_row(struct tc_table *table, const char *kind, const char *text, const char *command)
{
	tc_table_add_row(table, NULL,
			 (union tc_value[TC_COUNT_OF(columns)]){
				 { .text = text }, { .text = command }, { .text = kind } });
}

static void add_item(struct tc_report *report, struct tc_table *table, const struct tc_item *item)
{
	static const char *const kinds[] = {
		[TC_FINDING_HANG] = "hang",   [TC_FINDING_DOUBLE_FREE] = "double-free",
		[TC_FINDING_LEAK] = "leak",   [TC_FINDING_GRAVE_ERROR] = "error",
		[TC_FINDING_TAIL] = "delay",  [TC_FINDING_STALL] = "stall",
		[TC_FINDING_ERROR] = "error", [TC_FINDING_HOT_SPOT] = "hot-spot",
	};
	const struct tc_finding *is =
		item->finding ? item->finding : &(struct tc_finding){ TC_FINDING_HOT_SPOT };
	const bool is_sure = is->certainty == TC_CERTAIN && !(is->doubt && *is->doubt);

	tc_table_add_row(table, NULL,
			 (union tc_value[TC_COUNT_OF(columns)]){
				 { .text = item->text },
				 { .text = item->command },
				 { .text = kinds[is->kind] },
				 { .text = item->search->table },
				 { .text = is_sure ? "sure" : "unsure" },
				 { .text = is->comm },
				 { .i = is->count },
				 { .i = tc_finding_is_delay(is->kind) ? is->cost : 0 },
				 { .text = is->root.who ? tc_cause_name(is->root.cause) : "" },
				 { .text = is->root.who },
				 { .i = is->worst_ns },
				 { .u = is->time_ns },
				 { .i = is->tid },
				 { .text = tc_report_add_evidence(report, item) },
			 });
}

static void add_loss(const struct tc_report *report, struct tc_table *table, double share)
{
	struct tc_pool *pool = report->pool;

	add_row(table, "loss",
		tc_pool_format(pool,
			       "The recording lost %s (%s of all). Counts are too low, and the "
			       "longest operations are the likeliest to be missing. Record with a "
			       "larger buffer (perf record -m) or fewer events.",
			       tc_words_count(pool, report->result->trace.lost, "event"),
			       tc_words_number(pool, TC_KIND_SHARE, (int64_t)(share * 1e6))),
		tc_pool_format(pool, "tracecat info%s", report->options->input));
}

/* A loss qualifies the rest, so it is never crowded out. A small one precedes only hot spots. */
static void add_rows(struct tc_report *report, struct tc_table *table)
{
	const struct tc_provenance *trace = &report->result->trace;
	const double share =
		trace->lost ? (double)trace->lost / ((double)trace->lost + (double)trace->samples)
			    : 0;
	bool loss_is_due = trace->lost;
	TC_FREED char *other_leaks = NULL;
	size_t kept = 0, other_count = 0;

	tc_vec_sort(&report->items, compare_items);
	tc_vec_for(item, &report->items) {
		if (loss_is_due &&
		    (share * 100 >= SERIOUS_LOSS_PERCENT || item->rank == TC_RANK_HOT_SPOT)) {
			add_loss(report, table, share);
			loss_is_due = false;
		}
		/* Where delays were sought, the verdict on them comes before a hot spot. */
		if (item->rank == TC_RANK_HOT_SPOT && report->sought_tails && !kept)
			add_row(table, "verdict", tc_report_all_clear(report), "");
		else if (item->rank == TC_RANK_HOT_SPOT && kept &&
			 report->items.at[0].rank == TC_RANK_DELAY)
			continue;
		if (table->rows.count >= TC_MAX_FINDINGS ||
		    !adds_something(item, report->items.at, kept)) {
			if (item->rank == TC_RANK_LEAK && other_count++ < MAX_LEAKS_NAMED)
				tc_append(&other_leaks, "%s%s", other_leaks ? ", " : "",
					  item->finding->name);
			continue;
		}
		add_item(report, table, item);
		item->search->told = true;
		report->items.at[kept++] = *item;
	}
	if (other_count)
		add_row(table, "note",
			tc_pool_format(report->pool, "Also growing: %s%s.", other_leaks,
				       other_count > MAX_LEAKS_NAMED ? ", and more" : ""),
			"");
	if (loss_is_due)
		add_loss(report, table, share);
	/* A hot spot is no fault, so it does not stand in for the verdict. */
	if (!kept || (report->items.at[0].rank == TC_RANK_HOT_SPOT && !report->sought_tails))
		add_row(table, "verdict", tc_report_all_clear(report), "");
	if (report->brief_stall)
		add_row(table, "note", report->brief_stall, "");
}

void tc_report_add_findings(struct tc_result *result, struct tc_findings *findings,
			    const struct tc_report_options *options)
{
	struct tc_report report = { result, result->pool, options,
				    .wants_evidence = findings->wants_evidence };

	tc_vec_for(search, &findings->searches)
		tc_report_judge(&report, search);
	tc_report_delays(&report, findings);
	tc_report_blocked(&report, &findings->blocked);
	struct tc_table *table = tc_result_add_table(result, "findings", "what to look at first",
						     TC_VIEW_STORY, NULL, 0);

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	memmove(result->tables.at + 1, result->tables.at,
		(result->tables.count - 1) * sizeof *result->tables.at);
	result->tables.at[0] = table;
	add_rows(&report, table);
	free(report.items.at);
	free(report.examined.at);
	free(report.gaps.at);
}
