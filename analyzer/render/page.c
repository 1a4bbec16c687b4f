/*
 * A whole result as one HTML page that loads nothing. Each part gets a share of the page's size,
 * and is drawn again with half the detail until it fits.
 */
#include "base/wall_clock.h"
#include "render/evidence.h"
#include "render/markup.h"
#include "render/outline.h"
#include "render/picture.h"
#include "render/plot_data.h"
#include "render/render.h"
#include "render/sheet.h"
#include "render/stacks.h"
#include "table/words.h"

/* With the head, the notes and the contents, this stays under five million bytes. */
#define PARTS_BYTES ((size_t)4200000)
#define LISTS_BYTES ((size_t)200000)
#define SMALLEST_SHARE_BYTES ((size_t)50000)
#define LARGEST_SHARE_BYTES ((size_t)1000000)
#define MOST_ROWS 400
#define FRAMES_PER_ROW 10
#define OPERATIONS_PER_ROW 15

static const unsigned char page_css[] = {
#include "analyzer/render/page.css.inc"
};

static const unsigned char page_js[] = {
#include "analyzer/render/page.js.inc"
};

static const unsigned char plot_js[] = {
#include "analyzer/render/plot.js.inc"
};

static const unsigned char heatmap_js[] = {
#include "analyzer/render/heatmap.js.inc"
};

struct page {
	const struct tc_result *result;
	struct tc_writer body, contents;
	size_t parts_left;
	size_t section_count, tables_left_out;
};

struct page_part {
	const struct tc_table *table;
	struct tc_flame *flame;	       /* with neither of these, the table itself */
	const struct tc_table *sample; /* of a heatmap's operations */
};

static void write_story(struct tc_writer *out, const struct tc_result *result,
			const struct tc_table *table, size_t rows)
{
	const size_t text = tc_table_find(table, "text"), command = tc_table_find(table, "command");

	tc_write(out, command == TC_NO_COLUMN ? "<div class=\"story scrolls\" tabindex=\"0\">\n"
					      : "<div class=\"story findings\">\n");
	for (size_t i = 0; i < rows; i++) {
		const char *line = command == TC_NO_COLUMN
					   ? ""
					   : tc_table_human(table, table->rows.at[i], command);
		TC_FREED char *lines =
			tc_format("%s", tc_table_human(table, table->rows.at[i], text));

		tc_write(out, "<div>");
		for (char *rest = lines; rest;) {
			const char *one = strsep(&rest, "\n");

			tc_write_markup(out, *one == ' ' ? "<pre>{}</pre>" : "<p>{}</p>", one);
		}
		if (*line)
			tc_write_markup(out, "<code>{}</code>", line);
		tc_evidence_write(out, result, table, table->rows.at[i],
				  LARGEST_SHARE_BYTES / 3 * 2);
		tc_write(out, "</div>\n");
	}
	tc_write(out, "</div>\n");
}

static void write_fields(struct tc_writer *out, const struct tc_table *table, size_t rows)
{
	for (size_t row = 0; row < rows; row++) {
		tc_write(out, "<dl>\n");
		for (size_t i = 0; i < table->columns.count; i++) {
			const char *value = tc_words_cell(table, table->rows.at[row], i);

			if (*value && tc_column_is_shown(table, i, rows))
				tc_write_markup(out, "<dt>{}</dt><dd>{}</dd>\n",
						tc_words_heading(table, i), value);
		}
		tc_write(out, "</dl>\n");
	}
}

static void write_table(struct tc_writer *out, const struct tc_result *result,
			const struct tc_table *table, size_t detail)
{
	size_t shown = TC_MIN(detail, table->rows.count);

	if (!shown) {
		tc_write(out, "<p class=\"aside\">Nothing to show.</p>\n");
	} else if (tc_view_is_picture(table->view) &&
		   tc_picture_write_element(out, table, detail)) {
		shown = table->rows.count;
	} else if (tc_table_is_story(table)) {
		write_story(out, result, table, shown);
	} else if (table->view == TC_VIEW_FIELDS) {
		write_fields(out, table, shown);
	} else {
		shown = tc_sheet_write(out, table, shown);
	}
	if (shown < table->rows.count)
		tc_write_markup(
			out, "<p class=\"aside\">Left out: {}, which --csv and --json hold.</p>\n",
			tc_words_count(table->pool, table->rows.count - shown, "more row"));
	if (*tc_words_facts(table))
		tc_write_markup(out, "<p class=\"facts\">{}</p>\n", tc_words_facts(table));
	if (table->conclusion)
		tc_write_markup(out, "<p>{}</p>\n", table->conclusion);
}

static size_t bytes_left(const struct page *page)
{
	return PARTS_BYTES - TC_MIN(PARTS_BYTES, tc_writer_held_bytes(&page->body));
}

static void write_part(struct page *page, struct page_part part)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer draft = { 0 };
	/* Most parts are small, so each may take several even shares. Findings come before all. */
	const size_t shares = tc_view_is_picture(part.table->view) ? 5 : 2;
	const size_t fair_bytes =
		strcmp(part.table->name, "findings") == 0
			? LARGEST_SHARE_BYTES
			: TC_MAX(shares * bytes_left(page) / (page->parts_left + 1),
				 SMALLEST_SHARE_BYTES);
	const size_t share_bytes =
		TC_MIN(TC_MIN(fair_bytes, LARGEST_SHARE_BYTES), bytes_left(page));

	page->parts_left--;
	for (size_t detail = MOST_ROWS; detail; detail /= 2) {
		if (part.flame)
			tc_flame_write_element(&draft, part.flame, detail * FRAMES_PER_ROW);
		else if (part.sample)
			tc_plot_data_write_sample(&draft, part.table, part.sample,
						  detail * OPERATIONS_PER_ROW);
		else
			write_table(&draft, page->result, part.table, detail);
		if (tc_writer_held_bytes(&draft) <= share_bytes) {
			tc_writer_move(&page->body, &draft);
			return;
		}
		tc_writer_clear(&draft);
	}
	tc_write(&page->body, "<p class=\"aside\">Left out, to keep the page small.</p>\n");
}

static struct tc_weights flame_weights(const struct tc_table *table)
{
	const size_t stack = tc_table_find_stack(table);

	for (size_t i = 0; stack != TC_NO_COLUMN && i < table->rows.count; i++)
		if (tc_table_cell(table, table->rows.at[i], stack).stack->depth > 1)
			return tc_table_weights(table);
	return (struct tc_weights){ 0 };
}

static struct tc_error *write_flames(struct page *page, const struct tc_table *table)
{
	const struct tc_weights weights = flame_weights(table);
	bool first = true;

	for (size_t i = 0; i < weights.count; i++) {
		struct tc_profile profile = { table, weights.at[i] };
		TC_AUTO(tc_table) struct tc_table *with_open = NULL;

		TC_TRY(tc_profile_add_open(&profile, &with_open));
		TC_DEFER(tc_flame_deinit) struct tc_flame flame;

		TC_TRY(tc_flame_init(&flame, &profile, NULL));
		if (!flame.tree.root->weight) {
			page->parts_left--;
			continue;
		}
		tc_write_markup(&page->body,
				"<details class=\"graph\"{}><summary>Flame graph of {}</summary>\n",
				first ? " open" : "", tc_flame_measure(&flame));
		write_part(page, (struct page_part){ table, &flame });
		tc_write(&page->body, "</details>\n");
		first = false;
	}
	return NULL;
}

/* A picture has the summary of the table that it follows, which would say nothing new. */
static const char *subtitle(const struct tc_outline_entry *entry)
{
	if (entry->is_companion && entry->table->view == TC_VIEW_HEATMAP)
		return "how many began at each time, by their size";
	return entry->table->summary;
}

static struct tc_error *write_section(struct page *page, const struct tc_outline_entry *entry)
{
	const struct tc_table *table = entry->table;
	const char *id = tc_pool_format(table->pool, "table-%zu", ++page->section_count);
	const char *rank = entry->is_companion ? "companion" : "lead";
	const struct tc_table *sample = table->view == TC_VIEW_HEATMAP
						? tc_result_heatmap_sample(page->result, table)
						: NULL;
	/* Findings speak of owners. */
	TC_AUTO(tc_table) struct tc_table *by_owner = tc_table_by_owner(table);

	tc_write_markup(&page->contents, "<a class=\"{}\" href=\"#{}\">{}</a>\n", rank, id,
			entry->label);
	tc_write_markup(
		&page->body,
		"<section class=\"{}\" id=\"{}\" data-table=\"{}\">\n<h3>{} <span>{}</span></h3>\n",
		rank, id, table->name, table->name, subtitle(entry));
	if (by_owner) {
		page->parts_left++;
		write_part(page, (struct page_part){ by_owner });
		tc_write(&page->body,
			 "<details class=\"graph\"><summary>A row for each stack</summary>\n");
	}
	write_part(page, (struct page_part){ table });
	if (by_owner)
		tc_write(&page->body, "</details>\n");
	if (sample)
		write_part(page, (struct page_part){ table, .sample = sample });
	TC_TRY(write_flames(page, table));
	tc_write(&page->body, "</section>\n");
	return NULL;
}

static void write_notes(struct tc_writer *out, const struct tc_result *result)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer list = { 0 };
	size_t shown = 0;

	for (; shown < result->notes.texts.count && tc_writer_held_bytes(&list) < LISTS_BYTES;
	     shown++) {
		TC_FREED char *lines = tc_format("%s", result->notes.texts.at[shown]);

		tc_write(&list, "<li>");
		for (char *rest = lines; rest && tc_writer_held_bytes(&list) < LISTS_BYTES;)
			tc_write_markup(&list, "{}<br>", strsep(&rest, "\n"));
		tc_write(&list, "</li>\n");
	}
	if (shown < result->notes.texts.count)
		tc_write_markup(&list, "<li>Left out: {}.</li>\n",
				tc_words_count(result->pool, result->notes.texts.count - shown,
					       "more note"));
	if (shown)
		tc_write_format(out, "<ul class=\"notes scrolls\" tabindex=\"0\">\n%s</ul>\n",
				tc_writer_text(&list));
}

/* Such a table shows within the section of another. */
static bool has_no_section(const struct tc_result *result, const struct tc_table *table)
{
	if (tc_table_is_evidence(table))
		return tc_result_table(result, "findings");
	return tc_table_is_heatmap_sample(table) &&
	       tc_vec_any(other, &result->tables,
			  (*other)->view == TC_VIEW_HEATMAP &&
				  tc_result_heatmap_sample(result, *other) == table);
}

static struct tc_error *write_answer(struct page *page, const struct tc_outline_entry *outline,
				     enum tc_question question)
{
	const size_t earlier = page->section_count;

	for (size_t i = 0; i < page->result->tables.count; i++) {
		if (outline[i].question != question ||
		    has_no_section(page->result, outline[i].table))
			continue;
		if (bytes_left(page) < SMALLEST_SHARE_BYTES ||
		    tc_writer_held_bytes(&page->contents) > LISTS_BYTES) {
			page->tables_left_out++;
			continue;
		}
		if (page->section_count == earlier) {
			tc_write_markup(&page->contents, "<p>{}</p>\n",
					tc_question_words(question));
			tc_write_markup(&page->body, "<h2>{}</h2>\n", tc_question_words(question));
		}
		TC_TRY(write_section(page, &outline[i]));
	}
	return NULL;
}

static struct tc_error *write_sections(struct page *page, const struct tc_result *result)
{
	TC_FREED struct tc_outline_entry *outline = tc_outline(result);

	tc_vec_for(table, &result->tables)
		page->parts_left += 1 + flame_weights(*table).count;
	TC_TRY(write_answer(page, outline, TC_QUESTION_FIRST));
	write_notes(&page->body, result);
	for (enum tc_question question = TC_QUESTION_SLOW; question <= TC_QUESTION_OTHER;
	     question++)
		TC_TRY(write_answer(page, outline, question));
	if (page->tables_left_out)
		tc_write_markup(&page->body,
				"<p class=\"aside\">Left out, to keep the page small: {}.</p>\n",
				tc_words_count(result->pool, page->tables_left_out, "more table"));
	return NULL;
}

/* "db1, Linux 6.1.0, perf.data, 2024-05-01 12:00:00 UTC". The file's folder is the sender's own. */
static const char *origin_words(struct tc_pool *pool, const struct tc_origin *origin)
{
	const char *file = basename(origin->file);
	char date[64];

	tc_wall_time_text((uint64_t)origin->first_wall_ns, date);
	return tc_pool_format(
		pool, "%s, %s%s, %s%s%.*s%s", *origin->host ? origin->host : "unknown host",
		*origin->kernel ? "Linux " : "unknown kernel", origin->kernel, file,
		*file ? ", " : "", origin->first_wall_ns ? (int)strcspn(date, ".") : 0, date,
		origin->first_wall_ns ? " UTC" : "date not recorded");
}

static void write_header(struct tc_writer *out, const struct tc_result *result)
{
	const char *trace = tc_words_trace(result);

	tc_write_markup(out, "<header><h1>tracecat <b>{}</b></h1>", result->command);
	tc_vec_for(origin, &result->origins)
		tc_write_markup(out, "<p class=\"origin\">{}</p>",
				origin_words(result->pool, origin));
	tc_write_markup(out, "<p>{}{}{}", trace, *trace ? ", " : "",
			tc_words_count(result->pool, result->trace.samples, "sample"));
	if (result->trace.lost)
		tc_write_markup(out, ", <strong>{} lost</strong>",
				tc_words_count(result->pool, result->trace.lost, "record"));
	tc_write(out, "</p></header>\n");
}

static void write_head(struct tc_writer *out, const struct tc_result *result)
{
	const struct tc_origin *origin = result->origins.at;
	const bool is_one = result->origins.count == 1 && result->sources.count <= 1;

	tc_write_markup(
		out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>{}{}tracecat {}</title>\n",
		result->origins.count ? origin_words(result->pool, origin) : "",
		!result->origins.count ? ""
		: is_one	       ? ": "
				       : ", and more: ",
		result->command);
	tc_write_format(out, "<style>\n%s%s%s</style>\n</head>\n<body",
			(const char *)tc_picture_css, (const char *)page_css,
			(const char *)tc_evidence_css);
	/* Recordings share no clock. */
	if (is_one && origin->first_wall_ns > 0 && origin->first_ns >= 0)
		tc_write_format(out, " data-wall-offset-ns=\"%" PRId64 "\"",
				origin->first_wall_ns - origin->first_ns);
	tc_write(out, ">\n");
}

struct tc_error *tc_render_page(struct tc_writer *out, const struct tc_result *result)
{
	struct page page = { result };
	struct tc_error *err = write_sections(&page, result);

	if (!err) {
		write_head(out, result);
		write_header(out, result);
		tc_write_format(out,
				"<nav><details "
				"open><summary>Contents</summary>\n%s</details></nav>\n<main>\n",
				tc_writer_text(&page.contents));
		tc_writer_move(out, &page.body);
		tc_write_format(out, "</main>\n<script>\n%s%s%s%s%s</script>\n</body>\n</html>\n",
				(const char *)tc_elements_js, (const char *)plot_js,
				(const char *)page_js, (const char *)heatmap_js,
				(const char *)tc_flame_js);
	}
	tc_writer_deinit(&page.body);
	tc_writer_deinit(&page.contents);
	return err;
}
