/* tracecat diff: one analysis of two recordings, or two saved results, compared. */
#include "cli/analyse.h"
#include "cli/input.h"
#include "cli/output.h"
#include "engine/registry.h"
#include "table/compare.h"
#include "table/saved.h"

#define DEFAULT_IMPL "delay"

struct diff_settings {
	const char *with;
	bool keep_ids;
};

static const struct tc_option diff_options[] = {
	{ "with", 0, TC_OPTION_TEXT, offsetof(struct diff_settings, with), "COMMAND",
	  "the analysis to run on recordings, whose options then apply (default: that of a saved "
	  "result, or " DEFAULT_IMPL ")" },
	{ "keep-ids", 0, TC_OPTION_FLAG, offsetof(struct diff_settings, keep_ids), NULL,
	  "match rows by pid, tid and every bare address too" },
	{ 0 },
};

static const struct tc_option_group groups[] = {
	{ "Comparison", diff_options },
	{ "Comparison", tc_saved_input_options },
	{ "Analysis", tc_pairing_options },
	{ "Analysis", tc_grouping_options },
	{ "Selection", tc_selection_options },
	{ "Symbols", tc_symbol_options },
	{ "Output", tc_output_options },
	{ "Output", tc_stack_output_options },
	{ 0 },
};

static struct tc_error *find_impl(const char *name, const struct tc_impl **impl)
{
	struct tc_nearest nearest = { .word = name };

	*impl = tc_impl_named(name);
	if (*impl)
		return NULL;
	for (size_t i = 0; tc_impl_at(i); i++)
		tc_nearest_offer(&nearest, tc_impl_at(i)->name);
	return tc_nearest_hint(
		&nearest, "",
		tc_fail_usage("'%s' is no analysis that diff can run on a recording", name));
}

static struct tc_error *check_options(const struct tc_args *args, bool analyses)
{
	tc_vec_for(arg, &args->options) {
		const char *name = arg->option->name;

		if (strcmp(name, "folded") == 0 || strcmp(name, "pprof") == 0)
			return tc_fail_usage("--%s holds one profile; --flame draws the difference",
					     name);
		if (!analyses && !tc_option_is_in(arg->option, diff_options) &&
		    !tc_option_is_in(arg->option, tc_saved_input_options) &&
		    !tc_option_is_in(arg->option, tc_output_options) &&
		    !tc_option_is_in(arg->option, tc_stack_output_options))
			return tc_fail_usage(
				"--%s applies to recordings, and both of these are saved "
				"results",
				name);
	}
	return NULL;
}

static struct tc_error *analyse(const struct tc_args *args, const char *command, const char *path,
				struct tc_pool *pool, struct tc_result **result)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_request_deinit) struct tc_request request = { 0 };
	const struct tc_impl *impl = NULL;

	TC_TRY(find_impl(command, &impl));
	TC_TRY(tc_request_init(&request, impl, args, &arena));
	*result = tc_result_create(command, pool);
	struct tc_error *err = tc_analyse(args, &path, 1, &request, 1, *result);

	if (err)
		return strstr(tc_error_message(err), path) ? err
							   : tc_error_context(err, "%s", path);
	return tc_result_finish(*result, NULL);
}

static bool asks_for_ids(const struct tc_args *args)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	struct tc_terms by = { 0 };

	tc_vec_for(arg, &args->options) {
		if (strcmp(arg->option->name, "perins") == 0)
			return true;
		if (tc_option_is_in(arg->option, tc_grouping_options))
			tc_error_destroy(tc_parse_terms(arg->text, &arena, &by));
	}
	return tc_terms_find(by, "pid") || tc_terms_find(by, "tid");
}

static void side_deinit(struct tc_compared *side)
{
	tc_result_destroy(side->result);
}

/* Saved results come first, since they say which analysis to run. */
static struct tc_error *load(const struct tc_args *args, const char *with, bool mixed,
			     struct tc_pool *pool, struct tc_compared *const sides[2])
{
	for (size_t i = 0; i < 2; i++) {
		if (!sides[i]->saved)
			continue;
		TC_TRY(tc_saved_read_path(sides[i]->name, false, pool, &sides[i]->result));
		if (with && strcmp(with, sides[i]->result->command) != 0)
			return tc_fail("%s is a result of '%s', not of '%s'", sides[i]->name,
				       sides[i]->result->command, with);
		with = sides[i]->result->command;
	}
	for (size_t i = 0; i < 2; i++)
		if (!sides[i]->saved)
			TC_TRY(analyse(args, with ? with : DEFAULT_IMPL, sides[i]->name, pool,
				       &sides[i]->result));
	if (sides[0]->saved && sides[1]->saved &&
	    tc_saved_are_same(sides[0]->result, sides[1]->result))
		return tc_fail_usage("%s and %s are the same result, so nothing could differ",
				     sides[0]->name, sides[1]->name);
	for (size_t i = 0; mixed && i < 2; i++)
		tc_result_forget_selection(sides[i]->result);
	return NULL;
}

static struct tc_error *run(const struct tc_args *args)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create("diff", pool);
	TC_DEFER(side_deinit) struct tc_compared old = { 0 };
	TC_DEFER(side_deinit) struct tc_compared new = { 0 };
	TC_FREED struct tc_saved_inputs inputs;
	struct diff_settings settings = { 0 };

	TC_TRY(tc_saved_inputs_init(&inputs, args));
	const char *const *paths = inputs.paths.at;

	tc_args_apply(args, diff_options, &settings);
	if (inputs.paths.count != 2)
		return tc_fail_usage(
			"diff needs OLD and NEW, each a recording or a result saved with "
			"--json");
	if (strcmp(paths[0], "-") == 0 && strcmp(paths[1], "-") == 0)
		return tc_fail_usage("only one of OLD and NEW can be standard input");
	old = (struct tc_compared){ NULL, paths[0], tc_saved_is_at(paths[0]) };
	new = (struct tc_compared){ NULL, paths[1], tc_saved_is_at(paths[1]) };
	TC_TRY(check_options(args, !old.saved || !new.saved));
	TC_TRY(tc_output_check(args, paths, 2));
	TC_TRY(load(args, settings.with, inputs.mixed, pool,
		    (struct tc_compared *[]){ &old, &new }));
	TC_TRY(tc_compare(&old, &new, settings.keep_ids || asks_for_ids(args), result));
	return tc_output_write(args, result);
}

/* Adds the options of the analysis that --with names. */
static const struct tc_option_group *groups_for(int argc, char **argv, struct tc_arena *arena)
{
	const struct tc_impl *impl = NULL;

	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		const char *name = tc_option_value_at(argv + i, "--with");

		impl = name ? tc_impl_named(name) : impl;
	}
	if (!impl || !impl->options)
		return groups;
	struct tc_option_group *more = tc_arena_alloc(arena, sizeof groups + sizeof *groups);

	more[0] = groups[0];
	more[1] = (struct tc_option_group){ "Analysis", impl->options };
	memcpy(more + 2, groups + 1, sizeof groups - sizeof *groups);
	return more;
}

const struct tc_command tc_diff_command = {
	.name = "diff",
	.usage = "OLD NEW [OPTION]...",
	.summary = "what changed between two recordings, or saved results",
	.groups = groups,
	.groups_for = groups_for,
	.takes_operands = true,
	.run = run,
};
