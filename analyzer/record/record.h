/*
 * The parts of `tracecat record`: perf's options as far as they matter here, the plan that merges
 * recipes into one perf command, and the probes that the plan needs.
 */
#ifndef TC_RECORD_RECORD_H
#define TC_RECORD_RECORD_H

#include "cli/command.h"

/* The texts are borrowed. Release with free(list.at), or TC_FREED. */
struct tc_word_list {
	const char **at;
	size_t count, capacity;
};

/* record_options.c */

bool tc_word_list_has(const struct tc_word_list *list, const char *word);

struct tc_perf_event {
	const char *name;
	const char *filter; /* or NULL */
};

/* Arguments for perf record, from the user or from a recipe. Texts are NULL where not given. */
struct tc_perf_options {
	struct tc_word_list words;   /* every option, as given */
	struct tc_word_list bare;    /* what is neither an option nor its value */
	struct tc_word_list command; /* what follows "--" */
	TC_VEC(struct tc_perf_event) events;
	const char *output, *call_graph, *pages, *frequency, *period, *delay, *control, *clock;
	const char *pids, *tids, *uid, *cgroup, *cpus;
	const char *all_cpus, *frame_pointers, *per_thread, *build_ids; /* "" if given */
	const char *compression, *rotation;
	struct tc_word_list others;   /* of `words`, those that no member above stands for */
	struct tc_word_list rateless; /* `words` without -F and -c */
	bool rate_is_bundled;	      /* as in -gF99 */
};

struct tc_error *tc_perf_options_parse(struct tc_perf_options *options, const char *const *words,
				       size_t count);
void tc_perf_options_deinit(struct tc_perf_options *options);

/* record_probes.c */

struct tc_probe {
	const char *event;   /* without the group */
	const char *file;    /* NULL for the kernel */
	const char *place;   /* a kernel symbol, or an offset in the file */
	const char *fetches; /* "" for none */
	bool at_return;
	bool in_place;
};

/* Probes in a group that nobody else uses. Everything lives in the arena. */
struct tc_probes {
	struct tc_arena *arena;
	const char *tracefs;
	const char *group;
	TC_VEC(struct tc_probe) list;
};

void tc_probes_init(struct tc_probes *probes, struct tc_arena *arena);
/* Frees the list; removes nothing from the kernel. */
void tc_probes_deinit(struct tc_probes *probes);
/* The tracefs file that takes the probe, and the line that defines or removes it. */
const char *tc_probe_control_file(const struct tc_probes *probes, const struct tc_probe *probe);
const char *tc_probe_definition(const struct tc_probes *probes, const struct tc_probe *probe);
const char *tc_probe_removal(const struct tc_probes *probes, const struct tc_probe *probe);
/* Whether no earlier probe feeds the same event. */
bool tc_probe_is_first(const struct tc_probes *probes, const struct tc_probe *probe);
/* After a failure, some may be in place. */
struct tc_error *tc_probes_place(struct tc_probes *probes);
/* Removes those that are in place, and goes on past a failure. */
struct tc_error *tc_probes_remove(struct tc_probes *probes);

/* record_targets.c */

/* Entry and return probes for "NAME[,NAME]" in the kernel, or for "FILE:GLOB[,GLOB]". */
struct tc_error *tc_probes_want_functions(struct tc_probes *probes, const char *functions);
/* Probes on the allocators in `files`, or if there are none, in whatever the target loads. */
struct tc_error *tc_probes_want_heap(struct tc_probes *probes, const struct tc_word_list *files,
				     const struct tc_perf_options *target);

/* record_plan.c */

struct tc_planned_event {
	const char *name;
	const char *filter;	/* or NULL */
	const char *call_graph; /* as for --call-graph, or NULL */
	bool sampled;		/* a counter, to which a frequency applies */
};

/* Start from { .arena, .tracefs, .user }. */
struct tc_record_plan {
	struct tc_arena *arena;
	const char *tracefs;
	const struct tc_perf_options *user;
	TC_VEC(struct tc_planned_event) events;
	struct tc_word_list options;
	bool all_cpus;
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
/* Adds this CPU's events for loads and stores. False if it offers none. */
bool tc_record_plan_add_memory_events(struct tc_record_plan *plan);
/* The call graph that a line asks for, or NULL. */
const char *tc_perf_call_graph(const struct tc_perf_options *options);
/* Appends perf record's options: the plan's, and then the user's. */
struct tc_error *tc_record_plan_arguments(const struct tc_record_plan *plan,
					  struct tc_word_list *argv);

/* record_pauses.c */

/* Stands between the control pipe and perf. One that was not opened passes nothing on. */
struct tc_relay {
	const char *fifo;
	int from_user, own_end, perf_end;
	char command[64]; /* as long as perf takes */
	size_t length;
	bool awaits_answer;
	uint64_t paused_ns; /* or 0 */
	char *pauses;	    /* those that have ended, as text */
};

#define TC_RELAY_INIT                                                                              \
	{                                                                                          \
		.from_user = -1, .own_end = -1, .perf_end = -1                                     \
	}

/* Makes the pipe, which tc_relay_deinit removes. A child inherits `perf_end`. */
struct tc_error *tc_relay_open(struct tc_relay *relay, const char *fifo);
void tc_relay_deinit(struct tc_relay *relay);
void tc_relay_until_readable(struct tc_relay *relay, int fd);
void tc_relay_end_pause(struct tc_relay *relay);

/* record_run.c */

struct tc_record_run {
	const char **argv; /* ends with NULL */
	struct tc_probes *probes;
	const char *output;
	const char *fifo;    /* to make for the run, or NULL */
	size_t control_word; /* the word of `argv` that names it */
};

/* Places the probes, runs perf, keeps the kernel's symbols and cleans up. Leaves signals blocked.
 */
struct tc_error *tc_record_execute(const struct tc_record_run *run);
/* Prints shell commands that do the same. */
void tc_record_print(const struct tc_record_run *run);

#endif
