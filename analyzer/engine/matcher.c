/* The hot path: opening, closing and cancelling starts, and telling the impls. */
#include "engine/matcher.h"

#include "engine/live_pair.h"
#include "engine/lost_returns.h"
#include "engine/skew.h"
#include "engine/starts.h"
#include "engine/unpaired.h"

#define STARTS_AHEAD 16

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
	if (!plain && live.ops->value)
		pair->value = tc_eval(live.ops->value, event, start->saved).i;
	if (!plain && analysis->plan.carries_size && leg)
		analysis->matcher.carried_size[end->leg_index + 1] =
			tc_pair_get(pair, analysis->plan.size).u;
	pair->row = analysis->plan.rows_at_start || (live.ops->takes_noted_row && start->row)
			    ? start->row
			    : tc_pair_row(analysis, &live);
	if (tc_unlikely(!pair->row)) {
		if (leg)
			tc_tell_unselected(analysis, pair, false);
	} else if (tc_unlikely(pair->lossy && !analysis->plan.keep_lossy)) {
		if (leg)
			tc_tell_remaining(analysis, pair, TC_FATE_ACROSS_LOSS);
	} else {
		++*(leg ? &analysis->matcher.accounts.paired : &analysis->matcher.accounts.chains);
		analysis->matcher.two(analysis->matcher.two_state, pair);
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
	struct tc_analysis *analysis = tc_analysis_of(binding);
	const uint32_t at = analysis->plan.layout.match;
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
				const struct tc_key_slot *slot, bool plain)
{
	struct tc_start *start = *slot->starts, *rest = NULL;

	if (!start)
		return NULL;
	if (!plain && tc_analysis_of(binding)->plan.dup == TC_DUP_QUEUE) {
		struct tc_start *newest = start;

		start = newest->next;
		newest->next = start->next;
		rest = start == newest ? NULL : newest;
	} else if (!plain && tc_analysis_of(binding)->plan.dup == TC_DUP_STACK) {
		if (binding->match && binding->effect == TC_EFFECT_CLOSE &&
		    !(start = unwind(binding, event, start)))
			return NULL;
		rest = start->next;
	}
	tc_key_slot_set(binding->leg, slot, rest);
	return start;
}

/* Hands a chain's first start on to the next leg, or reports the chain whole at its last. */
static void continue_chain(const struct tc_binding *binding, const struct tc_event *event,
			   struct tc_start *start)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	const uint32_t stage = binding->leg_index + 1;
	struct tc_start *origin = stage == 1 ? start : tc_start_origin(analysis, start);

	if (origin != start)
		tc_start_release(analysis, start);
	if (!origin)
		return;
	origin->next = NULL;
	if (stage + 1 < analysis->plan.recipe->stage_count) {
		if (analysis->matcher.carried_origin[stage])
			tc_start_release(analysis, analysis->matcher.carried_origin[stage]);
		analysis->matcher.carried_origin[stage] = origin;
		analysis->matcher.carried_position[stage] = event->position;
		return;
	}
	if (!analysis->plan.rows_at_start)
		pair_up(analysis, NULL, origin, binding, event, NULL, false);
	tc_start_release(analysis, origin);
}

/* Whether the end shows that the start's own went unrecorded. The start is then abandoned. */
static TC_COLD bool abandon_mismatch(const struct tc_binding *binding, const struct tc_event *event,
				     struct tc_start *start)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	struct tc_live_pair live;

	tc_describe_pair(analysis, start, binding, event, event->time_ns, false, &live);
	/* A loss explains it, and sets the pair aside under that name. */
	if (tc_lost_since(analysis, binding->leg, start, event->time_ns) ||
	    (analysis->plan.exempt.found && tc_pair_get(&live.pair, analysis->plan.exempt).u))
		return false;
	analysis->matcher.accounts.mismatched++;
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
	struct tc_analysis *analysis = tc_analysis_of(binding);
	struct tc_key_slot slot;

	tc_key_slot_find(binding, event, form, &slot);
	if (form == TC_KEY_TASK && analysis->plan.dup == TC_DUP_ALTERNATE) {
		if (tc_unlikely(slot.task->rival || slot.task->doubted))
			tc_skew_before_end(binding, event, slot.task);
		note_turn(slot.task, event, true);
	}
	struct tc_start *start = take(binding, event, &slot, plain);

	if (tc_unlikely(!start) || (binding->match &&
				    tc_unlikely(tc_eval(binding->match, event, NULL).u !=
						start->saved[analysis->plan.layout.match]) &&
				    abandon_mismatch(binding, event, start))) {
		if (form != TC_KEY_TASK && !start)
			tc_skew_note_orphan(binding, event, slot.key);
		binding->leg->orphans++;
		analysis->matcher.carried_size[binding->leg_index + 1] = 0;
		tc_tell_orphan(binding, event);
		return;
	}
	binding->leg->closed++;
	if (!plain && start->nested) {
		tc_retire(analysis, binding->leg, start, TC_FATE_CANCELLED, event, event->time_ns);
		return;
	}
	pair_up(analysis, binding->leg, start, binding, event,
		form == TC_KEY_TASK ? &slot.task->last_row : NULL, plain);
	if (!plain && analysis->plan.layout.origin)
		continue_chain(binding, event, start);
	else
		tc_start_release(analysis, start);
}

TC_INLINE void cancel_start(const struct tc_binding *binding, const struct tc_event *event,
			    enum tc_key_form form, bool plain)
{
	struct tc_key_slot slot;

	tc_key_slot_find(binding, event, form, &slot);
	if (form == TC_KEY_TASK && tc_analysis_of(binding)->plan.dup == TC_DUP_ALTERNATE &&
	    !binding->mark_at) {
		if (tc_unlikely(*slot.starts))
			tc_skew_before_cancel(binding, event, slot.task);
		note_turn(slot.task, event, false);
	}
	struct tc_start *start = *slot.starts;

	if (tc_likely(!start))
		return;
	const enum tc_rule_role role = binding->event.rule->role;
	struct tc_start *first =
		tc_analysis_of(binding)->plan.dup == TC_DUP_QUEUE ? start->next : start;

	if (binding->note)
		start->saved[binding->mark_at] = tc_eval(binding->note, event, NULL).u;
	else if (role == TC_RULE_COUNT)
		start->saved[binding->mark_at]++;
	else if (role == TC_RULE_WITHDRAW)
		first->withdrawn = true;
	else if (role == TC_RULE_NESTED)
		tc_analysis_of(binding)->matcher.nested_event = event;
	else if (role == TC_RULE_SHRINK)
		tc_tell_shrink(binding, event, first);
	else
		tc_retire(tc_analysis_of(binding), binding->leg, take(binding, event, &slot, plain),
			  role == TC_RULE_DISPLACE ? TC_FATE_REPLACED : TC_FATE_CANCELLED, event,
			  event->time_ns);
}

/* For impls whose rows are settled at the start. */
static void tell_open(const struct tc_binding *binding, const struct tc_event *event,
		      struct tc_start *start)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	const struct tc_consumer *consumer = analysis->consumers.at;
	const uint32_t own = analysis->plan.layout.own;
	struct tc_live_pair live;

	tc_describe_opening(binding, event, &live);
	live.pair.own = &start->saved[own];
	live.pair.row = start->row = tc_unlikely(analysis->allocations.watched)
					     ? tc_allocations_open(analysis, &live)
					     : tc_pair_row(analysis, &live);
	if (consumer->impl->start_bytes)
		memset(live.pair.own, 0, consumer->impl->start_bytes);
	if (analysis->plan.dup == TC_DUP_STACK && start->next)
		live.pair.parent = &start->next->saved[own];
	if (consumer->impl->open)
		consumer->impl->open(consumer->state, &live.pair);
}

/* What only stacks, queues and chains need. */
static void link_start(const struct tc_binding *binding, const struct tc_event *event,
		       struct tc_start *start, struct tc_start *previous)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	const struct tc_start_layout *layout = &analysis->plan.layout;

	if (analysis->plan.dup == TC_DUP_STACK) {
		start->next = previous;
	} else if (analysis->plan.dup == TC_DUP_QUEUE) {
		start->next = previous ? previous->next : start;
		if (previous)
			previous->next = start;
	}
	if (layout->match && analysis->plan.dup == TC_DUP_STACK)
		start->saved[layout->match + 1] =
			match_bit(start->saved[layout->match]) |
			(previous ? previous->saved[layout->match + 1] : 0);
	if (layout->origin) {
		const uint32_t stage = binding->leg_index;
		const struct tc_start *origin =
			analysis->matcher.carried_position[stage] == event->position
				? TC_TAKE(analysis->matcher.carried_origin[stage])
				: NULL;

		start->saved[layout->origin] = (uintptr_t)origin;
	}
}

/* A start whose end was lost, or stamped before it, would shift every later pair of a queue. */
static void drain_stale_starts(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	struct tc_leg *leg = binding->leg;

	for (struct tc_key_slot slot; analysis->run->recording->gap_count || leg->orphans;) {
		tc_key_slot_find(binding, event, leg->key.form, &slot);
		const struct tc_start *newest = *slot.starts;
		enum tc_fate why = TC_FATE_ACROSS_LOSS;

		if (!newest)
			return;
		if (!slot.task &&
		    tc_skew_follows_orphan(leg, slot.key, newest->next, event->time_ns))
			why = TC_FATE_SKEWED;
		else if (analysis->plan.keep_lossy ||
			 !tc_lost_since(analysis, leg, newest->next, event->time_ns))
			return;
		tc_retire(analysis, leg, take(binding, event, &slot, false), why, event,
			  event->time_ns);
	}
}

static struct tc_start *make_start(struct tc_analysis *analysis)
{
	struct tc_matcher *matcher = &analysis->matcher;
	struct tc_start *start = tc_arena_alloc(&matcher->arena, analysis->plan.layout.size_bytes);

	if (analysis->follows_threads)
		tc_vec_push(&matcher->all_starts, start);
	return start;
}

TC_INLINE void open_start(const struct tc_binding *binding, const struct tc_event *event,
			  enum tc_key_form form, bool plain)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	struct tc_key_slot slot;

	if (!plain && analysis->plan.dup == TC_DUP_QUEUE)
		drain_stale_starts(binding, event);
	tc_key_slot_find(binding, event, form, &slot);
	struct tc_start *previous = *slot.starts;
	const bool nested = !plain && TC_TAKE(analysis->matcher.nested_event) == event;

	binding->leg->starts++;
	if (form == TC_KEY_TASK && analysis->plan.dup == TC_DUP_ALTERNATE) {
		if (tc_unlikely(previous || slot.task->doubted) &&
		    !tc_skew_admit_start(binding, event, slot.task, &slot.starts)) {
			tc_count_ignored(binding, event);
			return;
		}
	} else if (tc_unlikely(previous) && analysis->plan.dup <= TC_DUP_FIRST) {
		if (analysis->plan.dup == TC_DUP_FIRST && !previous->withdrawn) {
			tc_count_ignored(binding, event);
			return;
		}
		tc_retire(analysis, binding->leg, previous, TC_FATE_REPLACED, event,
			  event->time_ns);
	}
	struct tc_start *start = analysis->matcher.spare_starts;

	if (tc_likely(start))
		analysis->matcher.spare_starts = start->next;
	else
		start = make_start(analysis);
	start->cpu = event->cpu;
	start->binding = (uint16_t)binding->index;
	start->withdrawn = false;
	start->nested = nested;
	start->saved[0] = event->time_ns;
	for (size_t i = 0; i < binding->saves.count; i++)
		start->saved[i + 1] = tc_eval(binding->saves.at[i], event, NULL).u;
	if (binding->match)
		start->saved[analysis->plan.layout.match] = tc_eval(binding->match, event, NULL).u;
	if (!plain)
		link_start(binding, event, start, previous);
	tc_key_slot_set(binding->leg, &slot, start);
	if (analysis->plan.rows_at_start)
		tell_open(binding, event, start);
	else if (binding->group_at)
		start->row = tc_known_row(analysis, start->saved[binding->group_at]);
	else
		start->row = NULL;
}

/* Each action is compiled three times, so that the usual cases carry no code for the others. */
#define DEFINE_ACTIONS(action)                                                                     \
	static void action##_by_task(const void *binding, const struct tc_event *event)            \
	{                                                                                          \
		action(binding, event, TC_KEY_TASK, true);                                         \
	}                                                                                          \
	static void action##_by_field(const void *binding, const struct tc_event *event)           \
	{                                                                                          \
		action(binding, event, TC_KEY_FIELD, true);                                        \
	}                                                                                          \
	static void action##_in_general(const void *binding, const struct tc_event *event)         \
	{                                                                                          \
		action(binding, event, ((const struct tc_binding *)binding)->leg->key.form,        \
		       false);                                                                     \
	}
DEFINE_ACTIONS(close_start)
DEFINE_ACTIONS(cancel_start)
DEFINE_ACTIONS(open_start)

static void offer_look_ahead(struct tc_run *run, const struct tc_binding *binding)
{
	struct tc_route *route = &run->routes.at[binding->event.type->index];
	const struct tc_leg *leg = binding->leg;

	if (route->adapter || leg->key.form != TC_KEY_FIELD)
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
	const bool plain = analysis->plan.dup < TC_DUP_QUEUE && analysis->plan.leg_count == 1 &&
			   !analysis->plan.recipe->value &&
			   !tc_vec_any(binding, &analysis->plan.bindings,
				       (*binding)->event.rule->role == TC_RULE_NESTED);

	analysis->matcher.two = only && only->impl->two ? only->impl->two : tell_each;
	analysis->matcher.two_state = analysis->matcher.two == tell_each ? analysis : only->state;
	for (enum tc_effect effect = TC_EFFECT_CLOSE; effect <= TC_EFFECT_SAMPLE; effect++) {
		tc_vec_for(each, &analysis->plan.bindings) {
			struct tc_binding *binding = *each;
			const enum tc_key_form variant =
				plain ? binding->leg->key.form : TC_KEY_ANY;

			offer_look_ahead(analysis->run, binding);
			if (binding->effect == effect)
				tc_vec_push(&analysis->run->routes.at[binding->event.type->index]
						     .actions,
					    (struct tc_action){ actions[effect][variant], binding,
								binding->filter });
		}
	}
}

struct tc_error *tc_matcher_init(struct tc_analysis *analysis)
{
	const struct tc_plan *plan = &analysis->plan;
	struct tc_leg *legs = analysis->matcher.legs = tc_alloc(plan->leg_count, sizeof *legs);

	for (uint32_t i = 0; i < plan->leg_count; i++) {
		legs[i].key = plan->keys[i];
		tc_map_init(&legs[i].map, plan->keys[i].parts);
		tc_map_init(&legs[i].last_orphans, plan->keys[i].parts);
	}
	tc_vec_for(each, &plan->bindings) {
		struct tc_binding *binding = *each;

		binding->leg = &legs[binding->leg_index];
		binding->tasks = tc_machine_task_cache(analysis->run->machine);
		if (binding->leg->key.form == TC_KEY_TASK)
			binding->tid_offset = binding->key[0]->load.offset +
					      (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0);
	}
	return tc_lost_returns_connect(analysis, &analysis->matcher.lost_returns);
}

void tc_matcher_deinit(struct tc_analysis *analysis)
{
	struct tc_matcher *matcher = &analysis->matcher;

	for (uint32_t i = 0; matcher->legs && i < analysis->plan.leg_count; i++) {
		free(matcher->legs[i].tasks.at);
		tc_map_deinit(&matcher->legs[i].map);
		tc_map_deinit(&matcher->legs[i].last_orphans);
	}
	free(matcher->legs);
	free(matcher->all_starts.at);
	tc_lost_returns_destroy(matcher->lost_returns);
	tc_arena_deinit(&matcher->arena);
}

static void retire_key(struct tc_analysis *analysis, const struct tc_leg *leg,
		       struct tc_start *start, const struct tc_life *owner, const uint64_t *key)
{
	const uint64_t exit_ns = owner ? owner->end_ns : 0;
	const uint64_t last_ns = analysis->run->recording->last_ns;
	const enum tc_fate why = !exit_ns	     ? TC_FATE_OPEN
				 : owner->replaced   ? TC_FATE_CANCELLED
				 : owner->unfollowed ? TC_FATE_ABANDONED
						     : TC_FATE_EXITED;

	if (analysis->plan.dup == TC_DUP_QUEUE)
		start = TC_TAKE(start->next);
	while (start) {
		struct tc_start *next = analysis->plan.dup >= TC_DUP_QUEUE ? start->next : NULL;
		const bool skewed =
			key && !exit_ns && tc_skew_follows_orphan(leg, key, start, last_ns);

		tc_retire(analysis, leg, start, skewed ? TC_FATE_SKEWED : why, NULL,
			  TC_MAX(start->saved[0], exit_ns ? exit_ns : last_ns));
		start = next;
	}
}

static const struct tc_life *ended_owner(const struct tc_leg *leg, const uint64_t *key)
{
	for (uint32_t i = 0; i < leg->key.parts; i++) {
		const struct tc_life *life;

		memcpy(&life, &key[i], sizeof life);
		if (leg->key.identities[i] >= TC_IDENTITY_TASK && life->end_ns)
			return life;
	}
	return NULL;
}

void tc_matcher_finish(struct tc_analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->plan.leg_count; i++) {
		const struct tc_leg *leg = &analysis->matcher.legs[i];

		tc_vec_for(slot, &leg->tasks) {
			if (analysis->plan.dup == TC_DUP_ALTERNATE)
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
						   analysis->plan.layout.size_bytes - 1);
				ahead = tc_map_next(&leg->map, ahead);
			}
			retire_key(analysis, leg, slot->value, ended_owner(leg, slot->key),
				   slot->key);
		}
	}
}
