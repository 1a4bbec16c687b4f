/* A logarithmic axis, cut into cells, for sparklines and heatmaps. */
#ifndef TC_RENDER_SCALE_H
#define TC_RENDER_SCALE_H

#include "table/table.h"

/* Start from all zeros, show it the values, then fit it. */
struct tc_scale {
	int64_t least, most; /* of the values above 0 */
	bool has_floor;	     /* some were 0 or less: they share cell 0 */
	bool banded;	     /* set it to have each cell be a whole number of a heatmap's bands */
	int per_decade;
	int first_step; /* of the lowest value, in cells above 1 */
	size_t cells;
};

void tc_scale_see(struct tc_scale *scale, int64_t value);
void tc_scale_see_histogram(struct tc_scale *scale, const struct tc_hist *hist);
/* Takes at most `room` cells, unless one to a decade is more. Starts at a power of ten. */
void tc_scale_fit(struct tc_scale *scale, size_t room, int most_per_decade);

size_t tc_scale_cell(const struct tc_scale *scale, int64_t value);
/* Exactly where a cell above the floor of a banded scale starts: "4.7 ms". From the pool. */
const char *tc_scale_edge(const struct tc_scale *scale, struct tc_pool *pool, enum tc_kind unit,
			  size_t cell);
/* The power of ten at which a cell starts, or -1. */
int tc_scale_decade(const struct tc_scale *scale, size_t cell);
/* For a cell that starts at a power of ten, and for the floor; else "". From the pool. */
const char *tc_scale_label(const struct tc_scale *scale, struct tc_pool *pool, enum tc_kind unit,
			   size_t cell);
/* Fills one count for each cell, and returns the largest. */
int64_t tc_scale_spread(const struct tc_scale *scale, const struct tc_hist *hist, int64_t *counts);

#endif
