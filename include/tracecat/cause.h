/*
 * Where the time of a pair went. A sleep that another task ended is replaced by what that task did
 * meanwhile, and so on, so each nanosecond lies on one path of threads that ends in a cause.
 */
#ifndef TRACECAT_CAUSE_H
#define TRACECAT_CAUSE_H

#include <tracecat/impl.h>

enum tc_cause {
	TC_CAUSE_RUNNING,
	TC_CAUSE_INTERRUPTED, /* by the handler in `culprit` */
	TC_CAUSE_RUNNABLE,    /* while `culprit` held the CPU */
	TC_CAUSE_THROTTLED,
	TC_CAUSE_DISK, /* `culprit` is the device */
	TC_CAUSE_DISK_QUEUE,
	TC_CAUSE_TIMER,
	TC_CAUSE_NETWORK,
	TC_CAUSE_STOPPED,
	TC_CAUSE_BLOCKED, /* also of every hop but the last */
	TC_CAUSE_UNKNOWN,
	TC_CAUSES,
};

/* "running", "disk-queue" and so on. */
TC_EXPORT const char *tc_cause_name(enum tc_cause cause);

static inline bool tc_cause_is_sleep(enum tc_cause cause)
{
	return cause >= TC_CAUSE_DISK && cause <= TC_CAUSE_BLOCKED;
}

enum tc_hop_flag {
	TC_HOP_UNINTERRUPTIBLE = 1 << 0,
	TC_HOP_NO_WAKEUP = 1 << 1, /* none was recorded, so the sleep includes the wait for a CPU */
	TC_HOP_UNBORN = 1 << 2,	   /* `next` is the parent, before it made this thread */
	TC_HOP_REAL_TIME_CULPRIT = 1 << 3,
	TC_HOP_REAL_TIME = 1 << 4,
	TC_HOP_WOKEN_BY_INTERRUPT = 1 << 5,
	TC_HOP_ELIDED = 1 << 6, /* stands for the middle of a long path */
	TC_HOP_NICED = 1 << 7,
	TC_HOP_STALLED = 1 << 8,	  /* its CPU took no samples meanwhile, so it stood still */
	TC_HOP_INFERRED = 1 << 9,	  /* throttling that shows only in when the waits end */
	TC_HOP_OWN_INTERRUPT = 1 << 10,	  /* a tick, or the delivery of its own packets */
	TC_HOP_MAYBE_THROTTLED = 1 << 11, /* a wait for a CPU that its holder does not explain */
};

/*
 * One thread on a path, and through `next` the rest of it. Equal paths are one object, which lasts
 * as long as the analysis. Texts are from the pool, and "" where they do not apply.
 */
struct tc_hop {
	const struct tc_hop *next; /* the waker; NULL in the last, which has the cause */
	const char *comm, *cgroup;
	const struct tc_stack *stack; /* where it left its CPU, or a CPU sample; or NULL */
	const char *call, *futex;     /* the system call that it was in, and its futex's symbol */
	const char *culprit, *culprit_cgroup;
	enum tc_cause cause;
	uint32_t flags; /* enum tc_hop_flag */
};

static inline const struct tc_hop *tc_last_hop(const struct tc_hop *path)
{
	while (path->next)
		path = path->next;
	return path;
}

struct tc_path_time {
	const struct tc_hop *path;
	int64_t total_ns;
	uint64_t first_ns;
	int32_t tid; /* of the culprit, or else of the last thread; -1 if there are several */
};

/* Time by path. All zeros is empty; release it with free(times.at). Read it once it is settled. */
struct tc_path_times {
	struct tc_path_time *at;
	size_t count, capacity, merged;
	bool causes_only; /* lets paths be cut to their last hops and lose their culprits */
};

TC_EXPORT bool tc_analysis_sees_switches(const struct tc_analysis *analysis);
/* In `begin`. Without those, the error says how to record them. */
TC_EXPORT struct tc_error *tc_analysis_follow_threads(struct tc_analysis *analysis);
/*
 * In `two` or `remaining`: adds the time from the pair's start to its end, exactly. Returns the
 * thread that the paths start from: the one in the key, or else that of the end. If there is none,
 * as for an end in an interrupt, it returns NULL and the time is unknown.
 */
TC_EXPORT const struct tc_task *tc_pair_explain(struct tc_analysis *analysis,
						const struct tc_pair *pair,
						struct tc_path_times *times);
/*
 * The same, but the time is added by another thread, which is much faster for many pairs. Until
 * `settle`, `times` must stay where it is, and only what is put off in this way may touch it.
 */
TC_EXPORT const struct tc_task *tc_pair_explain_later(struct tc_analysis *analysis,
						      const struct tc_pair *pair,
						      struct tc_path_times *times);

#define TC_MAX_LATER_BYTES 512

/*
 * Has that thread call `run` with a copy of the arguments, in order with those additions. Of this
 * API, `run` may use maps, arenas, histograms, tc_path_times_add and tc_kept_spans, on data that
 * nothing else touches until `settle`. It works whether or not threads are followed.
 */
TC_EXPORT void tc_analysis_call_later(struct tc_analysis *analysis,
				      void (*run)(const void *arguments), const void *arguments,
				      size_t size_bytes);
TC_EXPORT void tc_path_times_add(struct tc_analysis *analysis, struct tc_path_times *into,
				 const struct tc_path_times *from);
/*
 * Once, in `report`, since some throttling shows only by recurring. It also shares a thread's
 * running time among its CPU samples. Leaves each path once, in the order of `first_ns`.
 */
TC_EXPORT void tc_path_times_settle(struct tc_analysis *analysis, struct tc_path_times *times);

/* What one thread did for a time, or who held one CPU. */
struct tc_span {
	uint64_t begin_ns, end_ns;
	int64_t total_ns;	     /* its length, unless it is summed */
	const struct tc_hop *hop;    /* the last of this path has the cause */
	const struct tc_task *task;  /* for a watcher; NULL for a CPU, whose number is in `tid` */
	const struct tc_task *waker; /* if that woke it at `end_ns` */
	const char *comm, *other;    /* `other` is the waker or the culprit, or "" */
	int32_t tid, other_tid;	     /* the second is 0 if it is no single thread */
	bool is_handed_on;	     /* a sleep whose time is that of its waker's spans */
	bool is_summed; /* its order is not kept: one cause's part of all spans at this time */
	bool may_be_throttled; /* a wait that only the end of the recording can judge */
};

/* All zeros is empty; release it with free(spans.at). */
struct tc_spans {
	struct tc_span *at;
	size_t count, capacity;
};

/*
 * What tc_pair_explain adds up, in time order, with a sleep before the spans of its waker. Those
 * that are not handed on sum to the pair's time. Brief ones are summed as far as it takes to keep
 * to `most`, or to one sum for each cause; so is history that was folded. With no thread, there are
 * none.
 */
TC_EXPORT void tc_pair_spans(struct tc_analysis *analysis, const struct tc_pair *pair, size_t most,
			     struct tc_spans *spans);
/*
 * The same in two steps, for when only a call that is put off can tell whether the spans are
 * needed. That call, queued right after the first of these, may use the second.
 */
TC_EXPORT void tc_pair_keep_later(struct tc_analysis *analysis, const struct tc_pair *pair);
TC_EXPORT void tc_kept_spans(struct tc_analysis *analysis, size_t most, struct tc_spans *spans);
/* In `report`, as tc_path_times_settle. */
TC_EXPORT void tc_spans_settle(struct tc_analysis *analysis, struct tc_spans *spans);

struct tc_schedule_watcher {
	void (*take)(void *context, const struct tc_span *span);
	void *context;
};

/*
 * In `begin`, once it follows threads: asks for the spans of every thread and CPU within --time,
 * each one's in order, and all before `settle`. Of a recording's analyses, only the first that asks
 * is given them.
 */
TC_EXPORT void tc_analysis_watch_schedule(struct tc_analysis *analysis,
					  struct tc_schedule_watcher watcher);

/* A time in which every CPU stood still. */
struct tc_stall {
	uint64_t begin_ns, end_ns;
	const struct tc_stall *earlier; /* or NULL */
};

/* Once it follows threads: the latest so far, or NULL. */
TC_EXPORT const struct tc_stall *tc_analysis_stalls(const struct tc_analysis *analysis);

/* Likewise: how often threads of one name have woken those of another. */
TC_EXPORT int64_t tc_analysis_wakeups(const struct tc_analysis *analysis, const char *waker,
				      const char *woken);

enum tc_thread_state {
	TC_THREAD_RUNNING,
	TC_THREAD_INTERRUPTED,
	TC_THREAD_RUNNABLE,
	TC_THREAD_THROTTLED,
	TC_THREAD_ASLEEP,
	TC_THREAD_UNINTERRUPTIBLE,
	TC_THREAD_UNKNOWN,
	TC_THREAD_STATES,
};

struct tc_thread_totals {
	const struct tc_task *task;
	const char *comm, *cgroup;
	int64_t state_ns[TC_THREAD_STATES];
	int64_t migrations;
};

struct tc_cpu_totals {
	int32_t cpu;
	int64_t busy_ns, idle_ns;
	int64_t idle_while_queued_ns; /* while a task was waiting for a CPU that was busy */
};

/*
 * In `report`: the totals of each selected thread or CPU in turn, or NULL past the last. `*cursor`
 * starts at 0. They are the same for every recipe, so only a command's last analysis is given any.
 */
TC_EXPORT const struct tc_thread_totals *tc_analysis_next_thread(struct tc_analysis *analysis,
								 size_t *cursor);
TC_EXPORT const struct tc_cpu_totals *tc_analysis_next_cpu(struct tc_analysis *analysis,
							   size_t *cursor);

#endif
