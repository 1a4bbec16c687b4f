/*
 * Findings: what an impl or observer holds to be worth a look. `tracecat report` joins those of all
 * recordings, judges them against the added-up tables, ranks them and puts them into words.
 */
#ifndef TRACECAT_FINDING_H
#define TRACECAT_FINDING_H

#include <tracecat/cause.h>

/* What a recipe's pairs are. */
enum tc_measure {
	TC_MEASURES_OTHER,
	TC_MEASURES_STALL,    /* something that one thread does from start to end */
	TC_MEASURES_CALL,     /* a stall that is a call */
	TC_MEASURES_OFF_CPU,  /* a thread's time off its CPU, asleep or runnable */
	TC_MEASURES_CPU_WAIT, /* the runnable part of that */
};

/* A recipe's lines on what is worth reporting. */
struct tc_policy {
	enum tc_measure measures;
	int64_t tail_ns;	   /* the shortest tail; 0 if no length is a fault */
	int64_t hang_ns;	   /* the shortest hang; 0 if it cannot hang */
	const char *idle, *ignore; /* expressions over a pair, or NULL */
	bool is_byproduct;	   /* its events are often recorded for another purpose */
	int64_t quorum; /* if not 0, only rows with so many pairs are what the recipe is about */
};

enum tc_finding_kind {
	TC_FINDING_HANG,
	TC_FINDING_DOUBLE_FREE,
	TC_FINDING_LEAK,
	TC_FINDING_GRAVE_ERROR,
	TC_FINDING_TAIL,
	TC_FINDING_STALL, /* of every CPU at once */
	TC_FINDING_ERROR,
	TC_FINDING_HOT_SPOT, /* only searched for: it is read from the stacks and "weight" */
};

enum tc_certainty {
	TC_CERTAIN,  /* the recording shows it */
	TC_POSSIBLE, /* a hang whose end may be missing, or a wait that may be for work */
	TC_HARMLESS, /* it was looked at, and the recipe says to ignore it */
};

/* What some time comes down to. Findings with the same are one incident. */
struct tc_root {
	enum tc_cause cause;
	const char *who; /* the culprit, or the cgroup or thread at the end; NULL if not known */
	bool is_stall;	 /* a CPU stood still, and no task is to blame */
};

/* In place of a cause, for time with TC_HOP_STALLED. */
#define TC_STALLED_CPU "stalled CPU"

/* A tc_span in words, which outlast the analysis: they are literals, or from the pool. */
struct tc_lane_span {
	uint64_t begin_ns, end_ns;
	int64_t total_ns;
	const char *comm, *cause, *place, *other;
	int32_t tid, other_tid;
	bool is_handed_on, is_woken, is_summed;
};

/* Some pairs. Time that no cause has is unknown. */
struct tc_cases {
	int64_t count, total_ns, cause_ns[TC_CAUSES];
	int64_t stalled_ns; /* while a CPU stood still, and so under no cause */
};

/* From this time on, at least so much was held: bytes, or else a count. */
struct tc_least_held {
	uint64_t time_ns;
	int64_t least;
};

/* What a page draws under a finding. It is copied. */
struct tc_evidence {
	const struct tc_lane_span *spans; /* of the worst case */
	size_t span_count;
	struct tc_cases slow, rest;
	const struct tc_least_held *levels; /* of a leak, in time order */
	size_t level_count;
	/* The engine's: the start of its recording, and that of a finding that is told with it. */
	uint64_t origin_ns;
	struct tc_evidence *next;
};

/* What does not apply is 0 or NULL. Texts are copied; stacks and the key's texts are pooled. */
struct tc_finding {
	enum tc_finding_kind kind;
	enum tc_certainty certainty;
	/* Who suffered, and the site or call. `tid` only if the time was that thread's own. */
	int32_t pid, tid;
	const char *comm, *name;
	const char *error; /* how a call failed, as in "EIO" */
	/* When the worst case began, its cost in nanoseconds or bytes, and how often it was. */
	uint64_t time_ns;
	int64_t cost, count;
	int64_t least_count; /* fewer than this, in all recordings together, are routine */
	/* Of lost time: `count` is so many out of these, and the cost is beyond the usual. */
	int64_t out_of, usual_ns, worst_ns;
	int64_t grave_count,
		grave_ns; /* the few longest that make up most of the cost, if any do */
	bool is_usual;	  /* they all take that long, so the cost is their whole time */
	struct tc_root root;
	bool is_abnormal; /* no healthy system does this, even briefly */
	bool is_own_work; /* the victim itself was running */
	bool by_choice;	  /* the victim is niced, or batch work */
	int32_t breadth;  /* of two views of one incident, the larger tells it */
	/* In words, which nothing reads back: what the victim did, and the recipe's sentence. */
	const char *cause, *remark;
	const char *activity;	    /* what the recipe calls its pairs, as in "its event loop" */
	bool cause_has_name;	    /* `cause` says where, so `name` need not */
	const char *doubt, *remedy; /* what to record to be sure, and what usually helps */
	const char *moment;	    /* the engine fills in `time_ns` in words */
	const struct tc_stack *stack, *origin; /* where it happened, and what it happened to */
	/* The row behind it: its first cells, in this table or else in the analysis's first. */
	const char *table;
	const union tc_value *key;
	size_t key_count;
	/* Of a leak: how fast its cost rises, and whether a teardown released it after all. */
	int64_t per_second;
	bool freed_at_exit;
	struct tc_evidence *evidence;
	bool has_ended; /* a hang that began before the recording */
};

/* For costs and sizes, which a recording can make as large as it likes. */
static inline int64_t tc_capped_sum(int64_t a, int64_t b)
{
	int64_t sum;

	return __builtin_add_overflow(a, b, &sum) ? (b > 0 ? INT64_MAX : INT64_MIN) : sum;
}

TC_EXPORT enum tc_measure tc_analysis_measures(const struct tc_analysis *analysis);
/* NULL if nobody wants findings, and then the last two do nothing. */
TC_EXPORT const struct tc_policy *tc_analysis_policy(const struct tc_analysis *analysis);
/* Whether anybody will see a finding's `evidence`. */
TC_EXPORT bool tc_analysis_wants_evidence(const struct tc_analysis *analysis);
/* In `report`, after the first table: says that it was searched, so that an all-clear can too. */
TC_EXPORT void tc_analysis_searched(struct tc_analysis *analysis, enum tc_finding_kind kind);
/* Likewise: emits a finding. */
TC_EXPORT void tc_analysis_found(struct tc_analysis *analysis, const struct tc_finding *finding);

#endif
