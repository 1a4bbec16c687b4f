/* "Did you mean": the candidate closest to a misspelt word. */
#ifndef TC_BASE_NEAREST_H
#define TC_BASE_NEAREST_H

#include "base/base.h"

/* Start from { .word = WORD }. The texts are borrowed. */
struct tc_nearest {
	const char *word;
	const char *best; /* NULL while nothing is close */
	size_t distance;
};

void tc_nearest_offer(struct tc_nearest *nearest, const char *candidate);
/* Appends "; did you mean 'PREFIXBEST'?" if something was close. Returns the error. */
struct tc_error *tc_nearest_hint(const struct tc_nearest *nearest, const char *prefix,
				 struct tc_error *err);

#endif
