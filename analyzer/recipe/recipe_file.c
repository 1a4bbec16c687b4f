/* Recipe files: their grammar, and where they are found. */
#include "base/nearest.h"
#include "base/shell.h"
#include "recipe/recipe.h"

#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\f\v"

static const struct builtin {
	const char *name;
	const unsigned char *text;
} builtins[] = {
#include "recipes.inc"
};

struct parser {
	struct tc_recipe *recipe;
	const char *stage_keyword; /* of the stage being written */
};

static struct tc_error *read_format(struct parser *parser, const char *rest)
{
	char *end;

	if (strtol(rest, &end, 10) == TC_RECIPE_FORMAT && !*end)
		return NULL;
	return tc_fail("this tracecat reads recipes of format %d, not %s", TC_RECIPE_FORMAT, rest);
}

static struct tc_error *read_name(struct parser *parser, const char *rest)
{
	parser->recipe->name = rest;
	return NULL;
}

static struct tc_error *read_summary(struct parser *parser, const char *rest)
{
	parser->recipe->summary = rest;
	return NULL;
}

static struct tc_error *read_about(struct parser *parser, const char *rest)
{
	struct tc_recipe *recipe = parser->recipe;

	if (recipe->about && strlen(recipe->about) > 4096)
		return tc_fail("the about lines are longer than 4 KiB");
	recipe->about =
		tc_arena_format(&recipe->arena, "%s%s\n", recipe->about ? recipe->about : "", rest);
	return NULL;
}

static struct tc_error *read_either(const char *rest, const char *no, const char *yes, bool *flag)
{
	int index;

	*flag = strcmp(rest, yes) == 0;
	return tc_parse_choice(rest, (const char *[]){ no, yes, NULL }, &index);
}

static struct tc_error *read_kind(struct parser *parser, const char *rest)
{
	return read_either(rest, "latency", "resource", &parser->recipe->resource);
}

static struct tc_error *read_scope(struct parser *parser, const char *rest)
{
	return read_either(rest, "any", "all-tasks", &parser->recipe->all_tasks);
}

static struct tc_error *read_cycle(struct parser *parser, const char *rest)
{
	return read_either(rest, "no", "yes", &parser->recipe->cycle);
}

static struct tc_error *read_start(struct parser *parser, const char *rest)
{
	if (parser->recipe->stage_count > 1)
		return tc_fail("start lines come before then and end lines");
	return tc_recipe_add_rules(parser->recipe, TC_RULE_STAGE, 0, rest);
}

static struct tc_error *read_later_stage(struct parser *parser, const char *keyword,
					 const char *rest)
{
	struct tc_recipe *recipe = parser->recipe;
	const bool ended = parser->stage_keyword && *parser->stage_keyword == 'e';

	if (!recipe->stage_count || (ended && *keyword != 'e'))
		return tc_fail("the order is start, then, end");
	parser->stage_keyword = keyword;
	return tc_recipe_add_rules(recipe, TC_RULE_STAGE, recipe->stage_count - ended, rest);
}

static struct tc_error *read_then(struct parser *parser, const char *rest)
{
	return read_later_stage(parser, "then", rest);
}

static struct tc_error *read_end(struct parser *parser, const char *rest)
{
	return read_later_stage(parser, "end", rest);
}

static struct tc_error *read_else(struct parser *parser, const char *rest)
{
	struct tc_recipe *recipe = parser->recipe;
	const size_t before = recipe->rules.count;

	if (!before)
		return tc_fail("else belongs after a line of events");
	const struct tc_rule previous = recipe->rules.at[before - 1];

	TC_TRY(tc_recipe_add_rules(recipe, previous.role, previous.stage, rest));
	for (size_t i = before; i < recipe->rules.count; i++)
		recipe->rules.at[i].first_line = previous.first_line;
	return NULL;
}

static struct tc_error *read_set(struct parser *parser, const char *rest)
{
	return tc_recipe_add_set(parser->recipe, rest);
}

static struct tc_error *read_let(struct parser *parser, const char *rest)
{
	return tc_recipe_add_let(parser->recipe, rest);
}

static struct tc_error *read_key(struct parser *parser, const char *rest)
{
	return tc_parse_key(rest, &parser->recipe->arena, &parser->recipe->key);
}

static struct tc_error *read_by(struct parser *parser, const char *rest)
{
	return tc_parse_terms(rest, &parser->recipe->arena, &parser->recipe->by);
}

static struct tc_error *read_dup(struct parser *parser, const char *rest)
{
	return tc_recipe_set_dup(parser->recipe, rest);
}

static struct tc_error *read_value(struct parser *parser, const char *rest)
{
	return tc_parse(rest, TC_DIALECT_USER, &parser->recipe->arena, &parser->recipe->value);
}

static struct tc_error *read_final(struct parser *parser, const char *rest)
{
	return tc_parse(rest, TC_DIALECT_USER, &parser->recipe->arena, &parser->recipe->final);
}

static struct tc_error *read_exempt(struct parser *parser, const char *rest)
{
	return tc_parse(rest, TC_DIALECT_USER, &parser->recipe->arena, &parser->recipe->exempt);
}

static struct tc_error *read_needs(struct parser *parser, const char *rest)
{
	tc_vec_push(&parser->recipe->needs, tc_split(rest, ',', &parser->recipe->arena));
	return NULL;
}

static struct tc_error *read_record(struct parser *parser, const char *rest)
{
	char *words = tc_arena_format(&parser->recipe->arena, "%s", rest);

	for (char *word; (word = strsep(&words, BLANKS));)
		if (*word)
			tc_vec_push(&parser->recipe->record, word);
	return NULL;
}

static struct tc_error *read_probes(struct parser *parser, const char *rest)
{
	static const char *const sets[] = { "none", "functions", "allocators", NULL };
	int index;

	TC_TRY(tc_parse_choice(rest, sets, &index));
	parser->recipe->probes = index;
	return NULL;
}

static struct tc_error *read_measures(struct parser *parser, const char *rest)
{
	static const char *const measures[] = { "other",   "stall",    "call",
						"off-cpu", "cpu-wait", NULL };
	int index;

	TC_TRY(tc_parse_choice(rest, measures, &index));
	parser->recipe->policy.measures = index;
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

static struct tc_error *read_tail(struct parser *parser, const char *rest)
{
	return read_limit(rest, &parser->recipe->policy.tail_ns);
}

static struct tc_error *read_hang(struct parser *parser, const char *rest)
{
	return read_limit(rest, &parser->recipe->policy.hang_ns);
}

/* Observers ask for it by its text, so it is parsed here only for its errors. */
static struct tc_error *read_condition(struct parser *parser, const char *rest, const char **text)
{
	const struct tc_node *unused;

	*text = rest;
	return tc_parse(rest, TC_DIALECT_USER, &parser->recipe->arena, &unused);
}

static struct tc_error *read_idle(struct parser *parser, const char *rest)
{
	return read_condition(parser, rest, &parser->recipe->policy.idle);
}

static struct tc_error *read_ignore(struct parser *parser, const char *rest)
{
	return read_condition(parser, rest, &parser->recipe->policy.ignore);
}

static const struct keyword {
	const char *name;
	struct tc_error *(*read)(struct parser *parser, const char *rest);
	bool once, prose;
	enum tc_rule_role role; /* without `read`, the line lists events for this */
} keywords[] = {
	{ "format", read_format, true },
	{ "name", read_name, true },
	{ "summary", read_summary, true, true },
	{ "about", read_about, false, true },
	{ "kind", read_kind, true },
	{ "scope", read_scope, true },
	{ "record", read_record },
	{ "needs", read_needs },
	{ "start", read_start },
	{ "then", read_then },
	{ "end", read_end },
	{ "cancel", .role = TC_RULE_CANCEL },
	{ "withdraw", .role = TC_RULE_WITHDRAW },
	{ "displace", .role = TC_RULE_DISPLACE },
	{ "shrink", .role = TC_RULE_SHRINK },
	{ "nested", .role = TC_RULE_NESTED },
	{ "else", read_else },
	{ "set", read_set },
	{ "let", read_let },
	{ "key", read_key, true },
	{ "dup", read_dup, true },
	{ "cycle", read_cycle, true },
	{ "by", read_by },
	{ "value", read_value, true },
	{ "final", read_final, true },
	{ "exempt", read_exempt, true },
	{ "probes", read_probes, true },
	{ "measures", read_measures, true },
	{ "tail", read_tail, true },
	{ "hang", read_hang, true },
	{ "idle", read_idle, true },
	{ "ignore", read_ignore, true },
};

static struct tc_error *read_line(struct parser *parser, char *line, bool seen[])
{
	struct tc_arena *arena = &parser->recipe->arena;
	const char *name = (line += strspn(line, BLANKS));
	struct tc_nearest nearest = { .word = name };

	if (!*name || *name == '#')
		return NULL;
	strsep(&line, BLANKS);
	for (size_t i = 0; i < TC_COUNT_OF(keywords); i++) {
		const struct keyword *keyword = &keywords[i];

		tc_nearest_offer(&nearest, keyword->name);
		if (strcasecmp(keyword->name, name) != 0)
			continue;
		const char *rest =
			tc_split(line ? line : "", keyword->prose ? 0 : '#', arena).at[0];

		if (keyword->once && seen[i])
			return tc_fail("a second %s line", keyword->name);
		seen[i] = true;
		if (!*rest && !keyword->prose)
			return tc_fail("nothing follows %s", keyword->name);
		return keyword->read ? keyword->read(parser, rest)
				     : tc_recipe_add_rules(parser->recipe, keyword->role, 0, rest);
	}
	return tc_nearest_hint(&nearest, "", tc_fail("'%.40s' is not a keyword", name));
}

struct tc_error *tc_recipe_parse(const char *name, const char *text, struct tc_recipe **out)
{
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = tc_recipe_create(name);
	struct parser parser = { recipe };
	bool seen[TC_COUNT_OF(keywords)] = { 0 };

	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	recipe->text = tc_arena_format(&recipe->arena, "%s", text);
	for (size_t number = 1; *text; number++) {
		const size_t length = strcspn(text, "\r\n");
		struct tc_error *err =
			read_line(&parser, tc_arena_copy(&recipe->arena, text, length), seen);

		if (err)
			return tc_error_with_status(tc_error_context(err, "line %zu", number),
						    TC_EXIT_USAGE);
		text += length;
		text += *text == '\r';
		text += *text == '\n';
	}
	if (recipe->stage_count < 2U - recipe->cycle)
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
	TC_FREED char *text = tc_alloc(TC_RECIPE_MAX_BYTES + 2, 1);
	char *name = tc_arena_format(arena, "%s", basename(source->argument));
	char *extension = strrchr(name, '.');
	FILE *file = fopen(source->argument, "re");

	if (!file)
		return tc_fail("%m");
	const size_t size_bytes = fread(text, 1, TC_RECIPE_MAX_BYTES + 1, file);
	struct tc_error *err = ferror(file) ? tc_fail("%m") : NULL;
	const bool is_pipe = ftell(file) < 0;

	fclose(file);
	TC_TRY(err);
	if (size_bytes > TC_RECIPE_MAX_BYTES)
		return tc_fail_usage("a recipe file has at most %d bytes", TC_RECIPE_MAX_BYTES);
	if (strlen(text) != size_bytes)
		return tc_fail_usage("not UTF-8 text: it has NUL bytes, as UTF-16 does");
	if (extension && extension != name)
		*extension = 0;
	/* The 63 of /dev/fd/63 is no name for a table. */
	source->name = is_pipe && !extension ? "recipe" : name;
	source->text = tc_arena_copy(arena, text, size_bytes);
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
