/*
 * An open-addressing hash map from a fixed number of words to a pointer that is never NULL. The
 * hash is seeded per map, so a crafted recording cannot make it slow; its order must not reach
 * output.
 */
#ifndef TRACECAT_MAP_H
#define TRACECAT_MAP_H

#include <tracecat/memory.h>
#include <tracecat/value.h>

struct tc_map_slot {
	void *value;
	uint64_t key[];
};

/* Held in place. Only `count` may be read. */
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

/* NULL if the key is not there. */
TC_EXPORT void *tc_map_get(const struct tc_map *map, const uint64_t *key);
/* Adds or overwrites. Returns the value that it replaced, or NULL. */
TC_EXPORT void *tc_map_put(struct tc_map *map, const uint64_t *key, void *value);
/* Removes the key, and returns its value or NULL. */
TC_EXPORT void *tc_map_take(struct tc_map *map, const uint64_t *key);
/* The slot in use after `slot`, or the first one for NULL. */
TC_EXPORT struct tc_map_slot *tc_map_next(const struct tc_map *map, const struct tc_map_slot *slot);

/* The key's value, which is made from the arena, zeroed, if the key is new. */
static inline void *tc_map_ensure(struct tc_map *map, const uint64_t *key, struct tc_arena *arena,
				  size_t size_bytes)
{
	void *value = tc_map_get(map, key);

	if (!value)
		tc_map_put(map, key, value = tc_arena_alloc(arena, size_bytes));
	return value;
}

#define tc_map_for(slot, map)                                                                      \
	for (struct tc_map_slot *slot = tc_map_next(map, NULL); slot; slot = tc_map_next(map, slot))

#endif
