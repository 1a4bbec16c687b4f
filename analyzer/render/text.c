/* A result for people: for each table a title, a body that suits its view, and its facts. */
#include "render/grid.h"
#include "render/picture.h"
#include "table/words.h"

#define NARROWEST_TITLE 72
#define OVERVIEW_ROWS 12
#define DETAILED_ROWS 3

/* `span`, which says how much was recorded, ends at cell `width`, if there is room for it. */
static void write_title(const struct tc_screen *screen, const struct tc_table *table,
			const char *span, size_t width)
{
	const size_t needed = tc_screen_measure(screen, tc_words_title(table)) + 2 + strlen(span);

	width = TC_MIN(TC_MAX(TC_MAX(width, needed), NARROWEST_TITLE), screen->width);
	tc_screen_style(screen, TC_STYLE_BOLD);
	const size_t at = tc_screen_put(screen, table->name, tc_screen_room(screen, 0));

	tc_screen_style(screen, TC_STYLE_PLAIN);
	if (*table->summary)
		tc_write(screen->out, ": ");
	if (!*span || needed > width) {
		const char *rest =
			*span ? tc_pool_format(table->pool, "%s (%s)", table->summary, span)
			      : table->summary;

		tc_screen_wrap(screen, rest, at + 2, TC_TEXT_INDENT);
		return;
	}
	tc_screen_put(screen, table->summary, SIZE_MAX);
	tc_screen_pad(screen, width - needed + 2);
	tc_screen_style(screen, TC_STYLE_DIM);
	tc_write(screen->out, span);
	tc_screen_style(screen, TC_STYLE_PLAIN);
	tc_write_char(screen->out, '\n');
}

static void write_paragraph(const struct tc_screen *screen, const char *text)
{
	tc_screen_pad(screen, *text ? TC_TEXT_INDENT : 0);
	tc_screen_wrap(screen, text, TC_TEXT_INDENT, TC_TEXT_INDENT);
}

/* A command is never broken, so that it can be pasted. */
static void write_story(const struct tc_screen *screen, const struct tc_table *table)
{
	const size_t text = tc_table_find(table, "text"), command = tc_table_find(table, "command");

	tc_vec_for(row, &table->rows) {
		const char *line =
			command == TC_NO_COLUMN ? "" : tc_table_human(table, *row, command);
		const char *prose = tc_table_human(table, *row, text);
		const bool last = row + 1 == table->rows.at + table->rows.count;

		write_paragraph(screen, prose);
		if (!*line && !last && (command != TC_NO_COLUMN || strchr(prose, '\n')))
			tc_write_char(screen->out, '\n');
		if (!*line)
			continue;
		tc_screen_pad(screen, 3 * TC_TEXT_INDENT);
		tc_screen_style(screen, TC_STYLE_ACCENT);
		tc_screen_put(screen, line, SIZE_MAX);
		tc_screen_style(screen, TC_STYLE_PLAIN);
		tc_write(screen->out, last ? "\n" : "\n\n");
	}
}

static void write_fields(const struct tc_screen *screen, const struct tc_table *table)
{
	TC_FREED TC_VEC(size_t) shown = { 0 };
	size_t width = 0;

	for (size_t i = 0; i < table->columns.count; i++) {
		if (!tc_column_is_shown(table, i, table->rows.count))
			continue;
		tc_vec_push(&shown, i);
		width = TC_MAX(width, tc_screen_measure(screen, tc_words_heading(table, i)));
	}
	tc_vec_for(row, &table->rows) {
		if (row != table->rows.at)
			tc_write_char(screen->out, '\n');
		tc_vec_for(column, &shown) {
			const char *value = tc_words_cell(table, *row, *column);
			const size_t at = TC_TEXT_INDENT + width + 2;

			if (!*value)
				continue;
			tc_screen_pad(screen, TC_TEXT_INDENT);
			tc_screen_style(screen, TC_STYLE_DIM);
			const size_t used =
				tc_screen_put(screen, tc_words_heading(table, *column), width);

			tc_write_char(screen->out, ':');
			tc_screen_style(screen, TC_STYLE_PLAIN);
			tc_screen_pad(screen, width - used + 1);
			tc_screen_wrap(screen, value, at, at);
		}
	}
}

static void write_rows(const struct tc_screen *screen, const struct tc_table *table,
		       struct tc_grid *grid)
{
	const size_t left_out = tc_grid_picked_rows(table, SIZE_MAX) - tc_grid_write(grid);

	if (!left_out)
		return;
	tc_screen_pad(screen, TC_TEXT_INDENT);
	tc_screen_style(screen, TC_STYLE_DIM);
	tc_write_format(screen->out, "...and %s (-n)",
			tc_words_count(table->pool, left_out, "more row"));
	tc_screen_style(screen, TC_STYLE_PLAIN);
	tc_write_char(screen->out, '\n');
}

/* A table of findings opens with a line for each, which its stacks would push off the screen. */
static bool needs_overview(const struct tc_table *table, const struct tc_text_options *options)
{
	const size_t stack = tc_table_find_stack(table);
	const bool picks =
		tc_vec_any(column, &table->columns, column->is.show == TC_SHOW_PICKS_ROWS);

	return picks && !options->rows && !options->depth && !options->histograms &&
	       stack != TC_NO_COLUMN && tc_column_is_shown(table, stack, table->rows.count) &&
	       tc_grid_picked_rows(table, DETAILED_ROWS + 2) > DETAILED_ROWS + 1;
}

static void write_details(const struct tc_screen *screen, const struct tc_table *table)
{
	const struct tc_text_options options = { DETAILED_ROWS };
	TC_AUTO(tc_grid) struct tc_grid *grid = tc_grid_create(screen, table, &options);

	tc_write_char(screen->out, '\n');
	write_paragraph(screen, "The first stacks (-n for more):");
	tc_write_char(screen->out, '\n');
	tc_grid_write(grid);
}

static void write_table(const struct tc_screen *screen, const struct tc_table *table,
			const struct tc_text_options *options, const char *span)
{
	const char *facts = tc_words_facts(table);

	if (table->picture_path || !tc_grid_picked_rows(table, 1)) {
		write_title(screen, table, span, 0);
		write_paragraph(screen, tc_grid_picked_rows(table, 1)
						? tc_pool_format(table->pool, "drawn in %s",
								 table->picture_path)
						: tc_pool_format(table->pool, "nothing to show%s%s",
								 *facts ? ": " : "", facts));
		return;
	}
	const struct tc_text_options brief = { OVERVIEW_ROWS, .no_stacks = true };
	/* -n has chosen how many such tables there are, and each is short. */
	const struct tc_text_options whole = { SIZE_MAX };
	const bool overview = needs_overview(table, options);
	TC_AUTO(tc_grid)
	struct tc_grid *grid = tc_grid_create(screen, table,
					      overview		  ? &brief
					      : table->conclusion ? &whole
								  : options);
	const bool has_grid = !tc_table_is_story(table) && table->view != TC_VIEW_FIELDS;

	write_title(screen, table, span, has_grid ? tc_grid_width(grid) : 0);
	tc_write_char(screen->out, '\n');
	if (tc_table_is_story(table))
		write_story(screen, table);
	else if (table->view == TC_VIEW_FIELDS)
		write_fields(screen, table);
	else if (!tc_view_is_picture(table->view) ||
		 !tc_picture_write_text(screen, table, options->rows))
		write_rows(screen, table, grid);
	if (*facts) {
		tc_write_char(screen->out, '\n');
		write_paragraph(screen, facts);
	}
	if (table->conclusion) {
		tc_write_char(screen->out, '\n');
		write_paragraph(screen, table->conclusion);
	}
	if (overview)
		write_details(screen, table);
}

void tc_render_text(struct tc_screen *screen, const struct tc_result *result,
		    const struct tc_text_options *options)
{
	tc_vec_for(table, &result->tables) {
		const bool first = table == result->tables.at;

		if (!first)
			tc_write_char(screen->out, '\n');
		TC_AUTO(tc_table) struct tc_table *by_owner = tc_table_by_owner(*table);

		write_table(screen, by_owner ? by_owner : *table, options,
			    first ? tc_words_trace(result) : "");
	}
}
