/* Where the events of each type go. */
#ifndef TC_ENGINE_ROUTE_H
#define TC_ENGINE_ROUTE_H

#include "expr/compile.h"

/* Something to do with each event of one type. */
struct tc_action {
	void (*run)(const void *context, const struct tc_event *event);
	const void *context;
	struct tc_test filter; /* all zeros lets every event through */
};

struct tc_actions {
	struct tc_action *at;
	size_t count, capacity;
};

/* A type of event, recorded or derived, and where its events go. */
struct tc_route {
	/* A copy of its action, if it has only one and no filter; else NULL. */
	void (*run_alone)(const void *context, const struct tc_event *event);
	const void *context;
	struct tc_actions actions;
	const struct tc_event_type *type;
	struct tc_detail_need *detail;
	struct tc_host *adapter; /* of a derived type */
	/* Where its events will be looked up by one field, if they will. */
	const struct tc_map *map;
	const struct tc_load *map_key;
};

/*
 * Where several filters ask about one value, such as the name of a system call, puts one action in
 * their place, which knows for each such value what is left to do. No action may change the value.
 */
void tc_route_merge_filters(struct tc_route *route, struct tc_arena *arena);
/* Once its actions are final. */
void tc_route_settle(struct tc_route *route);
void tc_route_deinit(struct tc_route *route);

TC_INLINE void tc_actions_run(const struct tc_actions *actions, const struct tc_event *event)
{
	const struct tc_action *action = actions->at;

	for (size_t left = actions->count; left; left--, action++)
		if (tc_test_holds(&action->filter, event))
			action->run(action->context, event);
}

TC_INLINE void tc_route_take(const struct tc_route *route, const struct tc_event *event)
{
	if (route->run_alone)
		route->run_alone(route->context, event);
	else
		tc_actions_run(&route->actions, event);
}

#endif
