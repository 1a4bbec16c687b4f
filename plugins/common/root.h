/* The root cause of some time: the one thing that most of it comes down to, and what to do next. */
#ifndef TC_COMMON_ROOT_H
#define TC_COMMON_ROOT_H

#include "common/chain.h"

#include <tracecat/finding.h>
#include <tracecat/tracecat.h>

struct root {
	struct tc_root is;	   /* equal for one incident, whoever it holds up */
	const struct tc_hop *path; /* the one with most of its time; NULL if there was no time */
	int64_t total_ns;
	bool is_most; /* it has three quarters of the time */
	int32_t tid;  /* as in tc_path_time */
};

/* Where time is summed by root. It is kept between calls, which then allocate nothing. */
struct root_sums {
	const char *none; /* "" */
	struct tc_map by_root;
	struct tc_arena arena;
};

void root_sums_init(struct root_sums *sums, struct tc_pool *pool);
/* Accepts sums that are all zeros. */
void root_sums_deinit(struct root_sums *sums);
/* The one with the most time, unless one is `wanted`. */
struct root root_of(struct root_sums *sums, const struct tc_path_times *times,
		    const struct tc_root *wanted);
/* Whether the task at the end of the path was kept from running, and did not choose to wait. */
bool root_is_imposed(enum tc_cause cause);
bool root_waits_on_futex(const struct tc_hop *path);
/* Whether no healthy system does this, even briefly. */
bool root_is_abnormal(const struct root *root);

/* Fills in the finding's root and its words, from settled times. */
void root_tell(struct tc_analysis *analysis, struct chain_places *places,
	       const struct tc_path_times *times, const struct root *root,
	       struct tc_finding *finding);

#endif
