#include "functions.h"

#include <fnmatch.h>

enum sheet_id {
	CALLERS,
	CALLEES,
	FUNCTIONS,
	LIBRARIES,
	SHEET_COUNT,
};

#define MAX_NAMES 3
#define RECENT_BITS 14

static const struct layout {
	const char *table, *summary;
	const char *names[MAX_NAMES + 1]; /* its key columns, after the groups */
} layouts[SHEET_COUNT] = {
	[CALLERS] = { "callers", "who called it", { "function", "caller", "dso" } },
	[CALLEES] = { "callees", "what it called", { "function", "callee", "dso" } },
	[FUNCTIONS] = { "functions",
			"in each function itself, and with what it called",
			{ "function", "dso" } },
	[LIBRARIES] = { "libraries", "the same by program and library", { "dso" } },
};

/* One row of one of the tables. */
struct code_cost {
	enum sheet_id sheet;
	const union tc_value *group;
	const char *names[MAX_NAMES];
	struct tc_flame_cost self, total, idle;
	const struct tc_row *counted; /* the last stack in `total`, so that recursion counts once */
};

/* What one frame adds to, within one group. */
struct frame {
	const union tc_value *group;
	const char *name, *shown_name;
	struct code_cost *function, *library;
	bool in_focus;
	bool is_idle_loop, is_interrupt_work;
};

struct tallies {
	struct tc_analysis *analysis;
	const struct tc_flame_profile *profile;
	const struct tc_column *group_columns;
	size_t group_count;
	struct tc_map groups; /* the first row's cells, by all of them but the stack */
	struct tc_map frames, by_names;
	const struct frame **recent; /* a cache of `frames` */
	TC_VEC(struct code_cost *) all;
	TC_VEC(const char *) names;
	struct tc_flame_cost whole, idle;
	bool found_focus;
	struct tc_arena arena;
};

static void tallies_deinit(struct tallies *tallies)
{
	tc_map_deinit(&tallies->groups);
	tc_map_deinit(&tallies->frames);
	tc_map_deinit(&tallies->by_names);
	free(tallies->all.at);
	free(tallies->names.at);
	tc_arena_deinit(&tallies->arena);
}

static void add_cost(struct tc_flame_cost *sum, struct tc_flame_cost cost)
{
	sum->samples += cost.samples;
	sum->weight += cost.weight;
}

static struct code_cost *tally_of(struct tallies *tallies, struct code_cost wanted)
{
	const uint64_t key[] = { wanted.sheet, (uintptr_t)wanted.group, (uintptr_t)wanted.names[0],
				 (uintptr_t)wanted.names[1], (uintptr_t)wanted.names[2] };
	struct code_cost *tally =
		tc_map_ensure(&tallies->by_names, key, &tallies->arena, sizeof *tally);

	if (!tally->group) {
		*tally = wanted;
		tc_vec_push(&tallies->all, tally);
	}
	return tally;
}

static const union tc_value *group_of(struct tallies *tallies, const struct tc_row *row,
				      uint64_t *key)
{
	for (size_t i = 0; i < tallies->group_count; i++)
		key[i] = i == tallies->profile->stack_column ? 0 : row->group[i].u;
	if (!tc_map_get(&tallies->groups, key))
		tc_map_put(&tallies->groups, key, (void *)row->group);
	return tc_map_get(&tallies->groups, key);
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

static const struct frame *find_frame(struct tallies *tallies, const union tc_value *group,
				      const char *name)
{
	static const char *const idle_loop[] = { "do_idle", "cpu_idle", "cpu_startup_entry", NULL };
	static const char *const interrupt_work[] = { "__do_softirq", "handle_softirqs",
						      "handle_irq_event", NULL };
	const uint64_t key[] = { (uintptr_t)group, (uintptr_t)name };
	struct frame *frame = tc_map_ensure(&tallies->frames, key, &tallies->arena, sizeof *frame);

	if (frame->function)
		return frame;
	const struct tc_code code = tc_machine_code(tc_analysis_machine(tallies->analysis), name);
	const char *focus = tallies->profile->focus;

	*frame = (struct frame){
		group,
		name,
		code.frame,
		tally_of(tallies,
			 (struct code_cost){ FUNCTIONS, group, { code.function, code.dso } }),
		tally_of(tallies, (struct code_cost){ LIBRARIES, group, { code.dso } }),
		focus && (!strcmp(focus, code.function) || !fnmatch(focus, code.function, 0)),
		is_one_of(code.function, idle_loop),
		is_one_of(code.function, interrupt_work),
	};
	tallies->found_focus |= frame->in_focus;
	return frame;
}

static inline struct frame frame_of(struct tallies *tallies, const union tc_value *group,
				    const char *name)
{
	const uint64_t hash = ((uintptr_t)group + (uintptr_t)name) * 0x9e3779b97f4a7c15U;
	const struct frame **recent = &tallies->recent[hash >> (64 - RECENT_BITS)];

	if (!*recent || (*recent)->name != name || (*recent)->group != group)
		*recent = find_frame(tallies, group, name);
	return **recent;
}

static struct tc_flame_cost cost_of(const struct tc_row *row)
{
	return *(const struct tc_flame_cost *)(const void *)row->data;
}

static void count_once(struct code_cost *tally, const struct tc_row *row)
{
	if (tally->counted != row)
		add_cost(&tally->total, cost_of(row));
	tally->counted = row;
}

static void count_call(struct tallies *tallies, enum sheet_id sheet, struct frame own,
		       struct frame other, const struct tc_row *row)
{
	const struct code_cost *function = own.function;
	const char *const *names = other.function->names;

	if (own.in_focus)
		count_once(tally_of(tallies, (struct code_cost){ sheet,
								 function->group,
								 { function->names[0], names[0],
								   names[1] } }),
			   row);
}

static void count_stack(struct tallies *tallies, struct tc_row *row, const union tc_value *group)
{
	struct tc_flame_extras *extras = tallies->profile->extras;
	struct tc_frames frames = tc_stack_frames(row->group[tallies->profile->stack_column].stack);
	const uint32_t depth = frames.count - frames.truncated;
	const struct frame leaf = frame_of(tallies, group, depth ? tc_frame(frames, 0) : NULL);
	const struct code_cost *library = NULL;
	bool in_idle_loop = false, in_interrupt_work = false, is_renamed = false;

	tc_vec_reserve(&tallies->names, frames.count + 1);
	for (uint32_t i = 0; i < TC_MAX(depth, 1); i++) {
		const struct frame frame = i ? frame_of(tallies, group, tc_frame(frames, i)) : leaf;

		count_once(frame.function, row);
		if (!i || frame.library != library)
			count_once(frame.library, row);
		library = frame.library;
		if (i && tallies->found_focus) {
			const struct frame callee =
				frame_of(tallies, group, tc_frame(frames, i - 1));

			count_call(tallies, CALLERS, callee, frame, row);
			count_call(tallies, CALLEES, frame, callee, row);
		}
		in_idle_loop |= frame.is_idle_loop && i < frames.in_kernel;
		in_interrupt_work |= frame.is_interrupt_work;
		is_renamed |= frame.shown_name != frame.name;
		tallies->names.at[i] = frame.shown_name;
	}
	/* Rows are kept apart by each frame's file, which the table of stacks does not show. */
	if (is_renamed) {
		if (frames.truncated)
			tallies->names.at[depth] = tc_frame(frames, depth);
		frames.given = tallies->names.at;
		tc_flame_give_extra(extras, row)->shown =
			tc_pool_frames(tc_analysis_pool(tallies->analysis), frames);
	}
	struct tc_flame_cost idle = { 0 };

	/* Interrupts do real work on an idle task's stack, and tasks outside perf's pid namespace
	 * are 0 too. */
	if (!in_interrupt_work && frames.in_kernel >= depth)
		idle = in_idle_loop ? cost_of(row) : tc_flame_extra_of(extras, row).in_idle_task;
	add_cost(&leaf.function->self, cost_of(row));
	add_cost(&leaf.library->self, cost_of(row));
	add_cost(&leaf.function->idle, idle);
	add_cost(&leaf.library->idle, idle);
	add_cost(&tallies->idle, idle);
}

/* A group that has the name of one of the table's own keys gives way to it. */
static bool keeps_group(const struct tallies *tallies, enum sheet_id sheet, size_t column)
{
	return column != tallies->profile->stack_column &&
	       !is_one_of(tallies->group_columns[column].name, layouts[sheet].names);
}

static void add_facts(const struct tallies *tallies, struct tc_table *table, bool in_words)
{
	const enum tc_kind unit = tallies->profile->unit;
	const struct {
		struct tc_fact is;
		uint64_t value;
	} facts[] = {
		{ { "all_samples", TC_KIND_COUNT, TC_ROLE_SUM, in_words ? "{} samples" : NULL,
		    in_words ? "{} sample" : NULL },
		  tallies->whole.samples },
		{ { "all_weight", unit, TC_ROLE_SUM }, tallies->whole.weight },
		{ { "all_idle_samples", TC_KIND_COUNT, TC_ROLE_SUM, in_words ? "({} idle)" : NULL },
		  tallies->idle.samples },
		{ { "all_idle_weight", unit, TC_ROLE_SUM }, tallies->idle.weight },
	};

	for (size_t i = 0; i < TC_COUNT_OF(facts); i++)
		tc_table_add_fact(table, &facts[i].is, (int64_t)facts[i].value);
}

static struct tc_table *add_table(const struct tallies *tallies, enum sheet_id sheet)
{
	const struct layout *layout = &layouts[sheet];
	const enum tc_kind unit = tallies->profile->unit;
	const struct tc_column of_code[] = {
		{ "self_share_ppm", TC_KIND_SHARE, TC_ROLE_SHARE_OF, .of = "self_weight",
		  .over = "all_weight" },
		{ "total_share_ppm", TC_KIND_SHARE, TC_ROLE_SHARE_OF, .of = "total_weight",
		  .over = "all_weight" },
		{ "total_samples", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_WIDE },
		{ "total_weight", unit, TC_ROLE_SUM, TC_SHOW_IF_WIDE },
		{ "self_samples", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_OFTEN },
		{ "self_weight", unit, TC_ROLE_SUM, TC_SHOW_IF_WIDE },
		{ "idle_samples", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_NEVER },
		{ "idle_weight", unit, TC_ROLE_SUM, TC_SHOW_NEVER },
	};
	const bool of_calls = sheet < FUNCTIONS;
	/* In a report, "functions" is the table of probed calls. */
	const bool in_report = sheet == FUNCTIONS && tc_analysis_policy(tallies->analysis);
	struct tc_table *table = tc_analysis_table(
		tallies->analysis,
		&(struct tc_table_spec){
			.name = in_report ? "hot-functions" : layout->table,
			.summary = tc_pool_format(tc_analysis_pool(tallies->analysis), "%s, %s",
						  tallies->profile->event, layout->summary),
			.accounted = true,
			.method = tallies->profile->event });

	for (size_t i = 0; i < tallies->group_count; i++)
		if (keeps_group(tallies, sheet, i))
			tc_table_add_column(table, &tallies->group_columns[i]);
	for (const char *const *name = layout->names; *name; name++)
		tc_table_add_column(table, &(struct tc_column){ *name, TC_KIND_TEXT });
	/* A call has only the totals. */
	tc_table_add_columns(table, of_code + of_calls, of_calls ? 3 : TC_COUNT_OF(of_code));
	tc_table_sort_by(table, of_calls ? "total_weight,total_samples"
					 : "self_weight,total_weight,total_samples");
	add_facts(tallies, table, sheet == FUNCTIONS);
	return table;
}

static void add_rows(const struct tallies *tallies, enum sheet_id sheet, struct tc_table *table)
{
	TC_VEC(union tc_value) cells = { 0 };

	tc_vec_for(each, &tallies->all) {
		const struct code_cost *tally = *each;
		const struct tc_flame_cost costs[] = { tally->total, tally->self, tally->idle };

		if (tally->sheet != sheet)
			continue;
		cells.count = 0;
		for (size_t i = 0; i < tallies->group_count; i++)
			if (keeps_group(tallies, sheet, i))
				tc_vec_push(&cells, tally->group[i]);
		for (size_t i = 0; layouts[sheet].names[i]; i++)
			tc_vec_push(&cells, (union tc_value){ .text = tally->names[i] });
		for (size_t i = 0; i < TC_COUNT_OF(costs); i++) {
			tc_vec_push(&cells, (union tc_value){ .u = costs[i].samples });
			tc_vec_push(&cells, (union tc_value){ .u = costs[i].weight });
		}
		tc_table_add_row(table, NULL, cells.at);
	}
	free(cells.at);
}

struct tc_error *tc_flame_report_functions(struct tc_analysis *analysis,
					   const struct tc_flame_profile *profile)
{
	struct tallies tallies = { analysis, profile };

	tallies.group_count = tc_analysis_group_columns(analysis, &tallies.group_columns);
	tc_map_init(&tallies.groups, (uint32_t)tallies.group_count);
	tc_map_init(&tallies.frames, 2);
	tallies.recent = tc_arena_alloc(&tallies.arena, sizeof *tallies.recent << RECENT_BITS);
	tc_map_init(&tallies.by_names, 2 + MAX_NAMES);
	uint64_t *key = tc_arena_alloc(&tallies.arena, tallies.group_count * sizeof *key);

	tc_rows_for_unsorted(row, analysis) {
		const struct tc_flame_cost cost = cost_of(row);

		if (cost.weight > INT64_MAX - tallies.whole.weight) {
			tallies_deinit(&tallies);
			return tc_fail("the total of 'weight' does not fit in 64 bits");
		}
		add_cost(&tallies.whole, cost);
		if (cost.samples)
			count_stack(&tallies, row, group_of(&tallies, row, key));
	}
	if (profile->focus && !tallies.found_focus)
		tc_analysis_note(
			analysis,
			"--function: no stack has '%s'; the table 'functions' has the names",
			profile->focus);
	for (enum sheet_id sheet = profile->focus ? CALLERS : FUNCTIONS; sheet < SHEET_COUNT;
	     sheet++)
		add_rows(&tallies, sheet, add_table(&tallies, sheet));
	tallies_deinit(&tallies);
	return NULL;
}
