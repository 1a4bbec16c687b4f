/* The owner's side of the pool of interned texts and stacks. */
#ifndef TC_BASE_POOL_H
#define TC_BASE_POOL_H

#include "base/base.h"

#include <tracecat/value.h>

struct tc_pool *tc_pool_create(void);
void tc_pool_destroy(struct tc_pool *pool);
TC_DEFINE_AUTO(tc_pool)

/* For callers that bound the number of stacks: how many there are, and one of them or NULL. */
size_t tc_pool_stack_count(const struct tc_pool *pool);
struct tc_stack *tc_pool_known_stack(const struct tc_pool *pool, const char *const *frames,
				     uint32_t depth);

#endif
