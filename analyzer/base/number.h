/* Numbers as people type them, and times in nanoseconds. */
#ifndef TC_BASE_NUMBER_H
#define TC_BASE_NUMBER_H

#include "base/base.h"

#include <time.h>
#include <tracecat/value.h>

#define TC_NS_PER_SECOND UINT64_C(1000000000)

/*
 * Reads "12", "0x1f", "0644", "1.5ms" or "4KiB" at `*text` and steps past it. The kind is a
 * duration or bytes if there is a unit, and hex for 0x.
 */
struct tc_error *tc_scan_number(const char **text, uint64_t *value, enum tc_kind *kind);
/* Reads digits with an optional fraction, times `scale`, exactly. False if none, or too large. */
bool tc_scan_decimal(const char **text, uint64_t scale, uint64_t *value);

static inline uint64_t tc_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * TC_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

#endif
