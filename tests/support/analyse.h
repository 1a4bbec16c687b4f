/* Runs an impl's command line in this process, and reads the result. */
#ifndef TC_TESTS_ANALYSE_H
#define TC_TESTS_ANALYSE_H

#include "base/result.h"

/* `words` ends with NULL, and starts with the command. The result is finished. */
struct tc_error *tc_test_analyse(const char *path, const char *const *words,
				 struct tc_result *result);

/* An empty result with a pool of its own. */
struct tc_result *tc_test_result_create(void);
void tc_test_result_release(struct tc_result **result);
#define TEST_RESULT(name) TC_AUTO(tc_test_result) struct tc_result *name = tc_test_result_create()
#define TC_ANALYSE(path, result, ...)                                                              \
	tc_test_analyse(path, (const char *[]){ __VA_ARGS__, NULL }, result)

/* Of the first table: the named columns of each row, as "a,b a,b". From the result's pool. */
const char *tc_test_rows(const struct tc_result *result, const char *columns);
/* Of the first table; INT64_MIN if it has no such fact. */
int64_t tc_test_fact(const struct tc_result *result, const char *name);

#endif
