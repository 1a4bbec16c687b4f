/* What every public header needs. */
#ifndef TRACECAT_API_H
#define TRACECAT_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Raised whenever a plugin built against older headers could misbehave. */
#define TC_ABI_VERSION 2

#define TC_EXPORT __attribute__((visibility("default")))
#define TC_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define TC_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TC_MAX(a, b) ((a) > (b) ? (a) : (b))
/* Negative, zero or positive, as qsort wants. */
#define TC_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
