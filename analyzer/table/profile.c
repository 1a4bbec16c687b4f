#include "table/profile.h"

#include "table/words.h"

static void add_weight(struct tc_weights *weights, const struct tc_table *table, size_t column,
		       const char *name)
{
	const enum tc_kind kind = table->columns.at[column].is.kind;

	if (weights->count < TC_MAX_WEIGHTS && tc_kind_is_number(kind))
		weights->at[weights->count++] = (struct tc_weight){ column, name, kind };
}

static void add_weights_in_role(struct tc_weights *weights, const struct tc_table *table,
				enum tc_role role)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct tc_column *is = &table->columns.at[i].is;
		const bool is_time =
			role == TC_ROLE_TOTAL_OF && is->kind == TC_KIND_DURATION && !weights->count;

		if (is->role == role)
			add_weight(weights, table, i,
				   is_time ? "time" : tc_words_heading(table, i));
	}
}

struct tc_weights tc_table_weights(const struct tc_table *table)
{
	const size_t stack = tc_table_find_stack(table);
	struct tc_weights weights = { 0 };

	if (stack == TC_NO_COLUMN)
		return weights;
	for (size_t i = 0; i < table->columns.count; i++)
		if (table->columns.at[i].is.weighs)
			add_weight(&weights, table, i, table->columns.at[i].is.weighs);
	if (weights.count)
		return weights;
	/* The total of a path in a tree includes its children's, which would then count twice. */
	if (table->view != TC_VIEW_TREE)
		add_weights_in_role(&weights, table, TC_ROLE_TOTAL_OF);
	add_weights_in_role(&weights, table, TC_ROLE_COUNT_OF);
	if (!weights.count && table->view == TC_VIEW_ROWS)
		add_weights_in_role(&weights, table, TC_ROLE_SUM);
	return weights;
}

static bool find_weight(const struct tc_table *table, const char *name, struct tc_weight *found)
{
	const struct tc_weights weights = tc_table_weights(table);

	for (size_t i = 0; i < weights.count; i++) {
		*found = weights.at[i];
		if (!name || strcmp(found->name, name) == 0 ||
		    found->column == tc_table_find_typed(table, name))
			return true;
	}
	return false;
}

static struct tc_error *explain_lack(const struct tc_result *result, const char *weigh)
{
	tc_vec_for(table, &result->tables) {
		const struct tc_weights weights = tc_table_weights(*table);
		struct tc_nearest nearest = { .word = weigh };

		if (!weights.count)
			continue;
		for (size_t i = 0; i < weights.count; i++)
			tc_nearest_offer(&nearest, weights.at[i].name);
		struct tc_error *err = tc_nearest_hint(
			&nearest, "", tc_fail_usage("--weigh: there is no weight '%s'", weigh));

		err = tc_error_append(err, "\nThe weights of '%s' are:", (*table)->name);
		for (size_t i = 0; i < weights.count; i++)
			err = tc_error_append(err, " %s", weights.at[i].name);
		return err;
	}
	return tc_fail_usage("no table has stacks to draw or export; add --by stack, or keep such "
			     "a table in --table");
}

static void note_missing_weight(struct tc_result *result, const struct tc_profile *profile)
{
	size_t negative = 0, positive = 0;

	tc_vec_for(row, &profile->table->rows) {
		negative += tc_profile_weight(profile, *row) < 0;
		positive += tc_profile_weight(profile, *row) > 0;
	}
	tc_vec_for(row, &profile->table->unfinished[TC_UNFINISHED_OPEN])
		positive += tc_profile_weight(profile, *row) > 0;
	if (negative)
		tc_note(&result->notes,
			"flame graphs and folded stacks leave out %s whose %s is negative",
			tc_words_count(result->pool, negative, "stack"), profile->weight.name);
	else if (!positive)
		tc_note(&result->notes, "no stack of '%s' has any weight (%s)",
			profile->table->name, profile->weight.name);
}

struct tc_error *tc_profile_choose(struct tc_result *result, const char *weigh,
				   struct tc_profile *profile)
{
	size_t with_rows = 0;

	*profile = (struct tc_profile){ 0 };
	tc_vec_for(table, &result->tables) {
		struct tc_weight weight;

		if (!find_weight(*table, weigh, &weight))
			continue;
		if (!profile->table || (!with_rows && (*table)->rows.count))
			*profile = (struct tc_profile){ *table, weight };
		with_rows += (*table)->rows.count > 0;
	}
	if (!profile->table)
		return explain_lack(result, weigh);
	if (with_rows > 1)
		tc_note(&result->notes,
			"%zu tables have stacks; wrote those of '%s' (--table picks another)",
			with_rows, profile->table->name);
	note_missing_weight(result, profile);
	return NULL;
}

struct tc_error *tc_profile_add_open(struct tc_profile *profile, struct tc_table **copy)
{
	if (!profile->table->unfinished[TC_UNFINISHED_OPEN].count)
		return NULL;
	profile->table = *copy = tc_table_gather(profile->table, TC_ROWS_MEASURED | TC_ROWS_OPEN);
	return tc_table_finish(*copy, NULL);
}
