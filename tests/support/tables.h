/* Synthetic results, for tests of the table model and of output. */
#ifndef TC_TESTS_TABLES_H
#define TC_TESTS_TABLES_H

#include "base/writer.h"
#include "support/answers.h"
#include "table/table.h"

#define MEMORY(name) TC_DEFER(tc_writer_deinit) struct tc_writer name = { 0 }
#define CELLS(...) ((const union tc_value[]){ __VA_ARGS__ })
#define COLUMNS(...)                                                                               \
	(const struct tc_column[]){ __VA_ARGS__ },                                                 \
		TC_COUNT_OF(((const struct tc_column[]){ __VA_ARGS__ }))

/* A table of durations, grouped by one column: "comm" for text, else "stack" or "path". */
struct tc_table *tc_test_spread(struct tc_result *result, const char *name, enum tc_kind key);
/* Adds a row of one value. A stack's key is its frames, in the order stored, with ";" between. */
void tc_test_measure(struct tc_table *table, const char *key, int64_t value);

#endif
