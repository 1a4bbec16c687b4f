/* A command. Each one that is not an impl has its own file, and a line in commands.c. */
#ifndef TC_CLI_COMMAND_H
#define TC_CLI_COMMAND_H

#include "base/options.h"

/* Options under one heading in the help. */
struct tc_option_group {
	const char *title;
	const struct tc_option *options;
};

struct tc_command {
	const char *name;
	const char *usage;		      /* what follows "tracecat NAME " */
	const char *summary;		      /* NULL hides the command */
	const struct tc_option_group *groups; /* ends with one that has no options */
	/* Optional: the groups, with what this command line adds to them. */
	const struct tc_option_group *(*groups_for)(int argc, char **argv, struct tc_arena *arena);
	bool takes_operands;
	/* Options that the groups lack, and all after "--", are kept in order as operands. */
	bool passes_through;
	struct tc_error *(*run)(const struct tc_args *args);
	const struct tc_impl *impl; /* in place of `run`, for the command of an impl */
};

#define tc_options_for(option, command)                                                            \
	for (const struct tc_option_group *group = (command)->groups; group && group->options;     \
	     group++)                                                                              \
		for (const struct tc_option *option = group->options; option->name; option++)

enum tc_help {
	TC_HELP_NONE,
	TC_HELP_BRIEF,
	TC_HELP_ALL
};

/* args.c */
/* The first of that name, which hides any later one: an impl's own comes before its observers'. */
const struct tc_option *tc_command_option(const struct tc_command *command, const char *name);
/* argv[0] is the command's name. Sets `*help` and stops at -h or --help. */
struct tc_error *tc_args_parse(const struct tc_command *command, int argc, char **argv,
			       struct tc_args *args, enum tc_help *help);

/* For an option that is needed before parsing: its value, if the words start with it; else NULL. */
const char *tc_option_value_at(char *const *words, const char *option);

#endif
