/* The formats of a whole result, which must be finished. */
#ifndef TC_RENDER_RENDER_H
#define TC_RENDER_RENDER_H

#include "render/screen.h"
#include "table/table.h"

/* Every later release reads every earlier format. */
#define TC_JSON_FORMAT 1
/* After a stack column's name, this names the member that counts the kernel's frames. */
#define TC_JSON_KERNEL_FRAMES "_kernel_frames"

void tc_render_json(struct tc_writer *out, const struct tc_result *result);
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
