/* Heatmaps and charts in SVG. Neither needs a script. */
#include "render/markup.h"
#include "render/picture.h"
#include "render/plot.h"
#include "render/plot_data.h"
#include "table/words.h"

#include <math.h>

#define WIDTH_PX 1200
#define LEFT_PX 84
#define PLOT_WIDTH_PX 1090
#define PLOT_HEIGHT_PX 300
#define TITLE_PX 40
#define PADDING_PX 14
#define AXIS_PX 46
#define LEGEND_LINE_PX 20
#define LEGEND_COLUMNS 3
#define LEGEND_NAME_BYTES 40
#define PX_PER_TICK 90
#define VALUE_TICKS 6
#define FILE_COLUMNS 220
#define STILL_COLUMNS 24
#define HEATMAP_CELLS 50

static const char *const shades[TC_MAX_SHADES] = { "#3b8fd4", "#7cc4c0", "#c5dd8f", "#fbd66a",
						   "#f9a23f", "#e8602c", "#b91f2e", "#65102f" };
static const char *const inks[TC_MAX_LINES] = { "#1f6fb5", "#e06c00", "#2a9151", "#c9303b",
						"#8156b8", "#8a5a44", "#d15fa8", "#0f9ba8" };

struct svg_canvas {
	struct tc_writer *out;
	struct tc_pool *pool;
	int top_px; /* of what is drawn next */
};

static void write_label(const struct svg_canvas *canvas, const char *style, double x_px,
			double y_px, const char *text)
{
	tc_write_format(canvas->out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", style, x_px,
			y_px);
	tc_write_markup(canvas->out, "{}</text>\n", text);
}

/* `height` runs from 0 at the foot of the plot to 1 at its top. */
static double y_at(const struct svg_canvas *canvas, double height)
{
	return canvas->top_px + PLOT_HEIGHT_PX * (1 - height);
}

static double x_at(const struct tc_time_axis *time, double column)
{
	return LEFT_PX + PLOT_WIDTH_PX * column / (double)time->columns;
}

static void write_level(const struct svg_canvas *canvas, double height, const char *label)
{
	tc_write_format(canvas->out, "<path class=\"grid\" d=\"M%d %.1fh%d\"/>", LEFT_PX,
			y_at(canvas, height), PLOT_WIDTH_PX);
	write_label(canvas, "axis end", LEFT_PX - 8, y_at(canvas, height) + 4, label);
}

/* Ends the plot, and moves below it. */
static void write_axes(struct svg_canvas *canvas, const struct tc_time_axis *time,
		       const char *upward)
{
	const double span_ns = (double)time->column_ns * (double)time->columns;
	const double tick_ns =
		tc_round_step(TC_KIND_DURATION, span_ns * PX_PER_TICK / PLOT_WIDTH_PX);
	const int foot_px = canvas->top_px + PLOT_HEIGHT_PX;

	tc_write_format(canvas->out, "<path class=\"edge\" d=\"M%d %dV%dh%d\"/>\n", LEFT_PX,
			canvas->top_px, foot_px, PLOT_WIDTH_PX);
	for (int tick = 0; tick * tick_ns <= span_ns; tick++) {
		const double x_px = x_at(time, tick * tick_ns / (double)time->column_ns);

		tc_write_format(canvas->out, "<path class=\"edge\" d=\"M%.1f %dv5\"/>", x_px,
				foot_px);
		write_label(canvas, "axis middle", x_px, foot_px + 18,
			    tick ? tc_words_round(canvas->pool, TC_KIND_DURATION,
						  (int64_t)(tick * tick_ns))
				 : "0");
	}
	write_label(canvas, "axis middle", LEFT_PX + PLOT_WIDTH_PX / 2.0, foot_px + 37,
		    tc_time_axis_caption(time, canvas->pool));
	tc_write(canvas->out, "<g transform=\"rotate(-90)\">");
	write_label(canvas, "axis middle", -y_at(canvas, 0.5), 18, upward);
	tc_write(canvas->out, "</g>\n");
	canvas->top_px = foot_px + AXIS_PX;
}

static void write_key(const struct svg_canvas *canvas, int x_px, const char *colour,
		      const char *label)
{
	tc_write_format(canvas->out,
			"<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" rx=\"2\" fill=\"%s\"/>",
			x_px, canvas->top_px + 4, colour);
	write_label(canvas, "key", x_px + 17, canvas->top_px + 14, label);
}

static const char *quantity(enum tc_kind kind)
{
	return kind == TC_KIND_DURATION ? "duration" : kind == TC_KIND_BYTES ? "bytes" : "value";
}

/* Opens a rectangle and its tooltip, which starts with the column's time. */
static void open_box(const struct svg_canvas *canvas, const struct tc_time_axis *time,
		     size_t column, double top, double height)
{
	const int64_t offset_ns = (int64_t)column * time->column_ns;

	tc_write_format(canvas->out, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\">",
			x_at(time, (double)column), y_at(canvas, top), x_at(time, 1) - LEFT_PX,
			PLOT_HEIGHT_PX * height);
	tc_write_markup(canvas->out, "<title>at {} (+{})",
			tc_words_number(canvas->pool, TC_KIND_TIME, time->start_ns + offset_ns),
			tc_words_number(canvas->pool, TC_KIND_DURATION, offset_ns));
}

static void write_cell(const struct svg_canvas *canvas, const struct tc_heatmap *map, size_t index)
{
	const size_t cell = index / map->time.columns;
	const double height = 1 / (double)map->scale.cells;

	open_box(canvas, &map->time, index % map->time.columns, (double)(cell + 1) * height,
		 height);
	tc_write_markup(canvas->out, "\n{}{} of ", map->rough ? "about " : "",
			tc_words_number(canvas->pool, TC_KIND_COUNT, map->counts[index]));
	if (cell || !map->scale.has_floor)
		tc_write_markup(canvas->out, "{} to {}",
				tc_scale_edge(&map->scale, canvas->pool, map->unit, cell),
				tc_scale_edge(&map->scale, canvas->pool, map->unit, cell + 1));
	else
		tc_write(canvas->out, "0 or less");
	tc_write(canvas->out, "</title></rect>\n");
}

static bool write_heatmap(struct svg_canvas *canvas, const struct tc_table *table,
			  size_t most_columns)
{
	TC_DEFER(tc_heatmap_deinit) struct tc_heatmap map;
	int x_px = LEFT_PX + 44;

	if (!tc_heatmap_init(&map, table, most_columns, HEATMAP_CELLS, TC_MAX_SHADES))
		return false;
	for (size_t cell = 0; cell < map.scale.cells; cell++) {
		const char *label = tc_scale_label(&map.scale, canvas->pool, map.unit, cell);

		/* The floor's label would run into the one above it. */
		if (*label && !(map.scale.has_floor && cell == 1))
			write_level(canvas, (double)cell / (double)map.scale.cells, label);
	}
	if (map.scale.cells < 2 * (size_t)map.scale.per_decade)
		write_level(canvas, 1,
			    tc_scale_edge(&map.scale, canvas->pool, map.unit, map.scale.cells));
	for (size_t shade = 0; shade < map.shade_count; shade++) {
		tc_write_format(canvas->out, "<g class=\"cells\" fill=\"%s\">\n", shades[shade]);
		for (size_t i = 0; i < map.scale.cells * map.time.columns; i++)
			if (map.counts[i] && tc_heatmap_shade(&map, map.counts[i]) == shade)
				write_cell(canvas, &map, i);
		tc_write(canvas->out, "</g>\n");
	}
	write_axes(canvas, &map.time,
		   tc_pool_format(canvas->pool, "%s (log scale)", quantity(map.unit)));
	write_label(canvas, "axis", LEFT_PX, canvas->top_px + 14, "count");
	for (size_t shade = 0; shade < map.shade_count; shade++) {
		const char *label = tc_heatmap_shade_label(&map, canvas->pool, shade);

		write_key(canvas, x_px, shades[shade], label);
		x_px += 34 + 7 * (int)strlen(label);
	}
	canvas->top_px += LEGEND_LINE_PX;
	return true;
}

/* The lines of one kind, which can share an axis. */
struct panel {
	const struct tc_time_axis *time;
	const struct tc_line *lines[TC_COUNT_OF(inks)];
	size_t count;
	double low, high;
};

static void write_line(const struct svg_canvas *canvas, const struct panel *panel, size_t index)
{
	tc_write_format(canvas->out, "<polyline class=\"line\" stroke=\"%s\" points=\"",
			inks[index]);
	for (size_t stop = 0; stop < 2 * panel->time->columns; stop++)
		tc_write_format(canvas->out, "%.1f,%.1f ",
				x_at(panel->time, 0.25 + 0.5 * (double)stop),
				y_at(canvas, ((double)tc_line_stop(panel->lines[index], stop) -
					      panel->low) /
						     (panel->high - panel->low)));
	tc_write(canvas->out, "\"/>\n");
}

static const char *short_name(struct tc_pool *pool, const char *name)
{
	size_t length = strnlen(name, LEGEND_NAME_BYTES);

	if (!name[length])
		return name;
	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	return tc_pool_format(pool, "%.*s…", (int)length, name);
}

static void write_probes(const struct svg_canvas *canvas, const struct panel *panel)
{
	tc_write(canvas->out, "<g class=\"probes\">\n");
	for (size_t column = 0; column < panel->time->columns; column++) {
		open_box(canvas, panel->time, column, 1, 1);
		for (size_t i = 0; i < panel->count; i++) {
			const struct tc_line *line = panel->lines[i];

			tc_write_markup(canvas->out, "\n{}: {}",
					short_name(canvas->pool, line->name),
					tc_words_number(canvas->pool, line->kind,
							line->points[column].most));
		}
		tc_write(canvas->out, "</title></rect>\n");
	}
	tc_write(canvas->out, "</g>\n");
}

static void write_panel(struct svg_canvas *canvas, struct panel *panel)
{
	const enum tc_kind kind = panel->lines[0]->kind;
	const double step = tc_round_step(kind, (panel->high - panel->low) / VALUE_TICKS);
	const int first = (int)floor(panel->low / step),
		  last = (int)fmax(ceil(panel->high / step), first + 1);

	panel->low = first * step;
	panel->high = last * step;
	for (int tick = first; tick <= last; tick++)
		write_level(canvas, (double)(tick - first) / (last - first),
			    tc_words_round(canvas->pool, kind,
					   (int64_t)fmax(-9e18, fmin(tick * step, 9e18))));
	for (size_t i = panel->count; i--;)
		write_line(canvas, panel, i);
	write_probes(canvas, panel);
	write_axes(canvas, panel->time, quantity(kind));
	for (size_t i = 0; i < panel->count; i++) {
		write_key(canvas,
			  LEFT_PX + (int)(i % LEGEND_COLUMNS) * (PLOT_WIDTH_PX / LEGEND_COLUMNS),
			  inks[i], short_name(canvas->pool, panel->lines[i]->name));
		if ((i + 1) % LEGEND_COLUMNS == 0 || i + 1 == panel->count)
			canvas->top_px += LEGEND_LINE_PX;
	}
	canvas->top_px += PADDING_PX;
}

static bool write_chart(struct svg_canvas *canvas, const struct tc_table *table,
			size_t most_columns)
{
	TC_DEFER(tc_line_chart_deinit) struct tc_line_chart chart;

	if (!tc_line_chart_init(&chart, table, most_columns, TC_COUNT_OF(inks)))
		return false;
	for (enum tc_kind kind = 0; tc_kind_is_number(kind); kind++) {
		struct panel panel = { &chart.time };

		tc_vec_for(line, &chart.lines) {
			if ((*line)->kind != kind)
				continue;
			panel.lines[panel.count++] = *line;
			panel.low = fmin(panel.low, (double)(*line)->least);
			panel.high = fmax(panel.high, (double)(*line)->most);
		}
		if (panel.count)
			write_panel(canvas, &panel);
	}
	if (chart.hidden_lines)
		write_label(canvas, "axis", LEFT_PX, canvas->top_px,
			    tc_pool_format(canvas->pool, "Not drawn: %s.",
					   tc_words_count(canvas->pool, chart.hidden_lines,
							  "lower line")));
	return true;
}

static bool write_picture(struct svg_canvas *canvas, const struct tc_table *table,
			  size_t most_columns)
{
	canvas->top_px += PADDING_PX;
	return table->view == TC_VIEW_HEATMAP ? write_heatmap(canvas, table, most_columns)
					      : write_chart(canvas, table, most_columns);
}

bool tc_picture_write_element(struct tc_writer *out, const struct tc_table *table,
			      size_t most_columns)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer body = { 0 };
	struct svg_canvas canvas = { &body, table->pool };

	if (!write_picture(&canvas, table, TC_MIN(most_columns, STILL_COLUMNS)) ||
	    !tc_plot_data_open(out, table, most_columns))
		return false;
	tc_write_format(out,
			"<noscript><div class=\"sheet\"><svg class=\"picture still\" viewBox=\"0 0 "
			"%d %d\">\n",
			WIDTH_PX, canvas.top_px + PADDING_PX);
	tc_writer_move(out, &body);
	tc_write(out, "</svg></div></noscript></figure>\n");
	return true;
}

void tc_render_pictures(struct tc_writer *out, const struct tc_result *result, const char *path)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer body = { 0 };
	struct svg_canvas canvas = { &body, result->pool };

	tc_vec_for(table, &result->tables) {
		if (!(*table)->picture_path || strcmp((*table)->picture_path, path) != 0)
			continue;
		write_label(&canvas, "title", PADDING_PX, canvas.top_px + 28,
			    tc_words_title(*table));
		canvas.top_px += TITLE_PX;
		if (!write_picture(&canvas, *table, FILE_COLUMNS))
			write_label(&canvas, "caption", PADDING_PX, canvas.top_px,
				    "Nothing to show.");
		canvas.top_px += PADDING_PX;
	}
	TC_FREED char *attributes =
		tc_format("class=\"picture\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\"",
			  WIDTH_PX, canvas.top_px, WIDTH_PX, canvas.top_px);

	tc_svg_open(out, attributes);
	tc_writer_move(out, &body);
	tc_write(out, "</svg>\n");
}
