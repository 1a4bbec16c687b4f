/* A CPU that goes offline loses perf's events, and does not get them back when it returns. */
#ifndef TC_PERFDATA_OFFLINE_H
#define TC_PERFDATA_OFFLINE_H

#include "perfdata/index/timeline.h"

/* Adds a gap for each, from the first sign of its return, or an empty one at the very end. */
struct tc_error *tc_trace_add_offline_cpus(struct tc_trace *trace, struct tc_notes *notes);

#endif
