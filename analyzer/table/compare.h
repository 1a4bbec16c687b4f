/* Comparing two results row by row, into tables like any other. docs/fleets.md has the rules. */
#ifndef TC_TABLE_COMPARE_H
#define TC_TABLE_COMPARE_H

#include "table/table.h"

/* One side of a comparison. Its histograms are moved out; `name` is for notes. */
struct tc_compared {
	struct tc_result *result;
	const char *name;
	bool saved;
};

/*
 * Adds a table to `into` for each one that can be compared. Unless `keep_ids`, rows that differ
 * only in pid, tid or bare root addresses are first added up, since no two runs share those.
 */
struct tc_error *tc_compare(const struct tc_compared *old, const struct tc_compared *new,
			    bool keep_ids, struct tc_result *into);

/* compare_rows.c */
/* A key that is a pid or a tid. */
bool tc_column_is_id(const struct tc_column *is);
/* Lists, pictures and rows by time are not: they are of moments in one recording. */
bool tc_table_is_comparable(const struct tc_table *table);
/* With `fold_ids`, such keys are left out, and must be 0 in every row. */
void tc_compare_tables(struct tc_table *old, struct tc_table *new, bool fold_ids,
		       struct tc_result *into);
/* For a column of NEW's in such a table, OLD's; else TC_NO_COLUMN. */
size_t tc_compare_old_column(const struct tc_table *table, size_t column);

#endif
