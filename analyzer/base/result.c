#include "base/nearest.h"
#include "base/table.h"

#include <fnmatch.h>
#include <string.h>

struct tc_result *tc_result_create(const char *command, struct tc_pool *pool)
{
	struct tc_result *result = tc_alloc(1, sizeof *result);

	result->command = tc_pool_text(pool, command);
	result->pool = pool;
	return result;
}

void tc_result_destroy(struct tc_result *result)
{
	if (!result)
		return;
	tc_vec_for(table, &result->tables)
		tc_table_destroy(*table);
	free(result->tables.at);
	tc_notes_deinit(&result->notes);
	free(result);
}

struct tc_table *tc_result_add_table(struct tc_result *result, const char *name,
				     const char *summary, enum tc_view view,
				     const struct tc_column *group_columns, size_t group_count)
{
	struct tc_table *table = tc_alloc(1, sizeof *table);

	*table = (struct tc_table){
		.name = tc_pool_text(result->pool, name),
		.summary = tc_pool_text(result->pool, summary ? summary : ""),
		.sort = "",
		.view = view,
		.group_count = group_count,
		.pool = result->pool,
	};
	tc_table_add_columns(table, group_columns, group_count);
	tc_vec_push(&result->tables, table);
	return table;
}

static bool same_column(const struct tc_table_column *a, const struct tc_table_column *b)
{
	for (size_t i = 0; i < a->label_count && i < b->label_count; i++)
		if (a->is.labels[i] != b->is.labels[i])
			return false;
	return a->is.name == b->is.name && a->is.kind == b->is.kind && a->is.role == b->is.role &&
	       a->is.of == b->is.of && a->is.over == b->is.over &&
	       a->is.per_mille == b->is.per_mille && a->label_count == b->label_count &&
	       (a->is.kind != TC_KIND_HIST || a->is.unit == b->is.unit);
}

struct tc_error *tc_table_check_agreement(const struct tc_table *a, const struct tc_table *b)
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

static void absorb_table(struct tc_table *into, struct tc_table *from)
{
	tc_vec_for(row, &from->rows)
		tc_table_add_row(into, *row, *row + into->group_count);
	tc_vec_for(fact, &from->facts)
		tc_table_add_fact(into, &fact->is, fact->value);
	/* How a table is presented must not depend on which result came first. */
	for (size_t i = 0; i < into->columns.count; i++)
		into->columns.at[i].is.show =
			TC_MIN(into->columns.at[i].is.show, from->columns.at[i].is.show);
	if (strcmp(from->summary, into->summary) < 0)
		into->summary = from->summary;
	/* Past the smaller limit, rows are missing from one side. */
	if (from->limit && (!into->limit || from->limit < into->limit))
		into->limit = from->limit;
	if (from->overflowed)
		into->overflowed = from->overflowed;
}

static int64_t step_ns_of(const struct tc_table *table)
{
	const struct tc_table_fact *step = tc_table_fact(table, "step_ns");

	return step ? step->value : 0;
}

/* Among the first `count` tables. One whose step in time or whose lines differ stays apart. */
static struct tc_table *counterpart(const struct tc_result *result, size_t count,
				    const struct tc_table *table)
{
	for (size_t i = 0; i < count; i++) {
		struct tc_table *other = result->tables.at[i];

		if (other->name != table->name || step_ns_of(other) != step_ns_of(table))
			continue;
		TC_AUTO(tc_error) struct tc_error *differs = tc_table_check_agreement(other, table);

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

static int compare_notes(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Whether the order of the tables can stay, and still not depend on which result came first. */
static bool tables_line_up(const struct tc_result *a, const struct tc_result *b)
{
	for (size_t i = 0; i < a->tables.count && i < b->tables.count; i++)
		if (compare_tables(&a->tables.at[i], &b->tables.at[i]))
			return false;
	return a->tables.count == b->tables.count || !a->tables.count || !b->tables.count;
}

struct tc_error *tc_result_merge(struct tc_result *into, struct tc_result *from)
{
	const size_t earlier = into->tables.count;
	const bool lined_up = tables_line_up(into, from);

	if (into->pool != from->pool)
		return tc_fail("results can be merged only if they share a pool");
	tc_vec_for(table, &from->tables) {
		const struct tc_table *other = counterpart(into, earlier, *table);

		if (other)
			TC_TRY(tc_error_context(tc_table_check_agreement(other, *table),
						"cannot add up the tables '%s'", other->name));
	}
	TC_TRY(merge_provenance(&into->trace, &from->trace));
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
	tc_vec_for(note, &from->notes.texts)
		tc_note(&into->notes, "%s", *note);
	if (!lined_up)
		tc_vec_sort(&into->tables, compare_tables);
	if (into->trace.recordings > 1)
		tc_vec_sort(&into->notes.texts, compare_notes);
	return NULL;
}

static struct tc_error *check_sort_name(const struct tc_result *result, const char *name)
{
	struct tc_nearest nearest = { .word = name };

	tc_vec_for(table, &result->tables) {
		if (tc_table_find_typed(*table, name) != TC_NO_COLUMN)
			return NULL;
		tc_vec_for(column, &(*table)->columns)
			tc_table_offer_name(*table, column->is.name, &nearest);
	}
	if (!result->tables.count)
		return NULL;
	struct tc_error *err = tc_fail_usage("--sort: no column is named '%s'", name);

	return tc_table_list_columns(result->tables.at[0], tc_nearest_hint(&nearest, "", err));
}

struct tc_error *tc_result_finish(struct tc_result *result, const char *sort)
{
	TC_FREED char *names = tc_format("%s", sort ? sort : "");
	char *rest;

	for (char *name = strtok_r(names, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
		TC_TRY(check_sort_name(result, name + (*name == '+' || *name == '-')));
	tc_vec_for(table, &result->tables)
		TC_TRY(tc_error_context(tc_table_finish(*table, sort), "%s", (*table)->name));
	return NULL;
}

static struct tc_error *mark_tables(const struct tc_result *result, const char *name, bool *wanted)
{
	struct tc_nearest nearest = { .word = name };
	bool found = false;

	for (size_t i = 0; i < result->tables.count; i++) {
		const char *own = result->tables.at[i]->name;

		tc_nearest_offer(&nearest, own);
		if (strcmp(name, own) == 0 || fnmatch(name, own, 0) == 0)
			found = wanted[i] = true;
	}
	if (found)
		return NULL;
	struct tc_error *err = tc_nearest_hint(
		&nearest, "", tc_fail_usage("--table: no table is named '%s'", name));

	err = tc_error_append(err, "\nThe tables are:");
	tc_vec_for(table, &result->tables)
		err = tc_error_append(err, " %s", (*table)->name);
	return err;
}

struct tc_error *tc_result_select(struct tc_result *result, const char *names)
{
	TC_FREED bool *wanted = tc_alloc(result->tables.count, sizeof *wanted);
	TC_FREED char *copy = tc_format("%s", names);
	size_t kept = 0;

	for (char *rest = copy; rest;)
		TC_TRY(mark_tables(result, strsep(&rest, ","), wanted));
	for (size_t i = 0; i < result->tables.count; i++) {
		if (wanted[i])
			result->tables.at[kept++] = result->tables.at[i];
		else
			tc_table_destroy(result->tables.at[i]);
	}
	result->tables.count = kept;
	return NULL;
}
