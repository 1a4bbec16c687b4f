/* Unpacks debug sections for libdw, which would take them all, one by one, and through zlib. */
#ifndef TC_SYMBOLS_DEBUG_SECTIONS_H
#define TC_SYMBOLS_DEBUG_SECTIONS_H

#include "base/base.h"

#include <libelf.h>

/*
 * Changes the Elf, which may be NULL, in memory: packed sections that are never read become
 * placeholders, as does that of lines unless `with_lines`. The others' bytes go in the arena.
 */
void tc_unpack_debug_sections(Elf *elf, bool with_lines, struct tc_arena *arena);

#endif
