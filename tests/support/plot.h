/* A recording told one event after another, a millisecond apart, and what commands make of it. */
#ifndef TC_TESTS_PLOT_H
#define TC_TESTS_PLOT_H

#include "support/writer.h"

#define PLOT_PID 100
#define PLOT_STEP_NS 1000000

struct tc_plot {
	struct tc_writer *writer;
	uint64_t now_ns;
	int32_t pid, tid; /* of the events that follow */
	const char *path;
	char *answer;
};

/* `events` has a name and then its fields for each tracepoint, and ends with NULL. */
struct tc_plot tc_plot_begin(const struct tc_writer_options *options, const char *const *events);
void tc_plot_deinit(struct tc_plot *plot);
#define PLOT(name, options, events)                                                                \
	TC_DEFER(tc_plot_deinit) struct tc_plot name = tc_plot_begin(options, events)

/* Moves the clock on, for a record that is not a sample. */
struct tc_writer_at tc_plot_next(struct tc_plot *plot);
void tc_plot_sample(struct tc_plot *plot, struct tc_writer_sample sample);
#define HAPPENS(plot, number, ...)                                                                 \
	tc_plot_sample(plot,                                                                       \
		       (struct tc_writer_sample){ .event = number, .values = { __VA_ARGS__ } })
/* Later events are the new process's. */
void tc_plot_fork(struct tc_plot *plot, int32_t pid);

/*
 * Runs a command, and gives these columns of the table `name`: "a b|c d" for two rows, or "none" if
 * there is no such table. Columns that start with "#" are facts. The name "notes" gives all notes.
 */
const char *tc_plot_ask(struct tc_plot *plot, const char *command, const char *name,
			const char *columns);
#define assert_answer(plot, command, table, columns, expected)                                     \
	ck_assert_str_eq(tc_plot_ask(plot, command, table, columns), expected)
#define assert_noted(plot, command, words)                                                         \
	ck_assert_ptr_nonnull(strstr(tc_plot_ask(plot, command, "notes", ""), words))

#endif
