/* Named ranges of addresses: filled in any order, then searched. */
#ifndef TC_SYMBOLS_SYMTAB_H
#define TC_SYMBOLS_SYMTAB_H

#include "base/base.h"

struct tc_symbol {
	uint64_t start;
	union {
		const char *name;
		void *object; /* in a table that is only given to tc_symtab_cover */
	};
	uint32_t size_bytes;
	bool is_code;
	bool is_private; /* local, or an old version: a poorer name than its aliases */
	bool is_label;	 /* of unknown size: it ends at the next symbol, if that comes earlier */
	bool is_stub;	 /* the linker's jump to the function of that name */
};

/* All zeros is empty. Names are not copied. */
struct tc_symtab {
	TC_VEC(struct tc_symbol) symbols;
	size_t sorted_count;
};

void tc_symtab_deinit(struct tc_symtab *table);

/* By start, and then in the order of adding. A search does it if need be, and changes no more. */
void tc_symtab_sort(struct tc_symtab *table);
/* How many symbols start at or below the address. */
size_t tc_symtab_rank(struct tc_symtab *table, uint64_t address);
/* The best name among the symbols that start where the one at `last` does. */
const struct tc_symbol *tc_symtab_best_alias(const struct tc_symtab *table, size_t last);
/* The last symbol in sorted order that covers the address, or NULL. */
const struct tc_symbol *tc_symtab_cover(struct tc_symtab *table, uint64_t address);
/* The next before a symbol that covers the address too, under another name; or NULL. */
const struct tc_symbol *tc_symtab_rival(const struct tc_symtab *table,
					const struct tc_symbol *symbol, uint64_t address);
/* The same, under the best of its names. */
const struct tc_symbol *tc_symtab_find(struct tc_symtab *table, uint64_t address);
/* By a linear search. NULL if there is none. */
const struct tc_symbol *tc_symtab_named(const struct tc_symtab *table, const char *name);

#endif
