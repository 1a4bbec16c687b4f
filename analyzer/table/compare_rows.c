/* Two tables with the same columns, compared row by row. */
#include "table/compare.h"

#include "table/gate.h"
#include "table/profile.h"
#include "table/words.h"

#include <math.h>
#include <tracecat/map.h>

#define OLD "old_"
#define NEW "new_"
#define MEDIAN_PER_MILLE 500
#define SIGNIFICANCE 0.05
/* Stricter, since a table has many rows, and each is a chance to be misled. */
#define SHIFT_SIGNIFICANCE 0.01
#define MOST_TO_TEST 3000 /* samples; enough for p999 */
/* Five events that all fall on one side do so by chance once in 16 times. */
#define FEWEST_EVENTS 6

/* Where a stored cell of the comparison comes from. */
struct cell_source {
	enum cell_part {
		PART_KEY,
		PART_OLD,
		PART_NEW,
		PART_DELTA,
		PART_CHANGE,
		PART_MAGNITUDE,
		PART_STATUS,
		PART_TOO_FEW,
	} part;
	size_t column;
};

/* The two tables have the same columns. */
struct comparison {
	struct tc_table *old, *new, *out;
	TC_VEC(struct cell_source) sources;
	TC_VEC(size_t) keys;
	size_t count_column; /* of how many events a row has, or TC_NO_COLUMN */
	union tc_value *cells;
	int64_t new_rows, gone_rows, uncertain_rows;
};

static void comparison_deinit(struct comparison *comparison)
{
	free(comparison->sources.at);
	free(comparison->keys.at);
	free(comparison->cells);
}

static const struct tc_column *column_at(const struct comparison *comparison, size_t column)
{
	return &comparison->new->columns.at[column].is;
}

/* Times and codes have no difference that means anything. */
static bool is_measure(const struct tc_column *is)
{
	return is->role != TC_ROLE_KEY && !is->labels &&
	       (is->kind == TC_KIND_COUNT || is->kind == TC_KIND_BYTES ||
		is->kind == TC_KIND_DURATION || is->kind == TC_KIND_SHARE ||
		(is->kind == TC_KIND_INT && is->role == TC_ROLE_SUM));
}

/* Whether a missing row counts as 0. A percentile of nothing does not. */
static bool adds_up(const struct tc_column *is)
{
	return is->role == TC_ROLE_SUM || is->role == TC_ROLE_COUNT_OF ||
	       is->role == TC_ROLE_TOTAL_OF || is->role == TC_ROLE_SHARE_OF ||
	       (is->role == TC_ROLE_MAX && is->kind == TC_KIND_BYTES);
}

/* Whether text shows it on a terminal of the usual width. */
static bool is_prominent(const struct tc_column *is)
{
	return is->show != TC_SHOW_IF_WIDE && is->show != TC_SHOW_NEVER;
}

static void add_column(struct comparison *comparison, struct tc_column column, enum cell_part part,
		       size_t from)
{
	tc_table_add_column(comparison->out, &column);
	if (tc_role_is_stored(column.role))
		tc_vec_push(&comparison->sources, (struct cell_source){ part, from });
}

static const char *prefixed(const struct comparison *comparison, const char *prefix,
			    const char *name)
{
	return name ? tc_pool_format(comparison->out->pool, "%s%s", prefix, name) : NULL;
}

static void add_side(struct comparison *comparison, size_t from, enum cell_part side,
		     enum tc_show show, const char *weighs)
{
	const char *prefix = side == PART_OLD ? OLD : NEW;
	struct tc_column column = *column_at(comparison, from);

	column.name = prefixed(comparison, prefix, column.name);
	column.of = prefixed(comparison, prefix, column.of);
	column.over = prefixed(comparison, prefix, column.over);
	column.show = show;
	column.weighs = weighs;
	add_column(comparison, column, side, from);
}

/* On a narrow terminal the median gives way, before the rows' names are cut. */
static enum tc_show delta_show(const struct tc_column *is)
{
	if (!is_prominent(is))
		return TC_SHOW_NEVER;
	if (is->role == TC_ROLE_PERCENTILE_OF)
		return is->per_mille == MEDIAN_PER_MILLE ? TC_SHOW_OFTEN : is->show;
	if (!adds_up(is))
		return TC_SHOW_IF_WIDE;
	return is->show == TC_SHOW_PICKS_ROWS ? TC_SHOW_ALWAYS : is->show;
}

/* Text has room for little: the differences first, and then what they are differences from. */
static void add_figure(struct comparison *comparison, size_t from, const struct tc_weights *weights)
{
	const struct tc_column *is = column_at(comparison, from);
	const bool leads = is_measure(is) && is_prominent(is);
	const bool percentile = leads && is->role == TC_ROLE_PERCENTILE_OF;
	const bool extreme = leads && !percentile && !adds_up(is);
	const char *weighs = NULL;

	for (size_t i = 0; i < weights->count; i++)
		if (weights->at[i].column == from)
			weighs = weights->at[i].name;
	add_side(comparison, from, PART_OLD, TC_SHOW_NEVER, NULL);
	add_side(comparison, from, PART_NEW,
		 leads && !extreme && is->show != TC_SHOW_IF_NONZERO ? TC_SHOW_IF_WIDE
								     : TC_SHOW_NEVER,
		 weighs);
	if (!is_measure(is))
		return;
	add_column(comparison,
		   (struct tc_column){ prefixed(comparison, "delta_", is->name), is->kind,
				       TC_ROLE_SUM, delta_show(is), .is_change = true },
		   PART_DELTA, from);
	add_column(comparison,
		   (struct tc_column){ tc_pool_format(comparison->out->pool, "change_%s_ppm",
						      tc_words_heading(comparison->new, from)),
				       TC_KIND_SHARE, TC_ROLE_MAX,
				       percentile ? TC_SHOW_IF_WIDE : TC_SHOW_NEVER,
				       .is_change = true },
		   PART_CHANGE, from);
}

/* The first measure that the table is sorted by, or else that it has. */
static size_t leading_measure(const struct tc_table *table)
{
	TC_FREED char *names = tc_format("%s", table->sort);

	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, ", ");
		const size_t column = tc_table_find_typed(table, name + strspn(name, "+-"));

		if (column != TC_NO_COLUMN && is_measure(&table->columns.at[column].is))
			return column;
	}
	for (size_t i = 0; i < table->columns.count; i++)
		if (is_measure(&table->columns.at[i].is))
			return i;
	return TC_NO_COLUMN;
}

static size_t count_column(const struct tc_table *table)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct tc_column *is = &table->columns.at[i].is;

		if (is_measure(is) && is->kind == TC_KIND_COUNT &&
		    (is->role == TC_ROLE_SUM || is->role == TC_ROLE_COUNT_OF))
			return i;
	}
	return TC_NO_COLUMN;
}

static void add_columns(struct comparison *comparison)
{
	const struct tc_table *table = comparison->new;
	const struct tc_weights weights = tc_table_weights(table);
	const size_t leading = leading_measure(table);

	tc_vec_for(key, &comparison->keys)
		add_column(comparison, *column_at(comparison, *key), PART_KEY, *key);
	add_column(comparison,
		   (struct tc_column){ "status", TC_KIND_TEXT, TC_ROLE_MAX, TC_SHOW_IF_NONZERO },
		   PART_STATUS, 0);
	for (size_t i = 0; i < table->columns.count; i++)
		if (column_at(comparison, i)->role != TC_ROLE_KEY)
			add_figure(comparison, i, &weights);
	add_column(comparison,
		   (struct tc_column){ "too_few", TC_KIND_TEXT, TC_ROLE_MAX, TC_SHOW_IF_NONZERO },
		   PART_TOO_FEW, 0);
	add_column(comparison,
		   (struct tc_column){ "magnitude", column_at(comparison, leading)->kind,
				       TC_ROLE_MAX, TC_SHOW_NEVER },
		   PART_MAGNITUDE, leading);
	tc_table_sort_by(comparison->out, "magnitude");
	comparison->count_column = count_column(table);
	comparison->cells = tc_alloc(comparison->sources.count, sizeof *comparison->cells);
}

/* A row's two versions, of which one may be NULL. */
struct versions {
	const union tc_value *old, *new;
};

static union tc_value cell_of(const struct tc_table *table, const union tc_value *row,
			      size_t column)
{
	return row ? tc_table_cell(table, row, column) : (union tc_value){ 0 };
}

static int64_t clamped(__int128_t value)
{
	return (int64_t)TC_MAX(-INT64_MAX, TC_MIN(value, INT64_MAX));
}

static bool has_figure(const struct tc_table *table, const union tc_value *row, size_t column)
{
	const struct tc_table_column *own = &table->columns.at[column];
	const bool of_histogram =
		!tc_role_is_stored(own->is.role) && !tc_role_is_quotient(own->is.role);

	return row && (!of_histogram || tc_table_cell(table, row, own->of).hist->count);
}

static __int128_t delta_of(const struct comparison *comparison, struct versions row, size_t column)
{
	if (!adds_up(column_at(comparison, column)) &&
	    !(has_figure(comparison->old, row.old, column) &&
	      has_figure(comparison->new, row.new, column)))
		return 0;
	return (__int128_t)cell_of(comparison->new, row.new, column).i -
	       cell_of(comparison->old, row.old, column).i;
}

/* Growth from 0 is taken as growth from 1, so that a gate on it holds. */
static int64_t change_ppm(const struct comparison *comparison, struct versions row, size_t column)
{
	const __int128_t old = cell_of(comparison->old, row.old, column).i;

	return clamped(delta_of(comparison, row, column) * 1000000 / TC_MAX(TC_MAX(old, -old), 1));
}

static double count_above(const struct tc_hist *hist, int64_t value)
{
	struct tc_hist_bucket buckets[2 * TC_HIST_LAST_BUCKET + 1];
	double count = 0;

	for (size_t i = tc_hist_buckets(hist, buckets); i--;)
		if (buckets[i].index > tc_hist_bucket_of(value))
			count += (double)buckets[i].count;
	return count;
}

static double log_choose(double n, double k)
{
	return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/*
 * Fisher's exact test, for values beyond the point midway between the two sides' percentiles: is
 * their split between the sides too uneven for chance? The sum runs over the smaller side.
 */
static bool shift_is_real(const struct tc_hist *a, const struct tc_hist *b, uint32_t per_mille)
{
	const struct tc_hist *few = a->count < b->count ? a : b, *many = few == a ? b : a;
	const double ours = (double)tc_hist_percentile(few, per_mille);
	const double theirs = (double)tc_hist_percentile(many, per_mille);
	const double midway = ours > 0 && theirs > 0 ? sqrt(ours * theirs) : (ours + theirs) / 2;
	const int64_t limit = clamped((__int128_t)midway);
	const double size = (double)few->count, all = size + (double)many->count;
	const double seen = count_above(few, limit), above = seen + count_above(many, limit);
	double chance = 0;

	for (int64_t i = 0; i <= few->count; i++) {
		const double k = (double)i;

		if ((ours > theirs ? k >= seen : k <= seen) && k <= above &&
		    size - k <= all - above)
			chance += exp(log_choose(above, k) + log_choose(all - above, size - k) -
				      log_choose(all, size));
	}
	return ours != theirs && chance <= SHIFT_SIGNIFICANCE;
}

/* Few samples can still show a change: in the percentile itself, or a gross one in the bulk. */
static bool differ_plainly(const struct tc_hist *old, const struct tc_hist *new, uint32_t per_mille)
{
	const __int128_t before = tc_hist_percentile(old, MEDIAN_PER_MILLE);
	const __int128_t after = tc_hist_percentile(new, MEDIAN_PER_MILLE);

	return shift_is_real(old, new, per_mille) ||
	       (TC_MAX(before, after) >= 2 * TC_MIN(before, after) &&
		shift_is_real(old, new, MEDIAN_PER_MILLE));
}

/*
 * The first of the leading figures that chance alone could have moved anywhere. A percentile has a
 * bound only if a sample is likely to lie beyond it: n samples all fall short with chance p^n.
 */
static const char *too_few_for(const struct comparison *comparison, struct versions row)
{
	const struct tc_table *old = comparison->old, *new = comparison->new;
	const size_t count = comparison->count_column;

	if (count != TC_NO_COLUMN &&
	    (__int128_t)cell_of(old, row.old, count).i + cell_of(new, row.new, count).i <
		    FEWEST_EVENTS)
		return column_at(comparison, count)->name;
	if (!row.old || !row.new)
		return "";
	for (size_t i = 0; i < new->columns.count; i++) {
		const struct tc_table_column *column = &new->columns.at[i];

		if (column->is.role != TC_ROLE_PERCENTILE_OF || !is_prominent(&column->is))
			continue;
		const double share = column->is.per_mille / 1000.0;
		const struct tc_hist *before = tc_table_cell(old, row.old, column->of).hist;
		const struct tc_hist *after = tc_table_cell(new, row.new, column->of).hist;
		const double samples = (double)TC_MIN(before->count, after->count);

		if (pow(TC_MAX(share, 1 - share), samples) > SIGNIFICANCE &&
		    (samples > MOST_TO_TEST ||
		     !differ_plainly(before, after, column->is.per_mille)))
			return tc_words_heading(new, i);
	}
	return "";
}

static void add_row(struct comparison *comparison, struct versions row)
{
	const char *too_few = too_few_for(comparison, row);
	union tc_value *cell = comparison->cells;

	tc_vec_for(source, &comparison->sources) {
		const size_t column = source->column;

		if (source->part == PART_OLD || (source->part == PART_KEY && row.old))
			*cell = cell_of(comparison->old, row.old, column);
		else if (source->part == PART_NEW || source->part == PART_KEY)
			*cell = cell_of(comparison->new, row.new, column);
		else if (source->part == PART_DELTA)
			cell->i = clamped(delta_of(comparison, row, column));
		else if (source->part == PART_CHANGE)
			cell->i = change_ppm(comparison, row, column);
		else if (source->part == PART_MAGNITUDE)
			cell->i = llabs(clamped(delta_of(comparison, row, column)));
		else if (source->part == PART_STATUS)
			cell->text = !row.old ? "new" : !row.new ? "gone" : "";
		else
			cell->text = too_few;
		cell++;
	}
	comparison->new_rows += !row.old;
	comparison->gone_rows += !row.new;
	comparison->uncertain_rows += *too_few != '\0';
	tc_table_add_row(comparison->out, NULL, comparison->cells);
}

static const uint64_t *key_of(const struct comparison *comparison, const union tc_value *row,
			      uint64_t *key)
{
	for (size_t i = 0; i < comparison->keys.count; i++)
		key[i] = tc_table_cell(comparison->new, row, comparison->keys.at[i]).u;
	return key;
}

static void add_rows(struct comparison *comparison)
{
	TC_DEFER(tc_map_deinit) struct tc_map unmatched = { 0 };
	TC_FREED uint64_t *key = tc_alloc(comparison->keys.count, sizeof *key);

	tc_map_init(&unmatched, (uint32_t)comparison->keys.count);
	tc_vec_for(row, &comparison->old->rows)
		tc_map_put(&unmatched, key_of(comparison, *row, key), *row);
	tc_vec_for(row, &comparison->new->rows)
		add_row(comparison,
			(struct versions){ tc_map_take(&unmatched, key_of(comparison, *row, key)),
					   *row });
	tc_map_for(slot, &unmatched)
		add_row(comparison, (struct versions){ slot->value, NULL });
}

/* "3,400 paired (was 2,900)". */
static void add_both_facts(const struct comparison *comparison, const struct tc_table_fact *new)
{
	const struct tc_table_fact *old = tc_table_fact(comparison->old, new->is.name);
	struct tc_fact fact = new->is;

	if (fact.phrase && *fact.phrase == '(')
		fact.phrase = fact.phrase_for_one = NULL;
	fact.name = prefixed(comparison, NEW, new->is.name);
	tc_table_add_fact(comparison->out, &fact, new->value);
	if (old)
		tc_table_add_fact(comparison->out,
				  &(struct tc_fact){ prefixed(comparison, OLD, new->is.name),
						     fact.kind, fact.role,
						     fact.phrase ? "(was {})" : NULL },
				  old->value);
}

static int64_t useful_starts(const struct tc_table *table)
{
	const int64_t starts = tc_table_selected_starts(table);

	return tc_table_measured_nothing(table) ? TC_MIN(starts, 0) : starts;
}

static void add_facts(const struct comparison *comparison)
{
	struct tc_table *out = comparison->out;
	const int64_t starts =
		TC_MIN(useful_starts(comparison->old), useful_starts(comparison->new));
	const struct tc_table_fact counts[] = {
		/* So that a gate does not pass if either side measured nothing. */
		{ { "starts", TC_KIND_COUNT, TC_ROLE_SUM }, starts },
		{ { "rows_new", TC_KIND_COUNT, TC_ROLE_SUM, "{} new rows", "{} new row" },
		  comparison->new_rows },
		{ { "rows_gone", TC_KIND_COUNT, TC_ROLE_SUM, "{} rows gone", "{} row gone" },
		  comparison->gone_rows },
		{ { "rows_too_few", TC_KIND_COUNT, TC_ROLE_SUM,
		    "{} with too few samples to tell a change in the figure named" },
		  comparison->uncertain_rows },
	};

	for (size_t i = 0; i < TC_COUNT_OF(counts); i++)
		if (counts[i].value >= 0)
			tc_table_add_fact(out, &counts[i].is, counts[i].value);
	tc_vec_for(fact, &comparison->new->facts)
		add_both_facts(comparison, fact);
}

bool tc_column_is_id(const struct tc_column *is)
{
	return is->role == TC_ROLE_KEY && tc_kind_is_number(is->kind) &&
	       (strcmp(is->name, "pid") == 0 || strcmp(is->name, "tid") == 0);
}

void tc_compare_tables(struct tc_table *old, struct tc_table *new, bool fold_ids,
		       struct tc_result *into)
{
	TC_DEFER(comparison_deinit) struct comparison comparison = { old, new };

	for (size_t i = 0; i < new->columns.count; i++)
		if (new->columns.at[i].is.role == TC_ROLE_KEY &&
		    !(fold_ids && tc_column_is_id(&new->columns.at[i].is)))
			tc_vec_push(&comparison.keys, i);
	comparison.out = tc_result_add_table(
		into, new->name,
		tc_pool_format(into->pool, "%s%sold to new", new->summary,
			       *new->summary ? ", " : ""),
		new->view == TC_VIEW_CAUSES ? TC_VIEW_ROWS : new->view, NULL, 0);
	add_columns(&comparison);
	add_rows(&comparison);
	add_facts(&comparison);
}

bool tc_table_is_comparable(const struct tc_table *table)
{
	tc_vec_for(column, &table->columns)
		if (column->is.role == TC_ROLE_KEY && column->is.kind == TC_KIND_TIME)
			return false;
	return tc_view_is_keyed(table->view) && leading_measure(table) != TC_NO_COLUMN;
}

size_t tc_compare_old_column(const struct tc_table *table, size_t column)
{
	const char *name = table->columns.at[column].is.name;

	if (!tc_starts_with(name, NEW))
		return TC_NO_COLUMN;
	const size_t old =
		tc_table_find(table, tc_pool_format(table->pool, OLD "%s", name + strlen(NEW)));

	return old != TC_NO_COLUMN && tc_kind_is_number(table->columns.at[old].is.kind)
		       ? old
		       : TC_NO_COLUMN;
}
