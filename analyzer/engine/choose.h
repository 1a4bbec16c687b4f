/* From a request to its analyses: the rules that were typed, the recipes named, or those that fit.
 */
#ifndef TC_ENGINE_CHOOSE_H
#define TC_ENGINE_CHOOSE_H

#include "engine/run.h"

/* Appends to the run's analyses. */
struct tc_error *tc_choose_analyses(struct tc_run *run, const struct tc_request *request);

/* NULL in `*out` if the request has no -e. */
struct tc_error *tc_request_typed_recipe(const struct tc_request *request, struct tc_recipe **out);
/* Lays the request's -k, --dup and the like over a recipe. */
struct tc_error *tc_request_overlay(const struct tc_request *request, struct tc_recipe *recipe);
/* The error for a recording that nothing fits, with its events and a command to try. */
struct tc_error *tc_explain_no_fit(const struct tc_run *run, const struct tc_impl *impl);

/* The options that change what the recipe's tables measure, as typed; NULL if there are none. */
const char *tc_request_method(const struct tc_request *request, const struct tc_recipe *recipe,
			      struct tc_pool *pool);

#endif
