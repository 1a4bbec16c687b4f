/* Heatmaps and series, reduced to as many columns as a picture has room for. */
#ifndef TC_RENDER_PLOT_H
#define TC_RENDER_PLOT_H

#include "render/scale.h"

/* Each column is a whole number of the table's steps. */
struct tc_time_axis {
	int64_t start_ns, step_ns, column_ns;
	size_t columns;
	size_t source; /* the table's column "time_ns" */
};

/* A column of numbers, or TC_NO_COLUMN. */
size_t tc_plot_column(const struct tc_table *table, const char *name);
bool tc_time_axis_fit(struct tc_time_axis *axis, const struct tc_table *table, size_t most_columns);
/* Says where the axis starts on the recording's clock, and how long a column is. */
const char *tc_time_axis_caption(const struct tc_time_axis *axis, struct tc_pool *pool);
/* The least of 1, 2, 5, 10 and so on (for bytes, of the powers of two) that reaches `least`. */
double tc_round_step(enum tc_kind kind, double least);

#define TC_MAX_SHADES 8
#define TC_MAX_LINES 8

struct tc_heatmap {
	struct tc_time_axis time;
	struct tc_scale scale;
	enum tc_kind unit;
	int64_t *counts; /* by scale cell, then column */
	int64_t total;
	bool rough; /* some of the table's rows may lie across two cells, and count in one */
	/* Shade i is for counts up to shade_limits[i]. They grow by a steady factor. */
	int64_t shade_limits[TC_MAX_SHADES];
	size_t shade_count;
};

/* False if the table is empty or lacks the columns of its view. Deinit it either way. */
bool tc_heatmap_init(struct tc_heatmap *map, const struct tc_table *table, size_t most_columns,
		     size_t most_cells, size_t most_shades);
void tc_heatmap_deinit(struct tc_heatmap *map);
size_t tc_heatmap_shade(const struct tc_heatmap *map, int64_t count);
/* "1", "2-15". */
const char *tc_heatmap_shade_label(const struct tc_heatmap *map, struct tc_pool *pool,
				   size_t shade);

/* The values within one column. A column with no row holds the value before it. */
struct tc_point {
	int64_t least, most, last;
	bool known;
};

/* One value column, for one combination of any keys other than the time. */
struct tc_line {
	const char *name;
	enum tc_kind kind;
	int64_t least, most; /* 0 lies between them */
	size_t order;
	struct tc_point *points;
};

/* A line has two stops to a column, at both extremes, so that a short spike or dip shows. */
int64_t tc_line_stop(const struct tc_line *line, size_t stop);

struct tc_line_chart {
	struct tc_time_axis time;
	TC_VEC(struct tc_line *) lines; /* those that reach highest, highest first */
	size_t hidden_lines;
	struct tc_arena arena;
};

/* As tc_heatmap_init. */
bool tc_line_chart_init(struct tc_line_chart *chart, const struct tc_table *table,
			size_t most_columns, size_t most_lines);
void tc_line_chart_deinit(struct tc_line_chart *chart);

#endif
