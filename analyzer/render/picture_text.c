/* Heatmaps and charts in the terminal. Shape carries the meaning, and colour only adds to it. */
#include "render/bars.h"
#include "render/picture.h"
#include "render/plot.h"
#include "table/words.h"

#include <math.h>

#define LABEL_CELLS 10
#define MARGIN_CELLS (LABEL_CELLS + 2)
#define WIDEST_PLOT 160
#define HEATMAP_LINES 18
#define SHADES 5
#define CELLS_PER_TICK 11
#define FIRST_CHART_LINES 8
#define LATER_CHART_LINES 3
#define DEFAULT_CHARTS 5

struct canvas {
	const struct tc_screen *screen;
	struct tc_pool *pool;
	size_t room;	/* for the plot */
	size_t stretch; /* cells to a column */
};

static void write_margin(const struct canvas *canvas, const char *label)
{
	const struct tc_screen *screen = canvas->screen;
	const char *const ticks[2][2] = { { "|", "+" }, { "│", "┤" } };

	tc_screen_style(screen, TC_STYLE_DIM);
	tc_write_format(screen->out, "%*s %s", LABEL_CELLS, label,
			ticks[screen->utf8][*label != '\0']);
	tc_screen_style(screen, TC_STYLE_PLAIN);
}

static void write_time_axis(const struct canvas *canvas, const struct tc_time_axis *time)
{
	const struct tc_screen *screen = canvas->screen;
	const size_t cells = time->columns * canvas->stretch;
	const double cell_ns = (double)time->column_ns / (double)canvas->stretch;
	const double tick_ns = tc_round_step(TC_KIND_DURATION, cell_ns * CELLS_PER_TICK);
	TC_DEFER(tc_writer_deinit) struct tc_writer labels = { 0 };

	tc_screen_style(screen, TC_STYLE_DIM);
	tc_write_format(screen->out, "%*s", MARGIN_CELLS - 1, "");
	tc_write(screen->out, screen->utf8 ? "└" : "+");
	for (size_t cell = 0, tick = 0; cell < cells; cell++) {
		const double at_ns = (double)tick * tick_ns;

		if ((size_t)(at_ns / cell_ns) > cell) {
			tc_write(screen->out, screen->utf8 ? "─" : "-");
			continue;
		}
		const char *label =
			tick++ ? tc_words_round(canvas->pool, TC_KIND_DURATION, (int64_t)at_ns)
			       : "0";

		tc_write(screen->out, screen->utf8 ? "┬" : "+");
		if (cell + strlen(label) <= canvas->room)
			tc_write_format(&labels, "%*s%s",
					(int)(cell - tc_writer_held_bytes(&labels)), "", label);
	}
	tc_write_format(screen->out, "\n%*s%s", MARGIN_CELLS, "", tc_writer_text(&labels));
	tc_screen_style(screen, TC_STYLE_PLAIN);
	tc_write_char(screen->out, '\n');
}

static void write_footnote(const struct canvas *canvas, const char *text)
{
	tc_screen_pad(canvas->screen, MARGIN_CELLS);
	tc_screen_wrap(canvas->screen, text, MARGIN_CELLS, MARGIN_CELLS);
}

static void write_shade(const struct tc_screen *screen, size_t shade, size_t cells)
{
	static const char *const marks[2][SHADES] = { { ".", ":", "+", "*", "#" },
						      { "•", "░", "▒", "▓", "█" } };
	static const char *const colours[SHADES] = { "\033[38;5;39m", "\033[38;5;44m",
						     "\033[38;5;178m", "\033[38;5;208m",
						     "\033[38;5;196m" };

	if (screen->colour)
		tc_write(screen->out, colours[shade]);
	tc_write_repeat(screen->out, marks[screen->utf8][shade], cells);
	tc_screen_style(screen, TC_STYLE_PLAIN);
}

static void write_legend(const struct canvas *canvas, const struct tc_heatmap *map)
{
	const struct tc_screen *screen = canvas->screen;
	size_t used = strlen("count");

	tc_write_format(screen->out, "%*scount", MARGIN_CELLS, "");
	for (size_t shade = 0; shade < map->shade_count; shade++) {
		const char *label = tc_heatmap_shade_label(map, canvas->pool, shade);

		if (used + strlen(label) + 4 > canvas->room) {
			tc_write_format(screen->out, "\n%*s", MARGIN_CELLS - 2, "");
			used = 0;
		}
		tc_screen_pad(screen, 2);
		write_shade(screen, shade, 1);
		tc_write_format(screen->out, " %s", label);
		used += strlen(label) + 4;
	}
	tc_write_char(screen->out, '\n');
}

static bool write_heatmap(struct canvas *canvas, const struct tc_table *table)
{
	TC_DEFER(tc_heatmap_deinit) struct tc_heatmap map;

	if (!tc_heatmap_init(&map, table, canvas->room, HEATMAP_LINES, SHADES))
		return false;
	canvas->stretch = canvas->room / map.time.columns;
	for (size_t cell = map.scale.cells; cell--;) {
		const int64_t *counts = &map.counts[cell * map.time.columns];
		const char *label = tc_scale_label(&map.scale, canvas->pool, map.unit, cell);
		size_t blank = 0;

		if (!*label && cell + 1 == map.scale.cells)
			label = tc_pool_format(
				canvas->pool, ">%s",
				tc_scale_edge(&map.scale, canvas->pool, map.unit, cell));
		write_margin(canvas, label);
		for (size_t i = 0; i < map.time.columns; i++) {
			if (!counts[i]) {
				blank += canvas->stretch;
				continue;
			}
			tc_screen_pad(canvas->screen, blank);
			write_shade(canvas->screen, tc_heatmap_shade(&map, counts[i]),
				    canvas->stretch);
			blank = 0;
		}
		tc_write_char(canvas->screen->out, '\n');
	}
	write_time_axis(canvas, &map.time);
	write_footnote(canvas, tc_time_axis_caption(&map.time, canvas->pool));
	write_legend(canvas, &map);
	return true;
}

/* In eighths of a line. Anything above the floor gets at least one. */
static size_t height_of(const struct tc_line *line, size_t column, size_t lines)
{
	const double range = fmax((double)line->most - (double)line->least, 1);

	return (size_t)ceil(((double)line->points[column].most - (double)line->least) / range * 8 *
			    (double)lines);
}

static void write_area(const struct canvas *canvas, const struct tc_line *line, size_t columns,
		       size_t lines)
{
	const struct tc_screen *screen = canvas->screen;

	tc_screen_pad(screen, MARGIN_CELLS);
	tc_screen_put(screen, line->name, tc_screen_room(screen, MARGIN_CELLS));
	tc_write_char(screen->out, '\n');
	for (size_t level = lines; level--;) {
		const int64_t edge = level ? line->most : line->least;
		size_t end = columns;

		write_margin(canvas, level && level + 1 < lines
					     ? ""
					     : tc_words_number(canvas->pool, line->kind, edge));
		while (end && height_of(line, end - 1, lines) <= 8 * level)
			end--;
		tc_screen_style(screen, TC_STYLE_ACCENT);
		for (size_t i = 0; i < end; i++) {
			const size_t height = height_of(line, i, lines);
			const size_t eighths =
				height > 8 * level ? TC_MIN(height - 8 * level, 8) : 0;

			tc_write_repeat(screen->out, tc_bars_block(screen, eighths),
					canvas->stretch);
		}
		tc_screen_style(screen, TC_STYLE_PLAIN);
		tc_write_char(screen->out, '\n');
	}
}

/* Lines cannot cross legibly in text, so each gets its own scale over one time axis. */
static bool write_chart(struct canvas *canvas, const struct tc_table *table, size_t most_lines)
{
	TC_DEFER(tc_line_chart_deinit) struct tc_line_chart chart;

	if (!tc_line_chart_init(&chart, table, canvas->room,
				most_lines ? most_lines : DEFAULT_CHARTS))
		return false;
	canvas->stretch = canvas->room / chart.time.columns;
	for (size_t i = 0; i < chart.lines.count; i++) {
		if (i)
			tc_write_char(canvas->screen->out, '\n');
		write_area(canvas, chart.lines.at[i], chart.time.columns,
			   i ? LATER_CHART_LINES : FIRST_CHART_LINES);
	}
	write_time_axis(canvas, &chart.time);
	write_footnote(canvas, tc_time_axis_caption(&chart.time, canvas->pool));
	if (chart.hidden_lines)
		write_footnote(canvas,
			       tc_pool_format(canvas->pool, "...and %s (-n)",
					      tc_words_count(canvas->pool, chart.hidden_lines,
							     "more line")));
	return true;
}

bool tc_picture_write_text(const struct tc_screen *screen, const struct tc_table *table,
			   size_t most_lines)
{
	struct canvas canvas = { screen, table->pool,
				 TC_MIN(screen->width - MARGIN_CELLS, WIDEST_PLOT) };

	return table->view == TC_VIEW_HEATMAP ? write_heatmap(&canvas, table)
					      : write_chart(&canvas, table, most_lines);
}
