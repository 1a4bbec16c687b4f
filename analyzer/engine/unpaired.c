#include "engine/unpaired.h"

#include "engine/live_pair.h"
#include "engine/starts.h"
#include "engine/suppressed.h"

void tc_tell_remaining(struct tc_analysis *analysis, const struct tc_pair *pair, enum tc_fate why)
{
	struct tc_accounts *accounts = &analysis->matcher.accounts;
	const int64_t age_ns = (int64_t)(pair->end_ns - pair->start_ns);

	accounts->unpaired[why]++;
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

void tc_tell_unselected(struct tc_analysis *analysis, const struct tc_pair *pair, bool outstanding)
{
	const struct tc_consumer *consumer = analysis->consumers.at;

	analysis->matcher.accounts.unselected++;
	if (analysis->allocations.suppressed)
		tc_suppressed_close(analysis->allocations.suppressed, pair->own, outstanding);
	if (analysis->plan.rows_at_start && consumer->impl->unselected)
		consumer->impl->unselected(consumer->state, pair);
}

void tc_retire(struct tc_analysis *analysis, const struct tc_leg *leg, struct tc_start *start,
	       enum tc_fate why, const struct tc_event *event, uint64_t end_ns)
{
	struct tc_live_pair live;

	why = start->withdrawn || start->nested ? TC_FATE_CANCELLED : why;
	tc_describe_pair(analysis, start, NULL, event, end_ns, false, &live);
	if (why == TC_FATE_OPEN && analysis->plan.final.found &&
	    tc_pair_get(&live.pair, analysis->plan.final).u)
		why = TC_FATE_EXITED;
	if (analysis->plan.rows_at_start)
		live.pair.row = start->row;
	else if (analysis->plan.tells_remaining)
		live.pair.row = tc_pair_row(analysis, &live);
	live.pair.lossy = tc_lost_since(analysis, leg, start, event ? end_ns : UINT64_MAX) ||
			  (!event && analysis->run->recording->lost_unplaced);
	if (analysis->plan.rows_at_start || analysis->plan.tells_remaining
		    ? live.pair.row != NULL
		    : tc_pair_is_selected(analysis, &live))
		tc_tell_remaining(analysis, &live.pair, why);
	else
		tc_tell_unselected(analysis, &live.pair,
				   why == TC_FATE_OPEN || why == TC_FATE_EXITED);
	if (tc_start_origin(analysis, start))
		tc_start_release(analysis, tc_start_origin(analysis, start));
	tc_start_release(analysis, start);
}

void tc_tell_orphan(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	struct tc_live_pair live;

	if (binding->event.rule->ignores_orphans) {
		analysis->matcher.accounts.unselected_ends++;
		return;
	}
	tc_describe_end(binding, event, &live);
	if (!tc_pair_is_selected(analysis, &live)) {
		analysis->matcher.accounts.unselected_ends++;
		return;
	}
	analysis->matcher.accounts.orphan_ends++;
	live.pair.lossy = tc_losses_since(&analysis->run->losses, 0, event->time_ns);
	tc_vec_for(consumer, &analysis->consumers)
		if (consumer->impl->orphan)
			consumer->impl->orphan(consumer->state, &live.pair);
}

void tc_count_ignored(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	struct tc_live_pair live;

	tc_describe_opening(binding, event, &live);
	++*(tc_pair_is_selected(analysis, &live) ? &analysis->matcher.accounts.ignored
						 : &analysis->matcher.accounts.unselected);
}

void tc_tell_shrink(const struct tc_binding *binding, const struct tc_event *event,
		    struct tc_start *start)
{
	const struct tc_consumer *consumer = tc_analysis_of(binding)->consumers.at;
	struct tc_live_pair live;

	if (!tc_analysis_of(binding)->plan.rows_at_start || !start->row || !consumer->impl->shrink)
		return;
	tc_describe_pair(tc_analysis_of(binding), start, NULL, event, event->time_ns, false, &live);
	live.pair.row = start->row;
	live.pair.value = tc_eval(binding->size, event, NULL).i;
	consumer->impl->shrink(consumer->state, &live.pair);
}
