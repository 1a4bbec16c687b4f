/* Which events a reader is asked for, and the batches that they come in. */
#ifndef TC_PERFDATA_STREAM_PLAN_H
#define TC_PERFDATA_STREAM_PLAN_H

#include "base/base.h"

#include <tracecat/event.h>

enum tc_delivery {
	TC_DELIVER_NONE,
	TC_DELIVER_EVENT,
	TC_DELIVER_DETAIL, /* with its tc_detail */
};

struct tc_window {
	uint64_t begin_ns, end_ns; /* both included */
};

/* Must outlive the reader. */
struct tc_read_plan {
	const uint8_t *delivery; /* an enum tc_delivery for each of the recording's types */
	/* If any, in order and apart: only samples inside them. Other records still all come. */
	const struct tc_window *windows;
	size_t window_count;
	/* If any: called on any thread for samples with user registers, which it may extend. */
	void (*prepare)(void *context, struct tc_event *sample, size_t room_bytes);
	void *context;
};

struct tc_batch {
	const struct tc_event *const *events;
	size_t count;
};

/* Whether one of its windows has a time in this span. */
static inline bool tc_plan_meets(const struct tc_read_plan *plan, uint64_t begin_ns,
				 uint64_t end_ns)
{
	const struct tc_window *windows = plan->windows;
	const size_t begun =
		tc_count_at_most(&windows->begin_ns, plan->window_count, sizeof *windows, end_ns);

	return begun && windows[begun - 1].end_ns >= begin_ns;
}

#endif
