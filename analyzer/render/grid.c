#include "render/grid.h"

#include "render/bars.h"
#include "render/excerpt.h"
#include "render/frames.h"
#include "table/words.h"

#define GAP 2
#define DEFAULT_ROWS 20
#define DEFAULT_TREE_ROWS 40
#define DEFAULT_TALL_ROWS 8 /* with a stack or a histogram under each */

#define UNDER_ROW_INDENT 6
#define NARROWEST_TEXT 8
#define NARROW_SPARKLINE 14
#define USUAL_SPARKLINE 21
#define WIDE_SPARKLINE 32
#define DEEPEST_INDENT 16

struct grid_line {
	const union tc_value *row; /* NULL for a node of a tree that only has children */
	const char *label;	   /* in a tree, the indented name */
};

enum content {
	NUMBERS,
	TEXTS,
	TREE_LABELS,
	SPARKLINES,
};

struct grid_field {
	size_t column;
	enum content content;
	enum tc_show show;
	const char *heading;
	size_t width;
	struct tc_scale scale;
};

struct tc_grid {
	const struct tc_screen *screen;
	const struct tc_table *table;
	const struct tc_text_options *options;
	TC_VEC(struct grid_line) lines;
	TC_VEC(struct grid_field) fields;
	TC_VEC(size_t) stacks; /* the columns that go under each row */
	size_t pending_spaces; /* spaces that are written only if something follows */
};

static const char *text_of(const struct tc_table *table, const union tc_value *row,
			   const char *name)
{
	const size_t column = tc_table_find(table, name);

	return column == TC_NO_COLUMN ? NULL : tc_table_human(table, row, column);
}

/* Without call chains a stack is one frame, which needs no line of its own. */
static bool is_shallow(const struct tc_table *table, size_t column)
{
	return !tc_vec_any(row, &table->rows, tc_table_cell(table, *row, column).stack->depth > 1);
}

/* One frame beside a site is the site again, or the allocator. */
static bool has_field(const struct tc_table *table, size_t column)
{
	const enum tc_kind kind = table->columns.at[column].is.kind;

	if (kind == TC_KIND_HIST || !tc_column_is_shown(table, column, table->rows.count))
		return false;
	return !tc_kind_is_stack(kind) ||
	       (is_shallow(table, column) && tc_table_find(table, "site") == TC_NO_COLUMN);
}

static const char *tree_label(const struct tc_table *table, const struct tc_frame_node *node)
{
	const int indent = 2 * (int)TC_MIN(node->depth - 1, DEEPEST_INDENT);

	if (node->depth - 1 > DEEPEST_INDENT)
		return tc_pool_format(table->pool, "%*s[%zu] %s", indent, "", node->depth,
				      node->frame.name);
	return tc_pool_format(table->pool, "%*s%s", indent, "", node->frame.name);
}

size_t tc_grid_picked_rows(const struct tc_table *table, size_t enough)
{
	size_t count = 0;

	for (size_t i = 0; i < table->rows.count && count < enough; i++)
		count += tc_table_picks(table, tc_table_row_in_turn(table, i));
	return count;
}

static void choose_lines(struct tc_grid *grid, bool as_tree)
{
	const struct tc_table *table = grid->table;
	const bool tall = grid->stacks.count || grid->options->histograms;
	const size_t usual = as_tree ? DEFAULT_TREE_ROWS : tall ? DEFAULT_TALL_ROWS : DEFAULT_ROWS;
	size_t count = grid->options->rows ? grid->options->rows
		       : table->limit	   ? table->limit
					   : usual;
	const size_t picked = tc_grid_picked_rows(table, TC_MIN(count, table->rows.count) + 2);

	/* The line that says that one row was left out could have been that row. */
	if (count > picked || (!grid->options->rows && count + 1 == picked))
		count = picked;
	if (!as_tree) {
		for (size_t i = 0; grid->lines.count < count; i++)
			if (tc_table_picks(table, table->rows.at[i]))
				tc_vec_push(&grid->lines, (struct grid_line){ table->rows.at[i] });
		return;
	}
	TC_DEFER(tc_frame_tree_deinit) struct tc_frame_tree tree;

	tc_frame_tree_of_rows(&tree, table, count, NULL);
	for (const struct tc_frame_node *node = tree.root->child; node;
	     node = tc_frame_node_next(node, true))
		tc_vec_push(&grid->lines, (struct grid_line){ node->row, tree_label(table, node) });
}

static const char *cell_text(const struct tc_grid *grid, const struct grid_field *field,
			     const struct grid_line *line)
{
	if (field->content == TREE_LABELS)
		return line->label;
	if (!line->row)
		return "";
	return tc_words_cell(grid->table, line->row, field->column);
}

static void fit_sparkline(const struct tc_grid *grid, struct grid_field *field, size_t room)
{
	const struct tc_table *table = grid->table;
	const struct tc_column *is = &table->columns.at[field->column].is;

	tc_scale_fit(&field->scale, room, 6);
	field->heading = tc_bars_axis(table->pool, &field->scale, is->unit,
				      TC_MAX(room, field->scale.cells));
	field->width = TC_MAX(field->scale.cells, strlen(field->heading));
}

static void add_field(struct tc_grid *grid, size_t column, enum content content)
{
	const struct tc_table *table = grid->table;
	struct grid_field field = { column, content, table->columns.at[column].is.show,
				    tc_words_heading(table, column) };

	field.width = tc_screen_measure(grid->screen, field.heading);
	tc_vec_push(&grid->fields, field);
}

/* Row by row: sorted rows lie all over memory. */
static void measure_fields(struct tc_grid *grid)
{
	tc_vec_for(line, &grid->lines) {
		tc_vec_for(field, &grid->fields) {
			if (field->content != SPARKLINES) {
				const size_t width = tc_screen_measure(
					grid->screen, cell_text(grid, field, line));

				field->width = TC_MAX(field->width, width);
			} else if (line->row) {
				tc_scale_see_histogram(
					&field->scale,
					tc_table_cell(grid->table, line->row, field->column).hist);
			}
		}
	}
	tc_vec_for(field, &grid->fields)
		if (field->content == SPARKLINES)
			fit_sparkline(grid, field, USUAL_SPARKLINE);
}

static void choose_fields(struct tc_grid *grid, bool as_tree)
{
	const struct tc_table *table = grid->table;

	if (as_tree)
		add_field(grid, tc_table_find_stack(table), TREE_LABELS);
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct tc_column *is = &table->columns.at[i].is;

		if (as_tree &&
		    (tc_column_is_root_frame(table, i) || i == tc_table_find_stack(table)))
			continue;
		if (has_field(table, i))
			add_field(grid, i,
				  tc_kind_is_number(is->kind) && !is->labels ? NUMBERS : TEXTS);
	}
	for (size_t i = 0; i < table->columns.count && !grid->options->histograms; i++)
		if (table->columns.at[i].is.kind == TC_KIND_HIST &&
		    tc_column_is_shown(table, i, table->rows.count))
			add_field(grid, i, SPARKLINES);
}

/* A command that was cut could not be pasted. */
static bool can_shorten(const struct grid_field *field)
{
	return field->content == TREE_LABELS ||
	       (field->content == TEXTS && strcmp(field->heading, "command") != 0);
}

static size_t width_with_texts_of(const struct tc_grid *grid, size_t longest)
{
	size_t width = TC_TEXT_INDENT;

	tc_vec_for(field, &grid->fields)
		width += (field == grid->fields.at ? 0 : GAP) +
			 (can_shorten(field) ? TC_MIN(field->width, longest) : field->width);
	return width;
}

size_t tc_grid_width(const struct tc_grid *grid)
{
	return width_with_texts_of(grid, SIZE_MAX);
}

/* From the right. One very long name does not cost every other row its columns. */
static void drop_fields(struct tc_grid *grid, enum tc_show show)
{
	const size_t width = grid->screen->width;

	for (size_t i = grid->fields.count; i-- && width_with_texts_of(grid, width / 2) > width;) {
		struct grid_field *field = &grid->fields.at[i];

		if (field->show == show && grid->fields.count > 1)
			memmove(field, field + 1, (--grid->fields.count - i) * sizeof *field);
	}
}

static void fit_fields(struct tc_grid *grid)
{
	const size_t width = grid->screen->width;
	size_t longest = width;

	drop_fields(grid, TC_SHOW_IF_WIDE);
	tc_vec_for(field, &grid->fields)
		if (field->content == SPARKLINES && tc_grid_width(grid) > width)
			fit_sparkline(grid, field, NARROW_SPARKLINE);
	if (grid->screen->bounded) {
		drop_fields(grid, TC_SHOW_OFTEN);
		while (longest > NARROWEST_TEXT && width_with_texts_of(grid, longest) > width)
			longest--;
		tc_vec_for(field, &grid->fields)
			if (can_shorten(field))
				field->width = TC_MIN(field->width, longest);
	}
	tc_vec_for(field, &grid->fields)
		if (field->content == SPARKLINES && tc_grid_width(grid) < width)
			fit_sparkline(
				grid, field,
				TC_MIN(field->width + width - tc_grid_width(grid), WIDE_SPARKLINE));
}

struct tc_grid *tc_grid_create(const struct tc_screen *screen, const struct tc_table *table,
			       const struct tc_text_options *options)
{
	struct tc_grid *grid = tc_alloc(1, sizeof *grid);
	const size_t path = table->view == TC_VIEW_TREE ? tc_table_find_stack(table) : TC_NO_COLUMN;

	*grid = (struct tc_grid){ screen, table, options };
	for (size_t i = 0; i < table->columns.count; i++)
		if (tc_kind_is_stack(table->columns.at[i].is.kind) && i != path &&
		    !options->no_stacks && !is_shallow(table, i) &&
		    tc_column_is_shown(table, i, table->rows.count))
			tc_vec_push(&grid->stacks, i);
	choose_lines(grid, path != TC_NO_COLUMN);
	choose_fields(grid, path != TC_NO_COLUMN);
	measure_fields(grid);
	fit_fields(grid);
	return grid;
}

void tc_grid_destroy(struct tc_grid *grid)
{
	if (!grid)
		return;
	free(grid->lines.at);
	free(grid->fields.at);
	free(grid->stacks.at);
	free(grid);
}

static void flush_spaces(struct tc_grid *grid)
{
	tc_screen_pad(grid->screen, grid->pending_spaces);
	grid->pending_spaces = 0;
}

static void write_cell(struct tc_grid *grid, const struct grid_field *field, const char *text)
{
	size_t used = field->content == NUMBERS
			      ? field->width - tc_screen_measure(grid->screen, text)
			      : 0;

	grid->pending_spaces += used;
	if (*text) {
		flush_spaces(grid);
		used += tc_screen_put(grid->screen, text, field->width);
	}
	grid->pending_spaces += field->width - used + GAP;
}

static void write_caption(const struct tc_grid *grid, size_t column)
{
	tc_screen_pad(grid->screen, UNDER_ROW_INDENT - GAP);
	tc_screen_style(grid->screen, TC_STYLE_DIM);
	tc_screen_put(grid->screen, tc_words_heading(grid->table, column), SIZE_MAX);
	tc_screen_style(grid->screen, TC_STYLE_PLAIN);
	tc_write(grid->screen->out, ":\n");
}

/* Returns whether there was anything. */
static bool write_under_row(const struct tc_grid *grid, const union tc_value *row)
{
	const struct tc_table *table = grid->table;
	bool any = false;

	tc_vec_for(column, &grid->stacks) {
		const struct tc_stack *stack = tc_table_cell(table, row, *column).stack;

		if (stack->depth && grid->stacks.count > 1)
			write_caption(grid, *column);
		tc_excerpt_write(grid->screen, table->pool, stack, text_of(table, row, "site"),
				 text_of(table, row, "owner"), grid->options->depth,
				 UNDER_ROW_INDENT);
		any |= stack->depth > 0;
	}
	for (size_t i = 0; i < table->columns.count && grid->options->histograms; i++) {
		const struct tc_column *is = &table->columns.at[i].is;
		const union tc_value cell = tc_table_cell(table, row, i);

		if (is->kind != TC_KIND_HIST || !cell.hist->count)
			continue;
		if (strcmp(is->name, "histogram") != 0)
			write_caption(grid, i);
		tc_bars_histogram(grid->screen, table->pool, cell.hist, is->unit, UNDER_ROW_INDENT);
		any = true;
	}
	return any;
}

/* Words in the last column go on below, where a name would be cut. */
static bool wrap_cell(struct tc_grid *grid, const struct grid_field *field, const char *text)
{
	const size_t at = tc_grid_width(grid) - field->width;

	if (field + 1 != grid->fields.at + grid->fields.count || field->content != TEXTS ||
	    tc_screen_measure(grid->screen, text) <= field->width || strchr(text, '\n') ||
	    *text == ' ')
		return false;
	for (const char *word = text; *word; word += strspn(word, " ")) {
		const size_t length = strcspn(word, " ");

		if (length > field->width)
			return false;
		word += length;
	}
	flush_spaces(grid);
	tc_screen_wrap(grid->screen, text, at, at);
	return true;
}

static void write_line(struct tc_grid *grid, const struct grid_line *line)
{
	grid->pending_spaces = TC_TEXT_INDENT;
	tc_vec_for(field, &grid->fields) {
		if (field->content != SPARKLINES || !line->row) {
			const char *text = cell_text(grid, field, line);

			if (wrap_cell(grid, field, text))
				return;
			write_cell(grid, field, text);
			continue;
		}
		const struct tc_hist *hist =
			tc_table_cell(grid->table, line->row, field->column).hist;
		size_t used = 0;

		if (hist->count) {
			flush_spaces(grid);
			used = tc_bars_sparkline(grid->screen, &field->scale, hist);
		}
		grid->pending_spaces += field->width - used + GAP;
	}
	tc_write_char(grid->screen->out, '\n');
}

size_t tc_grid_write(struct tc_grid *grid)
{
	struct tc_writer *out = grid->screen->out;
	size_t shown = 0;
	bool tall = false;

	grid->pending_spaces = TC_TEXT_INDENT;
	tc_screen_style(grid->screen, TC_STYLE_DIM);
	tc_vec_for(field, &grid->fields)
		write_cell(grid, field, field->heading);
	tc_screen_style(grid->screen, TC_STYLE_PLAIN);
	tc_write_char(out, '\n');
	for (size_t i = 0; i < grid->lines.count && !out->failure; i++) {
		const struct grid_line *line = &grid->lines.at[i];

		if (tall)
			tc_write_char(out, '\n');
		write_line(grid, line);
		tall = line->row && write_under_row(grid, line->row);
		shown += line->row != NULL;
	}
	if (tall && shown < tc_grid_picked_rows(grid->table, shown + 1))
		tc_write_char(out, '\n');
	return shown;
}
