/* A command. Each one that is not an impl has its own file, and a line in commands.c. */
#ifndef TC_CLI_COMMAND_H
#define TC_CLI_COMMAND_H

#include "cli/args.h"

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

#endif
