/* The hot path: opening, closing and cancelling starts, and telling the impls. */
#include "engine/live_pair.h"
#include "engine/skew.h"
#include "engine/starts.h"
#include "engine/unpaired.h"

/* `leg` is NULL for a whole chain, whose legs were accounted for already. */
TC_INLINE void pair_up(struct tc_analysis *analysis, const struct tc_leg *leg,
		       struct tc_start *start, const struct tc_binding *end,
		       const struct tc_event *event, struct tc_row **last_row, bool plain)
{
	struct tc_live_pair live;
	struct tc_pair *pair = &live.pair;

	tc_describe_pair(analysis, start, end, event, event->time_ns, plain, &live);
	live.last_row = last_row;
	pair->whole_chain = !leg;
	pair->lossy = tc_lost_since(analysis, leg, start, event->time_ns);
	if (!plain && live.plan->value)
		pair->value = tc_eval(live.plan->value, event, start->saved).i;
	if (!plain && analysis->carries_size && leg)
		analysis->carried_size[end->leg_index + 1] = tc_pair_get(pair, analysis->size).u;
	pair->row = analysis->rows_at_start || (live.plan->takes_noted_row && start->row)
			    ? start->row
			    : tc_pair_row(analysis, &live);
	if (tc_unlikely(!pair->row)) {
		if (leg)
			tc_pass_over(analysis, pair);
	} else if (tc_unlikely(pair->lossy && !analysis->keep_lossy)) {
		if (leg)
			tc_tell_remaining(analysis, pair, TC_FATE_ACROSS_LOSS);
	} else {
		++*(leg ? &analysis->accounts.paired : &analysis->accounts.chains);
		analysis->two(analysis->two_state, pair);
	}
}

static uint64_t match_bit(uint64_t match)
{
	return UINT64_C(1) << (match * 0x9e3779b97f4a7c15U >> 58);
}

/* Abandons the starts above the one that the end matches. NULL if none matches. */
static struct tc_start *unwind(const struct tc_binding *binding, const struct tc_event *event,
			       struct tc_start *top)
{
	struct tc_analysis *analysis = binding->analysis;
	const uint32_t at = analysis->layout.match;
	const uint64_t match = tc_eval(binding->match, event, NULL).u;
	struct tc_start *found = top;

	while (found && found->saved[at] != match)
		found = found->saved[at + 1] & match_bit(match) ? found->next : NULL;
	while (found && top != found) {
		struct tc_start *below = top->next;

		tc_retire(analysis, binding->leg, top, TC_FATE_ABANDONED, event, event->time_ns);
		top = below;
	}
	return found;
}

/* Takes the start that an end on this key belongs to, or NULL. */
TC_INLINE struct tc_start *take(const struct tc_binding *binding, const struct tc_event *event,
				const struct tc_place *place, bool plain)
{
	struct tc_start *start = *place->starts, *rest = NULL;

	if (!start)
		return NULL;
	if (!plain && binding->analysis->dup == TC_DUP_QUEUE) {
		struct tc_start *newest = start;

		start = newest->next;
		newest->next = start->next;
		rest = start == newest ? NULL : newest;
	} else if (!plain && binding->analysis->dup == TC_DUP_STACK) {
		if (binding->match && binding->step == TC_STEP_CLOSE &&
		    !(start = unwind(binding, event, start)))
			return NULL;
		rest = start->next;
	}
	tc_place_set(binding->leg, place, rest);
	return start;
}

/* Hands a chain's first start on to the next leg, or reports the chain whole at its last. */
static void continue_chain(const struct tc_binding *binding, const struct tc_event *event,
			   struct tc_start *start)
{
	struct tc_analysis *analysis = binding->analysis;
	const uint32_t stage = binding->leg_index + 1;
	struct tc_start *origin = stage == 1 ? start : tc_start_origin(analysis, start);

	if (origin != start)
		tc_start_release(analysis, start);
	if (!origin)
		return;
	origin->next = NULL;
	if (stage + 1 < analysis->recipe->stage_count) {
		if (analysis->carried_origin[stage])
			tc_start_release(analysis, analysis->carried_origin[stage]);
		analysis->carried_origin[stage] = origin;
		analysis->carried_position[stage] = event->position;
		return;
	}
	if (!analysis->rows_at_start)
		pair_up(analysis, NULL, origin, binding, event, NULL, false);
	tc_start_release(analysis, origin);
}

/* Whether the end shows that the start's own went unrecorded. The start is then abandoned. */
static TC_COLD bool abandon_mismatch(const struct tc_binding *binding, const struct tc_event *event,
				     struct tc_start *start)
{
	struct tc_analysis *analysis = binding->analysis;
	struct tc_live_pair live;

	tc_describe_pair(analysis, start, binding, event, event->time_ns, false, &live);
	/* A loss explains it, and sets the pair aside under that name. */
	if (tc_lost_since(analysis, binding->leg, start, event->time_ns) ||
	    (analysis->exempt.found && tc_pair_get(&live.pair, analysis->exempt).u))
		return false;
	analysis->accounts.mismatched++;
	tc_retire(analysis, binding->leg, start, TC_FATE_ABANDONED, event, event->time_ns);
	return true;
}

TC_INLINE void note_turn(struct tc_task_slot *slot, const struct tc_event *event, bool is_end)
{
	slot->last = (struct tc_stamp){ event->time_ns, event->cpu };
	slot->last_was_end = is_end;
}

TC_INLINE void close_start(const struct tc_binding *binding, const struct tc_event *event,
			   enum tc_key_form form, bool plain)
{
	struct tc_analysis *analysis = binding->analysis;
	struct tc_place place;

	tc_place_find(binding, event, form, &place);
	if (form == TC_KEY_TASK && analysis->dup == TC_DUP_ALTERNATE) {
		if (tc_unlikely(place.task->rival || place.task->doubted))
			tc_skew_before_end(binding, event, place.task);
		note_turn(place.task, event, true);
	}
	struct tc_start *start = take(binding, event, &place, plain);

	if (tc_unlikely(!start) || (binding->match &&
				    tc_unlikely(tc_eval(binding->match, event, NULL).u !=
						start->saved[analysis->layout.match]) &&
				    abandon_mismatch(binding, event, start))) {
		if (form != TC_KEY_TASK && !start)
			tc_skew_note_orphan(binding, event, place.key);
		binding->leg->orphans++;
		analysis->carried_size[binding->leg_index + 1] = 0;
		tc_tell_orphan(binding, event);
		return;
	}
	binding->leg->closed++;
	if (!plain && start->nested) {
		tc_retire(analysis, binding->leg, start, TC_FATE_CANCELLED, event, event->time_ns);
		return;
	}
	pair_up(analysis, binding->leg, start, binding, event,
		form == TC_KEY_TASK ? &place.task->last_row : NULL, plain);
	if (!plain && analysis->layout.origin)
		continue_chain(binding, event, start);
	else
		tc_start_release(analysis, start);
}

TC_INLINE void cancel_start(const struct tc_binding *binding, const struct tc_event *event,
			    enum tc_key_form form, bool plain)
{
	struct tc_place place;

	tc_place_find(binding, event, form, &place);
	if (form == TC_KEY_TASK && binding->analysis->dup == TC_DUP_ALTERNATE) {
		if (tc_unlikely(*place.starts))
			tc_skew_before_cancel(binding, event, place.task);
		note_turn(place.task, event, false);
	}
	struct tc_start *start = *place.starts;

	if (tc_likely(!start))
		return;
	const enum tc_rule_role role = binding->event.rule->role;
	struct tc_start *first = binding->analysis->dup == TC_DUP_QUEUE ? start->next : start;

	if (role == TC_RULE_WITHDRAW)
		first->withdrawn = true;
	else if (role == TC_RULE_NESTED)
		binding->analysis->nested_event = event;
	else if (role == TC_RULE_SHRINK)
		tc_tell_shrink(binding, event, first);
	else
		tc_retire(binding->analysis, binding->leg, take(binding, event, &place, plain),
			  role == TC_RULE_DISPLACE ? TC_FATE_REPLACED : TC_FATE_CANCELLED, event,
			  event->time_ns);
}

/* For impls whose rows are settled at the start. */
static void announce(const struct tc_binding *binding, const struct tc_event *event,
		     struct tc_start *start)
{
	struct tc_analysis *analysis = binding->analysis;
	const struct tc_consumer *consumer = analysis->consumers.at;
	const uint32_t own = analysis->layout.own;
	struct tc_live_pair live;

	tc_describe_opening(binding, event, &live);
	live.pair.row = start->row = tc_pair_row(analysis, &live);
	live.pair.own = &start->saved[own];
	if (consumer->impl->start_bytes)
		memset(live.pair.own, 0, consumer->impl->start_bytes);
	if (analysis->dup == TC_DUP_STACK && start->next)
		live.pair.parent = &start->next->saved[own];
	if (consumer->impl->open)
		consumer->impl->open(consumer->state, &live.pair);
}

/* What only stacks, queues and chains need. */
static void link_start(const struct tc_binding *binding, const struct tc_event *event,
		       struct tc_start *start, struct tc_start *previous)
{
	struct tc_analysis *analysis = binding->analysis;
	const struct tc_start_layout *layout = &analysis->layout;

	if (analysis->dup == TC_DUP_STACK) {
		start->next = previous;
	} else if (analysis->dup == TC_DUP_QUEUE) {
		start->next = previous ? previous->next : start;
		if (previous)
			previous->next = start;
	}
	if (layout->match && analysis->dup == TC_DUP_STACK)
		start->saved[layout->match + 1] =
			match_bit(start->saved[layout->match]) |
			(previous ? previous->saved[layout->match + 1] : 0);
	if (layout->origin) {
		const uint32_t stage = binding->leg_index;
		const struct tc_start *origin = analysis->carried_position[stage] == event->position
							? TC_TAKE(analysis->carried_origin[stage])
							: NULL;

		start->saved[layout->origin] = (uintptr_t)origin;
	}
}

/* A start whose end was lost, or stamped before it, would shift every later pair of a queue. */
static void drain_stale_starts(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = binding->analysis;
	struct tc_leg *leg = binding->leg;

	for (struct tc_place place; analysis->run->recording->gap_count || leg->orphans;) {
		tc_place_find(binding, event, leg->key_form, &place);
		const struct tc_start *newest = *place.starts;
		enum tc_fate why = TC_FATE_ACROSS_LOSS;

		if (!newest)
			return;
		if (!place.task &&
		    tc_skew_follows_orphan(leg, place.key, newest->next, event->time_ns))
			why = TC_FATE_SKEWED;
		else if (analysis->keep_lossy ||
			 !tc_lost_since(analysis, leg, newest->next, event->time_ns))
			return;
		tc_retire(analysis, leg, take(binding, event, &place, false), why, event,
			  event->time_ns);
	}
}

TC_INLINE void open_start(const struct tc_binding *binding, const struct tc_event *event,
			  enum tc_key_form form, bool plain)
{
	struct tc_analysis *analysis = binding->analysis;
	struct tc_place place;

	if (!plain && analysis->dup == TC_DUP_QUEUE)
		drain_stale_starts(binding, event);
	tc_place_find(binding, event, form, &place);
	struct tc_start *previous = *place.starts;
	const bool nested = !plain && TC_TAKE(analysis->nested_event) == event;

	binding->leg->starts++;
	if (form == TC_KEY_TASK && analysis->dup == TC_DUP_ALTERNATE) {
		if (tc_unlikely(previous || place.task->doubted) &&
		    !tc_skew_admit_start(binding, event, place.task, &place.starts)) {
			tc_count_ignored(binding, event);
			return;
		}
	} else if (tc_unlikely(previous) && analysis->dup <= TC_DUP_FIRST) {
		if (analysis->dup == TC_DUP_FIRST && !previous->withdrawn) {
			tc_count_ignored(binding, event);
			return;
		}
		tc_retire(analysis, binding->leg, previous, TC_FATE_REPLACED, event,
			  event->time_ns);
	}
	struct tc_start *start = analysis->spare_starts;

	if (tc_likely(start))
		analysis->spare_starts = start->next;
	else
		start = tc_arena_alloc(&analysis->arena, analysis->layout.size_bytes);
	start->cpu = event->cpu;
	start->binding = (uint16_t)binding->index;
	start->withdrawn = false;
	start->nested = nested;
	start->saved[0] = event->time_ns;
	for (size_t i = 0; i < binding->saves.count; i++)
		start->saved[i + 1] = tc_eval(binding->saves.at[i], event, NULL).u;
	if (binding->match)
		start->saved[analysis->layout.match] = tc_eval(binding->match, event, NULL).u;
	if (!plain)
		link_start(binding, event, start, previous);
	tc_place_set(binding->leg, &place, start);
	if (analysis->rows_at_start)
		announce(binding, event, start);
	else if (binding->group_at)
		start->row = tc_known_row(analysis, start->saved[binding->group_at]);
	else
		start->row = NULL;
}

/* Each step is compiled three times, so that the usual cases carry no code for the others. */
#define DEFINE_ACTIONS(step)                                                                       \
	static void step##_by_task(const void *binding, const struct tc_event *event)              \
	{                                                                                          \
		step(binding, event, TC_KEY_TASK, true);                                           \
	}                                                                                          \
	static void step##_by_field(const void *binding, const struct tc_event *event)             \
	{                                                                                          \
		step(binding, event, TC_KEY_FIELD, true);                                          \
	}                                                                                          \
	static void step##_in_general(const void *binding, const struct tc_event *event)           \
	{                                                                                          \
		step(binding, event, ((const struct tc_binding *)binding)->leg->key_form, false);  \
	}
DEFINE_ACTIONS(close_start)
DEFINE_ACTIONS(cancel_start)
DEFINE_ACTIONS(open_start)

static void offer_look_ahead(struct tc_run *run, const struct tc_binding *binding)
{
	struct tc_route *route = &run->routes.at[binding->event.type->index];
	const struct tc_leg *leg = binding->leg;

	if (route->host || leg->key_form != TC_KEY_FIELD)
		return;
	route->map = &leg->map;
	route->map_key = &binding->key[0]->load;
	run->looks_ahead = true;
}

static void tell_each(void *context, const struct tc_pair *pair)
{
	const struct tc_analysis *analysis = context;

	tc_vec_for(consumer, &analysis->consumers)
		if (consumer->impl->two)
			consumer->impl->two(consumer->state, pair);
}

void tc_matcher_connect(struct tc_analysis *analysis)
{
	static void (*const actions[][3])(const void *, const struct tc_event *) = {
		{ close_start_by_task, close_start_by_field, close_start_in_general },
		{ cancel_start_by_task, cancel_start_by_field, cancel_start_in_general },
		{ open_start_by_task, open_start_by_field, open_start_in_general },
		{ tc_take_sample, tc_take_sample, tc_take_sample },
	};
	const struct tc_consumer *only =
		analysis->consumers.count == 1 ? analysis->consumers.at : NULL;
	bool plain = analysis->dup < TC_DUP_QUEUE && analysis->leg_count == 1 &&
		     !analysis->recipe->value;

	tc_vec_for(binding, &analysis->bindings)
		plain &= (*binding)->event.rule->role != TC_RULE_NESTED;
	analysis->two = only && only->impl->two ? only->impl->two : tell_each;
	analysis->two_state = analysis->two == tell_each ? analysis : only->state;
	for (enum tc_step step = TC_STEP_CLOSE; step <= TC_STEP_SAMPLE; step++) {
		tc_vec_for(each, &analysis->bindings) {
			struct tc_binding *binding = *each;
			const enum tc_key_form variant =
				plain ? binding->leg->key_form : TC_KEY_ANY;

			binding->tasks = analysis->run->tasks;
			offer_look_ahead(analysis->run, binding);
			if (binding->leg->key_form == TC_KEY_TASK)
				binding->tid_offset =
					binding->key[0]->load.offset +
					(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0);
			if (binding->step == step)
				tc_vec_push(&analysis->run->routes.at[binding->event.type->index]
						     .actions,
					    (struct tc_action){ actions[step][variant], binding,
								binding->filter });
		}
	}
}
