/* From a request to its analyses: the rules typed, the recipes named, or those that fit. */
#include "engine/adapters.h"
#include "engine/analysis.h"
#include "machine/sched/sched.h"

/* Each costs a search through all events. */
#define MAX_NAMED_PAIRS 256

static const struct {
	const char *start, *end;
} endings[] = {
	{ "_entry", "_exit" }, { "_enter", "_exit" }, { "_begin", "_end" }, { "_start", "_end" }
};

/* The search for what fits a recording. */
struct recipe_search {
	struct tc_run *run;
	const struct tc_request *request;
	bool *claimed;		  /* by type index: some recipe pairs it */
	struct tc_error *refusal; /* of the first recipe whose events are there, but unusable */
	size_t found;
};

static void search_deinit(struct recipe_search *search)
{
	free(search->claimed);
	tc_error_destroy(search->refusal);
}

static bool suits(const struct tc_run *run, const struct tc_request *request,
		  const struct tc_recipe *recipe)
{
	return !request->suits || request->suits(&(struct tc_candidate){ run->recording, recipe,
									 !run->analyses.count });
}

/* Only the user knows that tasks stayed on the recorded CPUs, and says so by naming the rules. */
static struct tc_error *check_cpus(const struct tc_analysis *analysis)
{
	const struct tc_request *request = analysis->plan.request;

	if (request->recipes.count || !tc_plan_needs_pinning(&analysis->plan) ||
	    tc_vec_any(rule, &request->rules, rule->type == TC_TYPED_EVENTS))
		return NULL;
	TC_FREED char *arguments = tc_recipe_arguments(analysis->plan.recipe);

	return tc_fail(
		"%s, so a start whose end fired on another would be paired with a later end. "
		"Record without -C; or, if the tasks were pinned, run tracecat %s %s",
		analysis->run->recording->some_cpus, request->impl->name, arguments);
}

/* Takes the recipe. With `claimed`, a recipe whose events are absent is skipped in silence. */
static struct tc_error *add_analysis(struct tc_run *run, const struct tc_request *request,
				     struct tc_recipe *taken, bool *claimed)
{
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = taken;
	TC_FREED struct tc_matches matches = { 0 };
	TC_AUTO(tc_analysis) struct tc_analysis *analysis = NULL;

	TC_TRY(tc_request_overlay(request, recipe));
	tc_match_events(&run->catalog, recipe, &matches);
	const char *missing = tc_missing_event(&run->catalog, recipe, &matches);

	if (missing)
		return claimed ? NULL : tc_explain_missing_event(&run->catalog, recipe, missing);
	tc_vec_for(match, &matches.list) {
		const struct tc_host *adapter = run->routes.at[match->type->index].adapter;

		/* A sampled counter is a profile, and no recording for pairs that went wrong. */
		if (claimed && match->type->source == TC_SOURCE_COUNTER && match->type->thinned)
			return NULL;
		for (size_t i = 0; claimed && tc_adapter_input(adapter, i); i++)
			claimed[tc_adapter_input(adapter, i)->index] = true;
		if (claimed)
			claimed[match->type->index] = true;
	}
	if (claimed && !recipe->resource && tc_misses_ends(run->recording, recipe, &matches))
		return tc_fail(
			"%s, and the ends of %s fire in others. Record with %s, or give -r %s "
			"for the pairs that are there.",
			run->recording->some_tasks, recipe->name, tc_options_for_all_ends(recipe),
			recipe->name);
	if (!suits(run, request, recipe))
		return NULL;
	const bool only_threads = claimed && request->impl->flags & TC_IMPL_OF_THREADS;

	/* An interrupt handler only borrows its thread. */
	if (only_threads && (recipe->value || tc_vec_any(match, &matches.list,
							 tc_sched_format_of(match->type).kind ==
								 TC_SCHED_HANDLER_ENTRY)))
		return NULL;
	TC_TRY(tc_analysis_create(run, request, TC_TAKE(recipe), &matches, &analysis));
	if (only_threads && !tc_analysis_key_shape(analysis).has_thread)
		return NULL;
	TC_TRY(check_cpus(analysis));
	analysis->unasked = claimed != NULL;
	tc_vec_push(&run->analyses, TC_TAKE(analysis));
	return NULL;
}

/* Takes the recipe. Whether it became an analysis. */
static bool try_recipe(struct recipe_search *search, struct tc_recipe *recipe)
{
	struct tc_run *run = search->run;
	const size_t before = run->analyses.count;
	const char *name = tc_pool_text(run->world->pool, recipe->name);
	const bool may_not_apply = recipe->policy.quorum;
	TC_AUTO(tc_error)
	struct tc_error *err = add_analysis(run, search->request, recipe, search->claimed);

	if (err && !may_not_apply)
		tc_note(&run->result->notes, "left out %s: %s", name, tc_error_message(err));
	if (!search->refusal)
		search->refusal = TC_TAKE(err);
	search->found += run->analyses.count - before;
	return run->analyses.count > before;
}

static struct tc_error *try_builtins(struct recipe_search *search)
{
	const bool resources = search->request->impl->takes == TC_TAKES_RESOURCES;

	for (size_t i = 0; tc_builtin_recipe_name(i); i++) {
		TC_AUTO(tc_recipe) struct tc_recipe *recipe = NULL;

		TC_TRY(tc_recipe_load(tc_builtin_recipe_name(i), &recipe));
		/* A bare table would pass off rows without a quorum as the real thing. */
		if (recipe->resource == resources && !tc_recipe_only_records(recipe) &&
		    (!recipe->policy.quorum || search->request->optional))
			try_recipe(search, TC_TAKE(recipe));
	}
	return NULL;
}

static struct tc_error *try_named_pair(struct recipe_search *search,
				       const struct tc_event_type *start,
				       const struct tc_event_type *end, const char *ending)
{
	const char *name = tc_short_name(start);
	TC_FREED char *stem =
		tc_format("%.*s", (int)(strlen(name) - TC_MIN(strlen(name), strlen(ending))), name);
	TC_FREED char *start_pattern = tc_type_pattern(start), *end_pattern = tc_type_pattern(end);
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = tc_recipe_create(stem);

	recipe->summary =
		tc_arena_format(&recipe->arena, "from %s to %s", name, tc_short_name(end));
	TC_TRY(tc_recipe_add_rules(recipe, TC_RULE_STAGE, 0, start_pattern));
	TC_TRY(tc_recipe_add_rules(recipe, TC_RULE_STAGE, 1, end_pattern));
	TC_TRY(tc_parse_terms("comm=_comm", &recipe->arena, &recipe->by));
	if (try_recipe(search, TC_TAKE(recipe)))
		tc_note_harmless(
			&search->run->result->notes,
			"%s: paired %s with %s because of their names, by %s (-k sets the key)",
			stem, start->name, end->name,
			search->request->key ? search->request->key : "thread");
	return NULL;
}

static struct tc_error *try_named_pairs(struct recipe_search *search)
{
	size_t tried = 0;

	tc_vec_for(route, &search->run->routes) {
		const struct tc_event_type *start = route->type;

		for (size_t i = 0; start->samples && !route->adapter && i < TC_COUNT_OF(endings);
		     i++) {
			const struct tc_event_type *end = tc_partner_type(
				&search->run->catalog, start, endings[i].start, endings[i].end);

			/* A report tells of handlers through the threads that they hold up. */
			if (end && search->request->findings &&
			    tc_sched_format_of(start).kind == TC_SCHED_HANDLER_ENTRY &&
			    tc_sched_can_follow(search->run->recording))
				continue;
			if (end && !search->claimed[start->index] && !search->claimed[end->index] &&
			    ++tried <= MAX_NAMED_PAIRS)
				TC_TRY(try_named_pair(search, start, end, endings[i].start));
		}
	}
	if (tried > MAX_NAMED_PAIRS)
		tc_note(&search->run->result->notes,
			"only the first %d of %zu pairs of events were paired by their names; -e "
			"chooses others",
			MAX_NAMED_PAIRS, tried);
	return NULL;
}

static struct tc_error *add_what_fits(struct tc_run *run, const struct tc_request *request)
{
	TC_DEFER(search_deinit)
	struct recipe_search search = { run, request, tc_alloc(run->routes.count, sizeof(bool)) };
	const size_t notes_before = run->result->notes.texts.count;

	if (request->impl->recipe) {
		struct tc_recipe *recipe = NULL;

		TC_TRY(tc_recipe_load(request->impl->recipe, &recipe));
		if (!request->optional)
			return add_analysis(run, request, recipe, NULL);
		try_recipe(&search, recipe);
		return NULL;
	}
	TC_TRY(try_builtins(&search));
	if (request->impl->takes == TC_TAKES_LATENCIES)
		TC_TRY(try_named_pairs(&search));
	if (search.found || request->optional)
		return NULL;
	/* The refusal becomes the error, so it is no note as well. */
	while (run->result->notes.texts.count > notes_before)
		free(run->result->notes.texts.at[--run->result->notes.texts.count]);
	return search.refusal ? TC_TAKE(search.refusal)
			      : tc_explain_no_fit(run->trace, request->impl);
}

static struct tc_error *add_accepted_samples(struct tc_run *run, const struct tc_request *request)
{
	const struct tc_impl *impl = request->impl;
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = tc_recipe_create(impl->name);
	TC_FREED struct tc_matches matches = { 0 };
	struct tc_analysis *analysis = NULL;
	const struct tc_event_type *other = NULL;
	size_t others = 0;

	recipe->summary = impl->summary;
	TC_TRY(tc_recipe_add_rules(recipe, TC_RULE_STAGE, 0, "*"));
	for (uint32_t i = 0; i < run->recording->type_count; i++) {
		const struct tc_event_type *type = run->recording->types[i];

		if (type->source != TC_SOURCE_DUMMY &&
		    (!impl->accepts || impl->accepts(run->recording, type)))
			tc_vec_push(&matches.list,
				    (struct tc_match){
					    recipe->rules.at, type,
					    tc_pool_text(run->world->pool, tc_short_name(type)) });
		else if (type->samples && !others++)
			other = type;
	}
	if (!matches.list.count)
		return request->optional ? NULL : tc_explain_no_fit(run->trace, impl);
	if (other && !request->optional)
		tc_note(&run->result->notes, "took %s, and left out %s%s (-e chooses events)",
			matches.list.at->type->name, other->name, others > 1 ? " and others" : "");
	if (!suits(run, request, recipe))
		return NULL;
	TC_TRY(tc_analysis_create(run, request, TC_TAKE(recipe), &matches, &analysis));
	tc_vec_push(&run->analyses, analysis);
	return NULL;
}

struct tc_error *tc_choose_analyses(struct tc_run *run, const struct tc_request *request)
{
	struct tc_recipe *typed = NULL;

	TC_TRY(tc_request_typed_recipe(request, &typed));
	const bool asked = typed || request->recipes.count;

	if (typed)
		TC_TRY(add_analysis(run, request, typed, NULL));
	tc_vec_for(source, &request->recipes) {
		struct tc_recipe *recipe = NULL;

		TC_TRY(tc_recipe_parse_source(source, &recipe));
		TC_TRY(add_analysis(run, request, recipe, NULL));
	}
	if (asked)
		return NULL;
	return request->impl->takes == TC_TAKES_SAMPLES ? add_accepted_samples(run, request)
							: add_what_fits(run, request);
}

struct tc_error *tc_request_check(const struct tc_request *request)
{
	TC_AUTO(tc_recipe) struct tc_recipe *typed = NULL;
	TC_AUTO(tc_recipe) struct tc_recipe *blank = tc_recipe_create("");
	TC_DEFER(tc_selection_deinit) struct tc_selection selection = { 0 };

	TC_TRY(tc_request_typed_recipe(request, &typed));
	TC_TRY(tc_request_overlay(request, blank));
	if (request->by)
		TC_TRY(tc_error_context(tc_parse_terms(request->by, &blank->arena, &blank->by),
					"--by"));
	tc_vec_for(source, &request->recipes) {
		TC_AUTO(tc_recipe) struct tc_recipe *named = NULL;

		TC_TRY(tc_recipe_parse_source(source, &named));
		if (tc_recipe_only_records(named))
			return tc_fail_usage("%s has no start line: it is for tracecat record",
					     source->argument);
	}
	return tc_selection_init(&selection, &request->selection, NULL);
}
