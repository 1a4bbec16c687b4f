#include "table/table.h"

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
	free(result->sources.at);
	free(result->origins.at);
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

struct tc_table *tc_result_table(const struct tc_result *result, const char *name)
{
	tc_vec_for(table, &result->tables)
		if (strcmp((*table)->name, name) == 0)
			return *table;
	return NULL;
}

void tc_result_drop_table(struct tc_result *result, size_t index)
{
	struct tc_table **table = &result->tables.at[index];

	tc_table_destroy(*table);
	memmove(table, table + 1, (--result->tables.count - index) * sizeof *table);
}

bool tc_table_is_heatmap_sample(const struct tc_table *table)
{
	return table->view == TC_VIEW_LIST && tc_glob_matches("*-heatmap-sample", table->name);
}

const struct tc_table *tc_result_heatmap_sample(const struct tc_result *result,
						const struct tc_table *heatmap)
{
	const char *name = tc_pool_format(result->pool, "%s-sample", heatmap->name);

	tc_vec_for(table, &result->tables)
		if ((*table)->name == name && tc_table_fact_value(*table, "step_ns") ==
						      tc_table_fact_value(heatmap, "step_ns"))
			return *table;
	return NULL;
}

static int compare_origins(const void *left, const void *right)
{
	const struct tc_origin *a = left, *b = right;

	if (a->host != b->host)
		return strcmp(a->host, b->host);
	if (a->first_wall_ns != b->first_wall_ns)
		return TC_COMPARE(a->first_wall_ns, b->first_wall_ns);
	return a->kernel != b->kernel ? strcmp(a->kernel, b->kernel)
				      : TC_COMPARE(a->first_ns, b->first_ns);
}

void tc_result_add_origin(struct tc_result *result, const struct tc_origin *origin)
{
	if (tc_vec_any(known, &result->origins, compare_origins(known, origin) == 0))
		return;
	tc_vec_push(&result->origins, *origin);
	tc_vec_sort(&result->origins, compare_origins);
	result->origins.count = TC_MIN(result->origins.count, TC_MAX_ORIGINS);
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

	for (char *rest = copy; rest;)
		TC_TRY(mark_tables(result, strsep(&rest, ","), wanted));
	for (size_t i = result->tables.count; i--;)
		if (!wanted[i])
			tc_result_drop_table(result, i);
	return NULL;
}
