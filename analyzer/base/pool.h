/* The owner's side of the pool of interned texts and stacks. */
#ifndef TC_BASE_POOL_H
#define TC_BASE_POOL_H

#include "base/base.h"

#include <tracecat/value.h>

struct tc_pool *tc_pool_create(void);
void tc_pool_destroy(struct tc_pool *pool);
TC_DEFINE_AUTO(tc_pool)

#endif
