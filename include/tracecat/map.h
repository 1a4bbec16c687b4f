/*
 * An open-addressing hash map from a fixed number of words to a pointer that is never NULL. The
 * hash is seeded per map, so a crafted recording cannot make it slow; its order must not reach
 * output.
 */
#ifndef TRACECAT_MAP_H
#define TRACECAT_MAP_H

#include <tracecat/value.h>

struct tc_map_slot {
	void *value;
	uint64_t key[];
};

struct tc_map {
	uint64_t *slots;
	size_t mask;
	size_t count;
	uint64_t seed;
	uint32_t key_words;
};

TC_EXPORT void tc_map_init(struct tc_map *map, uint32_t key_words);
/* Does not free the values. Accepts a map that is all zeros. */
TC_EXPORT void tc_map_deinit(struct tc_map *map);

/* The key's slot, or else the empty one, with a NULL value, where it would go. */
TC_EXPORT struct tc_map_slot *tc_map_seek(const struct tc_map *map, const uint64_t *key);
/* Fills the empty slot that tc_map_seek gave for this key. Other slots may move. */
TC_EXPORT void tc_map_fill(struct tc_map *map, struct tc_map_slot *slot, const uint64_t *key,
			   void *value);
/* Empties a slot that is in use. Other slots may move. */
TC_EXPORT void tc_map_clear(struct tc_map *map, struct tc_map_slot *slot);
/* Adds or overwrites. */
TC_EXPORT void tc_map_put(struct tc_map *map, const uint64_t *key, void *value);
/* Removes the key, and returns its value or NULL. */
TC_EXPORT void *tc_map_take(struct tc_map *map, const uint64_t *key);
/* The slot in use after `slot`, or the first one for NULL. */
TC_EXPORT struct tc_map_slot *tc_map_next(const struct tc_map *map, const struct tc_map_slot *slot);

#define tc_map_for(slot, map)                                                                      \
	for (struct tc_map_slot *slot = tc_map_next(map, NULL); slot; slot = tc_map_next(map, slot))

static inline size_t tc_map_home(const struct tc_map *map, const uint64_t *key, uint32_t key_words)
{
	uint64_t hash = map->seed;

	for (uint32_t i = 0; i < key_words; i++) {
		const __uint128_t wide = (__uint128_t)(hash ^ key[i]) * 0x9e3779b97f4a7c15U;

		hash = (uint64_t)wide ^ (uint64_t)(wide >> 64);
	}
	return hash & map->mask;
}

/* As tc_map_seek, for callers that know the map's key width at compile time. */
static inline struct tc_map_slot *tc_map_seek_words(const struct tc_map *map, const uint64_t *key,
						    uint32_t key_words)
{
	for (size_t at = tc_map_home(map, key, key_words);; at = (at + 1) & map->mask) {
		struct tc_map_slot *slot = (void *)(map->slots + at * (key_words + 1));
		uint64_t differs = 0;

		for (uint32_t i = 0; i < key_words; i++)
			differs |= slot->key[i] ^ key[i];
		if (!differs || !slot->value)
			return slot;
	}
}

static inline void *tc_map_get(const struct tc_map *map, const uint64_t *key)
{
	return tc_map_seek(map, key)->value;
}

#endif
