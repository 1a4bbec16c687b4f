/* Slots of a map, for hot paths that look up and change a key in one probe. */
#ifndef TC_BASE_MAP_H
#define TC_BASE_MAP_H

#include "base/base.h"

#include <tracecat/map.h>

/* The key's slot, or else the empty one, with a NULL value, where it would go. */
struct tc_map_slot *tc_map_seek(const struct tc_map *map, const uint64_t *key);
/* Fills the empty slot that tc_map_seek gave for this key. Other slots may move. */
void tc_map_fill(struct tc_map *map, struct tc_map_slot *slot, const uint64_t *key, void *value);
/* Empties a slot that is in use. Other slots may move. */
void tc_map_clear(struct tc_map *map, struct tc_map_slot *slot);
/* Makes room for that many keys in all. */
void tc_map_reserve(struct tc_map *map, size_t count);
/* Removes every key, and gives the memory back. */
void tc_map_empty(struct tc_map *map);
/* Removes every key, and keeps the room for as many again. */
void tc_map_reset(struct tc_map *map);

static inline size_t tc_map_home(const struct tc_map *map, const uint64_t *key, uint32_t key_words)
{
	uint64_t hash = map->seed;

#pragma GCC unroll 3
	for (uint32_t i = 0; i < key_words; i++) {
		const __uint128_t wide = (__uint128_t)(hash ^ key[i]) * 0x9e3779b97f4a7c15U;

		hash = (uint64_t)wide ^ (uint64_t)(wide >> 64);
	}
	return hash & map->mask;
}

TC_INLINE const uint64_t *tc_map_home_slot(const struct tc_map *map, const uint64_t *key,
					   uint32_t key_words)
{
	return map->slots + tc_map_home(map, key, key_words) * (key_words + 1);
}

/* GCC drops a call that does nothing but prefetch, unless it is always inlined. */
TC_INLINE void tc_map_prefetch(const struct tc_map *map, const uint64_t *key)
{
	const uint64_t *slot = tc_map_home_slot(map, key, map->key_words);

	__builtin_prefetch(slot);
	__builtin_prefetch(slot + 2 * map->key_words + 1);
}

/* As tc_map_seek, for callers that know the map's key width at compile time. */
static inline struct tc_map_slot *tc_map_seek_words(const struct tc_map *map, const uint64_t *key,
						    uint32_t key_words)
{
	for (size_t at = tc_map_home(map, key, key_words);; at = (at + 1) & map->mask) {
		struct tc_map_slot *slot = (void *)(map->slots + at * (key_words + 1));
		uint64_t differs = 0;

#pragma GCC unroll 3
		for (uint32_t i = 0; i < key_words; i++)
			differs |= slot->key[i] ^ key[i];
		if (!differs || !slot->value)
			return slot;
	}
}

#endif
