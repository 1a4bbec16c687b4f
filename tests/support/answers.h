/* What a command says of a hand-made trace, as one line of text to compare. */
#ifndef TC_TESTS_ANSWERS_H
#define TC_TESTS_ANSWERS_H

#include "support/suite.h"
#include "support/writer.h"

/*
 * Runs `command`, whose words stand between single spaces, and describes its first table; --table
 * picks another. For the columns "op count ; open", that is "read 2, write 1 ; 0": the rows in
 * order of their text, and then the facts. The columns "notes" give those, and a failure its
 * message. Free the text.
 */
char *tc_test_answer(const char *path, const char *command, const char *columns);

#define assert_answer(path, command, columns, wanted)                                              \
	do {                                                                                       \
		TC_FREED char *answer = tc_test_answer(path, command, columns);                    \
		ck_assert_str_eq(answer, wanted);                                                  \
	} while (0)

#define assert_answer_has(path, command, columns, words)                                           \
	do {                                                                                       \
		TC_FREED char *answer = tc_test_answer(path, command, columns);                    \
		ck_assert_msg(strstr(answer, words), "no '%s' in '%s'", words, answer);            \
	} while (0)

#define WRITER(name, ...)                                                                          \
	TC_AUTO(tc_writer)                                                                         \
	struct tc_writer *name = tc_writer_create(&(struct tc_writer_options){ __VA_ARGS__ })
/* A sample on CPU 0, with the numbers of its payload. */
#define HIT(writer, event, time, task, ...)                                                        \
	TC_WRITE(writer, event, .time_ns = (time), .tid = (task), .values = { __VA_ARGS__ })

#endif
