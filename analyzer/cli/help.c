/* --help, written from the tables that the options are parsed with, and from man/COMMAND.txt. */
#include "cli/commands.h"

#define HELP_COLUMN 26
#define LINE_COLUMNS 80
#define FEW_OPTIONS 20

/* A page's first paragraph is its examples. The rest is reference, which follows the options. */
static const struct help_page {
	const char *command;
	const unsigned char *text;
} pages[] = {
#include "pages.inc"
};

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
	fputs("\n'tracecat COMMAND --help' gives its examples and options.\n"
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

/* An option is common if the examples use it. Without `examples`, all are described. */
static void print_options(FILE *out, const struct tc_command *command, const char *examples)
{
	TC_FREED char *others = tc_alloc(1, 1);
	const char *title = "";

	tc_options_for(option, command) {
		if (!option->help || tc_command_option(command, option->name) != option)
			continue;
		const char *heading = examples ? "Common options" : group->title;
		TC_FREED char *use = tc_format("* -@(-%s|%c)[ =\n]*", option->name,
					       option->letter ? option->letter : '-');

		if (strcmp(title, heading) != 0)
			fprintf(out, "\n%s:\n", title = heading);
		if (!examples || tc_glob_matches(use, examples))
			print_option(out, option);
		else
			tc_append(&others, " --%s", option->name);
	}
	if (*others) {
		fputc('\n', out);
		print_entry(out, "The others", others);
	}
}

void tc_print_help(const struct tc_command *command, enum tc_help help, FILE *out)
{
	const char *page = "";
	size_t count = 0;

	for (size_t i = 0; i < TC_COUNT_OF(pages); i++)
		if (strcmp(pages[i].command, command->name) == 0)
			page = (const char *)pages[i].text;
	tc_options_for(option, command)
		count++;
	const char *gap = strstr(page, "\n\n"), *reference = gap ? gap + 1 : page + strlen(page);
	TC_FREED char *examples = tc_format("%.*s", (int)(reference - page), page);
	const bool is_brief = help == TC_HELP_BRIEF && *page && count > FEW_OPTIONS;

	fprintf(out, "usage: tracecat %s %s\n\n%s\n%s%s", command->name, command->usage,
		command->summary ? command->summary : "", *page ? "\n" : "", examples);
	print_options(out, command, is_brief ? examples : NULL);
	if (is_brief)
		fprintf(out, "\n'tracecat %s --help=all' describes every option%s.\n",
			command->name, *reference ? " and table" : "");
	else
		fputs(reference, out);
}
