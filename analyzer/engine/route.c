#include "engine/route.h"

#include "base/map.h"

/* Of those kept for all the values of one route. Further values go through every filter. */
#define MAX_KEPT_ACTIONS 4096

enum outlook {
	NEVER,
	SOMETIMES,
	ALWAYS,
};

struct branch {
	const struct tc_op *selector;
	struct tc_actions all;
	struct tc_map by_value; /* to the struct tc_actions that may apply */
	size_t kept_actions;
	struct tc_arena *arena;
};

static bool is_same(const struct tc_op *a, const struct tc_op *b)
{
	if (!a || !b || a == b)
		return a == b;
	bool same = a->run == b->run && a->data == b->data && a->span == b->span &&
		    a->operation == b->operation && a->is_signed == b->is_signed &&
		    a->load.mask == b->load.mask && a->load.sign == b->load.sign &&
		    a->load.bias == b->load.bias && a->load.offset == b->load.offset;

	for (size_t i = 0; same && i < TC_OP_OPERANDS; i++)
		same = is_same(a->operands[i], b->operands[i]);
	return same;
}

/* The value that the condition asks about first, if it does ask about a single one; or NULL. */
static const struct tc_op *first_input(const struct tc_op *condition)
{
	while (condition && condition->form == TC_OP_BINARY)
		condition = condition->operands[0];
	return condition && condition->form == TC_OP_MEMO && condition->operand_count == 1
		       ? condition->operands[0]
		       : NULL;
}

/* Whether the condition holds for the events on which the selector has the same value as here. */
static enum outlook foresee(const struct tc_op *condition, const struct tc_op *selector,
			    const struct tc_event *event)
{
	if (condition->form == TC_OP_MEMO && is_same(first_input(condition), selector))
		return tc_eval(condition, event, NULL).u ? ALWAYS : NEVER;
	if (condition->form != TC_OP_BINARY || condition->operation > TC_AND)
		return SOMETIMES;
	const enum outlook decisive = condition->operation == TC_OR ? ALWAYS : NEVER;
	const enum outlook left = foresee(condition->operands[0], selector, event);
	const enum outlook right =
		left == decisive ? left : foresee(condition->operands[1], selector, event);

	return right == decisive || right == left ? right : SOMETIMES;
}

static TC_COLD const struct tc_actions *learn_value(struct branch *branch, uint64_t value,
						    const struct tc_event *event)
{
	if (branch->kept_actions > MAX_KEPT_ACTIONS)
		return &branch->all;
	struct tc_actions *left = TC_NEW(branch->arena, struct tc_actions);

	left->at = tc_arena_alloc(branch->arena, branch->all.count * sizeof *left->at);
	branch->kept_actions += branch->all.count;
	tc_vec_for(action, &branch->all) {
		const struct tc_op *condition = action->filter.rest;
		const enum outlook holds =
			condition ? foresee(condition, branch->selector, event) : ALWAYS;

		if (holds == NEVER)
			continue;
		left->at[left->count] = *action;
		left->at[left->count++].filter.rest = holds == ALWAYS ? NULL : condition;
	}
	tc_map_put(&branch->by_value, &value, left);
	return left;
}

static void take_branch(const void *context, const struct tc_event *event)
{
	struct branch *branch = (struct branch *)context;
	const uint64_t value = tc_eval(branch->selector, event, NULL).u;
	const struct tc_actions *left = tc_map_seek_words(&branch->by_value, &value, 1)->value;

	tc_actions_run(tc_likely(left) ? left : learn_value(branch, value, event), event);
}

void tc_route_merge_filters(struct tc_route *route, struct tc_arena *arena)
{
	const struct tc_op *selector = NULL;
	size_t askers = 0;

	/* Only a value that is worked out for every event anyway. */
	tc_vec_for(action, &route->actions) {
		const struct tc_op *input =
			action->filter.load.mask ? NULL : first_input(action->filter.rest);

		selector = selector ? selector : input;
		askers += input && is_same(input, selector);
	}
	if (askers < 2)
		return;
	struct branch *branch = TC_NEW(arena, struct branch);

	*branch = (struct branch){ selector, route->actions, .arena = arena };
	tc_map_init(&branch->by_value, 1);
	route->actions = (struct tc_actions){ 0 };
	tc_vec_push(&route->actions, (struct tc_action){ take_branch, branch });
}

void tc_route_settle(struct tc_route *route)
{
	const struct tc_action *action = route->actions.at;

	if (route->actions.count == 1 && !action->filter.load.mask && !action->filter.rest) {
		route->run_alone = action->run;
		route->context = action->context;
	}
}

void tc_route_deinit(struct tc_route *route)
{
	if (route->actions.count && route->actions.at->run == take_branch) {
		struct branch *branch = (struct branch *)route->actions.at->context;

		free(branch->all.at);
		tc_map_deinit(&branch->by_value);
	}
	free(route->actions.at);
}
