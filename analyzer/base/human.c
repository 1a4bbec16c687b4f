/* Values as people read them: three significant digits, in the unit that suits. */
#include "base/pool.h"

#include <math.h>
#include <tracecat/hist.h>

static uint64_t size_of(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* How to write an integer as a number with a point. */
struct style {
	int decimals;
	bool separators;
	const char *unit;
};

/* By hand, as a table can have millions of cells. */
static const char *number(struct tc_pool *pool, bool negative, uint64_t digits, struct style style)
{
	char text[48], *const end = text + 32, *at = end;

	stpcpy(end, style.unit ? style.unit : "");
	for (int place = -style.decimals; digits || place <= 0; place++, digits /= 10) {
		if (!place && style.decimals)
			*--at = '.';
		else if (style.separators && place > 0 && place % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + digits % 10);
	}
	if (negative)
		*--at = '-';
	return tc_pool_text(pool, at);
}

static const char *rounded(struct tc_pool *pool, bool negative, double size, const char *unit)
{
	const int decimals = size < 9.995 ? 2 : size < 99.95;
	const double digits = size * (decimals == 2 ? 100 : decimals ? 10 : 1);

	return number(pool, negative, (uint64_t)llround(digits),
		      (struct style){ decimals, size >= 9999.5, unit });
}

/* `units` ends with NULL, and each is `step` times the one before. */
static const char *scaled(struct tc_pool *pool, int64_t value, double step,
			  const char *const *units)
{
	double size = (double)size_of(value);

	if (size < step)
		return number(pool, value < 0, size_of(value), (struct style){ .unit = *units });
	for (; size >= step - 0.5 && units[1]; units++)
		size /= step;
	return rounded(pool, value < 0, size, *units);
}

/* Only none reads as 0%, and only all as 100%. */
static const char *share(struct tc_pool *pool, int64_t ppm)
{
	if (ppm >= 0 && ppm < 100)
		return tc_pool_text(pool, ppm ? "<0.01%" : "0%");
	if (ppm > 999000 && ppm < 1000000)
		return tc_pool_text(pool, ">99.9%");
	return rounded(pool, ppm < 0, (double)size_of(ppm) / 1e4, "%");
}

static const char *joined(struct tc_pool *pool, const struct tc_stack *stack, const char *between)
{
	size_t size_bytes = 1;

	for (uint32_t i = 0; i < stack->depth; i++)
		size_bytes += strlen(tc_stack_frame(stack, i)) + strlen(between);
	TC_FREED char *text = tc_alloc(size_bytes, 1);
	char *end = text;

	for (uint32_t i = 0; i < stack->depth; i++)
		end = stpcpy(stpcpy(end, i ? between : ""), tc_stack_frame(stack, i));
	return tc_pool_text(pool, text);
}

const char *tc_pool_human(struct tc_pool *pool, enum tc_kind kind, union tc_value value)
{
	static const char *const times[] = { " ns", " us", " ms", " s", NULL };
	static const char *const sizes[] = { " B",   " KiB", " MiB", " GiB",
					     " TiB", " PiB", " EiB", NULL };

	switch (kind) {
	case TC_KIND_INT:
		return number(pool, value.i < 0, size_of(value.i), (struct style){ 0 });
	case TC_KIND_UINT:
		return number(pool, false, value.u, (struct style){ 0 });
	case TC_KIND_HEX:
		return tc_pool_format(pool, "0x%" PRIx64, value.u);
	case TC_KIND_COUNT:
		return number(pool, value.i < 0, size_of(value.i),
			      (struct style){ .separators = true });
	case TC_KIND_BYTES:
		return scaled(pool, value.i, 1024, sizes);
	case TC_KIND_DURATION:
		return scaled(pool, value.i, 1000, times);
	case TC_KIND_TIME:
		return number(pool, value.i < 0, size_of(value.i) / 1000,
			      (struct style){ .decimals = 6 });
	case TC_KIND_SHARE:
		return share(pool, value.i);
	case TC_KIND_STACK:
		return joined(pool, value.stack, " < ");
	case TC_KIND_PATH:
		return joined(pool, value.stack, " > ");
	case TC_KIND_HIST:
		return number(pool, false, size_of(value.hist->count),
			      (struct style){ 0, true, " values" });
	case TC_KIND_TEXT:
		break;
	}
	return value.text;
}
