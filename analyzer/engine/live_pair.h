/* Making the tc_pair that impls see: its values, its row, and whether it is selected or lossy. */
#ifndef TC_ENGINE_LIVE_PAIR_H
#define TC_ENGINE_LIVE_PAIR_H

#include "engine/analysis.h"
#include "engine/pair_ops.h"

/* The user's or the recipe's, the impl's, the key, and the two stages. */
#define TC_MAX_GROUPS (TC_MAX_TERMS + TC_KEY_PARTS + 2)

/* What a tc_pair is part of. */
struct tc_live_pair {
	struct tc_pair pair;
	struct tc_pair_ops *ops;
	const struct tc_event *event; /* never NULL */
	const uint64_t *saved;
	struct tc_row **last_row; /* of the pairs on its key; or NULL */
};

/* For expressions on a start whose end never came. */
extern const struct tc_event tc_no_event;

bool tc_pair_is_selected(struct tc_analysis *analysis, const struct tc_live_pair *live);
/* The action for impls that take samples; `context` is a binding. */
void tc_take_sample(const void *context, const struct tc_event *event);

TC_INLINE struct tc_pair_ops *tc_lone_ops(const struct tc_binding *binding)
{
	const bool opens = binding->effect == TC_EFFECT_OPEN;

	if (tc_likely(binding->lone_ops))
		return binding->lone_ops;
	return tc_analysis_of(binding)->plan.bindings.at[binding->index]->lone_ops =
		       tc_pair_ops_create(opens ? binding : NULL, opens ? NULL : binding, false);
}

TC_INLINE struct tc_pair_ops *tc_ops_for(const struct tc_analysis *analysis,
					 const struct tc_start *start, const struct tc_binding *end)
{
	if (!end)
		return tc_lone_ops(analysis->plan.bindings.at[start->binding]);
	struct tc_pair_ops **ops = &end->ops_by_start[start->binding % TC_OPS_LISTS];

	while (tc_unlikely(*ops && (*ops)->start_index != start->binding))
		ops = &(*ops)->next;
	if (tc_unlikely(!*ops)) {
		*ops = tc_pair_ops_create(analysis->plan.bindings.at[start->binding], end, false);
		(*ops)->start_index = start->binding;
	}
	return *ops;
}

/* For an analysis with one group column. NULL if the cache has no such row. */
TC_INLINE struct tc_row *tc_known_row(const struct tc_analysis *analysis, uint64_t group)
{
	return tc_map_seek_words(&analysis->rows.cache, &group, 1)->value;
}

/* The pair's row, or NULL if it is not selected. */
TC_INLINE struct tc_row *tc_pair_row(struct tc_analysis *analysis, const struct tc_live_pair *live)
{
	struct tc_pair_ops *ops = live->ops;
	union tc_value group[TC_MAX_GROUPS];
	struct tc_row *row;

	if (analysis->plan.selector_count && !tc_pair_is_selected(analysis, live))
		return NULL;
	if (ops->row)
		return ops->row;
	if (analysis->plan.group_count == 1) {
		group[0] = tc_eval(ops->at[0], live->event, live->saved);
		row = live->last_row ? *live->last_row : NULL;
		/* With a good guess, the impl need not wait for the group to be worked out. */
		if (row && tc_likely(row->group[0].u == group[0].u))
			return row;
		row = tc_known_row(analysis, group[0].u);
		if (live->last_row)
			*live->last_row = row;
	} else {
		for (uint32_t i = 0; i < analysis->plan.group_count; i++)
			group[i] = tc_eval(ops->at[i], live->event, live->saved);
		row = (analysis->plan.group_count == 2
			       ? tc_map_seek_words(&analysis->rows.cache, &group->u, 2)
			       : tc_map_seek(&analysis->rows.cache, &group->u))
			      ->value;
	}
	if (tc_unlikely(!row))
		row = tc_rows_get(&analysis->rows, group);
	if (ops->constant_group)
		ops->row = row;
	return row;
}

TC_INLINE bool tc_lost_since(const struct tc_analysis *analysis, const struct tc_leg *leg,
			     const struct tc_start *start, uint64_t now_ns)
{
	struct tc_losses *losses = &analysis->run->losses;

	return tc_unlikely(tc_losses_since(losses, start->saved[0], now_ns)) &&
	       (!leg || !leg->key.by_cpu || tc_losses_on_cpu(losses, start->saved[0], start->cpu));
}

/* Member by member, since a compiler may clear the whole with a string instruction, which is slow.
 */
TC_INLINE void tc_describe(struct tc_live_pair *live, struct tc_pair_ops *ops, uint64_t start_ns,
			   uint64_t end_ns, const struct tc_event *event)
{
	live->pair.start_ns = start_ns;
	live->pair.end_ns = end_ns;
	live->pair.value = (int64_t)(end_ns - start_ns);
	live->pair.start_type = ops->start_type;
	live->pair.end_type = ops->end_type;
	live->pair.event = live->event = event;
	live->pair.row = NULL;
	live->pair.own = live->pair.parent = NULL;
	live->pair.lossy = live->pair.whole_chain = false;
	live->ops = ops;
	live->saved = NULL;
	live->last_row = NULL;
}

TC_INLINE void tc_describe_pair(const struct tc_analysis *analysis, struct tc_start *start,
				const struct tc_binding *end, const struct tc_event *event,
				uint64_t end_ns, bool plain, struct tc_live_pair *live)
{
	const uint32_t own = analysis->plan.layout.own;

	tc_describe(live, tc_ops_for(analysis, start, end), start->saved[0], end_ns, event);
	live->pair.own = &start->saved[own];
	if (!plain && analysis->plan.dup == TC_DUP_STACK && start->next)
		live->pair.parent = &start->next->saved[own];
	live->event = end ? event : &tc_no_event;
	live->saved = start->saved;
}

/* An orphan end, or a sample. */
TC_INLINE void tc_describe_end(const struct tc_binding *binding, const struct tc_event *event,
			       struct tc_live_pair *live)
{
	tc_describe(live, tc_lone_ops(binding), event->time_ns, event->time_ns, event);
}

TC_INLINE void tc_describe_opening(const struct tc_binding *binding, const struct tc_event *event,
				   struct tc_live_pair *live)
{
	struct tc_binding *own = tc_analysis_of(binding)->plan.bindings.at[binding->index];

	if (tc_unlikely(!own->opening_ops))
		own->opening_ops = tc_pair_ops_create(binding, NULL, true);
	tc_describe(live, own->opening_ops, event->time_ns, event->time_ns, event);
}

#endif
