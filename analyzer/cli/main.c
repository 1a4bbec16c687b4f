/* Finds the command, runs it, and turns its error into a message and an exit status. */
#include "cli/analyse.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <locale.h>

static struct tc_error *dispatch(int argc, char **argv)
{
	TC_DEFER(tc_commands_deinit) struct tc_commands commands;
	TC_DEFER(tc_args_deinit) struct tc_args args = { 0 };
	const struct tc_command *command = NULL;
	const bool asks = argc > 1 && tc_glob_matches("@(help|--help?(=all)|-h)", argv[1]);
	enum tc_help help = asks ? TC_HELP_ALL : TC_HELP_NONE;

	tc_commands_init(&commands);
	if (argc < 2 + asks) {
		tc_print_overview(&commands, help ? stdout : stderr);
		return help ? NULL : tc_fail_usage("a command is missing");
	}
	if (tc_glob_matches("@(version|--version|-v)", argv[1])) {
		puts("tracecat " TC_VERSION);
		return NULL;
	}
	TC_TRY(tc_commands_find(&commands, argv[1 + asks], &command));
	struct tc_command extended = *command;

	if (command->groups_for)
		extended.groups = command->groups_for(argc, argv, &commands.arena);
	command = &extended;
	if (!help)
		TC_TRY(tc_args_parse(command, argc - 1, argv + 1, &args, &help));
	if (!help)
		return command->impl ? tc_run_impl(command->impl, &args) : command->run(&args);
	tc_print_help(command, help, stdout);
	return NULL;
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");
	tc_prepare_heap();
	TC_AUTO(tc_error) struct tc_error *err = tc_plugins_load(&argc, argv);

	if (!err)
		err = dispatch(argc, argv);
	if (!err && fflush(stdout))
		err = tc_fail("standard output: %m");
	if (err)
		tc_print_message(tc_error_message(err));
	return (int)tc_error_status(err);
}
