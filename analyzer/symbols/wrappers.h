/*
 * Recognising a program's allocator wrappers in a recording. A function is one if the size of what
 * it allocates is its callers' choice.
 */
#ifndef TC_SYMBOLS_WRAPPERS_H
#define TC_SYMBOLS_WRAPPERS_H

#include "symbols/owners.h"

/* The sizes that each stack has allocated. All zeros is empty. */
struct tc_stack_sizes {
	TC_VEC(struct tc_size_range) by_stack_id;
};

struct tc_size_range {
	const struct tc_stack *stack; /* NULL if it allocated nothing */
	int64_t least_bytes, most_bytes;
};

void tc_stack_sizes_add(struct tc_stack_sizes *sizes, const struct tc_stack *stack, int64_t bytes);
void tc_stack_sizes_deinit(struct tc_stack_sizes *sizes);

/* Adds the wrappers that the sizes show to `owners`. */
void tc_find_wrappers(const struct tc_stack_sizes *sizes, struct tc_owners *owners);

#endif
