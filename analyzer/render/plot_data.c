#include "render/plot_data.h"

#include "base/map.h"
#include "render/markup.h"
#include "render/plot.h"
#include "table/words.h"

static void open_figure(struct tc_writer *out, const struct tc_table *table,
			const struct tc_time_axis *time)
{
	tc_write_format(out,
			"<figure class=\"plot %s\" data-start-ns=\"%" PRId64
			"\" data-column-ns=\"%" PRId64 "\" data-columns=\"%zu\"",
			tc_view_names[table->view], time->start_ns, time->column_ns, time->columns);
}

static void write_number(struct tc_writer *out, int64_t number)
{
	tc_write_csv_value(out, TC_KIND_INT, (union tc_value){ .i = number });
	tc_write_char(out, ' ');
}

static bool open_heatmap(struct tc_writer *out, const struct tc_table *table, size_t most_columns)
{
	TC_DEFER(tc_heatmap_deinit) struct tc_heatmap map;

	/* With room for every band, each cell is one. */
	if (!tc_heatmap_init(&map, table, most_columns, TC_BANDS + 1, TC_MAX_SHADES))
		return false;
	open_figure(out, table, &map.time);
	tc_write_format(out, " data-unit=\"%s\" data-floor=\"%d\" data-rough=\"%d\" data-edges=\"",
			tc_kind_names[map.unit], map.scale.has_floor, map.rough);
	for (size_t i = 0; i <= map.scale.cells - map.scale.has_floor; i++)
		write_number(out, tc_band_edge(map.scale.first_step + (int32_t)i));
	tc_write(out, "\" data-cells=\"");
	for (size_t i = 0; i < map.scale.cells * map.time.columns; i++) {
		if (!map.counts[i])
			continue;
		write_number(out, (int64_t)i);
		write_number(out, map.counts[i]);
	}
	tc_write(out, "\">\n");
	return true;
}

static bool open_series(struct tc_writer *out, const struct tc_table *table, size_t most_columns)
{
	TC_DEFER(tc_line_chart_deinit) struct tc_line_chart chart;

	if (!tc_line_chart_init(&chart, table, most_columns, TC_MAX_LINES))
		return false;
	open_figure(out, table, &chart.time);
	tc_write(out, "><template>");
	tc_vec_for(line, &chart.lines) {
		tc_write_markup(out, "<i data-kind=\"{}\" data-points=\"",
				tc_kind_names[(*line)->kind]);
		for (size_t stop = 0; stop < 2 * chart.time.columns; stop++)
			write_number(out, tc_line_stop(*line, stop));
		tc_write_markup(out, "\">{}</i>\n", (*line)->name);
	}
	tc_write(out, "</template>\n");
	if (chart.hidden_lines)
		tc_write_markup(out, "<figcaption class=\"aside\">Not drawn: {}.</figcaption>\n",
				tc_words_count(table->pool, chart.hidden_lines, "lower line"));
	return true;
}

bool tc_plot_data_open(struct tc_writer *out, const struct tc_table *table, size_t most_columns)
{
	return table->view == TC_VIEW_HEATMAP ? open_heatmap(out, table, most_columns)
					      : open_series(out, table, most_columns);
}

/* Each text is written once, and referred to by its place. */
struct text_list {
	struct tc_writer elements;
	struct tc_map places; /* by the pool's text, from 1 */
	struct tc_arena arena;
	int64_t count;
};

static int64_t place_of(struct text_list *list, const char *text)
{
	const uint64_t key = (uintptr_t)text;
	int64_t *place = tc_map_ensure(&list->places, &key, &list->arena, sizeof *place);

	if (!*place) {
		*place = ++list->count;
		tc_write_markup(&list->elements, "<i>{}</i>", text);
	}
	return *place - 1;
}

void tc_plot_data_write_sample(struct tc_writer *out, const struct tc_table *heatmap,
			       const struct tc_table *sample, size_t most_operations)
{
	const size_t start = tc_plot_column(sample, "start_ns"),
		     value = tc_plot_column(sample, "value");
	const size_t tid = tc_plot_column(sample, "tid"), comm = tc_table_find(sample, "comm");
	const size_t in = tc_table_find(sample, "in");
	const struct tc_table_fact *offered = tc_table_fact(sample, "offered");
	/* --sort may have changed its order, which says what to keep. */
	TC_AUTO(tc_table) struct tc_table *table = tc_table_gather(sample, TC_ROWS_MEASURED);
	TC_AUTO(tc_error) struct tc_error *err = tc_table_finish(table, NULL);
	struct text_list texts = { 0 };
	struct tc_time_axis time;

	if (err || !offered ||
	    TC_MAX(TC_MAX(start, value), TC_MAX(tid, TC_MAX(comm, in))) == TC_NO_COLUMN ||
	    !tc_time_axis_fit(&time, heatmap, 1))
		return;
	tc_map_init(&texts.places, 1);
	tc_write_format(
		out, "<template class=\"sample\" data-offered=\"%" PRId64 "\" data-operations=\"",
		offered->value);
	for (size_t i = 0; i < table->rows.count && i < most_operations; i++) {
		const union tc_value *row = table->rows.at[i];
		const int64_t id = tc_table_cell(table, row, tid).i;
		const char *task = tc_table_human(table, row, comm);

		if (id >= 0)
			task = tc_pool_format(table->pool, "%s%s(tid %" PRId64 ")", task,
					      *task ? " " : "", id);
		write_number(out, (int64_t)(tc_table_cell(table, row, start).u -
					    (uint64_t)time.start_ns));
		write_number(out, tc_table_cell(table, row, value).i);
		write_number(out, place_of(&texts, task));
		write_number(out, place_of(&texts, tc_table_human(table, row, in)));
	}
	tc_write_format(out, "\">%s</template>\n", tc_writer_text(&texts.elements));
	tc_writer_deinit(&texts.elements);
	tc_map_deinit(&texts.places);
	tc_arena_deinit(&texts.arena);
}
