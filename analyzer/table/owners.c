/* The column "owner": adding it to a table of sites and stacks, and summing the rows by it. */
#include "base/map.h"
#include "table/table.h"

static void insert_owner(const struct tc_table *table, union tc_value *row, const char *owner)
{
	union tc_value *place = row + table->group_count;

	memmove(place + 1, place, (table->slot_count - 1 - table->group_count) * sizeof *row);
	place->text = owner;
}

void tc_table_insert_owners(struct tc_table *table,
			    const char *(*owner_of)(void *context, const union tc_value *row),
			    void *context)
{
	TC_FREED __typeof__(table->columns) columns = table->columns;

	table->columns = (__typeof__(table->columns)){ 0 };
	table->slot_count = 0;
	for (size_t i = 0; i < columns.count; i++) {
		/* As no key, it leaves the rows what they are in results that lack it. */
		if (i == table->group_count)
			tc_table_add_column(table,
					    &(struct tc_column){ "owner", TC_KIND_TEXT, TC_ROLE_MAX,
								 TC_SHOW_IF_NONZERO });
		tc_table_add_column(table, &columns.at[i].is);
	}
	tc_vec_for(row, &table->rows)
		insert_owner(table, *row, owner_of(context, *row));
	for (size_t sort = 0; sort < TC_UNFINISHED_SORTS; sort++)
		tc_vec_for(row, &table->unfinished[sort])
			insert_owner(table, *row, tc_pool_text(table->pool, ""));
}

static bool has_owners(const struct tc_table *table)
{
	const size_t owner = tc_table_find(table, "owner"), site = tc_table_find(table, "site");

	return table->view == TC_VIEW_ROWS && owner != TC_NO_COLUMN && site != TC_NO_COLUMN &&
	       table->columns.at[owner].is.kind == TC_KIND_TEXT &&
	       table->columns.at[owner].is.role == TC_ROLE_MAX &&
	       table->columns.at[site].is.kind == TC_KIND_TEXT &&
	       table->columns.at[site].is.role == TC_ROLE_KEY;
}

/* Whether the column tells apart the paths of one owner. */
static bool is_path(const struct tc_table_column *column)
{
	return column->is.role == TC_ROLE_KEY &&
	       tc_glob_matches("@(site|stack|call)", column->is.name);
}

static void adapt_columns(struct tc_table *table, size_t owner_slot)
{
	tc_vec_for(column, &table->columns) {
		struct tc_column *is = &column->is;

		if (is_path(column) && is->kind == TC_KIND_TEXT && column->slot < owner_slot)
			is->show = TC_SHOW_NEVER;
		/* The parts of one peak add up. Peaks that each path had at its own time do not. */
		if (is->role == TC_ROLE_MAX && strcmp(is->name, "peak_bytes") == 0)
			is->role = TC_ROLE_SUM;
		else if (tc_starts_with(is->name, "max_live"))
			is->name = tc_pool_format(table->pool, "path_%s", is->name);
	}
}

struct owner_rows {
	union tc_value *sum;
	const union tc_value *first;
};

static void take_keys(const struct tc_table *table, union tc_value *into,
		      const union tc_value *from)
{
	tc_vec_for(column, &table->columns)
		if (column->is.role == TC_ROLE_KEY)
			into[column->slot] = from[column->slot];
}

struct tc_table *tc_table_by_owner(const struct tc_table *table)
{
	if (!has_owners(table))
		return NULL;
	TC_AUTO(tc_table) struct tc_table *sums = tc_table_gather(table, 0);
	const size_t owner = sums->columns.at[tc_table_find(sums, "owner")].slot;
	const size_t site = sums->columns.at[tc_table_find(sums, "site")].slot;
	TC_FREED TC_VEC(size_t) key_slots = { 0 };
	TC_FREED struct tc_sort_keys order =
		tc_table_sort_keys(table, table->asked_sort ? table->asked_sort : "");
	TC_DEFER(tc_map_deinit) struct tc_map owners;

	tc_vec_for(column, &sums->columns)
		if (column->is.role == TC_ROLE_KEY && !is_path(column))
			tc_vec_push(&key_slots, column->slot);
	TC_FREED uint64_t *key = tc_alloc(key_slots.count + 1, sizeof *key);

	tc_map_init(&owners, (uint32_t)key_slots.count + 1);
	adapt_columns(sums, owner);
	for (size_t i = 0; i < table->rows.count; i++) {
		const union tc_value *row = tc_table_row_in_turn(table, i);
		/* A result may have been saved without owners. */
		const union tc_value name = *row[owner].text ? row[owner] : row[site];

		for (size_t k = 0; k < key_slots.count; k++)
			key[k] = row[key_slots.at[k]].u;
		key[key_slots.count] = name.u;
		struct owner_rows *own = tc_map_ensure(&owners, key, &sums->arena, sizeof *own);

		if (own->sum)
			tc_table_add_to_row(sums, own->sum, row);
		else
			*own = (struct owner_rows){ tc_table_copy_row(sums, row), row };
		if (table->shown_rows && tc_table_compare_rows(table, &order, row, own->first) < 0)
			take_keys(table, own->sum, own->first = row);
		own->sum[owner] = name;
	}
	TC_AUTO(tc_error) struct tc_error *too_large = tc_table_finish(sums, table->asked_sort);

	return too_large ? NULL : TC_TAKE(sums);
}
