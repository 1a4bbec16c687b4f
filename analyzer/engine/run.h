/* One timeline being analysed: what its analyses and adapters share. */
#ifndef TC_ENGINE_RUN_H
#define TC_ENGINE_RUN_H

#include "engine/engine.h"
#include "expr/compile.h"
#include "machine/losses.h"
#include "recipe/events.h"

/* Something to do with each event of one type. */
struct tc_action {
	void (*run)(const void *context, const struct tc_event *event);
	const void *context;
	struct tc_test filter; /* all zeros lets every event through */
};

/* A type of event, recorded or derived, and where its events go. */
struct tc_route {
	TC_VEC(struct tc_action) actions;
	const struct tc_event_type *type;
	struct tc_detail_need *detail;
	struct tc_host *adapter; /* of a derived type */
	/* Where its events will be looked up by one field, if they will. */
	const struct tc_map *map;
	const struct tc_load *map_key;
};

struct tc_run {
	const struct tc_trace *trace;
	const struct tc_recording *recording;
	struct tc_result *result;
	struct tc_machine *machine;
	struct tc_expr_world *world;
	struct tc_losses losses;
	TC_VEC(struct tc_route) routes; /* by type index */
	struct tc_catalog catalog;
	TC_VEC(struct tc_host *) adapters;
	TC_VEC(struct tc_analysis *) analyses;
	bool looks_ahead;	    /* some route has a map */
	bool stopped;		    /* nobody wants the rest of the events */
	struct tc_sched *sched;	    /* or NULL */
	struct tc_replays *replays; /* or NULL */
	struct tc_error *failure;   /* the first one met while events flow */
};

void tc_run_add_route(struct tc_run *run, const struct tc_event_type *type,
		      struct tc_host *adapter);
/* Before events flow: makes each task's `cgroup` true as of the event that is being handled. */
static inline void tc_run_track_cgroups(struct tc_run *run)
{
	tc_machine_track_cgroups(run->machine);
}

/* Appends to the run's analyses. */
struct tc_error *tc_choose_analyses(struct tc_run *run, const struct tc_request *request);

TC_INLINE void tc_route_send(const struct tc_route *route, const struct tc_event *event)
{
	const struct tc_action *action = route->actions.at;

	for (size_t left = route->actions.count; left; left--, action++)
		if (tc_test_holds(&action->filter, event))
			action->run(action->context, event);
}

#endif
