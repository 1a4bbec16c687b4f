#include "render/sheet.h"

#include "render/frames.h"
#include "render/markup.h"
#include "render/scale.h"
#include "table/words.h"

#define HISTOGRAM_CELLS 44
#define HISTOGRAM_WIDTH_PX 220
#define HISTOGRAM_HEIGHT_PX 18
#define PX_PER_LABEL 42
#define DEEPEST_STACK 64
#define SUMMARY_FRAMES 4

struct field {
	size_t column;
	struct tc_scale scale; /* of a histogram */
};

struct sheet {
	struct tc_writer *out;
	const struct tc_table *table;
	size_t path; /* the column of a tree's paths, or TC_NO_COLUMN */
	TC_VEC(struct field) fields;
};

static bool is_numeric(const struct tc_column *column)
{
	return tc_kind_is_number(column->kind) && !column->labels;
}

static void choose_fields(struct sheet *sheet)
{
	const struct tc_table *table = sheet->table;

	for (size_t i = 0; i < table->columns.count; i++) {
		struct field field = { i };

		if (!tc_column_is_shown(table, i, table->rows.count) || i == sheet->path ||
		    (sheet->path != TC_NO_COLUMN && tc_column_is_root_frame(table, i)))
			continue;
		if (table->columns.at[i].is.kind == TC_KIND_HIST) {
			tc_vec_for(row, &table->rows)
				tc_scale_see_histogram(&field.scale,
						       tc_table_cell(table, *row, i).hist);
			tc_scale_fit(&field.scale, HISTOGRAM_CELLS, 10);
		}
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
		tc_write_markup(sheet->out, heading, "name",
				tc_words_heading(sheet->table, sheet->path));
	tc_vec_for(field, &sheet->fields) {
		const struct tc_column *is = &sheet->table->columns.at[field->column].is;

		if (is->kind == TC_KIND_HIST)
			write_axis(sheet, field);
		else
			tc_write_markup(sheet->out, heading,
					!is_numeric(is)		      ? "name"
					: is->show == TC_SHOW_IF_WIDE ? "number extra"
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

static void write_stack(const struct sheet *sheet, const struct tc_stack *stack)
{
	struct tc_writer *out = sheet->out;

	if (stack->depth < 2) {
		tc_write_markup(out, "<td class=\"stack\">{}</td>",
				stack->depth ? stack->frames[0] : "");
		return;
	}
	/* Stacks that enter the kernel differ most in who called it. */
	const uint32_t first = stack->kernel_frames < stack->depth ? stack->kernel_frames : 0;

	tc_write_markup(out, "<td class=\"stack\"><details><summary><i>{}</i>{}<i>",
			first ? "… ‹ " : "", stack->frames[first]);
	for (uint32_t i = first + 1; i < stack->depth && i < first + SUMMARY_FRAMES; i++)
		tc_write_markup(out, " ‹ {}", stack->frames[i]);
	tc_write(out, "</i></summary>");
	for (uint32_t i = 0; i < stack->depth && i < DEEPEST_STACK; i++)
		tc_write_markup(out, "{}<br>", stack->frames[i]);
	if (stack->depth > DEEPEST_STACK)
		tc_write_markup(out, "<i>and {}</i>",
				tc_words_count(sheet->table->pool, stack->depth - DEEPEST_STACK,
					       "more frame"));
	tc_write(out, "</details></td>");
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
			write_stack(sheet, cell.stack);
		} else {
			tc_write(sheet->out, is_numeric(is) ? "<td" : "<td class=\"name\"");
			if (tc_kind_is_number(is->kind)) {
				tc_write(sheet->out, " data-value=\"");
				tc_write_csv_value(sheet->out, is->kind, cell);
				tc_write_char(sheet->out, '"');
			}
			tc_write_markup(sheet->out, ">{}</td>",
					tc_words_cell(sheet->table, row, field->column));
		}
	}
	tc_write(sheet->out, "</tr>\n");
}

static size_t write_tree(const struct sheet *sheet, size_t row_count)
{
	TC_DEFER(tc_frame_tree_deinit) struct tc_frame_tree tree;
	size_t shown = 0;

	tc_frame_tree_of_rows(&tree, sheet->table, row_count);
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

	choose_fields(&sheet);
	tc_write(out, "<div class=\"sheet\"><table>\n");
	write_head(&sheet);
	tc_write(out, "<tbody>\n");
	if (sheet.path != TC_NO_COLUMN) {
		shown = write_tree(&sheet, shown);
	} else {
		for (size_t i = 0; i < shown; i++) {
			tc_write(out, "<tr>");
			write_cells(&sheet, table->rows.at[i]);
		}
	}
	tc_write(out, "</tbody></table></div>\n");
	free(sheet.fields.at);
	return shown;
}
