/* The command line, parsed against tables of options. */
#include "base/nearest.h"
#include "cli/command.h"

#include <getopt.h>

#define OPERAND 1
#define FIRST_LONG 256

/* A command's options in the forms that getopt takes. */
struct tables {
	TC_VEC(const struct tc_option *) options;
	struct option *longs; /* ends with one that has no name */
	char *letters;
};

const struct tc_option *tc_command_option(const struct tc_command *command, const char *name)
{
	tc_options_for(option, command)
		if (strcmp(option->name, name) == 0)
			return option;
	return NULL;
}

static void tables_init(struct tables *tables, const struct tc_command *command)
{
	TC_VEC(struct option) longs = { 0 };

	*tables = (struct tables){ .letters = tc_format("-:h") };
	tc_options_for(option, command) {
		const int takes = option->type == TC_OPTION_FLAG	? no_argument
				  : tc_option_value_is_optional(option) ? optional_argument
									: required_argument;

		if (tc_command_option(command, option->name) != option)
			continue;
		tc_vec_push(&longs, (struct option){ option->name, takes, NULL,
						     FIRST_LONG + (int)tables->options.count });
		tc_vec_push(&tables->options, option);
		if (option->letter)
			tc_append(&tables->letters, "%c%.*s", option->letter, takes, "::");
	}
	tc_vec_push(&longs, (struct option){ "help", optional_argument, NULL, 'h' });
	tc_vec_push(&longs, (struct option){ 0 });
	tables->longs = longs.at;
}

static void tables_deinit(struct tables *tables)
{
	free(tables->options.at);
	free(tables->longs);
	free(tables->letters);
}

static const struct tc_option *option_for(const struct tables *tables, int code)
{
	for (size_t i = 0; i < tables->options.count; i++)
		if (code == FIRST_LONG + (int)i || (code && code == tables->options.at[i]->letter))
			return tables->options.at[i];
	return NULL;
}

static struct tc_error *explain(const struct tables *tables, int code, const char *word)
{
	const struct tc_option *option = option_for(tables, optopt);
	TC_FREED char *name = tc_format("%.*s", (int)strcspn(word, "="), word);
	struct tc_nearest nearest = { .word = name + strspn(name, "-") };

	if (option)
		return code == ':' ? tc_fail_usage("%s needs %s", name, option->argument)
				   : tc_fail_usage("%s takes no value", name);
	if (optopt)
		return tc_fail_usage("unknown option '-%c'", optopt);
	tc_vec_for(each, &tables->options)
		tc_nearest_offer(&nearest, (*each)->name);
	return tc_nearest_hint(&nearest, "--", tc_fail_usage("unknown option '%s'", name));
}

/* Only a whole word that spells an option is the command's own; the rest is another program's. */
static bool is_own(const struct tables *tables, const char *word)
{
	if (word[0] != '-' || !word[1])
		return false;
	if (word[1] != '-')
		return !word[2] && word[1] != ':' && strchr(tables->letters, word[1]);
	for (const struct option *option = tables->longs; option->name; option++)
		if (strcspn(word + 2, "=") == strlen(option->name) &&
		    tc_starts_with(word + 2, option->name))
			return true;
	return false;
}

/* getopt would take the next option for a file to write, if the file was forgotten. */
static struct tc_error *add_option(struct tc_args *args, const struct tc_option *option,
				   const char *text)
{
	if (option->type == TC_OPTION_OUTPUT && text[0] == '-' && text[1])
		return tc_fail_usage("--%s needs %s before '%s'", option->name, option->argument,
				     text);
	return tc_args_add(args, option, text);
}

static struct tc_error *explain_operand(const struct tc_args *args)
{
	const char *word = args->operands.at[0];

	tc_vec_for(arg, &args->options)
		if (tc_option_value_is_optional(arg->option) && !arg->text &&
		    !strstr(word, ".data"))
			return tc_fail_usage("unexpected '%s'; --%s takes its value as --%s=%s",
					     word, arg->option->name, arg->option->name,
					     arg->option->argument);
	return tc_fail_usage("unexpected '%s'; a recording is given with -i", word);
}

struct tc_error *tc_args_parse(const struct tc_command *command, int argc, char **argv,
			       struct tc_args *args, enum tc_help *help)
{
	TC_DEFER(tables_deinit) struct tables tables;

	tables_init(&tables, command);
	optind = 1;
	while (optind < argc && !*help) {
		const char *word = argv[optind];

		if (command->passes_through && strcmp(word, "--") == 0)
			break;
		if (command->passes_through && !is_own(&tables, word)) {
			tc_vec_push(&args->operands, argv[optind++]);
			continue;
		}
		const int code = getopt_long(argc, argv, tables.letters, tables.longs, NULL);
		const struct tc_option *option = option_for(&tables, code);

		if (code == -1)
			break;
		if (code == OPERAND)
			tc_vec_push(&args->operands, optarg);
		else if (option)
			TC_TRY(add_option(args, option, optarg));
		else if (code == 'h')
			*help = optarg ? TC_HELP_ALL : TC_HELP_BRIEF;
		else
			return explain(&tables, code, word);
	}
	while (optind < argc)
		tc_vec_push(&args->operands, argv[optind++]);
	if (args->operands.count && !command->takes_operands && !command->passes_through && !*help)
		return explain_operand(args);
	return NULL;
}

const char *tc_option_value_at(char *const *words, const char *option)
{
	const size_t length = strlen(option);

	if (strncmp(*words, option, length) != 0)
		return NULL;
	return !words[0][length] ? words[1] : words[0][length] == '=' ? *words + length + 1 : NULL;
}
