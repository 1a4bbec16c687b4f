/* The hot path: opening, closing and cancelling starts, and telling the impls. */
#include "engine/analysis.h"

#define STARTS_AHEAD 16

/* For expressions on a start whose end never came. */
static const struct tc_event no_event = {
	.tid = -1, .cpu = -1, .sampled_pid = -1, .sampled_tid = -1
};

/* Where the starts of one key hang. */
struct place {
	void **starts;
	struct tc_map_slot *slot; /* NULL on a leg that is by task */
	uint64_t key[TC_MAX_KEY_PARTS];
};

TC_INLINE const struct tc_life *life_of(const struct tc_run *run, const struct tc_op *op,
					enum tc_identity identity, const struct tc_event *event)
{
	if (identity == TC_IDENTITY_TASK)
		return &tc_cached_task(run->machine, run->tasks,
				       (int32_t)tc_eval(op, event, NULL).i, event->cpu)
				->life;
	const struct tc_task *task = tc_machine_task_of(run->machine, event);

	return identity == TC_IDENTITY_PROCESS ? task->process : task->image;
}

TC_INLINE void find_place(const struct tc_binding *binding, const struct tc_event *event,
			  bool by_task, struct place *place)
{
	const struct tc_run *run = binding->analysis->run;
	struct tc_leg *leg = binding->leg;

	if (by_task) {
		const int32_t tid = (int32_t)tc_load(&binding->task_key, event);
		const struct tc_life *life =
			&tc_cached_task(run->machine, binding->tasks, tid, event->cpu)->life;

		if (tc_unlikely(life->serial >= leg->tasks.count)) {
			tc_vec_reserve(&leg->tasks, (size_t)life->serial + 1);
			leg->tasks.count = leg->tasks.capacity;
		}
		leg->tasks.at[life->serial].life = life;
		place->starts = &leg->tasks.at[life->serial].starts;
		place->slot = NULL;
		return;
	}
	memset(place->key, 0, sizeof place->key);
	for (uint32_t i = 0; i < TC_MIN(leg->key_parts, TC_MAX_KEY_PARTS); i++)
		place->key[i] = leg->identities[i] < TC_IDENTITY_TASK
					? tc_eval(binding->key[i], event, NULL).u
					: (uintptr_t)life_of(run, binding->key[i],
							     leg->identities[i], event);
	place->slot = leg->key_parts == 1 ? tc_map_seek_words(&leg->map, place->key, 1)
					  : tc_map_seek(&leg->map, place->key);
	place->starts = &place->slot->value;
}

/* The place is not valid afterwards. */
TC_INLINE void set_place(struct tc_leg *leg, const struct place *place, struct tc_start *starts)
{
	if (!place->slot || (starts && *place->starts))
		*place->starts = starts;
	else if (starts)
		tc_map_fill(&leg->map, place->slot, place->key, starts);
	else
		tc_map_clear(&leg->map, place->slot);
}

TC_INLINE struct tc_start *origin_of(const struct tc_analysis *analysis,
				     const struct tc_start *start)
{
	struct tc_start *origin = NULL;

	if (analysis->layout.origin)
		memcpy(&origin, &start->saved[analysis->layout.origin], sizeof origin);
	return origin;
}

TC_INLINE void release_one(struct tc_analysis *analysis, struct tc_start *start)
{
	start->next = analysis->spare_starts;
	analysis->spare_starts = start;
}

TC_INLINE void release(struct tc_analysis *analysis, struct tc_start *start)
{
	struct tc_start *origin = origin_of(analysis, start);

	if (origin)
		release_one(analysis, origin);
	release_one(analysis, start);
}

TC_INLINE struct tc_plan *lone_plan(const struct tc_binding *binding)
{
	const bool opens = binding->step == TC_STEP_OPEN;

	if (tc_unlikely(!binding->lone_plan))
		binding->analysis->bindings.at[binding->index]->lone_plan =
			tc_plan_create(opens ? binding : NULL, opens ? NULL : binding, false);
	return binding->lone_plan;
}

TC_INLINE struct tc_plan *plan_for(const struct tc_analysis *analysis, const struct tc_start *start,
				   const struct tc_binding *end)
{
	if (!end)
		return lone_plan(analysis->bindings.at[start->binding]);
	struct tc_plan **plan = &end->plans[start->binding];

	if (tc_unlikely(!*plan))
		*plan = tc_plan_create(analysis->bindings.at[start->binding], end, false);
	return *plan;
}

static bool is_selected(struct tc_analysis *analysis, const struct tc_live_pair *live)
{
	for (uint32_t i = 0; i < analysis->selector_count; i++) {
		const uint32_t at = analysis->group_count + i;
		const enum tc_selector selector = analysis->expressions.at[at].selector;

		if (!live->plan->ops[at])
			return false;
		const union tc_value value = tc_eval(live->plan->ops[at], live->event, live->saved);

		if (selector == TC_SELECTORS
			    ? !value.u
			    : !tc_selection_takes(&analysis->selection, selector, value))
			return false;
	}
	return true;
}

/* The pair's row, or NULL if it is not selected. */
TC_INLINE struct tc_row *row_for(struct tc_analysis *analysis, const struct tc_live_pair *live)
{
	struct tc_plan *plan = live->plan;
	union tc_value group[TC_MAX_GROUPS];
	struct tc_row *row;

	if (analysis->selector_count && !is_selected(analysis, live))
		return NULL;
	if (plan->row)
		return plan->row;
	if (analysis->group_count == 1) {
		group[0] = tc_eval(plan->ops[0], live->event, live->saved);
		row = tc_map_seek_words(&analysis->row_by_group, &group->u, 1)->value;
	} else {
		for (uint32_t i = 0; i < analysis->group_count; i++)
			group[i] = tc_eval(plan->ops[i], live->event, live->saved);
		row = tc_map_get(&analysis->row_by_group, &group->u);
	}
	if (tc_unlikely(!row))
		row = tc_analysis_add_row(analysis, group);
	if (plan->constant_group)
		plan->row = row;
	return row;
}

TC_INLINE bool lost_since(const struct tc_analysis *analysis, const struct tc_leg *leg,
			  const struct tc_start *start, uint64_t now_ns)
{
	struct tc_losses *losses = &analysis->run->losses;

	return tc_unlikely(tc_losses_since(losses, start->saved[0], now_ns)) &&
	       (!leg || !leg->by_cpu || tc_losses_on_cpu(losses, start->saved[0], start->cpu));
}

TC_INLINE void describe(const struct tc_analysis *analysis, struct tc_start *start,
			const struct tc_binding *end, const struct tc_event *event, uint64_t end_ns,
			struct tc_live_pair *live)
{
	struct tc_plan *plan = plan_for(analysis, start, end);
	const bool nested = analysis->dup == TC_DUP_STACK && start->next;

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
		.event = end ? event : &no_event,
		.saved = start->saved,
	};
}

static void tell_remaining(struct tc_analysis *analysis, const struct tc_pair *pair,
			   enum tc_fate why)
{
	struct tc_accounts *accounts = &analysis->accounts;
	const int64_t age_ns = (int64_t)(pair->end_ns - pair->start_ns);

	accounts->by_fate[why]++;
	if (why == TC_FATE_OPEN)
		accounts->oldest_open_ns = TC_MAX(accounts->oldest_open_ns, age_ns);
	if (why == TC_FATE_ACROSS_LOSS)
		accounts->longest_across_loss_ns = TC_MAX(accounts->longest_across_loss_ns, age_ns);
	tc_vec_for(consumer, &analysis->consumers)
		if (consumer->impl->remaining)
			consumer->impl->remaining(consumer->state, pair, why);
}

static void pass_over(struct tc_analysis *analysis, const struct tc_pair *pair)
{
	const struct tc_consumer *consumer = analysis->consumers.at;

	analysis->accounts.unselected++;
	if (analysis->rows_at_start && consumer->impl->unselected)
		consumer->impl->unselected(consumer->state, pair);
}

/* Settles a start that gets no end. `event` is what displaced it, if anything did. */
static void retire(struct tc_analysis *analysis, const struct tc_leg *leg, struct tc_start *start,
		   enum tc_fate why, const struct tc_event *event, uint64_t end_ns)
{
	struct tc_live_pair live;

	why = start->withdrawn ? TC_FATE_CANCELLED : why;
	describe(analysis, start, NULL, event, end_ns, &live);
	if (why == TC_FATE_OPEN && analysis->final.found &&
	    tc_pair_get(&live.pair, analysis->final).u)
		why = TC_FATE_EXITED;
	if (analysis->rows_at_start)
		live.pair.row = start->row;
	else if (analysis->tells_remaining)
		live.pair.row = row_for(analysis, &live);
	live.pair.lossy = lost_since(analysis, leg, start, event ? end_ns : UINT64_MAX) ||
			  (!event && analysis->run->recording->lost_unplaced);
	if (analysis->rows_at_start || analysis->tells_remaining ? live.pair.row != NULL
								 : is_selected(analysis, &live))
		tell_remaining(analysis, &live.pair, why);
	else
		pass_over(analysis, &live.pair);
	release(analysis, start);
}

/* `leg` is NULL for a whole chain, whose legs were accounted for already. */
TC_INLINE void pair_up(struct tc_analysis *analysis, const struct tc_leg *leg,
		       struct tc_start *start, const struct tc_binding *end,
		       const struct tc_event *event)
{
	struct tc_live_pair live;
	struct tc_pair *pair = &live.pair;

	describe(analysis, start, end, event, event->time_ns, &live);
	pair->whole_chain = !leg;
	pair->lossy = lost_since(analysis, leg, start, event->time_ns);
	if (live.plan->value)
		pair->value = tc_eval(live.plan->value, event, start->saved).i;
	if (tc_unlikely(analysis->carries_size) && leg)
		analysis->carried_size[end->leg_index + 1] = tc_pair_get(pair, analysis->size).u;
	pair->row = analysis->rows_at_start ? start->row : row_for(analysis, &live);
	if (tc_unlikely(!pair->row)) {
		if (leg)
			pass_over(analysis, pair);
	} else if (tc_unlikely(pair->lossy && !analysis->keep_lossy)) {
		if (leg)
			tell_remaining(analysis, pair, TC_FATE_ACROSS_LOSS);
	} else {
		++*(leg ? &analysis->accounts.paired : &analysis->accounts.chains);
		for (size_t i = 0; i < analysis->consumers.count; i++) {
			const struct tc_consumer *consumer = &analysis->consumers.at[i];

			if (consumer->impl->two)
				consumer->impl->two(consumer->state, pair);
		}
	}
}

/* An orphan end, or a sample. */
TC_INLINE void describe_alone(const struct tc_binding *binding, const struct tc_event *event,
			      struct tc_live_pair *live)
{
	*live = (struct tc_live_pair){
		.pair = { event->time_ns, event->time_ns, .end_type = binding->event.type,
			  .event = event },
		.plan = lone_plan(binding),
		.event = event,
	};
}

static void orphan(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = binding->analysis;
	struct tc_live_pair live;

	describe_alone(binding, event, &live);
	if (binding->event.rule->ignores_orphans || !is_selected(analysis, &live)) {
		analysis->accounts.unselected_ends++;
		return;
	}
	analysis->accounts.orphan_ends++;
	live.pair.lossy = tc_losses_since(&analysis->run->losses, 0, event->time_ns);
	tc_vec_for(consumer, &analysis->consumers)
		if (consumer->impl->orphan)
			consumer->impl->orphan(consumer->state, &live.pair);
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

		retire(analysis, binding->leg, top, TC_FATE_ABANDONED, event, event->time_ns);
		top = below;
	}
	return found;
}

/* Takes the start that an end on this key belongs to, or NULL. */
TC_INLINE struct tc_start *take(const struct tc_binding *binding, const struct tc_event *event,
				const struct place *place, bool plain)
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
	set_place(binding->leg, place, rest);
	return start;
}

/* Hands a chain's first start on to the next leg, or reports the chain whole at its last. */
static void continue_chain(const struct tc_binding *binding, const struct tc_event *event,
			   struct tc_start *start)
{
	struct tc_analysis *analysis = binding->analysis;
	const uint32_t stage = binding->leg_index + 1;
	struct tc_start *origin = stage == 1 ? start : origin_of(analysis, start);

	if (origin != start)
		release_one(analysis, start);
	if (!origin)
		return;
	origin->next = NULL;
	if (stage + 1 < analysis->recipe->stage_count) {
		if (analysis->carried_origin[stage])
			release_one(analysis, analysis->carried_origin[stage]);
		analysis->carried_origin[stage] = origin;
		analysis->carried_position[stage] = event->position;
		return;
	}
	if (!analysis->rows_at_start)
		pair_up(analysis, NULL, origin, binding, event);
	release_one(analysis, origin);
}

TC_INLINE void close_start(const struct tc_binding *binding, const struct tc_event *event,
			   bool by_task, bool plain)
{
	struct tc_analysis *analysis = binding->analysis;
	struct place place;

	if (!tc_test_holds(&binding->filter, event))
		return;
	find_place(binding, event, by_task, &place);
	struct tc_start *start = take(binding, event, &place, plain);

	binding->leg->ends++;
	if (tc_unlikely(!start)) {
		analysis->carried_size[binding->leg_index + 1] = 0;
		orphan(binding, event);
		return;
	}
	binding->leg->closed++;
	pair_up(analysis, binding->leg, start, binding, event);
	if (!plain && analysis->layout.origin)
		continue_chain(binding, event, start);
	else
		release_one(analysis, start);
}

static void shrink_start(const struct tc_binding *binding, const struct tc_event *event,
			 struct tc_start *start)
{
	const struct tc_consumer *consumer = binding->analysis->consumers.at;
	struct tc_live_pair live;

	if (!binding->analysis->rows_at_start || !start->row || !consumer->impl->shrink)
		return;
	describe(binding->analysis, start, NULL, event, event->time_ns, &live);
	live.pair.row = start->row;
	live.pair.value = tc_eval(binding->size, event, NULL).i;
	consumer->impl->shrink(consumer->state, &live.pair);
}

TC_INLINE void cancel_start(const struct tc_binding *binding, const struct tc_event *event,
			    bool by_task, bool plain)
{
	struct place place;

	if (!tc_test_holds(&binding->filter, event))
		return;
	find_place(binding, event, by_task, &place);
	struct tc_start *start = *place.starts;

	if (tc_likely(!start))
		return;
	const enum tc_rule_role role = binding->event.rule->role;
	struct tc_start *first = binding->analysis->dup == TC_DUP_QUEUE ? start->next : start;

	if (role == TC_RULE_WITHDRAW)
		first->withdrawn = true;
	else if (role == TC_RULE_SHRINK)
		shrink_start(binding, event, first);
	else
		retire(binding->analysis, binding->leg, take(binding, event, &place, plain),
		       role == TC_RULE_DISPLACE ? TC_FATE_REPLACED : TC_FATE_CANCELLED, event,
		       event->time_ns);
}

static void describe_opening(const struct tc_binding *binding, const struct tc_event *event,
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

static void ignore(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = binding->analysis;
	struct tc_live_pair live;

	describe_opening(binding, event, &live);
	++*(is_selected(analysis, &live) ? &analysis->accounts.ignored
					 : &analysis->accounts.unselected);
}

/* For impls whose rows are settled at the start. */
static void announce(const struct tc_binding *binding, const struct tc_event *event,
		     struct tc_start *start)
{
	struct tc_analysis *analysis = binding->analysis;
	const struct tc_consumer *consumer = analysis->consumers.at;
	const uint32_t own = analysis->layout.own;
	struct tc_live_pair live;

	describe_opening(binding, event, &live);
	live.pair.row = start->row = row_for(analysis, &live);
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
	if (layout->match) {
		start->saved[layout->match] = tc_eval(binding->match, event, NULL).u;
		start->saved[layout->match + 1] =
			match_bit(start->saved[layout->match]) |
			(previous ? previous->saved[layout->match + 1] : 0);
	}
	if (layout->origin) {
		const uint32_t stage = binding->leg_index;
		const struct tc_start *origin = analysis->carried_position[stage] == event->position
							? TC_TAKE(analysis->carried_origin[stage])
							: NULL;

		start->saved[layout->origin] = (uintptr_t)origin;
	}
}

/* An end that was lost would shift every later pair of a queue by one, so a loss empties it. */
static void drain_across_loss(const struct tc_binding *binding, const struct tc_event *event)
{
	struct tc_analysis *analysis = binding->analysis;

	for (struct place place;;) {
		find_place(binding, event, binding->leg->by_task, &place);
		const struct tc_start *newest = *place.starts;

		if (!newest || !lost_since(analysis, binding->leg, newest->next, event->time_ns))
			return;
		retire(analysis, binding->leg, take(binding, event, &place, false),
		       TC_FATE_ACROSS_LOSS, event, event->time_ns);
	}
}

TC_INLINE void open_start(const struct tc_binding *binding, const struct tc_event *event,
			  bool by_task, bool plain)
{
	struct tc_analysis *analysis = binding->analysis;
	struct place place;

	if (!tc_test_holds(&binding->filter, event))
		return;
	if (!plain && analysis->dup == TC_DUP_QUEUE && analysis->run->recording->gap_count &&
	    !analysis->keep_lossy)
		drain_across_loss(binding, event);
	find_place(binding, event, by_task, &place);
	struct tc_start *previous = *place.starts;

	binding->leg->starts++;
	if (tc_unlikely(previous) && analysis->dup <= TC_DUP_FIRST) {
		if (analysis->dup == TC_DUP_FIRST && !previous->withdrawn) {
			ignore(binding, event);
			return;
		}
		retire(analysis, binding->leg, previous, TC_FATE_REPLACED, event, event->time_ns);
	}
	struct tc_start *start = analysis->spare_starts;

	if (tc_likely(start))
		analysis->spare_starts = start->next;
	else
		start = tc_arena_alloc(&analysis->arena, analysis->layout.size_bytes);
	start->cpu = event->cpu;
	start->binding = (uint16_t)binding->index;
	start->withdrawn = false;
	start->saved[0] = event->time_ns;
	for (size_t i = 0; i < binding->saves.count; i++)
		start->saved[i + 1] = tc_eval(binding->saves.at[i], event, NULL).u;
	if (!plain)
		link_start(binding, event, start, previous);
	set_place(binding->leg, &place, start);
	if (analysis->rows_at_start)
		announce(binding, event, start);
}

static void take_sample(const void *context, const struct tc_event *event)
{
	const struct tc_binding *binding = context;
	struct tc_analysis *analysis = binding->analysis;
	const struct tc_consumer *consumer = analysis->consumers.at;
	struct tc_live_pair live;

	if (!tc_test_holds(&binding->filter, event))
		return;
	for (const struct tc_binding *earlier = binding->earlier; earlier;
	     earlier = earlier->earlier)
		if (tc_test_holds(&earlier->filter, event))
			return;
	describe_alone(binding, event, &live);
	live.pair.start_type = live.pair.end_type;
	live.pair.row = row_for(analysis, &live);
	++*(live.pair.row ? &analysis->accounts.paired : &analysis->accounts.unselected);
	if (live.pair.row && consumer->impl->sample)
		consumer->impl->sample(consumer->state, &live.pair);
}

/* Each step is compiled three times, so that the usual cases carry no code for the others. */
#define DEFINE_ACTIONS(step)                                                                       \
	static void step##_by_task(const void *binding, const struct tc_event *event)              \
	{                                                                                          \
		step(binding, event, true, true);                                                  \
	}                                                                                          \
	static void step##_by_map(const void *binding, const struct tc_event *event)               \
	{                                                                                          \
		step(binding, event, false, true);                                                 \
	}                                                                                          \
	static void step##_in_general(const void *binding, const struct tc_event *event)           \
	{                                                                                          \
		step(binding, event, ((const struct tc_binding *)binding)->leg->by_task, false);   \
	}
DEFINE_ACTIONS(close_start)
DEFINE_ACTIONS(cancel_start)
DEFINE_ACTIONS(open_start)

static void offer_look_ahead(struct tc_run *run, const struct tc_binding *binding)
{
	struct tc_route *route = &run->routes.at[binding->event.type->index];
	const struct tc_leg *leg = binding->leg;

	if (route->host || leg->key_parts != 1 || leg->identities[0] != TC_IDENTITY_NONE ||
	    binding->key[0]->form != TC_OP_LOAD)
		return;
	route->map = &leg->map;
	route->map_key = &binding->key[0]->load;
	run->looks_ahead = true;
}

void tc_matcher_connect(struct tc_analysis *analysis)
{
	static void (*const actions[][3])(const void *, const struct tc_event *) = {
		{ close_start_by_task, close_start_by_map, close_start_in_general },
		{ cancel_start_by_task, cancel_start_by_map, cancel_start_in_general },
		{ open_start_by_task, open_start_by_map, open_start_in_general },
		{ take_sample, take_sample, take_sample },
	};
	const bool plain = analysis->dup <= TC_DUP_FIRST && !analysis->layout.origin;

	for (enum tc_step step = TC_STEP_CLOSE; step <= TC_STEP_SAMPLE; step++) {
		tc_vec_for(each, &analysis->bindings) {
			struct tc_binding *binding = *each;
			const int variant = !plain ? 2 : !binding->leg->by_task;

			binding->tasks = analysis->run->tasks;
			offer_look_ahead(analysis->run, binding);
			if (binding->leg->by_task)
				binding->task_key = binding->key[0]->load;
			if (binding->step == step)
				tc_vec_push(&analysis->run->routes.at[binding->event.type->index]
						     .actions,
					    (struct tc_action){ actions[step][variant], binding });
		}
	}
}

static void retire_key(struct tc_analysis *analysis, const struct tc_leg *leg,
		       struct tc_start *start, const struct tc_life *owner)
{
	const uint64_t exit_ns = owner ? owner->end_ns : 0;
	const uint64_t last_ns = analysis->run->recording->last_ns;
	const enum tc_fate why = !exit_ns	   ? TC_FATE_OPEN
				 : owner->replaced ? TC_FATE_CANCELLED
						   : TC_FATE_EXITED;

	if (analysis->dup == TC_DUP_QUEUE)
		start = TC_TAKE(start->next);
	while (start) {
		struct tc_start *next = analysis->dup > TC_DUP_FIRST ? start->next : NULL;

		retire(analysis, leg, start, why, NULL,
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

void tc_matcher_finish(struct tc_analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->leg_count; i++) {
		const struct tc_leg *leg = &analysis->legs[i];

		tc_vec_for(slot, &leg->tasks)
			if (slot->starts)
				retire_key(analysis, leg, slot->starts, slot->life);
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
			retire_key(analysis, leg, slot->value, ended_owner(leg, slot->key));
		}
	}
}

union tc_value tc_pair_get(const struct tc_pair *pair, struct tc_want want)
{
	const struct tc_live_pair *live = (const void *)pair;

	return tc_eval(live->plan->ops[want.index], live->event, live->saved);
}
