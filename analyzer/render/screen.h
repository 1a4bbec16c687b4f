/* Text for people: what the terminal can show, and how to measure, cut and wrap for it. */
#ifndef TC_RENDER_SCREEN_H
#define TC_RENDER_SCREEN_H

#include "base/escape.h"

struct tc_screen {
	struct tc_writer *out;
	size_t width;
	bool bounded; /* lines must fit the width; else it is only a guide, and nothing is cut */
	bool colour;
	bool utf8;
};

/* Whether this is a terminal that knows escape sequences. */
bool tc_takes_escapes(int fd);
/* From the writer's descriptor, the locale, COLUMNS, NO_COLOR and TERM. */
struct tc_screen tc_screen_detect(struct tc_writer *out);

enum tc_style {
	TC_STYLE_PLAIN,
	TC_STYLE_BOLD,
	TC_STYLE_DIM,
	TC_STYLE_ACCENT,
};

void tc_screen_style(const struct tc_screen *screen, enum tc_style style);

/* These take any bytes, and escape them. Widths are in cells. */
size_t tc_screen_measure(const struct tc_screen *screen, const char *text);
/* A text wider than `room` loses its middle. Returns the width written. */
size_t tc_screen_put(const struct tc_screen *screen, const char *text, size_t room);
/* The room on a line after `used` cells; SIZE_MAX if there is no bound. */
size_t tc_screen_room(const struct tc_screen *screen, size_t used);
/*
 * Goes on from cell `at`, breaks at spaces, starts later lines at `indent` and ends the last. A
 * line of the text that starts with a space, such as a command, is not broken; unless
 * it has columns, with two spaces between, and can go on under the last.
 */
void tc_screen_wrap(const struct tc_screen *screen, const char *text, size_t at, size_t indent);

static inline void tc_screen_pad(const struct tc_screen *screen, size_t cells)
{
	char *at = tc_writer_reserve(screen->out, cells);

	tc_writer_advance(screen->out, (char *)memset(at, ' ', cells) + cells);
}

#endif
