/*
 * Among a million stacks, finding one waits for memory twice. So the chains of events that are yet
 * to come go through those steps in a pipeline, and reach the cache of chains before their turn.
 */
#ifndef TC_SYMBOLS_FORESIGHT_H
#define TC_SYMBOLS_FORESIGHT_H

#include "symbols/stacks.h"

#define TC_FORESEEN_CHAINS 8

struct tc_foreseen_chain {
	struct tc_numbered_frames frames; /* none if the event is passed over */
	uint64_t key[TC_CHAIN_KEY_WORDS];
	uint32_t hash;
	uint32_t generation; /* of the names */
};

/* Starts as all zeros. */
struct tc_foresight {
	struct tc_foreseen_chain ring[TC_FORESEEN_CHAINS];
	size_t turn;
};

void tc_foresight_deinit(struct tc_foresight *foresight);

/* As tc_machine_foresee. */
const struct tc_stack *tc_foresee(struct tc_foresight *foresight, struct tc_stacks *stacks,
				  const struct tc_event *event, const struct tc_space *space);

#endif
