/* kmemprof --chart: live bytes over time, in all and for the largest sites. */
#ifndef TC_KMEMPROF_CHART_H
#define TC_KMEMPROF_CHART_H

#include "common/resource.h"

struct tc_chart;

/* In `begin`. Without sizes, the chart counts objects. */
struct tc_chart *tc_chart_create(struct tc_analysis *analysis, bool sized);
void tc_chart_destroy(struct tc_chart *chart);
void tc_chart_add(struct tc_chart *chart, const struct tc_row *row, uint64_t now_ns,
		  int64_t change);
/* Adds the table NAME-live, drawn to `path` if that is not empty. */
void tc_chart_report(struct tc_chart *chart, const char *path);

#endif
