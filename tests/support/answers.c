#include "support/answers.h"

#include "base/pool.h"
#include "base/table.h"
#include "cli/analyse.h"
#include "cli/output.h"
#include "engine/registry.h"

#include <inttypes.h>

static struct tc_error *run(const char *path, const char *line, struct tc_arena *arena,
			    struct tc_result *result)
{
	const struct tc_texts words = tc_split(line, ' ', arena);
	const struct tc_impl *impl = tc_impl_named(words.at[0]);
	TC_DEFER(tc_args_deinit) struct tc_args args = { 0 };
	TC_DEFER(tc_request_deinit) struct tc_request request = { 0 };
	bool help = false;

	TC_TRY(tc_args_parse(tc_impl_command(impl, arena), (int)words.count, (char **)words.at,
			     &args, &help));
	TC_TRY(tc_request_init(&request, impl, &args, arena));
	TC_TRY(tc_analyse(&args, &path, 1, &request, 1, result));
	TC_TRY(tc_result_finish(result, NULL));
	tc_vec_for(arg, &args.options)
		if (strcmp(arg->option->name, "table") == 0)
			TC_TRY(tc_result_select(result, arg->text));
	return NULL;
}

static void append_cell(char **text, const struct tc_table *table, const union tc_value *row,
			const char *name)
{
	const size_t column = tc_table_find(table, name);

	ck_assert_msg(column != TC_NO_COLUMN, "no column %s", name);
	const enum tc_kind kind = table->columns.at[column].is.kind;
	const union tc_value cell = tc_table_cell(table, row, column);

	if (kind == TC_KIND_TEXT)
		tc_append(text, "%s", cell.text);
	else if (tc_kind_is_number(kind))
		tc_append(text, "%" PRId64, cell.i);
	else
		for (uint32_t i = 0; i < cell.stack->depth; i++)
			tc_append(text, "%s%s", i ? ">" : "", cell.stack->frames[i]);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *describe_rows(const struct tc_table *table, struct tc_texts columns)
{
	TC_FREED char **rows = tc_alloc(table->rows.count, sizeof *rows);
	char *text = tc_alloc(1, 1);

	for (size_t row = 0; row < table->rows.count; row++) {
		for (size_t i = 0; i < columns.count; i++) {
			tc_append(&rows[row], "%s", i ? " " : "");
			append_cell(&rows[row], table, table->rows.at[row], columns.at[i]);
		}
	}
	qsort(rows, table->rows.count, sizeof *rows, compare_texts);
	for (size_t row = 0; row < table->rows.count; row++) {
		tc_append(&text, "%s%s", row ? ", " : "", rows[row]);
		free(rows[row]);
	}
	return text;
}

char *tc_test_answer(const char *path, const char *command, const char *columns)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create("", pool);
	TC_AUTO(tc_error) struct tc_error *err = run(path, command, &arena, result);
	const struct tc_texts halves = tc_split(columns, ';', &arena);

	if (err)
		return tc_format("%s", tc_error_message(err));
	if (strcmp(columns, "notes") == 0) {
		char *notes = tc_alloc(1, 1);

		tc_vec_for(note, &result->notes.texts)
			tc_append(&notes, "%s\n", *note);
		return notes;
	}
	const struct tc_table *table = result->tables.at[0];
	char *text = describe_rows(table, tc_split(halves.at[0], ' ', &arena));

	if (halves.count == 1)
		return text;
	const struct tc_texts facts = tc_split(halves.at[1], ' ', &arena);

	tc_append(&text, " ;");
	for (size_t i = 0; i < facts.count; i++)
		tc_append(&text, " %" PRId64, tc_table_fact(table, facts.at[i])->value);
	return text;
}
