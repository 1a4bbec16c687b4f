/* The wording that text, pictures and pages share. Texts are from the pool, and not escaped. */
#ifndef TC_TABLE_WORDS_H
#define TC_TABLE_WORDS_H

#include "table/table.h"

static inline const char *tc_words_number(struct tc_pool *pool, enum tc_kind kind, int64_t value)
{
	return tc_pool_human(pool, kind, (union tc_value){ .i = value });
}

/* "1 row", "1,200 rows". */
const char *tc_words_count(struct tc_pool *pool, uint64_t count, const char *noun);
/* For an axis, with no needless zeros: "10 us", "1.5 MiB". */
const char *tc_words_round(struct tc_pool *pool, enum tc_kind kind, int64_t value);
/* "runq: time spent waiting for a CPU". */
const char *tc_words_title(const struct tc_table *table);
/* "4 CPUs, 1.70 s". */
const char *tc_words_trace(const struct tc_result *result);
/* "3,400 paired, 2 still open (oldest 1.20 ms)"; may be empty. */
const char *tc_words_facts(const struct tc_table *table);
/* A column's name, without a unit that its cells show. */
const char *tc_words_heading(const struct tc_table *table, size_t column);
/* As tc_table_human, but cgroups are short, and the minimum or a percentile of nothing is "-". */
const char *tc_words_cell(const struct tc_table *table, const union tc_value *row, size_t column);
/* Whether people are shown the column, given room and these rows. */
bool tc_column_is_shown(const struct tc_table *table, size_t column, size_t row_count);

#endif
