/*
 * perf leaves no mark where it was paused through --control, so `tracecat record` lists the pauses
 * in NAME.pauses: a line for each, with its beginning and its end in nanoseconds since 1970.
 */
#ifndef TC_PERFDATA_INDEX_PAUSES_H
#define TC_PERFDATA_INDEX_PAUSES_H

#include "perfdata/index/timeline.h"

/* Adds those that fall within the recording to its gaps, unsorted. */
void tc_trace_add_pauses(struct tc_trace *trace, struct tc_notes *notes);

#endif
