/* The findings of tracecat report: the few things in its tables that matter most. */
#ifndef TC_REPORT_FINDINGS_H
#define TC_REPORT_FINDINGS_H

#include "base/options.h"
#include "table/table.h"

#include <fnmatch.h>

/* Makes "findings" the first table of a finished result. The commands repeat the user's `args`. */
void tc_findings_add(struct tc_result *result, const struct tc_args *args);

/* The rest is for the files that seek them. */

/* The most pressing first. */
enum sort {
	MUCH_LOST,
	HANG,
	DOUBLE_FREE,
	LEAK,
	GRAVE_FAILURE,
	TAIL,
	FAILURE,
	LITTLE_LOST,
	HOT_SPOT,
};

struct finding {
	enum sort sort;
	int64_t weight; /* within its sort */
	const struct tc_table *source;
	const char *text, *command;
	/* Of one operation, which other tables may show as well; else tid is 0. */
	int64_t tid, begin_ns, end_ns;
};

struct search {
	const struct tc_table *table;
	const char *faults;
};

struct findings {
	struct tc_result *result;
	struct tc_pool *pool;
	const struct tc_args *args;
	TC_VEC(struct finding) list;
	/* For when there is none: what was looked through, and what rules out an all-clear. */
	TC_VEC(struct search) searches;
	TC_VEC(const char *) gaps;
	bool sought_tails;
};

static inline bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* 0 or "" where the table lacks the column. */
static inline int64_t number_in(const struct tc_table *table, const union tc_value *row,
				const char *name)
{
	const size_t column = tc_table_find(table, name);

	return column == TC_NO_COLUMN ? 0 : tc_table_cell(table, row, column).i;
}

static inline const char *text_in(const struct tc_table *table, const union tc_value *row,
				  const char *name)
{
	const size_t column = tc_table_find(table, name);

	return column == TC_NO_COLUMN ? "" : tc_table_human(table, row, column);
}

static inline int64_t fact_of(const struct tc_table *table, const char *name)
{
	const struct tc_table_fact *fact = tc_table_fact(table, name);

	return fact ? fact->value : 0;
}

/* The table with this name and ending, or NULL. */
const struct tc_table *findings_table(const struct findings *findings, const char *name,
				      const char *ending);
/* A command on the same input, for `recipe` if not NULL. With `selected`, of the same selection. */
char *findings_command(const struct findings *findings, const char *name, const char *recipe,
		       bool selected);
/* Takes the command. */
void findings_keep(struct findings *findings, struct finding finding, char *command);
/* Whether any terminal shows the name as it is, and --comm takes it as that one name. */
bool findings_can_paste(const char *name);

/* report_clear.c */

/* Records that the table was searched for `faults`, unless it holds nothing. */
void findings_examined(struct findings *findings, const struct tc_table *table, const char *faults);
/* Records that `count` of the table's pairs could not be judged, unless that is 0. */
void findings_set_aside(struct findings *findings, const struct tc_table *table, int64_t count,
			const char *why);
/* What to say in place of findings. */
const char *findings_none(struct findings *findings);

/* report_cases.c */
void findings_seek_tails(struct findings *findings, const struct tc_table *totals);
void findings_seek_hangs(struct findings *findings, const struct tc_table *totals);

#endif
