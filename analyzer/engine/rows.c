#include "engine/rows.h"

#include "table/table.h"

#include <tracecat/tree.h>

#define MANY_ROWS 32768

struct tc_row_node {
	const struct tc_rows *rows;
	const union tc_value *group;
};

static struct tc_row *row_after(const struct tc_rows *rows, const union tc_value *group)
{
	return (void *)(group + rows->column_count);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct tc_row_node *a = left, *b = right;

	for (uint32_t i = 0; i < a->rows->column_count; i++)
		if (a->group[i].u != b->group[i].u)
			return tc_value_compare(a->rows->columns[i].kind, a->group[i], b->group[i]);
	return 0;
}

void tc_rows_init(struct tc_rows *rows, const struct tc_column *columns, uint32_t column_count,
		  size_t data_bytes)
{
	*rows = (struct tc_rows){
		.tree = tc_tree_create(sizeof(struct tc_row_node), compare_nodes),
		.columns = columns,
		.column_count = column_count,
		.item_bytes =
			column_count * sizeof(union tc_value) + sizeof(struct tc_row) + data_bytes,
	};
	while (rows->stack_column < column_count &&
	       columns[rows->stack_column].kind != TC_KIND_STACK)
		rows->stack_column++;
	tc_map_init(&rows->cache, column_count);
}

void tc_rows_deinit(struct tc_rows *rows)
{
	tc_map_deinit(&rows->cache);
	tc_tree_destroy(rows->tree);
	free(rows->by_index.at);
	free(rows->by_stack.at);
	free(rows->nodes.at);
	tc_arena_deinit(&rows->arena);
}

static struct tc_row *add_row(struct tc_rows *rows, const union tc_value *group)
{
	union tc_value *kept = tc_arena_alloc(&rows->arena, rows->item_bytes);
	struct tc_row *row = row_after(rows, kept);

	row->index = (uint32_t)rows->by_index.count;
	row->group = memcpy(kept, group, rows->column_count * sizeof *group);
	tc_vec_push(&rows->by_index, row);
	return row;
}

/* NULL if the cache is the only place for the group. */
static struct tc_row **place_by_stack(struct tc_rows *rows, const union tc_value *group)
{
	if (rows->stack_column == rows->column_count || rows->by_index.count < MANY_ROWS)
		return NULL;
	const struct tc_stack *stack = group[rows->stack_column].stack;

	if (!stack)
		return NULL;
	tc_vec_reserve(&rows->by_stack, stack->id + 1);
	return &rows->by_stack.at[stack->id];
}

static void place(struct tc_rows *rows, struct tc_row *row)
{
	struct tc_row **first = place_by_stack(rows, row->group);

	if (first && !*first)
		*first = row;
	else
		tc_map_put(&rows->cache, &row->group->u, row);
}

struct tc_row *tc_rows_get(struct tc_rows *rows, const union tc_value *group)
{
	struct tc_row **first = place_by_stack(rows, group);

	if (first && *first && !memcmp((*first)->group, group, rows->column_count * sizeof *group))
		return *first;
	struct tc_row *row = add_row(rows, group);

	if (rows->by_index.count != MANY_ROWS) {
		place(rows, row);
		return row;
	}
	tc_map_empty(&rows->cache);
	tc_vec_for(each, &rows->by_index)
		place(rows, *each);
	return row;
}

void tc_rows_foresee(struct tc_rows *rows, const struct tc_stack *stack)
{
	const size_t count = rows->by_stack.capacity;
	const uint32_t id = stack ? stack->id : UINT32_MAX, earlier_id = rows->foreseen_ids[1];
	const size_t head_bytes = rows->column_count * sizeof(union tc_value);

	rows->foreseen_ids[1] = rows->foreseen_ids[0];
	rows->foreseen_ids[0] = id;
	if (id < count)
		__builtin_prefetch(&rows->by_stack.at[id]);
	if (earlier_id < count && rows->by_stack.at[earlier_id])
		tc_prefetch_bytes((const char *)rows->by_stack.at[earlier_id] - head_bytes,
				  rows->item_bytes);
}

struct tc_row *tc_rows_next(struct tc_rows *rows, const struct tc_row *row)
{
	while (rows->nodes.count < rows->by_index.count) {
		const struct tc_row_node node = { rows,
						  rows->by_index.at[rows->nodes.count]->group };

		tc_vec_push(&rows->nodes, tc_tree_get(rows->tree, &node));
	}
	const struct tc_row_node *next =
		rows->by_index.count
			? tc_tree_next(rows->tree, row ? rows->nodes.at[row->index] : NULL)
			: NULL;

	return next ? row_after(rows, next->group) : NULL;
}

struct tc_row *tc_rows_leave(struct tc_rows *rows, const struct tc_row *row, struct tc_table *table)
{
	const size_t index = row ? row->index + 1 : 0;

	if (row) {
		tc_table_recycle(table, (void *)row->group, rows->item_bytes);
	} else {
		tc_map_empty(&rows->cache);
		free(TC_TAKE(rows->by_stack.at));
		rows->by_stack.capacity = 0;
		rows->leaving_count = rows->by_index.count;
		rows->by_index.count = 0;
		tc_arena_adopt(&table->arena, &rows->arena);
		tc_vec_reserve(&table->rows, table->rows.count + rows->leaving_count);
	}
	return index < rows->leaving_count ? rows->by_index.at[index] : NULL;
}
