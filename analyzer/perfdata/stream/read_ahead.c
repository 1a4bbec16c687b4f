#include "perfdata/stream/read_ahead.h"

#include <sched.h>
#include <stdatomic.h>

#define RECENT_ORDERS 8

enum stage {
	STAGE_IDLE,
	STAGE_ORDERED,
	STAGE_FILLING,
	STAGE_FILLED,
};

struct tc_order {
	_Atomic enum stage stage;
	struct tc_chunk chunk;
	struct tc_error *err;
};

struct tc_supply {
	struct tc_feed feed;
	TC_VEC(struct tc_order *) all, spare;
	/* Only hints: an order's own stage says whether it still waits. */
	struct tc_order *_Atomic recent[RECENT_ORDERS];
	_Atomic size_t ordered;
};

struct tc_supply *tc_supply_create(const struct tc_trace *trace, const struct tc_read_plan *plan)
{
	struct tc_supply *supply = tc_alloc(1, sizeof *supply);

	tc_feed_init(&supply->feed, trace, plan);
	return supply;
}

void tc_supply_destroy(struct tc_supply *supply)
{
	if (!supply)
		return;
	tc_vec_for(order, &supply->all) {
		tc_chunk_deinit(&(*order)->chunk);
		tc_error_destroy((*order)->err);
		free(*order);
	}
	tc_feed_deinit(&supply->feed);
	free(supply->all.at);
	free(supply->spare.at);
	free(supply);
}

const struct tc_feed *tc_supply_feed(const struct tc_supply *supply)
{
	return &supply->feed;
}

struct tc_order *tc_supply_order(struct tc_supply *supply, const struct tc_sorted_run *run,
				 uint64_t offset, uint64_t previous_ns)
{
	if (!supply->spare.count) {
		tc_vec_push(&supply->all, tc_alloc(1, sizeof(struct tc_order)));
		tc_supply_recycle(supply, supply->all.at[supply->all.count - 1]);
	}
	struct tc_order *order = supply->spare.at[--supply->spare.count];
	const size_t ordered = supply->ordered;

	order->chunk.run = run;
	order->chunk.offset = offset;
	order->chunk.previous_ns = previous_ns;
	atomic_store_explicit(&order->stage, STAGE_ORDERED, memory_order_release);
	atomic_store_explicit(&supply->recent[ordered % RECENT_ORDERS], order,
			      memory_order_release);
	atomic_store_explicit(&supply->ordered, ordered + 1, memory_order_release);
	return order;
}

static bool try_to_fill(const struct tc_supply *supply, struct tc_order *order)
{
	enum stage ordered = STAGE_ORDERED;

	if (order->stage != ordered ||
	    !atomic_compare_exchange_strong(&order->stage, &ordered, STAGE_FILLING))
		return false;
	order->err = tc_chunk_fill(&order->chunk, &supply->feed);
	order->stage = STAGE_FILLED;
	return true;
}

/* The latest order is the least likely to be waited for. */
bool tc_supply_help(struct tc_supply *supply)
{
	const size_t ordered = supply->ordered;

	for (size_t back = 1; back <= TC_MIN(ordered, RECENT_ORDERS); back++)
		if (try_to_fill(supply, supply->recent[(ordered - back) % RECENT_ORDERS]))
			return true;
	return false;
}

struct tc_error *tc_supply_collect(struct tc_supply *supply, struct tc_order *order,
				   const struct tc_chunk **chunk)
{
	/* A chunk usually takes microseconds, which is less than a sleep would. */
	while (!try_to_fill(supply, order) && order->stage != STAGE_FILLED)
		if (!tc_supply_help(supply))
			sched_yield();
	*chunk = &order->chunk;
	return tc_error_in_run(TC_TAKE(order->err), supply->feed.trace, order->chunk.run);
}

void tc_supply_recycle(struct tc_supply *supply, struct tc_order *order)
{
	tc_vec_push(&supply->spare, order);
}
