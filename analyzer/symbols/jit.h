/*
 * A JIT compiler names its perf-PID.map by the pid that it sees. In a container that is not the
 * recorded one, so such a map is known only by the addresses in it.
 */
#ifndef TC_SYMBOLS_JIT_H
#define TC_SYMBOLS_JIT_H

#include "symbols/binary.h"

/* The name of the code at an address of an anonymous binary, or NULL. */
const char *tc_jit_symbol(struct tc_binaries *binaries, struct tc_binary *binary, uint64_t address);

#endif
