#include "support/tables.h"

#include "base/pool.h"

#include <string.h>

struct tc_table *tc_test_spread(struct tc_result *result, const char *name, enum tc_kind key)
{
	const struct tc_column column = { key == TC_KIND_TEXT ? "comm" : tc_kind_names[key], key };
	struct tc_table *table =
		tc_result_add_table(result, name, "waits",
				    key == TC_KIND_PATH ? TC_VIEW_TREE : TC_VIEW_ROWS, &column, 1);

	tc_table_add_spread(table, TC_KIND_DURATION);
	return table;
}

static const struct tc_stack *parse_stack(struct tc_pool *pool, const char *text)
{
	TC_FREED TC_VEC(const char *) frames = { 0 };
	TC_FREED char *copy = tc_format("%s", text);

	for (char *rest = copy; rest;)
		tc_vec_push(&frames, tc_pool_text(pool, strsep(&rest, ";")));
	return tc_pool_stack(pool, frames.at, (uint32_t)frames.count);
}

void tc_test_measure(struct tc_table *table, const char *key, int64_t value)
{
	union tc_value group = { .text = key };
	struct tc_hist hist = { 0 };

	if (tc_kind_is_stack(table->columns.at[0].is.kind))
		group.stack = parse_stack(table->pool, key);
	tc_hist_add(&hist, value);
	tc_table_add_row(table, &group, CELLS({ .hist = &hist }));
}
