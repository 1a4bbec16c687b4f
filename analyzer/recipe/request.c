#include "recipe/request.h"

#include "base/shell.h"

#include <xxhash.h>

void tc_request_deinit(struct tc_request *request)
{
	free(request->observers.at);
	free(request->recipes.at);
	free(request->rules.at);
}

/* "ENTRY,RETURN", or "ENTRY" alone, which may be a glob, for entries whose returns are named so. */
static struct tc_error *add_function(struct tc_recipe *recipe, const char *text)
{
	const struct tc_texts events = tc_split(text, ',', &recipe->arena);

	if (events.count > 2)
		return tc_fail_usage("each -e is one function: ENTRY,RETURN");
	TC_TRY(tc_recipe_add_rules(recipe, TC_RULE_STAGE, 0, events.at[0]));
	const size_t at = recipe->rules.count - 1;
	const char *pattern = recipe->rules.at[at].pattern, *colon = strchr(pattern, ':');

	TC_TRY(tc_recipe_add_rules(
		recipe, TC_RULE_STAGE, 1,
		events.count == 2
			? events.at[1]
			: tc_arena_format(&recipe->arena, "%s" TC_RETURN_SUFFIX, pattern)));
	struct tc_rule *entry = &recipe->rules.at[at], *exit = entry + 1;

	if (events.count == 2 && !entry->stem_prefix) {
		if (strpbrk(pattern, "*?["))
			return tc_fail_usage(
				"for several functions, write %% where their names differ: "
				"-e 'probe:%%,probe:%%" TC_RETURN_SUFFIX "'");
		entry->stem = exit->stem = entry->alias ? entry->alias
					   : colon	? colon + 1
							: pattern;
	} else if (events.count == 1) {
		entry->stem_prefix = entry->stem_suffix = exit->stem_prefix = "";
		exit->stem_suffix = TC_RETURN_SUFFIX;
	}
	recipe->dup = TC_DUP_STACK;
	return NULL;
}

static struct tc_error *add_events(struct tc_recipe *recipe, enum tc_takes takes, const char *text)
{
	if (takes == TC_TAKES_CALLS)
		return add_function(recipe, text);
	return tc_recipe_add_rules(recipe, TC_RULE_STAGE,
				   takes == TC_TAKES_SAMPLES ? 0 : recipe->stage_count, text);
}

static struct tc_error *explain_lone_stage(const struct tc_request *request, const char *text)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	const struct tc_texts events = tc_split(text, ',', &arena);
	TC_FREED char *command = tc_format("tracecat %s -e", request->impl->name);

	tc_append_word(&command, events.at[0]);
	tc_append_option(&command, "-e", events.count > 1 ? events.at[1] : "END");
	return tc_fail_usage(
		"a pair needs two stages, each with its own -e (commas list alternatives):"
		"\n  %s\nFor the time from one hit to the next, add --cycle.",
		command);
}

struct tc_error *tc_request_typed_recipe(const struct tc_request *request, struct tc_recipe **out)
{
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = tc_recipe_create(request->impl->name);
	const enum tc_takes takes = request->impl->takes;
	const char *last_events = NULL;

	*out = NULL;
	tc_vec_for(rule, &request->rules) {
		if (rule->type == TC_TYPED_EVENTS) {
			last_events = rule->text;
			TC_TRY(tc_error_context(add_events(recipe, takes, rule->text), "-e"));
		} else if (rule->type == TC_TYPED_FILTER) {
			if (!last_events || rule[-1].type == TC_TYPED_CANCEL)
				return tc_fail_usage("--filter belongs after an -e; to select "
						     "pairs, use --where");
			TC_TRY(tc_error_context(tc_recipe_add_filter(recipe, rule->text),
						"--filter"));
		}
	}
	if (!last_events)
		return NULL;
	if (takes != TC_TAKES_SAMPLES && recipe->stage_count == 1 && !request->cycle)
		return explain_lone_stage(request, last_events);
	recipe->summary = request->impl->summary;
	recipe->resource = takes == TC_TAKES_RESOURCES;
	*out = TC_TAKE(recipe);
	return NULL;
}

struct tc_error *tc_request_overlay(const struct tc_request *request, struct tc_recipe *recipe)
{
	struct tc_arena *arena = &recipe->arena;

	recipe->cycle |= request->cycle;
	if (request->key || !recipe->key.count)
		TC_TRY(tc_error_context(
			tc_parse_key(request->key ? request->key : "_tid", arena, &recipe->key),
			"-k"));
	if (request->dup)
		TC_TRY(tc_error_context(tc_recipe_set_dup(recipe, request->dup), "--dup"));
	if (request->value) {
		TC_TRY(tc_error_context(
			tc_parse(request->value, TC_DIALECT_USER, arena, &recipe->value),
			"--value"));
		recipe->summary = tc_arena_format(arena, "%s", request->value);
	}
	tc_vec_for(rule, &request->rules) {
		const size_t before = recipe->rules.count;

		if (rule->type == TC_TYPED_CANCEL)
			TC_TRY(tc_error_context(
				tc_recipe_add_rules(recipe, TC_RULE_CANCEL, 0, rule->text),
				"--cancel"));
		for (size_t i = before; i < recipe->rules.count; i++)
			recipe->rules.at[i].typed = true;
	}
	return NULL;
}

/* In the order of their table, and without those that only name an output. */
static void add_impl_options(char **method, const struct tc_request *request)
{
	for (const struct tc_option *own = request->impl->options; own && own->name; own++) {
		const struct tc_arg *last = NULL;

		tc_vec_for(arg, &request->args->options)
			last = arg->option == own ? arg : last;
		if (!last || tc_option_is_output(own))
			continue;
		tc_append(method, "%s--%s", **method ? " " : "", own->name);
		if (last->text)
			tc_append_word(method, last->text);
	}
}

/* A selection is left out, since hosts differ in their pids, and so is what the columns tell. */
const char *tc_request_method(const struct tc_request *request, const struct tc_recipe *recipe,
			      struct tc_pool *pool)
{
	static const char *const rule_options[] = { "-e", "--filter", "--cancel" };
	TC_FREED char *method = tc_alloc(1, 1);

	tc_vec_for(rule, &request->rules)
		if (!recipe->text || rule->type == TC_TYPED_CANCEL)
			tc_append_option(&method, rule_options[rule->type], rule->text);
	tc_append_option(&method, "-k", request->key);
	tc_append_option(&method, "--dup", request->dup);
	if (request->cycle)
		tc_append_word(&method, "--cycle");
	tc_append_option(&method, "--value", request->value);
	if (request->by && strchr(request->by, '='))
		tc_append_option(&method, "--by", request->by);
	if (request->args)
		add_impl_options(&method, request);
	return *method ? tc_pool_text(pool, method) : NULL;
}

/* Comments, prose and spacing make no difference. */
static uint32_t hash_rules(const char *text)
{
	TC_FREED char *copy = tc_format("%s", text);
	uint32_t hash = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));) {
		const char *word = strtok_r(line, " \t\r", &line);

		if (word && fnmatch("@(#*|format|name|summary|about|record|kprobes|unwind|probes|"
				    "measures|tail|hang|byproduct|quorum|idle|ignore)",
				    word, FNM_EXTMATCH | FNM_CASEFOLD))
			for (; word; word = strtok_r(NULL, " \t\r", &line))
				hash = XXH32(word, strlen(word), hash);
	}
	return hash;
}

/* A built-in recipe measures the same thing in every release, though its text is mended. */
const char *tc_recipe_rules_id(const struct tc_recipe *recipe, struct tc_pool *pool)
{
	TC_AUTO(tc_recipe) struct tc_recipe *builtin = NULL;

	if (tc_recipe_is_builtin(recipe->name))
		tc_error_destroy(tc_recipe_load(recipe->name, &builtin));
	if (!recipe->text || (builtin && (strcmp(builtin->text, recipe->text) == 0 ||
					  hash_rules(builtin->text) == hash_rules(recipe->text))))
		return tc_pool_text(pool, "");
	return tc_pool_format(pool, "%08x", hash_rules(recipe->text));
}
