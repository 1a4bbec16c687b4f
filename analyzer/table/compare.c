/* Which tables of two results are compared, and what the reader should know about them. */
#include "table/compare.h"

#include "table/gate.h"
#include "table/words.h"

#define SPANS_DIFFER_PERCENT 20

/* The first of its ids, if other keys can tell its rows apart; else NULL. */
static const char *needless_id(const struct tc_table *table)
{
	const char *id = NULL;
	bool has_other_key = false;

	tc_vec_for(column, &table->columns) {
		if (!tc_column_is_id(&column->is))
			has_other_key |= column->is.role == TC_ROLE_KEY;
		else if (!id)
			id = column->is.name;
	}
	return has_other_key ? id : NULL;
}

/* Past a program's first function, an unwinder often finds addresses that are no code at all. */
static const struct tc_stack *without_bare_root(struct tc_pool *pool, const struct tc_stack *stack)
{
	uint32_t depth = stack->depth;

	while (depth && tc_starts_with(tc_stack_frame(stack, depth - 1), "0x"))
		depth--;
	if (!depth || depth == stack->depth)
		return stack;
	struct tc_stack *shorter = tc_pool_stack_start(pool, stack, depth);

	shorter->kernel_frames = TC_MIN(stack->kernel_frames, depth);
	shorter->runtime_frames = TC_MIN(stack->runtime_frames, depth - shorter->kernel_frames);
	return shorter;
}

/* Adds up rows whose keys differ only in what no two runs share. */
static struct tc_error *generalise(struct tc_table *table, bool fold_ids)
{
	tc_vec_for(column, &table->columns) {
		const bool is_id = fold_ids && tc_column_is_id(&column->is);
		const bool is_stack =
			column->is.role == TC_ROLE_KEY && column->is.kind == TC_KIND_STACK;

		for (size_t i = 0; (is_id || is_stack) && i < table->rows.count; i++) {
			union tc_value *cell = &table->rows.at[i][column->slot];

			if (is_id)
				cell->u = 0;
			else
				cell->stack = without_bare_root(table->pool, cell->stack);
		}
	}
	return tc_table_finish(table, NULL);
}

static void note_poor_match(const struct tc_table *table, struct tc_notes *notes)
{
	const size_t stack = tc_table_find_stack(table);
	const int64_t unmatched =
		tc_table_fact_value(table, "rows_new") + tc_table_fact_value(table, "rows_gone");

	if (stack != TC_NO_COLUMN && table->columns.at[stack].is.kind == TC_KIND_STACK &&
	    (size_t)unmatched > table->rows.count / 2)
		tc_note(notes,
			"%s: most stacks are on one side only, as happens when two builds lack "
			"names; save each side with its own symbols, or group --by something "
			"coarser",
			table->name);
}

static int64_t longest_unfinished_ns(const struct tc_table *table)
{
	int64_t longest_ns = 0;

	for (const char *const *name = tc_unfinished_facts; *name; name++)
		longest_ns = TC_MAX(longest_ns, tc_table_fact_value(table, *name));
	return longest_ns;
}

/* If only NEW lists them, every idle thread would look new, so its longest must have doubled. */
static bool can_compare_unfinished(const struct tc_table *old, const struct tc_table *new)
{
	if (!tc_table_has_unfinished(old) && !tc_table_has_unfinished(new))
		return false;
	return new->lists_unfinished &&
	       (old->lists_unfinished ||
		longest_unfinished_ns(new) / 2 > longest_unfinished_ns(old));
}

static struct tc_error *compare_rows(struct tc_table *old, struct tc_table *new, bool keep_ids,
				     bool fold_ids, struct tc_result *into)
{
	TC_TRY(keep_ids ? tc_table_finish(old, NULL) : generalise(old, fold_ids));
	TC_TRY(keep_ids ? tc_table_finish(new, NULL) : generalise(new, fold_ids));
	tc_compare_tables(old, new, fold_ids, into);
	return NULL;
}

static struct tc_error *compare_tables(struct tc_table *old, struct tc_table *new, bool keep_ids,
				       struct tc_result *into)
{
	const char *id = keep_ids ? NULL : needless_id(new);
	TC_AUTO(tc_result) struct tc_result *fuller = tc_result_create("", into->pool);

	TC_TRY(tc_error_context(tc_table_reconcile(old, new), "cannot compare the tables '%s'",
				new->name));
	if (can_compare_unfinished(old, new)) {
		TC_AUTO(tc_table) struct tc_table *all_old = tc_table_gather(old, TC_ROWS_ALL);
		TC_AUTO(tc_table) struct tc_table *all_new = tc_table_gather(new, TC_ROWS_ALL);

		TC_TRY(compare_rows(all_old, all_new, keep_ids, id, fuller));
	}
	TC_TRY(compare_rows(old, new, keep_ids, id, into));
	struct tc_table *compared = into->tables.at[into->tables.count - 1];

	if (fuller->tables.count)
		compared->with_unfinished = fuller->tables.at[--fuller->tables.count];
	if (id)
		tc_note(&into->notes,
			"%s: rows are added up over %s, which differs from run to run "
			"(--keep-ids)",
			new->name, id);
	note_poor_match(compared, &into->notes);
	return NULL;
}

/* Notes each table that only this side has, unless a saved other side chose to leave it out. */
static void note_lone_tables(const struct tc_compared *side, const struct tc_compared *other,
			     struct tc_result *into)
{
	tc_vec_for(table, &side->result->tables)
		if (tc_table_is_comparable(*table) &&
		    !tc_result_table(other->result, (*table)->name) &&
		    (side->saved || !other->saved) &&
		    ((*table)->rows.count || (*table)->facts.count))
			tc_note(&into->notes, "%s: only %s has it, so it is not compared",
				(*table)->name, side->name);
	tc_vec_for(note, &side->result->notes.texts)
		tc_note(&into->notes, "%s: %s", side->name, *note);
}

/* A stand-in with no starts, so that a gate notices that NEW lacks the table. */
static void add_missing_table(const struct tc_table *old, struct tc_result *into)
{
	TC_AUTO(tc_result) struct tc_result *blank = tc_result_create("", into->pool);
	struct tc_table *empty =
		tc_result_add_table(blank, old->name, old->summary, old->view, NULL, 0);

	tc_vec_for(column, &old->columns)
		tc_table_add_column(empty, &column->is);
	tc_table_add_fact(empty, &(struct tc_fact){ "starts", TC_KIND_COUNT, TC_ROLE_SUM }, 0);
	tc_compare_tables(empty, empty, false, into);
}

static void note_spans(const struct tc_compared *old, const struct tc_compared *new,
		       struct tc_result *into)
{
	const int64_t old_ns = old->result->trace.span_ns, new_ns = new->result->trace.span_ns;

	if ((__int128_t)TC_MAX(old_ns, new_ns) * 100 >
	    (__int128_t)TC_MIN(old_ns, new_ns) * (100 + SPANS_DIFFER_PERCENT))
		tc_note(&into->notes,
			"%s spans %s and %s spans %s: counts and totals differ for that reason "
			"alone, unless both hold the same work",
			old->name, tc_words_number(into->pool, TC_KIND_DURATION, old_ns), new->name,
			tc_words_number(into->pool, TC_KIND_DURATION, new_ns));
}

/* Ids may differ because runs do; in one recording, other ids are other tasks. */
static struct tc_error *check_one_recording(const struct tc_compared *old,
					    const struct tc_compared *new, struct tc_result *into)
{
	if (!tc_results_overlap(old->result, new->result))
		return NULL;
	const char *before = old->result->tables.at[0]->selection;
	const char *after = new->result->tables.at[0]->selection;

	if (before && after && before != after)
		return tc_fail("%s was made with %s, and %s with %s (--mixed allows that)",
			       old->name, before, new->name, after);
	tc_note(&into->notes, "the same recording is behind both %s and %s", old->name, new->name);
	return NULL;
}

struct tc_error *tc_compare(const struct tc_compared *old, const struct tc_compared *new,
			    bool keep_ids, struct tc_result *into)
{
	TC_AUTO(tc_result) struct tc_result *totals = tc_result_create("", into->pool);

	into->trace = old->result->trace;
	totals->trace = new->result->trace;
	TC_TRY(tc_result_merge(into, totals));
	tc_vec_for(origin, &old->result->origins)
		tc_result_add_origin(into, origin);
	tc_vec_for(origin, &new->result->origins)
		tc_result_add_origin(into, origin);
	tc_vec_for(table, &new->result->tables) {
		struct tc_table *earlier = tc_result_table(old->result, (*table)->name);

		if (earlier && tc_table_is_comparable(*table) &&
		    !tc_result_table(into, (*table)->name))
			TC_TRY(compare_tables(earlier, *table, keep_ids, into));
	}
	if (!into->tables.count)
		return tc_fail("%s and %s have no table in common to compare", old->name,
			       new->name);
	TC_TRY(check_one_recording(old, new, into));
	tc_vec_for(table, &old->result->tables)
		if (tc_table_is_comparable(*table) && tc_table_selected_starts(*table) > 0 &&
		    !tc_result_table(new->result, (*table)->name) && (old->saved || !new->saved))
			add_missing_table(*table, into);
	note_spans(old, new, into);
	note_lone_tables(old, new, into);
	note_lone_tables(new, old, into);
	return NULL;
}
