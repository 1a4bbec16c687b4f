/* Numbers as people type them. */
#ifndef TC_BASE_NUMBER_H
#define TC_BASE_NUMBER_H

#include "base/base.h"

#include <tracecat/value.h>

#define TC_NS_PER_SECOND UINT64_C(1000000000)

/*
 * Reads "12", "0x1f", "0644", "1.5ms" or "4KiB" at `*text` and steps past it. The kind is a
 * duration or bytes if there is a unit, and hex for 0x.
 */
struct tc_error *tc_scan_number(const char **text, uint64_t *value, enum tc_kind *kind);
/* Reads digits with an optional fraction, times `scale`, exactly. False if none, or too large. */
bool tc_scan_decimal(const char **text, uint64_t scale, uint64_t *value);

#endif
