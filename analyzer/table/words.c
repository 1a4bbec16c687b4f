#include "table/words.h"

#include "base/writer.h"

const char *const tc_kind_names[] = { "int",	  "uint",      "hex",	"count", "bytes",
				      "duration", "time",      "share", "text",	 "stack",
				      "path",	  "histogram", NULL };
const char *const tc_role_names[] = { "key",	  "sum",      "min",	 "max",	   "count_of",
				      "total_of", "min_of",   "mean_of", "max_of", "percentile_of",
				      "ratio",	  "share_of", NULL };
const char *const tc_show_names[] = { "always", "often",      "if_wide", "if_nonzero",
				      "never",	"picks_rows", NULL };
const char *const tc_view_names[] = { "rows",	"list",	  "story",  "tree",   "heatmap",
				      "series", "fields", "detail", "causes", NULL };

const char *const tc_unfinished_names[] = { "open_rows", "set_aside_rows" };

const char *tc_words_count(struct tc_pool *pool, uint64_t count, const char *noun)
{
	return tc_pool_format(pool, "%s %s%s", tc_words_number(pool, TC_KIND_COUNT, (int64_t)count),
			      noun, count == 1 ? "" : "s");
}

const char *tc_words_round(struct tc_pool *pool, enum tc_kind kind, int64_t value)
{
	const char *text = tc_words_number(pool, kind, value), *point = strchr(text, '.');

	if (!point)
		return text;
	const char *unit = point + 1 + strspn(point + 1, "0123456789"), *end = unit;

	while (end[-1] == '0')
		end--;
	return tc_pool_format(pool, "%.*s%s", (int)(end - text) - (end == point + 1), text, unit);
}

const char *tc_words_title(const struct tc_table *table)
{
	return tc_pool_format(table->pool, "%s%s%s", table->name, *table->summary ? ": " : "",
			      table->summary);
}

static void add_part(struct tc_writer *sentence, const char *part)
{
	if (tc_writer_held_bytes(sentence))
		tc_write(sentence, *part == '(' ? " " : ", ");
	tc_write(sentence, part);
}

const char *tc_words_trace(const struct tc_result *result)
{
	const struct tc_provenance *trace = &result->trace;
	TC_DEFER(tc_writer_deinit) struct tc_writer text = { 0 };

	if (trace->recordings > 1)
		add_part(&text, tc_words_count(result->pool, trace->recordings, "recording"));
	else if (trace->cpus)
		add_part(&text, tc_words_count(result->pool, trace->cpus, "CPU"));
	if (trace->span_ns)
		add_part(&text, tc_words_number(result->pool, TC_KIND_DURATION, trace->span_ns));
	return tc_pool_text(result->pool, tc_writer_text(&text));
}

const char *tc_words_facts(const struct tc_table *table)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer text = { 0 };
	bool follows = false;

	tc_vec_for(fact, &table->facts) {
		const struct tc_fact *is = &fact->is;
		const char *phrase =
			fact->value == 1 && is->phrase_for_one ? is->phrase_for_one : is->phrase;

		if (!phrase)
			continue;
		if (*phrase != '(')
			follows = fact->value;
		if (!fact->value || !follows)
			continue;
		const char *braces = strstr(phrase, "{}");

		if (braces)
			phrase = tc_pool_format(
				table->pool, "%.*s%s%s", (int)(braces - phrase), phrase,
				tc_words_number(table->pool, is->kind, fact->value), braces + 2);
		add_part(&text, phrase);
	}
	return tc_pool_text(table->pool, tc_writer_text(&text));
}

/* Among columns, "_bytes" tells "alloc_bytes" from "allocs". */
static bool is_needless(const struct tc_table *table, const char *unit)
{
	return strcmp(unit, "_ns") == 0 || strcmp(unit, "_ppm") == 0 ||
	       (strcmp(unit, "_bytes") == 0 && table->view == TC_VIEW_FIELDS);
}

static const char *without_unit(const struct tc_table *table, size_t column)
{
	const char *name = table->columns.at[column].is.name, *unit = strrchr(name, '_');

	if (!unit || unit == name || !is_needless(table, unit))
		return name;
	const char *stem = tc_pool_bytes(table->pool, name, (size_t)(unit - name));

	return tc_table_find(table, stem) == TC_NO_COLUMN ? stem : name;
}

/* A column's heading is what --sort and --fail-if take, but a field's is only read. */
const char *tc_words_heading(const struct tc_table *table, size_t column)
{
	if (table->view != TC_VIEW_FIELDS)
		return without_unit(table, column);
	TC_FREED char *words = tc_format("%s", without_unit(table, column));

	for (char *at = words; (at = strchr(at, '_'));)
		*at = ' ';
	return tc_pool_text(table->pool, words);
}

/* By name, which saved results keep: "cgroup", "culprit_cgroup", "end.cgroup", "cgroup(pid)". */
static bool holds_cgroups(const struct tc_column *column)
{
	const char *word = column->kind == TC_KIND_TEXT ? strstr(column->name, "cgroup") : NULL;

	return word && (word == column->name || strchr("_.", word[-1])) &&
	       strchr("(", word[strlen("cgroup")]);
}

const char *tc_words_cell(const struct tc_table *table, const union tc_value *row, size_t column)
{
	const struct tc_table_column *own = &table->columns.at[column];

	if (tc_table_cell_is_absent(table, row, column))
		return "-";
	if (holds_cgroups(&own->is))
		return tc_pool_short_cgroup(table->pool, tc_table_human(table, row, column));
	if (own->dash_for_zero && !tc_table_cell(table, row, column).u)
		return "-";
	if (own->is.is_change && tc_kind_is_number(own->is.kind)) {
		const int64_t change = tc_table_cell(table, row, column).i;

		if (change >= 0)
			return change ? tc_pool_format(table->pool, "+%s",
						       tc_table_human(table, row, column))
				      : "-";
	}
	return tc_table_human(table, row, column);
}

static bool is_blank(const struct tc_table_column *column, union tc_value cell)
{
	if (column->is.kind == TC_KIND_TEXT)
		return !*cell.text;
	if (tc_kind_is_stack(column->is.kind))
		return !cell.stack->depth;
	return column->is.kind == TC_KIND_HIST ? !cell.hist->count : !cell.u;
}

bool tc_column_is_shown(const struct tc_table *table, size_t column, size_t row_count)
{
	const struct tc_table_column *own = &table->columns.at[column];

	if (own->is.show == TC_SHOW_NEVER)
		return false;
	if (own->is.show != TC_SHOW_IF_NONZERO && own->is.kind != TC_KIND_HIST &&
	    !tc_kind_is_stack(own->is.kind))
		return true;
	for (size_t i = 0; i < row_count; i++)
		if (!is_blank(own, tc_table_cell(table, table->rows.at[i], column)))
			return true;
	return false;
}
