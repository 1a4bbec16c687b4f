/* What impls have found, collected over every timeline for `report`. */
#ifndef TC_ENGINE_FINDINGS_H
#define TC_ENGINE_FINDINGS_H

#include "base/base.h"

#include <tracecat/finding.h>

/* One analysis, on all timelines. Texts are from the pool. */
struct tc_search {
	const char *table;	 /* its first */
	const char *command;	 /* that runs it alone: the impl's name */
	const char *arguments;	 /* that choose it there, each after a space */
	struct tc_policy policy; /* without the expressions */
	uint32_t kinds;		 /* a bit for each enum tc_finding_kind that was sought */
	TC_VEC(struct tc_finding) found;
	bool told; /* the report has one of them */
};

struct tc_findings {
	TC_VEC(struct tc_search) searches;
	struct tc_arena arena;
};

void tc_findings_deinit(struct tc_findings *findings);

#endif
