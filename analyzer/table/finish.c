/* Finishing a table: rows with equal keys become one, and are checked and sorted. */
#include "base/map.h"
#include "table/table.h"

static bool can_feed(const struct tc_table *table, enum tc_role role, size_t source)
{
	if (source == TC_NO_COLUMN)
		return false;
	const struct tc_column *is = &table->columns.at[source].is;

	if (tc_role_is_quotient(role))
		return tc_kind_is_number(is->kind) && !tc_role_is_quotient(is->role);
	return is->kind == TC_KIND_HIST && tc_role_is_stored(is->role);
}

static bool is_stored_count(const struct tc_table *table, size_t column)
{
	return column != TC_NO_COLUMN && table->columns.at[column].is.kind == TC_KIND_COUNT &&
	       table->columns.at[column].is.role == TC_ROLE_SUM;
}

static struct tc_error *link_columns(struct tc_table *table)
{
	tc_vec_for(column, &table->columns) {
		const struct tc_column *is = &column->is;

		if (is->labels && !tc_kind_is_number(is->kind))
			return tc_fail("column '%s' has labels, but is not a number", is->name);
		if (is->kind == TC_KIND_HIST && !tc_kind_is_number(is->unit))
			return tc_fail("histogram '%s' is not of numbers", is->name);
		if (tc_role_is_stored(is->role))
			continue;
		column->of = is->of ? tc_table_find(table, is->of) : TC_NO_COLUMN;
		column->over = is->over ? tc_table_find(table, is->over) : TC_NO_COLUMN;
		if (!tc_kind_is_number(is->kind) || !can_feed(table, is->role, column->of) ||
		    (is->role == TC_ROLE_RATIO && !can_feed(table, is->role, column->over)) ||
		    (is->role == TC_ROLE_SHARE_OF && !is->over) ||
		    (is->role == TC_ROLE_COUNT_OF && is->over &&
		     !is_stored_count(table, column->over)))
			return tc_fail("column '%s' has nothing to be derived from", is->name);
	}
	tc_vec_for(fact, &table->facts)
		if (!tc_kind_is_number(fact->is.kind))
			return tc_fail("fact '%s' is not a number", fact->is.name);
	return NULL;
}

void tc_table_add_to_row(struct tc_table *table, union tc_value *into, const union tc_value *from)
{
	tc_vec_for(column, &table->columns) {
		const struct tc_column *is = &column->is;

		if (is->role != TC_ROLE_KEY && tc_role_is_stored(is->role) &&
		    !tc_value_combine(is->kind, is->role, &into[column->slot], from[column->slot]))
			table->overflowed = is->name;
	}
}

/* By stack id: how many rows have it, up to two. A row with a stack of its own has no like. */
static uint8_t *count_stacks(const struct tc_table *table, size_t slot)
{
	uint8_t *uses = tc_alloc(tc_pool_stack_count(table->pool), sizeof *uses);

	tc_vec_for(row, &table->rows)
		uses[(*row)[slot].stack->id] += uses[(*row)[slot].stack->id] < 2;
	return uses;
}

static void combine_rows(struct tc_table *table)
{
	TC_FREED TC_VEC(size_t) slots = { 0 };
	TC_DEFER(tc_map_deinit) struct tc_map seen = { 0 };
	size_t kept = 0;

	if (!table->rows.count)
		return;
	tc_vec_for(column, &table->columns)
		if (column->is.role == TC_ROLE_KEY)
			tc_vec_push(&slots, column->slot);
	TC_FREED uint64_t *key = tc_alloc(slots.count, sizeof *key);
	union tc_value **const end = table->rows.at + table->rows.count;
	const size_t stacks = tc_table_find_stack(table);
	const size_t stack_slot = stacks == TC_NO_COLUMN ? 0 : table->columns.at[stacks].slot;
	TC_FREED uint8_t *uses = stacks == TC_NO_COLUMN ? NULL : count_stacks(table, stack_slot);

	tc_map_init(&seen, (uint32_t)slots.count);
	tc_map_reserve(&seen, uses ? 0 : table->rows.count);
	tc_vec_for(row, &table->rows) {
		if (uses && uses[(*row)[stack_slot].stack->id] == 1) {
			table->rows.at[kept++] = *row;
			continue;
		}
		for (size_t i = 0; i < slots.count; i++)
			key[i] =
				row[TC_MIN(2 * TC_ROWS_AHEAD, (size_t)(end - row) - 1)][slots.at[i]]
					.u;
		tc_map_prefetch(&seen, key);
		for (size_t i = 0; i < slots.count; i++)
			key[i] = (*row)[slots.at[i]].u;
		struct tc_map_slot *slot = tc_map_seek(&seen, key);

		if (slot->value) {
			tc_table_add_to_row(table, slot->value, *row);
			tc_table_drop_row(table, *row);
			continue;
		}
		tc_map_fill(&seen, slot, key, *row);
		table->rows.at[kept++] = *row;
	}
	table->rows.count = kept;
}

static struct tc_error *check_totals(struct tc_table *table)
{
	tc_vec_for(column, &table->columns)
		for (size_t i = 0; column->is.kind == TC_KIND_HIST && i < table->rows.count; i++)
			if (table->rows.at[i][column->slot].hist->overflowed)
				table->overflowed = column->is.name;
	if (table->overflowed)
		return tc_fail("the total of '%s' does not fit in 64 bits", table->overflowed);
	return NULL;
}

static struct tc_error *finish_rows(struct tc_table *table, const char *sort)
{
	const enum tc_view view = table->view;
	const bool sorts = view != TC_VIEW_STORY || *table->sort;

	if (tc_view_is_keyed(view) || tc_view_is_picture(view))
		combine_rows(table);
	TC_TRY(check_totals(table));
	/* The table's own order says which rows a limit keeps, however they are then shown. */
	if (table->limit && table->rows.count > table->limit) {
		if (sorts)
			tc_table_sort(table, "");
		while (table->rows.count > table->limit)
			tc_table_drop_row(table, table->rows.at[--table->rows.count]);
	}
	if (sorts)
		tc_table_sort(table, sort && view != TC_VIEW_STORY && !tc_view_is_picture(view)
					     ? sort
					     : "");
	return NULL;
}

struct tc_error *tc_table_finish(struct tc_table *table, const char *sort)
{
	TC_TRY(link_columns(table));
	table->asked_sort = sort ? tc_pool_text(table->pool, sort) : NULL;
	for (enum tc_unfinished each = 0; each < TC_UNFINISHED_SORTS; each++) {
		if (!table->unfinished[each].count)
			continue;
		tc_table_swap_rows(table, each);
		struct tc_error *err = finish_rows(table, NULL);

		tc_table_swap_rows(table, each);
		TC_TRY(err);
	}
	return finish_rows(table, sort);
}
