/* The scheduler's events, as every kernel lays them out. Nothing else reads their fields. */
#ifndef TC_MACHINE_SCHED_EVENT_H
#define TC_MACHINE_SCHED_EVENT_H

#include <tracecat/event.h>

enum tc_sched_kind {
	TC_SCHED_NONE,
	TC_SCHED_SWITCH,
	TC_SCHED_SWITCH_RECORD, /* from --switch-events: one for the switch-out, one for the -in */
	TC_SCHED_WAKING,	/* fires in the context that wakes */
	TC_SCHED_WAKEUP,	/* often fires on the woken task's CPU */
	TC_SCHED_WAKEUP_NEW,
};

/* Of a task as it leaves its CPU. */
enum tc_task_state {
	TC_TASK_RUNNABLE,
	TC_TASK_SLEEPING,
	TC_TASK_UNINTERRUPTIBLE,
	TC_TASK_STOPPED,
	TC_TASK_DEAD,
};

/* The fields that describe one task; NULL where the type has none. */
struct tc_sched_task_fields {
	const struct tc_field *tid, *comm, *priority;
};

struct tc_sched_format {
	enum tc_sched_kind kind;
	struct tc_sched_task_fields prev, next; /* a woken task is `next` */
	const struct tc_field *state;		/* to be named by the print format */
	const struct tc_field *out, *preempt, *target_cpu, *flags;
};

struct tc_sched_format tc_sched_format_of(const struct tc_event_type *type);
/* The bits differ between kernels, but the letters that they print do not. */
enum tc_task_state tc_task_state_named(const char *letters);
/* Whether the field of a scheduler's tracepoint, of any kind, holds a thread's id. */
bool tc_sched_field_is_tid(const struct tc_event_type *type, const struct tc_field *field);

#endif
