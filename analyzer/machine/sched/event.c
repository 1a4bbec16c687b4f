#include "machine/sched/event.h"

#include "base/base.h"

/* In common_flags. */
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40

static const struct known_type {
	const char *names;
	enum tc_sched_kind kind;
	enum tc_handler_kind handler;
	const char *named, *address;
} known_types[] = {
	{ "sched:sched_switch", TC_SCHED_SWITCH, .named = "prev_state" },
	{ "perf:switch", TC_SCHED_SWITCH_RECORD },
	{ "sched:sched_waking", TC_SCHED_WAKING },
	{ "sched:sched_wakeup", TC_SCHED_WAKEUP },
	{ "sched:sched_wakeup_new", TC_SCHED_WAKEUP_NEW },
	{ "irq:irq_handler_entry", TC_SCHED_HANDLER_ENTRY, TC_HANDLER_DEVICE, "name" },
	{ "irq:irq_handler_exit", TC_SCHED_HANDLER_EXIT, TC_HANDLER_DEVICE },
	{ "irq:softirq_entry", TC_SCHED_HANDLER_ENTRY, TC_HANDLER_SOFTIRQ, "vec" },
	{ "irq:softirq_exit", TC_SCHED_HANDLER_EXIT, TC_HANDLER_SOFTIRQ },
	{ "timer:hrtimer_expire_entry", TC_SCHED_HANDLER_ENTRY, TC_HANDLER_TIMER, "function",
	  "hrtimer" },
	{ "timer:timer_expire_entry", TC_SCHED_HANDLER_ENTRY, TC_HANDLER_TIMER, "function" },
	{ "timer:?(hr)timer_expire_exit", TC_SCHED_HANDLER_EXIT, TC_HANDLER_TIMER },
	{ "irq_vectors:*_entry", TC_SCHED_HANDLER_ENTRY, TC_HANDLER_VECTOR },
	{ "irq_vectors:*_exit", TC_SCHED_HANDLER_EXIT, TC_HANDLER_VECTOR },
	{ "block:block_rq_issue", TC_SCHED_DISK_ISSUE, .named = "dev", "sector" },
	{ "block:block_rq_complete", TC_SCHED_DISK_COMPLETE, .named = "dev", "sector" },
	{ "*:throttle_cfs_rq?(_[0-9])", TC_SCHED_THROTTLE },
	{ "*:unthrottle_cfs_rq?(_[0-9])", TC_SCHED_UNTHROTTLE },
	{ "raw_syscalls:sys_enter", TC_SCHED_CALL_ENTRY, .named = "id", "args" },
	{ "raw_syscalls:sys_exit", TC_SCHED_CALL_EXIT },
	{ "syscalls:sys_enter_*", TC_SCHED_CALL_ENTRY, .address = "uaddr" },
	{ "syscalls:sys_exit_*", TC_SCHED_CALL_EXIT },
	{ "@(cpu-clock|task-clock|cycles|cpu-cycles|ref-cycles|*/?(cpu-)cycles/*)",
	  TC_SCHED_CPU_SAMPLE },
};

static struct tc_sched_task_fields task_fields(const struct tc_event_type *type, const char *prefix)
{
	TC_FREED char *tid = tc_format("%spid", prefix), *comm = tc_format("%scomm", prefix);
	TC_FREED char *priority = tc_format("%sprio", prefix);

	return (struct tc_sched_task_fields){ tc_type_field(type, tid), tc_type_field(type, comm),
					      tc_type_field(type, priority) };
}

static void find_task_fields(const struct tc_event_type *type, struct tc_sched_format *format)
{
	bool whole = true;

	if (format->kind == TC_SCHED_SWITCH) {
		format->prev = task_fields(type, "prev_");
		format->next = task_fields(type, "next_");
		whole = format->prev.tid && format->next.tid;
	} else if (format->kind == TC_SCHED_SWITCH_RECORD) {
		format->out = tc_type_field(type, "out");
		format->preempt = tc_type_field(type, "preempt");
		whole = format->out && format->preempt;
	} else if (format->kind >= TC_SCHED_WAKING && format->kind <= TC_SCHED_WAKEUP_NEW) {
		format->next = task_fields(type, "");
		format->target_cpu = tc_type_field(type, "target_cpu");
		whole = format->next.tid;
	}
	format->kind = whole ? format->kind : TC_SCHED_NONE;
}

struct tc_sched_format tc_sched_format_of(const struct tc_event_type *type)
{
	struct tc_sched_format format = { .flags = tc_type_field(type, "common_flags") };

	for (const struct known_type *known = known_types;
	     known < known_types + TC_COUNT_OF(known_types) && !format.kind; known++) {
		if (!tc_glob_matches(known->names, type->name) ||
		    (known->named && !(format.named = tc_type_field(type, known->named))))
			continue;
		format.kind = known->kind;
		format.handler = known->handler;
		format.address = known->address ? tc_type_field(type, known->address) : NULL;
		format.sectors = tc_type_field(type, "nr_sector");
	}
	find_task_fields(type, &format);
	return format;
}

enum tc_context tc_context_of(const struct tc_sched_format *format, const struct tc_event *event)
{
	const int64_t flags = format->flags ? tc_field_number(format->flags, event, 0) : 0;

	/* A hard interrupt that hits a soft one has both bits. */
	if (flags & (FLAG_HARDIRQ | FLAG_NMI))
		return TC_CONTEXT_HARDIRQ;
	return flags & FLAG_SOFTIRQ ? TC_CONTEXT_SOFTIRQ : TC_CONTEXT_TASK;
}

enum tc_task_state tc_task_state_named(const char *letters)
{
	/* Older kernels join flags, as in "D|N" for an idle worker and "K|T" for a stopped task. */
	if (*letters == 'R')
		return TC_TASK_RUNNABLE;
	if (strpbrk(letters, "XZx"))
		return TC_TASK_DEAD;
	if (strpbrk(letters, "Tt"))
		return TC_TASK_STOPPED;
	return *letters == 'D' && !strchr(letters, 'N') ? TC_TASK_UNINTERRUPTIBLE
							: TC_TASK_SLEEPING;
}

bool tc_sched_field_is_tid(const struct tc_event_type *type, const struct tc_field *field)
{
	return tc_starts_with(type->name, "sched:") && strcmp(field->c_type, "pid_t") == 0;
}
