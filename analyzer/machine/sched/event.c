#include "machine/sched/event.h"

#include "base/base.h"

static struct tc_sched_task_fields task_fields(const struct tc_event_type *type, const char *prefix)
{
	TC_FREED char *tid = tc_format("%spid", prefix), *comm = tc_format("%scomm", prefix);
	TC_FREED char *priority = tc_format("%sprio", prefix);

	return (struct tc_sched_task_fields){ tc_type_field(type, tid), tc_type_field(type, comm),
					      tc_type_field(type, priority) };
}

struct tc_sched_format tc_sched_format_of(const struct tc_event_type *type)
{
	static const char *const names[] = {
		[TC_SCHED_SWITCH] = "sched:sched_switch",
		[TC_SCHED_SWITCH_RECORD] = "perf:switch",
		[TC_SCHED_WAKING] = "sched:sched_waking",
		[TC_SCHED_WAKEUP] = "sched:sched_wakeup",
		[TC_SCHED_WAKEUP_NEW] = "sched:sched_wakeup_new",
	};
	struct tc_sched_format format = { TC_SCHED_WAKEUP_NEW,
					  .flags = tc_type_field(type, "common_flags") };

	while (format.kind && strcmp(type->name, names[format.kind]) != 0)
		format.kind--;
	if (format.kind == TC_SCHED_SWITCH) {
		format.prev = task_fields(type, "prev_");
		format.next = task_fields(type, "next_");
		format.state = tc_type_field(type, "prev_state");
		format.kind = format.prev.tid && format.next.tid && format.state ? format.kind : 0;
	} else if (format.kind == TC_SCHED_SWITCH_RECORD) {
		format.out = tc_type_field(type, "out");
		format.preempt = tc_type_field(type, "preempt");
		format.kind = format.out && format.preempt ? format.kind : 0;
	} else if (format.kind) {
		format.next = task_fields(type, "");
		format.target_cpu = tc_type_field(type, "target_cpu");
		format.kind = format.next.tid ? format.kind : 0;
	}
	return format;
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
	return strncmp(type->name, "sched:", strlen("sched:")) == 0 &&
	       strcmp(field->c_type, "pid_t") == 0;
}
