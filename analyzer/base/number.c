#include "base/number.h"

#include <ctype.h>
#include <errno.h>

#define DIGITS "0123456789"

static const struct unit {
	const char *name;
	uint64_t scale;
	enum tc_kind kind;
} units[] = {
	{ "ns", 1, TC_KIND_DURATION },
	{ "us", 1000, TC_KIND_DURATION },
	{ "µs", 1000, TC_KIND_DURATION },
	{ "ms", 1000000, TC_KIND_DURATION },
	{ "s", TC_NS_PER_SECOND, TC_KIND_DURATION },
	{ "min", 60 * TC_NS_PER_SECOND, TC_KIND_DURATION },
	{ "h", 3600 * TC_NS_PER_SECOND, TC_KIND_DURATION },
	{ "B", 1, TC_KIND_BYTES },
	{ "KiB", 1 << 10, TC_KIND_BYTES },
	{ "MiB", 1 << 20, TC_KIND_BYTES },
	{ "GiB", 1 << 30, TC_KIND_BYTES },
	{ "%", 10000, TC_KIND_SHARE },
};

bool tc_scan_decimal(const char **text, uint64_t scale, uint64_t *value)
{
	const char *at = *text;
	__uint128_t digits = 0, divisor = 1;

	if (!isdigit((unsigned char)*at))
		return false;
	for (; isdigit((unsigned char)*at); at++)
		if ((digits = digits * 10 + (unsigned)(*at - '0')) > UINT64_MAX)
			return false;
	__uint128_t scaled = digits * scale;

	if (at[0] == '.' && isdigit((unsigned char)at[1])) {
		for (digits = 0, at++; isdigit((unsigned char)*at); at++) {
			if (divisor <= UINT64_MAX / 10) {
				digits = digits * 10 + (unsigned)(*at - '0');
				divisor *= 10;
			}
		}
		scaled += digits * scale / divisor;
	}
	*text = at;
	*value = (uint64_t)scaled;
	return scaled <= UINT64_MAX;
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
		length++;
	return length;
}

static const struct unit *unit_at(const char *text)
{
	/* A percent sign before an operand is the remainder operator. */
	const bool percent = *text == '%' && strchr("&|),?:", text[1 + strspn(text + 1, " ")]);
	const size_t length = percent ? 1 : word_length(text);

	for (size_t i = 0; i < TC_COUNT_OF(units); i++)
		if (strlen(units[i].name) == length && memcmp(units[i].name, text, length) == 0)
			return &units[i];
	return NULL;
}

struct tc_error *tc_scan_number(const char **text, uint64_t *value, enum tc_kind *kind)
{
	const char *start = *text, *after_digits = start + strspn(start, DIGITS ".");
	const int shown =
		(int)TC_MIN((size_t)(after_digits - start) + word_length(after_digits), 40);
	const struct unit *unit = unit_at(after_digits);
	char *end;

	if (!isdigit((unsigned char)*start))
		return tc_fail_usage("'%.40s' is not a number", start);
	if (unit) {
		if (!tc_scan_decimal(text, unit->scale, value) || *text != after_digits ||
		    *value > INT64_MAX)
			return tc_fail_usage("'%.*s' is not a number that fits", shown, start);
		*text += strlen(unit->name);
		*kind = unit->kind;
		return NULL;
	}
	errno = 0;
	*value = strtoull(start, &end, 0);
	if (errno)
		return tc_fail_usage("'%.*s' does not fit in 64 bits", shown, start);
	end += strspn(end, "uUlL");
	if (word_length(end) || *end == '.')
		return tc_fail_usage("'%.*s' is not a whole number, or one with a unit "
				     "(ns, us, ms, s, min, h, B, KiB, MiB, GiB)",
				     shown, start);
	*text = end;
	*kind = tolower((unsigned char)start[1]) == 'x' ? TC_KIND_HEX
		: *value > INT64_MAX			? TC_KIND_UINT
							: TC_KIND_INT;
	return NULL;
}
