#include "symbols/wrappers.h"

#include "base/pool.h"

#define MAX_LAYERS 8	   /* of wrappers around each other */
#define MAX_SOLE_CALLERS 2 /* between a wrapper and the callers that choose its sizes */
#define FEWEST_FIXED_SIZES 3

void tc_stack_sizes_add(struct tc_stack_sizes *sizes, const struct tc_stack *stack, int64_t bytes)
{
	while (sizes->by_stack_id.count <= stack->id)
		tc_vec_push(&sizes->by_stack_id,
			    (struct tc_size_range){ NULL, INT64_MAX, INT64_MIN });
	struct tc_size_range *range = &sizes->by_stack_id.at[stack->id];

	*range = (struct tc_size_range){ stack, TC_MIN(range->least_bytes, bytes),
					 TC_MAX(range->most_bytes, bytes) };
}

void tc_stack_sizes_deinit(struct tc_stack_sizes *sizes)
{
	free(sizes->by_stack_id.at);
}

/* A stack under the function that would be its owner. */
struct use {
	const char *key; /* first, to sort by; the order only brings equal names together */
	const char *function;
	uint32_t at; /* of the function, in the stack */
	struct tc_size_range sizes;
};

/* What the callers of one function ask for. */
struct callers {
	size_t count;
	bool least_differs, most_differs;
	int64_t fixed_bytes[FEWEST_FIXED_SIZES]; /* distinct, each the only size of some caller */
	size_t fixed_count;
};

static void add_fixed_size(struct callers *callers, int64_t bytes)
{
	for (size_t i = 0; i < callers->fixed_count; i++)
		if (callers->fixed_bytes[i] == bytes)
			return;
	if (callers->fixed_count < FEWEST_FIXED_SIZES)
		callers->fixed_bytes[callers->fixed_count++] = bytes;
}

/* Leaves each use with its caller at that distance for a key. */
static struct callers survey_callers(const struct tc_owners *owners, struct use *uses, size_t count,
				     uint32_t distance)
{
	struct callers callers = { 0 };
	struct tc_size_range first = { 0 };

	for (struct use *use = uses; use < uses + count; use++) {
		const struct tc_stack *stack = use->sizes.stack;

		use->key =
			use->at + distance + stack->truncated < stack->depth
				? tc_owners_facts(owners, tc_stack_frame(stack, use->at + distance))
					  .function
				: NULL;
	}
	tc_sort_by_first_word(uses, count, sizeof *uses);
	for (size_t i = 0; i < count;) {
		const char *caller = uses[i].key;
		struct tc_size_range all = uses[i].sizes;

		for (; i < count && uses[i].key == caller; i++) {
			all.least_bytes = TC_MIN(all.least_bytes, uses[i].sizes.least_bytes);
			all.most_bytes = TC_MAX(all.most_bytes, uses[i].sizes.most_bytes);
		}
		if (!caller)
			continue;
		if (!callers.count++)
			first = all;
		callers.least_differs |= all.least_bytes != first.least_bytes;
		callers.most_differs |= all.most_bytes != first.most_bytes;
		if (all.least_bytes == all.most_bytes)
			add_fixed_size(&callers, all.least_bytes);
	}
	return callers;
}

/* What copies a string or fills a container has its callers' sizes too, but is no mere wrapper. */
static bool calls_allocator(const struct tc_owners *owners, const struct use *use)
{
	for (uint32_t i = 0; i < use->at; i++) {
		const struct tc_frame_facts callee =
			tc_owners_facts(owners, tc_stack_frame(use->sizes.stack, i));

		if (callee.origin != TC_CODE_PROGRAM || strstr(callee.function, "dup") ||
		    strstr(callee.function, "Dup") || strstr(callee.function, "printf") ||
		    strstr(callee.function, "::"))
			return false;
	}
	return true;
}

static bool all_call_allocator(const struct tc_owners *owners, const struct use *uses, size_t count)
{
	while (count && calls_allocator(owners, &uses[count - 1]))
		count--;
	return !count;
}

/* An allocator's name needs callers that differ in size; any other, several with a size each. */
static bool is_wrapper(const struct tc_owners *owners, struct use *uses, size_t count)
{
	bool named = tc_sounds_like_allocator(uses->function);

	for (uint32_t distance = 1; distance <= 1 + MAX_SOLE_CALLERS; distance++) {
		const struct callers callers = survey_callers(owners, uses, count, distance);

		if (callers.count != 1)
			return (named && callers.least_differs && callers.most_differs) ||
			       (callers.fixed_count == FEWEST_FIXED_SIZES &&
				all_call_allocator(owners, uses, count));
		named &= tc_sounds_like_allocator(uses[count - 1].key);
	}
	return false;
}

static bool peel_layer(const struct tc_stack_sizes *sizes, struct tc_owners *owners)
{
	TC_FREED TC_VEC(struct use) uses = { 0 };
	bool found = false;

	tc_vec_for(range, &sizes->by_stack_id) {
		const struct tc_stack *stack = range->stack;
		const uint32_t at = stack ? tc_owners_find(owners, stack, "") : 0;

		if (!stack || at >= stack->depth)
			continue;
		const char *function = tc_owners_facts(owners, tc_stack_frame(stack, at)).function;

		tc_vec_push(&uses, (struct use){ function, function, at, *range });
	}
	tc_sort_by_first_word(uses.at, uses.count, sizeof *uses.at);
	for (size_t from = 0, to = 0; from < uses.count; from = to) {
		while (to < uses.count && uses.at[to].function == uses.at[from].function)
			to++;
		if (is_wrapper(owners, uses.at + from, to - from)) {
			tc_owners_add_wrapper(owners, uses.at[from].function);
			found = true;
		}
	}
	return found;
}

void tc_find_wrappers(const struct tc_stack_sizes *sizes, struct tc_owners *owners)
{
	for (int layer = 0; layer < MAX_LAYERS && peel_layer(sizes, owners);)
		layer++;
}
