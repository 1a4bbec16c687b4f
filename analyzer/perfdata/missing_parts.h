/* perf does not number the parts of a recording, so one that is left out must be inferred. */
#ifndef TC_PERFDATA_MISSING_PARTS_H
#define TC_PERFDATA_MISSING_PARTS_H

#include "perfdata/index/timeline.h"

/* Adds a gap, and a note with the evidence, wherever one part does not lead on to the next. */
struct tc_error *tc_trace_add_missing_parts(struct tc_trace *trace, struct tc_notes *notes);

#endif
