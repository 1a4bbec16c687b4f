#include "render/evidence.h"

#include "render/markup.h"
#include "render/picture.h"
#include "render/sheet.h"
#include "render/stacks.h"
#include "table/words.h"

#define MOST_ROWS 12
#define MOST_FRAMES 300
#define MOST_COLUMNS 100
#define MOST_CAUSES 16
#define MOST_TESTS 32

const unsigned char tc_evidence_css[] = {
#include "analyzer/render/evidence.css.inc"
};

bool tc_table_is_evidence(const struct tc_table *table)
{
	return table->view == TC_VIEW_DETAIL && tc_starts_with(table->name, "findings-");
}

const char *tc_evidence_text(const struct tc_evidence_rows *rows, size_t row, const char *column)
{
	const size_t index = tc_table_find(rows->table, column);

	return index == TC_NO_COLUMN ? "" : tc_table_human(rows->table, rows->at[row], index);
}

int64_t tc_evidence_number(const struct tc_evidence_rows *rows, size_t row, const char *column)
{
	const size_t index = tc_table_find(rows->table, column);

	return index != TC_NO_COLUMN && tc_kind_is_number(rows->table->columns.at[index].is.kind)
		       ? tc_table_cell(rows->table, rows->at[row], index).i
		       : 0;
}

/* All the rows of a table that the result may lack. */
static struct tc_evidence_rows rows_of(const struct tc_result *result, const char *name)
{
	struct tc_evidence_rows rows = { .table = tc_result_table(result, name) };

	for (size_t i = 0; rows.table && i < rows.table->rows.count; i++)
		tc_vec_push(&rows, rows.table->rows.at[i]);
	return rows;
}

static void keep_rows(struct tc_evidence_rows *rows, const char *column, const char *value)
{
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++)
		if (strcmp(tc_evidence_text(rows, i, column), value) == 0)
			rows->at[kept++] = rows->at[i];
	rows->count = kept;
}

static struct tc_evidence_rows rows_for(const struct tc_result *result, const char *name,
					const char *id)
{
	struct tc_evidence_rows rows = rows_of(result, name);

	keep_rows(&rows, "id", id);
	return rows;
}

enum {
	WORST,
	SLOW,
	REST,
	CLASSES
};

/* The mean time of a case, by cause. */
struct cause_means {
	struct tc_pool *pool;
	struct cause_times {
		const char *name;
		double mean_ns[CLASSES];
	} causes[MOST_CAUSES], all;
	size_t cause_count;
	int64_t cases[CLASSES];
};

static void compare_row(struct cause_means *means, const struct tc_evidence_rows *rows, size_t row,
			size_t class, int64_t cases)
{
	const char *name = tc_evidence_text(rows, row, "cause");
	const double mean_ns =
		(double)TC_MAX(tc_evidence_number(rows, row, "spent_ns"), 0) / (double)cases;
	size_t i = 0;

	while (i < means->cause_count && strcmp(means->causes[i].name, name) != 0)
		i++;
	if (i == MOST_CAUSES || means->all.mean_ns[class] + mean_ns > 0x1p62)
		return;
	means->cause_count += i == means->cause_count;
	means->causes[i].name = name;
	means->causes[i].mean_ns[class] += mean_ns;
	means->all.mean_ns[class] += mean_ns;
	means->cases[class] = cases;
}

static int by_slow_time(const void *left, const void *right)
{
	const struct cause_times *a = left, *b = right;

	return a->mean_ns[SLOW] != b->mean_ns[SLOW] ? TC_COMPARE(b->mean_ns[SLOW], a->mean_ns[SLOW])
						    : strcmp(a->name, b->name);
}

static const char *mean_in_words(const struct cause_means *means, double mean_ns)
{
	return mean_ns > 0
		       ? tc_words_number(means->pool, TC_KIND_DURATION, (int64_t)(mean_ns + 0.5))
		       : "-";
}

static void write_mean_bar(struct tc_writer *out, const struct cause_means *means, size_t class)
{
	const double *all_ns = means->all.mean_ns;
	const bool is_one = means->cases[class] == 1;

	tc_write_markup(out, "<p>{} {}: {}{}</p><div class=\"means\">",
			tc_words_number(means->pool, TC_KIND_COUNT, means->cases[class]),
			class == SLOW ? "slow"
			: is_one      ? "other"
				      : "others",
			mean_in_words(means, all_ns[class]), is_one ? "" : " on average");
	for (size_t i = 0; i < means->cause_count; i++) {
		const struct cause_times *cause = &means->causes[i];

		if (cause->mean_ns[class] <= 0)
			continue;
		tc_write_markup(out, "<i data-cause=\"{}\" title=\"{}\" ", cause->name,
				cause->name);
		tc_write_format(out, "style=\"width:%.3f%%\"></i>",
				100 * cause->mean_ns[class] / TC_MAX(all_ns[SLOW], all_ns[REST]));
	}
	tc_write(out, "</div>\n");
}

/* It is also the key to the colours. */
static void write_cause_grid(struct tc_writer *out, const struct cause_means *means)
{
	static const char *const headings[CLASSES] = { "worst", "slow", "others" };

	tc_write(out, "<div class=\"by-cause\" role=\"table\"><p role=\"row\">"
		      "<b role=\"columnheader\">cause</b>");
	for (size_t class = 0; class < CLASSES; class ++)
		if (means->cases[class])
			tc_write_markup(out, "<b role=\"columnheader\">{}</b>", headings[class]);
	for (size_t i = 0; i < means->cause_count; i++) {
		const struct cause_times *cause = &means->causes[i];

		tc_write_markup(out,
				"</p>\n<p role=\"row\"><span role=\"cell\"><i "
				"data-cause=\"{}\"></i>{}</span>",
				cause->name, cause->name);
		for (size_t class = 0; class < CLASSES; class ++)
			if (means->cases[class])
				tc_write_markup(out, "<span role=\"cell\">{}</span>",
						mean_in_words(means, cause->mean_ns[class]));
	}
	tc_write(out, "</p></div>\n");
}

static void write_delay(struct tc_writer *out, const struct tc_result *result, const char *id)
{
	TC_FREED struct tc_evidence_rows path = rows_for(result, "findings-path", id);
	TC_FREED struct tc_evidence_rows classes = rows_for(result, "findings-classes", id);
	struct cause_means means = { result->pool };

	if (path.count)
		tc_lanes_write(out, &path);
	for (size_t i = 0; i < path.count; i++)
		if (!tc_evidence_number(&path, i, "handed_on"))
			compare_row(&means, &path, i, WORST, 1);
	for (size_t i = 0; i < classes.count; i++)
		compare_row(&means, &classes, i,
			    strcmp(tc_evidence_text(&classes, i, "class"), "slow") ? REST : SLOW,
			    TC_MAX(tc_evidence_number(&classes, i, "cases"), 1));
	qsort(means.causes, means.cause_count, sizeof *means.causes, by_slow_time);
	if (classes.count)
		tc_write(out, "<h4>The slow beside the rest</h4>\n");
	for (size_t class = SLOW; class < CLASSES; class ++)
		if (means.cases[class])
			write_mean_bar(out, &means, class);
	if (classes.count && !means.cases[REST])
		tc_write(out, "<p class=\"aside\">There were no others.</p>\n");
	if (path.count && classes.count)
		write_cause_grid(out, &means);
}

static void write_growth(struct tc_writer *out, const struct tc_result *result, const char *id)
{
	TC_FREED struct tc_evidence_rows growth = rows_for(result, "findings-growth", id);

	if (growth.count < 2)
		return;
	const bool is_sized = tc_evidence_number(&growth, growth.count - 1, "held_bytes");
	const struct tc_column columns[] = {
		{ "time_ns", TC_KIND_TIME },
		{ "held", is_sized ? TC_KIND_BYTES : TC_KIND_COUNT, TC_ROLE_SUM },
	};
	TC_AUTO(tc_result) struct tc_result *scratch = tc_result_create("", result->pool);
	struct tc_table *series = tc_result_add_table(scratch, "growth", "the least that was held",
						      TC_VIEW_SERIES, NULL, 0);

	tc_table_add_columns(series, columns, TC_COUNT_OF(columns));
	for (size_t i = 0; i < growth.count; i++)
		tc_table_add_row(
			series, NULL,
			(union tc_value[]){
				{ .i = tc_evidence_number(&growth, i, "time_ns") },
				{ .i = tc_evidence_number(&growth, i,
							  is_sized ? "held_bytes" : "held") } });
	tc_table_add_fact(series, &(struct tc_fact){ "step_ns", TC_KIND_DURATION, TC_ROLE_MAX },
			  (int64_t)(series->rows.at[1]->u - series->rows.at[0]->u));
	tc_write(out, "<h4>Its growth</h4>\n");
	tc_picture_write_element(out, series, MOST_COLUMNS);
	tc_write(out, "<p class=\"aside\">The least that it held at each time, up to its last "
		      "allocation. Brief ups and downs are left out.</p>\n");
}

/* By the first weight that any of them has. */
static void write_stacks(struct tc_writer *out, const struct tc_table *table)
{
	const struct tc_weights weights = tc_table_weights(table);

	for (size_t i = 0; i < weights.count; i++) {
		const struct tc_profile profile = { table, weights.at[i] };
		TC_DEFER(tc_flame_deinit) struct tc_flame flame;
		struct tc_error *err = tc_flame_init(&flame, &profile, NULL);
		const bool has_weight = !err && flame.tree.root->weight;

		/* The table's own section tells of an error. */
		tc_error_destroy(err);
		if (has_weight) {
			tc_write(out, "<h4>Its stacks</h4>\n");
			tc_flame_write_element(out, &flame, MOST_FRAMES);
			return;
		}
	}
}

static void write_rows_behind(struct tc_writer *out, const struct tc_result *result, const char *id,
			      const char *name, bool with_stacks)
{
	TC_FREED struct tc_evidence_rows tests = rows_for(result, "findings-rows", id);
	TC_FREED struct tc_evidence_rows rows = rows_of(result, name);

	keep_rows(&tests, "table", name);
	for (size_t i = 0; i < TC_MIN(tests.count, MOST_TESTS); i++)
		keep_rows(&rows, tc_evidence_text(&tests, i, "column"),
			  tc_evidence_text(&tests, i, "value"));
	if (!rows.count)
		return;
	/* It borrows all that it holds. */
	struct tc_table part = *rows.table;

	part.rows.at = (union tc_value **)rows.at;
	part.rows.count = rows.count;
	if (with_stacks)
		write_stacks(out, &part);
	tc_write_markup(out, "<h4>{} of {}</h4>\n", rows.count > 1 ? "Its rows" : "Its row",
			part.name);
	const size_t shown = tc_sheet_write(out, &part, MOST_ROWS);

	if (shown < rows.count)
		tc_write_markup(out, "<p class=\"aside\">Left out: {}.</p>\n",
				tc_words_count(result->pool, rows.count - shown, "more row"));
}

static void write_tables_behind(struct tc_writer *out, const struct tc_result *result,
				const char *id, bool with_stacks)
{
	TC_FREED struct tc_evidence_rows tests = rows_for(result, "findings-rows", id);

	for (size_t i = 0; i < TC_MIN(tests.count, MOST_TESTS); i++) {
		const char *name = tc_evidence_text(&tests, i, "table");

		if (!i || strcmp(name, tc_evidence_text(&tests, i - 1, "table")) != 0)
			write_rows_behind(out, result, id, name, with_stacks);
	}
}

void tc_evidence_write(struct tc_writer *out, const struct tc_result *result,
		       const struct tc_table *findings, const union tc_value *row,
		       size_t full_bytes)
{
	const struct tc_evidence_rows finding = { &row, 1, .table = findings };
	const char *id = tc_evidence_text(&finding, 0, "id");
	TC_DEFER(tc_writer_deinit) struct tc_writer body = { 0 };

	if (!*id)
		return;
	if (tc_writer_held_bytes(out) >= full_bytes) {
		tc_write(out, "<p class=\"aside\">Its evidence is left out, to keep the page "
			      "small.</p>\n");
		return;
	}
	write_delay(&body, result, id);
	write_growth(&body, result, id);
	write_tables_behind(&body, result, id,
			    strcmp(tc_evidence_text(&finding, 0, "kind"), "leak") == 0);
	if (!tc_writer_held_bytes(&body))
		return;
	tc_write_markup(out,
			"<details class=\"evidence\" data-id=\"{}\"><summary>Evidence</summary>\n",
			id);
	tc_writer_move(out, &body);
	tc_write(out, "</details>\n");
}
