/*
 * Runs an impl's command line in this process, and gives a table back as one line of text.
 *
 * A question names columns and then facts: "op count ; open". Its answer has the cells of each row
 * and then the facts' values: "read 2, write 1 ; 0". Either half may be left out, as in "; open".
 * Numbers are plain, except that hex has its 0x; a stack is "a>b", in the order stored.
 */
#ifndef TC_TESTS_ANSWERS_H
#define TC_TESTS_ANSWERS_H

#include "support/suite.h"
#include "table/result.h"

#include <tracecat/impl.h>

enum tc_row_order {
	TC_ROWS_AS_GIVEN,
	TC_ROWS_SORTED, /* by their text, for a test that does not mind the table's order */
};

/* An empty result with a pool of its own. */
struct tc_result *tc_test_result_create(void);
void tc_test_result_release(struct tc_result **result);
#define TEST_RESULT(name) TC_AUTO(tc_test_result) struct tc_result *name = tc_test_result_create()

/* `words` starts with the command, and ends with NULL. The result is finished. */
struct tc_error *tc_test_analyse(const char *path, const char *const *words,
				 struct tc_result *result);
/* The same with an impl of the test's own. */
struct tc_error *tc_test_run_impl(const struct tc_impl *impl, const char *path,
				  const char *const *words, struct tc_result *result);
#define TC_ANALYSE(path, result, ...)                                                              \
	tc_test_analyse(path, (const char *[]){ __VA_ARGS__, NULL }, result)

/* These are about the first table. The text is from the result's pool, and "none" for no table. */
const char *tc_test_rows(const struct tc_result *result, const char *question,
			 enum tc_row_order order);
int64_t tc_test_fact(const struct tc_result *result, const char *name);
#define assert_rows(result, question, wanted)                                                      \
	ck_assert_str_eq(tc_test_rows(result, question, TC_ROWS_AS_GIVEN), wanted)
#define assert_fact(result, name, wanted) ck_assert_int_eq(tc_test_fact(result, name), wanted)

/*
 * These run `command`, whose words stand between single spaces; "--table NAME" picks the table. The
 * test fails if the command does, or for a refusal if it does not. Free the text.
 */
char *tc_test_answer(const char *path, const char *command, const char *question,
		     enum tc_row_order order);
char *tc_test_notes(const char *path, const char *command); /* a line for each */
char *tc_test_refusal(const char *path, const char *command);

#define assert_text(check, call, wanted)                                                           \
	do {                                                                                       \
		TC_FREED char *answer = call;                                                      \
		check(answer, wanted);                                                             \
	} while (0)
#define assert_answer(path, command, question, wanted)                                             \
	assert_text(ck_assert_str_eq, tc_test_answer(path, command, question, TC_ROWS_AS_GIVEN),   \
		    wanted)
#define assert_sorted_answer(path, command, question, wanted)                                      \
	assert_text(ck_assert_str_eq, tc_test_answer(path, command, question, TC_ROWS_SORTED),     \
		    wanted)
#define assert_answer_has(path, command, question, words)                                          \
	assert_text(assert_has, tc_test_answer(path, command, question, TC_ROWS_AS_GIVEN), words)
#define assert_noted(path, command, words)                                                         \
	assert_text(assert_has, tc_test_notes(path, command), words)
#define assert_refused(path, command, words)                                                       \
	assert_text(assert_has, tc_test_refusal(path, command), words)

#endif
