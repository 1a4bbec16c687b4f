#include "engine/live_pair.h"

const struct tc_event tc_no_event = { .tid = -1, .cpu = -1, .sampled_pid = -1, .sampled_tid = -1 };

bool tc_pair_is_selected(struct tc_analysis *analysis, const struct tc_live_pair *live)
{
	for (uint32_t i = 0; i < analysis->plan.selector_count; i++) {
		const uint32_t at = analysis->plan.group_count + i;
		const enum tc_selector selector = analysis->plan.expressions.at[at].selector;

		if (!live->ops->at[at])
			return false;
		const union tc_value value = tc_eval(live->ops->at[at], live->event, live->saved);

		if (selector == TC_SELECTORS
			    ? !value.u
			    : !tc_selection_takes(&analysis->plan.selection, selector, value))
			return false;
	}
	return true;
}

union tc_value tc_pair_get(const struct tc_pair *pair, struct tc_want want)
{
	const struct tc_live_pair *live = (const void *)pair;

	return tc_eval(live->ops->at[want.index], live->event, live->saved);
}

void tc_take_sample(const void *context, const struct tc_event *event)
{
	const struct tc_binding *binding = context;
	struct tc_analysis *analysis = tc_analysis_of(binding);
	const struct tc_consumer *consumer = analysis->consumers.at;
	struct tc_live_pair live;

	for (const struct tc_binding *earlier = binding->earlier; earlier;
	     earlier = earlier->earlier)
		if (tc_test_holds(&earlier->filter, event))
			return;
	tc_describe_end(binding, event, &live);
	live.pair.start_type = live.pair.end_type;
	live.pair.row = tc_pair_row(analysis, &live);
	++*(live.pair.row ? &analysis->matcher.accounts.paired
			  : &analysis->matcher.accounts.unselected);
	if (live.pair.row && consumer->impl->sample)
		consumer->impl->sample(consumer->state, &live.pair);
}
