#include "symbols/symtab.h"

/* How far to look back for aliases, and for a function that has other symbols inside it. */
#define MAX_NEIGHBOURS 64

void tc_symtab_deinit(struct tc_symtab *table)
{
	free(table->symbols.at);
	*table = (struct tc_symtab){ 0 };
}

void tc_symtab_sort(struct tc_symtab *table)
{
	struct tc_symbol *all = table->symbols.at;
	const size_t count = table->sorted_count = table->symbols.count;
	size_t in_order = 1;

	while (in_order < count && all[in_order - 1].start <= all[in_order].start)
		in_order++;
	if (in_order < count)
		tc_sort_by_first_word(all, count, sizeof *all);
}

size_t tc_symtab_rank(struct tc_symtab *table, uint64_t address)
{
	if (table->sorted_count != table->symbols.count)
		tc_symtab_sort(table);
	const struct tc_symbol *low = table->symbols.at;

	if (!table->symbols.count)
		return 0;
	/* Which half has it cannot be predicted, so both are fetched, and nothing branches. */
	for (size_t left = table->symbols.count; left > 1; left -= left / 2) {
		__builtin_prefetch(low + left / 4);
		__builtin_prefetch(low + left / 2 + left / 4);
		low += (low[left / 2].start <= address) * (left / 2);
	}
	return (size_t)(low - table->symbols.at) + (low->start <= address);
}

/* Linker scripts put names like __sched_text_start on whatever comes first in a section. */
static bool marks_a_section(const char *name)
{
	return name[0] == '_' && (strstr(name, "_text_start") || strstr(name, "_text_end") ||
				  tc_starts_with(name, "__start_") ||
				  tc_starts_with(name, "__stop_") || strcmp(name, "_text") == 0 ||
				  strcmp(name, "_stext") == 0 || strcmp(name, "_sinittext") == 0);
}

static bool is_better(const struct tc_symbol *a, const struct tc_symbol *b)
{
	const int orders[] = {
		TC_COMPARE(marks_a_section(a->name), marks_a_section(b->name)),
		TC_COMPARE(a->is_label, b->is_label),
		TC_COMPARE(a->is_private, b->is_private),
		TC_COMPARE(strspn(a->name, "_"), strspn(b->name, "_")),
		TC_COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@")),
	};

	for (size_t i = 0; i < TC_COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i] < 0;
	return strcmp(a->name, b->name) < 0;
}

static const struct tc_symbol *best_of(const struct tc_symtab *table, size_t last,
				       uint32_t least_bytes)
{
	const struct tc_symbol *all = table->symbols.at;
	const struct tc_symbol *best = &all[last];

	for (size_t at = last; at-- && all[at].start == best->start && last - at < MAX_NEIGHBOURS;)
		if (all[at].size_bytes >= least_bytes && is_better(&all[at], best))
			best = &all[at];
	return best;
}

const struct tc_symbol *tc_symtab_best_alias(const struct tc_symtab *table, size_t last)
{
	return best_of(table, last, 0);
}

const struct tc_symbol *tc_symtab_cover(struct tc_symtab *table, uint64_t address)
{
	const size_t rank = tc_symtab_rank(table, address);
	const struct tc_symbol *all = table->symbols.at;
	const struct tc_symbol *label = NULL;

	for (size_t at = rank; at-- && rank - at <= MAX_NEIGHBOURS;) {
		if (address - all[at].start >= all[at].size_bytes)
			continue;
		if (!all[at].is_label)
			return &all[at];
		if (!label && all[at].start == all[rank - 1].start)
			label = &all[at];
	}
	return label;
}

const struct tc_symbol *tc_symtab_rival(const struct tc_symtab *table,
					const struct tc_symbol *symbol, uint64_t address)
{
	for (const struct tc_symbol *other = symbol;
	     other > table->symbols.at && symbol - other < MAX_NEIGHBOURS;) {
		other--;
		if (address - other->start < other->size_bytes &&
		    strcmp(other->name, symbol->name) != 0)
			return other;
	}
	return NULL;
}

const struct tc_symbol *tc_symtab_find(struct tc_symtab *table, uint64_t address)
{
	const struct tc_symbol *last = tc_symtab_cover(table, address);

	if (!last)
		return NULL;
	return best_of(table, (size_t)(last - table->symbols.at),
		       (uint32_t)(address - last->start) + 1);
}

const struct tc_symbol *tc_symtab_named(const struct tc_symtab *table, const char *name)
{
	for (size_t i = 0; i < table->symbols.count; i++)
		if (strcmp(table->symbols.at[i].name, name) == 0)
			return &table->symbols.at[i];
	return NULL;
}
