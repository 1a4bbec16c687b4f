/* A stack in text: a frame to a line, and by default only the frames that say the most. */
#ifndef TC_RENDER_EXCERPT_H
#define TC_RENDER_EXCERPT_H

#include "render/screen.h"

/*
 * With a `depth`, the first frames. With 0, a few from around `site` (which may be NULL) or from
 * the leaf, and the first of the program's own if those were all the kernel's. The frame of
 * `owner` (which may be NULL) is always among them.
 */
void tc_excerpt_write(const struct tc_screen *screen, struct tc_pool *pool,
		      const struct tc_stack *stack, const char *site, const char *owner,
		      size_t depth, size_t indent);

#endif
