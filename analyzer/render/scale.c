#include "render/scale.h"

#include <math.h>

void tc_scale_see(struct tc_scale *scale, int64_t value)
{
	if (value <= 0) {
		scale->has_floor = true;
		return;
	}
	scale->least = scale->least ? TC_MIN(scale->least, value) : value;
	scale->most = TC_MAX(scale->most, value);
}

static int64_t value_in(const struct tc_hist *hist, int32_t bucket)
{
	const int64_t middle = tc_hist_bucket_value(bucket);

	return TC_MAX(hist->min, TC_MIN(middle, hist->max));
}

void tc_scale_see_histogram(struct tc_scale *scale, const struct tc_hist *hist)
{
	struct tc_hist_bucket buckets[2 * TC_HIST_LAST_BUCKET + 1];
	const size_t count = tc_hist_buckets(hist, buckets);

	for (size_t i = 0; i < count; i++)
		tc_scale_see(scale, value_in(hist, buckets[i].index));
}

static int step_of(const struct tc_scale *scale, int64_t value)
{
	value = TC_MAX(value, 1);
	if (scale->banded)
		return tc_band_of(value) * scale->per_decade / TC_BANDS_PER_DECADE;
	/* The nudge keeps a power of ten from rounding down into the cell below. */
	return (int)(log10((double)value) * scale->per_decade + 1e-9);
}

void tc_scale_fit(struct tc_scale *scale, size_t room, int most_per_decade)
{
	for (scale->per_decade = most_per_decade;; scale->per_decade--) {
		if (scale->banded && TC_BANDS_PER_DECADE % scale->per_decade)
			continue;
		scale->first_step =
			step_of(scale, scale->least) / scale->per_decade * scale->per_decade;
		scale->cells = (size_t)(step_of(scale, scale->most) - scale->first_step) + 1 +
			       scale->has_floor;
		if (scale->cells <= room || scale->per_decade == 1)
			return;
	}
}

size_t tc_scale_cell(const struct tc_scale *scale, int64_t value)
{
	if (value <= 0)
		return 0;
	const int step = step_of(scale, value) - scale->first_step;

	return TC_MIN((size_t)TC_MAX(step, 0) + scale->has_floor, scale->cells - 1);
}

/* Bytes too go by thousands, so that a round number stays one. */
static const char *round_words(struct tc_pool *pool, enum tc_kind unit, double value)
{
	static const char *const times[] = { " ns", " us", " ms", " s", " ks", " Ms", " Gs" };
	static const char *const sizes[] = { " B", " kB", " MB", " GB", " TB", " PB", " EB" };
	static const char *const plain[] = { "", "k", "M", "G", "T", "P", "E" };
	const char *const *units = unit == TC_KIND_DURATION ? times
				   : unit == TC_KIND_BYTES  ? sizes
							    : plain;

	for (; value >= 1000; units++)
		value /= 1000;
	return tc_pool_format(pool, "%.3g%s", value, *units);
}

const char *tc_scale_edge(const struct tc_scale *scale, struct tc_pool *pool, enum tc_kind unit,
			  size_t cell)
{
	const int step = scale->first_step + (int)cell - scale->has_floor;

	return round_words(pool, unit,
			   (double)tc_band_edge(step * TC_BANDS_PER_DECADE / scale->per_decade));
}

int tc_scale_decade(const struct tc_scale *scale, size_t cell)
{
	const int step = (int)cell - scale->has_floor;

	return step >= 0 && step % scale->per_decade == 0
		       ? (scale->first_step + step) / scale->per_decade
		       : -1;
}

const char *tc_scale_label(const struct tc_scale *scale, struct tc_pool *pool, enum tc_kind unit,
			   size_t cell)
{
	const int decade = tc_scale_decade(scale, cell);

	if (scale->has_floor && !cell)
		return "<= 0";
	return decade < 0 ? "" : round_words(pool, unit, pow(10, decade));
}

int64_t tc_scale_spread(const struct tc_scale *scale, const struct tc_hist *hist, int64_t *counts)
{
	struct tc_hist_bucket buckets[2 * TC_HIST_LAST_BUCKET + 1];
	const size_t count = tc_hist_buckets(hist, buckets);
	int64_t most = 0;

	memset(counts, 0, scale->cells * sizeof *counts);
	for (size_t i = 0; i < count; i++) {
		int64_t *cell = &counts[tc_scale_cell(scale, value_in(hist, buckets[i].index))];

		*cell += buckets[i].count;
		most = TC_MAX(most, *cell);
	}
	return most;
}
