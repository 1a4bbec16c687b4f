/*
 * Chunks, made to order. Filling them is most of pass two, so both threads share it: the merge
 * orders each chunk ahead of its need, and the caller's thread fills orders when it has no events.
 */
#ifndef TC_PERFDATA_STREAM_READ_AHEAD_H
#define TC_PERFDATA_STREAM_READ_AHEAD_H

#include "perfdata/stream/chunk.h"

struct tc_supply;
struct tc_order;

struct tc_supply *tc_supply_create(const struct tc_trace *trace, const struct tc_read_plan *plan);
/* With every order, once no thread uses it. */
void tc_supply_destroy(struct tc_supply *supply);
const struct tc_feed *tc_supply_feed(const struct tc_supply *supply);

/* These three are for the merge's thread. */
struct tc_order *tc_supply_order(struct tc_supply *supply, const struct tc_sorted_run *run,
				 uint64_t offset, uint64_t previous_ns);
/* Fills the order, or waits for the thread that is doing so. */
struct tc_error *tc_supply_collect(struct tc_supply *supply, struct tc_order *order,
				   const struct tc_chunk **chunk);
/* Once nobody holds its events. */
void tc_supply_recycle(struct tc_supply *supply, struct tc_order *order);

/* For the other thread: fills one order, if any is waiting. */
bool tc_supply_help(struct tc_supply *supply);

#endif
