/* Merges what several recipes and the user ask of perf into one command. */
#ifndef TC_RECORD_PLAN_H
#define TC_RECORD_PLAN_H

#include "record/options.h"

struct tc_planned_event {
	const char *name;
	const char *filter;	/* or NULL */
	const char *call_graph; /* as for --call-graph, or NULL */
	uint64_t frequency_hz;	/* of a counter */
	bool sampled;		/* a counter, to which a frequency applies */
	bool without_perf;	/* perf's own hits can be left out, and would only make more */
};

/* Start from { .arena, .tracefs, .user }. */
struct tc_record_plan {
	struct tc_arena *arena;
	const char *tracefs;
	const struct tc_perf_options *user;
	TC_VEC(struct tc_planned_event) events;
	struct tc_word_list options;
	bool all_cpus, has_clock;
	uint64_t pages;
};

void tc_record_plan_deinit(struct tc_record_plan *plan);
/* Takes the scope, the buffer size and the other options of a recipe's line. */
struct tc_error *tc_record_plan_add_options(struct tc_record_plan *plan, const char *recipe,
					    bool needs_all_tasks,
					    const struct tc_perf_options *line);
/* Adds an event as it is named. One that is there already gets what both want. */
void tc_record_plan_add_event(struct tc_record_plan *plan, struct tc_planned_event event);
/* Adds those of the line's tracepoints that the kernel has. Returns how many that is. */
size_t tc_record_plan_add_tracepoints(struct tc_record_plan *plan,
				      const struct tc_perf_options *line);
/* Gives the events that match DWARF stacks, and compresses. False if that changes none. */
bool tc_record_plan_copy_stacks(struct tc_record_plan *plan, const struct tc_word_list *globs);
/* Adds this CPU's events for loads and stores. False if it offers none. */
bool tc_record_plan_add_memory_events(struct tc_record_plan *plan);
/* Appends perf record's options: the plan's, and then the user's. */
struct tc_error *tc_record_plan_arguments(const struct tc_record_plan *plan,
					  struct tc_word_list *argv);

#endif
