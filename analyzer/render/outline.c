#include "render/outline.h"

#include "base/text.h"

const char *tc_question_words(enum tc_question question)
{
	static const char *const words[] = { "What matters most?", "What took long?",
					     "What was allocated, and never released?",
					     "Where do the samples fall?",
					     "What else was recorded?" };

	return words[question];
}

/* By its columns, so that a user's recipe or plugin finds its place too. */
static enum tc_question question_of(const struct tc_table *table)
{
	if (tc_table_is_story(table) && tc_table_find(table, "command") != TC_NO_COLUMN)
		return TC_QUESTION_FIRST;
	if (tc_vec_any(column, &table->columns,
		       tc_glob_matches("@(live|allocs)?(_*)", column->is.name)))
		return TC_QUESTION_HELD;
	if (tc_vec_any(column, &table->columns, tc_glob_matches("*samples*", column->is.name)))
		return TC_QUESTION_BUSY;
	if (table->view != TC_VIEW_FIELDS &&
	    tc_vec_any(column, &table->columns, column->is.kind == TC_KIND_DURATION))
		return TC_QUESTION_SLOW;
	return TC_QUESTION_OTHER;
}

static size_t lead_of(const struct tc_result *result, size_t index)
{
	const char *name = result->tables.at[index]->name;

	for (size_t i = 0; i < index; i++) {
		const char *stem = result->tables.at[i]->name;

		if (tc_starts_with(name, stem) && name[strlen(stem)] == '-')
			return i;
	}
	return index;
}

static int by_place(const void *left, const void *right)
{
	const struct tc_outline_entry *a = left, *b = right;

	if (a->question != b->question)
		return TC_COMPARE(a->question, b->question);
	return a->lead != b->lead ? TC_COMPARE(a->lead, b->lead) : TC_COMPARE(a->index, b->index);
}

struct tc_outline_entry *tc_outline(const struct tc_result *result)
{
	struct tc_outline_entry *entries = tc_alloc(result->tables.count + 1, sizeof *entries);

	for (size_t i = 0; i < result->tables.count; i++) {
		const size_t lead = lead_of(result, i);

		entries[i] =
			(struct tc_outline_entry){ result->tables.at[i],
						   question_of(result->tables.at[lead]), i, lead };
	}
	qsort(entries, result->tables.count, sizeof *entries, by_place);
	return entries;
}
