#include "interval.h"

struct entry {
	struct tc_interval counts;
	const struct tc_row *row;
};

static const struct tc_column count_columns[] = {
	{ "change_bytes", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	{ "allocs", TC_KIND_COUNT, TC_ROLE_SUM },
	{ "alloc_bytes", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	{ "frees", TC_KIND_COUNT, TC_ROLE_SUM },
	{ "freed_bytes", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
};

struct tc_error *tc_intervals_init(struct tc_intervals *intervals, struct tc_analysis *analysis,
				   uint64_t length_ns)
{
	uint64_t last_ns;

	intervals->analysis = analysis;
	intervals->length_ns = length_ns;
	tc_analysis_span(analysis, &intervals->first_ns, &last_ns);
	tc_map_init(&intervals->by_time_row_pid, 3);
	if (tc_group_index(analysis, "pid", TC_KIND_INT) >= 0)
		return NULL;
	return tc_analysis_want(analysis, "start._pid", &intervals->pid);
}

void tc_intervals_deinit(struct tc_intervals *intervals)
{
	tc_map_deinit(&intervals->by_time_row_pid);
	tc_arena_deinit(&intervals->arena);
}

struct tc_interval *tc_intervals_at(struct tc_intervals *intervals, const struct tc_pair *pair)
{
	const uint64_t key[] = {
		pair->end_ns - (pair->end_ns - intervals->first_ns) % intervals->length_ns,
		pair->row->index,
		intervals->pid.found ? tc_pair_get(pair, intervals->pid).u : 0,
	};
	struct entry *entry =
		tc_map_ensure(&intervals->by_time_row_pid, key, &intervals->arena, sizeof *entry);

	entry->row = pair->row;
	return &entry->counts;
}

void tc_intervals_report(const struct tc_intervals *intervals)
{
	const struct tc_column leading[] = {
		{ "time_ns", TC_KIND_TIME, .show = TC_SHOW_PICKS_ROWS }, { "pid", TC_KIND_INT }
	};
	const size_t lead = 1 + intervals->pid.found;
	const struct tc_column *groups;
	const size_t group_count = tc_analysis_group_columns(intervals->analysis, &groups);
	union tc_value *cells =
		tc_alloc(2 + group_count + TC_COUNT_OF(count_columns), sizeof *cells);
	struct tc_table *table = tc_analysis_table(
		intervals->analysis,
		&(struct tc_table_spec){ .suffix = "intervals",
					 .summary = "allocated and freed in each interval" });

	tc_table_add_columns(table, leading, lead);
	tc_table_add_columns(table, groups, group_count);
	tc_table_add_columns(table, count_columns, TC_COUNT_OF(count_columns));
	tc_table_sort_by(table, "+time_ns,change_bytes,alloc_bytes,allocs");
	tc_map_for(slot, &intervals->by_time_row_pid) {
		const struct entry *entry = slot->value;
		const struct tc_interval *is = &entry->counts;
		const union tc_value counts[] = {
			{ .i = is->alloc_bytes -
			       tc_capped_sum(is->freed_bytes, is->dropped_bytes) },
			{ .i = is->allocs },
			{ .i = is->alloc_bytes },
			{ .i = is->frees },
			{ .i = is->freed_bytes },
		};

		cells[0].u = slot->key[0];
		cells[1].u = slot->key[2];
		memcpy(cells + lead, entry->row->group, group_count * sizeof *cells);
		memcpy(cells + lead + group_count, counts, sizeof counts);
		tc_table_add_row(table, NULL, cells);
	}
	tc_table_add_fact(
		table,
		&(struct tc_fact){ "step_ns", TC_KIND_DURATION, TC_ROLE_MAX, "intervals of {}" },
		(int64_t)intervals->length_ns);
	free(cells);
}
