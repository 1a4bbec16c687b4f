/* The two-event engine, as commands see it: requests go in, tables come out. */
#ifndef TC_ENGINE_ENGINE_H
#define TC_ENGINE_ENGINE_H

#include "recipe/request.h"
#include "symbols/symbolizer.h"
#include "table/result.h"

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
