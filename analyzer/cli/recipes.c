/* tracecat recipes: the built-in recipes, or one in full. */
#include "base/escape.h"
#include "base/pool.h"
#include "base/shell.h"
#include "cli/command.h"
#include "cli/output.h"
#include "recipe/recipe.h"

#include <unistd.h>

static const char *command_for(const struct tc_recipe *recipe)
{
	if (tc_recipe_only_records(recipe))
		return "record";
	return recipe->resource ? "pair" : "delay";
}

static struct tc_error *list(const struct tc_args *args)
{
	static const struct tc_column columns[] = {
		{ "recipe", TC_KIND_TEXT },
		{ "command", TC_KIND_TEXT },
		{ "measures", TC_KIND_TEXT },
		{ "record", TC_KIND_TEXT, .show = TC_SHOW_NEVER },
	};
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create("recipes", pool);
	struct tc_table *table = tc_result_add_table(
		result, "recipes", "what -r takes; 'tracecat recipes NAME' says more", TC_VIEW_ROWS,
		NULL, 0);
	size_t count = 0;

	TC_TRY(tc_output_check(args, NULL, 0));
	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	for (; tc_builtin_recipe_name(count); count++) {
		TC_AUTO(tc_recipe) struct tc_recipe *recipe = NULL;

		TC_TRY(tc_recipe_load(tc_builtin_recipe_name(count), &recipe));
		TC_FREED char *record = tc_recipe_record_command(recipe);

		tc_table_add_row(table, NULL,
				 (union tc_value[]){ { .text = recipe->name },
						     { .text = command_for(recipe) },
						     { .text = recipe->summary },
						     { .text = record } });
	}
	tc_table_limit(table, count);
	return tc_output_write(args, result);
}

/* A recipe file is someone else's text. */
static void write_lines(struct tc_writer *out, const char *text)
{
	while (*text) {
		const size_t length = strcspn(text, "\t\r\n");

		tc_write_escaped_bytes(out, text, length, TC_ESCAPE_TERMINAL);
		text += length + (text[length] == '\r' && text[length + 1] == '\n');
		tc_write_char(out, *text == '\t' ? '\t' : '\n');
		text += *text != '\0';
	}
}

/* What it prints is a recipe file too, to copy and change. */
static struct tc_error *show(const char *name)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer out = tc_writer_to(STDOUT_FILENO);
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = NULL;

	TC_TRY(tc_recipe_load(name, &recipe));
	TC_FREED char *record = tc_recipe_record_command(recipe);
	TC_FREED char *analyse = tc_format("tracecat %s%s", command_for(recipe),
					   tc_recipe_only_records(recipe) ? "" : " -r");
	TC_FREED char *text = NULL;

	tc_append_word(&analyse, name);
	if (record)
		tc_append(&text, "# %s -- COMMAND\n", record);
	tc_append(&text, "# %s\n\n%s", analyse, recipe->text);
	write_lines(&out, text);
	return tc_writer_flush(&out, "standard output");
}

static struct tc_error *run(const struct tc_args *args)
{
	if (!args->operands.count)
		return list(args);
	if (args->operands.count > 1 || args->options.count)
		return tc_fail_usage("give one recipe and no options, or no recipe for the list");
	return show(args->operands.at[0]);
}

const struct tc_command tc_recipes_command = {
	.name = "recipes",
	.usage = "[NAME | FILE]",
	.summary = "the built-in recipes; or one's rules, and how to record for it",
	.groups = (const struct tc_option_group[]){ { "Output of the list", tc_output_options },
						    { 0 } },
	.takes_operands = true,
	.run = run,
};
