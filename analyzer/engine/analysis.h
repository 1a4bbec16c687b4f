/* One recipe paired for one impl on one timeline: its plan, its matcher and its rows. */
#ifndef TC_ENGINE_ANALYSIS_H
#define TC_ENGINE_ANALYSIS_H

#include "engine/allocations.h"
#include "engine/matcher.h"
#include "engine/rows.h"

struct tc_consumer {
	const struct tc_impl *impl;
	void *state;
	bool begun;
};

struct tc_analysis {
	struct tc_plan plan; /* first, for tc_analysis_of */
	struct tc_matcher matcher;
	struct tc_rows rows;
	struct tc_allocations allocations;
	struct tc_run *run;
	TC_VEC(struct tc_consumer) consumers; /* the impl, then its observers */
	const char *table_name;	   /* of its first table, which those with a suffix follow */
	struct tc_want key_thread; /* if it follows threads, and its key has one */
	struct tc_schedule_watcher watcher;
	bool follows_threads;
	bool reports_last; /* of its request's analyses */
	struct tc_table *first_table;
	bool unasked; /* one of all the recipes that fit, so not shown if it saw nothing */
};

/* Takes the recipe. The analysis gets no events until its matcher is connected. */
struct tc_error *tc_analysis_create(struct tc_run *run, const struct tc_request *request,
				    struct tc_recipe *recipe, const struct tc_matches *matches,
				    struct tc_analysis **out);
void tc_analysis_destroy(struct tc_analysis *analysis);
TC_DEFINE_AUTO(tc_analysis)

TC_INLINE struct tc_analysis *tc_analysis_of(const struct tc_binding *binding)
{
	return (struct tc_analysis *)binding->plan;
}

#endif
