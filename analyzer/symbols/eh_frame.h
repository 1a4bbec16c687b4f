/* Where the functions of a stripped program lie, as its unwind table tells. */
#ifndef TC_SYMBOLS_EH_FRAME_H
#define TC_SYMBOLS_EH_FRAME_H

#include "symbols/symtab.h"

#include <libelf.h>

/*
 * Adds a nameless range for each entry of .eh_frame. libdw has no call for that, so entries are
 * read as compilers write them, in 4 bytes relative to their place: have libdw confirm a start.
 */
void tc_eh_frame_add_functions(Elf *elf, struct tc_symtab *table);

#endif
