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

/* Adds a gap for each pause that is listed, or else for each silence that may be one. */
struct tc_error *tc_trace_add_pauses(struct tc_trace *trace, struct tc_notes *notes);

/* Adds a gap, and a note with the evidence, wherever one part does not lead on to the next. */
struct tc_error *tc_trace_add_missing_parts(struct tc_trace *trace, struct tc_notes *notes);

/* Adds a gap for each CPU that went offline: from its return, or an empty one at the very end. */
struct tc_error *tc_trace_add_offline_cpus(struct tc_trace *trace, struct tc_notes *notes);

#endif
