/* Errors are values: NULL is success, callers add context, and only main prints. */
#ifndef TRACECAT_ERROR_H
#define TRACECAT_ERROR_H

#include <tracecat/api.h>

struct tc_error;

/* The input cannot be analysed: exit status 1. A message may have several lines. */
TC_EXPORT struct tc_error *tc_fail(const char *format, ...) TC_PRINTF(1, 2)
	__attribute__((returns_nonnull));
/* The command line is wrong: exit status 2. */
TC_EXPORT struct tc_error *tc_fail_usage(const char *format, ...) TC_PRINTF(1, 2)
	__attribute__((returns_nonnull));
/* Puts "CONTEXT: " before the message and returns the error. NULL passes through. */
TC_EXPORT struct tc_error *tc_error_context(struct tc_error *err, const char *format, ...)
	TC_PRINTF(2, 3);

/* Returns from the calling function if the call fails. */
#define TC_TRY(call)                                                                               \
	do {                                                                                       \
		struct tc_error *tc_tried = (call);                                                \
		if (tc_tried)                                                                      \
			return tc_tried;                                                           \
	} while (0)

#endif
