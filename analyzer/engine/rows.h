/*
 * An analysis's rows: a red-black tree in the order of their groups, with a hash as its cache.
 * Comparing stacks is slow, so a row gets its node in the tree when that is next walked.
 */
#ifndef TC_ENGINE_ROWS_H
#define TC_ENGINE_ROWS_H

#include "base/map.h"

#include <tracecat/impl.h>

struct tc_rows {
	struct tc_map cache; /* by the words of the group */
	struct tc_tree *tree;
	TC_VEC(struct tc_row_node *) nodes; /* by index */
	const struct tc_column *columns;    /* of the group */
	uint32_t column_count;
	TC_VEC(struct tc_row *) by_index;
	/*
	 * Once there are many rows, the first for each stack goes here by the stack's id, and not
	 * in the cache. Most have one row, and new stacks come in order.
	 */
	TC_VEC(struct tc_row *) by_stack;
	uint32_t stack_column; /* or `column_count`, if it has none */
	uint32_t foreseen_ids[2];
	size_t item_bytes; /* of a group and its row, which follows it */
	struct tc_arena arena;
	size_t leaving_count; /* of `by_index`, once the rows are going to a table */
};

/* Borrows the columns. */
void tc_rows_init(struct tc_rows *rows, const struct tc_column *columns, uint32_t column_count,
		  size_t data_bytes);
/* Accepts rows that are all zeros. */
void tc_rows_deinit(struct tc_rows *rows);
/* After a miss in the cache: finds or adds the group's row. */
struct tc_row *tc_rows_get(struct tc_rows *rows, const union tc_value *group);
/* Fetches the row of a stack that is about to be asked for. Call it for each event, or with NULL.
 */
void tc_rows_foresee(struct tc_rows *rows, const struct tc_stack *stack);
/* The row after `row`, or the first one for NULL. */
struct tc_row *tc_rows_next(struct tc_rows *rows, const struct tc_row *row);
/* The same by index, for the last time: the table's next row takes the memory of `row`. */
struct tc_row *tc_rows_leave(struct tc_rows *rows, const struct tc_row *row,
			     struct tc_table *table);

#endif
