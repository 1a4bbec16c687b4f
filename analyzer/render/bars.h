/* Histograms in text: a sparkline within a row, or bars under it. */
#ifndef TC_RENDER_BARS_H
#define TC_RENDER_BARS_H

#include "render/scale.h"
#include "render/screen.h"

/* Labels for a sparkline's scale, in at most `room` cells. From the pool. */
const char *tc_bars_axis(struct tc_pool *pool, const struct tc_scale *scale, enum tc_kind unit,
			 size_t room);
/* Returns the cells written; blank ones at the end are not. */
size_t tc_bars_sparkline(const struct tc_screen *screen, const struct tc_scale *scale,
			 const struct tc_hist *hist);
/* A line for each power of two, with exact counts. */
void tc_bars_histogram(const struct tc_screen *screen, struct tc_pool *pool,
		       const struct tc_hist *hist, enum tc_kind unit, size_t indent);
/* A cell filled from the bottom, by 0 to 8 eighths. */
const char *tc_bars_block(const struct tc_screen *screen, size_t eighths);

#endif
