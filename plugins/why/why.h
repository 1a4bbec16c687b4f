/* What the files of `why` share. */
#ifndef TC_WHY_WHY_H
#define TC_WHY_WHY_H

#include <tracecat/tracecat.h>

/* Some of a row's pairs, and where their time went. */
struct why_class {
	struct tc_hist durations;
	struct tc_path_times times;
};

enum why_class_name {
	WHY_SLOW,
	WHY_REST,
	WHY_CLASSES,
};

/* A row once its pairs are parted, with settled times. */
struct why_row {
	const struct tc_row *row;
	struct why_class classes[WHY_CLASSES];
};

/* Adds NAME, NAME-causes, NAME-classes and NAME-paths. Returns the third, which has the durations.
 */
struct tc_table *why_add_tables(struct tc_analysis *analysis, struct why_row *rows,
				size_t row_count, const char *method);
/* Adds "threads" and "cpus", if this is the analysis to tell of them. */
void why_add_totals(struct tc_analysis *analysis);

#endif
