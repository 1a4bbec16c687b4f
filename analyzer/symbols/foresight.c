#include "symbols/foresight.h"

#include "base/pool.h"

/* So many events take as long as a fetch from memory. */
#define STEP_EVENTS ((size_t)3)

void tc_foresight_deinit(struct tc_foresight *foresight)
{
	for (size_t i = 0; i < TC_FORESEEN_CHAINS; i++)
		free(foresight->ring[i].frames.at);
}

static void fetch_slot(struct tc_foreseen_chain *chain, struct tc_stacks *stacks)
{
	const struct tc_pool *pool = stacks->names->pool;
	const struct tc_numbered_frames spare = chain->frames;

	chain->frames = stacks->frames;
	stacks->frames = spare;
	chain->hash = tc_pool_hash_stack(pool, &chain->frames);
	chain->generation = stacks->names->generation;
	tc_pool_prefetch_slot(pool, chain->hash);
}

static void fetch_stack(struct tc_foreseen_chain *chain, const struct tc_pool *pool)
{
	const struct tc_stack *stack = tc_pool_likely_stack(pool, chain->hash);

	if (stack)
		tc_prefetch_bytes(stack,
				  sizeof *stack + chain->frames.count * sizeof *stack->numbers);
	else
		chain->frames.count = 0;
}

const struct tc_stack *tc_foresee(struct tc_foresight *foresight, struct tc_stacks *stacks,
				  const struct tc_event *event, const struct tc_space *space)
{
	struct tc_pool *pool = stacks->names->pool;
	const size_t turn = foresight->turn++;
	struct tc_foreseen_chain *first = &foresight->ring[turn % TC_FORESEEN_CHAINS];
	struct tc_foreseen_chain *second =
		&foresight->ring[(turn - STEP_EVENTS) % TC_FORESEEN_CHAINS];
	const struct tc_foreseen_chain *last =
		&foresight->ring[(turn - 2 * STEP_EVENTS) % TC_FORESEEN_CHAINS];

	first->frames.count = 0;
	if (event && tc_stacks_draft(stacks, event, space, first->key))
		fetch_slot(first, stacks);
	if (second->frames.count)
		fetch_stack(second, pool);
	if (!last->frames.count || last->generation != stacks->names->generation)
		return NULL;
	const struct tc_stack *stack = tc_pool_hashed_stack(pool, &last->frames, last->hash, 0);

	return stack ? tc_stacks_remember(stacks, last->key, stack) : NULL;
}
