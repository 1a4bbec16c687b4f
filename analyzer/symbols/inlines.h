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
	Dwarf_Die function; /* all zeros if unknown */
};

/* The file that defines the frame's function, or NULL. It costs the unit's table of lines. */
const char *tc_inline_source(const struct tc_inline_frame *frame);

/* An index of the functions, made one compilation unit at a time as they are asked for. */
struct tc_inlines;

struct tc_inlines *tc_inlines_create(Dwarf *dwarf);
void tc_inlines_destroy(struct tc_inlines *inlines);

/*
 * Fills `found` from the function that is not inlined to the innermost one, and returns how many
 * there are, or 0. Texts live as long as the Dwarf.
 */
size_t tc_inlines_at(struct tc_inlines *inlines, uint64_t address, bool with_lines,
		     struct tc_inline_frame found[TC_MAX_INLINE_DEPTH]);

#endif
