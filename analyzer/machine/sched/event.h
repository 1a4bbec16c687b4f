/* The events that tell what threads and CPUs do. Nothing else reads their fields. */
#ifndef TC_MACHINE_SCHED_EVENT_H
#define TC_MACHINE_SCHED_EVENT_H

#include <tracecat/event.h>

enum tc_sched_kind {
	TC_SCHED_NONE, /* it shows only that its thread was running */
	TC_SCHED_SWITCH,
	TC_SCHED_SWITCH_RECORD, /* from --switch-events: one for the switch-out, one for the -in */
	TC_SCHED_WAKING,	/* fires in the context that wakes */
	TC_SCHED_WAKEUP,	/* often fires on the woken task's CPU */
	TC_SCHED_WAKEUP_NEW,
	TC_SCHED_HANDLER_ENTRY,
	TC_SCHED_HANDLER_EXIT,
	TC_SCHED_DISK_ISSUE,
	TC_SCHED_DISK_COMPLETE,
	TC_SCHED_THROTTLE,
	TC_SCHED_UNTHROTTLE,
	TC_SCHED_CALL_ENTRY,
	TC_SCHED_CALL_EXIT,
	TC_SCHED_CPU_SAMPLE,
};

enum tc_handler_kind {
	TC_HANDLER_VECTOR,
	TC_HANDLER_DEVICE,
	TC_HANDLER_SOFTIRQ,
	TC_HANDLER_TIMER,
};

/* Of a task as it leaves its CPU. */
enum tc_task_state {
	TC_TASK_RUNNABLE,
	TC_TASK_SLEEPING,
	TC_TASK_UNINTERRUPTIBLE,
	TC_TASK_STOPPED,
	TC_TASK_DEAD,
};

enum tc_context {
	TC_CONTEXT_TASK,
	TC_CONTEXT_SOFTIRQ,
	TC_CONTEXT_HARDIRQ, /* or an NMI */
};

/* The fields that describe one task; NULL where the type has none. */
struct tc_sched_task_fields {
	const struct tc_field *tid, *comm, *priority;
};

/* How one type of event is laid out. */
struct tc_sched_format {
	enum tc_sched_kind kind;
	enum tc_handler_kind handler;
	struct tc_sched_task_fields prev, next; /* a woken task is `next` */
	/* To be named as the kernel prints it: a task's state, a handler, a device or a call. */
	const struct tc_field *named;
	const struct tc_field *address; /* of a timer, a futex, a run queue or a sector */
	const struct tc_field *out, *preempt, *target_cpu, *sectors, *flags;
};

struct tc_sched_format tc_sched_format_of(const struct tc_event_type *type);
/* The bits differ between kernels, but the letters that they print do not. */
enum tc_task_state tc_task_state_named(const char *letters);
/* An event that has no flags is taken to be its task's own. */
enum tc_context tc_context_of(const struct tc_sched_format *format, const struct tc_event *event);
/* Whether the field of a scheduler's tracepoint, of any kind, holds a thread's id. */
bool tc_sched_field_is_tid(const struct tc_event_type *type, const struct tc_field *field);

#endif
