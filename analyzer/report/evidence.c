/* The tables "findings-*": what stands behind each finding that is told, under its id. */
#include "report/report.h"
#include "table/words.h"

#include <inttypes.h>
#include <xxhash.h>

#define GROWTH_POINTS 64

static const struct tc_column path_columns[] = {
	{ "id", TC_KIND_TEXT },	    { "step", TC_KIND_INT },	      { "begin_ns", TC_KIND_TIME },
	{ "end_ns", TC_KIND_TIME }, { "spent_ns", TC_KIND_DURATION }, { "comm", TC_KIND_TEXT },
	{ "tid", TC_KIND_INT },	    { "cause", TC_KIND_TEXT },	      { "place", TC_KIND_TEXT },
	{ "other", TC_KIND_TEXT },  { "other_tid", TC_KIND_INT },     { "handed_on", TC_KIND_INT },
	{ "woken", TC_KIND_INT },   { "summed", TC_KIND_INT },
};

static const struct tc_column class_columns[] = {
	{ "id", TC_KIND_TEXT },	    { "class", TC_KIND_TEXT },	      { "cause", TC_KIND_TEXT },
	{ "cases", TC_KIND_COUNT }, { "spent_ns", TC_KIND_DURATION },
};

static const struct tc_column growth_columns[] = {
	{ "id", TC_KIND_TEXT },
	{ "time_ns", TC_KIND_TIME },
	{ "held_bytes", TC_KIND_BYTES },
	{ "held", TC_KIND_COUNT },
};

static const struct tc_column row_columns[] = {
	{ "id", TC_KIND_TEXT },
	{ "table", TC_KIND_TEXT },
	{ "column", TC_KIND_TEXT },
	{ "value", TC_KIND_TEXT },
};

enum evidence_table {
	PATH,
	CLASSES,
	GROWTH,
	ROWS
};

static void add_row(struct tc_report *report, enum evidence_table which,
		    const union tc_value *cells)
{
	static const struct {
		const char *name, *summary;
		const struct tc_column *columns;
		size_t count;
	} specs[] = {
		{ "findings-path", "the worst case of each delay, in time order", path_columns,
		  TC_COUNT_OF(path_columns) },
		{ "findings-classes", "the slow beside the rest, by cause", class_columns,
		  TC_COUNT_OF(class_columns) },
		{ "findings-growth", "the least that each leak held", growth_columns,
		  TC_COUNT_OF(growth_columns) },
		{ "findings-rows", "what the rows behind each finding have in common", row_columns,
		  TC_COUNT_OF(row_columns) },
	};
	struct tc_table *table = tc_result_table(report->result, specs[which].name);

	if (!table) {
		table = tc_result_add_table(report->result, specs[which].name, specs[which].summary,
					    TC_VIEW_DETAIL, NULL, 0);
		tc_table_add_columns(table, specs[which].columns, specs[which].count);
	}
	tc_table_add_row(table, NULL, cells);
}

static void join_cases(struct tc_cases *into, const struct tc_cases *from)
{
	into->count += from->count;
	into->total_ns = tc_capped_sum(into->total_ns, from->total_ns);
	into->stalled_ns = tc_capped_sum(into->stalled_ns, from->stalled_ns);
	for (size_t i = 0; i < TC_CAUSES; i++)
		into->cause_ns[i] = tc_capped_sum(into->cause_ns[i], from->cause_ns[i]);
}

void tc_evidence_join(struct tc_finding *into, const struct tc_finding *from)
{
	struct tc_evidence *whole = into->evidence, *part = from->evidence;

	if (!whole || !part)
		return;
	join_cases(&whole->slow, &part->slow);
	join_cases(&whole->rest, &part->rest);
	if (from->worst_ns > into->worst_ns) {
		whole->spans = part->spans;
		whole->span_count = part->span_count;
	}
	/* Another recording has another clock. */
	if (part->origin_ns == whole->origin_ns) {
		part->next = whole->next;
		whole->next = part;
	}
}

static void add_path(struct tc_report *report, const char *id, const struct tc_evidence *evidence)
{
	for (size_t i = 0; i < evidence->span_count; i++) {
		const struct tc_lane_span *span = &evidence->spans[i];

		add_row(report, PATH,
			(union tc_value[]){ { .text = id },
					    { i },
					    { span->begin_ns },
					    { span->end_ns },
					    { .i = span->total_ns },
					    { .text = span->comm },
					    { .i = span->tid },
					    { .text = span->cause },
					    { .text = span->place },
					    { .text = span->other },
					    { .i = span->other_tid },
					    { span->is_handed_on },
					    { span->is_woken },
					    { span->is_summed } });
	}
}

static void add_class(struct tc_report *report, const char *id, const char *name,
		      const struct tc_cases *cases)
{
	int64_t left_ns = cases->total_ns;

	/* The causes from the first on, after the stalls. The unknown takes what is left. */
	for (int cause = -1; cases->count && cause <= TC_CAUSE_UNKNOWN; cause++) {
		const int64_t known_ns = cause < 0 ? cases->stalled_ns : cases->cause_ns[cause];
		const int64_t spent_ns =
			cause == TC_CAUSE_UNKNOWN ? left_ns : TC_MIN(known_ns, left_ns);

		if (spent_ns <= 0)
			continue;
		left_ns -= spent_ns;
		add_row(report, CLASSES,
			(union tc_value[]){
				{ .text = id },
				{ .text = name },
				{ .text = cause < 0 ? TC_STALLED_CPU
						    : tc_cause_name((enum tc_cause)cause) },
				{ .i = cases->count },
				{ .i = spent_ns } });
	}
}

static int64_t least_at(const struct tc_evidence *evidence, uint64_t time_ns)
{
	int64_t sum = 0;

	for (; evidence; evidence = evidence->next) {
		size_t begun = evidence->level_count;

		while (begun && evidence->levels[begun - 1].time_ns > time_ns)
			begun--;
		sum = tc_capped_sum(sum, begun ? evidence->levels[begun - 1].least : 0);
	}
	return sum;
}

/* In even steps, of which the last is not before the last allocation. */
static void add_growth(struct tc_report *report, const char *id, const struct tc_finding *leak)
{
	uint64_t first_ns = UINT64_MAX, last_ns = 0;

	for (const struct tc_evidence *part = leak->evidence; part; part = part->next) {
		if (!part->level_count)
			continue;
		first_ns = TC_MIN(first_ns, part->levels->time_ns);
		last_ns = TC_MAX(last_ns, part->levels[part->level_count - 1].time_ns);
	}
	for (uint64_t i = 0; first_ns < last_ns && i <= GROWTH_POINTS; i++) {
		const uint64_t time_ns = first_ns + i * ((last_ns - first_ns) / GROWTH_POINTS + 1);
		const int64_t least = least_at(leak->evidence, time_ns);

		add_row(report, GROWTH,
			(union tc_value[]){ { .text = id },
					    { time_ns },
					    { .i = leak->cost ? least : 0 },
					    { .i = leak->cost ? 0 : least } });
	}
}

/* The rows of the table with this value. With no such column, any will do. */
static void point_at(struct tc_report *report, const char *id, const struct tc_table *table,
		     const char *column, const char *value)
{
	const bool has_column = table && tc_table_find(table, column) != TC_NO_COLUMN;

	if (table)
		add_row(report, ROWS,
			(union tc_value[]){ { .text = id },
					    { .text = table->name },
					    { .text = has_column ? column : "" },
					    { .text = has_column ? value : "" } });
}

static void point_at_key(struct tc_report *report, const char *id, const struct tc_table *table,
			 const struct tc_finding *finding)
{
	size_t named = 0;

	for (size_t i = 0; table && i < TC_MIN(finding->key_count, table->columns.count); i++) {
		const struct tc_column *is = &table->columns.at[i].is;

		if (tc_kind_is_stack(is->kind))
			continue;
		point_at(report, id, table, is->name,
			 tc_pool_human(report->pool, is->kind, finding->key[i]));
		named++;
	}
	if (!named)
		point_at(report, id, table, *finding->comm ? "comm" : "", finding->comm);
}

static void point_at_leak(struct tc_report *report, const char *id, const struct tc_table *table,
			  const struct tc_finding *leak)
{
	if (!table)
		return;
	point_at(report, id, table, "verdict", leak->freed_at_exit ? "grew until exit" : "growing");
	if (*leak->name)
		point_at(report, id, table,
			 tc_table_find(table, "owner") != TC_NO_COLUMN ? "owner" : "site",
			 leak->name);
	if (leak->pid)
		point_at(report, id, table, "pid",
			 tc_words_number(report->pool, TC_KIND_INT, leak->pid));
}

static const struct tc_table *table_after(const struct tc_report *report,
					  const struct tc_item *item, const char *suffix)
{
	return tc_result_table(report->result,
			       tc_pool_format(report->pool, "%s%s", item->search->table, suffix));
}

static void add_rows_behind(struct tc_report *report, const char *id, const struct tc_item *item)
{
	const struct tc_finding *finding = item->finding;
	const struct tc_table *table = finding && *finding->table
					       ? tc_result_table(report->result, finding->table)
					       : table_after(report, item, "");

	if (finding && finding->kind == TC_FINDING_TAIL)
		point_at(report, id, table_after(report, item, "-slow"), "victim", finding->comm);
	if (!finding)
		point_at(report, id, tc_result_table(report->result, "hot-functions"), "", "");
	else if (finding->kind == TC_FINDING_DOUBLE_FREE)
		point_at(report, id, table_after(report, item, "-double-frees"), "", "");
	else if (finding->kind == TC_FINDING_LEAK)
		point_at_leak(report, id, table, finding);
	else if (finding->kind != TC_FINDING_STALL && table && table->view == TC_VIEW_TREE)
		point_at(report, id, tc_result_table(report->result, "functions"), "function",
			 finding->name);
	else if (finding->kind != TC_FINDING_STALL)
		point_at_key(report, id, table, finding);
}

const char *tc_report_add_evidence(struct tc_report *report, const struct tc_item *item)
{
	/* Unlike a row's number, this still holds once results are merged. */
	const char *id = tc_pool_format(report->pool, "%016" PRIx64,
					XXH64(item->text, strlen(item->text),
					      XXH64(item->command, strlen(item->command), 0)));
	const struct tc_evidence *evidence = item->finding ? item->finding->evidence : NULL;

	if (report->wants_evidence)
		add_rows_behind(report, id, item);
	if (evidence) {
		add_path(report, id, evidence);
		add_class(report, id, "slow", &evidence->slow);
		add_class(report, id, "rest", &evidence->rest);
		add_growth(report, id, item->finding);
	}
	return id;
}
