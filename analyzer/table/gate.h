/* Gates: the conditions of --fail-if, over the rows and facts of a result's tables. */
#ifndef TC_TABLE_GATE_H
#define TC_TABLE_GATE_H

#include "base/options.h"
#include "table/table.h"

/* Finds the mistakes that need no result. */
struct tc_error *tc_gates_check(const struct tc_args *args);
/* Whether any analysis selected something. Its empty tables are then answers. */
bool tc_result_saw_starts(const struct tc_result *result);
/*
 * Fails if a condition does not fit the finished result. Otherwise sets `*verdict`, which is NULL
 * at first, if a gate does not pass: an error with TC_EXIT_GATE_HELD that names the rows.
 * `saw_starts` is from before --table.
 */
struct tc_error *tc_gates_judge(const struct tc_args *args, struct tc_result *result,
				bool saw_starts, struct tc_error **verdict);

/* The facts that say how long the longest unfinished operations were. Ends with NULL. */
extern const char *const tc_unfinished_facts[];
/* How many starts or samples the table's analysis selected; -1 if it does not say. */
int64_t tc_table_selected_starts(const struct tc_table *table);
/* Whether it is a table of distributions, and has no rows. */
bool tc_table_measured_nothing(const struct tc_table *table);

#endif
