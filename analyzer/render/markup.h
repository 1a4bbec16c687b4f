/* What SVG files and the HTML page share. */
#ifndef TC_RENDER_MARKUP_H
#define TC_RENDER_MARKUP_H

#include "base/escape.h"

/* The style of every picture, and the script that makes flame graphs zoom and search. */
extern const unsigned char tc_picture_css[], tc_flame_js[];

/* Escapes it. A name of thousands of bytes is cut short, with a mark. */
void tc_write_name(struct tc_writer *out, const char *name);
/* Writes the markup, with each "{}" replaced by the next text, as tc_write_name writes it. */
#define tc_write_markup(out, markup, ...)                                                          \
	tc_write_template(out, markup, (const char *const[]){ __VA_ARGS__ })
void tc_write_template(struct tc_writer *out, const char *markup, const char *const *texts);

/* The start of a file, up to its content. `attributes` go in the root element. */
void tc_svg_open(struct tc_writer *out, const char *attributes);

#endif
