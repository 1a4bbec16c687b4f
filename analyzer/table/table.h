/* The inside of a table, for the code that merges, compares and writes results. */
#ifndef TC_TABLE_TABLE_H
#define TC_TABLE_TABLE_H

#include "base/hist.h"
#include "base/nearest.h"
#include "base/pool.h"
#include "table/result.h"

#define TC_NO_COLUMN SIZE_MAX

struct tc_table_column {
	struct tc_column is; /* its texts are from the pool */
	size_t slot;	     /* of a stored column, in a row */
	size_t of, over;     /* of a derived one, as column indexes, once finished */
	size_t label_count;
	bool dash_for_zero;
};

struct tc_table_fact {
	struct tc_fact is;
	int64_t value;
};

/* Texts are from the pool, so equal names are equal pointers. */
struct tc_table {
	const char *name, *summary;
	const char *sort;   /* "" for the order of the keys */
	const char *method; /* the options that shaped its numbers, or NULL for none */
	/* Which pairs count, and by what recipe. NULL where that is not known. */
	const char *selection, *rules;
	const char *asked_sort;	  /* the columns that it was last finished by, or NULL */
	const char *picture_path; /* or NULL */
	const char *conclusion;	  /* a sentence for people, after the facts; or NULL. Not saved. */
	enum tc_view view;
	size_t limit; /* 0 for none */
	/* Unless 0, sorting need only bring so many picked rows to the front, in order. */
	size_t shown_rows;
	size_t group_count, slot_count;
	TC_VEC(struct tc_table_column) columns;
	TC_VEC(struct tc_table_fact) facts;
	/* The stored cells; read them with tc_table_cell. */
	TC_VEC(union tc_value *) rows, unfinished[TC_UNFINISHED_SORTS];
	bool lists_unfinished;		  /* else only its facts tell of them */
	struct tc_table *with_unfinished; /* of a comparison: the same, with those counted */
	const char *overflowed;		  /* the first column or fact whose sum did not fit */
	struct tc_pool *pool;
	struct tc_arena arena;
	struct tc_arena recycled; /* owns nothing */
};

void tc_table_destroy(struct tc_table *table);
TC_DEFINE_AUTO(tc_table)

/* Sets of rows. */
enum {
	TC_ROWS_OPEN = 1 << TC_UNFINISHED_OPEN,
	TC_ROWS_MEASURED = 1 << TC_UNFINISHED_SORTS,
	TC_ROWS_ALL = 2 * TC_ROWS_MEASURED - 1,
};

/* A copy whose rows are those of these sets. It is in no result, and yet to be finished. */
struct tc_table *tc_table_gather(const struct tc_table *table, unsigned sets);
/* Exchanges the rows with unfinished ones, so that what works on rows can work on those. */
void tc_table_swap_rows(struct tc_table *table, enum tc_unfinished sort);
/* Upgrades an older saved table: adds the model's usually blank columns, and its stored totals. */
void tc_table_widen(struct tc_table *table, const struct tc_table *model);

static inline bool tc_table_has_unfinished(const struct tc_table *table)
{
	return table->unfinished[TC_UNFINISHED_OPEN].count ||
	       table->unfinished[TC_UNFINISHED_SET_ASIDE].count;
}

#define TC_ROWS_AHEAD ((size_t)8)

/* For a loop over sorted rows, which lie far apart in memory, each before its histograms. */
static inline union tc_value *tc_table_row_in_turn(const struct tc_table *table, size_t index)
{
	for (size_t at = 0; index + TC_ROWS_AHEAD < table->rows.count && at < 2 * table->slot_count;
	     at += 8)
		__builtin_prefetch(table->rows.at[index + TC_ROWS_AHEAD] + at);
	return table->rows.at[index];
}

/* The same, for a loop that also reads the stacks in this column, which may be TC_NO_COLUMN. */
static inline union tc_value *tc_table_stack_row_in_turn(const struct tc_table *table, size_t index,
							 size_t column)
{
	const size_t ahead = index + TC_ROWS_AHEAD / 2;

	if (column != TC_NO_COLUMN && ahead < table->rows.count)
		tc_prefetch_bytes(table->rows.at[ahead][table->columns.at[column].slot].stack,
				  TC_LINE_BYTES);
	return tc_table_row_in_turn(table, index);
}

/*
 * Adds the column "owner" after the group columns, with a pool's text for each row. It takes the
 * spare slot that tc_table_add_row leaves.
 */
void tc_table_insert_owners(struct tc_table *table,
			    const char *(*owner_of)(void *context, const union tc_value *row),
			    void *context);
/*
 * Of a finished table with that column: a copy with one row for each owner in each process, which
 * has the other keys of its first row. Else NULL.
 */
struct tc_table *tc_table_by_owner(const struct tc_table *table);

/* Offers memory that the table's arena owns for its next row. */
void tc_table_recycle(struct tc_table *table, void *memory, size_t size_bytes);
/* Adds a copy of a row of a table with the same columns, and returns it. */
union tc_value *tc_table_copy_row(struct tc_table *into, const union tc_value *from);
/* Adds the cells of a row, but for its keys, to those of one of the table's. */
void tc_table_add_to_row(struct tc_table *table, union tc_value *into, const union tc_value *from);
/* Releases the histograms of a row that is being dropped. */
void tc_table_drop_row(const struct tc_table *table, union tc_value *row);

static inline bool tc_role_is_stored(enum tc_role role)
{
	return role <= TC_ROLE_MAX;
}

static inline bool tc_role_is_quotient(enum tc_role role)
{
	return role == TC_ROLE_RATIO || role == TC_ROLE_SHARE_OF;
}

static inline bool tc_kind_is_stack(enum tc_kind kind)
{
	return kind == TC_KIND_STACK || kind == TC_KIND_PATH;
}

/* Whether rows with equal keys are one, and can be compared. */
static inline bool tc_view_is_keyed(enum tc_view view)
{
	return view == TC_VIEW_ROWS || view == TC_VIEW_TREE || view >= TC_VIEW_DETAIL;
}

/* Heatmaps and series. */
static inline bool tc_view_is_picture(enum tc_view view)
{
	return view == TC_VIEW_HEATMAP || view == TC_VIEW_SERIES;
}

/* An index, or TC_NO_COLUMN. */
size_t tc_table_find(const struct tc_table *table, const char *name);
/* The column named `stem` and a unit: "_ns", "_bytes" or "_ppm". */
size_t tc_table_find_with_unit(const struct tc_table *table, const char *stem);
/* As people type a name: "p99" also finds "p99_ns", and "live" finds "live_bytes". */
size_t tc_table_find_typed(const struct tc_table *table, const char *name);
/* For a name that was not found: offers one with and without its unit, and lists the columns. */
void tc_table_offer_name(const struct tc_table *table, const char *name,
			 struct tc_nearest *nearest);
struct tc_error *tc_table_list_columns(const struct tc_table *table, struct tc_error *err);
/* The first key column of stacks or paths, or TC_NO_COLUMN. */
size_t tc_table_find_stack(const struct tc_table *table);
static inline bool tc_table_is_story(const struct tc_table *table)
{
	return table->view == TC_VIEW_STORY && tc_table_find(table, "text") != TC_NO_COLUMN;
}

/* NULL if there is none. */
const struct tc_table_fact *tc_table_fact(const struct tc_table *table, const char *name);
/* 0 if there is none. */
int64_t tc_table_fact_value(const struct tc_table *table, const char *name);

/* Any cell, stored or derived, of a finished table. */
union tc_value tc_table_cell(const struct tc_table *table, const union tc_value *row,
			     size_t column);
/* All zeros if there is no such column. */
union tc_value tc_table_cell_named(const struct tc_table *table, const union tc_value *row,
				   const char *name);

/* Such as the minimum of nothing. */
static inline bool tc_table_cell_is_absent(const struct tc_table *table, const union tc_value *row,
					   size_t column)
{
	const struct tc_table_column *own = &table->columns.at[column];

	return own->is.role >= TC_ROLE_MIN_OF && own->is.role <= TC_ROLE_PERCENTILE_OF &&
	       !tc_table_cell(table, row, own->of).hist->count;
}

/* A cell's text, if the column has texts or labels; else NULL. */
const char *tc_column_text(const struct tc_table_column *column, union tc_value value);
/* As tc_pool_human, with labels. */
const char *tc_table_human(const struct tc_table *table, const union tc_value *row, size_t column);

/* Adds a cell or a fact to another, as its role says. False if the sum does not fit. */
bool tc_value_combine(enum tc_kind kind, enum tc_role role, union tc_value *into,
		      union tc_value from);

/* Widens either, then fails, saying why, unless they have the same columns and were made alike. */
struct tc_error *tc_table_reconcile(struct tc_table *a, struct tc_table *b);

/* Whether text shows the row, going by the columns that pick rows. */
bool tc_table_picks(const struct tc_table *table, const union tc_value *row);

/* The order that tc_table_sort gives. Release it with free(keys.at). */
struct tc_sort_keys {
	struct tc_sort_key *at;
	size_t count, capacity;
};

struct tc_sort_keys tc_table_sort_keys(const struct tc_table *table, const char *first);
int tc_table_compare_rows(const struct tc_table *table, const struct tc_sort_keys *keys,
			  const union tc_value *a, const union tc_value *b);

/* By these columns, then the table's own, then its keys, then whatever else it stores. */
void tc_table_sort(struct tc_table *table, const char *first);
/* One table's part of tc_result_finish. Columns of `sort` that it lacks are passed over. */
struct tc_error *tc_table_finish(struct tc_table *table, const char *sort);

/* The members that hold unfinished rows in saved results. */
extern const char *const tc_unfinished_names[TC_UNFINISHED_SORTS];
/* The words for these enums in saved results, by value. Each list ends with NULL. */
extern const char *const tc_kind_names[], *const tc_role_names[], *const tc_show_names[],
									  *const tc_view_names[];

#endif
