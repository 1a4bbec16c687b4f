/* For impls that measure: the starts that their distributions leave out, kept for gates. */
#ifndef TC_COMMON_UNFINISHED_H
#define TC_COMMON_UNFINISHED_H

#include <tracecat/tracecat.h>

struct tc_unfinished_row {
	const struct tc_row *row;
	struct tc_hist times[TC_UNFINISHED_SORTS];
};

struct tc_unfinished_rows {
	struct tc_analysis *analysis;
	bool blind;
	struct tc_map by_index;
	struct tc_arena arena;
};

static inline void tc_unfinished_init(struct tc_unfinished_rows *rows, struct tc_analysis *analysis)
{
	*rows = (struct tc_unfinished_rows){ analysis, tc_analysis_missing_ends(analysis) };
	tc_map_init(&rows->by_index, 1);
}

static inline void tc_unfinished_deinit(struct tc_unfinished_rows *rows)
{
	tc_map_for(slot, &rows->by_index)
		for (size_t sort = 0; sort < TC_UNFINISHED_SORTS; sort++)
			tc_hist_deinit(&((struct tc_unfinished_row *)slot->value)->times[sort]);
	tc_map_deinit(&rows->by_index);
	tc_arena_deinit(&rows->arena);
}

/* Whether the operation of a remaining start may have taken its `value`. */
static inline bool tc_is_unfinished(const struct tc_analysis *analysis, const struct tc_pair *start,
				    enum tc_fate why)
{
	/* A hung task is often killed. An exit that has no record has no time either. */
	const bool died =
		why == TC_FATE_EXITED && start->end_ns < tc_analysis_recording(analysis)->last_ns;

	if (why != TC_FATE_OPEN && why != TC_FATE_ACROSS_LOSS && why != TC_FATE_SKEWED && !died)
		return false;
	/* With no end, the value is an age, whatever the analysis measures. */
	return start->end_type || tc_analysis_measures_time(analysis);
}

/* From the `remaining` hook. */
static inline void tc_unfinished_add(struct tc_unfinished_rows *rows, const struct tc_pair *start,
				     enum tc_fate why)
{
	if (!tc_is_unfinished(rows->analysis, start, why))
		return;
	const bool surely_open = why == TC_FATE_OPEN && !start->lossy && !rows->blind;
	const uint64_t index = start->row->index;
	struct tc_unfinished_row *row =
		tc_map_ensure(&rows->by_index, &index, &rows->arena, sizeof *row);

	row->row = start->row;
	tc_hist_add(&row->times[surely_open ? TC_UNFINISHED_OPEN : TC_UNFINISHED_SET_ASIDE],
		    start->value);
}

/* For a table whose keys are the group columns, and then `last_key` unless that is NULL. */
static inline void tc_unfinished_report(const struct tc_unfinished_rows *rows,
					struct tc_table *table, const char *last_key)
{
	const struct tc_column *groups;
	const size_t count = tc_analysis_group_columns(rows->analysis, &groups);
	union tc_value *keys = tc_alloc(count + 1, sizeof *keys);

	keys[count].text = last_key;
	tc_table_add_unfinished(table, NULL, NULL);
	tc_map_for(slot, &rows->by_index) {
		struct tc_unfinished_row *row = slot->value;

		memcpy(keys, row->row->group, count * sizeof *keys);
		tc_table_add_unfinished(table, keys, row->times);
	}
	free(keys);
}

#endif
