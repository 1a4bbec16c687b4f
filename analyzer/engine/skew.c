#include "engine/skew.h"

#include "engine/live_pair.h"
#include "engine/unpaired.h"

#define MAX_NOTED_ORPHANS (1 << 16)

static struct tc_stamp stamp_of_start(const struct tc_start *start)
{
	return (struct tc_stamp){ start->saved[0], start->cpu };
}

static struct tc_stamp stamp_of_event(const struct tc_event *event)
{
	return (struct tc_stamp){ event->time_ns, event->cpu };
}

static bool may_be_swapped(struct tc_stamp earlier, struct tc_stamp later)
{
	return earlier.time_ns && earlier.cpu != later.cpu &&
	       later.time_ns - earlier.time_ns <= TC_MAX_CLOCK_SKEW_NS;
}

/* One sample can cancel and open, as a preemption does. No clock can be wrong about that. */
static bool is_same_sample(struct tc_stamp a, struct tc_stamp b)
{
	return a.time_ns == b.time_ns && a.cpu == b.cpu;
}

static void drop_doubt(struct tc_analysis *analysis, struct tc_task_slot *slot,
		       const struct tc_event *event)
{
	const uint64_t now_ns = event ? event->time_ns : analysis->run->recording->last_ns;

	if (slot->doubted)
		tc_retire(analysis, analysis->matcher.legs, TC_TAKE(slot->doubted),
			  slot->doubted_reason, event,
			  slot->doubted_end_ns ? slot->doubted_end_ns : now_ns);
}

/* The open start makes no pair, but is kept until it shows whether an end lacks it. */
static void doubt(struct tc_analysis *analysis, struct tc_task_slot *slot,
		  const struct tc_event *event, enum tc_fate otherwise)
{
	drop_doubt(analysis, slot, event);
	slot->doubted = slot->starts;
	slot->doubted_end_ns = 0;
	slot->doubted_reason = otherwise;
	slot->starts = TC_TAKE(slot->rival);
}

static void drop_rival(struct tc_analysis *analysis, struct tc_task_slot *slot,
		       const struct tc_event *event)
{
	struct tc_start *rival = TC_TAKE(slot->rival);

	if (rival)
		tc_retire(analysis, analysis->matcher.legs, rival, TC_FATE_REPLACED, event,
			  rival->saved[0]);
}

bool tc_skew_admit_start(const struct tc_binding *binding, const struct tc_event *event,
			 struct tc_task_slot *slot, void ***place)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	const struct tc_start *first = slot->starts;

	if (!first) {
		if (!is_same_sample(slot->last, stamp_of_event(event)))
			drop_doubt(analysis, slot, event);
		return true;
	}
	if (is_same_sample(slot->last, stamp_of_start(first)) ||
	    tc_lost_since(analysis, binding->leg, first, event->time_ns))
		return false;
	const bool close = event->time_ns - first->saved[0] <= TC_MAX_CLOCK_SKEW_NS;

	/* A recording of chosen tasks gets a wakeup twice: for the waker, and for the woken. */
	analysis->matcher.accounts.reordered += !close || first->cpu != event->cpu;
	if (close)
		return false;
	drop_rival(analysis, slot, event);
	/*
	 * A start just after the last event is a coincidence unless it was stamped late. One just
	 * before the next end is not, so the later start is the second suspect.
	 */
	if (slot->last_was_end || may_be_swapped(slot->last, stamp_of_start(first)))
		doubt(analysis, slot, event, TC_FATE_REPLACED);
	else
		*place = &slot->rival;
	return true;
}

void tc_skew_before_end(const struct tc_binding *binding, const struct tc_event *event,
			struct tc_task_slot *slot)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);

	if (slot->rival && may_be_swapped(stamp_of_start(slot->rival), stamp_of_event(event)))
		drop_rival(analysis, slot, event);
	else if (slot->rival)
		doubt(analysis, slot, event, TC_FATE_REPLACED);
	if (!slot->doubted || slot->last_was_end)
		return;
	if (!slot->doubted_end_ns)
		slot->doubted_end_ns = event->time_ns;
	if (slot->starts)
		return;
	analysis->matcher.accounts.reordered += slot->doubted_reason == TC_FATE_CANCELLED;
	if (slot->doubted_end_ns - slot->doubted->saved[0] > TC_MAX_CLOCK_SKEW_NS)
		slot->doubted_reason = TC_FATE_SKEWED;
	drop_doubt(analysis, slot, event);
}

void tc_skew_before_cancel(const struct tc_binding *binding, const struct tc_event *event,
			   struct tc_task_slot *slot)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);

	if (slot->rival) {
		tc_retire(analysis, binding->leg, slot->starts, TC_FATE_CANCELLED, event,
			  event->time_ns);
		slot->starts = TC_TAKE(slot->rival);
	}
	if (slot->starts && may_be_swapped(stamp_of_start(slot->starts), stamp_of_event(event)))
		doubt(analysis, slot, event, TC_FATE_CANCELLED);
}

void tc_skew_settle(struct tc_analysis *analysis, struct tc_task_slot *slot)
{
	const uint64_t last_ns = analysis->run->recording->last_ns;

	if (slot->rival)
		doubt(analysis, slot, NULL, TC_FATE_REPLACED);
	drop_doubt(analysis, slot, NULL);
	const struct tc_start *start = slot->starts;

	if (!start || slot->life->end_ns ||
	    tc_losses_since(&analysis->run->losses, slot->last.time_ns, UINT64_MAX))
		return;
	/* After an end and before a cancel, as when a wakeup hits a running task, nothing waits. */
	if (slot->last_was_end)
		tc_retire(analysis, analysis->matcher.legs, TC_TAKE(slot->starts),
			  TC_FATE_CANCELLED, NULL, last_ns);
	else if (may_be_swapped(slot->last, stamp_of_start(start)) &&
		 last_ns - start->saved[0] > TC_MAX_CLOCK_SKEW_NS)
		tc_retire(analysis, analysis->matcher.legs, TC_TAKE(slot->starts), TC_FATE_SKEWED,
			  NULL, last_ns);
}

void tc_skew_note_orphan(const struct tc_binding *binding, const struct tc_event *event,
			 const uint64_t *key)
{
	struct tc_map *orphans = &binding->leg->last_orphans;

	/* An address that was freed is soon handed out again, on any CPU. */
	if (tc_analysis_of(binding)->plan.recipe->resource || binding->event.rule->ignores_orphans)
		return;
	if (orphans->count == MAX_NOTED_ORPHANS && !tc_map_get(orphans, key))
		return;
	struct tc_stamp *stamp =
		tc_map_ensure(orphans, key, &tc_analysis_of(binding)->matcher.arena, sizeof *stamp);

	*stamp = stamp_of_event(event);
}

bool tc_skew_follows_orphan(const struct tc_leg *leg, const uint64_t *key,
			    const struct tc_start *start, uint64_t now_ns)
{
	const struct tc_stamp *orphan =
		leg->last_orphans.count ? tc_map_get(&leg->last_orphans, key) : NULL;

	return orphan && may_be_swapped(*orphan, stamp_of_start(start)) &&
	       now_ns - start->saved[0] > TC_MAX_CLOCK_SKEW_NS;
}
