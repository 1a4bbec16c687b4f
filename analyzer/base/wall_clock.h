/* Times of day, as people type them and as logs print them. */
#ifndef TC_BASE_WALL_CLOCK_H
#define TC_BASE_WALL_CLOCK_H

#include "base/base.h"

#include <time.h>

struct tc_wall_time {
	struct tm parts;
	uint64_t fraction_ns;
	bool has_year, has_day, has_zone;
	int32_t zone_seconds; /* east of UTC */
};

/* Reads one at `*text` and steps past it. False if there is none. */
bool tc_scan_wall_time(const char **text, struct tc_wall_time *wall);
/* Nanoseconds since 1970. A day or a year that was left out is the one nearest to `near_ns`. */
int64_t tc_wall_time_ns(const struct tc_wall_time *wall, int64_t near_ns);
/* "2024-03-01 17:46:50.484", in UTC. */
const char *tc_wall_time_text(uint64_t wall_ns, char text[static 64]);

#endif
