/* Building a recipe from the pieces that options and recipe files share. */
#include "base/nearest.h"
#include "base/shell.h"
#include "recipe/recipe.h"

/* About one time slice: any operation may wait that long on a busy machine. */
#define DEFAULT_TAIL_NS 5000000

struct tc_recipe *tc_recipe_create(const char *name)
{
	struct tc_recipe *recipe = tc_alloc(1, sizeof *recipe);

	recipe->name = tc_arena_format(&recipe->arena, "%s", name);
	recipe->summary = "";
	recipe->policy.tail_ns = DEFAULT_TAIL_NS;
	return recipe;
}

void tc_recipe_destroy(struct tc_recipe *recipe)
{
	if (!recipe)
		return;
	free(recipe->rules.at);
	free(recipe->needs.at);
	free(recipe->record.at);
	tc_arena_deinit(&recipe->arena);
	free(recipe);
}

const struct tc_node *tc_terms_find(struct tc_terms terms, const char *name)
{
	for (size_t i = 0; i < terms.count; i++)
		if (strcmp(terms.at[i].name, name) == 0)
			return terms.at[i].value;
	return NULL;
}

void tc_terms_add(struct tc_terms *terms, struct tc_term term, struct tc_arena *arena)
{
	struct tc_term *longer = tc_arena_alloc(arena, (terms->count + 1) * sizeof term);

	for (size_t i = 0; i < terms->count; i++)
		longer[i] = terms->at[i];
	longer[terms->count++] = term;
	terms->at = longer;
}

static struct tc_error *add_term(const char *name, const char *text, struct tc_arena *arena,
				 struct tc_terms *terms)
{
	struct tc_term term = { name };

	if (terms->count == TC_MAX_TERMS)
		return tc_fail_usage("more than %d expressions in one list", TC_MAX_TERMS);
	TC_TRY(tc_parse(text, TC_DIALECT_USER, arena, &term.value));
	tc_terms_add(terms, term, arena);
	return NULL;
}

/* The items of "a,b", which may stand in one pair of parentheses. */
static struct tc_texts split_tuple(const char *text, struct tc_arena *arena)
{
	const struct tc_texts items = tc_split(text, ',', arena);

	if (items.count > 1 || *items.at[0] != '(')
		return items;
	const struct tc_texts inside = tc_split(items.at[0] + 1, ')', arena);

	return inside.count == 2 && !*inside.at[1] ? tc_split(inside.at[0], ',', arena) : items;
}

struct tc_error *tc_parse_key(const char *text, struct tc_arena *arena, struct tc_terms *key)
{
	const struct tc_texts parts = split_tuple(text, arena);

	if (parts.count > TC_KEY_PARTS)
		return tc_fail_usage("a key has at most %d parts", TC_KEY_PARTS);
	*key = (struct tc_terms){ 0 };
	for (size_t i = 0; i < parts.count; i++)
		TC_TRY(add_term(parts.at[i], parts.at[i], arena, key));
	return NULL;
}

struct tc_error *tc_parse_terms(const char *text, struct tc_arena *arena, struct tc_terms *terms)
{
	const struct tc_texts items = split_tuple(text, arena);

	for (size_t i = 0; i < items.count; i++) {
		const char *value = items.at[i];
		const char *name = tc_split_assignment(items.at[i], arena, &value);

		if (!tc_terms_find(*terms, name ? name : value))
			TC_TRY(add_term(name ? name : value, value, arena, terms));
	}
	return NULL;
}

static struct tc_error *add_filter(struct tc_rule *rule, const char *text, struct tc_arena *arena)
{
	const struct tc_node *both[2] = { rule->filter };

	TC_TRY(tc_parse(text, TC_DIALECT_USER, arena, &both[1]));
	rule->filter = !both[0] ? both[1]
				: tc_node_create(arena,
						 (struct tc_node){ .type = TC_NODE_BINARY,
								   .operation = TC_AND },
						 both, 2);
	return tc_node_check_limits(rule->filter, TC_DIALECT_USER);
}

static struct tc_error *add_part(struct tc_rule *rule, const char *part, struct tc_arena *arena)
{
	static const char *const names[] = {
		"key", "nextkey", "size", "match", "alias", "orphans"
	};
	const char *value = NULL;
	const char *name = tc_split_assignment(part, arena, &value);
	struct tc_nearest nearest = { .word = name };

	if (!name)
		return *part ? add_filter(rule, part, arena) : NULL;
	if (strcmp(name, "key") == 0)
		return tc_parse_key(value, arena, &rule->key);
	if (strcmp(name, "nextkey") == 0)
		return tc_parse_key(value, arena, &rule->next_key);
	if (strcmp(name, "size") == 0)
		return tc_parse(value, TC_DIALECT_USER, arena, &rule->size);
	if (strcmp(name, "match") == 0)
		return tc_parse(value, TC_DIALECT_USER, arena, &rule->match);
	if (strcmp(name, "alias") == 0) {
		rule->alias = value;
		return NULL;
	}
	if (strcmp(name, "orphans") == 0) {
		rule->ignores_orphans = true;
		return strcmp(value, "ignore") ? tc_fail_usage("orphans= takes only ignore") : NULL;
	}
	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		tc_nearest_offer(&nearest, names[i]);
	return tc_nearest_hint(
		&nearest, "",
		tc_fail_usage("'%s=' is not part of an event (a filter compares with ==)", name));
}

static struct tc_error *set_pattern(struct tc_rule *rule, const char *name, struct tc_arena *arena)
{
	const size_t length = strlen(name);

	/* Quotes protect the slashes and commas in a name such as cpu/mem-loads,ldlat=30/. */
	if (length >= 2 && strchr("\"'", *name) && name[length - 1] == *name)
		name = tc_arena_copy(arena, name + 1, length - 2);
	if (!*name)
		return tc_fail_usage("an event's name is missing");
	char *pattern = tc_arena_format(arena, "%s", name);
	char *stem = strchr(pattern, '%');
	const char *colon = strchr(pattern, ':');
	const char *prefix = colon ? colon + 1 : pattern;

	rule->pattern = pattern;
	if (!stem)
		return NULL;
	if (stem < prefix || strpbrk(prefix, "*?[") || strchr(stem + 1, '%'))
		return tc_fail_usage("in '%s', %% must be the only wildcard after the colon", name);
	rule->stem_prefix = tc_arena_copy(arena, prefix, (size_t)(stem - prefix));
	rule->stem_suffix = stem + 1;
	*stem = '*';
	return NULL;
}

struct tc_error *tc_recipe_add_rules(struct tc_recipe *recipe, enum tc_rule_role role,
				     uint32_t stage, const char *alternatives)
{
	struct tc_arena *arena = &recipe->arena;
	const struct tc_texts events = tc_split(alternatives, ',', arena);
	const uint32_t line = ++recipe->line_count;

	if (stage >= TC_MAX_STAGES || recipe->rules.count + events.count > TC_MAX_RULES)
		return tc_fail_usage("more than %d stages or %d events", TC_MAX_STAGES,
				     TC_MAX_RULES);
	if (role == TC_RULE_STAGE)
		recipe->stage_count = TC_MAX(recipe->stage_count, stage + 1);
	for (size_t i = 0; i < events.count; i++) {
		const struct tc_texts parts = tc_split(events.at[i], '/', arena);
		struct tc_rule rule = { .role = role,
					.stage = stage,
					.line = line,
					.first_line = line,
					.sets = recipe->sets };

		if (i + 1 < events.count && parts.count > 1 && *parts.at[parts.count - 1])
			return tc_fail_usage("a comma in '%s' starts another event: write a key of "
					     "several parts as key=(a,b), and end the event with /",
					     alternatives);
		TC_TRY(set_pattern(&rule, parts.at[0], arena));
		for (size_t part = 1; part < parts.count; part++)
			TC_TRY(tc_error_context(add_part(&rule, parts.at[part], arena), "%s",
						parts.at[0]));
		tc_vec_push(&recipe->rules, rule);
	}
	return NULL;
}

struct tc_error *tc_recipe_add_filter(struct tc_recipe *recipe, const char *filter)
{
	tc_vec_for(rule, &recipe->rules)
		if (rule->line == recipe->line_count)
			TC_TRY(add_filter(rule, filter, &recipe->arena));
	return NULL;
}

static struct tc_error *add_named(const char *assignment, struct tc_arena *arena,
				  struct tc_terms *terms)
{
	const char *value = NULL;
	const char *name = tc_split_assignment(assignment, arena, &value);

	if (!name)
		return tc_fail_usage("expected NAME = EXPRESSION");
	if (tc_terms_find(*terms, name))
		return tc_fail_usage("'%s' is defined twice", name);
	struct tc_terms longer = *terms;

	TC_TRY(add_term(name, value, arena, &longer));
	struct tc_term term = longer.at[terms->count];

	/* It sees only the names before it, so none can refer to itself. */
	TC_TRY(tc_recipe_expand(&(struct tc_recipe){ .lets = *terms }, term.value, arena,
				&term.value));
	tc_terms_add(terms, term, arena);
	return NULL;
}

struct tc_error *tc_recipe_add_set(struct tc_recipe *recipe, const char *assignment)
{
	if (!recipe->rules.count)
		return add_named(assignment, &recipe->arena, &recipe->sets);
	struct tc_terms sets = recipe->rules.at[recipe->rules.count - 1].sets;

	TC_TRY(add_named(assignment, &recipe->arena, &sets));
	tc_vec_for(rule, &recipe->rules)
		if (rule->line == recipe->line_count)
			rule->sets = sets;
	return NULL;
}

struct tc_error *tc_recipe_add_let(struct tc_recipe *recipe, const char *assignment)
{
	return add_named(assignment, &recipe->arena, &recipe->lets);
}

static struct tc_error *expand_subject(const struct tc_node *node, struct tc_arena *arena,
				       const struct tc_node **out)
{
	if (strcmp(node->text, "cgroup") == 0)
		return tc_parse(node->text, TC_DIALECT_USER, arena, out);
	if (tc_glob_matches("@(tid|pid|cpu|comm)", node->text))
		return tc_parse(tc_arena_format(arena, "_%s", node->text), TC_DIALECT_USER, arena,
				out);
	return tc_fail_usage("a subject has tid, pid, cpu, comm and cgroup, but no '%s'",
			     node->text);
}

struct tc_error *tc_recipe_expand(const struct tc_recipe *recipe, const struct tc_node *node,
				  struct tc_arena *arena, const struct tc_node **out)
{
	if (node->type == TC_NODE_NAME &&
	    (node->side == TC_SIDE_BARE || node->side == TC_SIDE_SUBJECT)) {
		const struct tc_node *tid = tc_terms_find(recipe->lets, "tid");

		*out = tc_terms_find(recipe->lets, node->text);
		if (!*out && tid && strcmp(node->text, "cgroup") == 0)
			*out = tc_node_cgroup_of(tid, arena);
		if (*out)
			return NULL;
		if (node->side == TC_SIDE_SUBJECT)
			return expand_subject(node, arena, out);
	}
	TC_FREED const struct tc_node **operands = tc_alloc(node->operand_count, sizeof *operands);

	for (uint32_t i = 0; i < node->operand_count; i++)
		TC_TRY(tc_recipe_expand(recipe, node->operands[i], arena, &operands[i]));
	*out = tc_node_create(arena, *node, operands, node->operand_count);
	return tc_node_check_limits(*out, TC_DIALECT_USER);
}

struct tc_error *tc_parse_choice(const char *word, const char *const *choices, int *index)
{
	struct tc_nearest nearest = { .word = word };
	TC_FREED char *list = NULL;

	for (*index = 0; choices[*index]; ++*index) {
		if (strcmp(word, choices[*index]) == 0)
			return NULL;
		tc_nearest_offer(&nearest, choices[*index]);
		tc_append(&list, "%s%s",
			  !list			? ""
			  : choices[*index + 1] ? ", "
						: " or ",
			  choices[*index]);
	}
	return tc_nearest_hint(&nearest, "", tc_fail_usage("'%s' is not %s", word, list));
}

const char *const tc_dup_names[] = { "last", "first", "alternate", "queue", "stack", NULL };

struct tc_error *tc_recipe_set_dup(struct tc_recipe *recipe, const char *policy)
{
	int index;

	TC_TRY(tc_parse_choice(policy, tc_dup_names, &index));
	recipe->dup = TC_DUP_LAST + index;
	return NULL;
}

char *tc_recipe_arguments(const struct tc_recipe *recipe)
{
	if (recipe->text)
		return tc_format("-r %s", recipe->name);
	char *arguments = tc_alloc(1, 1);

	tc_vec_for(rule, &recipe->rules)
		tc_append_option(&arguments, rule->role == TC_RULE_STAGE ? "-e" : "--cancel",
				 rule->pattern);
	return arguments;
}
