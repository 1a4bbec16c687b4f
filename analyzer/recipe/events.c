#include "recipe/events.h"

#include "engine/adapters.h"

#include <fnmatch.h>

/* Each costs a search through all matches. */
#define MAX_DROPPED 256

static const char *after_colon(const char *name)
{
	const char *colon = strchr(name, ':');

	return colon ? colon + 1 : name;
}

const char *tc_short_name(const struct tc_event_type *type)
{
	return after_colon(type->name);
}

static bool ends_with(const char *text, const char *ending)
{
	return strlen(text) >= strlen(ending) &&
	       strcmp(strchr(text, 0) - strlen(ending), ending) == 0;
}

/* The first type of this name, which is from the pool; or NULL. */
static const struct tc_event_type *type_named(const struct tc_run *run, const char *name)
{
	return tc_map_get(&run->type_by_name, &(uint64_t){ (uintptr_t)name });
}

const struct tc_event_type *tc_partner_type(const struct tc_run *run,
					    const struct tc_event_type *type, const char *from,
					    const char *to)
{
	if (!ends_with(type->name, from))
		return NULL;
	const int kept = (int)(strlen(type->name) - strlen(from));

	return type_named(run, tc_pool_format(run->world->pool, "%.*s%s", kept, type->name, to));
}

char *tc_type_pattern(const struct tc_event_type *type)
{
	char *pattern = tc_format("%s", type->name);

	for (char *at = pattern; (at = strpbrk(at, "/,%*[\\\"'(){} \t"));)
		*at++ = '?';
	return pattern;
}

static bool is_named(const struct tc_event_type *type, const char *pattern)
{
	/* A subsystem that is all wildcard would take derived events on top of their sources. */
	if (type->source == TC_SOURCE_DUMMY ||
	    (type->source == TC_SOURCE_ADAPTER && (!strchr(pattern, ':') || *pattern == '*')))
		return false;
	return strcmp(pattern, type->name) == 0 || fnmatch(pattern, type->name, 0) == 0 ||
	       (!strchr(pattern, ':') && fnmatch(pattern, tc_short_name(type), 0) == 0);
}

/*
 * The type under the name that its stem comes from. perf probe calls the further sites of a
 * function f_1, f_2 and so on, whether they are entries or returns.
 */
static struct tc_event_type as_first_site(const struct tc_run *run,
					  const struct tc_event_type *type)
{
	struct tc_event_type first = *type;
	const char *number = strrchr(tc_short_name(type), '_');
	const bool returns = tc_type_field(type, "__probe_func");

	if (!number || !number[1] || number[1 + strspn(number + 1, "0123456789")] ||
	    !(returns || tc_type_field(type, "__probe_ip")))
		return first;
	if (!tc_partner_type(run, type, number, "") ||
	    tc_partner_type(run, type, "", TC_RETURN_SUFFIX))
		return first;
	first.name = tc_pool_format(run->world->pool, "%.*s%s", (int)(number - type->name),
				    type->name, returns ? TC_RETURN_SUFFIX : "");
	return first;
}

/* The stem, after the subsystem and its colon. */
static const char *stem_of(const struct tc_run *run, const struct tc_rule *rule,
			   const struct tc_event_type *type)
{
	const char *name = tc_short_name(type);
	const char *suffix = rule->stem_suffix ? rule->stem_suffix : TC_RETURN_SUFFIX;
	const size_t end = strlen(name) - (ends_with(name, suffix) ? strlen(suffix) : 0);
	const size_t begin = TC_MIN(rule->stem_prefix ? strlen(rule->stem_prefix) : 0, end);

	if (rule->stem)
		return tc_pool_text(run->world->pool, rule->stem);
	return tc_pool_format(run->world->pool, "%.*s%.*s", (int)(name - type->name), type->name,
			      (int)(end - begin), name + begin);
}

/* As `perf record -F` and simpleperf leave a tracepoint: good for stacks, but not for pairs. */
static bool is_unusable(const struct tc_event_type *type)
{
	return type->source == TC_SOURCE_TRACEPOINT &&
	       (type->thinned || !(type->has & TC_HAS_PAYLOAD));
}

/* An event that was recorded twice over, or is named twice over, must not count twice. */
static bool is_fresh(const struct tc_run *run, struct tc_map *taken, const struct tc_rule *rule,
		     const struct tc_event_type *type)
{
	const uint64_t name = (uintptr_t)tc_pool_text(run->world->pool, type->name);
	const uint64_t in_rule[] = { name, (uintptr_t)rule };
	const uint64_t in_stage[] = { (uintptr_t)type, (uint64_t)rule->role << 32 | rule->stage };
	const bool whole =
		type->source == TC_SOURCE_TRACEPOINT && !type->filtered && !is_unusable(type);
	const bool plain = !rule->filter && !rule->key.count;
	const bool repeats =
		(whole && tc_map_get(taken, in_rule)) || (plain && tc_map_get(taken, in_stage));

	if (whole)
		tc_map_put(taken, in_rule, taken);
	if (plain)
		tc_map_put(taken, in_stage, taken);
	return !repeats;
}

static void match_rule(const struct tc_run *run, const struct tc_rule *rule, struct tc_map *taken,
		       struct tc_matches *out)
{
	tc_vec_for(route, &run->routes) {
		const struct tc_event_type named =
			rule->stem_prefix ? as_first_site(run, route->type) : *route->type;

		if (is_named(&named, rule->pattern) && is_fresh(run, taken, rule, route->type))
			tc_vec_push(&out->list, (struct tc_match){ rule, route->type,
								   stem_of(run, rule, &named) });
	}
}

static void keep_if(struct tc_matches *matches, const bool *keep)
{
	size_t kept = 0;

	for (size_t i = 0; i < matches->list.count; i++)
		if (keep[i])
			matches->list.at[kept++] = matches->list.at[i];
	matches->list.count = kept;
}

static void drop_lone_stems(struct tc_matches *matches)
{
	TC_DEFER(tc_map_deinit) struct tc_map present;
	TC_FREED bool *keep = tc_alloc(matches->list.count, sizeof *keep);
	uint64_t stages = 0;

	tc_map_init(&present, 2);
	tc_vec_for(match, &matches->list) {
		if (match->rule->role == TC_RULE_STAGE && match->rule->stem_prefix)
			tc_map_put(&present,
				   (uint64_t[]){ (uintptr_t)match->stem, match->rule->stage },
				   match);
		stages = TC_MAX(stages, match->rule->stage + 1);
	}
	for (size_t i = 0; i < matches->list.count; i++) {
		const struct tc_match *match = &matches->list.at[i];

		keep[i] = true;
		for (uint64_t stage = 0; match->rule->stem_prefix && stage < stages; stage++)
			keep[i] &= tc_map_get(&present, (uint64_t[]){ (uintptr_t)match->stem,
								      stage }) != NULL;
	}
	keep_if(matches, keep);
}

static bool stands_in(const struct tc_match *other, const struct tc_match *match)
{
	const struct tc_rule *ours = match->rule, *theirs = other->rule;

	if (is_unusable(other->type))
		return false;
	if (theirs == ours)
		return strcmp(other->type->name, match->type->name) == 0;
	if (theirs->first_line == ours->first_line)
		return theirs->line != ours->line;
	return other->type->source == TC_SOURCE_RECORD && theirs->role == ours->role &&
	       theirs->stage == ours->stage;
}

/* Only if something stands in for every one of them. Otherwise they stay, to be refused. */
static void drop_unusable(struct tc_matches *matches)
{
	TC_FREED bool *keep = tc_alloc(matches->list.count, sizeof *keep);
	size_t dropped = 0;

	for (size_t i = 0; i < matches->list.count; i++) {
		bool replaced = false;

		keep[i] = !is_unusable(matches->list.at[i].type);
		if (keep[i])
			continue;
		tc_vec_for(other, &matches->list)
			replaced |= stands_in(other, &matches->list.at[i]);
		if (!replaced || ++dropped > MAX_DROPPED)
			return;
	}
	keep_if(matches, keep);
}

static bool ends_by_switch_records(const struct tc_matches *matches)
{
	tc_vec_for(match, &matches->list)
		if (match->rule->stage && match->type->source == TC_SOURCE_RECORD)
			return true;
	return false;
}

/*
 * The tasks that are followed also wake others, whose runs are seen only now and then. Those have
 * no switch records, so they stay unpaired if the records are the only ends.
 */
static void drop_ends_of_strangers(struct tc_matches *matches)
{
	TC_FREED bool *keep = tc_alloc(matches->list.count, sizeof *keep);
	bool starts_at_wakeups = false;

	for (size_t i = 0; i < matches->list.count; i++) {
		const struct tc_match *match = &matches->list.at[i];

		starts_at_wakeups |= !match->rule->stage && tc_type_is_wakeup(match->type);
		keep[i] = match->rule->role != TC_RULE_STAGE || !match->rule->stage ||
			  strcmp(match->type->name, "sched:sched_switch") != 0;
	}
	if (starts_at_wakeups && ends_by_switch_records(matches))
		keep_if(matches, keep);
}

/* An else line counts only if the lines before it matched nothing. */
static void drop_unused_fallbacks(const struct tc_recipe *recipe, struct tc_matches *matches)
{
	TC_FREED uint32_t *chosen = tc_alloc(recipe->line_count + 1, sizeof *chosen);
	TC_FREED bool *keep = tc_alloc(matches->list.count, sizeof *keep);

	for (size_t i = 0; i < matches->list.count; i++) {
		const struct tc_rule *rule = matches->list.at[i].rule;

		if (!chosen[rule->first_line])
			chosen[rule->first_line] = rule->line;
		keep[i] = chosen[rule->first_line] == rule->line;
	}
	keep_if(matches, keep);
}

/* A stem keeps its subsystem only to tell it from the same stem in another, or another binary. */
static void shorten_stems(const struct tc_run *run, struct tc_matches *matches)
{
	TC_FREED const char **stems = tc_alloc(matches->list.count, sizeof *stems);

	for (size_t i = 0; i < matches->list.count; i++) {
		const struct tc_match *match = &matches->list.at[i];

		stems[i] = tc_pool_text(run->world->pool, after_colon(match->stem));
	}
	TC_DEFER(tc_map_deinit) struct tc_map owners;

	tc_map_init(&owners, 1);
	for (size_t i = 0; i < matches->list.count; i++) {
		const struct tc_match *match = &matches->list.at[i];
		const char *owner = tc_map_get(&owners, &(uint64_t){ (uintptr_t)stems[i] });

		if (match->rule->stem_prefix)
			tc_map_put(&owners, &(uint64_t){ (uintptr_t)stems[i] },
				   (void *)(!owner || owner == match->stem ? match->stem : ""));
	}
	for (size_t i = 0; i < matches->list.count; i++) {
		struct tc_match *match = &matches->list.at[i];

		if (!match->rule->stem &&
		    (!match->rule->stem_prefix ||
		     tc_map_get(&owners, &(uint64_t){ (uintptr_t)stems[i] }) == match->stem))
			match->stem = stems[i];
	}
}

void tc_match_events(const struct tc_run *run, const struct tc_recipe *recipe,
		     struct tc_matches *matches)
{
	TC_DEFER(tc_map_deinit) struct tc_map taken;

	tc_map_init(&taken, 2);
	*matches = (struct tc_matches){ 0 };
	tc_vec_for(rule, &recipe->rules)
		match_rule(run, rule, &taken, matches);
	drop_lone_stems(matches);
	if (recipe->text)
		drop_unusable(matches);
	drop_unused_fallbacks(recipe, matches);
	if (recipe->all_tasks && run->recording->some_tasks)
		drop_ends_of_strangers(matches);
	shorten_stems(run, matches);
}

static bool recorded(const struct tc_run *run, const char *pattern)
{
	tc_vec_for(route, &run->routes)
		if (is_named(route->type, pattern))
			return true;
	return false;
}

const char *tc_missing_event(const struct tc_run *run, const struct tc_recipe *recipe,
			     const struct tc_matches *matches)
{
	uint64_t filled = 0;

	tc_vec_for(match, &matches->list)
		if (match->rule->role == TC_RULE_STAGE)
			filled |= UINT64_C(1) << match->rule->stage;
	/* A recipe lists events of many kernels, but one that was typed is meant to be there. */
	tc_vec_for(rule, &recipe->rules)
		if ((!recipe->text || rule->typed) && !recorded(run, rule->pattern))
			return rule->pattern;
	tc_vec_for(patterns, &recipe->needs) {
		size_t i = 0;

		while (i < patterns->count && !recorded(run, patterns->at[i]))
			i++;
		if (i == patterns->count)
			return patterns->at[0];
	}
	tc_vec_for(rule, &recipe->rules)
		if (rule->role == TC_RULE_STAGE && !(filled >> rule->stage & 1))
			return rule->pattern;
	return NULL;
}

static struct tc_error *lost_formats(const struct tc_run *run)
{
	return tc_fail(
		"%s has lost its tracepoint formats, as when perf is killed or the file is cut "
		"short.\nGive --formats-from FILE, with any recording of the same events from the "
		"same boot.",
		run->recording->path);
}

struct tc_error *tc_explain_missing_event(const struct tc_run *run, const struct tc_recipe *recipe,
					  const char *pattern)
{
	struct tc_nearest nearest = { .word = pattern };

	tc_vec_for(route, &run->routes) {
		if (route->type->format_missing)
			return lost_formats(run);
		tc_nearest_offer(&nearest, route->type->name);
	}
	if (!recipe->text) {
		struct tc_error *err =
			tc_fail("%s has no event '%s'", run->recording->path, pattern);

		return nearest.best
			       ? tc_nearest_hint(&nearest, "", err)
			       : tc_error_append(err, "; tracecat info lists those that it has");
	}
	TC_FREED char *command = tc_recipe_record_command(recipe);
	struct tc_error *err = tc_fail("%s cannot answer '%s': it has no %s", run->recording->path,
				       recipe->name, pattern);

	return command ? tc_error_append(err, "\nRecord with: %s", command) : err;
}

bool tc_misses_ends(const struct tc_run *run, const struct tc_recipe *recipe,
		    const struct tc_matches *matches)
{
	/* A task's own context-switch records stand in for what other tasks would have told. */
	return recipe->all_tasks && run->recording->some_tasks && !ends_by_switch_records(matches);
}

const char *tc_options_for_all_ends(const struct tc_recipe *recipe)
{
	tc_vec_for(rule, &recipe->rules)
		if (rule->stage && strcmp(rule->pattern, "perf:switch") == 0)
			return "--switch-events or -a";
	return "-a";
}

struct tc_error *tc_check_pairable(const struct tc_run *run, const struct tc_event_type *type)
{
	const struct tc_host *host = run->routes.at[type->index].host;

	for (size_t i = 0; host && tc_host_input(host, i); i++)
		TC_TRY(tc_check_pairable(run, tc_host_input(host, i)));
	if (type->format_missing && type->has & TC_HAS_PAYLOAD)
		return lost_formats(run);
	if (type->thinned)
		return tc_fail(
			"%s was thinned by a frequency or a period, so most of its hits are "
			"missing and cannot be paired.\nRecord every hit: leave out -F, -c and "
			"period=.",
			type->name);
	if (!(type->has & TC_HAS_TIME))
		return tc_fail("%s was recorded without times; record with -T", type->name);
	return NULL;
}
