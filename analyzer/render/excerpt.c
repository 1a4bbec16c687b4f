#include "render/excerpt.h"

#include "table/words.h"

#define USUAL_FRAMES 6
#define FRAMES_EACH_SIDE 4 /* of the border between kernel and program */

struct range {
	size_t from, to;
};

static void write_frames(const struct tc_screen *screen, const struct tc_stack *stack,
			 struct range range, size_t indent)
{
	for (size_t i = range.from; i < range.to; i++) {
		tc_screen_pad(screen, indent);
		tc_screen_put(screen, tc_stack_frame(stack, i), tc_screen_room(screen, indent));
		tc_write_char(screen->out, '\n');
	}
}

static void write_gap(const struct tc_screen *screen, const char *text, size_t indent)
{
	tc_screen_pad(screen, indent);
	tc_screen_style(screen, TC_STYLE_DIM);
	tc_write_format(screen->out, "...%s", text);
	tc_screen_style(screen, TC_STYLE_PLAIN);
	tc_write_char(screen->out, '\n');
}

/* The frame before the site says what was called. */
static size_t first_of_interest(const struct tc_stack *stack, const char *site)
{
	for (size_t i = 0; stack->depth > USUAL_FRAMES + 1 && i < stack->depth; i++)
		if (tc_stack_frame(stack, i) == site)
			return i ? i - 1 : 0;
	return 0;
}

void tc_excerpt_write(const struct tc_screen *screen, struct tc_pool *pool,
		      const struct tc_stack *stack, const char *site, const char *owner,
		      size_t depth, size_t indent)
{
	const size_t border = stack->kernel_frames;
	struct range range = { 0, depth };
	size_t shown = 0;

	if (!depth) {
		range.from = first_of_interest(stack, site);
		range.to = range.from + USUAL_FRAMES;
		if (border < stack->depth && border > range.from + FRAMES_EACH_SIDE + 1) {
			write_frames(screen, stack,
				     (struct range){ range.from, range.from + FRAMES_EACH_SIDE },
				     indent);
			write_gap(screen, "", indent);
			shown = FRAMES_EACH_SIDE;
			range.from = border;
		}
		if (border < stack->depth)
			range.to = TC_MAX(range.to, border + FRAMES_EACH_SIDE);
		/* The line that says that one frame was left out could have been that frame. */
		range.to += range.to + 1 == stack->depth;
	}
	size_t owner_at = 0;

	while (owner_at < stack->depth && tc_stack_frame(stack, owner_at) != owner)
		owner_at++;
	if (owner_at < stack->depth && owner_at >= range.to) {
		/* What the owner called, the owner and its caller. */
		const size_t from = owner_at - !depth;

		if (from > range.to + 1) {
			range.to = depth ? range.to : range.from + FRAMES_EACH_SIDE;
			write_frames(screen, stack, range, indent);
			write_gap(screen, "", indent);
			shown += range.to - range.from;
			range.from = from;
		}
		range.to = owner_at + 1 + !depth;
	}
	range.to = TC_MIN(range.to, stack->depth);
	write_frames(screen, stack, range, indent);
	shown += range.to - range.from;
	if (shown < stack->depth)
		write_gap(screen,
			  tc_pool_format(pool, "%s (--depth)",
					 tc_words_count(pool, stack->depth - shown, "more frame")),
			  indent);
}
