/* A recording told one event after another, a millisecond apart. */
#ifndef TC_TESTS_PLOT_H
#define TC_TESTS_PLOT_H

#include "support/answers.h"
#include "support/recorder.h"

#define PLOT_PID 100
#define PLOT_STEP_NS 1000000

struct tc_plot {
	struct tc_recorder *recorder;
	uint64_t now_ns;
	int32_t pid, tid; /* of the events that follow */
	const char *path;
};

/* `events` is as for tc_recorder_tracepoints. */
struct tc_plot tc_plot_begin(const struct tc_recorder_options *options, const char *const *events);
void tc_plot_deinit(struct tc_plot *plot);
#define PLOT(name, options, events)                                                                \
	TC_DEFER(tc_plot_deinit) struct tc_plot name = tc_plot_begin(options, events)

/* Moves the clock on, for a record that is not a sample. */
struct tc_recorder_at tc_plot_next(struct tc_plot *plot);
void tc_plot_sample(struct tc_plot *plot, struct tc_recorder_sample sample);
#define HAPPENS(plot, number, ...)                                                                 \
	tc_plot_sample(plot,                                                                       \
		       (struct tc_recorder_sample){ .event = number, .values = { __VA_ARGS__ } })
/* A whole system call, where events 0 and 1 are its entry and exit. */
#define CALLS(plot, result, id, ...)                                                               \
	(HAPPENS(plot, 0, id, __VA_ARGS__), HAPPENS(plot, 1, id, result))
/* Later events are the new process's. */
void tc_plot_fork(struct tc_plot *plot, int32_t pid);

/* Ends the story, if it has not ended, and gives the recording to ask about. */
const char *tc_plot_path(struct tc_plot *plot);
/* What became of the starts and ends that `pair` saw. */
#define PAIR_FACTS "; starts paired replaced orphan_ends"

#endif
