/* Runs every test that registered itself. */
#include "support/suite.h"

#define TIMEOUT_SECONDS 120

struct registered {
	const char *name;
	TCase *cases;
};

static TC_VEC(struct registered) suites;

void tc_test_register(const char *suite, const TTest *test, int repeats)
{
	if (!suites.count || strcmp(suites.at[suites.count - 1].name, suite) != 0)
		tc_vec_push(&suites, (struct registered){ suite, tcase_create(suite) });
	tcase_add_loop_test(suites.at[suites.count - 1].cases, test, 0, repeats);
}

void tc_test_expect(struct tc_error *err, const char *words, const char *file, int line)
{
	const char *message = err ? tc_error_message(err) : "no error";

	ck_assert_msg(words ? err && strstr(message, words) : !err, "%s:%d: wanted %s, got: %s",
		      file, line, words ? words : "no error", message);
	tc_error_destroy(err);
}

int main(void)
{
	SRunner *runner = srunner_create(NULL);

	tc_vec_for(registered, &suites) {
		Suite *suite = suite_create(registered->name);

		tcase_set_timeout(registered->cases, TIMEOUT_SECONDS);
		suite_add_tcase(suite, registered->cases);
		srunner_add_suite(runner, suite);
	}
	srunner_run_all(runner, CK_ENV);
	const bool passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);

	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
