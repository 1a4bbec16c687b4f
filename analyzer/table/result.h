/* A result: the tables of one run, and what they say of their input. The table model, in full. */
#ifndef TC_TABLE_RESULT_H
#define TC_TABLE_RESULT_H

#include "base/notes.h"

#include <tracecat/table.h>

/* Where its tables came from; `cpus` is the most of any timeline, and the rest are sums. */
struct tc_provenance {
	uint64_t recordings, samples, lost, cpus;
	int64_t span_ns;
};

/* What names a recording to people. Texts are from the pool, and "" where not known. */
struct tc_origin {
	const char *host, *kernel;
	const char *file; /* not saved: a result is the same whatever its recording is called */
	int64_t first_ns;
	int64_t first_wall_ns; /* the same moment since 1970; 0 without a wall clock */
};

#define TC_MAX_ORIGINS 8

struct tc_result {
	const char *command;
	struct tc_pool *pool; /* borrowed */
	struct tc_provenance trace;
	TC_VEC(uint64_t) sources;	  /* a hash for each recording, in rising order */
	TC_VEC(struct tc_origin) origins; /* the first few, by host and time */
	TC_VEC(struct tc_table *) tables;
	struct tc_notes notes;
};

struct tc_result *tc_result_create(const char *command, struct tc_pool *pool);
void tc_result_destroy(struct tc_result *result);
TC_DEFINE_AUTO(tc_result)

/* The texts are copied. The table starts with the group columns, of which there may be none. */
struct tc_table *tc_result_add_table(struct tc_result *result, const char *name,
				     const char *summary, enum tc_view view,
				     const struct tc_column *group_columns, size_t group_count);
/* The first of that name, or NULL. */
struct tc_table *tc_result_table(const struct tc_result *result, const char *name);

void tc_result_add_origin(struct tc_result *result, const struct tc_origin *origin);
/* The table of operations that goes with a heatmap, or NULL. */
const struct tc_table *tc_result_heatmap_sample(const struct tc_result *result,
						const struct tc_table *heatmap);
bool tc_table_is_heatmap_sample(const struct tc_table *table);

/* Whether some recording is behind both, and both have a table of one name. */
bool tc_results_overlap(const struct tc_result *a, const struct tc_result *b);
/* Lets it be merged and compared with results of any selection and rules. */
void tc_result_forget_selection(struct tc_result *result);
void tc_result_drop_table(struct tc_result *result, size_t index);
/* Moves everything of `from` into `into`. Tables of one name combine, if their columns agree. */
struct tc_error *tc_result_merge(struct tc_result *into, struct tc_result *from);

/*
 * Combines rows with equal keys, works out the derived columns and sorts. `sort`, if not NULL,
 * overrides the order of each table that has such columns. Needed before output, and after a merge.
 */
struct tc_error *tc_result_finish(struct tc_result *result, const char *sort);

/* Drops the tables that `names` lacks: names or globs, with commas between. */
struct tc_error *tc_result_select(struct tc_result *result, const char *names);

#endif
