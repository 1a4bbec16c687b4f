/* The owner's side of the pool of interned texts and stacks. */
#ifndef TC_BASE_POOL_H
#define TC_BASE_POOL_H

#include "base/base.h"

#include <tracecat/value.h>

/* There can be a million, so a frame is the pool's number for its name, in 16 bits if all fit. */
struct tc_stack {
	const struct tc_pool *pool;
	uint32_t id; /* dense, from 0 */
	uint32_t depth;
	uint16_t kernel_frames;	 /* how many frames, from the leaf, are the kernel's */
	uint16_t runtime_frames; /* how many after those are in the C and C++ runtime libraries */
	bool truncated;		 /* the root is missing */
	bool is_wide;		 /* each number takes two of these, the low half first */
	uint16_t numbers[];
};

/* A stack as the numbers of its frames. */
struct tc_numbered_frames {
	uint32_t *at;
	size_t count, capacity;
};

struct tc_pool *tc_pool_create(void);
void tc_pool_destroy(struct tc_pool *pool);
TC_DEFINE_AUTO(tc_pool)

/* The names must be from this pool. The caller may fill in what is known of the frames. */
struct tc_stack *tc_pool_stack(struct tc_pool *pool, const char *const *frames, uint32_t depth);
/* The same for the first frames of another stack. */
struct tc_stack *tc_pool_stack_start(struct tc_pool *pool, const struct tc_stack *stack,
				     uint32_t depth);
size_t tc_pool_stack_count(const struct tc_pool *pool);

/* Of a text from the pool. Numbers are dense, from 0, in the order that they were asked for. */
uint32_t tc_pool_frame_number(struct tc_pool *pool, const char *name);
size_t tc_pool_frame_count(const struct tc_pool *pool);
const char *tc_pool_frame_name(const struct tc_pool *pool, uint32_t number);

TC_INLINE uint32_t tc_stack_frame_number(const struct tc_stack *stack, size_t index)
{
	return stack->is_wide
		       ? stack->numbers[2 * index] | (uint32_t)stack->numbers[2 * index + 1] << 16
		       : stack->numbers[index];
}

/* The look-up in steps, for callers that bound the number of stacks or fetch them ahead. */
uint32_t tc_pool_hash_stack(const struct tc_pool *pool, const struct tc_numbered_frames *frames);
void tc_pool_prefetch_slot(const struct tc_pool *pool, uint32_t hash);
/* What is kept under the hash: nearly always the stack that has it, or NULL. */
const struct tc_stack *tc_pool_likely_stack(const struct tc_pool *pool, uint32_t hash);
/* NULL if there is no such stack, and the pool has `most_stacks` already. */
struct tc_stack *tc_pool_hashed_stack(struct tc_pool *pool, const struct tc_numbered_frames *frames,
				      uint32_t hash, size_t most_stacks);

/* A total order: texts by their bytes, stacks frame by frame, histograms by their counts. */
int tc_value_compare(enum tc_kind kind, union tc_value a, union tc_value b);

#endif
