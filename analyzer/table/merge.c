/* Whether two results were made alike, and adding them up. */
#include "table/table.h"

/* Whether `more` has all of the labels, in their order: a later release may add some. */
static bool labels_are_among(const struct tc_table_column *few, const struct tc_table_column *more)
{
	size_t found = 0;

	for (size_t i = 0; i < more->label_count && found < few->label_count; i++)
		found += more->is.labels[i] == few->is.labels[found];
	return found == few->label_count && !few->label_count == !more->label_count;
}

/* Gives the table's column the labels of `more`, if that has more. */
static void adopt_labels(struct tc_table *table, struct tc_table_column *column,
			 const struct tc_table_column *more)
{
	if (column->label_count >= more->label_count)
		return;
	for (size_t i = 0; tc_role_is_stored(column->is.role) && i < table->rows.count; i++) {
		union tc_value *cell = &table->rows.at[i][column->slot];
		const char *label = tc_column_text(column, *cell);

		for (cell->u = 0; cell->u < more->label_count && more->is.labels[cell->u] != label;)
			cell->u++;
	}
	column->label_count = more->label_count;
	column->is.labels = tc_arena_copy(&table->arena, more->is.labels,
					  (more->label_count + 1) * sizeof *more->is.labels);
}

static bool same_column(const struct tc_table_column *a, const struct tc_table_column *b)
{
	return a->is.name == b->is.name && a->is.kind == b->is.kind && a->is.role == b->is.role &&
	       a->is.of == b->is.of && a->is.over == b->is.over &&
	       a->is.per_mille == b->is.per_mille &&
	       (labels_are_among(a, b) || labels_are_among(b, a)) &&
	       (a->is.kind != TC_KIND_HIST || a->is.unit == b->is.unit);
}

/* A selection starts with any -p and -t, whose numbers no two hosts or runs share. */
static bool same_selection(const char *a, const char *b)
{
	while ((tc_starts_with(a, "-p ") || tc_starts_with(a, "-t ")) && !strncmp(a, b, 3)) {
		a = strchrnul(a + 3, ' ');
		b = strchrnul(b + 3, ' ');
		a += *a == ' ';
		b += *b == ' ';
	}
	return strcmp(a, b) == 0;
}

static const char *selection_words(const char *selection)
{
	return *selection ? selection : "no selection";
}

/* A result that does not name its selection may still show that it had one. */
static bool only_first_selected(const struct tc_table *a, const struct tc_table *b)
{
	return !a->selection && tc_table_fact_value(a, "unselected") && b->selection &&
	       !*b->selection;
}

static struct tc_error *check_selections(const struct tc_table *a, const struct tc_table *b)
{
	if (only_first_selected(a, b) || only_first_selected(b, a))
		return tc_fail("only one was made with a selection (--mixed allows that)");
	if (a->selection && b->selection && !same_selection(a->selection, b->selection))
		return tc_fail("one was made with %s, and the other with %s (--mixed allows that)",
			       selection_words(a->selection), selection_words(b->selection));
	if (a->rules && b->rules && a->rules != b->rules)
		return tc_fail(
			"their recipes have one name, but other rules (--mixed allows that)");
	return NULL;
}

void tc_result_forget_selection(struct tc_result *result)
{
	tc_vec_for(table, &result->tables)
		(*table)->selection = (*table)->rules = NULL;
}

static struct tc_error *check_agreement(const struct tc_table *a, const struct tc_table *b)
{
	if (a->method != b->method)
		return tc_fail("one was made with %s, and the other with %s",
			       a->method ? a->method : "the default options",
			       b->method ? b->method : "the default options");
	for (size_t i = 0; i < a->columns.count && i < b->columns.count; i++) {
		const struct tc_table_column *left = &a->columns.at[i], *right = &b->columns.at[i];

		if (left->is.name != right->is.name)
			return tc_fail("one has the column '%s' where the other has '%s'",
				       left->is.name, right->is.name);
		if (!same_column(left, right))
			return tc_fail("their columns '%s' mean different things", left->is.name);
	}
	if (a->columns.count != b->columns.count)
		return tc_fail("one has %zu columns and the other %zu", a->columns.count,
			       b->columns.count);
	return a->view == b->view ? NULL : tc_fail("they are different sorts of table");
}

struct tc_error *tc_table_reconcile(struct tc_table *a, struct tc_table *b)
{
	tc_table_widen(a, b);
	tc_table_widen(b, a);
	TC_TRY(check_agreement(a, b));
	for (size_t i = 0; i < a->columns.count; i++) {
		adopt_labels(a, &a->columns.at[i], &b->columns.at[i]);
		adopt_labels(b, &b->columns.at[i], &a->columns.at[i]);
	}
	return check_selections(a, b);
}

/* For a fact X_time_ns, the fact X or X_bytes whose time it is; else NULL. */
static const struct tc_table_fact *timed_fact(const struct tc_table *table, const char *name)
{
	if (fnmatch("*_time_ns", name, 0) != 0)
		return NULL;
	const int length = (int)(strlen(name) - strlen("_time_ns"));
	const struct tc_table_fact *fact =
		tc_table_fact(table, tc_pool_format(table->pool, "%.*s", length, name));

	return fact ? fact
		    : tc_table_fact(table, tc_pool_format(table->pool, "%.*s_bytes", length, name));
}

/* Where b has the higher peak, a takes its time. */
static void take_peak_times(struct tc_table *a, struct tc_table *b)
{
	tc_vec_for(time, &a->facts) {
		const struct tc_table_fact *ours = timed_fact(a, time->is.name);
		const struct tc_table_fact *theirs = timed_fact(b, time->is.name);
		const struct tc_table_fact *their_time = tc_table_fact(b, time->is.name);

		if (ours && theirs && their_time && theirs->value > ours->value)
			time->value = their_time->value;
	}
}

/* A text that is known, and the same whichever table came first. */
static const char *either(const char *a, const char *b)
{
	return !a || (b && strcmp(b, a) < 0) ? b : a;
}

static void absorb_table(struct tc_table *into, struct tc_table *from)
{
	tc_vec_for(row, &from->rows)
		tc_table_add_row(into, *row, *row + into->group_count);
	for (enum tc_unfinished sort = 0; sort < TC_UNFINISHED_SORTS; sort++) {
		tc_table_swap_rows(into, sort);
		tc_vec_for(row, &from->unfinished[sort])
			tc_table_add_row(into, *row, *row + into->group_count);
		tc_table_swap_rows(into, sort);
	}
	into->lists_unfinished &= from->lists_unfinished;
	into->selection = either(into->selection, from->selection);
	into->rules = either(into->rules, from->rules);
	take_peak_times(into, from);
	take_peak_times(from, into);
	tc_vec_for(fact, &from->facts)
		tc_table_add_fact(into, &fact->is, fact->value);
	/* How a table is presented must not depend on which result came first. */
	for (size_t i = 0; i < into->columns.count; i++)
		into->columns.at[i].is.show =
			TC_MIN(into->columns.at[i].is.show, from->columns.at[i].is.show);
	into->summary = either(into->summary, from->summary);
	/* Past the smaller limit, rows are missing from one side. */
	if (from->limit && (!into->limit || from->limit < into->limit))
		into->limit = from->limit;
	if (from->overflowed)
		into->overflowed = from->overflowed;
}

static int64_t step_ns_of(const struct tc_table *table)
{
	return tc_table_fact_value(table, "step_ns");
}

/* Among the first `count` tables. One whose step in time or whose lines differ stays apart. */
static struct tc_table *counterpart(const struct tc_result *result, size_t count,
				    const struct tc_table *table)
{
	for (size_t i = 0; i < count; i++) {
		struct tc_table *other = result->tables.at[i];

		if (other->name != table->name || step_ns_of(other) != step_ns_of(table))
			continue;
		TC_AUTO(tc_error) struct tc_error *differs = check_agreement(other, table);

		if (!differs || table->view != TC_VIEW_SERIES)
			return other;
	}
	return NULL;
}

static struct tc_error *merge_provenance(struct tc_provenance *into,
					 const struct tc_provenance *from)
{
	into->cpus = TC_MAX(into->cpus, from->cpus);
	if (__builtin_add_overflow(into->recordings, from->recordings, &into->recordings) ||
	    __builtin_add_overflow(into->samples, from->samples, &into->samples) ||
	    __builtin_add_overflow(into->lost, from->lost, &into->lost) ||
	    __builtin_add_overflow(into->span_ns, from->span_ns, &into->span_ns))
		return tc_fail("the recordings' totals do not fit in 64 bits");
	return NULL;
}

static int compare_tables(const void *left, const void *right)
{
	const struct tc_table *a = *(struct tc_table *const *)left;
	const struct tc_table *b = *(struct tc_table *const *)right;
	int order = a->name == b->name ? TC_COMPARE(step_ns_of(a), step_ns_of(b))
				       : strcmp(a->name, b->name);

	for (size_t i = 0; !order && i < a->columns.count && i < b->columns.count; i++)
		order = strcmp(a->columns.at[i].is.name, b->columns.at[i].is.name);
	return order ? order : TC_COMPARE(a->columns.count, b->columns.count);
}

/* Whether the order of the tables can stay, and still not depend on which result came first. */
static bool tables_line_up(const struct tc_result *a, const struct tc_result *b)
{
	for (size_t i = 0; i < a->tables.count && i < b->tables.count; i++)
		if (compare_tables(&a->tables.at[i], &b->tables.at[i]))
			return false;
	return a->tables.count == b->tables.count || !a->tables.count || !b->tables.count;
}

bool tc_results_overlap(const struct tc_result *a, const struct tc_result *b)
{
	bool same_table = false;

	tc_vec_for(ours, &a->tables)
		same_table |= tc_vec_any(theirs, &b->tables, (*ours)->name == (*theirs)->name);
	return same_table && a->sources.count &&
	       tc_vec_any(source, &b->sources,
			  bsearch(source, a->sources.at, a->sources.count, sizeof *source,
				  tc_by_first_word));
}

/* From the back, in place. */
static void merge_sources(struct tc_result *into, const struct tc_result *from)
{
	size_t ours = into->sources.count, theirs = from->sources.count;

	into->sources.count += theirs;
	tc_vec_reserve(&into->sources, into->sources.count);
	for (uint64_t *at = into->sources.at; theirs;) {
		const size_t last = ours + theirs - 1;

		at[last] = ours && at[ours - 1] > from->sources.at[theirs - 1]
				   ? at[--ours]
				   : from->sources.at[--theirs];
	}
}

/* 0.1.0 saved a profile's stacks alone, and they do not say which file each frame is in. */
static bool lacks_functions(const struct tc_result *result, const struct tc_result *other)
{
	return tc_result_table(result, "stacks") && !tc_result_table(result, "libraries") &&
	       tc_result_table(other, "libraries");
}

struct tc_error *tc_result_merge(struct tc_result *into, struct tc_result *from)
{
	const size_t earlier = into->tables.count;
	const bool lined_up = tables_line_up(into, from);

	if (into->pool != from->pool)
		return tc_fail("results can be merged only if they share a pool");
	tc_vec_for(table, &from->tables) {
		struct tc_table *other = counterpart(into, earlier, *table);

		if (other)
			TC_TRY(tc_error_context(tc_table_reconcile(other, *table),
						"cannot add up the tables '%s'", other->name));
	}
	if (lacks_functions(into, from) || lacks_functions(from, into))
		tc_note(&into->notes, "functions and libraries leave out the results that were "
				      "saved with stacks alone");
	TC_TRY(merge_provenance(&into->trace, &from->trace));
	merge_sources(into, from);
	tc_vec_for(origin, &from->origins)
		tc_result_add_origin(into, origin);
	tc_vec_for(table, &from->tables) {
		struct tc_table *other = counterpart(into, earlier, *table);

		if (other) {
			absorb_table(other, *table);
			tc_table_destroy(*table);
		} else {
			tc_vec_push(&into->tables, *table);
		}
	}
	from->tables.count = 0;
	tc_notes_merge(&into->notes, &from->notes);
	if (!lined_up)
		tc_vec_sort(&into->tables, compare_tables);
	if (into->trace.recordings > 1)
		tc_vec_sort(&into->notes.texts, tc_by_text);
	return NULL;
}
