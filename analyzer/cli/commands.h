/* Every command: one for each impl, then the others. */
#ifndef TC_CLI_COMMANDS_H
#define TC_CLI_COMMANDS_H

#include "cli/command.h"

struct tc_commands {
	TC_VEC(const struct tc_command *) list;
	struct tc_arena arena;
};

void tc_commands_init(struct tc_commands *commands);
void tc_commands_deinit(struct tc_commands *commands);
struct tc_error *tc_commands_find(const struct tc_commands *commands, const char *name,
				  const struct tc_command **command);

/* help.c */
void tc_print_overview(const struct tc_commands *commands, FILE *out);
void tc_print_help(const struct tc_command *command, enum tc_help help, FILE *out);

/*
 * plugins.c. Takes each --plugin before "--" out of the command line and loads it, then loads those
 * in the plugin directory. A fault in one of those is a note, and no error.
 */
struct tc_error *tc_plugins_load(int *argc, char **argv);

#endif
