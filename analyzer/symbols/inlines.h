/* What DWARF says of an address: the functions inlined there, and their source lines. */
#ifndef TC_SYMBOLS_INLINES_H
#define TC_SYMBOLS_INLINES_H

#include "symbols/symtab.h"

#include <elfutils/libdw.h>

#define TC_MAX_INLINE_DEPTH 64

struct tc_inline_frame {
	const char *name; /* mangled where the compiler gave that; or NULL */
	const char *file; /* or NULL */
	int line;
	const char *source; /* the file that defines the function; or NULL */
};

/* Each of these costs the unit's table of lines. */
struct tc_inline_wants {
	bool lines;
	bool sources_of_c, other_sources;
};

/* An index of the functions, made one compilation unit at a time as they are asked for. */
struct tc_inlines;

struct tc_inlines *tc_inlines_create(Dwarf *dwarf, struct tc_inline_wants wants);
void tc_inlines_destroy(struct tc_inlines *inlines);

/*
 * Fills `found` from the function that is not inlined to the innermost one, and returns how many
 * there are, or 0. Texts live as long as the Dwarf. It is for any thread: the first to ask for a
 * part reads it under a lock, and the rest need none.
 */
size_t tc_inlines_at(struct tc_inlines *inlines, uint64_t address,
		     struct tc_inline_frame found[TC_MAX_INLINE_DEPTH]);

#endif
