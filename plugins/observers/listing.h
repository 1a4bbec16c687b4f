/* Outliers as two tables: NAME-SUFFIX with the numbers, and NAME-SUFFIX-why with the stories. */
#ifndef TC_OBSERVERS_LISTING_H
#define TC_OBSERVERS_LISTING_H

#include "account.h"

struct listing_spec {
	const char *suffix, *summary;
	bool ascending, unfinished;
	const struct tc_tree *outliers;
	size_t limit;
};

/* In `report`. Returns the table of numbers. */
struct tc_table *listing_add(struct tc_analysis *analysis, const struct listing_spec *spec);

#endif
