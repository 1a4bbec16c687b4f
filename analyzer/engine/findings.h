/* What impls have found, collected over every timeline for `report`. */
#ifndef TC_ENGINE_FINDINGS_H
#define TC_ENGINE_FINDINGS_H

#include "base/base.h"

#include <tracecat/finding.h>

/* One analysis, on all timelines. Texts are from the pool. */
struct tc_search {
	const char *table;	      /* its first */
	const char *command;	      /* that runs it alone: the impl's name */
	const char *arguments;	      /* that choose it there, each after a space */
	const char *recipe_arguments; /* that choose its recipe for any impl; "" if none do */
	struct tc_policy policy;      /* without the expressions */
	uint32_t kinds;		      /* a bit for each enum tc_finding_kind that was sought */
	TC_VEC(struct tc_finding) found;
	bool follows_threads;
	bool told; /* the report has one of them */
};

struct tc_findings {
	TC_VEC(struct tc_search) searches;
	bool wants_evidence;
	struct tc_search blocked; /* threads that were, before the recording began */
	struct tc_arena arena;
};

static inline bool tc_finding_is_delay(enum tc_finding_kind kind)
{
	return kind == TC_FINDING_HANG || kind == TC_FINDING_TAIL || kind == TC_FINDING_STALL;
}

/* Moves its texts to the pool, with "" for NULL. */
void tc_finding_keep_texts(struct tc_finding *finding, struct tc_pool *pool);
void tc_findings_deinit(struct tc_findings *findings);

#endif
