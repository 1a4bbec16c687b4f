/*
 * tracecat complete LINE: what can follow a command line, for the scripts in completion/.
 *
 * The first line of output is "files", "command", or "words STEM". The last is followed by a line
 * for each word that begins with STEM, the end of LINE, with a tab before its description.
 */
#include "cli/commands.h"
#include "expr/compile.h"
#include "perfdata/trace.h"
#include "recipe/recipe.h"

#include <ctype.h>
#include <sys/stat.h>

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct typed_line {
	struct tc_arena arena;
	TC_VEC(const char *) words; /* without their quotes; the last is being typed */
	const struct tc_command *command;
	const char *stem;
	TC_VEC(const char *) offered;
};

static void line_deinit(struct typed_line *line)
{
	free(line->words.at);
	free(line->offered.at);
	tc_arena_deinit(&line->arena);
}

/* As a shell would, but a quote may be open and nothing is expanded. */
static void split_words(struct typed_line *line, const char *text)
{
	char *word = tc_arena_alloc(&line->arena, strlen(text) + 1), *end = word;
	char quote = 0;

	for (; *text; text++) {
		if (*text == '\\' && quote != '\'' && text[1]) {
			*end++ = *++text;
		} else if (quote ? *text == quote : *text == '\'' || *text == '"') {
			quote = quote ? 0 : *text;
		} else if (quote || !isspace((unsigned char)*text)) {
			*end++ = *text;
		} else if (end > word) {
			tc_vec_push(&line->words, word);
			word = ++end;
		}
	}
	tc_vec_push(&line->words, word);
}

static void begin_words(struct typed_line *line, const char *stem)
{
	line->stem = stem;
	printf("words %.*s\n", (int)strcspn(stem, "\n"), stem);
}

/* A recording can name its events anything. What a shell or a terminal would act on is left out. */
static void offer(struct typed_line *line, const char *word, const char *description)
{
	if (word[strspn(word, NAME_LETTERS "-+:,./@%=")] || !tc_starts_with(word, line->stem) ||
	    tc_vec_any(earlier, &line->offered, !strcmp(*earlier, word)))
		return;
	tc_vec_push(&line->offered, tc_arena_format(&line->arena, "%s", word));
	printf("%s\t%s\n", word, description);
}

/* The option whose value is word `index`, or is in it. Sets the value. */
static const struct tc_option *option_of_value(const struct typed_line *line, size_t index,
					       const char **value)
{
	const char *word = line->words.at[index], *before = line->words.at[index - 1];

	tc_options_for(option, line->command) {
		size_t length = strlen(option->name);
		bool separate = !tc_option_value_is_optional(option);

		if (option->type == TC_OPTION_FLAG)
			continue;
		*value = word;
		if (separate && before[0] == '-' &&
		    (before[1] == '-' ? !strcmp(before + 2, option->name)
				      : before[1] && before[1] == option->letter && !before[2]))
			return option;
		if (tc_starts_with(word, "--") && !strncmp(word + 2, option->name, length) &&
		    word[2 + length] == '=') {
			*value = word + 2 + length + 1;
			return option;
		}
	}
	return NULL;
}

static const char *input_path(struct typed_line *line)
{
	const char *home = getenv("HOME");

	for (size_t i = 1; i + 1 < line->words.count; i++) {
		const char *value;
		const struct tc_option *option = option_of_value(line, i, &value);

		if (!option && tc_starts_with(line->words.at[i], "-i") && line->words.at[i][2])
			return line->words.at[i] + 2;
		if (!option || strcmp(option->name, "input") != 0)
			continue;
		if (home && tc_starts_with(value, "~/"))
			return tc_arena_format(&line->arena, "%s%s", home, value + 1);
		return value;
	}
	return "perf.data";
}

static void offer_fields(struct typed_line *line, const struct tc_event_type *type)
{
	static const char *const usual[] = {
		"comm", "cgroup", "pid", "tid", "cpu", "time", "stack"
	};

	for (uint32_t i = 0; i < type->field_count; i++)
		if (!tc_field_is_common(&type->fields[i]))
			offer(line, type->fields[i].name, "");
	for (size_t i = 0; i < TC_COUNT_OF(usual); i++)
		if (tc_type_has_name(type, usual[i]))
			offer(line, usual[i], "");
}

/* The recording that the line names, or NULL. */
static const struct tc_trace *open_input(struct typed_line *line, struct tc_traces *traces)
{
	TC_DEFER(tc_notes_deinit) struct tc_notes notes = { 0 };
	const struct tc_trace_options options = { .notes = &notes, .stop_fd = -1 };
	const char *path = input_path(line);
	struct stat file;

	/* Reading a pipe would hang the shell, and use up the recording. */
	if (!strcmp(path, "-") || stat(path, &file) ||
	    !(S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)))
		return NULL;
	TC_AUTO(tc_error) struct tc_error *err = tc_traces_open(traces, &path, 1, &options);

	return err || !traces->list.count ? NULL : traces->list.at[0];
}

static void offer_cgroups(struct typed_line *line)
{
	TC_DEFER(tc_traces_deinit) struct tc_traces traces = { 0 };
	const struct tc_trace *trace = open_input(line, &traces);

	for (size_t i = 0; trace && i < tc_trace_extras(trace)->cgroup_count; i++)
		offer(line, tc_trace_extras(trace)->cgroups[i].path, "");
}

/* Events, or fields. If `event` is not NULL and is in the recording, only its fields. */
static void offer_from_recording(struct typed_line *line, bool fields, const char *event)
{
	TC_DEFER(tc_traces_deinit) struct tc_traces traces = { 0 };
	const struct tc_trace *trace = open_input(line, &traces);

	if (!trace)
		return;
	const struct tc_recording *recording = tc_trace_recording(trace);
	const struct tc_event_type *only = NULL;

	for (uint32_t i = 0; i < recording->type_count && event; i++)
		if (!strcmp(recording->types[i]->name, event))
			only = recording->types[i];
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		if (type->source == TC_SOURCE_DUMMY || (only && type != only))
			continue;
		if (fields)
			offer_fields(line, type);
		else
			offer(line, type->name, "");
	}
}

static void complete_expression(struct typed_line *line, const char *text, const char *event)
{
	const char *stem = text + strlen(text);

	while (stem > text && strchr(NAME_LETTERS, stem[-1]))
		stem--;
	begin_words(line, stem);
	offer_from_recording(line, true, event);
}

/* In "EVENT,EVENT/FILTER/key=EXPR/", what follows an event's first slash is an expression. */
static void complete_events(struct typed_line *line, const char *text)
{
	const char *event = text;

	for (const char *at = text; *at; at++)
		if (*at == ',' && (at == event || at[-1] == '/' || !memchr(event, '/', at - event)))
			event = at + 1;
	if (strchr(event, '/')) {
		complete_expression(line, event,
				    tc_arena_copy(&line->arena, event, strcspn(event, "/")));
		return;
	}
	begin_words(line, event);
	offer_from_recording(line, false, NULL);
}

static void offer_recipes(struct typed_line *line)
{
	for (size_t i = 0; tc_builtin_recipe_name(i); i++) {
		TC_AUTO(tc_recipe) struct tc_recipe *recipe = NULL;
		TC_AUTO(tc_error)
		struct tc_error *err = tc_recipe_load(tc_builtin_recipe_name(i), &recipe);

		if (!err)
			offer(line, tc_builtin_recipe_name(i),
			      recipe->summary ? recipe->summary : "");
	}
}

/* Goes by the type and the help's name for the value, so that a plugin's options complete too. */
static void complete_value(struct typed_line *line, const struct tc_option *option,
			   const char *value)
{
	const char *kind = option->argument ? option->argument : "";
	const bool is_recipe = strstr(kind, "RECIPE");

	if (is_recipe ? strpbrk(value, "./~") != NULL : tc_option_is_path(option)) {
		puts("files");
	} else if (strstr(kind, "EVENT")) {
		complete_events(line, value);
	} else if (strstr(kind, "EXPR")) {
		complete_expression(line, value, NULL);
	} else {
		begin_words(line, value);
		if (is_recipe)
			offer_recipes(line);
		if (strstr(kind, "CGROUP"))
			offer_cgroups(line);
		for (size_t i = 0; tc_dup_names[i] && !strcmp(kind, "POLICY"); i++)
			offer(line, tc_dup_names[i], "");
	}
}

static void complete_options(struct typed_line *line, const char *word)
{
	begin_words(line, word);
	tc_options_for(option, line->command)
		if (option->help)
			offer(line, tc_arena_format(&line->arena, "--%s", option->name),
			      option->help);
	offer(line, "--help", "give examples and options; --help=all gives all");
}

static void complete_arguments(struct typed_line *line)
{
	const struct tc_command *command = line->command;
	size_t last = line->words.count - 1;
	const char *word = line->words.at[last], *value;
	const struct tc_option *option = option_of_value(line, last, &value);

	for (size_t i = 1; i < last; i++) {
		if (!strcmp(line->words.at[i], "--")) {
			puts(command->passes_through && i + 1 == last ? "command" : "files");
			return;
		}
	}
	if (option) {
		complete_value(line, option, value);
	} else if (word[0] == '-' || !(command->takes_operands || command->passes_through)) {
		complete_options(line, word);
	} else if (!strstr(command->usage, "RECIPE") || strpbrk(word, "./~") ||
		   !strcmp(line->words.at[last - 1], "-o")) {
		puts("files");
	} else {
		begin_words(line, word);
		offer_recipes(line);
		if (command->passes_through)
			offer(line, "mem", "samples of loads and stores");
	}
}

static struct tc_error *run_complete(const struct tc_args *args)
{
	TC_DEFER(tc_commands_deinit) struct tc_commands commands;
	TC_DEFER(line_deinit) struct typed_line line = { 0 };

	tc_commands_init(&commands);
	if (args->operands.count != 1)
		return tc_fail_usage(
			"complete takes the command line, up to the cursor, as one word");
	split_words(&line, args->operands.at[0]);
	if (line.words.count > 2 && strcmp(line.words.at[1], "help") != 0) {
		TC_TRY(tc_commands_find(&commands, line.words.at[1], &line.command));
		complete_arguments(&line);
		return NULL;
	}
	begin_words(&line, line.words.at[line.words.count - 1]);
	tc_vec_for(command, &commands.list)
		if ((*command)->summary)
			offer(&line, (*command)->name, (*command)->summary);
	return NULL;
}

const struct tc_command tc_complete_command = {
	.name = "complete",
	.usage = "LINE",
	.takes_operands = true,
	.run = run_complete,
};
