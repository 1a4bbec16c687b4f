/* What pair, kmemprof and their adapters share: sizes and sites. */
#ifndef TC_COMMON_RESOURCE_H
#define TC_COMMON_RESOURCE_H

#include <tracecat/tracecat.h>

#define TC_RESOURCE_BY "site,stack"

/* In `open`. A size too large to be signed cannot be one. */
static inline int64_t tc_start_size(const struct tc_pair *start, struct tc_want size)
{
	const int64_t bytes = size.found ? tc_pair_get(start, size).i : 0;

	return TC_MAX(bytes, 0);
}

/* In `remaining`. A start that a loss took out of its queue has seen no release either. */
static inline bool tc_is_outstanding(const struct tc_pair *start, enum tc_fate why)
{
	return why == TC_FATE_OPEN || why == TC_FATE_EXITED ||
	       (why == TC_FATE_ACROSS_LOSS && !start->end_type);
}

/* The index of the group column with this name and kind, or -1. */
static inline int tc_group_index(const struct tc_analysis *analysis, const char *name,
				 enum tc_kind kind)
{
	const struct tc_column *columns;
	const size_t count = tc_analysis_group_columns(analysis, &columns);

	for (size_t i = 0; i < count; i++)
		if (columns[i].kind == kind && strcmp(columns[i].name, name) == 0)
			return (int)i;
	return -1;
}

static inline const char *tc_human_count(struct tc_pool *pool, int64_t count)
{
	return tc_pool_human(pool, TC_KIND_COUNT, (union tc_value){ .i = count });
}

static inline void tc_add_total(struct tc_table *table, const char *name, enum tc_kind kind,
				const char *phrase, int64_t value)
{
	tc_table_add_fact(table, &(struct tc_fact){ name, kind, TC_ROLE_SUM, phrase }, value);
}

#endif
