/* The findings of tracecat report: the few things in its tables that matter most. */
#ifndef TC_CLI_REPORT_H
#define TC_CLI_REPORT_H

#include "base/options.h"
#include "base/result.h"

/* Makes "findings" the first table of a finished result. The commands repeat the user's `args`. */
void tc_findings_add(struct tc_result *result, const struct tc_args *args);

#endif
