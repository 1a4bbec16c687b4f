/* Recipe files: their grammar, and where they are found. */
#include "base/nearest.h"
#include "base/shell.h"
#include "base/text_file.h"
#include "recipe/recipe.h"

#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t\r\f\v"

static const struct builtin {
	const char *name;
	const unsigned char *text;
} builtins[] = {
#include "recipes.inc"
};

static struct tc_error *read_format(struct tc_recipe *recipe, const char *rest)
{
	char *end;

	if (strtol(rest, &end, 10) == TC_RECIPE_FORMAT && !*end)
		return NULL;
	return tc_fail("this tracecat reads recipes of format %d, not %s", TC_RECIPE_FORMAT, rest);
}

static struct tc_error *read_start(struct tc_recipe *recipe, const char *rest)
{
	if (recipe->stage_count > 1)
		return tc_fail("start lines come before then and end lines");
	return tc_recipe_add_rules(recipe, TC_RULE_STAGE, 0, rest);
}

static struct tc_error *read_else(struct tc_recipe *recipe, const char *rest)
{
	const size_t before = recipe->rules.count;

	if (!before)
		return tc_fail("else belongs after a line of events");
	const struct tc_rule previous = recipe->rules.at[before - 1];

	TC_TRY(tc_recipe_add_rules(recipe, previous.role, previous.stage, rest));
	for (size_t i = before; i < recipe->rules.count; i++) {
		recipe->rules.at[i].first_line = previous.first_line;
		recipe->rules.at[i].mark = previous.mark;
	}
	return NULL;
}

static struct tc_error *read_mark(struct tc_recipe *recipe, enum tc_rule_role role,
				  const char *rest)
{
	const size_t before = recipe->rules.count;
	const char *events = NULL;
	const char *name = tc_split_assignment(rest, &recipe->arena, &events);

	if (!name)
		return tc_fail("expected NAME = EVENTS");
	tc_vec_for(rule, &recipe->rules)
		if (rule->mark && strcmp(rule->mark, name) == 0)
			return tc_fail("'%s' is defined twice", name);
	TC_TRY(tc_recipe_add_rules(recipe, role, 0, events));
	for (size_t i = before; i < recipe->rules.count; i++)
		recipe->rules.at[i].mark = name;
	return NULL;
}

static struct tc_error *read_quorum(struct tc_recipe *recipe, const char *rest)
{
	TC_TRY(tc_parse_amount(rest, TC_KIND_COUNT, &recipe->policy.quorum));
	return recipe->policy.quorum > 0 ? NULL : tc_fail("'%s' is not a count above 0", rest);
}

static struct tc_error *read_needs(struct tc_recipe *recipe, const char *rest)
{
	tc_vec_push(&recipe->needs, tc_split(rest, ',', &recipe->arena));
	return NULL;
}

static struct tc_error *read_record(struct tc_recipe *recipe, const char *rest)
{
	char *words = tc_arena_format(&recipe->arena, "%s", rest);

	for (char *word; (word = strsep(&words, BLANKS));)
		if (*word)
			tc_vec_push(&recipe->record, word);
	return NULL;
}

static struct tc_error *read_limit(const char *rest, int64_t *limit_ns)
{
	*limit_ns = 0;
	if (strcmp(rest, "never") == 0)
		return NULL;
	TC_TRY(tc_parse_amount(rest, TC_KIND_DURATION, limit_ns));
	return *limit_ns > 0 ? NULL : tc_fail("'%s' is not a time above 0, or never", rest);
}

#define MEMBER(name) .offset = offsetof(struct tc_recipe, name)
#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

static const struct keyword {
	const char *name;
	enum {
		OWN,   /* `read` takes it */
		RULES, /* events, for `role` */
		MARK,  /* a name for them too */
		THEN,
		END,
		COMMENT,
		/* These set the member at `offset`. */
		TEXT,
		LIST,
		FLAG,
		CHOICE,
		LIMIT,
		KEY,
		TERMS,
		EXPRESSION,
		CONDITION, /* kept as text, by which observers ask for it */
	} takes;
	bool once, prose;
	size_t offset;
	const char *const *choices;
	enum tc_rule_role role;
	struct tc_error *(*read)(struct tc_recipe *recipe, const char *rest);
} keywords[] = {
	{ "format", OWN, true, .read = read_format },
	{ "name", TEXT, true, MEMBER(name) },
	{ "summary", TEXT, true, true, MEMBER(summary) },
	{ "about", COMMENT, .prose = true },
	{ "kind", FLAG, true, MEMBER(resource), CHOICES("latency", "resource") },
	{ "scope", FLAG, true, MEMBER(all_tasks), CHOICES("any", "all-tasks") },
	{ "record", .read = read_record },
	{ "kprobes", LIST, true, MEMBER(kprobes) },
	{ "unwind", LIST, true, MEMBER(unwind) },
	{ "needs", .read = read_needs },
	{ "start", .read = read_start },
	{ "then", THEN },
	{ "end", END },
	{ "cancel", RULES, .role = TC_RULE_CANCEL },
	{ "withdraw", RULES, .role = TC_RULE_WITHDRAW },
	{ "displace", RULES, .role = TC_RULE_DISPLACE },
	{ "shrink", RULES, .role = TC_RULE_SHRINK },
	{ "nested", RULES, .role = TC_RULE_NESTED },
	{ "count", MARK, .role = TC_RULE_COUNT },
	{ "note", MARK, .role = TC_RULE_NOTE },
	{ "else", .read = read_else },
	{ "set", .read = tc_recipe_add_set },
	{ "let", .read = tc_recipe_add_let },
	{ "key", KEY, true, MEMBER(key) },
	{ "dup", OWN, true, .read = tc_recipe_set_dup },
	{ "cycle", FLAG, true, MEMBER(cycle), CHOICES("no", "yes") },
	{ "by", TERMS, MEMBER(by) },
	{ "value", EXPRESSION, true, MEMBER(value) },
	{ "final", EXPRESSION, true, MEMBER(final) },
	{ "exempt", EXPRESSION, true, MEMBER(exempt) },
	{ "probes", CHOICE, true, MEMBER(probes), CHOICES("none", "functions", "allocators") },
	{ "measures", CHOICE, true, MEMBER(policy.measures),
	  CHOICES("other", "stall", "call", "off-cpu", "cpu-wait") },
	{ "tail", LIMIT, true, MEMBER(policy.tail_ns) },
	{ "hang", LIMIT, true, MEMBER(policy.hang_ns) },
	{ "byproduct", FLAG, true, MEMBER(policy.is_byproduct), CHOICES("no", "yes") },
	{ "quorum", OWN, true, .read = read_quorum },
	{ "idle", CONDITION, true, MEMBER(policy.idle) },
	{ "ignore", CONDITION, true, MEMBER(policy.ignore) },
};

struct parser {
	struct tc_recipe *recipe;
	bool has_end;
	bool seen[TC_COUNT_OF(keywords)];
};

static struct tc_error *read_argument(struct parser *parser, const struct keyword *keyword,
				      const char *rest)
{
	struct tc_recipe *recipe = parser->recipe;
	void *member = (char *)recipe + keyword->offset;
	const bool had_end = parser->has_end;
	int index;

	switch (keyword->takes) {
	case OWN:
		return keyword->read(recipe, rest);
	case RULES:
		return tc_recipe_add_rules(recipe, keyword->role, 0, rest);
	case MARK:
		return read_mark(recipe, keyword->role, rest);
	case THEN:
	case END:
		parser->has_end = keyword->takes == END;
		if (!recipe->stage_count || (had_end && !parser->has_end))
			return tc_fail("the order is start, then, end");
		return tc_recipe_add_rules(recipe, TC_RULE_STAGE, recipe->stage_count - had_end,
					   rest);
	case COMMENT:
		break;
	case TEXT:
		*(const char **)member = rest;
		break;
	case LIST:
		*(struct tc_texts *)member = tc_split(rest, ',', &recipe->arena);
		break;
	case FLAG:
		TC_TRY(tc_parse_choice(rest, keyword->choices, &index));
		*(bool *)member = index;
		break;
	case CHOICE:
		return tc_parse_choice(rest, keyword->choices, member);
	case LIMIT:
		return read_limit(rest, member);
	case KEY:
		return tc_parse_key(rest, &recipe->arena, member);
	case TERMS:
		return tc_parse_terms(rest, &recipe->arena, member);
	case EXPRESSION:
		return tc_parse(rest, TC_DIALECT_USER, &recipe->arena, member);
	case CONDITION:
		*(const char **)member = rest;
		return tc_parse(rest, TC_DIALECT_USER, &recipe->arena,
				&(const struct tc_node *){ NULL });
	}
	return NULL;
}

static struct tc_error *read_line(struct parser *parser, char *line)
{
	struct tc_arena *arena = &parser->recipe->arena;
	const char *name = (line += strspn(line, BLANKS));
	struct tc_nearest nearest = { .word = name };

	if (!*name || *name == '#')
		return NULL;
	strsep(&line, BLANKS);
	for (size_t i = 0; i < TC_COUNT_OF(keywords); i++) {
		const struct keyword *keyword = &keywords[i];

		if (strcasecmp(keyword->name, name) != 0)
			continue;
		const char *rest =
			tc_split(line ? line : "", keyword->prose ? 0 : '#', arena).at[0];

		if (keyword->once && parser->seen[i])
			return tc_fail("a second %s line", keyword->name);
		parser->seen[i] = true;
		if (!*rest && !keyword->prose)
			return tc_fail("nothing follows %s", keyword->name);
		return read_argument(parser, keyword, rest);
	}
	for (size_t i = 0; i < TC_COUNT_OF(keywords); i++)
		tc_nearest_offer(&nearest, keywords[i].name);
	return tc_nearest_hint(&nearest, "", tc_fail("'%.40s' is not a keyword", name));
}

bool tc_recipe_only_records(const struct tc_recipe *recipe)
{
	return recipe->record.count && !recipe->rules.count;
}

struct tc_error *tc_recipe_parse(const char *name, const char *text, struct tc_recipe **out)
{
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = tc_recipe_create(name);
	struct parser parser = { recipe };

	recipe->text = tc_arena_format(&recipe->arena, "%s", text);
	for (size_t number = 1; *text; number++) {
		const size_t length = strcspn(text, "\r\n");
		struct tc_error *err =
			read_line(&parser, tc_arena_copy(&recipe->arena, text, length));

		if (err)
			return tc_error_with_status(tc_error_context(err, "line %zu", number),
						    TC_EXIT_USAGE);
		text += length;
		text += *text == '\r';
		text += *text == '\n';
	}
	if (recipe->stage_count < 2U - recipe->cycle && !tc_recipe_only_records(recipe))
		return tc_fail_usage("a recipe needs a start line and an end line");
	*out = TC_TAKE(recipe);
	return NULL;
}

const char *tc_builtin_recipe_name(size_t index)
{
	return index < TC_COUNT_OF(builtins) ? builtins[index].name : NULL;
}

static const char *builtin_text(const char *name)
{
	for (size_t i = 0; i < TC_COUNT_OF(builtins); i++)
		if (strcmp(builtins[i].name, name) == 0)
			return (const char *)builtins[i].text;
	return NULL;
}

bool tc_recipe_is_builtin(const char *name)
{
	return builtin_text(name);
}

static struct tc_error *read_file(struct tc_recipe_source *source, struct tc_arena *arena)
{
	char *name = tc_arena_format(arena, "%s", basename(source->argument));
	char *extension = strrchr(name, '.');
	char *text = NULL;
	struct stat status;

	TC_TRY(tc_text_file_read(source->argument, "recipe", TC_RECIPE_MAX_BYTES, arena, &text));
	const bool is_pipe = stat(source->argument, &status) == 0 && !S_ISREG(status.st_mode);

	if (extension && extension != name)
		*extension = 0;
	/* The 63 of /dev/fd/63 is no name for a table. */
	source->name = is_pipe && !extension ? "recipe" : name;
	source->text = text;
	return NULL;
}

struct tc_error *tc_recipe_read(const char *name_or_path, struct tc_arena *arena,
				struct tc_recipe_source *source)
{
	struct tc_nearest nearest = { .word = name_or_path };

	*source =
		(struct tc_recipe_source){ name_or_path, name_or_path, builtin_text(name_or_path) };
	if (source->text)
		return NULL;
	if (strpbrk(name_or_path, "/.") || access(name_or_path, F_OK) == 0)
		return tc_error_context(read_file(source, arena), "%s", name_or_path);
	for (size_t i = 0; i < TC_COUNT_OF(builtins); i++)
		tc_nearest_offer(&nearest, builtins[i].name);
	return tc_nearest_hint(
		&nearest, "",
		tc_fail_usage("there is no recipe '%s' (see tracecat recipes)", name_or_path));
}

struct tc_error *tc_recipe_parse_source(const struct tc_recipe_source *source,
					struct tc_recipe **recipe)
{
	TC_TRY(tc_error_context(tc_recipe_parse(source->name, source->text, recipe), "%s",
				source->argument));
	(*recipe)->argument = tc_arena_format(&(*recipe)->arena, "%s", source->argument);
	return NULL;
}

struct tc_error *tc_recipe_load(const char *name_or_path, struct tc_recipe **recipe)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	struct tc_recipe_source source;

	TC_TRY(tc_recipe_read(name_or_path, &arena, &source));
	return tc_recipe_parse_source(&source, recipe);
}

char *tc_recipe_record_command(const struct tc_recipe *recipe)
{
	if (!recipe->record.count)
		return NULL;
	char *command = tc_format("perf record");

	tc_vec_for(word, &recipe->record)
		tc_append_word(&command, *word);
	return command;
}
