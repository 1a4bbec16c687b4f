/* One timeline being analysed: what its analyses and adapters share. */
#ifndef TC_ENGINE_RUN_H
#define TC_ENGINE_RUN_H

#include "base/call_queue.h"
#include "engine/engine.h"
#include "engine/route.h"
#include "machine/losses.h"
#include "recipe/events.h"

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
	struct tc_call_queue later; /* all zeros until needed; the model has its own */
	struct tc_replays *replays; /* or NULL */
	struct tc_error *failure;   /* the first one met while events flow */
};

void tc_run_add_route(struct tc_run *run, const struct tc_event_type *type,
		      struct tc_host *adapter);

/* Appends to the run's analyses. */
struct tc_error *tc_choose_analyses(struct tc_run *run, const struct tc_request *request);

#endif
