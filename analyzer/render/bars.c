#include "render/bars.h"

#include "table/words.h"

#include <math.h>

#define LONGEST_BAR 40
/* Octave n holds 2^(n-1) up to 2^n, octave -n their negatives, and octave 0 only 0. */
#define LAST_OCTAVE 64

const char *tc_bars_block(const struct tc_screen *screen, size_t eighths)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const letters[] = { " ", "_", ".", ":", "-", "=", "+", "*", "#" };

	return (screen->utf8 ? blocks : letters)[eighths];
}

static const char *without_space(struct tc_pool *pool, const char *label)
{
	const char *space = strchr(label, ' ');

	return space ? tc_pool_format(pool, "%.*s%s", (int)(space - label), label, space + 1)
		     : label;
}

/* Writes the label if it fits with a space on each side. */
static void place(char *line, size_t room, size_t at, const char *label)
{
	const size_t length = strlen(label), from = at ? at - 1 : 0;

	if (at + length <= room && strspn(line + from, " ") > at - from + length)
		memcpy(line + at, label, length); /* NOLINT(bugprone-not-null-*): within a line */
}

const char *tc_bars_axis(struct tc_pool *pool, const struct tc_scale *scale, enum tc_kind unit,
			 size_t room)
{
	TC_FREED char *line = tc_format("%*s", (int)room + 1, "");

	if (scale->has_floor)
		place(line, room, 0, "0");
	/* Whole units get the first choice of places. */
	for (int whole = 1; whole >= 0; whole--) {
		for (size_t cell = 0; cell < scale->cells; cell++) {
			const int decade = tc_scale_decade(scale, cell);

			if (decade >= 0 && (decade % 3 == 0) == whole)
				place(line, room, cell,
				      without_space(pool, tc_scale_label(scale, pool, unit, cell)));
		}
	}
	while (room && line[room - 1] == ' ')
		room--;
	return tc_pool_bytes(pool, line, room);
}

size_t tc_bars_sparkline(const struct tc_screen *screen, const struct tc_scale *scale,
			 const struct tc_hist *hist)
{
	TC_FREED int64_t *counts = tc_alloc(scale->cells, sizeof *counts);
	const int64_t most = tc_scale_spread(scale, hist, counts);
	size_t cells = scale->cells;

	while (cells && !counts[cells - 1])
		cells--;
	tc_screen_style(screen, TC_STYLE_ACCENT);
	for (size_t i = 0; i < cells; i++)
		tc_write(screen->out, tc_bars_block(screen, (size_t)ceil(8 * ((double)counts[i] /
									      (double)most))));
	tc_screen_style(screen, TC_STYLE_PLAIN);
	return cells;
}

static int octave_of(int32_t bucket)
{
	const int64_t value = tc_hist_bucket_value(bucket);

	if (!value)
		return 0;
	const int octave = 64 - __builtin_clzll((uint64_t)llabs(value));

	return value < 0 ? -octave : octave;
}

static const char *power_label(struct tc_pool *pool, enum tc_kind unit, int sign, int power)
{
	const int64_t size = power < 63 ? INT64_C(1) << power : INT64_MAX;

	return tc_words_number(pool, unit, sign * size);
}

static void write_bar(const struct tc_screen *screen, double cells)
{
	static const char *const tips[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	const size_t eighths = (size_t)ceil(cells * 8);

	tc_screen_style(screen, TC_STYLE_ACCENT);
	if (screen->utf8) {
		tc_write_repeat(screen->out, "█", eighths / 8);
		tc_write(screen->out, tips[eighths % 8]);
	} else {
		tc_write_repeat(screen->out, "#", (eighths + 7) / 8);
	}
	tc_screen_style(screen, TC_STYLE_PLAIN);
}

void tc_bars_histogram(const struct tc_screen *screen, struct tc_pool *pool,
		       const struct tc_hist *hist, enum tc_kind unit, size_t indent)
{
	struct tc_hist_bucket buckets[2 * TC_HIST_LAST_BUCKET + 1];
	const size_t count = tc_hist_buckets(hist, buckets);
	int64_t all_counts[2 * LAST_OCTAVE + 2] = { 0 }, *counts = all_counts + LAST_OCTAVE,
					     most = 0;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		int64_t *octave = &counts[octave_of(buckets[i].index)];

		*octave += buckets[i].count;
		most = TC_MAX(most, *octave);
	}
	const int first = octave_of(buckets[0].index), last = octave_of(buckets[count - 1].index);
	const int digits = (int)strlen(tc_words_number(pool, TC_KIND_COUNT, most));

	for (int at = first; at <= last; at++) {
		/* A run of empty octaves is one line. */
		const int from = at;

		while (!counts[from] && !counts[at + 1])
			at++;
		const char *low = from > 0 ? power_label(pool, unit, 1, from - 1)
					   : power_label(pool, unit, from ? -1 : 0, -from);
		const char *high = at >= 0 ? power_label(pool, unit, at > 0, at)
					   : power_label(pool, unit, -1, -at - 1);
		TC_FREED char *label =
			tc_format("%*s%8s .. %8s  %*s", (int)indent, "", low, high, digits,
				  tc_words_number(pool, TC_KIND_COUNT, counts[at]));
		const size_t room = TC_MIN(tc_screen_room(screen, strlen(label) + 1), LONGEST_BAR);

		tc_write(screen->out, label);
		if (counts[at]) {
			tc_write_char(screen->out, ' ');
			write_bar(screen, (double)room * ((double)counts[at] / (double)most));
		}
		tc_write_char(screen->out, '\n');
	}
}
