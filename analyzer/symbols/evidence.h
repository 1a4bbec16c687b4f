/* What recorded addresses say of a kernel's symbols when no build-id vouches for them. */
#ifndef TC_SYMBOLS_EVIDENCE_H
#define TC_SYMBOLS_EVIDENCE_H

#include "perfdata/trace.h"
#include "symbols/symtab.h"

/*
 * Reads the start of the trace. Returns, from malloc, why the symbols cannot be those of its kernel
 * once `shift` is added to them; or NULL.
 */
char *tc_refute_kernel_symbols(const struct tc_trace *trace, struct tc_symtab *table,
			       uint64_t shift);

#endif
