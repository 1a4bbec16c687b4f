/*
 * Chains of addresses that have to be built: by unwinding, from branch records, or with a caller
 * from a register.
 *
 * The thread that reads a sample has its stack in the CPU's cache, so it builds the chain too. It
 * runs ahead of the records that change address spaces, and goes by the last space that the process
 * was seen in. A chain carries what it was built by, and is built again if that proves outdated.
 */
#ifndef TC_SYMBOLS_CHAINS_H
#define TC_SYMBOLS_CHAINS_H

#include "base/workers.h"
#include "perfdata/stream/chain_hash.h"
#include "symbols/unwind.h"

#include <linux/perf_event.h>
#include <pthread.h>

/* What an event's type says of its chains. */
struct tc_chain_traits {
	/* A bit for each CPU mode in which the first address is a return address. */
	uint8_t return_modes;
	bool has_branch_calls;
	uint16_t max_depth;
	_Atomic bool was_built; /* so that it is worth doing ahead */
	bool was_named, as_code;
};

struct tc_built_chain {
	uint64_t hash[2];
	uint64_t context; /* from tc_unwind_context */
	const struct tc_chain_traits *traits;
	const uint64_t *words; /* NULL if the sample's own chain stands */
	uint32_t count;
};

/* For one thread at a time. */
struct tc_chain_builder {
	struct tc_unwinder unwinder;
	struct tc_chain chain;
	struct tc_built_chain built;
};

struct tc_chains {
	struct tc_finder *finder;
	struct tc_notes *notes;
	struct tc_chain_traits
		*traits; /* for each of the recording's types, and one for the rest */
	uint32_t type_count;
	bool has_user_stacks;
	uint32_t verdicts; /* as in a tc_snapshot */
	struct tc_chain_builder own;
	struct tc_chain_builder *ahead[TC_MAX_THREADS]; /* each made by its thread */
	pthread_rwlock_t seen_lock;
	struct tc_seen_process *seen;
};

void tc_chains_init(struct tc_chains *chains, struct tc_finder *finder, struct tc_notes *notes);
void tc_chains_deinit(struct tc_chains *chains);

/* For the thread that has decoded the sample. The chain goes after it, if there is room. */
void tc_chains_build_ahead(struct tc_chains *chains, struct tc_event *sample, size_t room_bytes);
/* NULL if the sample's own chain stands. Valid as the event is, and until the next call. */
const struct tc_built_chain *tc_chains_build(struct tc_chains *chains, const struct tc_event *event,
					     const struct tc_space *space);

/* Where the user part of the sample's own chain begins, with its marker. */
uint32_t tc_user_part(const struct tc_detail *detail);
bool tc_has_address(const uint64_t *words, size_t count);

TC_INLINE bool tc_is_marker(uint64_t word)
{
	return word >= (uint64_t)PERF_CONTEXT_MAX;
}

TC_INLINE bool tc_needs_building(const struct tc_chain_traits *traits,
				 const struct tc_detail *detail)
{
	return detail->user_regs_abi || traits->has_branch_calls;
}

/* Those of the recorded type whose samples hold this event's stack. */
TC_INLINE struct tc_chain_traits *tc_chain_traits_of(const struct tc_chains *chains,
						     const struct tc_event *event)
{
	uint32_t index = event->type_index;

	if (tc_unlikely(index >= chains->type_count && index < TC_RECORD_FIRST))
		index = tc_event_detail(event)->cause_type;
	return &chains->traits[TC_MIN(index, chains->type_count)];
}

#endif
