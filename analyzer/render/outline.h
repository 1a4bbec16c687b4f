/* The order of a page: tables under the question that they answer, each with its companions. */
#ifndef TC_RENDER_OUTLINE_H
#define TC_RENDER_OUTLINE_H

#include "table/table.h"

enum tc_question {
	TC_QUESTION_FIRST,
	TC_QUESTION_SLOW,
	TC_QUESTION_HELD,
	TC_QUESTION_BUSY,
	TC_QUESTION_OTHER,
};

struct tc_outline_entry {
	const struct tc_table *table;
	enum tc_question question;
	size_t index,
		lead; /* in the result: its own, and that of runq for runq-worst or runq itself */
	bool is_companion; /* it follows another of the same lead */
	const char *label; /* for the contents: its name, unless that is its lead's too */
};

/* One entry for each table. The caller frees them. */
struct tc_outline_entry *tc_outline(const struct tc_result *result);
const char *tc_question_words(enum tc_question question);

#endif
