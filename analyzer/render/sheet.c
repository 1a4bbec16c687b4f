#include "render/sheet.h"

#include "base/map.h"
#include "base/number.h"
#include "render/frames.h"
#include "render/markup.h"
#include "render/scale.h"
#include "table/words.h"

#define HISTOGRAM_CELLS 44
#define HISTOGRAM_WIDTH_PX 220
#define HISTOGRAM_HEIGHT_PX 18
#define PX_PER_LABEL 42
#define DEEPEST_STACK 64
#define LONGEST_LINE_BYTES 44
#define SUMMARY_FRAMES 3

struct field {
	size_t column;
	struct tc_scale scale; /* of a histogram */
	bool in_full;	       /* shortened, two of its names or keys would look the same */
};

struct sheet {
	struct tc_writer *out;
	const struct tc_table *table;
	size_t path; /* the column of a tree's paths, or TC_NO_COLUMN */
	TC_VEC(struct field) fields;
	TC_VEC(const union tc_value *) rows; /* those shown, unless it is a tree */
};

static bool is_numeric(const struct tc_column *column)
{
	return tc_kind_is_number(column->kind) && !column->labels;
}

/* As the page's script orders the cells: numbers by value, and the rest by what they show first. */
static int compare_cells(const struct tc_table *table, size_t column, const union tc_value *row,
			 const union tc_value *other)
{
	const enum tc_kind kind = table->columns.at[column].is.kind;
	const union tc_value a = tc_table_cell(table, row, column),
			     b = tc_table_cell(table, other, column);

	if (tc_kind_is_stack(kind))
		return strcmp(a.stack->depth ? tc_stack_frame(a.stack, 0) : "",
			      b.stack->depth ? tc_stack_frame(b.stack, 0) : "");
	if (kind == TC_KIND_TEXT)
		return strcmp(tc_words_cell(table, row, column),
			      tc_words_cell(table, other, column));
	return tc_kind_is_unsigned(kind) || kind == TC_KIND_TIME ? TC_COMPARE(a.u, b.u)
								 : TC_COMPARE(a.i, b.i);
}

/* An absent cell sorts last, either way. */
static void mark_extremes(const struct tc_table *table, size_t column, bool *kept)
{
	union tc_value **least = NULL, **greatest = NULL;

	tc_vec_for(row, &table->rows) {
		if (tc_table_cell_is_absent(table, *row, column))
			continue;
		if (!least || compare_cells(table, column, *row, *least) < 0)
			least = row;
		if (!greatest || compare_cells(table, column, *row, *greatest) > 0)
			greatest = row;
	}
	if (least)
		kept[least - table->rows.at] = kept[greatest - table->rows.at] = true;
}

static bool is_sortable(const struct tc_table *table, size_t column)
{
	return table->columns.at[column].is.kind != TC_KIND_HIST &&
	       table->columns.at[column].is.show != TC_SHOW_NEVER;
}

/* Whether a sort puts a node above an earlier sibling. `sign` is 1 for a rising order, else -1. */
static bool sorts_above(const struct sheet *sheet, size_t column, int sign,
			const struct tc_frame_node *node, const struct tc_frame_node *earlier)
{
	if (column == sheet->path)
		return sign < 0 ? strcmp(node->frame.name, earlier->frame.name) > 0
				: strcmp(node->frame.name, earlier->frame.name) < 0;
	if (!node->row || tc_table_cell_is_absent(sheet->table, node->row, column))
		return false;
	return !earlier->row || tc_table_cell_is_absent(sheet->table, earlier->row, column) ||
	       sign * compare_cells(sheet->table, column, node->row, earlier->row) < 0;
}

/* A sort orders siblings, so its top row is reached through the first of each level of groups. */
static void mark_top_of_tree(const struct sheet *sheet, const struct tc_frame_node *top,
			     size_t column, int sign, bool *kept)
{
	while (!top->row && top->child) {
		top = top->child;
		for (const struct tc_frame_node *node = top->sibling; node; node = node->sibling)
			top = sorts_above(sheet, column, sign, node, top) ? node : top;
	}
	if (top->rank)
		kept[top->rank - 1] = true;
}

static void mark_tops_of_tree(const struct sheet *sheet, bool *kept)
{
	TC_DEFER(tc_frame_tree_deinit) struct tc_frame_tree whole;

	tc_frame_tree_of_rows(&whole, sheet->table, sheet->table->rows.count, NULL);
	for (size_t i = 0; i < sheet->table->columns.count; i++)
		for (int sign = -1; sign <= 1 && is_sortable(sheet->table, i); sign += 2)
			mark_top_of_tree(sheet, whole.root, i, sign, kept);
}

/* The first rows, and any other that a sort would put on top, if there is room for two. */
static void choose_rows(struct sheet *sheet, size_t most_rows)
{
	const struct tc_table *table = sheet->table;
	TC_FREED bool *kept = tc_alloc(table->rows.count + 1, sizeof *kept);

	for (size_t i = 0;
	     most_rows > 1 && most_rows < table->rows.count && i < table->columns.count; i++)
		if (is_sortable(table, i))
			mark_extremes(table, i, kept);
	for (size_t i = 0; i < table->rows.count; i++)
		if (i < most_rows || kept[i])
			tc_vec_push(&sheet->rows, table->rows.at[i]);
}

static bool differ_only_in(const struct sheet *sheet, const union tc_value *a,
			   const union tc_value *b, size_t column)
{
	const struct tc_table_column *columns = sheet->table->columns.at;

	for (size_t i = 0; i < sheet->table->columns.count; i++)
		if (columns[i].is.role == TC_ROLE_KEY && columns[i].is.kind != TC_KIND_HIST &&
		    (i == column || columns[i].is.show != TC_SHOW_NEVER) &&
		    (a[columns[i].slot].u == b[columns[i].slot].u) == (i == column))
			return false;
	return true;
}

/* Whether two rows would look like one without this column, which text leaves out. */
static bool tells_rows_apart(const struct sheet *sheet, size_t column)
{
	if (!tc_view_is_keyed(sheet->table->view) ||
	    sheet->table->columns.at[column].is.role != TC_ROLE_KEY)
		return false;
	tc_vec_for(row, &sheet->rows)
		for (const union tc_value **other = sheet->rows.at; other < row; other++)
			if (differ_only_in(sheet, *row, *other, column))
				return true;
	return false;
}

static bool shortening_confuses(const struct sheet *sheet, size_t column)
{
	const struct tc_column *is = &sheet->table->columns.at[column].is;

	if (is->kind != TC_KIND_TEXT &&
	    !(is_numeric(is) && is->role == TC_ROLE_KEY && tc_view_is_keyed(sheet->table->view)))
		return false;
	TC_DEFER(tc_map_deinit) struct tc_map by_short;

	tc_map_init(&by_short, 1);
	tc_vec_for(row, &sheet->rows) {
		const uint64_t key = (uintptr_t)tc_words_cell(sheet->table, *row, column);
		const union tc_value **first = tc_map_get(&by_short, &key);

		if (!first)
			tc_map_put(&by_short, &key, row);
		else if (tc_table_cell(sheet->table, *first, column).u !=
			 tc_table_cell(sheet->table, *row, column).u)
			return true;
	}
	return false;
}

static void choose_fields(struct sheet *sheet)
{
	const struct tc_table *table = sheet->table;

	for (size_t i = 0; i < table->columns.count; i++) {
		struct field field = { i };

		if ((!tc_column_is_shown(table, i, table->rows.count) &&
		     !tells_rows_apart(sheet, i)) ||
		    i == sheet->path ||
		    (sheet->path != TC_NO_COLUMN && tc_column_is_root_frame(table, i)))
			continue;
		if (table->columns.at[i].is.kind == TC_KIND_HIST) {
			tc_vec_for(row, &table->rows)
				tc_scale_see_histogram(&field.scale,
						       tc_table_cell(table, *row, i).hist);
			tc_scale_fit(&field.scale, HISTOGRAM_CELLS, 10);
		}
		field.in_full = shortening_confuses(sheet, i);
		tc_vec_push(&sheet->fields, field);
	}
}

static double cell_px(const struct tc_scale *scale)
{
	return (double)HISTOGRAM_WIDTH_PX / (double)TC_MAX(scale->cells, HISTOGRAM_CELLS / 2);
}

static void write_axis(const struct sheet *sheet, const struct field *field)
{
	const struct tc_column *is = &sheet->table->columns.at[field->column].is;
	double free_px = 0;

	tc_write_markup(sheet->out, "<th class=\"spread\">{}",
			tc_words_heading(sheet->table, field->column));
	tc_write_format(sheet->out, "<svg width=\"%d\" height=\"14\">", HISTOGRAM_WIDTH_PX);
	for (size_t cell = 0; cell < field->scale.cells; cell++) {
		const char *label =
			tc_scale_label(&field->scale, sheet->table->pool, is->unit, cell);
		const double x_px = (double)cell * cell_px(&field->scale);

		if (!*label || x_px < free_px || x_px + PX_PER_LABEL / 2.0 > HISTOGRAM_WIDTH_PX)
			continue;
		tc_write_format(sheet->out,
				"<path d=\"M%.0f 3v11h1v-11\"/><text x=\"%.0f\" y=\"11\">", x_px,
				x_px + 3);
		tc_write_markup(sheet->out, "{}</text>", label);
		free_px = x_px + PX_PER_LABEL;
	}
	tc_write(sheet->out, "</svg></th>");
}

static void write_head(const struct sheet *sheet)
{
	const char *const heading = "<th class=\"{}\"><button>{}</button></th>";

	tc_write(sheet->out, "<thead><tr>");
	if (sheet->path != TC_NO_COLUMN)
		tc_write_markup(sheet->out, heading, "name text",
				tc_words_heading(sheet->table, sheet->path));
	tc_vec_for(field, &sheet->fields) {
		const struct tc_column *is = &sheet->table->columns.at[field->column].is;

		if (is->kind == TC_KIND_HIST)
			write_axis(sheet, field);
		else
			tc_write_markup(sheet->out, heading,
					!tc_kind_is_number(is->kind) ? "name text"
					: !is_numeric(is)	     ? "name"
					: is->show == TC_SHOW_IF_WIDE && is->role != TC_ROLE_KEY
						? "number extra"
						: "number",
					tc_words_heading(sheet->table, field->column));
	}
	tc_write(sheet->out, "</tr></thead>\n");
}

static void write_histogram(struct tc_writer *out, const struct tc_scale *scale,
			    const struct tc_hist *hist)
{
	TC_FREED int64_t *counts = tc_alloc(scale->cells, sizeof *counts);
	const int64_t most = tc_scale_spread(scale, hist, counts);
	const double width_px = cell_px(scale);

	tc_write_format(out,
			"<td class=\"spread\"><svg width=\"%d\" height=\"%d\"><path "
			"stroke-width=\"%.1f\" d=\"",
			HISTOGRAM_WIDTH_PX, HISTOGRAM_HEIGHT_PX, width_px - 1);
	for (size_t i = 0; i < scale->cells; i++)
		if (counts[i])
			tc_write_format(out, "M%.1f %dv-%.0f", ((double)i + 0.5) * width_px,
					HISTOGRAM_HEIGHT_PX,
					2 + (HISTOGRAM_HEIGHT_PX - 2) *
							((double)counts[i] / (double)most));
	tc_write(out, "\"/></svg></td>");
}

/* Stacks that enter the kernel differ most in who called it, so they are read from there. */
static uint32_t frame_at(const struct tc_stack *stack, uint32_t step)
{
	return ((stack->kernel_frames < stack->depth ? stack->kernel_frames : 0) + step) %
	       stack->depth;
}

/* Marks the first frames, and each where the stack parts from that of a like row. */
static void mark_telling_frames(const struct sheet *sheet, const union tc_value *row, size_t column,
				bool *marked)
{
	const struct tc_stack *stack = tc_table_cell(sheet->table, row, column).stack;

	for (uint32_t i = frame_at(stack, 0);
	     i < stack->depth && i < frame_at(stack, 0) + SUMMARY_FRAMES; i++)
		marked[i] = true;
	tc_vec_for(other, &sheet->rows) {
		if (!differ_only_in(sheet, row, *other, column))
			continue;
		const struct tc_stack *rival = tc_table_cell(sheet->table, *other, column).stack;
		uint32_t step = 0;

		while (step < stack->depth && step < rival->depth &&
		       tc_stack_frame(stack, frame_at(stack, step)) ==
			       tc_stack_frame(rival, frame_at(rival, step)))
			step++;
		if (step < stack->depth)
			marked[frame_at(stack, step)] = true;
	}
}

static void write_stack(const struct sheet *sheet, const union tc_value *row, size_t column)
{
	const struct tc_stack *stack = tc_table_cell(sheet->table, row, column).stack;
	struct tc_writer *out = sheet->out;

	if (stack->depth < 2) {
		tc_write_markup(out, "<td class=\"stack\">{}</td>",
				stack->depth ? tc_stack_frame(stack, 0) : "");
		return;
	}
	TC_FREED bool *marked = tc_alloc(stack->depth, sizeof *marked);

	mark_telling_frames(sheet, row, column, marked);
	tc_write(out, "<td class=\"stack\"><details><summary>");
	for (uint32_t i = 0; i < stack->depth; i++) {
		if (i == frame_at(stack, 0))
			tc_write_markup(out, "{}<em>{}</em>", i ? " ‹ " : "",
					tc_stack_frame(stack, i));
		else if (marked[i] || !i || marked[i - 1])
			tc_write_markup(out, "{}{}", i ? " ‹ " : "",
					marked[i] ? tc_stack_frame(stack, i) : "…");
	}
	tc_write(out, "</summary>");
	for (uint32_t i = 0; i < stack->depth && i < DEEPEST_STACK; i++)
		tc_write_markup(out, "{}<br>", tc_stack_frame(stack, i));
	if (stack->depth > DEEPEST_STACK)
		tc_write_markup(out, "<i>and {}</i>",
				tc_words_count(sheet->table->pool, stack->depth - DEEPEST_STACK,
					       "more frame"));
	tc_write(out, "</details></td>");
}

static const char *exact_words(struct tc_pool *pool, enum tc_kind kind, union tc_value cell)
{
	if (kind == TC_KIND_TEXT)
		return cell.text;
	if (kind == TC_KIND_TIME)
		return tc_pool_format(pool, "%" PRIu64 ".%09" PRIu64,
				      (uint64_t)(cell.u / TC_NS_PER_SECOND),
				      (uint64_t)(cell.u % TC_NS_PER_SECOND));
	return tc_pool_format(pool, "%s %s", tc_words_number(pool, TC_KIND_COUNT, cell.i),
			      kind == TC_KIND_BYTES	 ? "B"
			      : kind == TC_KIND_DURATION ? "ns"
							 : "ppm");
}

static void write_cells(const struct sheet *sheet, const union tc_value *row)
{
	tc_vec_for(field, &sheet->fields) {
		if (!row) {
			tc_write(sheet->out, "<td></td>");
			continue;
		}
		const struct tc_column *is = &sheet->table->columns.at[field->column].is;
		const union tc_value cell = tc_table_cell(sheet->table, row, field->column);

		if (is->kind == TC_KIND_HIST) {
			write_histogram(sheet->out, &field->scale, cell.hist);
		} else if (tc_kind_is_stack(is->kind)) {
			write_stack(sheet, row, field->column);
		} else {
			const char *text =
				field->in_full ? exact_words(sheet->table->pool, is->kind, cell)
					       : tc_words_cell(sheet->table, row, field->column);

			tc_write(sheet->out, is_numeric(is) ? "<td"
					     : strlen(text) > LONGEST_LINE_BYTES
						     ? "<td class=\"name long\""
						     : "<td class=\"name\"");
			if (tc_kind_is_number(is->kind) &&
			    !tc_table_cell_is_absent(sheet->table, row, field->column)) {
				tc_write(sheet->out, " data-value=\"");
				tc_write_csv_value(sheet->out, is->kind, cell);
				tc_write_char(sheet->out, '"');
			}
			tc_write_markup(sheet->out, ">{}</td>", text);
		}
	}
	tc_write(sheet->out, "</tr>\n");
}

static size_t write_tree(const struct sheet *sheet, size_t row_count)
{
	TC_DEFER(tc_frame_tree_deinit) struct tc_frame_tree tree;
	TC_FREED bool *kept = tc_alloc(sheet->table->rows.count + 1, sizeof *kept);
	size_t shown = 0;

	if (row_count > 1 && row_count < sheet->table->rows.count)
		mark_tops_of_tree(sheet, kept);
	tc_frame_tree_of_rows(&tree, sheet->table, row_count, kept);
	for (const struct tc_frame_node *node = tree.root->child; node;
	     node = tc_frame_node_next(node, true)) {
		tc_write_format(
			sheet->out,
			"<tr data-depth=\"%zu\"><td class=\"name node\" style=\"--depth:%zu\">%s",
			node->depth - 1, node->depth - 1,
			node->child ? "<button aria-expanded=\"true\" aria-label=\"Fold\"></button>"
				    : "");
		tc_write_markup(sheet->out, "{}</td>", node->frame.name);
		write_cells(sheet, node->row);
		shown += node->row != NULL;
	}
	return shown;
}

size_t tc_sheet_write(struct tc_writer *out, const struct tc_table *table, size_t most_rows)
{
	struct sheet sheet = { out, table,
			       table->view == TC_VIEW_TREE ? tc_table_find_stack(table)
							   : TC_NO_COLUMN };
	size_t shown = TC_MIN(most_rows, table->rows.count);

	if (sheet.path == TC_NO_COLUMN)
		choose_rows(&sheet, shown);
	choose_fields(&sheet);
	tc_write_format(out, "<div class=\"sheet\" tabindex=\"0\" data-rows=\"%zu\"%s><table>\n",
			table->rows.count, shown < table->rows.count ? " data-cut" : "");
	write_head(&sheet);
	tc_write(out, "<tbody>\n");
	shown = sheet.path == TC_NO_COLUMN ? sheet.rows.count : write_tree(&sheet, shown);
	tc_vec_for(row, &sheet.rows) {
		tc_write(out, "<tr>");
		write_cells(&sheet, *row);
	}
	tc_write(out, "</tbody></table></div>\n");
	free(sheet.fields.at);
	free(sheet.rows.at);
	return shown;
}
