/* What SVG files and the HTML page share. */
#ifndef TC_RENDER_MARKUP_H
#define TC_RENDER_MARKUP_H

#include "base/escape.h"

/* The style of every picture, and the scripts that make flame graphs zoom and search. */
extern const unsigned char tc_picture_css[], tc_elements_js[], tc_flame_js[];

/* Replaces each "{}" with the next text, escaped. One of thousands of bytes is cut, with a mark. */
#define tc_write_markup(out, markup, ...)                                                          \
	tc_write_template(out, markup, (const char *const[]){ __VA_ARGS__ })
void tc_write_template(struct tc_writer *out, const char *markup, const char *const *texts);

/* The start of a file, up to its content. `attributes` go in the root element. */
void tc_svg_open(struct tc_writer *out, const char *attributes);

#endif
