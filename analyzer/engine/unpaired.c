#include "engine/unpaired.h"

#include "engine/live_pair.h"
#include "engine/skew.h"
#include "engine/starts.h"

#define STARTS_AHEAD 16

void tc_tell_remaining(struct tc_analysis *analysis, const struct tc_pair *pair, enum tc_fate why)
{
	struct tc_accounts *accounts = &analysis->accounts;
	const int64_t age_ns = (int64_t)(pair->end_ns - pair->start_ns);

	accounts->by_fate[why]++;
	if (why == TC_FATE_OPEN) {
		accounts->oldest_open_ns = TC_MAX(accounts->oldest_open_ns, age_ns);
		accounts->open_across_loss += pair->lossy;
	}
	if (why == TC_FATE_ACROSS_LOSS)
		accounts->longest_across_loss_ns = TC_MAX(accounts->longest_across_loss_ns, age_ns);
	if (why == TC_FATE_SKEWED)
		accounts->longest_skewed_ns = TC_MAX(accounts->longest_skewed_ns, age_ns);
	tc_vec_for(consumer, &analysis->consumers)
		if (consumer->impl->remaining)
			consumer->impl->remaining(consumer->state, pair, why);
}

void tc_pass_over(struct tc_analysis *analysis, const struct tc_pair *pair)
{
	const struct tc_consumer *consumer = analysis->consumers.at;

	analysis->accounts.unselected++;
	if (analysis->rows_at_start && consumer->impl->unselected)
		consumer->impl->unselected(consumer->state, pair);
}

void tc_retire(struct tc_analysis *analysis, const struct tc_leg *leg, struct tc_start *start,
	       enum tc_fate why, const struct tc_event *event, uint64_t end_ns)
{
	struct tc_live_pair live;

	why = start->withdrawn || start->nested ? TC_FATE_CANCELLED : why;
	tc_describe_pair(analysis, start, NULL, event, end_ns, false, &live);
	if (why == TC_FATE_OPEN && analysis->final.found &&
	    tc_pair_get(&live.pair, analysis->final).u)
		why = TC_FATE_EXITED;
	if (analysis->rows_at_start)
		live.pair.row = start->row;
	else if (analysis->tells_remaining)
		live.pair.row = tc_pair_row(analysis, &live);
	live.pair.lossy = tc_lost_since(analysis, leg, start, event ? end_ns : UINT64_MAX) ||
			  (!event && analysis->run->recording->lost_unplaced);
	if (analysis->rows_at_start || analysis->tells_remaining
		    ? live.pair.row != NULL
		    : tc_pair_is_selected(analysis, &live))
		tc_tell_remaining(analysis, &live.pair, why);
	else
		tc_pass_over(analysis, &live.pair);
	if (tc_start_origin(analysis, start))
		tc_start_release(analysis, tc_start_origin(analysis, start));
	tc_start_release(analysis, start);
}

void tc_tell_orphan(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = binding->analysis;
	struct tc_live_pair live;

	tc_describe_end(binding, event, &live);
	if (binding->event.rule->ignores_orphans || !tc_pair_is_selected(analysis, &live)) {
		analysis->accounts.unselected_ends++;
		return;
	}
	analysis->accounts.orphan_ends++;
	live.pair.lossy = tc_losses_since(&analysis->run->losses, 0, event->time_ns);
	tc_vec_for(consumer, &analysis->consumers)
		if (consumer->impl->orphan)
			consumer->impl->orphan(consumer->state, &live.pair);
}

void tc_count_ignored(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = binding->analysis;
	struct tc_live_pair live;

	tc_describe_opening(binding, event, &live);
	++*(tc_pair_is_selected(analysis, &live) ? &analysis->accounts.ignored
						 : &analysis->accounts.unselected);
}

void tc_tell_shrink(const struct tc_binding *binding, const struct tc_event *event,
		    struct tc_start *start)
{
	const struct tc_consumer *consumer = binding->analysis->consumers.at;
	struct tc_live_pair live;

	if (!binding->analysis->rows_at_start || !start->row || !consumer->impl->shrink)
		return;
	tc_describe_pair(binding->analysis, start, NULL, event, event->time_ns, false, &live);
	live.pair.row = start->row;
	live.pair.value = tc_eval(binding->size, event, NULL).i;
	consumer->impl->shrink(consumer->state, &live.pair);
}

static void retire_key(struct tc_analysis *analysis, const struct tc_leg *leg,
		       struct tc_start *start, const struct tc_life *owner, const uint64_t *key)
{
	const uint64_t exit_ns = owner ? owner->end_ns : 0;
	const uint64_t last_ns = analysis->run->recording->last_ns;
	const enum tc_fate why = !exit_ns	   ? TC_FATE_OPEN
				 : owner->replaced ? TC_FATE_CANCELLED
						   : TC_FATE_EXITED;

	if (analysis->dup == TC_DUP_QUEUE)
		start = TC_TAKE(start->next);
	while (start) {
		struct tc_start *next = analysis->dup >= TC_DUP_QUEUE ? start->next : NULL;
		const bool skewed =
			key && !exit_ns && tc_skew_follows_orphan(leg, key, start, last_ns);

		tc_retire(analysis, leg, start, skewed ? TC_FATE_SKEWED : why, NULL,
			  TC_MAX(start->saved[0], exit_ns ? exit_ns : last_ns));
		start = next;
	}
}

static const struct tc_life *ended_owner(const struct tc_leg *leg, const uint64_t *key)
{
	for (uint32_t i = 0; i < leg->key_parts; i++) {
		const struct tc_life *life;

		memcpy(&life, &key[i], sizeof life);
		if (leg->identities[i] >= TC_IDENTITY_TASK && life->end_ns)
			return life;
	}
	return NULL;
}

void tc_retire_all(struct tc_analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->leg_count; i++) {
		const struct tc_leg *leg = &analysis->legs[i];

		tc_vec_for(slot, &leg->tasks) {
			if (analysis->dup == TC_DUP_ALTERNATE)
				tc_skew_settle(analysis, slot);
			if (slot->starts)
				retire_key(analysis, leg, slot->starts, slot->life, NULL);
		}
		const struct tc_map_slot *ahead = tc_map_next(&leg->map, NULL);

		/* The map's order is random in memory, so each start is fetched before its turn. */
		for (int lead = 0; ahead && lead < STARTS_AHEAD; lead++)
			ahead = tc_map_next(&leg->map, ahead);
		tc_map_for(slot, &leg->map) {
			if (ahead) {
				__builtin_prefetch(ahead->value);
				__builtin_prefetch((const char *)ahead->value +
						   analysis->layout.size_bytes - 1);
				ahead = tc_map_next(&leg->map, ahead);
			}
			retire_key(analysis, leg, slot->value, ended_owner(leg, slot->key),
				   slot->key);
		}
	}
}
