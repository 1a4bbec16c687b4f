/*
 * The stack store. A sample's chain of addresses is named when it is first seen, by the mappings
 * in force then; after that it costs one hash and one comparison.
 */
#ifndef TC_SYMBOLS_STACKS_H
#define TC_SYMBOLS_STACKS_H

#include "base/pool.h"
#include "symbols/chains.h"
#include "symbols/names.h"

/* Past this many distinct stacks, new ones count as one. */
#define TC_MAX_STACKS ((size_t)1 << 20)
#define TC_CHAIN_KEY_WORDS 3 /* a hash, and the context */

struct tc_stacks {
	struct tc_names *names;
	struct tc_chains chains;
	struct tc_map known;	     /* by chain; only a cache, which is emptied when it is full */
	size_t most_chains, lookups; /* since it was last full */
	struct tc_recent_site *recent;
	struct tc_numbered_frames frames;
	bool named_any;
	uint32_t truncated;		 /* the number of that mark */
	const struct tc_stack *overflow; /* NULL until the limit is reached */
};

void tc_stacks_init(struct tc_stacks *stacks, struct tc_names *names);
void tc_stacks_deinit(struct tc_stacks *stacks);

/* Call when the kernel's mappings change. */
void tc_stacks_forget(struct tc_stacks *stacks);
/* Call when tc_names_verify_return says so. */
void tc_stacks_verdict_changed(struct tc_stacks *stacks);

/* `space` is that of the event's task. `as_code` gives the frames of tc_names_codes. */
const struct tc_stack *tc_stacks_get(struct tc_stacks *stacks, const struct tc_event *event,
				     const struct tc_space *space, bool as_code);

/* Whether most chains miss the cache, and so must be looked up among all the stacks. */
bool tc_stacks_are_many(const struct tc_stacks *stacks);
/*
 * Names an event's chain into `frames` ahead of its turn, and gives its key in the cache. False if
 * it is there already, is unlikely to be asked for, or has an address that was not named lately.
 */
bool tc_stacks_draft(struct tc_stacks *stacks, const struct tc_event *event,
		     const struct tc_space *space, uint64_t key[TC_CHAIN_KEY_WORDS]);
/* Puts it in the cache, and returns it. */
const struct tc_stack *tc_stacks_remember(struct tc_stacks *stacks, const uint64_t *key,
					  const struct tc_stack *stack);

#endif
