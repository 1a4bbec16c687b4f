/* The formats of a whole result, which must be finished. */
#ifndef TC_RENDER_RENDER_H
#define TC_RENDER_RENDER_H

#include "render/screen.h"
#include "table/table.h"

/* Several tables share one header: a column "table", then the union of theirs. */
void tc_render_csv(struct tc_writer *out, const struct tc_result *result);

/* One HTML page that loads nothing, of less than 5 MB. */
struct tc_error *tc_render_page(struct tc_writer *out, const struct tc_result *result);

/* 0 is the default for the table, and SIZE_MAX is all. */
struct tc_text_options {
	size_t rows;
	size_t depth; /* frames of each stack */
	bool histograms;
	bool no_stacks;
};

void tc_render_text(struct tc_screen *screen, const struct tc_result *result,
		    const struct tc_text_options *options);

#endif
