/* tracecat report: every analysis that fits, in one pass, opening with the findings. */
#include "report/report.h"
#include "base/shell.h"
#include "cli/analyse.h"
#include "cli/input.h"
#include "cli/output.h"
#include "engine/registry.h"

#define WORST_CASES "5"
#define BRIEF_ROWS "5"
#define BRIEF_FRAMES "3"

/* It has no options, and serves only here. */
extern const struct tc_impl tc_slow_observer;

static const struct tc_option report_options[] = {
	{ "all", 0, TC_OPTION_FLAG, 0, NULL, "in text, add the main table of every analysis" },
	{ 0 },
};

static const struct tc_option recipe_options[] = {
	{ "recipe", 'r', TC_OPTION_TEXT, 0, "RECIPE",
	  "a built-in recipe or a recipe file; may be repeated (default: those that fit)" },
	{ 0 },
};

/* Whether some type of that name, which is a glob, has samples that hold any of these. */
static bool has_samples(const struct tc_recording *recording, const char *name, uint32_t contents)
{
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		if (type->samples && type->has & contents && fnmatch(name, type->name, 0) == 0)
			return true;
	}
	return false;
}

/* Calls are left to the impls that say more of them. */
static bool suits_delay(const struct tc_candidate *candidate)
{
	return candidate->recipe->policy.measures != TC_MEASURES_CALL;
}

static bool suits_leaks(const struct tc_candidate *candidate)
{
	return !candidate->recipe->policy.is_byproduct ||
	       !has_samples(candidate->recording, "sched:sched_switch", TC_HAS_TIME);
}

static bool has_switch_stacks(const struct tc_candidate *candidate)
{
	return candidate->recipe->policy.measures == TC_MEASURES_OFF_CPU &&
	       has_samples(candidate->recording, "sched:sched_switch", TC_HAS_STACKS);
}

/* The stacks of tracepoints are in the tables that pair them, if any do. */
static bool has_profile(const struct tc_candidate *candidate)
{
	const struct tc_recording *recording = candidate->recording;

	for (uint32_t i = 0; i < recording->type_count; i++)
		if (recording->types[i]->source == TC_SOURCE_COUNTER &&
		    recording->types[i]->samples)
			return true;
	return candidate->alone && has_samples(recording, "*", TC_HAS_STACKS);
}

/* perf asks for data sources with DWARF stacks too, but for weights only when it samples memory. */
static bool has_memory_samples(const struct tc_candidate *candidate)
{
	return has_samples(candidate->recording, "*", TC_HAS_WEIGHT);
}

/* How an impl takes part, where that is not simply with all that fits it. */
static const struct part {
	const char *impl;
	bool (*suits)(const struct tc_candidate *candidate);
	const char *by, *suffix;
	bool left_out, long_form; /* the second: not for the terminal */
} parts[] = {
	{ "why", .left_out = true },
	{ "delay", suits_delay },
	{ "delay", has_switch_stacks, "comm,stack", "stacks", .long_form = true },
	{ "call", .left_out = true }, /* call-delay has its columns too */
	{ "pair", suits_leaks },
	{ "kmemprof", suits_leaks, .suffix = "profile", .long_form = true },
	{ "flame", has_profile },
	{ "mem", has_memory_samples },
};

struct report {
	struct tc_args args; /* the user's, and those that switch on all there is to see */
	bool brief, shows_all;
	TC_VEC(struct tc_request) requests;
	TC_VEC(struct tc_recipe_source) recipes; /* in place of all that fits */
	struct tc_findings findings;
	struct tc_arena arena;
};

static void report_deinit(struct report *report)
{
	tc_vec_for(request, &report->requests)
		tc_request_deinit(request);
	free(report->requests.at);
	free(report->recipes.at);
	tc_args_deinit(&report->args);
	tc_findings_deinit(&report->findings);
	tc_arena_deinit(&report->arena);
}

/* Does nothing if the table lacks the option. */
static void switch_on(struct report *report, const struct tc_option *table, const char *name,
		      const char *text)
{
	const struct tc_option *option = tc_option_named(table, name);

	if (option)
		tc_vec_push(&report->args.options, (struct tc_arg){ option, text });
}

static bool is_given(const struct tc_args *args, const char *name)
{
	return tc_vec_any(arg, &args->options, strcmp(arg->option->name, name) == 0);
}

static void choose_options(struct report *report, const struct tc_args *args)
{
	report->brief = tc_output_is_plain_text(args);
	report->findings.wants_evidence = !report->brief;
	report->shows_all = is_given(args, "all");
	if (report->brief) {
		switch_on(report, tc_output_options, "rows", BRIEF_ROWS);
		switch_on(report, tc_output_options, "depth", BRIEF_FRAMES);
	}
	for (size_t i = 0; !report->brief && tc_observer_at(i); i++) {
		switch_on(report, tc_observer_at(i)->options, "worst", WORST_CASES);
		switch_on(report, tc_observer_at(i)->options, "heatmap", "");
	}
	for (size_t i = 0; !report->brief && tc_impl_at(i); i++)
		switch_on(report, tc_impl_at(i)->options, "chart", "");
	tc_vec_append(&report->args.options, &args->options);
}

/* Gives the request those of the user's recipes that are of its kind. */
static struct tc_error *take_recipes(struct report *report, struct tc_request *request)
{
	tc_vec_for(source, &report->recipes) {
		TC_AUTO(tc_recipe) struct tc_recipe *recipe = NULL;

		TC_TRY(tc_recipe_parse_source(source, &recipe));
		if (!request->impl->recipe &&
		    request->impl->takes ==
			    (recipe->resource ? TC_TAKES_RESOURCES : TC_TAKES_LATENCIES))
			tc_vec_push(&request->recipes, *source);
	}
	if (request->suits == suits_delay || request->suits == suits_leaks)
		request->suits = NULL;
	if (!request->recipes.count)
		tc_request_deinit(&report->requests.at[--report->requests.count]);
	return NULL;
}

static struct tc_error *add_request(struct report *report, const struct tc_impl *impl,
				    const struct part *part)
{
	if (part->left_out || (part->long_form && report->brief))
		return NULL;
	tc_vec_push(&report->requests, (struct tc_request){ 0 });
	struct tc_request *request = &report->requests.at[report->requests.count - 1];

	TC_TRY(tc_request_init(request, impl, &report->args, &report->arena));
	request->optional = true;
	request->suits = part->suits;
	request->by = part->by;
	request->suffix = part->suffix;
	/* A second view of one recipe needs no second set of worst cases. */
	if (part->suffix)
		request->observers.count = 0;
	else if (impl->flags & TC_IMPL_TIMED)
		tc_vec_push(&request->observers, (struct tc_observer){ &tc_slow_observer });
	request->findings = &report->findings;
	return report->recipes.count ? take_recipes(report, request) : NULL;
}

static struct tc_error *add_requests(struct report *report, const struct tc_impl *impl)
{
	bool listed = false;

	for (size_t i = 0; i < TC_COUNT_OF(parts); i++) {
		if (strcmp(parts[i].impl, impl->name) != 0)
			continue;
		listed = true;
		TC_TRY(add_request(report, impl, &parts[i]));
	}
	return listed ? NULL : add_request(report, impl, &(struct part){ 0 });
}

/* A recipe with a quorum may not apply at all, so only a finding earns it room. */
static bool is_unfounded(const struct report *report, const struct tc_table *table)
{
	tc_vec_for(search, &report->findings.searches)
		if (search->policy.quorum && !search->told && !report->recipes.count &&
		    tc_starts_with(table->name, search->table))
			return true;
	return false;
}

/* The terminal gets the tables behind the findings, and nobody an empty list of cases. */
static bool is_kept(const struct report *report, const struct tc_table *table)
{
	if (strcmp(table->name, "findings") == 0)
		return true;
	if (is_unfounded(report, table))
		return false;
	if (!report->brief)
		return tc_table_fact_value(table, "starts") || table->rows.count;
	tc_vec_for(search, &report->findings.searches) {
		TC_FREED char *slow = tc_format("%s-slow", search->table);

		if (search->told && (table->name == search->table ||
				     (table->rows.count > 1 && strcmp(table->name, slow) == 0)))
			return true;
	}
	return report->shows_all && tc_table_fact_value(table, "starts");
}

/* The user's options from the first `count` tables, as typed. --jobs must not show in a result. */
static const char *repeat_options(const struct tc_args *args, size_t count, struct tc_pool *pool)
{
	static const struct tc_option *const tables[] = { tc_input_options, tc_symbol_options,
							  tc_selection_options };
	TC_FREED char *words = tc_alloc(1, 1);

	tc_vec_for(arg, &args->options) {
		for (size_t i = 0; i < count; i++) {
			if (!tc_option_is_in(arg->option, tables[i]) ||
			    strcmp(arg->option->name, "jobs") == 0)
				continue;
			if (arg->option->letter)
				tc_append(&words, " -%c", arg->option->letter);
			else
				tc_append(&words, " --%s", arg->option->name);
			if (arg->text)
				tc_append_word(&words, arg->text);
		}
	}
	return tc_pool_text(pool, words);
}

static struct tc_error *run(const struct tc_args *args)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create("report", pool);
	TC_DEFER(report_deinit) struct report report = { 0 };

	choose_options(&report, args);
	tc_vec_for(arg, &args->options) {
		struct tc_recipe_source source;

		if (arg->option != recipe_options)
			continue;
		TC_TRY(tc_recipe_read(arg->text, &report.arena, &source));
		tc_vec_push(&report.recipes, source);
	}
	for (size_t i = 0; tc_impl_at(i); i++)
		TC_TRY(add_requests(&report, tc_impl_at(i)));
	TC_TRY(tc_analyse(&report.args, NULL, 0, report.requests.at, report.requests.count,
			  result));
	if (!result->tables.count) {
		struct tc_error *err = tc_fail("no analysis fits the recording: tracecat info says "
					       "what it holds, and tracecat delay what it lacks");

		tc_vec_for(note, &result->notes.texts)
			err = tc_error_append(err, "\n%s", *note);
		return err;
	}
	TC_TRY(tc_result_finish(result, NULL));
	tc_report_add_findings(result, &report.findings,
			       &(struct tc_report_options){
				       repeat_options(args, 1, pool), repeat_options(args, 2, pool),
				       repeat_options(args, 3, pool),
				       is_given(args, "comm") || is_given(args, "comms") ||
					       is_given(args, "pid") || is_given(args, "tid") ||
					       is_given(args, "cgroup") });
	/* A table that is asked for by name, or by a gate, may well be empty. */
	for (size_t i = result->tables.count; i--;)
		if (!is_given(args, "table") && !is_given(args, "fail-if") &&
		    !is_kept(&report, result->tables.at[i]))
			tc_result_drop_table(result, i);
	return tc_output_write(&report.args, result);
}

const struct tc_command tc_report_command = {
	.name = "report",
	.usage = "[-i FILE]... [-o FILE.html] [OPTION]...",
	.summary = "everything that a recording can answer, with what matters most first",
	.groups = (const struct tc_option_group[]){ { "Input", tc_input_options },
						    { "Recipes", recipe_options },
						    { "Selection", tc_selection_options },
						    { "Symbols", tc_symbol_options },
						    { "Output", report_options },
						    { "Output", tc_output_options },
						    { 0 } },
	.run = run,
};
