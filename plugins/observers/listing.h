/* Outliers as two tables: NAME-SUFFIX with the numbers, and NAME-SUFFIX-why with the stories. */
#ifndef TC_OBSERVERS_LISTING_H
#define TC_OBSERVERS_LISTING_H

#include "cause.h"

#include <tracecat/finding.h>

struct listing_spec {
	const char *suffix, *summary;
	bool ascending, unfinished;
	const struct tc_tree *outliers;
	size_t limit;
	const struct scheduler *scheduler;
	/* Optional: hears of each case, with its subject, time, cost and cause filled in. */
	void (*listed)(void *context, const struct outlier *outlier, struct tc_finding finding);
	void *context;
};

/* In `report`. Returns the table of numbers. */
struct tc_table *listing_add(struct tc_analysis *analysis, const struct listing_spec *spec);

#endif
