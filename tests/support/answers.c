#include "support/answers.h"

#include "base/pool.h"
#include "cli/analyse.h"
#include "engine/registry.h"
#include "expr/syntax.h"
#include "table/table.h"

#include <inttypes.h>

struct tc_result *tc_test_result_create(void)
{
	return tc_result_create("test", tc_pool_create());
}

void tc_test_result_release(struct tc_result **result)
{
	struct tc_pool *pool = (*result)->pool;

	tc_result_destroy(*result);
	tc_pool_destroy(pool);
}

static void keep_only(struct tc_result *result, const char *name)
{
	size_t kept = 0;

	tc_vec_for(table, &result->tables) {
		if (strcmp((*table)->name, name) == 0)
			result->tables.at[kept++] = *table;
		else
			tc_table_destroy(*table);
	}
	result->tables.count = kept;
}

struct tc_error *tc_test_analyse(const char *path, const char *const *words,
				 struct tc_result *result)
{
	return tc_test_run_impl(tc_impl_named(words[0]), path, words, result);
}

struct tc_error *tc_test_run_impl(const struct tc_impl *impl, const char *path,
				  const char *const *words, struct tc_result *result)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_args_deinit) struct tc_args args = { 0 };
	TC_DEFER(tc_request_deinit) struct tc_request request = { 0 };
	enum tc_help help = TC_HELP_NONE;
	int count = 0;

	while (words[count])
		count++;
	TC_TRY(tc_args_parse(tc_impl_command(impl, &arena), count, (char **)words, &args, &help));
	TC_TRY(tc_request_init(&request, impl, &args, &arena));
	TC_TRY(tc_analyse(&args, &path, 1, &request, 1, result));
	TC_TRY(tc_result_finish(result, NULL));
	tc_vec_for(arg, &args.options)
		if (strcmp(arg->option->name, "table") == 0)
			keep_only(result, arg->text);
	return NULL;
}

static void append_cell(char **text, const struct tc_table *table, const union tc_value *row,
			const char *name)
{
	const size_t column = tc_table_find(table, name);

	ck_assert_msg(column != TC_NO_COLUMN, "no column %s", name);
	const struct tc_column *is = &table->columns.at[column].is;
	const union tc_value cell = tc_table_cell(table, row, column);

	if (tc_kind_is_stack(is->kind))
		for (uint32_t i = 0; i < cell.stack->depth; i++)
			tc_append(text, "%s%s", i ? ">" : "", tc_stack_frame(cell.stack, i));
	else if (is->labels || is->kind == TC_KIND_HEX || !tc_kind_is_number(is->kind))
		tc_append(text, "%s", tc_table_human(table, row, column));
	else
		tc_append(text, "%" PRId64, cell.i);
}

static void append_rows(char **text, const struct tc_table *table, struct tc_texts columns,
			enum tc_row_order order)
{
	TC_FREED char **rows = tc_alloc(table->rows.count, sizeof *rows);

	for (size_t row = 0; row < table->rows.count; row++) {
		for (size_t i = 0; i < columns.count; i++) {
			tc_append(&rows[row], "%s", i ? " " : "");
			append_cell(&rows[row], table, table->rows.at[row], columns.at[i]);
		}
	}
	if (order == TC_ROWS_SORTED)
		qsort(rows, table->rows.count, sizeof *rows, tc_by_text);
	for (size_t row = 0; row < table->rows.count; row++) {
		tc_append(text, "%s%s", row ? ", " : "", rows[row]);
		free(rows[row]);
	}
}

int64_t tc_test_fact(const struct tc_result *result, const char *name)
{
	const struct tc_table_fact *fact = tc_table_fact(result->tables.at[0], name);

	ck_assert_msg(fact, "no fact %s", name);
	return fact->value;
}

const char *tc_test_rows(const struct tc_result *result, const char *question,
			 enum tc_row_order order)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	const struct tc_texts halves = tc_split(question, ';', &arena);
	const bool has_columns = *halves.at[0];
	TC_FREED char *text = tc_alloc(1, 1);

	if (!result->tables.count)
		return "none";
	if (has_columns)
		append_rows(&text, result->tables.at[0], tc_split(halves.at[0], ' ', &arena),
			    order);
	if (halves.count > 1) {
		const struct tc_texts facts = tc_split(halves.at[1], ' ', &arena);

		tc_append(&text, "%s;", has_columns ? " " : "");
		for (size_t i = 0; i < facts.count; i++)
			tc_append(&text, " %" PRId64, tc_test_fact(result, facts.at[i]));
	}
	return tc_pool_text(result->pool, text);
}

static struct tc_error *try_command(const char *path, const char *command, struct tc_result *result)
{
	TC_FREED char *copy = tc_format("%s", command);
	TC_FREED TC_VEC(const char *) words = { 0 };

	for (char *rest = copy; !words.count || words.at[words.count - 1];)
		tc_vec_push(&words, strsep(&rest, " "));
	return tc_test_analyse(path, words.at, result);
}

static void run_command(const char *path, const char *command, struct tc_result *result)
{
	TC_AUTO(tc_error) struct tc_error *err = try_command(path, command, result);

	ck_assert_msg(!err, "%s: %s", command, err ? tc_error_message(err) : "");
}

char *tc_test_answer(const char *path, const char *command, const char *question,
		     enum tc_row_order order)
{
	TEST_RESULT(result);

	run_command(path, command, result);
	return tc_format("%s", tc_test_rows(result, question, order));
}

char *tc_test_notes(const char *path, const char *command)
{
	char *notes = tc_alloc(1, 1);
	TEST_RESULT(result);

	run_command(path, command, result);
	tc_vec_for(note, &result->notes.texts)
		tc_append(&notes, "%s\n", *note);
	return notes;
}

char *tc_test_refusal(const char *path, const char *command)
{
	TEST_RESULT(result);
	TC_AUTO(tc_error) struct tc_error *err = try_command(path, command, result);

	ck_assert_msg(err, "%s was not refused", command);
	return tc_format("%s", tc_error_message(err));
}
