/*
 * Check tests that register themselves. Each file in tests/unit defines TC_SUITE as its suite's
 * name before including this, then writes TEST(what_holds) { ... }.
 */
#ifndef TC_TESTS_SUITE_H
#define TC_TESTS_SUITE_H

#include "base/base.h"
#include "support/random.h"

#include <check.h>
#include <string.h>

void tc_test_register(const char *suite, const TTest *test, int repeats);

/* Runs with _i from 0 to repeats - 1. */
#define TEST_LOOP(name, repeats)                                                                   \
	static void name##_body(int _i);                                                           \
	__attribute__((constructor)) static void name##_register(void)                             \
	{                                                                                          \
		static const TTest test = { #name, name##_body, __FILE__, __LINE__ };              \
		tc_test_register(TC_SUITE, &test, repeats);                                        \
	}                                                                                          \
	static void name##_body(__attribute__((unused)) int _i)
#define TEST(name) TEST_LOOP(name, 1)

/* Both release the error. */
void tc_test_expect(struct tc_error *err, const char *words, const char *file, int line);
#define assert_ok(call) tc_test_expect(call, NULL, __FILE__, __LINE__)
#define assert_fails(call, words) tc_test_expect(call, words, __FILE__, __LINE__)

#define assert_has(text, part) ck_assert_msg(strstr(text, part), "no '%s' in:\n%.2000s", part, text)
#define assert_lacks(text, part) ck_assert_msg(!strstr(text, part), "'%s' in:\n%.2000s", part, text)

#endif
