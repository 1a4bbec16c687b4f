/* Reads symbols from ELF files. Names point into the file, which must stay open. */
#ifndef TC_SYMBOLS_ELF_SYMBOLS_H
#define TC_SYMBOLS_ELF_SYMBOLS_H

#include "symbols/symtab.h"

#include <gelf.h>

/* NULL if the file, which may be NULL, has no such section or only a placeholder for it. */
Elf_Scn *tc_elf_section(Elf *elf, const char *name);

/* Adds the table of this type, SHT_SYMTAB or SHT_DYNSYM. False if there is none, or no file. */
bool tc_elf_add_symbols(Elf *elf, uint32_t type, struct tc_symtab *table);
/* Adds the entries of the procedure linkage table. */
void tc_elf_add_stubs(Elf *elf, struct tc_symtab *table);
/* The compressed file of symbols that some distributions leave in a stripped one, or NULL. */
Elf *tc_elf_open_embedded(Elf *elf);

#endif
