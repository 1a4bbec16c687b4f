/*
 * Putting a table's rows in a total order. Rows are sorted by one word of their keys at a time, and
 * only ties go on to the next, so a row is read once for each word and not for each comparison.
 */
#include "base/map.h"
#include "table/table.h"

struct sort_key {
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
	TC_VEC(struct sort_key) keys;
	TC_VEC(struct tie) ties;
	/* Every frame's name, in order, and each one's place there; made when first needed. */
	TC_VEC(const char *) names;
	struct tc_map places;
	uint32_t place_bits;
};

static void add_named_keys(struct order *order, const char *names)
{
	TC_FREED char *copy = tc_format("%s", names);
	char *rest;

	for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
		const bool has_sign = *name == '+' || *name == '-';
		const size_t column = tc_table_find_typed(order->table, name + has_sign);

		if (column == TC_NO_COLUMN)
			continue;
		const bool is_number = tc_kind_is_number(order->table->columns.at[column].is.kind);

		tc_vec_push(&order->keys,
			    (struct sort_key){ column, has_sign ? *name == '-' : is_number });
	}
}

static void list_frames(struct order *order, size_t column)
{
	tc_vec_for(row, &order->table->rows) {
		const struct tc_stack *stack = tc_table_cell(order->table, *row, column).stack;

		for (uint32_t i = 0; i < stack->depth; i++) {
			const uint64_t name = (uintptr_t)stack->frames[i];
			struct tc_map_slot *slot = tc_map_seek_words(&order->places, &name, 1);

			if (!slot->value) {
				tc_map_fill(&order->places, slot, &name, order);
				tc_vec_push(&order->names, stack->frames[i]);
			}
		}
	}
}

static void place_frames(struct order *order)
{
	tc_map_init(&order->places, 1);
	for (size_t i = 0; i < order->table->columns.count; i++)
		if (tc_kind_is_stack(order->table->columns.at[i].is.kind))
			list_frames(order, i);
	tc_vec_sort(&order->names, tc_by_text);
	tc_vec_for(name, &order->names)
		tc_map_put(&order->places, &(uint64_t){ (uintptr_t)*name }, name);
	order->place_bits = 64 - (uint32_t)__builtin_clzll(order->names.count | 1);
}

/* Frames count from 1, so that a stack comes before those that continue it. */
static uint64_t frames_word(struct order *order, const struct tc_stack *stack, size_t word)
{
	if (!order->place_bits)
		place_frames(order);
	const size_t each = 64 / order->place_bits;
	uint64_t rank = 0;

	for (size_t i = word * each; i < (word + 1) * each; i++) {
		const char **place =
			i < stack->depth
				? tc_map_seek_words(&order->places,
						    &(uint64_t){ (uintptr_t)stack->frames[i] }, 1)
					  ->value
				: NULL;

		rank = rank << order->place_bits |
		       (place ? (uint64_t)(place - order->names.at) + 1 : 0);
	}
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
static void fetch_ahead(const struct tc_table_column *source, const struct ranked_row *rows)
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
	const struct sort_key key = order->keys.at[tie.key];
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

void tc_table_sort(struct tc_table *table, const char *first)
{
	TC_FREED struct ranked_row *ranked = tc_alloc(table->rows.count, sizeof *ranked);
	struct order order = { table };

	add_named_keys(&order, first);
	add_named_keys(&order, table->sort);
	for (size_t i = 0; i < table->columns.count; i++)
		if (table->columns.at[i].is.role == TC_ROLE_KEY)
			tc_vec_push(&order.keys, (struct sort_key){ i, false });
	for (size_t i = 0; i < table->columns.count; i++)
		if (tc_role_is_stored(table->columns.at[i].is.role))
			tc_vec_push(&order.keys, (struct sort_key){ i, false });
	for (size_t i = 0; i < table->rows.count; i++)
		ranked[i].row = table->rows.at[i];
	if (order.keys.count)
		tc_vec_push(&order.ties, (struct tie){ 0, table->rows.count });
	while (order.ties.count)
		break_tie(&order, ranked, order.ties.at[--order.ties.count]);
	for (size_t i = 0; i < table->rows.count; i++)
		table->rows.at[i] = ranked[i].row;
	free(order.keys.at);
	free(order.ties.at);
	free(order.names.at);
	tc_map_deinit(&order.places);
}
