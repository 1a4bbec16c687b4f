/* What a recording is, what it holds, and what it can answer, as tables. */
#ifndef TC_INSPECT_INFO_H
#define TC_INSPECT_INFO_H

#include "perfdata/trace.h"
#include "table/result.h"

struct tc_error *tc_info_add_tables(struct tc_result *result, const struct tc_trace *trace);

#endif
