/* Symbols that come as text: the kernel's kallsyms, and a JIT compiler's perf-PID.map. */
#ifndef TC_SYMBOLS_LISTING_H
#define TC_SYMBOLS_LISTING_H

#include "symbols/symtab.h"

/* All zeros is empty. */
struct tc_listing {
	char *text;
	struct tc_symtab symbols;
	struct tc_symtab module_symbols;
};

void tc_listing_deinit(struct tc_listing *listing);

/* The file's text, which may be gzipped, from malloc; or NULL. Closes `fd`, which may be -1. */
char *tc_listing_read(int fd);

/* Both take over the text, accept NULL, and skip lines that they do not understand. */
void tc_listing_init_kallsyms(struct tc_listing *listing, char *text);
void tc_listing_init_jit(struct tc_listing *listing, char *text);

/* Of a symbol in `module_symbols`: "[ext4]". */
const char *tc_listing_module(const struct tc_symbol *symbol);

#endif
