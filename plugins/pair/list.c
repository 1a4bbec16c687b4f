#include "list.h"

static const char *const yes_or_no[] = { "", "yes", NULL };

static const struct tc_column fixed_columns[] = {
	{ "start_ns", TC_KIND_TIME, TC_ROLE_MIN },
	{ "age_ns", TC_KIND_DURATION, TC_ROLE_MAX },
	{ "bytes", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	{ "at_exit", TC_KIND_INT, TC_ROLE_MAX, TC_SHOW_IF_NONZERO, .labels = yes_or_no },
	{ "uncertain", TC_KIND_INT, TC_ROLE_MAX, TC_SHOW_IF_NONZERO, .labels = yes_or_no },
};

static struct tc_error *want(struct tc_list *list, const char *name, const char *expression)
{
	if (tc_analysis_groups_by(list->analysis, name))
		return NULL;
	TC_TRY(tc_analysis_want(list->analysis, expression, &list->wants[list->value_count]));
	list->names[list->value_count] = name;
	list->value_count += list->wants[list->value_count].found;
	return NULL;
}

struct tc_error *tc_list_init(struct tc_list *list, struct tc_analysis *analysis)
{
	static const char *const parts[][2] = { { "key1", "start._key1" },
						{ "key2", "start._key2" },
						{ "key3", "start._key3" },
						{ "key4", "start._key4" } };

	list->analysis = analysis;
	TC_TRY(want(list, "tid", "subject.tid"));
	TC_TRY(want(list, "comm", "subject.comm"));
	TC_TRY(want(list, "cpu", "subject.cpu"));
	const size_t before_key = list->value_count;

	for (size_t i = 0; i < TC_COUNT_OF(parts); i++)
		TC_TRY(want(list, parts[i][0], parts[i][1]));
	/* The last part is the thing itself; those before it say whose it is. */
	if (list->value_count > before_key)
		list->names[list->value_count - 1] = "key";
	return want(list, "path", "start.path");
}

void tc_list_deinit(struct tc_list *list)
{
	free(list->leftovers.at);
	tc_arena_deinit(&list->arena);
}

void tc_list_add(struct tc_list *list, const struct tc_pair *start, int64_t age_ns, int64_t bytes,
		 bool at_exit, bool uncertain)
{
	struct tc_leftover *leftover = tc_arena_alloc(
		&list->arena, sizeof *leftover + list->value_count * sizeof *leftover->values);

	*leftover = (struct tc_leftover){ start->row, start->start_ns, age_ns,
					  bytes,      at_exit,	       uncertain };
	for (size_t i = 0; i < list->value_count; i++)
		leftover->values[i] = tc_pair_get(start, list->wants[i]);
	tc_vec_push(&list->leftovers, leftover);
}

/* Returns how many groups there are. In text a leftover takes one line, so its stack is hidden. */
static size_t add_columns(const struct tc_list *list, struct tc_table *table)
{
	const struct tc_column *groups;
	const size_t group_count = tc_analysis_group_columns(list->analysis, &groups);

	for (size_t i = 0; i < group_count; i++) {
		struct tc_column column = groups[i];

		column.role = TC_ROLE_MAX;
		column.show = column.kind == TC_KIND_STACK ? TC_SHOW_NEVER : TC_SHOW_ALWAYS;
		tc_table_add_column(table, &column);
	}
	tc_table_add_columns(table, fixed_columns, TC_COUNT_OF(fixed_columns));
	for (size_t i = 0; i < list->value_count; i++) {
		const char *name = list->names[i];
		const bool minor = strcmp(name, "cpu") == 0 || strcmp(name, "key1") == 0;

		tc_table_add_column(
			table, &(struct tc_column){ name, list->wants[i].kind, TC_ROLE_MAX,
						    minor ? TC_SHOW_IF_WIDE : TC_SHOW_IF_NONZERO });
	}
	return group_count;
}

void tc_list_report(const struct tc_list *list, bool (*doubted)(const struct tc_row *row))
{
	struct tc_table *table = tc_analysis_table(
		list->analysis,
		&(struct tc_table_spec){ .suffix = "list",
					 .summary = "each one that is left, oldest first",
					 .view = TC_VIEW_LIST });
	const size_t group_count = add_columns(list, table);
	union tc_value *cells = tc_alloc(
		group_count + TC_COUNT_OF(fixed_columns) + list->value_count, sizeof *cells);

	tc_table_sort_by(table, "+start_ns");
	tc_vec_for(each, &list->leftovers) {
		const struct tc_leftover *leftover = *each;
		const union tc_value fixed[] = { { leftover->start_ns },
						 { .i = leftover->age_ns },
						 { .i = leftover->bytes },
						 { leftover->at_exit },
						 { leftover->uncertain ||
						   doubted(leftover->row) } };

		memcpy(cells, leftover->row->group, group_count * sizeof *cells);
		memcpy(cells + group_count, fixed, sizeof fixed);
		memcpy(cells + group_count + TC_COUNT_OF(fixed), leftover->values,
		       list->value_count * sizeof *cells);
		tc_table_add_row(table, NULL, cells);
	}
	/* Text shows as many rows as the limit, and here all are wanted. */
	if (tc_analysis_is_resource(list->analysis))
		tc_table_limit(table, INT32_MAX);
	free(cells);
}
