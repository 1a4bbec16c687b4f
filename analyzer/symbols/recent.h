/*
 * Small caches of what an address means in one version of an address space. They stand in front of
 * the search for its mapping and of the maps by binary and offset, and stay in the CPU's cache.
 */
#ifndef TC_SYMBOLS_RECENT_H
#define TC_SYMBOLS_RECENT_H

#include "base/base.h"

#define TC_RECENT_BITS 13
#define TC_RECENT_SLOTS ((size_t)1 << TC_RECENT_BITS)

struct tc_recent_key {
	uint64_t address;
	uint64_t context; /* never 0 */
};

TC_INLINE size_t tc_recent_slot(struct tc_recent_key key)
{
	return (key.address + (key.context << 20)) * 0x9e3779b97f4a7c15U >> (64 - TC_RECENT_BITS);
}

TC_INLINE bool tc_recent_is(struct tc_recent_key a, struct tc_recent_key b)
{
	return a.address == b.address && a.context == b.context;
}

#endif
