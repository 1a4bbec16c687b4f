/* --help, written from the tables that the options are parsed with. */
#include "cli/commands.h"

#include <tracecat/impl.h>

#define HELP_COLUMN 26
#define LINE_COLUMNS 80

static void print_entry(FILE *out, const char *term, const char *text)
{
	int column = fprintf(out, "  %s", term);

	for (bool first = true; *(text += strspn(text, " ")); first = false) {
		const int length = (int)strcspn(text, " ");

		if (first ? column >= HELP_COLUMN - 1 : column + 1 + length > LINE_COLUMNS) {
			fputc('\n', out);
			column = 0;
		}
		column +=
			fprintf(out, "%*s%.*s", TC_MAX(HELP_COLUMN - column, 1), "", length, text);
		text += length;
	}
	fputc('\n', out);
}

void tc_print_overview(const struct tc_commands *commands, FILE *out)
{
	fputs("usage: tracecat COMMAND [-i FILE]... [OPTION]...\n\n"
	      "Says how long things took, what never came back, and why, from a perf.data "
	      "alone.\n\n"
	      "Commands:\n",
	      out);
	tc_vec_for(command, &commands->list)
		if ((*command)->summary)
			print_entry(out, (*command)->name, (*command)->summary);
	fputs("\n'tracecat COMMAND --help' lists a command's options.\n"
	      "--plugin FILE.so, anywhere before --, adds a command or events.\n",
	      out);
}

static void print_option(FILE *out, const struct tc_option *option)
{
	TC_FREED char *term = option->letter ? tc_format("-%c, --%s", option->letter, option->name)
					     : tc_format("    --%s", option->name);

	if (tc_option_value_is_optional(option))
		tc_append(&term, "[=%s]", option->argument);
	else if (option->type != TC_OPTION_FLAG)
		tc_append(&term, " %s", option->argument);
	print_entry(out, term, option->help);
}

void tc_print_help(const struct tc_command *command, FILE *out)
{
	const char *title = NULL;

	fprintf(out, "usage: tracecat %s %s\n\n%s\n", command->name, command->usage,
		command->summary ? command->summary : "");
	for (const struct tc_option_group *group = command->groups; group && group->options;
	     group++) {
		if (!title || strcmp(title, group->title) != 0)
			fprintf(out, "\n%s:\n", group->title);
		title = group->title;
		for (const struct tc_option *option = group->options; option->name; option++)
			if (option->help && tc_command_option(command, option->name) == option)
				print_option(out, option);
	}
	if (command->impl && command->impl->more_help)
		fprintf(out, "\n%s", command->impl->more_help);
}
