/* Gives a trace its formats: its own, or those of --formats-from if they can be its boot's. */
#ifndef TC_PERFDATA_INDEX_FORMATS_FROM_H
#define TC_PERFDATA_INDEX_FORMATS_FROM_H

#include "perfdata/index/timeline.h"

struct tc_error *tc_trace_load_formats(struct tc_trace *trace,
				       const struct tc_trace_options *options);

#endif
