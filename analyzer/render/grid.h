/* A table's rows as aligned text that fits the screen. */
#ifndef TC_RENDER_GRID_H
#define TC_RENDER_GRID_H

#include "render/render.h"

#define TC_TEXT_INDENT 2

struct tc_grid;

/* Chooses rows, columns and widths. The arguments are borrowed. */
struct tc_grid *tc_grid_create(const struct tc_screen *screen, const struct tc_table *table,
			       const struct tc_text_options *options);
void tc_grid_destroy(struct tc_grid *grid);
TC_DEFINE_AUTO(tc_grid)

size_t tc_grid_width(const struct tc_grid *grid);
/* Returns how many of the table's rows it showed. */
size_t tc_grid_write(struct tc_grid *grid);
/* How many rows text may show, counted no further than `enough`: see TC_SHOW_PICKS_ROWS. */
size_t tc_grid_picked_rows(const struct tc_table *table, size_t enough);

#endif
