/* LeakSanitizer's suppression files: lines of leak:PATTERN. */
#ifndef TC_SYMBOLS_SUPPRESSIONS_H
#define TC_SYMBOLS_SUPPRESSIONS_H

#include "symbols/owners.h"

/* All zeros is empty. */
struct tc_suppressions {
	TC_VEC(const char *) patterns;
	struct tc_arena arena;
};

/* Adds the patterns of a file. */
struct tc_error *tc_suppressions_read(struct tc_suppressions *suppressions, const char *path);
void tc_suppressions_deinit(struct tc_suppressions *suppressions);

/* The first pattern that the frame's function, source file or binary matches; else their count. */
size_t tc_suppressions_match(const struct tc_suppressions *suppressions,
			     const struct tc_frame_facts *frame);

#endif
