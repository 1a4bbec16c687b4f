#include "engine/rows.h"

#include "base/pool.h"
#include "base/tree.h"

#define MANY_ROWS 32768

/* The group comes first, so that a search finds it in the cache line of the node's links. */
struct tc_row_item {
	const struct tc_rows *rows;
	union tc_value group[]; /* followed by the struct tc_row */
};

static struct tc_row *row_of(struct tc_row_item *item)
{
	return item ? (void *)(item->group + item->rows->column_count) : NULL;
}

static int compare_items(const void *left, const void *right)
{
	const struct tc_row_item *a = left, *b = right;

	for (uint32_t i = 0; i < a->rows->column_count; i++)
		if (a->group[i].u != b->group[i].u)
			return tc_value_compare(a->rows->columns[i].kind, a->group[i], b->group[i]);
	return 0;
}

void tc_rows_init(struct tc_rows *rows, const struct tc_column *columns, uint32_t column_count,
		  size_t data_bytes)
{
	const size_t item_bytes = sizeof(struct tc_row_item) +
				  column_count * sizeof(union tc_value) + sizeof(struct tc_row) +
				  data_bytes;

	*rows = (struct tc_rows){ .tree = tc_tree_create(item_bytes, compare_items),
				  columns,
				  column_count,
				  .item_bytes = item_bytes };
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
}

static struct tc_row *add_row(struct tc_rows *rows, const union tc_value *group)
{
	struct tc_row_item *item = tc_tree_create_item(rows->tree);

	item->rows = rows;
	memcpy(item->group, group, rows->column_count * sizeof *group);
	struct tc_row *row = row_of(item);

	row->index = (uint32_t)rows->by_index.count;
	row->group = item->group;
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
	const size_t head_bytes =
		sizeof(struct tc_row_item) + rows->column_count * sizeof(union tc_value);

	rows->foreseen_ids[1] = rows->foreseen_ids[0];
	rows->foreseen_ids[0] = id;
	if (id < count)
		__builtin_prefetch(&rows->by_stack.at[id]);
	if (earlier_id < count && rows->by_stack.at[earlier_id])
		tc_prefetch_bytes((const char *)rows->by_stack.at[earlier_id] - head_bytes,
				  rows->item_bytes);
}

static struct tc_row_item *item_of(const struct tc_row *row)
{
	return (void *)((char *)row->group - offsetof(struct tc_row_item, group));
}

struct tc_row *tc_rows_next(const struct tc_rows *rows, const struct tc_row *row)
{
	for (size_t i = tc_tree_count(rows->tree); i < rows->by_index.count; i++)
		tc_tree_link(rows->tree, item_of(rows->by_index.at[i]));
	return row_of(tc_tree_next(rows->tree, row ? item_of(row) : NULL));
}
