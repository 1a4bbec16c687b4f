/* The pool's stacks, and the numbers of their frames. */
#include "base/pool_state.h"

#include <xxhash.h>

#define FIRST_SLOTS 64
#define WORD sizeof(uint64_t)

struct tc_stack_slot {
	uint32_t hash;
	uint16_t base; /* from 1; 0 in an empty slot */
	uint16_t offset_words;
};

void tc_stack_set_init(struct tc_stack_set *set)
{
	*set = (struct tc_stack_set){ tc_alloc(FIRST_SLOTS, sizeof *set->slots), FIRST_SLOTS - 1 };
}

void tc_stack_set_deinit(struct tc_stack_set *set)
{
	free(set->slots);
	free(set->bases.at);
}

static struct tc_stack *stack_in(const struct tc_stack_set *set, struct tc_stack_slot slot)
{
	return slot.base ? (void *)(set->bases.at[slot.base - 1] + slot.offset_words * WORD) : NULL;
}

/* From this place on: the first slot that has the hash, or is empty. */
static struct tc_stack_slot *seek(const struct tc_stack_set *set, uint32_t hash, size_t at)
{
	while (set->slots[at & set->mask].base && set->slots[at & set->mask].hash != hash)
		at++;
	return &set->slots[at & set->mask];
}

static TC_COLD void grow(struct tc_stack_set *set)
{
	TC_FREED struct tc_stack_slot *old = set->slots;
	const size_t old_count = set->mask + 1;

	set->mask = 2 * old_count - 1;
	set->slots = tc_alloc_huge_pages(2 * old_count * sizeof *set->slots);
	for (size_t i = 0; i < old_count; i++) {
		size_t at = old[i].hash;

		while (old[i].base && set->slots[at & set->mask].base)
			at++;
		if (old[i].base)
			set->slots[at & set->mask] = old[i];
	}
}

static void fill(struct tc_stack_set *set, struct tc_stack_slot *slot, uint32_t hash,
		 struct tc_stack *stack)
{
	size_t words =
		set->bases.count
			? ((uintptr_t)stack - (uintptr_t)set->bases.at[set->bases.count - 1]) / WORD
			: SIZE_MAX;

	if (words > UINT16_MAX) {
		/* That takes gigabytes of stacks. */
		if (set->bases.count == UINT16_MAX)
			tc_out_of_memory();
		tc_vec_push(&set->bases, (char *)stack);
		words = 0;
	}
	*slot = (struct tc_stack_slot){ hash, (uint16_t)set->bases.count, (uint16_t)words };
	if (++set->count > set->mask / 4 * 3)
		grow(set);
}

static TC_COLD uint32_t add_frame_name(struct tc_pool *pool, const char *name)
{
	const size_t count = pool->frame_count++;

	if (count == TC_NO_FRAME_NUMBER)
		tc_out_of_memory();
	if (!(count & (count - 1))) {
		const char **longer =
			tc_arena_alloc(&pool->arena, (2 * count + 1) * sizeof *longer);

		if (count)
			memcpy(longer, pool->frame_names, count * sizeof *longer);
		pool->frame_names = longer;
	}
	pool->frame_names[count] = name;
	return (uint32_t)count;
}

uint32_t tc_pool_frame_number(struct tc_pool *pool, const char *name)
{
	struct tc_pooled_text *text = (void *)(name - offsetof(struct tc_pooled_text, bytes));

	if (tc_unlikely(text->frame_number == TC_NO_FRAME_NUMBER))
		text->frame_number = add_frame_name(pool, name);
	return text->frame_number;
}

size_t tc_pool_frame_count(const struct tc_pool *pool)
{
	return pool->frame_count;
}

const char *tc_pool_frame_name(const struct tc_pool *pool, uint32_t number)
{
	return pool->frame_names[number];
}

const char *tc_stack_frame(const struct tc_stack *stack, size_t index)
{
	return tc_pool_frame_name(stack->pool, tc_stack_frame_number(stack, index));
}

uint32_t tc_pool_hash_stack(const struct tc_pool *pool, const struct tc_numbered_frames *frames)
{
	return (uint32_t)XXH3_64bits_withSeed(frames->at, frames->count * sizeof *frames->at,
					      pool->texts.seed);
}

void tc_pool_prefetch_slot(const struct tc_pool *pool, uint32_t hash)
{
	__builtin_prefetch(&pool->stacks.slots[hash & pool->stacks.mask]);
}

const struct tc_stack *tc_pool_likely_stack(const struct tc_pool *pool, uint32_t hash)
{
	return stack_in(&pool->stacks, *seek(&pool->stacks, hash, hash));
}

static bool has_frames(const struct tc_stack *stack, const struct tc_numbered_frames *frames)
{
	uint32_t differs = stack->depth != frames->count;

	for (size_t i = 0, count = differs ? 0 : frames->count; i < count; i++)
		differs |= tc_stack_frame_number(stack, i) ^ frames->at[i];
	return !differs;
}

static struct tc_stack *make_stack(struct tc_pool *pool, const struct tc_numbered_frames *frames)
{
	uint32_t bits = 0;

	tc_vec_for(number, frames)
		bits |= *number;
	const bool is_wide = bits > UINT16_MAX;
	struct tc_stack *stack =
		tc_arena_alloc(&pool->arena, offsetof(struct tc_stack, numbers) +
						     (frames->count * sizeof(uint16_t) << is_wide));
	uint16_t *half = stack->numbers;

	stack->pool = pool;
	stack->id = (uint32_t)pool->stacks.count;
	stack->depth = (uint32_t)frames->count;
	stack->is_wide = is_wide;
	tc_vec_for(number, frames) {
		*half++ = (uint16_t)*number;
		if (is_wide)
			*half++ = *number >> 16;
	}
	return stack;
}

struct tc_stack *tc_pool_hashed_stack(struct tc_pool *pool, const struct tc_numbered_frames *frames,
				      uint32_t hash, size_t most_stacks)
{
	struct tc_stack_set *set = &pool->stacks;
	struct tc_stack_slot *slot = seek(set, hash, hash);

	for (; slot->base; slot = seek(set, hash, (size_t)(slot - set->slots) + 1))
		if (has_frames(stack_in(set, *slot), frames))
			return stack_in(set, *slot);
	if (set->count >= most_stacks)
		return NULL;
	struct tc_stack *stack = make_stack(pool, frames);

	fill(set, slot, hash, stack);
	return stack;
}

static struct tc_stack *stack_of_scratch(struct tc_pool *pool)
{
	struct tc_stack *stack = tc_pool_hashed_stack(
		pool, &pool->scratch, tc_pool_hash_stack(pool, &pool->scratch), SIZE_MAX);

	pool->scratch.count = 0;
	return stack;
}

struct tc_stack *tc_pool_stack(struct tc_pool *pool, const char *const *frames, uint32_t depth)
{
	for (uint32_t i = 0; i < depth; i++)
		tc_vec_push(&pool->scratch, tc_pool_frame_number(pool, frames[i]));
	return stack_of_scratch(pool);
}

struct tc_stack *tc_pool_stack_start(struct tc_pool *pool, const struct tc_stack *stack,
				     uint32_t depth)
{
	for (uint32_t i = 0; i < depth; i++)
		tc_vec_push(&pool->scratch, tc_stack_frame_number(stack, i));
	return stack_of_scratch(pool);
}

size_t tc_pool_stack_count(const struct tc_pool *pool)
{
	return pool->stacks.count;
}

/* Most names that a caller gives are from the pool already. */
static const char *own_name(struct tc_pool *pool, const char *name)
{
	const char **recent = &pool->recent_names[(uintptr_t)name / WORD % TC_RECENT_NAMES];

	return *recent == name ? name : (*recent = tc_pool_text(pool, name));
}

const struct tc_stack *tc_pool_frames(struct tc_pool *pool, struct tc_frames frames)
{
	for (uint32_t i = 0; i < frames.count; i++)
		tc_vec_push(&pool->scratch,
			    tc_pool_frame_number(pool, own_name(pool, tc_frame(frames, i))));
	struct tc_stack *stack = stack_of_scratch(pool);

	/* A caller that gives only names leaves what is known of them as it is. */
	stack->kernel_frames = TC_MIN(TC_MAX(stack->kernel_frames, frames.in_kernel), UINT16_MAX);
	stack->runtime_frames =
		TC_MIN(TC_MAX(stack->runtime_frames, frames.in_runtime), UINT16_MAX);
	stack->truncated |= frames.truncated;
	return stack;
}

struct tc_frames tc_stack_frames(const struct tc_stack *stack)
{
	return stack ? (struct tc_frames){ NULL,
					   stack->depth,
					   stack->kernel_frames,
					   stack->runtime_frames,
					   stack->truncated,
					   stack }
		     : (struct tc_frames){ 0 };
}
