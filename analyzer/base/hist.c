#include "base/base.h"

#include "base/hist.h"

#define INLINE_VALUES ((int64_t)TC_COUNT_OF(((struct tc_hist *)0)->few))
#define LISTED_VALUES 256

static int16_t *list_of(const struct tc_hist *hist)
{
	return hist->count <= INLINE_VALUES ? (int16_t *)hist->few : hist->list;
}

void tc_hist_deinit(struct tc_hist *hist)
{
	if (hist->width || hist->count > INLINE_VALUES)
		free(hist->list);
	*hist = (struct tc_hist){ 0 };
}

/* The list is kept in order, and doubles whenever its length reaches a power of two. */
static void add_to_list(struct tc_hist *hist, int16_t bucket)
{
	const size_t count = (size_t)hist->count;

	if (count == INLINE_VALUES)
		hist->list =
			memcpy(tc_alloc(2 * count, sizeof bucket), hist->few, sizeof hist->few);
	else if (count > INLINE_VALUES && !(count & (count - 1)))
		hist->list = tc_resize(hist->list, 2 * count, sizeof bucket);
	hist->count++;
	int16_t *list = list_of(hist);
	size_t at = count;

	for (; at && list[at - 1] > bucket; at--)
		list[at] = list[at - 1];
	list[at] = bucket;
}

/* Turns to counts, or widens them, by whole octaves. */
static void cover(struct tc_hist *hist, int32_t bucket)
{
	struct tc_hist old = *hist;
	const int16_t *list = old.width ? NULL : list_of(&old);
	int32_t low = bucket, high = bucket;

	if (old.count) {
		low = TC_MIN(low, list ? list[0] : old.first_bucket);
		high = TC_MAX(high, list ? list[old.count - 1] : old.first_bucket + old.width - 1);
	}
	low &= ~(TC_HIST_OCTAVE - 1);
	hist->first_bucket = (int16_t)low;
	hist->width = (uint16_t)((high | (TC_HIST_OCTAVE - 1)) + 1 - low);
	hist->counts = tc_alloc(hist->width, sizeof *hist->counts);
	if (list)
		for (int64_t i = 0; i < old.count; i++)
			hist->counts[list[i] - low]++;
	else
		memcpy(hist->counts + (old.first_bucket - low), old.counts,
		       old.width * sizeof *old.counts);
	tc_hist_deinit(&old);
}

void tc_hist_add_bucket(struct tc_hist *hist, int32_t bucket, int64_t count)
{
	if (!hist->width && count <= LISTED_VALUES - hist->count) {
		while (count-- > 0)
			add_to_list(hist, (int16_t)bucket);
		return;
	}
	if ((uint32_t)(bucket - hist->first_bucket) >= hist->width)
		cover(hist, bucket);
	if (count > INT64_MAX - hist->count) {
		hist->overflowed = true;
		return;
	}
	hist->counts[bucket - hist->first_bucket] += count;
	hist->count += count;
}

void tc_hist_merge(struct tc_hist *into, const struct tc_hist *from)
{
	if (!from->count)
		return;
	into->min = into->count ? TC_MIN(into->min, from->min) : from->min;
	into->max = into->count ? TC_MAX(into->max, from->max) : from->max;
	if (__builtin_add_overflow(into->total, from->total, &into->total) || from->overflowed)
		into->overflowed = true;
	for (int64_t i = 0; !from->width && i < from->count; i++)
		tc_hist_add_bucket(into, list_of(from)[i], 1);
	for (int32_t i = 0; i < from->width; i++)
		if (from->counts[i])
			tc_hist_add_bucket(into, from->first_bucket + i, from->counts[i]);
}

size_t tc_hist_buckets(const struct tc_hist *hist, struct tc_hist_bucket *out)
{
	size_t used = 0;

	for (int64_t i = 0; !hist->width && i < hist->count; i++) {
		const int32_t bucket = list_of(hist)[i];

		if (!used || out[used - 1].index != bucket)
			out[used++] = (struct tc_hist_bucket){ bucket, 0 };
		out[used - 1].count++;
	}
	for (int32_t i = 0; i < hist->width; i++)
		if (hist->counts[i])
			out[used++] =
				(struct tc_hist_bucket){ hist->first_bucket + i, hist->counts[i] };
	return used;
}

int64_t tc_hist_bucket_value(int32_t bucket)
{
	const uint32_t index = (uint32_t)abs(bucket);
	const uint32_t shift = index < TC_HIST_OCTAVE ? 0 : index / TC_HIST_OCTAVE - 1;
	const uint64_t low = (uint64_t)(index - shift * TC_HIST_OCTAVE) << shift;
	const uint64_t middle = low + (UINT64_C(1) << shift) / 2;
	const int64_t size = (int64_t)TC_MIN(middle, (uint64_t)INT64_MAX);

	return bucket < 0 ? -size : size;
}

static int32_t bucket_at_rank(const struct tc_hist *hist, int64_t rank)
{
	if (!hist->width)
		return list_of(hist)[rank - 1];
	int32_t at = 0;

	for (; rank > hist->counts[at]; at++)
		rank -= hist->counts[at];
	return hist->first_bucket + at;
}

int64_t tc_hist_percentile(const struct tc_hist *hist, uint32_t per_mille)
{
	const int64_t rank = (int64_t)(((__int128_t)hist->count * per_mille + 999) / 1000);

	if (rank >= hist->count)
		return hist->max;
	if (rank <= 1)
		return hist->min;
	const int64_t value = tc_hist_bucket_value(bucket_at_rank(hist, rank));

	return TC_MAX(hist->min, TC_MIN(value, hist->max));
}

int64_t tc_band_edge(int32_t band)
{
	static const uint8_t tenths[TC_BANDS_PER_DECADE] = { 10, 12, 15, 18, 22, 27,
							     33, 39, 47, 56, 68, 82 };
	int64_t edge = tenths[band % TC_BANDS_PER_DECADE];

	if (band >= TC_BANDS)
		return INT64_MAX;
	if (band < TC_BANDS_PER_DECADE)
		return (edge + 9) / 10;
	for (int32_t decade = 1; decade < band / TC_BANDS_PER_DECADE; decade++)
		edge *= 10;
	return edge;
}

int32_t tc_band_of(int64_t value)
{
	int32_t band = 0;

	for (int64_t rest = value; rest >= 10; rest /= 10)
		band += TC_BANDS_PER_DECADE;
	while (band + 1 < TC_BANDS && tc_band_edge(band + 1) <= value)
		band++;
	return band;
}
