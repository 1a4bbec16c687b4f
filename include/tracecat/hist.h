/*
 * A mergeable histogram of signed values. Count, total, min and max are exact. Each octave has 64
 * buckets, so a percentile is within 0.8% of the true one. All zeros is an empty histogram.
 */
#ifndef TRACECAT_HIST_H
#define TRACECAT_HIST_H

#include <tracecat/api.h>

#define TC_HIST_OCTAVE_BITS 6
#define TC_HIST_OCTAVE (1 << TC_HIST_OCTAVE_BITS)
/* Buckets run from -TC_HIST_LAST_BUCKET to TC_HIST_LAST_BUCKET, in the order of their values. */
#define TC_HIST_LAST_BUCKET ((64 - TC_HIST_OCTAVE_BITS) * TC_HIST_OCTAVE)

struct tc_hist {
	int64_t count, total, min, max;
	/* A few values are kept as a list of their buckets, since there can be a million rows. */
	union {
		int16_t few[4];
		int16_t *list;
		int64_t *counts; /* when `width` is not 0 */
	};
	int16_t first_bucket;
	uint16_t width;
	bool overflowed; /* the total does not fit in 64 bits */
};

TC_EXPORT void tc_hist_deinit(struct tc_hist *hist);
/* Nearest rank; 0 for an empty histogram. */
TC_EXPORT int64_t tc_hist_percentile(const struct tc_hist *hist, uint32_t per_mille);
TC_EXPORT void tc_hist_merge(struct tc_hist *into, const struct tc_hist *from);
/* Counts values into a bucket. The caller keeps total, min and max. */
TC_EXPORT void tc_hist_add_bucket(struct tc_hist *hist, int32_t bucket, int64_t count);

/*
 * A heatmap's bands, which are coarser and start at round numbers: 10, 12, 15, 18, 22 and so on to
 * 82, times a power of ten. Band 0 starts at 1; those below 10 may hold no whole number.
 */
#define TC_BANDS_PER_DECADE 12
#define TC_BANDS (19 * TC_BANDS_PER_DECADE)

/* Of a value above 0. */
TC_EXPORT int32_t tc_band_of(int64_t value);
/* The least value of a band; INT64_MAX past the last. */
TC_EXPORT int64_t tc_band_edge(int32_t band);

static inline int64_t tc_band_middle(int32_t band)
{
	return tc_band_edge(band) + (tc_band_edge(band + 1) - tc_band_edge(band)) / 2;
}

static inline int32_t tc_hist_bucket_of(int64_t value)
{
	const uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
	const int shift = 63 - TC_HIST_OCTAVE_BITS - __builtin_clzll(size | TC_HIST_OCTAVE);
	const int32_t bucket = shift * TC_HIST_OCTAVE + (int32_t)(size >> shift);

	return value < 0 ? -bucket : bucket;
}

static inline void tc_hist_add(struct tc_hist *hist, int64_t value)
{
	const int32_t bucket = tc_hist_bucket_of(value);
	const uint32_t at = (uint32_t)(bucket - hist->first_bucket);

	if (at < hist->width) {
		hist->counts[at]++;
		hist->count++;
	} else {
		if (!hist->count)
			hist->min = hist->max = value;
		tc_hist_add_bucket(hist, bucket, 1);
	}
	hist->min = TC_MIN(hist->min, value);
	hist->max = TC_MAX(hist->max, value);
	if (__builtin_add_overflow(hist->total, value, &hist->total))
		hist->overflowed = true;
}

#endif
