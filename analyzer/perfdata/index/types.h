/* Event types, from attrs and formats. */
#ifndef TC_PERFDATA_INDEX_TYPES_H
#define TC_PERFDATA_INDEX_TYPES_H

#include "perfdata/index/timeline.h"

/* Once the trace has its formats. */
void tc_trace_make_types(struct tc_trace *trace, struct tc_notes *notes);

#endif
