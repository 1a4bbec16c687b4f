/*
 * An analysis's rows: a red-black tree in the order of their groups, with a hash as its cache.
 * Comparing stacks is slow, so a row takes its place in the tree when that is next walked.
 */
#ifndef TC_ENGINE_ROWS_H
#define TC_ENGINE_ROWS_H

#include "base/map.h"

#include <tracecat/impl.h>

struct tc_rows {
	struct tc_map cache; /* by the words of the group */
	struct tc_tree *tree;
	const struct tc_column *columns; /* of the group */
	uint32_t column_count;
	TC_VEC(struct tc_row *) by_index;
};

/* Borrows the columns. */
void tc_rows_init(struct tc_rows *rows, const struct tc_column *columns, uint32_t column_count,
		  size_t data_bytes);
/* Accepts rows that are all zeros. */
void tc_rows_deinit(struct tc_rows *rows);
/* After a miss in the cache: adds the group's row. */
struct tc_row *tc_rows_add(struct tc_rows *rows, const union tc_value *group);
/* The row after `row`, or the first one for NULL. */
struct tc_row *tc_rows_next(const struct tc_rows *rows, const struct tc_row *row);

#endif
