#include "base/wall_clock.h"

#include "base/number.h"

#include <inttypes.h>
#include <tracecat/event.h>

#define DIGITS "0123456789"
#define LATEST_SECOND (INT64_MAX / (int64_t)TC_NS_PER_SECOND - 1)

static bool scan_as(const char **at, const char *format, struct tm *parts)
{
	struct tm read = *parts;
	const char *end = strptime(*at, format, &read);

	if (!end)
		return false;
	*at = end;
	*parts = read;
	return true;
}

/* Python and Java put a comma before the fraction, and so does a range before its end. */
static void scan_fraction(const char **at, struct tc_wall_time *wall)
{
	const size_t digits = **at == '.' || **at == ',' ? strspn(*at + 1, DIGITS) : 0;
	uint64_t unit_ns = TC_NS_PER_SECOND;

	if (!digits || (**at == ',' && digits % 3))
		return;
	for (size_t i = 1; i <= digits; i++)
		wall->fraction_ns += (uint64_t)((*at)[i] - '0') * (unit_ns /= 10);
	*at += 1 + digits;
}

static void scan_zone(const char **at, struct tc_wall_time *wall)
{
	const char *zone = *at + (**at == ' ');
	struct tm parts = { 0 };
	const bool named = tc_starts_with(zone, "UTC") || tc_starts_with(zone, "GMT");

	zone += named ? strlen("UTC") : 0;
	const bool offset = *zone != ' ' && scan_as(&zone, "%z", &parts);

	if (!named && !offset)
		return;
	*at = zone;
	wall->has_zone = true;
	wall->zone_seconds = (int32_t)parts.tm_gmtoff;
}

bool tc_scan_wall_time(const char **text, struct tc_wall_time *wall)
{
	/* ISO 8601 and SQL; Go and nginx; access logs; Redis; HTTP; syslog; and no date. */
	static const char *const dates[] = { "%Y-%m-%dT", "%Y-%m-%d ",	   "%Y/%m/%d ", "%d/%b/%Y:",
					     "%d %b %Y ", "%a, %d %b %Y ", "%b %d ",	"" };

	for (size_t i = 0; i < TC_COUNT_OF(dates); i++) {
		const char *at = *text;

		*wall = (struct tc_wall_time){ .has_year = strstr(dates[i], "%Y"),
					       .has_day = *dates[i] };
		if (!scan_as(&at, dates[i], &wall->parts) || !scan_as(&at, "%H:%M", &wall->parts))
			continue;
		if (scan_as(&at, ":%S", &wall->parts))
			scan_fraction(&at, wall);
		scan_zone(&at, wall);
		*text = at;
		return true;
	}
	return false;
}

int64_t tc_wall_time_ns(const struct tc_wall_time *wall, int64_t near_ns)
{
	const time_t near = near_ns / (int64_t)TC_NS_PER_SECOND;
	int64_t best = 0;
	struct tm then;

	gmtime_r(&near, &then);
	for (int step = -1; step <= 1; step++) {
		struct tm parts = wall->parts;

		if (!wall->has_year)
			parts.tm_year = then.tm_year + (wall->has_day ? step : 0);
		if (!wall->has_day) {
			parts.tm_mon = then.tm_mon;
			parts.tm_mday = then.tm_mday + step;
		}
		const int64_t second = timegm(&parts) - wall->zone_seconds;

		if (step < 0 || imaxabs(second - near) < imaxabs(best - near))
			best = second;
	}
	return TC_MIN(TC_MAX(best, 0), LATEST_SECOND) * (int64_t)TC_NS_PER_SECOND +
	       (int64_t)wall->fraction_ns;
}

const char *tc_wall_time_text(uint64_t wall_ns, char text[static 64])
{
	const time_t second = (time_t)(wall_ns / TC_NS_PER_SECOND);
	struct tm parts;

	sprintf(text + strftime(text, 48, "%F %T", gmtime_r(&second, &parts)), ".%03u",
		(unsigned)(wall_ns % TC_NS_PER_SECOND / 1000000));
	return text;
}

const char *tc_pool_moment(struct tc_pool *pool, const struct tc_recording *recording,
			   uint64_t time_ns)
{
	const char *seconds = tc_pool_human(pool, TC_KIND_TIME, (union tc_value){ time_ns });
	char text[64];

	if (!recording->has_wall_clock)
		return seconds;
	tc_wall_time_text(time_ns + (uint64_t)recording->wall_offset_ns, text);
	return tc_pool_format(pool, "%s (%s UTC)", seconds, strchr(text, ' ') + 1);
}
