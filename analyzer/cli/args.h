/* The command line, parsed against tables of options. */
#ifndef TC_CLI_ARGS_H
#define TC_CLI_ARGS_H

#include "base/options.h"

/* Options under one heading in the help. */
struct tc_option_group {
	const char *title;
	const struct tc_option *options;
};

struct tc_command;

/* argv[0] is the command's name. Sets `*help` and stops at -h or --help. */
struct tc_error *tc_args_parse(const struct tc_command *command, int argc, char **argv,
			       struct tc_args *args, bool *help);

/* For an option that is needed before parsing: its value, if the words start with it; else NULL. */
const char *tc_option_value_at(char *const *words, const char *option);

#endif
