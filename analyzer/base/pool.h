/* The owner's side of the pool of interned texts and stacks. */
#ifndef TC_BASE_POOL_H
#define TC_BASE_POOL_H

#include "base/base.h"

#include <tracecat/value.h>

struct tc_stack {
	uint32_t id; /* dense, from 0 */
	uint32_t depth;
	uint32_t kernel_frames;	 /* how many frames, from the leaf, are the kernel's */
	uint32_t runtime_frames; /* how many after those are in the C and C++ runtime libraries */
	bool truncated;		 /* the root is missing */
	const char *frames[];
};

struct tc_pool *tc_pool_create(void);
void tc_pool_destroy(struct tc_pool *pool);
TC_DEFINE_AUTO(tc_pool)

/* As tc_pool_frames. The caller may fill in what follows `depth`. */
struct tc_stack *tc_pool_stack(struct tc_pool *pool, const char *const *frames, uint32_t depth);
size_t tc_pool_stack_count(const struct tc_pool *pool);

/* The same look-up in steps, for callers that bound the number of stacks or fetch them ahead. */
uint64_t tc_pool_hash_stack(const struct tc_pool *pool, const char *const *frames, uint32_t depth);
void tc_pool_prefetch_slot(const struct tc_pool *pool, uint64_t hash);
/* What is kept under the hash: nearly always the stack that has it, or NULL. */
const struct tc_stack *tc_pool_likely_stack(const struct tc_pool *pool, uint64_t hash);
/* NULL if there is no such stack. */
struct tc_stack *tc_pool_known_stack(const struct tc_pool *pool, const char *const *frames,
				     uint32_t depth, uint64_t hash);

/* A total order: texts by their bytes, stacks frame by frame, histograms by their counts. */
int tc_value_compare(enum tc_kind kind, union tc_value a, union tc_value b);

#endif
