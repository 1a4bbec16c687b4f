#include "recipe/events.h"

#include "base/nearest.h"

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

void tc_catalog_add(struct tc_catalog *catalog, const struct tc_event_type *type)
{
	const uint64_t name = (uintptr_t)tc_pool_text(catalog->pool, type->name);

	if (!tc_map_get(&catalog->by_name, &name))
		tc_map_put(&catalog->by_name, &name, (void *)type);
	tc_vec_push(&catalog->types, type);
	tc_vec_push(&catalog->names, name);
}

const struct tc_event_type *tc_partner_type(const struct tc_catalog *catalog,
					    const struct tc_event_type *type, const char *from,
					    const char *to)
{
	if (!tc_ends_with(type->name, from))
		return NULL;
	const int kept = (int)(strlen(type->name) - strlen(from));
	const char *name = tc_pool_format(catalog->pool, "%.*s%s", kept, type->name, to);

	return tc_map_get(&catalog->by_name, &(uint64_t){ (uintptr_t)name });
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
static struct tc_event_type as_first_site(const struct tc_catalog *catalog,
					  const struct tc_event_type *type)
{
	struct tc_event_type first = *type;
	const char *number = strrchr(tc_short_name(type), '_');
	const bool returns = tc_type_field(type, "__probe_func");

	if (!number || !number[1] || number[1 + strspn(number + 1, "0123456789")] ||
	    !(returns || tc_type_field(type, "__probe_ip")))
		return first;
	if (!tc_partner_type(catalog, type, number, "") ||
	    tc_partner_type(catalog, type, "", TC_RETURN_SUFFIX))
		return first;
	first.name = tc_pool_format(catalog->pool, "%.*s%s", (int)(number - type->name), type->name,
				    returns ? TC_RETURN_SUFFIX : "");
	return first;
}

/* The stem, after the subsystem and its colon. */
static const char *stem_of(const struct tc_catalog *catalog, const struct tc_rule *rule,
			   const struct tc_event_type *type)
{
	const char *name = tc_short_name(type);
	const char *suffix = rule->stem_suffix ? rule->stem_suffix : TC_RETURN_SUFFIX;
	const size_t end = strlen(name) - (tc_ends_with(name, suffix) ? strlen(suffix) : 0);
	const size_t begin = TC_MIN(rule->stem_prefix ? strlen(rule->stem_prefix) : 0, end);

	if (rule->stem)
		return tc_pool_text(catalog->pool, rule->stem);
	return tc_pool_format(catalog->pool, "%.*s%.*s", (int)(name - type->name), type->name,
			      (int)(end - begin), name + begin);
}

/* As `perf record -F` and simpleperf leave a tracepoint: good for stacks, but not for pairs. */
static bool is_unusable(const struct tc_event_type *type)
{
	return type->source == TC_SOURCE_TRACEPOINT &&
	       (type->thinned || !(type->has & TC_HAS_PAYLOAD));
}

/* An event that was recorded twice over, or is named twice over, must not count twice. */
static bool is_fresh(const struct tc_catalog *catalog, struct tc_map *taken,
		     const struct tc_rule *rule, const struct tc_event_type *type)
{
	const uint64_t name = (uintptr_t)tc_pool_text(catalog->pool, type->name);
	const uint64_t in_rule[] = { name, (uintptr_t)rule };
	const uint64_t in_stage[] = { (uintptr_t)type, (uint64_t)rule->role << 32 | rule->stage };
	const bool whole =
		type->source == TC_SOURCE_TRACEPOINT && !type->filtered && !is_unusable(type);
	const bool plain = !rule->filter && !rule->key.count && !rule->mark;
	const bool again_in_rule = whole && tc_map_put(taken, in_rule, taken);
	const bool again_in_stage = plain && tc_map_put(taken, in_stage, taken);

	return !again_in_rule && !again_in_stage;
}

/* A sieve before is_named, since there may be thousands of rules and of types. */
struct sieve {
	const struct tc_catalog *catalog;
	const char *pattern;
	size_t prefix_bytes; /* with which a name must start */
	uint64_t name;	     /* from the pool, if only one can match; or 0 */
	size_t next;
};

static struct sieve sieve_for(const struct tc_catalog *catalog, const char *pattern, bool of_stems)
{
	struct sieve sieve = { catalog, pattern, strcspn(pattern, "*?[\\") };
	const char *underscore = memrchr(pattern, '_', sieve.prefix_bytes);

	/* as_first_site may change the end of a name. */
	if (of_stems && underscore)
		sieve.prefix_bytes = underscore - pattern;
	else if (!of_stems && !pattern[sieve.prefix_bytes] && strchr(pattern, ':'))
		sieve.name = (uintptr_t)tc_pool_text(catalog->pool, pattern);
	return sieve;
}

/* The next type that may match, or NULL. */
static const struct tc_event_type *sift(struct sieve *sieve)
{
	const struct tc_catalog *catalog = sieve->catalog;

	for (size_t i = sieve->next; i < catalog->types.count; i++) {
		const struct tc_event_type *type = catalog->types.at[i];

		if (sieve->name ? catalog->names.at[i] == sieve->name
				: strncmp(type->name, sieve->pattern, sieve->prefix_bytes) == 0 ||
					  strncmp(tc_short_name(type), sieve->pattern,
						  sieve->prefix_bytes) == 0) {
			sieve->next = i + 1;
			return type;
		}
	}
	return NULL;
}

static void match_rule(const struct tc_catalog *catalog, const struct tc_rule *rule,
		       struct tc_map *taken, struct tc_matches *out)
{
	struct sieve sieve = sieve_for(catalog, rule->pattern, rule->stem_prefix);

	for (const struct tc_event_type *type; (type = sift(&sieve));) {
		const struct tc_event_type named =
			rule->stem_prefix ? as_first_site(catalog, type) : *type;

		if (is_named(&named, rule->pattern) && is_fresh(catalog, taken, rule, type))
			tc_vec_push(
				&out->list,
				(struct tc_match){ rule, type, stem_of(catalog, rule, &named) });
	}
}

static void remove_dropped(struct tc_matches *matches)
{
	size_t kept = 0;

	tc_vec_for(match, &matches->list)
		if (!match->dropped)
			matches->list.at[kept++] = *match;
	matches->list.count = kept;
}

static void drop_lone_stems(struct tc_matches *matches)
{
	TC_DEFER(tc_map_deinit) struct tc_map present;
	uint64_t stages = 0;

	tc_map_init(&present, 2);
	tc_vec_for(match, &matches->list) {
		if (match->rule->role == TC_RULE_STAGE && match->rule->stem_prefix)
			tc_map_put(&present,
				   (uint64_t[]){ (uintptr_t)match->stem, match->rule->stage },
				   match);
		stages = TC_MAX(stages, match->rule->stage + 1);
	}
	tc_vec_for(match, &matches->list)
		for (uint64_t stage = 0; match->rule->stem_prefix && stage < stages; stage++)
			match->dropped |= !tc_map_get(
				&present, (uint64_t[]){ (uintptr_t)match->stem, stage });
	remove_dropped(matches);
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
	size_t dropped = 0;

	tc_vec_for(match, &matches->list) {
		if (!is_unusable(match->type))
			continue;
		if (!tc_vec_any(other, &matches->list, stands_in(other, match)) ||
		    ++dropped > MAX_DROPPED)
			return;
	}
	tc_vec_for(match, &matches->list)
		match->dropped = is_unusable(match->type);
	remove_dropped(matches);
}

static bool ends_by_switch_records(const struct tc_matches *matches)
{
	return tc_vec_any(match, &matches->list,
			  match->rule->stage && match->type->source == TC_SOURCE_RECORD);
}

/*
 * The tasks that are followed also wake others, whose runs are seen only now and then. Those have
 * no switch records, so they stay unpaired if the records are the only ends.
 */
static void drop_ends_of_unfollowed_tasks(struct tc_matches *matches)
{
	const bool starts_at_wakeups = tc_vec_any(
		match, &matches->list, !match->rule->stage && tc_type_is_wakeup(match->type));

	if (!starts_at_wakeups || !ends_by_switch_records(matches))
		return;
	tc_vec_for(match, &matches->list)
		match->dropped = match->rule->role == TC_RULE_STAGE && match->rule->stage &&
				 strcmp(match->type->name, "sched:sched_switch") == 0;
	remove_dropped(matches);
}

/* An else line counts only if the lines before it matched nothing. */
static void drop_unused_fallbacks(const struct tc_recipe *recipe, struct tc_matches *matches)
{
	TC_FREED uint32_t *chosen = tc_alloc(recipe->line_count + 1, sizeof *chosen);

	tc_vec_for(match, &matches->list) {
		const struct tc_rule *rule = match->rule;

		if (!chosen[rule->first_line])
			chosen[rule->first_line] = rule->line;
		match->dropped = chosen[rule->first_line] != rule->line;
	}
	remove_dropped(matches);
}

/* A stem keeps its subsystem only to tell it from the same stem in another, or another binary. */
static void shorten_stems(struct tc_pool *pool, struct tc_matches *matches)
{
	TC_DEFER(tc_map_deinit) struct tc_map owners;

	tc_map_init(&owners, 1);
	tc_vec_for(match, &matches->list) {
		const uint64_t stem = (uintptr_t)tc_pool_text(pool, after_colon(match->stem));
		const char *owner = tc_map_get(&owners, &stem);

		if (match->rule->stem_prefix)
			tc_map_put(&owners, &stem,
				   (void *)(!owner || owner == match->stem ? match->stem : ""));
	}
	tc_vec_for(match, &matches->list) {
		const char *stem = tc_pool_text(pool, after_colon(match->stem));

		if (!match->rule->stem &&
		    (!match->rule->stem_prefix ||
		     tc_map_get(&owners, &(uint64_t){ (uintptr_t)stem }) == match->stem))
			match->stem = stem;
	}
}

void tc_match_events(const struct tc_catalog *catalog, const struct tc_recipe *recipe,
		     struct tc_matches *matches)
{
	TC_DEFER(tc_map_deinit) struct tc_map taken;

	tc_map_init(&taken, 2);
	*matches = (struct tc_matches){ 0 };
	tc_vec_for(rule, &recipe->rules)
		match_rule(catalog, rule, &taken, matches);
	drop_lone_stems(matches);
	if (recipe->text)
		drop_unusable(matches);
	drop_unused_fallbacks(recipe, matches);
	if (recipe->all_tasks && catalog->recording->some_tasks)
		drop_ends_of_unfollowed_tasks(matches);
	shorten_stems(catalog->pool, matches);
}

static bool recorded(const struct tc_catalog *catalog, const char *pattern)
{
	struct sieve sieve = sieve_for(catalog, pattern, false);

	for (const struct tc_event_type *type; (type = sift(&sieve));)
		if (is_named(type, pattern))
			return true;
	return false;
}

const char *tc_missing_event(const struct tc_catalog *catalog, const struct tc_recipe *recipe,
			     const struct tc_matches *matches)
{
	uint64_t filled = 0;

	tc_vec_for(match, &matches->list)
		if (match->rule->role == TC_RULE_STAGE)
			filled |= UINT64_C(1) << match->rule->stage;
	/* A recipe lists events of many kernels, but one that was typed is meant to be there. */
	tc_vec_for(rule, &recipe->rules)
		if ((!recipe->text || rule->typed) && !recorded(catalog, rule->pattern))
			return rule->pattern;
	tc_vec_for(patterns, &recipe->needs) {
		size_t i = 0;

		while (i < patterns->count && !recorded(catalog, patterns->at[i]))
			i++;
		if (i == patterns->count)
			return patterns->at[0];
	}
	tc_vec_for(rule, &recipe->rules)
		if (rule->role == TC_RULE_STAGE && !(filled >> rule->stage & 1))
			return rule->pattern;
	return NULL;
}

static struct tc_error *lost_formats(const struct tc_recording *recording)
{
	return tc_fail(
		"%s has lost its tracepoint formats, as when perf is killed or the file is cut "
		"short.\nGive --formats-from FILE, with any recording of the same events from the "
		"same boot.",
		recording->path);
}

struct tc_error *tc_explain_missing_event(const struct tc_catalog *catalog,
					  const struct tc_recipe *recipe, const char *pattern)
{
	struct tc_nearest nearest = { .word = pattern };

	tc_vec_for(type, &catalog->types) {
		if ((*type)->format_missing)
			return lost_formats(catalog->recording);
		tc_nearest_offer(&nearest, (*type)->name);
	}
	if (!recipe->text) {
		struct tc_error *err =
			tc_fail("%s has no event '%s'", catalog->recording->path, pattern);

		return nearest.best
			       ? tc_nearest_hint(&nearest, "", err)
			       : tc_error_append(err, "; tracecat info lists those that it has");
	}
	TC_FREED char *command = tc_recipe_record_command(recipe);
	struct tc_error *err = tc_fail("%s cannot answer '%s': it has no %s",
				       catalog->recording->path, recipe->name, pattern);

	return command ? tc_error_append(err, "\nRecord with: %s", command) : err;
}

bool tc_misses_ends(const struct tc_recording *recording, const struct tc_recipe *recipe,
		    const struct tc_matches *matches)
{
	/* A task's own context-switch records stand in for what other tasks would have told. */
	return recipe->all_tasks && recording->some_tasks && !ends_by_switch_records(matches);
}

const char *tc_options_for_all_ends(const struct tc_recipe *recipe)
{
	tc_vec_for(rule, &recipe->rules)
		if (rule->stage && strcmp(rule->pattern, "perf:switch") == 0)
			return "--switch-events or -a";
	return "-a";
}

struct tc_error *tc_check_pairable(const struct tc_recording *recording,
				   const struct tc_event_type *type)
{
	if (type->format_missing && type->has & TC_HAS_PAYLOAD)
		return lost_formats(recording);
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
