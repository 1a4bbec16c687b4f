#include "render/plot.h"

#include "table/words.h"

#include <math.h>
#include <tracecat/map.h>

double tc_round_step(enum tc_kind kind, double least)
{
	least = fmax(least, 1);
	if (kind == TC_KIND_BYTES)
		return exp2(ceil(log2(least)));
	const double power = pow(10, floor(log10(least))), digit = least / power;

	return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

size_t tc_plot_column(const struct tc_table *table, const char *name)
{
	const size_t column = tc_table_find(table, name);

	return column != TC_NO_COLUMN && tc_kind_is_number(table->columns.at[column].is.kind)
		       ? column
		       : TC_NO_COLUMN;
}

bool tc_time_axis_fit(struct tc_time_axis *axis, const struct tc_table *table, size_t most_columns)
{
	const int64_t step_ns = TC_MAX(tc_table_fact_value(table, "step_ns"), 1);
	int64_t first = INT64_MAX, last = INT64_MIN, span_ns;

	axis->source = tc_plot_column(table, "time_ns");
	if (axis->source == TC_NO_COLUMN || !table->rows.count)
		return false;
	tc_vec_for(row, &table->rows) {
		const int64_t time_ns = tc_table_cell(table, *row, axis->source).i;

		first = TC_MIN(first, time_ns);
		last = TC_MAX(last, time_ns);
	}
	/* Times that no clock gives could overflow the sums that label the axis. */
	if (first < 0 || last > INT64_MAX / 2 || step_ns > INT64_MAX / 8)
		return false;
	span_ns = last - first;
	axis->start_ns = first;
	axis->step_ns = step_ns;
	axis->column_ns = step_ns * (span_ns / step_ns / (int64_t)most_columns + 1);
	axis->columns = (size_t)(span_ns / axis->column_ns) + 1;
	return true;
}

const char *tc_time_axis_caption(const struct tc_time_axis *axis, struct tc_pool *pool)
{
	return tc_pool_format(pool, "time from %s, in steps of %s",
			      tc_words_number(pool, TC_KIND_TIME, axis->start_ns),
			      tc_words_number(pool, TC_KIND_DURATION, axis->column_ns));
}

static size_t column_of(const struct tc_time_axis *axis, const struct tc_table *table,
			const union tc_value *row)
{
	return (size_t)((tc_table_cell(table, row, axis->source).i - axis->start_ns) /
			axis->column_ns);
}

static void choose_shades(struct tc_heatmap *map, int64_t most, size_t most_shades)
{
	int64_t limit = 0;

	/* The first is for a count of 1 alone. */
	for (size_t i = 0; limit < most; i++) {
		const double even = pow((double)most, (double)i / (double)(most_shades - 1));

		limit = i + 1 == most_shades ? most : TC_MAX(limit + 1, llround(even));
		map->shade_limits[map->shade_count++] = limit;
	}
}

/* Release 0.1 saved other bands, and recordings of different lengths have different steps. */
static bool straddles_cells(const struct tc_heatmap *map, const struct tc_table *table,
			    const union tc_value *row, size_t value_column)
{
	const int64_t value = tc_table_cell(table, row, value_column).i;
	const int64_t since_ns = tc_table_cell(table, row, map->time.source).i - map->time.start_ns;

	return since_ns % map->time.step_ns ||
	       (value > 0 && value != tc_band_middle(tc_band_of(value)));
}

bool tc_heatmap_init(struct tc_heatmap *map, const struct tc_table *table, size_t most_columns,
		     size_t most_cells, size_t most_shades)
{
	const size_t value = tc_plot_column(table, "value"), count = tc_plot_column(table, "count");
	int64_t most = 0;

	*map = (struct tc_heatmap){ .scale.banded = true };
	if (value == TC_NO_COLUMN || count == TC_NO_COLUMN ||
	    !tc_time_axis_fit(&map->time, table, most_columns))
		return false;
	map->unit = table->columns.at[value].is.kind;
	tc_vec_for(row, &table->rows)
		if (tc_table_cell(table, *row, count).i > 0)
			tc_scale_see(&map->scale, tc_table_cell(table, *row, value).i);
	tc_scale_fit(&map->scale, most_cells, TC_BANDS_PER_DECADE);
	map->counts = tc_alloc(map->scale.cells * map->time.columns, sizeof *map->counts);
	tc_vec_for(row, &table->rows) {
		const int64_t more = tc_table_cell(table, *row, count).i;
		const size_t cell = tc_scale_cell(&map->scale, tc_table_cell(table, *row, value).i);
		int64_t *sum =
			&map->counts[cell * map->time.columns + column_of(&map->time, table, *row)];

		if (more < 0 || __builtin_add_overflow(map->total, more, &map->total))
			return false;
		*sum += more;
		map->rough |= straddles_cells(map, table, *row, value);
		most = TC_MAX(most, *sum);
	}
	choose_shades(map, most, most_shades);
	return most > 0;
}

void tc_heatmap_deinit(struct tc_heatmap *map)
{
	free(map->counts);
}

size_t tc_heatmap_shade(const struct tc_heatmap *map, int64_t count)
{
	size_t shade = 0;

	while (count > map->shade_limits[shade])
		shade++;
	return shade;
}

const char *tc_heatmap_shade_label(const struct tc_heatmap *map, struct tc_pool *pool, size_t shade)
{
	const int64_t low = shade ? map->shade_limits[shade - 1] + 1 : 1,
		      high = map->shade_limits[shade];
	const char *from = tc_words_number(pool, TC_KIND_COUNT, low);

	return low == high ? from
			   : tc_pool_format(pool, "%s-%s", from,
					    tc_words_number(pool, TC_KIND_COUNT, high));
}

static bool is_plotted(const struct tc_line_chart *chart, const struct tc_table *table,
		       size_t column)
{
	const struct tc_column *is = &table->columns.at[column].is;

	return column != chart->time.source && tc_kind_is_number(is->kind) &&
	       is->show != TC_SHOW_NEVER &&
	       (is->role != TC_ROLE_KEY || column > chart->time.source);
}

static const char *line_name(const struct tc_line_chart *chart, const struct tc_table *table,
			     const union tc_value *row, size_t column)
{
	const char *name = NULL;
	size_t plotted = 0;

	for (size_t i = 0; i < table->columns.count; i++) {
		plotted += is_plotted(chart, table, i);
		if (i == chart->time.source || is_plotted(chart, table, i) ||
		    table->columns.at[i].is.role != TC_ROLE_KEY)
			continue;
		const char *key = tc_table_human(table, row, i);

		name = name ? tc_pool_format(table->pool, "%s %s", name, key) : key;
	}
	if (!name)
		return tc_words_heading(table, column);
	return plotted == 1 ? name
			    : tc_pool_format(table->pool, "%s %s", name,
					     tc_words_heading(table, column));
}

static void add_point(struct tc_point *point, int64_t value)
{
	if (!point->known)
		*point = (struct tc_point){ value, value, value, true };
	point->least = TC_MIN(point->least, value);
	point->most = TC_MAX(point->most, value);
	point->last = value;
}

/* Finds the lines and their ranges, and fills those that have points. Rows are in time order. */
static void trace_lines(struct tc_line_chart *chart, const struct tc_table *table,
			struct tc_map *by_name)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		if (!is_plotted(chart, table, i))
			continue;
		tc_vec_for(row, &table->rows) {
			const char *name = line_name(chart, table, *row, i);
			const uint64_t key = (uintptr_t)name;
			const int64_t value = tc_table_cell(table, *row, i).i;
			struct tc_line *line =
				tc_map_ensure(by_name, &key, &chart->arena, sizeof *line);
			if (!line->name) {
				*line = (struct tc_line){ name, table->columns.at[i].is.kind,
							  .order = chart->lines.count };
				tc_vec_push(&chart->lines, line);
			}
			line->least = TC_MIN(line->least, value);
			line->most = TC_MAX(line->most, value);
			if (line->points)
				add_point(&line->points[column_of(&chart->time, table, *row)],
					  value);
		}
	}
}

static int by_height(const void *left, const void *right)
{
	const struct tc_line *a = *(struct tc_line *const *)left,
			     *b = *(struct tc_line *const *)right;

	return a->most != b->most ? TC_COMPARE(b->most, a->most) : TC_COMPARE(a->order, b->order);
}

bool tc_line_chart_init(struct tc_line_chart *chart, const struct tc_table *table,
			size_t most_columns, size_t most_lines)
{
	TC_DEFER(tc_map_deinit) struct tc_map by_name = { 0 };

	*chart = (struct tc_line_chart){ 0 };
	if (!tc_time_axis_fit(&chart->time, table, most_columns))
		return false;
	tc_map_init(&by_name, 1);
	trace_lines(chart, table, &by_name);
	tc_vec_sort(&chart->lines, by_height);
	chart->hidden_lines = chart->lines.count - TC_MIN(chart->lines.count, most_lines);
	chart->lines.count -= chart->hidden_lines;
	tc_vec_for(line, &chart->lines)
		(*line)->points = tc_arena_alloc(&chart->arena,
						 chart->time.columns * sizeof(struct tc_point));
	trace_lines(chart, table, &by_name);
	tc_vec_for(line, &chart->lines)
		for (size_t i = 1; i < chart->time.columns; i++)
			if (!(*line)->points[i].known)
				add_point(&(*line)->points[i], (*line)->points[i - 1].last);
	return chart->lines.count > 0;
}

int64_t tc_line_stop(const struct tc_line *line, size_t stop)
{
	const struct tc_point *point = &line->points[stop / 2];
	const bool rises = stop < 2 || point->last >= point[-1].last;

	return rises == stop % 2 ? point->most : point->least;
}

void tc_line_chart_deinit(struct tc_line_chart *chart)
{
	free(chart->lines.at);
	tc_arena_deinit(&chart->arena);
}
