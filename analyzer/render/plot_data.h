/* What a page's scripts draw plots from. Numbers go in attributes, texts in elements. */
#ifndef TC_RENDER_PLOT_DATA_H
#define TC_RENDER_PLOT_DATA_H

#include "base/writer.h"
#include "table/table.h"

/* Opens a <figure> for a heatmap or a series. Writes nothing if it cannot be drawn: false. */
bool tc_plot_data_open(struct tc_writer *out, const struct tc_table *table, size_t most_columns);
/* The first operations of a heatmap's sample. It goes beside the figure. */
void tc_plot_data_write_sample(struct tc_writer *out, const struct tc_table *heatmap,
			       const struct tc_table *sample, size_t most_operations);

#endif
