/*
 * Putting a table's rows in a total order. Rows are sorted by one word of their keys at a time, and
 * only ties go on to the next, so a row is read once for each word and not for each comparison.
 */
#include "base/pool.h"
#include "table/table.h"

struct tc_sort_key {
	size_t column;
	bool descending;
};

struct ranked_row {
	uint64_t rank; /* first, to sort by */
	union tc_value *row;
};

/* Rows that agree up to this word of this key. */
struct tie {
	size_t first, count;
	size_t key, word;
};

struct order {
	const struct tc_table *table;
	struct tc_sort_keys keys;
	TC_VEC(struct tie) ties;
	/* By frame number, its place among the table's names, from 1; made when first needed. */
	uint32_t *places;
	uint32_t place_bits;
};

static void add_named_keys(const struct tc_table *table, struct tc_sort_keys *keys,
			   const char *names)
{
	TC_FREED char *copy = tc_format("%s", names);
	char *rest;

	for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
		const bool has_sign = *name == '+' || *name == '-';
		const size_t column = tc_table_find_typed(table, name + has_sign);

		if (column == TC_NO_COLUMN)
			continue;
		const bool is_number = tc_kind_is_number(table->columns.at[column].is.kind);

		tc_vec_push(keys,
			    (struct tc_sort_key){ column, has_sign ? *name == '-' : is_number });
	}
}

struct tc_sort_keys tc_table_sort_keys(const struct tc_table *table, const char *first)
{
	struct tc_sort_keys keys = { 0 };

	add_named_keys(table, &keys, first);
	add_named_keys(table, &keys, table->sort);
	for (size_t i = 0; i < table->columns.count; i++)
		if (table->columns.at[i].is.role == TC_ROLE_KEY)
			tc_vec_push(&keys, (struct tc_sort_key){ i, false });
	for (size_t i = 0; i < table->columns.count; i++)
		if (tc_role_is_stored(table->columns.at[i].is.role))
			tc_vec_push(&keys, (struct tc_sort_key){ i, false });
	return keys;
}

int tc_table_compare_rows(const struct tc_table *table, const struct tc_sort_keys *keys,
			  const union tc_value *a, const union tc_value *b)
{
	tc_vec_for(key, keys) {
		const int order = tc_value_compare(table->columns.at[key->column].is.kind,
						   tc_table_cell(table, a, key->column),
						   tc_table_cell(table, b, key->column));

		if (order)
			return key->descending ? -order : order;
	}
	return 0;
}

bool tc_table_picks(const struct tc_table *table, const union tc_value *row)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (table->columns.at[i].is.show == TC_SHOW_PICKS_ROWS &&
		    !tc_table_cell(table, row, i).u)
			return false;
	return true;
}

/* Few rows can enter the front, so most cost one comparison, and all are read as they lie. */
static void bring_to_front(struct tc_table *table, const struct tc_sort_keys *keys)
{
	union tc_value **rows = table->rows.at;

	for (size_t i = 0, count = 0; i < table->rows.count; i++) {
		union tc_value *row = tc_table_row_in_turn(table, i);
		const bool is_full = count == table->shown_rows;
		size_t low = 0;

		if ((is_full && tc_table_compare_rows(table, keys, row, rows[count - 1]) >= 0) ||
		    !tc_table_picks(table, row))
			continue;
		count += !is_full;
		rows[i] = rows[count - 1];
		for (size_t high = count - 1; low < high;) {
			const size_t middle = low + (high - low) / 2;

			if (tc_table_compare_rows(table, keys, row, rows[middle]) < 0)
				high = middle;
			else
				low = middle + 1;
		}
		memmove(rows + low + 1, rows + low, (count - 1 - low) * sizeof *rows);
		rows[low] = row;
	}
}

static void place_frames(struct order *order)
{
	const struct tc_table *table = order->table;
	uint32_t *places = order->places =
		tc_alloc(tc_pool_frame_count(table->pool), sizeof *places);
	TC_FREED TC_VEC(const char *) names = { 0 };

	for (size_t column = 0; column < table->columns.count; column++) {
		if (!tc_kind_is_stack(table->columns.at[column].is.kind))
			continue;
		tc_vec_for(row, &table->rows) {
			const struct tc_stack *stack = tc_table_cell(table, *row, column).stack;

			for (uint32_t i = 0; i < stack->depth; i++) {
				if (!places[tc_stack_frame_number(stack, i)])
					tc_vec_push(&names, tc_stack_frame(stack, i));
				places[tc_stack_frame_number(stack, i)] = 1;
			}
		}
	}
	tc_vec_sort(&names, tc_by_text);
	for (uint32_t i = 0; i < names.count; i++)
		places[tc_pool_frame_number(table->pool, names.at[i])] = i + 1;
	order->place_bits = 64 - (uint32_t)__builtin_clzll(names.count | 1);
}

/* No frame has place 0, so a stack comes before those that continue it. */
static uint64_t frames_word(struct order *order, const struct tc_stack *stack, size_t word)
{
	if (!order->places)
		place_frames(order);
	const size_t each = 64 / order->place_bits;
	uint64_t rank = 0;

	for (size_t i = word * each; i < (word + 1) * each; i++)
		rank = rank << order->place_bits |
		       (i < stack->depth ? order->places[tc_stack_frame_number(stack, i)] : 0);
	return rank;
}

static uint64_t word_of(struct order *order, enum tc_kind kind, union tc_value cell, size_t word)
{
	uint64_t rank = 0;

	if (tc_kind_is_stack(kind))
		return frames_word(order, cell.stack, word);
	if (kind == TC_KIND_HIST)
		return (uint64_t)cell.hist->count;
	if (kind != TC_KIND_TEXT)
		return tc_kind_is_unsigned(kind) ? cell.u : cell.u ^ (UINT64_C(1) << 63);
	for (size_t i = 0; i < sizeof rank && cell.text[word * sizeof rank + i]; i++)
		rank |= (uint64_t)(unsigned char)cell.text[word * sizeof rank + i] << (56 - 8 * i);
	return rank;
}

/* Whether a text or a stack filled this word, and so may have another. */
static bool goes_on(const struct order *order, enum tc_kind kind, uint64_t word)
{
	const uint32_t bits = kind == TC_KIND_TEXT     ? 8
			      : tc_kind_is_stack(kind) ? order->place_bits
						       : 0;

	return word & ((UINT64_C(1) << bits) - 1);
}

/* Tied rows lie far apart in memory, and so do their stacks and histograms. */
TC_INLINE void fetch_ahead(const struct tc_table_column *source, const struct ranked_row *rows)
{
	const union tc_value cell = rows[TC_ROWS_AHEAD].row[source->slot];

	__builtin_prefetch(&rows[2 * TC_ROWS_AHEAD].row[source->slot]);
	if (source->is.kind == TC_KIND_HIST)
		__builtin_prefetch(cell.hist);
	if (tc_kind_is_stack(source->is.kind)) {
		__builtin_prefetch(cell.stack);
		__builtin_prefetch((const char *)cell.stack + 64);
	}
}

static void break_tie(struct order *order, struct ranked_row *all, struct tie tie)
{
	const struct tc_sort_key key = order->keys.at[tie.key];
	const struct tc_table_column *columns = order->table->columns.at,
				     *own = &columns[key.column];
	const struct tc_table_column *source =
		tc_role_is_stored(own->is.role) ? own : &columns[own->of];
	const enum tc_kind kind = own->is.kind;
	const uint64_t flip = key.descending ? UINT64_MAX : 0;
	struct ranked_row *rows = all + tie.first;
	bool sorted = true;

	for (size_t i = 0; i < tie.count; i++) {
		if (tie.count - i > 2 * TC_ROWS_AHEAD && tc_role_is_stored(source->is.role))
			fetch_ahead(source, rows + i);
		const union tc_value cell = tc_table_cell(order->table, rows[i].row, key.column);

		rows[i].rank = word_of(order, kind, cell, tie.word) ^ flip;
		sorted &= !i || rows[i - 1].rank <= rows[i].rank;
	}
	if (!sorted)
		tc_sort_by_first_word(rows, tie.count, sizeof *rows);
	for (size_t first = 0, end = 0; first < tie.count; first = end) {
		const bool more = goes_on(order, kind, rows[first].rank ^ flip);

		while (end < tie.count && rows[end].rank == rows[first].rank)
			end++;
		if (end - first > 1 && (more || tie.key + 1 < order->keys.count))
			tc_vec_push(&order->ties,
				    (struct tie){ tie.first + first, end - first, tie.key + !more,
						  more ? tie.word + 1 : 0 });
	}
}

static void sort_all(struct tc_table *table, struct tc_sort_keys keys)
{
	TC_FREED struct ranked_row *ranked = tc_alloc(table->rows.count, sizeof *ranked);
	struct order order = { table, keys };

	for (size_t i = 0; i < table->rows.count; i++)
		ranked[i].row = table->rows.at[i];
	if (order.keys.count)
		tc_vec_push(&order.ties, (struct tie){ 0, table->rows.count });
	while (order.ties.count)
		break_tie(&order, ranked, order.ties.at[--order.ties.count]);
	for (size_t i = 0; i < table->rows.count; i++)
		table->rows.at[i] = ranked[i].row;
	free(order.ties.at);
	free(order.places);
}

void tc_table_sort(struct tc_table *table, const char *first)
{
	TC_FREED struct tc_sort_keys keys = tc_table_sort_keys(table, first);

	if (table->shown_rows)
		bring_to_front(table, &keys);
	else
		sort_all(table, keys);
}
