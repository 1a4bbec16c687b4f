#include "support/plot.h"

struct tc_plot tc_plot_begin(const struct tc_recorder_options *options, const char *const *events)
{
	struct tc_plot plot = { tc_recorder_create(options), 0, PLOT_PID, PLOT_PID };

	tc_recorder_tracepoints(plot.recorder, events);
	return plot;
}

void tc_plot_deinit(struct tc_plot *plot)
{
	tc_recorder_destroy(plot->recorder);
}

struct tc_recorder_at tc_plot_next(struct tc_plot *plot)
{
	return TC_AT(plot->now_ns += PLOT_STEP_NS, 0, plot->pid, plot->tid);
}

void tc_plot_sample(struct tc_plot *plot, struct tc_recorder_sample sample)
{
	sample.time_ns = tc_plot_next(plot).time_ns;
	sample.pid = plot->pid;
	sample.tid = plot->tid;
	tc_recorder_sample(plot->recorder, &sample);
}

void tc_plot_fork(struct tc_plot *plot, int32_t pid)
{
	const struct tc_recorder_at parent = tc_plot_next(plot);

	plot->pid = plot->tid = pid;
	tc_recorder_fork(plot->recorder, tc_plot_next(plot), parent.pid, parent.tid);
}

const char *tc_plot_path(struct tc_plot *plot)
{
	if (!plot->path)
		plot->path = tc_recorder_finish(plot->recorder);
	return plot->path;
}
