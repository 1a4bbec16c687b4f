/* Values as people read them: three significant digits, in the unit that suits. */
#include "base/base.h"

#include <inttypes.h>
#include <string.h>
#include <tracecat/hist.h>
#include <tracecat/value.h>

#define NS_PER_S 1000000000

static uint64_t size_of(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static const char *sign_of(int64_t value)
{
	return value < 0 ? "-" : "";
}

static const char *with_separators(struct tc_pool *pool, int64_t value)
{
	char text[32], *at = text + sizeof text;
	uint64_t left = size_of(value);

	for (int digits = 0; left || !digits; digits++, left /= 10) {
		if (digits && digits % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + left % 10);
	}
	if (value < 0)
		*--at = '-';
	return tc_pool_bytes(pool, at, (size_t)(text + sizeof text - at));
}

static int decimals_for(double size)
{
	return size < 9.995 ? 2 : size < 99.95;
}

/* `units` ends with NULL, and each is `step` times the one before. */
static const char *scaled(struct tc_pool *pool, int64_t value, double step,
			  const char *const *units)
{
	double size = (double)size_of(value);
	size_t unit = 0;

	for (; size >= step - 0.5 && units[unit + 1]; unit++)
		size /= step;
	if (size >= step - 0.5)
		return tc_pool_format(pool, "%s%s %s", sign_of(value),
				      with_separators(pool, (int64_t)(size + 0.5)), units[unit]);
	return tc_pool_format(pool, "%s%.*f %s", sign_of(value), unit ? decimals_for(size) : 0,
			      size, units[unit]);
}

/* Only none reads as 0%, and only all as 100%. */
static const char *share(struct tc_pool *pool, int64_t ppm)
{
	const double percent = (double)size_of(ppm) / 1e4;

	if (ppm > 0 && ppm < 100)
		return tc_pool_text(pool, "<0.01%");
	if (ppm > 999000 && ppm < 1000000)
		return tc_pool_text(pool, ">99.9%");
	return tc_pool_format(pool, "%s%.*f%%", sign_of(ppm), ppm ? decimals_for(percent) : 0,
			      percent);
}

static const char *joined(struct tc_pool *pool, const struct tc_stack *stack, const char *between)
{
	size_t size_bytes = 1;

	for (uint32_t i = 0; i < stack->depth; i++)
		size_bytes += strlen(stack->frames[i]) + strlen(between);
	TC_FREED char *text = tc_alloc(size_bytes, 1);
	char *end = text;

	for (uint32_t i = 0; i < stack->depth; i++)
		end = stpcpy(stpcpy(end, i ? between : ""), stack->frames[i]);
	return tc_pool_text(pool, text);
}

const char *tc_pool_human(struct tc_pool *pool, enum tc_kind kind, union tc_value value)
{
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	static const char *const sizes[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL };

	switch (kind) {
	case TC_KIND_INT:
		return tc_pool_format(pool, "%" PRId64, value.i);
	case TC_KIND_UINT:
		return tc_pool_format(pool, "%" PRIu64, value.u);
	case TC_KIND_HEX:
		return tc_pool_format(pool, "0x%" PRIx64, value.u);
	case TC_KIND_COUNT:
		return with_separators(pool, value.i);
	case TC_KIND_BYTES:
		return scaled(pool, value.i, 1024, sizes);
	case TC_KIND_DURATION:
		return scaled(pool, value.i, 1000, times);
	case TC_KIND_TIME:
		return tc_pool_format(pool, "%s%" PRIu64 ".%06" PRIu64, sign_of(value.i),
				      size_of(value.i) / NS_PER_S,
				      size_of(value.i) % NS_PER_S / 1000);
	case TC_KIND_SHARE:
		return share(pool, value.i);
	case TC_KIND_STACK:
		return joined(pool, value.stack, " < ");
	case TC_KIND_PATH:
		return joined(pool, value.stack, " > ");
	case TC_KIND_HIST:
		return tc_pool_format(pool, "%s values", with_separators(pool, value.hist->count));
	case TC_KIND_TEXT:
		break;
	}
	return value.text;
}
