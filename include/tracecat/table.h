/*
 * Tables: the only thing that an analysis produces. A column says what its cells mean and how two
 * of them combine; text, JSON, CSV, pictures, sorting, merging and comparing all follow from that.
 */
#ifndef TRACECAT_TABLE_H
#define TRACECAT_TABLE_H

#include <tracecat/hist.h>
#include <tracecat/value.h>

struct tc_table;

enum tc_role {
	/* Stored. Rows with equal keys are one row, and the other cells combine as named. */
	TC_ROLE_KEY,
	TC_ROLE_SUM, /* histograms too */
	TC_ROLE_MIN,
	TC_ROLE_MAX,
	/* Derived from the histogram in column `of`. */
	TC_ROLE_COUNT_OF, /* plus the column `over`, if it names one */
	TC_ROLE_TOTAL_OF,
	TC_ROLE_MIN_OF,
	TC_ROLE_MEAN_OF,
	TC_ROLE_MAX_OF,
	TC_ROLE_PERCENTILE_OF,
	/* Derived: column `of` over column `over`, in parts per million for a share; else 0. */
	TC_ROLE_RATIO,
	TC_ROLE_SHARE_OF, /* likewise, but `over` names a fact: the whole that rows are parts of */
};

/* Text drops the least important columns until the table fits. JSON and CSV hold them all. */
enum tc_show {
	TC_SHOW_ALWAYS,
	TC_SHOW_OFTEN,
	TC_SHOW_IF_WIDE,
	TC_SHOW_IF_NONZERO, /* always, unless every cell is 0 or empty */
	TC_SHOW_NEVER,
	TC_SHOW_PICKS_ROWS, /* always, and text leaves out the rows in which it is 0 */
};

struct tc_column {
	const char *name; /* with its unit, "p99_ns"; text leaves "_ns" out of the heading */
	enum tc_kind kind;
	enum tc_role role;
	enum tc_show show;
	enum tc_kind unit; /* of a histogram's values */
	const char *of, *over;
	uint32_t per_mille;
	bool is_change; /* text shows its sign */
	/* Ends with NULL. The cell is an index into it: ranked as a number, written as the text. */
	const char *const *labels;
	/* The column can weigh a flame graph's stacks, by this name. The first is the default. */
	const char *weighs;
};

enum tc_view {
	TC_VIEW_ROWS,
	/* Rows are never combined; merging keeps them all, up to the table's limit. */
	TC_VIEW_LIST,
	/*
	 * As a list, but in the order added unless it has a sort of its own, and text shows only
	 * the column "text", as prose. Lines that start with a space keep their layout.
	 */
	TC_VIEW_STORY,
	/* Text indents rows by their TC_KIND_PATH key, and sorts siblings. */
	TC_VIEW_TREE,
	/* Columns "time_ns", "value" (a tc_hist bucket's value) and "count"; fact "step_ns". */
	TC_VIEW_HEATMAP,
	/* Column "time_ns", then one line for each further column; fact "step_ns". */
	TC_VIEW_SERIES,
	/* Text shows each row as "name: value" lines. Merged as a list. */
	TC_VIEW_FIELDS,
	/* As rows, but text shows it only if --table names it. */
	TC_VIEW_DETAIL,
	/* The table NAME-causes of `why`, which text and pages fold together with NAME-classes. */
	TC_VIEW_CAUSES,
};

/* Columns come before rows. The column and its texts are copied. */
TC_EXPORT void tc_table_add_column(struct tc_table *table, const struct tc_column *column);
TC_EXPORT void tc_table_add_columns(struct tc_table *table, const struct tc_column *columns,
				    size_t count);
/*
 * Adds the usual view of a distribution: count, total_ns, min_ns, mean_ns, p50_ns, p90_ns, p99_ns,
 * p999_ns and max_ns, derived from the one stored column "histogram".
 */
TC_EXPORT void tc_table_add_spread(struct tc_table *table, enum tc_kind unit);
/* After that: a stored column "untimed", of operations that "count" has and the histogram lacks. */
TC_EXPORT void tc_table_add_untimed(struct tc_table *table);

/*
 * Adds a row: `group` has the cells of the table's group columns (see tc_analysis_table) and
 * `cells` one for each further stored column. Texts are copied. A histogram is moved into the
 * table, and left empty.
 */
TC_EXPORT void tc_table_add_row(struct tc_table *table, const union tc_value *group,
				const union tc_value *cells);

/* What a table's distributions leave out, but which still counts against an all-clear. */
enum tc_unfinished {
	TC_UNFINISHED_OPEN,	 /* under way at the end; it also weighs in profiles */
	TC_UNFINISHED_SET_ASIDE, /* it may have taken that long */
	TC_UNFINISHED_SORTS,
};

/*
 * For gates, in a table with a column "histogram": adds such operations to the row that has these
 * keys, which need not exist. The histograms, one of each sort, are moved. Call it at least
 * once, if only with NULLs, or else gates fall back on the accounting.
 */
TC_EXPORT void tc_table_add_unfinished(struct tc_table *table, const union tc_value *keys,
				       struct tc_hist *times);

/* Column names with commas between: largest first, or smallest after a "+". Keys break ties. */
TC_EXPORT void tc_table_sort_by(struct tc_table *table, const char *columns);
/* Keeps only the first rows after sorting, in every format and after every merge. */
TC_EXPORT void tc_table_limit(struct tc_table *table, size_t rows);
/*
 * Asks for a heatmap or a series as an SVG file, in place of its drawing in text. Tables with one
 * path share the file. NULL and "" ask for nothing.
 */
TC_EXPORT void tc_table_draw_to(struct tc_table *table, const char *path);

/* A number about the whole table: "accounting" in JSON, and the line under it in text. */
struct tc_fact {
	const char *name;
	enum tc_kind kind;
	enum tc_role role; /* sum, min or max; but X_time_ns goes with the larger X or X_bytes */
	/*
	 * "{} still open", with the value at the braces. One that starts with "(" follows the fact
	 * before it with no comma. Text leaves out facts that are 0 or have no phrase.
	 */
	const char *phrase;
	const char *phrase_for_one; /* optional */
};

TC_EXPORT void tc_table_add_fact(struct tc_table *table, const struct tc_fact *fact, int64_t value);

#endif
