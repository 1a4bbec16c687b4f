#include "render/outline.h"

const char *tc_question_words(enum tc_question question)
{
	static const char *const words[] = { "What matters most?", "What took long?",
					     "What was allocated, and never released?",
					     "Where do the samples fall?",
					     "What does the recording hold?" };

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
	if (tc_vec_any(column, &table->columns, column->is.kind == TC_KIND_DURATION))
		return TC_QUESTION_SLOW;
	return TC_QUESTION_OTHER;
}

static size_t lead_of(const struct tc_result *result, size_t index)
{
	const char *name = result->tables.at[index]->name;

	for (size_t i = 0; i < index; i++) {
		const char *stem = result->tables.at[i]->name;

		if (tc_starts_with(name, stem) && strchr("-", name[strlen(stem)]))
			return i;
	}
	return index;
}

static bool is_detail(const struct tc_outline_entry *entry)
{
	return entry->table->view == TC_VIEW_DETAIL;
}

static int by_place(const void *left, const void *right)
{
	const struct tc_outline_entry *a = left, *b = right;

	if (a->question != b->question)
		return TC_COMPARE(a->question, b->question);
	if (a->lead == b->lead && is_detail(a) != is_detail(b))
		return is_detail(a) - is_detail(b);
	return a->lead != b->lead ? TC_COMPARE(a->lead, b->lead) : TC_COMPARE(a->index, b->index);
}

struct tc_outline_entry *tc_outline(const struct tc_result *result)
{
	struct tc_outline_entry *entries = tc_alloc(result->tables.count + 1, sizeof *entries);

	for (size_t i = 0; i < result->tables.count; i++) {
		const size_t lead = lead_of(result, i);
		/* As in `info`, which describes a recording and measures nothing. */
		const bool describes = result->tables.at[0]->view == TC_VIEW_FIELDS;

		entries[i] =
			(struct tc_outline_entry){ result->tables.at[i],
						   describes ? TC_QUESTION_OTHER
							     : question_of(result->tables.at[lead]),
						   i, lead };
	}
	qsort(entries, result->tables.count, sizeof *entries, by_place);
	for (size_t i = 0; i < result->tables.count; i++) {
		const struct tc_table *table = entries[i].table;

		entries[i].is_companion = i && entries[i - 1].lead == entries[i].lead;
		entries[i].label =
			entries[i].is_companion &&
					table->name == result->tables.at[entries[i].lead]->name &&
					*table->summary
				? table->summary
				: table->name;
	}
	return entries;
}
