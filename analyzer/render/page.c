/*
 * A whole result as one HTML page that loads nothing. Each part gets a share of the page's size,
 * and is drawn again with half the detail until it fits.
 */
#include "render/markup.h"
#include "render/picture.h"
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

static const unsigned char page_css[] = {
#include "analyzer/render/page.css.inc"
};

static const unsigned char page_js[] = {
#include "analyzer/render/page.js.inc"
};

struct page {
	struct tc_writer body, contents;
	size_t parts_left;
	size_t section_count;
};

struct page_part {
	const struct tc_table *table;
	struct tc_flame *flame; /* NULL for the table itself */
};

static void write_story(struct tc_writer *out, const struct tc_table *table, size_t rows)
{
	const size_t text = tc_table_find(table, "text"), command = tc_table_find(table, "command");

	tc_write(out, command == TC_NO_COLUMN ? "<div class=\"story\">\n"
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

static void write_table(struct tc_writer *out, const struct tc_table *table, size_t detail)
{
	size_t shown = TC_MIN(detail, table->rows.count);

	if (!shown) {
		tc_write(out, "<p class=\"aside\">Nothing to show.</p>\n");
	} else if (tc_view_is_picture(table->view) &&
		   tc_picture_write_element(out, table, detail)) {
		shown = table->rows.count;
	} else if (tc_table_is_story(table)) {
		write_story(out, table, shown);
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
	/* Most parts are small, so each may take twice an even share. */
	const size_t fair_bytes =
		TC_MAX(2 * bytes_left(page) / (page->parts_left + 1), SMALLEST_SHARE_BYTES);
	const size_t share_bytes =
		TC_MIN(TC_MIN(fair_bytes, LARGEST_SHARE_BYTES), bytes_left(page));

	page->parts_left--;
	for (size_t detail = MOST_ROWS; detail; detail /= 2) {
		if (part.flame)
			tc_flame_write_element(&draft, part.flame, detail * FRAMES_PER_ROW);
		else
			write_table(&draft, part.table, detail);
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
				"<details class=\"graph\"{}><summary>Flame graph by {}</summary>\n",
				first ? " open" : "", profile.weight.name);
		write_part(page, (struct page_part){ table, &flame });
		tc_write(&page->body, "</details>\n");
		first = false;
	}
	return NULL;
}

static struct tc_error *write_section(struct page *page, const struct tc_table *table)
{
	if (bytes_left(page) < SMALLEST_SHARE_BYTES ||
	    tc_writer_held_bytes(&page->contents) > LISTS_BYTES)
		return NULL;
	const char *id = tc_pool_format(table->pool, "table-%zu", ++page->section_count);

	tc_write_markup(&page->contents, "<a href=\"#{}\">{}</a>\n", id, table->name);
	tc_write_markup(&page->body, "<section id=\"{}\">\n<h2>{} <span>{}</span></h2>\n", id,
			table->name, table->summary);
	write_part(page, (struct page_part){ table });
	TC_TRY(write_flames(page, table));
	tc_write(&page->body, "</section>\n");
	return NULL;
}

/* A story whose rows each lead to a command. Other stories stay by the table that they explain. */
static bool has_findings(const struct tc_table *table)
{
	return tc_table_is_story(table) && tc_table_find(table, "command") != TC_NO_COLUMN;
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
		tc_write_format(out, "<ul class=\"notes\">\n%s</ul>\n", tc_writer_text(&list));
}

static struct tc_error *write_sections(struct page *page, const struct tc_result *result)
{
	tc_vec_for(table, &result->tables)
		page->parts_left += 1 + flame_weights(*table).count;
	tc_vec_for(table, &result->tables)
		if (has_findings(*table))
			TC_TRY(write_section(page, *table));
	write_notes(&page->body, result);
	tc_vec_for(table, &result->tables)
		if (!has_findings(*table))
			TC_TRY(write_section(page, *table));
	if (page->section_count < result->tables.count)
		tc_write_markup(&page->body,
				"<p class=\"aside\">Left out, to keep the page small: {}.</p>\n",
				tc_words_count(result->pool,
					       result->tables.count - page->section_count,
					       "more table"));
	return NULL;
}

static void write_head(struct tc_writer *out, const struct tc_result *result)
{
	const char *trace = tc_words_trace(result);

	tc_write_markup(
		out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>tracecat {}</title>\n",
		result->command);
	tc_write_format(out, "<style>\n%s%s</style>\n</head>\n<body>\n",
			(const char *)tc_picture_css, (const char *)page_css);
	tc_write_markup(out, "<header><h1>tracecat <b>{}</b></h1><p>{}{}{}", result->command, trace,
			*trace ? ", " : "",
			tc_words_count(result->pool, result->trace.samples, "sample"));
	if (result->trace.lost)
		tc_write_markup(out, ", <strong>{} lost</strong>",
				tc_words_count(result->pool, result->trace.lost, "record"));
	tc_write(out, "</p></header>\n");
}

struct tc_error *tc_render_page(struct tc_writer *out, const struct tc_result *result)
{
	struct page page = { 0 };
	struct tc_error *err = write_sections(&page, result);

	if (!err) {
		write_head(out, result);
		tc_write_format(out, "<nav>\n%s</nav>\n<main>\n", tc_writer_text(&page.contents));
		tc_writer_move(out, &page.body);
		tc_write_format(out, "</main>\n<script>\n%s%s</script>\n</body>\n</html>\n",
				(const char *)tc_flame_js, (const char *)page_js);
	}
	tc_writer_deinit(&page.body);
	tc_writer_deinit(&page.contents);
	return err;
}
