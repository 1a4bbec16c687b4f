/* What the observer that finds slow pairs for `report` keeps of them. */
#ifndef TC_OBSERVERS_SLOW_H
#define TC_OBSERVERS_SLOW_H

#include "common/root.h"

/* How the threads of one name come to be off a CPU. */
struct habit {
	int64_t waits, preemptions;
};

/* One thing that threads of one name do, whose usual time is known. */
struct activity {
	const struct tc_row *row;
	const char *comm;     /* "" if the pairs are no thread's */
	const char *function; /* of a call in a tree; else "" */
	struct tc_hist durations;
	struct habit *habit;
	struct tc_cases all; /* only for evidence */
};

struct worst_case {
	int64_t length_ns;
	uint64_t start_ns;
	int32_t tid;
	const char *remark;
};

/* The long pairs of one activity that are alike in length and in cause. */
struct long_pairs {
	struct activity *activity;
	enum tc_finding_kind kind; /* a tail, or a hang */
	bool surely_open;	   /* of a hang */
	bool may_be_idle;	   /* by the recipe's line */
	const char *label;	   /* the recipe's `activity`, or "" */
	int64_t count, total_ns;
	int octave; /* of their lengths: each is at least 2 to this power */
	struct worst_case worst;
	struct tc_spans worst_spans; /* only for evidence */
	struct tc_path_times times;  /* empty if no thread can be followed */
};

/* Emits a finding for each victim and root cause, and adds the table NAME-slow of them. */
void slow_add_findings(struct tc_analysis *analysis, struct root_sums *roots,
		       struct long_pairs *const *all, size_t count);

/* slow_evidence.c: the worst case in time order, and the slow beside the rest. */

/* Of the pair that was kept last. `kept_spans` counts those of all the worst cases, from 0. */
void slow_note_worst(size_t *kept_spans, struct tc_analysis *analysis, struct long_pairs *pairs);
/* The times are settled. */
void slow_add_causes(struct tc_cases *cases, const struct tc_path_times *times);
/* As tc_analysis_found, with evidence. `slow` has the pairs that the finding is about. */
void slow_found(struct tc_analysis *analysis, struct tc_finding finding, struct long_pairs *worst,
		const struct tc_cases *slow);

#endif
