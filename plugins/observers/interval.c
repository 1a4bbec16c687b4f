/* --interval: the distribution of each row, for each stretch of the recording. */
#include "call/tree.h"

#define MAX_ROWS 1000000

struct cell {
	const struct tc_row *row;
	union tc_value function;
	uint64_t time_ns;
	struct tc_hist values;
	uint64_t total_ns; /* of calls: with recursion counted once */
};

struct call {
	uint64_t start_ns, time_ns;
	struct cell *cell;
};

/* The returned calls of one function in one thread and row that an open one may yet contain. */
struct returned {
	TC_VEC(struct call) calls;
};

struct intervals {
	int64_t step_ns;
	struct tc_map cells;	      /* by time, row and function */
	TC_VEC(struct cell *) latest; /* by row: spares most pairs the division and the map */
	struct tc_arena arena;
	/* For a call tree, whose rows are not split by function. */
	bool of_calls;
	struct tc_want function, key, cpu;
	struct tc_map returned; /* by key, idle CPU, row and function */
	bool overflowed;
};

static const struct tc_option options[] = {
	{ "interval", 0, TC_OPTION_DURATION, offsetof(struct intervals, step_ns), "TIME",
	  "also a table for each interval of this length, such as 100ms" },
	{ 0 },
};

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct intervals *intervals = state;

	tc_map_init(&intervals->cells, 3);
	tc_map_init(&intervals->returned, 4);
	if (intervals->step_ns <= 0)
		return tc_fail_usage("--interval must be above 0");
	intervals->of_calls = tc_analysis_key_shape(analysis).of_calls;
	if (!intervals->of_calls)
		return NULL;
	TC_TRY(tc_analysis_want(analysis, "start._key", &intervals->key));
	TC_TRY(tc_analysis_want(analysis, "start._cpu", &intervals->cpu));
	return tc_analysis_want(analysis, "start._stem", &intervals->function);
}

static struct cell *find_cell(struct intervals *intervals, const struct tc_pair *pair)
{
	const uint64_t time_ns = pair->start_ns - pair->start_ns % (uint64_t)intervals->step_ns;
	const union tc_value function = intervals->of_calls ? tc_pair_get(pair, intervals->function)
							    : (union tc_value){ 0 };
	const uint64_t key[] = { time_ns, pair->row->index, function.u };
	struct cell *cell = tc_map_get(&intervals->cells, key);

	if (cell)
		return cell;
	if (intervals->cells.count == MAX_ROWS) {
		intervals->overflowed = true;
		return NULL;
	}
	cell = TC_NEW(&intervals->arena, struct cell);
	*cell = (struct cell){ pair->row, function, time_ns };
	tc_map_put(&intervals->cells, key, cell);
	return cell;
}

/* A call's time replaces that of the calls of the same function inside it. */
static void add_call(struct intervals *intervals, const struct tc_pair *pair, struct cell *cell)
{
	const uint64_t thread = tc_pair_get(pair, intervals->key).u;
	const uint64_t key[] = { thread, thread ? 0 : tc_pair_get(pair, intervals->cpu).u,
				 pair->row->index, cell->function.u };
	struct returned *returned =
		tc_map_ensure(&intervals->returned, key, &intervals->arena, sizeof *returned);

	for (; returned->calls.count; returned->calls.count--) {
		const struct call *inner = &returned->calls.at[returned->calls.count - 1];

		if (inner->start_ns < pair->start_ns)
			break;
		inner->cell->total_ns -= inner->time_ns;
	}
	cell->total_ns += (uint64_t)pair->value;
	if (pair->parent)
		tc_vec_push(&returned->calls,
			    (struct call){ pair->start_ns, (uint64_t)pair->value, cell });
	else
		returned->calls.count = 0;
}

static void two(void *state, const struct tc_pair *pair)
{
	struct intervals *intervals = state;

	tc_vec_reserve(&intervals->latest, (size_t)pair->row->index + 1);
	struct cell **cell = &intervals->latest.at[pair->row->index];

	if (!*cell || intervals->of_calls ||
	    pair->start_ns - (*cell)->time_ns >= (uint64_t)intervals->step_ns)
		*cell = find_cell(intervals, pair);
	if (!*cell)
		return;
	tc_hist_add(&(*cell)->values, pair->value);
	if (intervals->of_calls)
		add_call(intervals, pair, *cell);
}

static const struct tc_column call_columns[] = {
	{ "count", TC_KIND_COUNT, TC_ROLE_COUNT_OF, .of = TC_CALL_TIMES },
	{ "total_ns", TC_KIND_DURATION, TC_ROLE_SUM },
};

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	struct intervals *intervals = state;
	struct tc_pool *pool = tc_analysis_pool(analysis);
	const char *step =
		tc_pool_human(pool, TC_KIND_DURATION, (union tc_value){ .i = intervals->step_ns });

	if (intervals->overflowed)
		return tc_fail_usage("--interval %s makes over a million rows: give a longer one, "
				     "fewer groups (--by) or a part of the recording (--time)",
				     step);
	const struct tc_column *groups;
	const size_t count = tc_analysis_group_columns(analysis, &groups);
	const bool names_function =
		intervals->of_calls && !tc_analysis_groups_by(analysis, "function");
	struct tc_table *table = tc_analysis_table(
		analysis,
		&(struct tc_table_spec){
			.suffix = "intervals",
			.summary = tc_pool_format(pool, "what started in each %s", step) });
	union tc_value *cells = tc_arena_alloc(&intervals->arena, (count + 4) * sizeof *cells);

	tc_table_add_column(table, &(struct tc_column){ "interval_ns", TC_KIND_TIME });
	tc_table_add_columns(table, groups, count);
	if (names_function)
		tc_table_add_column(table, &(struct tc_column){ "function", TC_KIND_TEXT });
	if (intervals->of_calls) {
		tc_table_add_columns(table, call_columns, TC_COUNT_OF(call_columns));
		tc_calls_add_spread(table);
	} else {
		tc_table_add_spread(table, tc_analysis_unit(analysis));
	}
	tc_table_sort_by(table, "+interval_ns,count");
	tc_table_add_fact(table, &(struct tc_fact){ "step_ns", TC_KIND_DURATION, TC_ROLE_MAX },
			  intervals->step_ns);
	/* Text shows every row of a table with a limit, and a timeline must not stop short. */
	tc_table_limit(table, INT32_MAX);
	tc_map_for(slot, &intervals->cells) {
		struct cell *cell = slot->value;
		union tc_value *next = cells + 1 + count;

		cells[0].u = cell->time_ns;
		memcpy(cells + 1, cell->row->group, count * sizeof *cells);
		if (names_function)
			*next++ = cell->function;
		if (intervals->of_calls)
			next++->u = cell->total_ns;
		next->hist = &cell->values;
		tc_table_add_row(table, NULL, cells);
	}
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct intervals *intervals = state;

	tc_map_for(slot, &intervals->cells)
		tc_hist_deinit(&((struct cell *)slot->value)->values);
	tc_map_for(slot, &intervals->returned)
		free(((struct returned *)slot->value)->calls.at);
	tc_map_deinit(&intervals->cells);
	tc_map_deinit(&intervals->returned);
	free(intervals->latest.at);
	tc_arena_deinit(&intervals->arena);
}

const struct tc_impl tc_interval_observer = {
	TC_IMPL_HEADER,	    .name = "interval",
	.options = options, .state_bytes = sizeof(struct intervals),
	.begin = begin,	    .two = two,
	.report = report,   .end = end,
};
