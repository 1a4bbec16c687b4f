#include "base/map.h"
#include "base/base.h"

#define FIRST_SLOTS 16
/* Up to here a map is kept sparse: collisions cost more than the memory does. */
#define TINY_SLOTS ((size_t)1 << 12)
#define SPARSE_SLOTS ((size_t)1 << 17)
#define SPARSE_SLOTS_OF_WIDE_KEYS ((size_t)1 << 14)

static struct tc_map_slot *slot_at(const struct tc_map *map, size_t index)
{
	return (void *)(map->slots + index * (map->key_words + 1));
}

static size_t index_of(const struct tc_map *map, const struct tc_map_slot *slot)
{
	const size_t words = (size_t)((const uint64_t *)(const void *)slot - map->slots);

	/* Most keys are one word, and a shift is much cheaper than a division. */
	return map->key_words == 1 ? words / 2 : words / (map->key_words + 1);
}

static void allocate(struct tc_map *map, size_t slots)
{
	map->mask = slots - 1;
	map->slots = tc_alloc_huge_pages(slots * (map->key_words + 1) * sizeof(uint64_t));
}

void tc_map_init(struct tc_map *map, uint32_t key_words)
{
	*map = (struct tc_map){ .key_words = key_words, .seed = tc_random_seed() };
	allocate(map, FIRST_SLOTS);
}

void tc_map_deinit(struct tc_map *map)
{
	free(map->slots);
	*map = (struct tc_map){ 0 };
}

void tc_map_empty(struct tc_map *map)
{
	if (!map->count)
		return;
	free(map->slots);
	tc_map_init(map, map->key_words);
}

void tc_map_reset(struct tc_map *map)
{
	memset(map->slots, 0, (map->mask + 1) * (map->key_words + 1) * sizeof *map->slots);
	map->count = 0;
}

/* A loop over a width that the compiler knows takes a third of the instructions. */
TC_INLINE struct tc_map_slot *seek(const struct tc_map *map, const uint64_t *key)
{
	switch (map->key_words) {
	case 1:
		return tc_map_seek_words(map, key, 1);
	case 2:
		return tc_map_seek_words(map, key, 2);
	case 3:
		return tc_map_seek_words(map, key, 3);
	default:
		return tc_map_seek_words(map, key, map->key_words);
	}
}

struct tc_map_slot *tc_map_seek(const struct tc_map *map, const uint64_t *key)
{
	return seek(map, key);
}

static void write_slot(const struct tc_map *map, struct tc_map_slot *slot, const uint64_t *key,
		       void *value)
{
	slot->value = value;
	if (map->key_words == 1)
		slot->key[0] = key[0];
	else if (map->key_words)
		memcpy(slot->key, key, map->key_words * sizeof *key);
}

static TC_COLD void grow(struct tc_map *map, size_t slots)
{
	const struct tc_map old = *map;

	allocate(map, slots);
	for (size_t i = 0; i <= old.mask; i++) {
		const struct tc_map_slot *slot = slot_at(&old, i);

		if (slot->value)
			write_slot(map, tc_map_seek(map, slot->key), slot->key, slot->value);
	}
	free(old.slots);
}

static size_t most_keys(const struct tc_map *map, size_t slots)
{
	const size_t sparse_slots = map->key_words == 1 ? SPARSE_SLOTS : SPARSE_SLOTS_OF_WIDE_KEYS;

	return slots / 16 * (slots <= TINY_SLOTS ? 1 : slots <= sparse_slots ? 4 : 12);
}

void tc_map_reserve(struct tc_map *map, size_t count)
{
	size_t slots = map->mask + 1;

	while (count > most_keys(map, slots))
		slots *= 2;
	if (slots > map->mask + 1)
		grow(map, slots);
}

void tc_map_fill(struct tc_map *map, struct tc_map_slot *slot, const uint64_t *key, void *value)
{
	write_slot(map, slot, key, value);
	if (++map->count > most_keys(map, map->mask + 1))
		grow(map, 2 * (map->mask + 1));
}

/* Later slots of the cluster move back over the hole, so there are no tombstones. */
void tc_map_clear(struct tc_map *map, struct tc_map_slot *slot)
{
	size_t hole = index_of(map, slot);

	for (size_t at = (hole + 1) & map->mask;; at = (at + 1) & map->mask) {
		const struct tc_map_slot *later = slot_at(map, at);

		if (!later->value)
			break;
		const size_t home = tc_map_home(map, later->key, map->key_words);

		if (((at - home) & map->mask) >= ((at - hole) & map->mask)) {
			write_slot(map, slot_at(map, hole), later->key, later->value);
			hole = at;
		}
	}
	slot_at(map, hole)->value = NULL;
	map->count--;
}

void *tc_map_put(struct tc_map *map, const uint64_t *key, void *value)
{
	struct tc_map_slot *slot = tc_map_seek(map, key);
	void *replaced = slot->value;

	if (replaced)
		slot->value = value;
	else
		tc_map_fill(map, slot, key, value);
	return replaced;
}

void *tc_map_take(struct tc_map *map, const uint64_t *key)
{
	struct tc_map_slot *slot = tc_map_seek(map, key);
	void *value = slot->value;

	if (value)
		tc_map_clear(map, slot);
	return value;
}

struct tc_map_slot *tc_map_next(const struct tc_map *map, const struct tc_map_slot *slot)
{
	for (size_t i = slot ? index_of(map, slot) + 1 : 0; map->slots && i <= map->mask; i++)
		if (slot_at(map, i)->value)
			return slot_at(map, i);
	return NULL;
}

uint64_t tc_random_seed(void)
{
	uint64_t seed;

	arc4random_buf(&seed, sizeof seed);
	return seed;
}

void *tc_map_get(const struct tc_map *map, const uint64_t *key)
{
	return seek(map, key)->value;
}
