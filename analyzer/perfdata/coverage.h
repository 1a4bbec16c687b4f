/*
 * What a recording covers: which tasks, which CPUs, and which stretches of time. It is decided here
 * alone, and kept in the tc_recording with the reason for all that is missing. What the events and
 * perf's descriptions of them show outranks the command line.
 */
#ifndef TC_PERFDATA_COVERAGE_H
#define TC_PERFDATA_COVERAGE_H

#include "perfdata/index/timeline.h"

/* Once the trace has its types, since this may read some of its events. */
struct tc_error *tc_coverage_settle(struct tc_trace *trace, struct tc_notes *notes);

#endif
