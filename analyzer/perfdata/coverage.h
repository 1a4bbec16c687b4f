/*
 * What a recording covers: which tasks, which CPUs, and which stretches of time. It is decided here
 * alone, and kept in the tc_recording with the reason for all that is missing. What the events and
 * perf's descriptions of them show outranks the command line.
 */
#ifndef TC_PERFDATA_COVERAGE_H
#define TC_PERFDATA_COVERAGE_H

#include "perfdata/index/timeline.h"

/* Decides `any_cpu`, which means one buffer for each thread, where no CPU map has. */
void tc_coverage_settle_buffers(struct tc_header *header);

void tc_coverage_add_gap(struct tc_trace *trace, struct tc_gap gap);
/* For a part that may have been cut short, before its findings join the trace's. */
void tc_coverage_add_cut(struct tc_trace *trace, const struct tc_part *part);
/* Once the trace has its types, since this may read some of its events. */
struct tc_error *tc_coverage_settle(struct tc_trace *trace, struct tc_notes *notes);

#endif
