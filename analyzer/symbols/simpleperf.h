/* The symbols that simpleperf writes into its recordings: those that its samples hit. */
#ifndef TC_SYMBOLS_SIMPLEPERF_H
#define TC_SYMBOLS_SIMPLEPERF_H

#include "base/map.h"
#include "perfdata/trace.h"
#include "symbols/symtab.h"

struct tc_recorded_symbols {
	struct tc_symtab table;
	/* The lowest address of the file's code, and where that is in the file or the module. */
	uint64_t code_address, code_offset;
	bool has_code_offset; /* else the code's mapping starts there */
};

/* Fills `by_path`, whose keys are texts of the pool. Passes over a damaged entry. */
void tc_simpleperf_read(const struct tc_simpleperf_files *section, struct tc_pool *pool,
			struct tc_arena *arena, struct tc_map *by_path);

#endif
