/* Turns what pass one saw of cgroups into each task's stays, in order and with their paths. */
#ifndef TC_PERFDATA_CGROUPS_H
#define TC_PERFDATA_CGROUPS_H

#include "perfdata/index/timeline.h"

/* Needs the trace's types and extras. */
struct tc_error *tc_trace_settle_cgroups(struct tc_trace *trace);

#endif
