/*
 * Finds a function's return instructions. A return probe replaces the return address, so an
 * exception that passes through ends the program; plain probes on these instructions do no harm.
 */
#ifndef TC_RECORD_RETURNS_H
#define TC_RECORD_RETURNS_H

#include "record/binary.h"

/* Offsets in the file. Release with TC_FREED. */
struct tc_returns {
	uint64_t *at;
	size_t count, capacity;
};

/*
 * Fails, and says why, unless every normal way out of the function is among them. With a glob in
 * `not_followed`, it adds those of the other functions that it jumps to, and may miss some.
 */
struct tc_error *tc_find_returns(const struct tc_elf_file *file,
				 const struct tc_elf_function *function, const char *not_followed,
				 struct tc_returns *returns);

#endif
