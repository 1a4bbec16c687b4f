/* The two-event engine, as commands see it: requests go in, tables come out. */
#ifndef TC_ENGINE_ENGINE_H
#define TC_ENGINE_ENGINE_H

#include "base/options.h"
#include "recipe/recipe.h"
#include "symbols/symbolizer.h"
#include "table/result.h"

#include <tracecat/impl.h>

/* -e, --filter or --cancel, whose order matters. */
struct tc_typed_rule {
	enum {
		TC_TYPED_EVENTS,
		TC_TYPED_FILTER,
		TC_TYPED_CANCEL,
	} type;
	const char *text;
};

/* Lists with commas between, as typed; NULL selects everything. */
struct tc_selection_request {
	const char *pids, *tids, *cpus, *comms, *times;
	const char *where;
};

/* A second impl that hears of the same pairs as an analysis's own, and shares its rows. */
struct tc_observer {
	const struct tc_impl *impl;
	const void *state; /* if not NULL, each instance's state starts as a copy of this */
};

/* An analysis that fits, before it is taken. */
struct tc_candidate {
	const struct tc_recording *recording;
	const char *recipe; /* for an impl that takes samples, its own name */
	bool alone;	    /* nothing has been taken so far */
};

/* One impl to run. Texts are borrowed, and NULL where the user gave none. */
struct tc_request {
	const struct tc_impl *impl;
	const void *state;	    /* as for an observer */
	const struct tc_args *args; /* sets the options of the impl and its observers */
	TC_VEC(struct tc_observer) observers;
	TC_VEC(struct tc_recipe_source) recipes;
	TC_VEC(struct tc_typed_rule) rules;
	const char *key, *dup, *by, *value;
	bool cycle, per_key, keep_lossy;
	bool streams;	 /* standard output is written while events flow */
	bool optional;	 /* it is no error if nothing in the recording fits */
	bool keeps_idle; /* a recipe that fits gets its tables even if none of its events fired */
	/* Of several timelines, each gets tc_engine_preview before the first is read. */
	bool previews;
	bool (*suits)(const struct tc_candidate *candidate); /* or NULL: narrows down what fits */
	const char *suffix; /* or NULL: for tables that have none, where names would clash */
	size_t stack_depth; /* frames of a stack that is written out in words; 0 for the usual */
	struct tc_selection_request selection;
	struct tc_findings *findings; /* or NULL: collects those of every timeline */
};

/* How an analysis ties ends to starts. */
struct tc_pairing {
	uint32_t key_parts;
	bool of_calls;
	bool in_turn; /* the key is one task or CPU, whose pairs follow each other or nest */
	bool by_cpu, nests;
};

struct tc_pairing tc_analysis_pairing(const struct tc_analysis *analysis);

void tc_request_deinit(struct tc_request *request);
/* Finds the mistakes that need no recording, before a long read. */
struct tc_error *tc_request_check(const struct tc_request *request);

/* Runs every request in one pass over a timeline, and adds their tables to the result. */
struct tc_error *tc_engine_run(const struct tc_trace *trace,
			       const struct tc_symbol_options *symbols,
			       const struct tc_request *requests, size_t request_count,
			       struct tc_result *result);

/* Begins and ends the analyses that a run would make, with no events. */
struct tc_error *tc_engine_preview(const struct tc_trace *trace, const struct tc_request *request,
				   struct tc_pool *pool);

/* One analysis that a recording can answer. */
struct tc_offer {
	const struct tc_impl *impl;
	const char *name, *summary;
	const char *arguments; /* that choose it alone, quoted for a shell */
};

/* Calls back for each, in the order of the impls. The offer is valid during the call. */
struct tc_error *tc_engine_survey(const struct tc_trace *trace, struct tc_pool *pool,
				  void (*found)(void *context, const struct tc_offer *offer),
				  void *context);

#endif
