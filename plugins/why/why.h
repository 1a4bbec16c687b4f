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

/* A start that had no end. */
struct why_open {
	uint64_t start_ns;
	int64_t age_ns;
	struct tc_path_times times;
};

/* A row once its pairs are parted, with settled times. */
struct why_row {
	const struct tc_row *row;
	struct why_class classes[WHY_CLASSES];
	const struct why_open *open; /* the oldest, if it outlasted every pair; or NULL */
};

/* Adds NAME and the tables named after it. Returns NAME-classes, which has the durations. */
struct tc_table *why_add_tables(struct tc_analysis *analysis, struct why_row *rows,
				size_t row_count, const char *method);
/* Adds "threads" and "cpus", if this is the analysis to tell of them. */
void why_add_totals(struct tc_analysis *analysis);

#endif
