/* Drawings of heatmaps and series. Each returns false, having written nothing, if it cannot. */
#ifndef TC_RENDER_PICTURE_H
#define TC_RENDER_PICTURE_H

#include "render/screen.h"
#include "table/table.h"

/* `most_lines` is for a series; 0 is the default. */
bool tc_picture_write_text(const struct tc_screen *screen, const struct tc_table *table,
			   size_t most_lines);
/* A figure for a page: data for its scripts, and a coarser drawing for when they are off. */
bool tc_picture_write_element(struct tc_writer *out, const struct tc_table *table,
			      size_t most_columns);
/* A whole SVG file: each table that is to be drawn to the path, one under another. */
void tc_render_pictures(struct tc_writer *out, const struct tc_result *result, const char *path);

#endif
