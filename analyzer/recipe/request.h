/* What a command asks for, and what that means as a recipe. */
#ifndef TC_RECIPE_REQUEST_H
#define TC_RECIPE_REQUEST_H

#include "base/options.h"
#include "recipe/recipe.h"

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
	const char *pids, *tids, *cpus, *comms, *cgroups, *times;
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
	const struct tc_recipe *recipe;
	bool alone; /* nothing has been taken so far */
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
	bool streams;	   /* standard output is written while events flow */
	bool writes_early; /* that or a file is, so the pass cannot be repeated */
	bool optional;	   /* it is no error if nothing in the recording fits */
	bool hides_detail; /* nobody will see its tables of TC_VIEW_DETAIL */
	bool keeps_idle;   /* a recipe that fits gets its tables even if none of its events fired */
	/* Of several timelines, each gets tc_engine_preview before the first is read. */
	bool previews;
	bool (*suits)(const struct tc_candidate *candidate); /* or NULL: narrows down what fits */
	const char *suffix; /* or NULL: for tables that have none, where names would clash */
	size_t stack_depth; /* frames of a stack that is written out in words; 0 for the usual */
	struct tc_selection_request selection;
	struct tc_findings *findings; /* or NULL: collects those of every timeline */
};

void tc_request_deinit(struct tc_request *request);
/* NULL in `*out` if the request has no -e. */
struct tc_error *tc_request_typed_recipe(const struct tc_request *request, struct tc_recipe **out);
/* Lays the request's -k, --dup and the like over a recipe. */
struct tc_error *tc_request_overlay(const struct tc_request *request, struct tc_recipe *recipe);

/* The options that change what the recipe's tables measure, as typed; NULL if there are none. */
const char *tc_request_method(const struct tc_request *request, const struct tc_recipe *recipe,
			      struct tc_pool *pool);

#endif
