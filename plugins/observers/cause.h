/* Where an outlier's time went, as far as the recording's scheduler events show it. */
#ifndef TC_OBSERVERS_CAUSE_H
#define TC_OBSERVERS_CAUSE_H

#include "outlier.h"

/* The fields of one type of scheduler event. All NULL for any other type. */
struct sched_fields {
	const struct tc_field *prev_pid, *prev_comm, *prev_prio, *prev_state, *next_pid, *next_comm,
		*next_prio;
	const struct tc_field *woken_pid, *woken_comm, *flags;
	const struct tc_field *out, *preempt; /* of perf:switch */
	bool in_waker; /* sched_waking, which always fires in the context that wakes */
};

struct scheduler {
	const struct tc_recording *recording;
	struct tc_pool *pool;
	struct sched_fields *fields; /* by type index */
	bool *types, *switches;	     /* likewise */
	bool has_switches;
	bool has_records; /* perf:switch, where sched_switch does not show every switch-in */
	bool has_wakeups, tells_of_waking; /* sched_wakeup; that or sched_waking, unfiltered */
};

/* Times are 0, and texts "", where the recording cannot show them. */
struct cause {
	bool leaves_cpu, joins_queue; /* what the start does to the thread */
	bool waits_for_cpu;
	const char *comm; /* of the outlier's thread, or NULL */
	const char *culprit, *blocked_in, *woken_by;
	int64_t culprit_ns, running_ns, waiting_ns, blocked_ns;
	const struct tc_stack *blocked_stack; /* or NULL */
	char *text; /* sentences, each after a space; from malloc, or NULL */
};

void scheduler_init(struct scheduler *scheduler, struct tc_analysis *analysis);
void scheduler_deinit(struct scheduler *scheduler);
/* Whether the outlier's types of event are those of a wait for a CPU. */
bool cause_may_be_cpu_wait(const struct scheduler *scheduler, const struct outlier *outlier);
/* In `settle`. */
void cause_ask(const struct scheduler *scheduler, struct tc_analysis *analysis,
	       struct outlier *outlier);
struct cause cause_find(const struct scheduler *scheduler, const struct outlier *outlier);

/* What cause.c, cause_cpu.c and cause_thread.c share. */

const struct sched_fields *cause_fields_of(const struct scheduler *scheduler,
					   const struct tc_event_type *type);
/* The field may be NULL. */
bool cause_field_names(const struct tc_field *field, const struct tc_moment *moment, int32_t tid);
const char *cause_text_of(struct tc_pool *pool, const struct tc_field *field,
			  const struct tc_moment *moment);
/* On one CPU, or on any for -1. */
bool cause_lost_during(const struct tc_recording *recording, const struct outlier *outlier,
		       int32_t cpu);
/* "3.00 ms (75%)". Rounded down, so that only all of it is 100%. */
const char *cause_share_of(struct tc_pool *pool, int64_t part_ns, int64_t whole_ns);
/* Whether a task that waited got another CPU than the one it was queued on. */
bool cause_task_moved(const struct scheduler *scheduler, const struct outlier *outlier);
void cause_explain_wait(const struct scheduler *scheduler, const struct outlier *outlier,
			struct cause *cause);
void cause_explain_thread(const struct scheduler *scheduler, const struct outlier *outlier,
			  struct cause *cause);

#endif
