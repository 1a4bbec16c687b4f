/* Making the tc_pair that impls see: its plan, its row, and whether it is selected or lossy. */
#ifndef TC_ENGINE_LIVE_PAIR_H
#define TC_ENGINE_LIVE_PAIR_H

#include "engine/analysis.h"

/* For expressions on a start whose end never came. */
extern const struct tc_event tc_no_event;

bool tc_pair_is_selected(struct tc_analysis *analysis, const struct tc_live_pair *live);
/* The action for impls that take samples; `context` is a binding. */
void tc_take_sample(const void *context, const struct tc_event *event);

TC_INLINE struct tc_plan *tc_lone_plan(const struct tc_binding *binding)
{
	const bool opens = binding->step == TC_STEP_OPEN;

	if (tc_likely(binding->lone_plan))
		return binding->lone_plan;
	return binding->analysis->bindings.at[binding->index]->lone_plan =
		       tc_plan_create(opens ? binding : NULL, opens ? NULL : binding, false);
}

TC_INLINE struct tc_plan *tc_plan_for(const struct tc_analysis *analysis,
				      const struct tc_start *start, const struct tc_binding *end)
{
	if (!end)
		return tc_lone_plan(analysis->bindings.at[start->binding]);
	struct tc_plan **plan = &end->plans[start->binding];

	if (tc_unlikely(!*plan))
		*plan = tc_plan_create(analysis->bindings.at[start->binding], end, false);
	return *plan;
}

/* For an analysis with one group column. NULL if there is no such row yet. */
TC_INLINE struct tc_row *tc_known_row(const struct tc_analysis *analysis, uint64_t group)
{
	return tc_map_seek_words(&analysis->row_by_group, &group, 1)->value;
}

/* The pair's row, or NULL if it is not selected. */
TC_INLINE struct tc_row *tc_pair_row(struct tc_analysis *analysis, const struct tc_live_pair *live)
{
	struct tc_plan *plan = live->plan;
	union tc_value group[TC_MAX_GROUPS];
	struct tc_row *row;

	if (analysis->selector_count && !tc_pair_is_selected(analysis, live))
		return NULL;
	if (plan->row)
		return plan->row;
	if (analysis->group_count == 1) {
		group[0] = tc_eval(plan->ops[0], live->event, live->saved);
		row = live->last_row ? *live->last_row : NULL;
		/* With a good guess, the impl need not wait for the group to be worked out. */
		if (row && tc_likely(row->group[0].u == group[0].u))
			return row;
		row = tc_known_row(analysis, group[0].u);
		if (live->last_row)
			*live->last_row = row;
	} else {
		for (uint32_t i = 0; i < analysis->group_count; i++)
			group[i] = tc_eval(plan->ops[i], live->event, live->saved);
		row = (analysis->group_count == 2
			       ? tc_map_seek_words(&analysis->row_by_group, &group->u, 2)
			       : tc_map_seek(&analysis->row_by_group, &group->u))
			      ->value;
	}
	if (tc_unlikely(!row))
		row = tc_analysis_add_row(analysis, group);
	if (plan->constant_group)
		plan->row = row;
	return row;
}

TC_INLINE bool tc_lost_since(const struct tc_analysis *analysis, const struct tc_leg *leg,
			     const struct tc_start *start, uint64_t now_ns)
{
	struct tc_losses *losses = &analysis->run->losses;

	return tc_unlikely(tc_losses_since(losses, start->saved[0], now_ns)) &&
	       (!leg || !leg->by_cpu || tc_losses_on_cpu(losses, start->saved[0], start->cpu));
}

TC_INLINE void tc_describe_pair(const struct tc_analysis *analysis, struct tc_start *start,
				const struct tc_binding *end, const struct tc_event *event,
				uint64_t end_ns, bool plain, struct tc_live_pair *live)
{
	struct tc_plan *plan = tc_plan_for(analysis, start, end);
	const bool nested = !plain && analysis->dup == TC_DUP_STACK && start->next;

	*live = (struct tc_live_pair){
		.pair = { .start_ns = start->saved[0],
			  .end_ns = end_ns,
			  .value = (int64_t)(end_ns - start->saved[0]),
			  .start_type = plan->start_type,
			  .end_type = plan->end_type,
			  .event = event,
			  .own = &start->saved[analysis->layout.own],
			  .parent = nested ? &start->next->saved[analysis->layout.own] : NULL },
		.plan = plan,
		.event = end ? event : &tc_no_event,
		.saved = start->saved,
	};
}

/* An orphan end, or a sample. */
TC_INLINE void tc_describe_end(const struct tc_binding *binding, const struct tc_event *event,
			       struct tc_live_pair *live)
{
	*live = (struct tc_live_pair){
		.pair = { event->time_ns, event->time_ns, .end_type = binding->event.type,
			  .event = event },
		.plan = tc_lone_plan(binding),
		.event = event,
	};
}

TC_INLINE void tc_describe_opening(const struct tc_binding *binding, const struct tc_event *event,
				   struct tc_live_pair *live)
{
	struct tc_binding *own = binding->analysis->bindings.at[binding->index];

	if (tc_unlikely(!own->opening_plan))
		own->opening_plan = tc_plan_create(binding, NULL, true);
	*live = (struct tc_live_pair){
		.pair = { event->time_ns, event->time_ns, .start_type = binding->event.type,
			  .event = event },
		.plan = own->opening_plan,
		.event = event,
	};
}

#endif
