/* Building a table, and reading its cells. */
#include "table/table.h"

void tc_table_drop_row(const struct tc_table *table, union tc_value *row)
{
	tc_vec_for(column, &table->columns)
		if (column->is.kind == TC_KIND_HIST && tc_role_is_stored(column->is.role))
			tc_hist_deinit(row[column->slot].hist);
}

void tc_table_destroy(struct tc_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->rows.count; i++)
		tc_table_drop_row(table, tc_table_row_in_turn(table, i));
	free(table->rows.at);
	for (size_t sort = 0; sort < TC_UNFINISHED_SORTS; sort++) {
		tc_vec_for(row, &table->unfinished[sort])
			tc_table_drop_row(table, *row);
		free(table->unfinished[sort].at);
	}
	tc_table_destroy(table->with_unfinished);
	free(table->columns.at);
	free(table->facts.at);
	tc_arena_deinit(&table->arena);
	free(table);
}

static const char *keep(const struct tc_table *table, const char *text)
{
	return text ? tc_pool_text(table->pool, text) : NULL;
}

static void keep_labels(struct tc_table *table, struct tc_table_column *column)
{
	while (column->is.labels[column->label_count])
		column->label_count++;
	const char **labels =
		tc_arena_alloc(&table->arena, (column->label_count + 1) * sizeof *labels);

	for (size_t i = 0; i < column->label_count; i++)
		labels[i] = keep(table, column->is.labels[i]);
	column->is.labels = labels;
}

/* Names are keys in JSON, so "--by count" must give way to the analysis's own "count". */
static void free_name(struct tc_table *table, const char *name)
{
	const size_t holder = tc_table_find(table, name);

	if (holder == TC_NO_COLUMN)
		return;
	while (tc_table_find(table, name) != TC_NO_COLUMN)
		name = tc_pool_format(table->pool, "by_%s", name);
	table->columns.at[holder].is.name = name;
}

void tc_table_add_column(struct tc_table *table, const struct tc_column *column)
{
	struct tc_table_column kept = { .is = *column, .slot = table->slot_count };

	free_name(table, column->name);
	kept.is.name = keep(table, column->name);
	kept.is.of = keep(table, column->of);
	kept.is.over = keep(table, column->over);
	kept.is.weighs = keep(table, column->weighs);
	if (column->labels)
		keep_labels(table, &kept);
	if (column->kind == TC_KIND_HIST && column->role == TC_ROLE_KEY)
		kept.is.role = TC_ROLE_SUM;
	table->slot_count += tc_role_is_stored(column->role);
	tc_vec_push(&table->columns, kept);
}

void tc_table_add_columns(struct tc_table *table, const struct tc_column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		tc_table_add_column(table, &columns[i]);
}

void tc_table_add_spread(struct tc_table *table, enum tc_kind unit)
{
	const char *const of = "histogram";
	const struct tc_column columns[] = {
		{ "count", TC_KIND_COUNT, TC_ROLE_COUNT_OF, .of = of },
		{ "total_ns", unit, TC_ROLE_TOTAL_OF, .of = of },
		{ "min_ns", unit, TC_ROLE_MIN_OF, TC_SHOW_IF_WIDE, .of = of },
		{ "mean_ns", unit, TC_ROLE_MEAN_OF, TC_SHOW_IF_WIDE, .of = of },
		{ "p50_ns", unit, TC_ROLE_PERCENTILE_OF, .of = of, .per_mille = 500 },
		{ "p90_ns", unit, TC_ROLE_PERCENTILE_OF, TC_SHOW_IF_WIDE, .of = of,
		  .per_mille = 900 },
		{ "p99_ns", unit, TC_ROLE_PERCENTILE_OF, .of = of, .per_mille = 990 },
		{ "p999_ns", unit, TC_ROLE_PERCENTILE_OF, TC_SHOW_IF_WIDE, .of = of,
		  .per_mille = 999 },
		{ "max_ns", unit, TC_ROLE_MAX_OF, .of = of },
		{ of, TC_KIND_HIST, TC_ROLE_SUM, TC_SHOW_OFTEN, .unit = unit },
	};

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	if (!*table->sort)
		tc_table_sort_by(table, "total_ns");
}

void tc_table_add_untimed(struct tc_table *table)
{
	const size_t count = tc_table_find(table, "count");

	tc_table_add_column(table, &(struct tc_column){ "untimed", TC_KIND_COUNT, TC_ROLE_SUM,
							TC_SHOW_IF_NONZERO });
	if (count != TC_NO_COLUMN)
		table->columns.at[count].is.over = keep(table, "untimed");
}

static union tc_value keep_cell(const struct tc_table *table, struct tc_arena *arena,
				enum tc_kind kind, union tc_value cell)
{
	if (kind == TC_KIND_TEXT)
		return (union tc_value){ .text = keep(table, cell.text ? cell.text : "") };
	if (tc_kind_is_stack(kind) && !cell.stack)
		return (union tc_value){ .stack = tc_pool_stack(table->pool, NULL, 0) };
	if (kind != TC_KIND_HIST)
		return cell;
	struct tc_hist *hist = TC_NEW(arena, struct tc_hist);

	if (cell.hist) {
		*hist = *cell.hist;
		*cell.hist = (struct tc_hist){ 0 };
	}
	return (union tc_value){ .hist = hist };
}

void tc_table_recycle(struct tc_table *table, void *memory, size_t size_bytes)
{
	table->recycled = (struct tc_arena){ .next = memset(memory, 0, size_bytes), size_bytes };
}

void tc_table_add_row(struct tc_table *table, const union tc_value *group,
		      const union tc_value *cells)
{
	const size_t cells_bytes = (table->slot_count + 1) * sizeof *cells;
	size_t row_bytes = cells_bytes;

	tc_vec_for(column, &table->columns)
		row_bytes += column->is.kind == TC_KIND_HIST ? sizeof(struct tc_hist) : 0;
	struct tc_arena *arena =
		row_bytes <= table->recycled.left_bytes ? &table->recycled : &table->arena;
	union tc_value *row = tc_arena_alloc(arena, cells_bytes);

	tc_vec_for(column, &table->columns) {
		const size_t slot = column->slot;

		if (tc_role_is_stored(column->is.role))
			row[slot] = keep_cell(table, arena, column->is.kind,
					      slot < table->group_count
						      ? group[slot]
						      : cells[slot - table->group_count]);
	}
	tc_vec_push(&table->rows, row);
}

void tc_table_swap_rows(struct tc_table *table, enum tc_unfinished sort)
{
	const __typeof__(table->rows) rows = table->rows;

	table->rows = table->unfinished[sort];
	table->unfinished[sort] = rows;
}

void tc_table_add_unfinished(struct tc_table *table, const union tc_value *keys,
			     struct tc_hist *times)
{
	const size_t histogram = tc_table_find(table, "histogram");
	TC_FREED union tc_value *cells = tc_alloc(table->slot_count, sizeof *cells);

	table->lists_unfinished = true;
	if (!times || histogram == TC_NO_COLUMN)
		return;
	tc_vec_for(column, &table->columns)
		if (column->is.role == TC_ROLE_KEY)
			cells[column->slot] = *keys++;
	for (enum tc_unfinished sort = 0; sort < TC_UNFINISHED_SORTS; sort++) {
		if (!times[sort].count)
			continue;
		cells[table->columns.at[histogram].slot].hist = &times[sort];
		tc_table_swap_rows(table, sort);
		tc_table_add_row(table, cells, cells + table->group_count);
		tc_table_swap_rows(table, sort);
	}
}

union tc_value *tc_table_copy_row(struct tc_table *into, const union tc_value *from)
{
	union tc_value *row = tc_arena_copy(&into->arena, from, into->slot_count * sizeof *row);

	tc_vec_for(column, &into->columns) {
		if (column->is.kind != TC_KIND_HIST || !tc_role_is_stored(column->is.role))
			continue;
		row[column->slot].hist = TC_NEW(&into->arena, struct tc_hist);
		tc_hist_merge(row[column->slot].hist, from[column->slot].hist);
	}
	tc_vec_push(&into->rows, row);
	return row;
}

struct tc_table *tc_table_gather(const struct tc_table *table, unsigned sets)
{
	struct tc_table *copy = tc_alloc(1, sizeof *copy);

	*copy = (struct tc_table){ table->name, table->summary, table->sort, .view = table->view,
				   .pool = table->pool };
	tc_vec_for(column, &table->columns)
		tc_table_add_column(copy, &column->is);
	tc_vec_append(&copy->facts, &table->facts);
	for (size_t i = 0; sets & TC_ROWS_MEASURED && i < table->rows.count; i++)
		tc_table_copy_row(copy, table->rows.at[i]);
	for (size_t sort = 0; sort < TC_UNFINISHED_SORTS; sort++)
		for (size_t i = 0; sets & 1U << sort && i < table->unfinished[sort].count; i++)
			tc_table_copy_row(copy, table->unfinished[sort].at[i]);
	return copy;
}

static bool became_stored(const struct tc_column *own, const struct tc_column *wanted)
{
	return own->role == TC_ROLE_TOTAL_OF && wanted->role == TC_ROLE_SUM &&
	       own->kind == wanted->kind;
}

static bool can_widen(const struct tc_table *table, const struct tc_table *model)
{
	size_t shared = 0;
	bool gains = model->columns.count > table->columns.count;

	tc_vec_for(column, &model->columns) {
		const struct tc_column *is = &column->is;

		if (shared < table->columns.count && table->columns.at[shared].is.name == is->name)
			gains |= became_stored(&table->columns.at[shared++].is, is);
		else if ((is->show != TC_SHOW_IF_NONZERO && is->show != TC_SHOW_OFTEN) ||
			 is->role == TC_ROLE_KEY || !tc_role_is_stored(is->role))
			return false;
	}
	return shared == table->columns.count && gains;
}

static void widen_row(struct tc_table *table, const struct tc_table *narrow, const size_t *sources,
		      union tc_value **row)
{
	union tc_value *wider = tc_arena_alloc(&table->arena, table->slot_count * sizeof *wider);

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct tc_table_column *column = &table->columns.at[i];

		if (!tc_role_is_stored(column->is.role))
			continue;
		if (sources[i] == TC_NO_COLUMN) {
			wider[column->slot] = keep_cell(table, &table->arena, column->is.kind,
							(union tc_value){ 0 });
			continue;
		}
		const struct tc_table_column *source = &narrow->columns.at[sources[i]];

		wider[column->slot] = (*row)[source->slot];
		if (source->is.kind != column->is.kind)
			wider[column->slot].i = wider[column->slot].hist->total;
	}
	*row = wider;
}

void tc_table_widen(struct tc_table *table, const struct tc_table *model)
{
	if (!can_widen(table, model))
		return;
	const struct tc_table narrow = *table;
	/* For each column, the narrow table's that it is filled from. */
	TC_FREED size_t *sources = tc_alloc(model->columns.count, sizeof *sources);

	table->columns = (__typeof__(table->columns)){ 0 };
	tc_vec_reserve(&table->columns, model->columns.count);
	table->slot_count = 0;
	for (size_t i = 0; i < model->columns.count; i++) {
		const struct tc_column *wanted = &model->columns.at[i].is;

		sources[i] = tc_table_find(&narrow, wanted->name);
		struct tc_column is =
			sources[i] == TC_NO_COLUMN ? *wanted : narrow.columns.at[sources[i]].is;

		if (is.role == TC_ROLE_COUNT_OF && !is.over)
			is.over = wanted->over;
		if (became_stored(&is, wanted)) {
			sources[i] = tc_table_find(&narrow, is.of);
			is = *wanted;
		}
		tc_table_add_column(table, &is);
	}
	tc_vec_for(row, &table->rows)
		widen_row(table, &narrow, sources, row);
	for (size_t sort = 0; sort < TC_UNFINISHED_SORTS; sort++)
		tc_vec_for(row, &table->unfinished[sort])
			widen_row(table, &narrow, sources, row);
	free(narrow.columns.at);
}

void tc_table_sort_by(struct tc_table *table, const char *columns)
{
	table->sort = keep(table, columns ? columns : "");
}

void tc_table_limit(struct tc_table *table, size_t rows)
{
	table->limit = rows;
}

void tc_table_draw_to(struct tc_table *table, const char *path)
{
	table->picture_path = path && *path ? keep(table, path) : NULL;
}

bool tc_value_combine(enum tc_kind kind, enum tc_role role, union tc_value *into,
		      union tc_value from)
{
	if (kind == TC_KIND_HIST) {
		tc_hist_merge(into->hist, from.hist);
		return !into->hist->overflowed;
	}
	if (role == TC_ROLE_SUM && tc_kind_is_unsigned(kind))
		return !__builtin_add_overflow(into->u, from.u, &into->u);
	if (role == TC_ROLE_SUM && tc_kind_is_number(kind))
		return !__builtin_add_overflow(into->i, from.i, &into->i);
	const int order = tc_value_compare(kind, from, *into);

	if (role == TC_ROLE_MIN ? order < 0 : order > 0)
		*into = from;
	return true;
}

void tc_table_add_fact(struct tc_table *table, const struct tc_fact *fact, int64_t value)
{
	struct tc_table_fact kept = { *fact, value };

	kept.is.name = keep(table, fact->name);
	tc_vec_for(earlier, &table->facts) {
		if (earlier->is.name != kept.is.name)
			continue;
		union tc_value sum = { .i = earlier->value };

		if (!tc_value_combine(fact->kind, fact->role, &sum, (union tc_value){ .i = value }))
			table->overflowed = kept.is.name;
		earlier->value = sum.i;
		return;
	}
	kept.is.phrase = keep(table, fact->phrase);
	kept.is.phrase_for_one = keep(table, fact->phrase_for_one);
	tc_vec_push(&table->facts, kept);
}

const struct tc_table_fact *tc_table_fact(const struct tc_table *table, const char *name)
{
	tc_vec_for(fact, &table->facts)
		if (strcmp(fact->is.name, name) == 0)
			return fact;
	return NULL;
}

int64_t tc_table_fact_value(const struct tc_table *table, const char *name)
{
	const struct tc_table_fact *fact = tc_table_fact(table, name);

	return fact ? fact->value : 0;
}

size_t tc_table_find(const struct tc_table *table, const char *name)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (strcmp(table->columns.at[i].is.name, name) == 0)
			return i;
	return TC_NO_COLUMN;
}

static const char *const unit_suffixes[] = { "_ns", "_bytes", "_ppm" };

size_t tc_table_find_with_unit(const struct tc_table *table, const char *stem)
{
	size_t found = TC_NO_COLUMN;

	for (size_t i = 0; i < TC_COUNT_OF(unit_suffixes) && found == TC_NO_COLUMN; i++) {
		TC_FREED char *whole = tc_format("%s%s", stem, unit_suffixes[i]);

		found = tc_table_find(table, whole);
	}
	return found;
}

size_t tc_table_find_typed(const struct tc_table *table, const char *name)
{
	const size_t found = tc_table_find(table, name);

	return found == TC_NO_COLUMN ? tc_table_find_with_unit(table, name) : found;
}

void tc_table_offer_name(const struct tc_table *table, const char *name, struct tc_nearest *nearest)
{
	const char *unit = strrchr(name, '_');

	for (size_t i = 0; unit && i < TC_COUNT_OF(unit_suffixes); i++)
		if (strcmp(unit, unit_suffixes[i]) == 0)
			tc_nearest_offer(nearest,
					 tc_pool_bytes(table->pool, name, (size_t)(unit - name)));
	tc_nearest_offer(nearest, name);
}

struct tc_error *tc_table_list_columns(const struct tc_table *table, struct tc_error *err)
{
	err = tc_error_append(err, "\nThe columns of '%s' are:", table->name);
	tc_vec_for(column, &table->columns)
		err = tc_error_append(err, " %s", column->is.name);
	return err;
}

size_t tc_table_find_stack(const struct tc_table *table)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (tc_kind_is_stack(table->columns.at[i].is.kind) &&
		    table->columns.at[i].is.role == TC_ROLE_KEY)
			return i;
	return TC_NO_COLUMN;
}

static int64_t from_histogram(const struct tc_column *column, const struct tc_hist *hist)
{
	if (!hist->count)
		return 0;
	switch (column->role) {
	case TC_ROLE_COUNT_OF:
		return hist->count;
	case TC_ROLE_TOTAL_OF:
		return hist->total;
	case TC_ROLE_MIN_OF:
		return hist->min;
	case TC_ROLE_MEAN_OF:
		return hist->total / hist->count;
	case TC_ROLE_MAX_OF:
		return hist->max;
	default:
		return tc_hist_percentile(hist, column->per_mille);
	}
}

static union tc_value plain_cell(const struct tc_table *table, const union tc_value *row,
				 const struct tc_table_column *column)
{
	if (tc_role_is_stored(column->is.role))
		return row[column->slot];
	union tc_value cell = { .i = from_histogram(&column->is,
						    row[table->columns.at[column->of].slot].hist) };

	if (column->is.role == TC_ROLE_COUNT_OF && column->is.over)
		cell.u += row[table->columns.at[column->over].slot].u;
	return cell;
}

static int64_t divisor_of(const struct tc_table *table, const union tc_value *row,
			  const struct tc_table_column *column)
{
	if (column->is.role == TC_ROLE_RATIO)
		return plain_cell(table, row, &table->columns.at[column->over]).i;
	const struct tc_table_fact *whole = tc_table_fact(table, column->is.over);

	return whole ? whole->value : 0;
}

union tc_value tc_table_cell(const struct tc_table *table, const union tc_value *row, size_t column)
{
	const struct tc_table_column *columns = table->columns.at, *own = &columns[column];

	if (!tc_role_is_quotient(own->is.role))
		return plain_cell(table, row, own);
	const __int128_t scale = own->is.kind == TC_KIND_SHARE ? 1000000 : 1;
	const int64_t over = divisor_of(table, row, own);
	const __int128_t ratio =
		over ? plain_cell(table, row, &columns[own->of]).i * scale / over : 0;

	return (union tc_value){ .i = (int64_t)TC_MAX(INT64_MIN, TC_MIN(ratio, INT64_MAX)) };
}

union tc_value tc_table_cell_named(const struct tc_table *table, const union tc_value *row,
				   const char *name)
{
	const size_t column = tc_table_find(table, name);

	return column == TC_NO_COLUMN ? (union tc_value){ 0 } : tc_table_cell(table, row, column);
}

const char *tc_column_text(const struct tc_table_column *column, union tc_value value)
{
	if (column->is.kind == TC_KIND_TEXT)
		return value.text;
	if (!column->is.labels)
		return NULL;
	return value.u < column->label_count ? column->is.labels[value.u] : "?";
}

const char *tc_table_human(const struct tc_table *table, const union tc_value *row, size_t column)
{
	const union tc_value value = tc_table_cell(table, row, column);
	const char *text = tc_column_text(&table->columns.at[column], value);

	return text ? text : tc_pool_human(table->pool, table->columns.at[column].is.kind, value);
}
