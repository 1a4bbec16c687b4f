/* The hash that stands for a chain of addresses, whether it was recorded or built. */
#ifndef TC_PERFDATA_STREAM_CHAIN_HASH_H
#define TC_PERFDATA_STREAM_CHAIN_HASH_H

#include "base/base.h"

#include <xxhash.h>

/* The words need not be aligned. */
TC_INLINE void tc_hash_chain(const void *words, size_t count, uint64_t hash[2])
{
	const XXH128_hash_t both = XXH3_128bits(words, count * sizeof *hash);

	hash[0] = both.low64;
	hash[1] = both.high64;
}

#endif
