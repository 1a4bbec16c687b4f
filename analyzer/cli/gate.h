/* Gates: the conditions of --fail-if, over the rows and facts of a result's tables. */
#ifndef TC_CLI_GATE_H
#define TC_CLI_GATE_H

#include "base/options.h"
#include "base/table.h"

/* Finds the mistakes that need no result. */
struct tc_error *tc_gates_check(const struct tc_args *args);
/*
 * Fails if a condition does not fit the finished result. Otherwise sets `*verdict`, which is NULL
 * at first, if a gate does not pass: an error with TC_EXIT_GATE_HELD that names the rows.
 */
struct tc_error *tc_gates_judge(const struct tc_args *args, const struct tc_result *result,
				struct tc_error **verdict);

/* How many starts or samples the table's analysis selected; -1 if it does not say. */
int64_t tc_table_selected_starts(const struct tc_table *table);
/* Whether it is a table of distributions, and has no rows. */
bool tc_table_measured_nothing(const struct tc_table *table);

#endif
