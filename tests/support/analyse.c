#include "support/analyse.h"

#include "base/table.h"
#include "cli/analyse.h"
#include "engine/registry.h"
#include "expr/syntax.h"

#include <inttypes.h>

struct tc_error *tc_test_analyse(const char *path, const char *const *words,
				 struct tc_result *result)
{
	const struct tc_impl *impl = tc_impl_named(words[0]);
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_args_deinit) struct tc_args args = { 0 };
	TC_DEFER(tc_request_deinit) struct tc_request request = { 0 };
	bool help = false;
	int count = 0;

	while (words[count])
		count++;
	TC_TRY(tc_args_parse(tc_impl_command(impl, &arena), count, (char **)words, &args, &help));
	TC_TRY(tc_request_init(&request, impl, &args, &arena));
	TC_TRY(tc_analyse(&args, &path, 1, &request, 1, result));
	return tc_result_finish(result, NULL);
}

const char *tc_test_rows(const struct tc_result *result, const char *columns)
{
	const struct tc_table *table = result->tables.at[0];
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	const struct tc_texts names = tc_split(columns, ',', &arena);
	TC_FREED char *text = tc_alloc(1, 1);

	tc_vec_for(row, &table->rows) {
		for (size_t i = 0; i < names.count; i++) {
			const size_t column = tc_table_find(table, names.at[i]);
			const union tc_value cell = tc_table_cell(table, *row, column);
			const char *cell_text = tc_column_text(&table->columns.at[column], cell);

			tc_append(&text, "%s", i ? "," : *text ? " " : "");
			if (cell_text)
				tc_append(&text, "%s", cell_text);
			else
				tc_append(&text, "%" PRId64, cell.i);
		}
	}
	return tc_pool_text(result->pool, text);
}

int64_t tc_test_fact(const struct tc_result *result, const char *name)
{
	const struct tc_table_fact *fact = tc_table_fact(result->tables.at[0], name);

	return fact ? fact->value : INT64_MIN;
}
