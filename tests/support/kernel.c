#include "support/kernel.h"

#include "support/events.h"

#define IN_HARDIRQ 0x08
#define IN_SOFTIRQ 0x10
#define WAKE_FIELDS "char comm[16]; pid_t pid; int target_cpu"
#define DISK_FIELDS "char dev[8]; u64 sector; unsigned int nr_sector"

struct kernel kernel_boot(struct tc_recorder *recorder, uint64_t without)
{
	static const struct tc_recorder_event events[KERNEL_EVENTS] = {
		{ "sched:sched_switch", SCHED_SWITCH_FIELDS,
		  "\"prev_state=%s\", REC->prev_state ? __print_flags(REC->prev_state, \"|\", "
		  "{ 1, \"S\" }, { 2, \"D\" }, { 4, \"T\" }, { 16, \"X\" }) : \"R\"" },
		{ "sched:sched_waking", WAKE_FIELDS },
		{ "sched:sched_wakeup", WAKE_FIELDS },
		{ "sched:sched_wakeup_new", WAKE_FIELDS },
		{ "irq:irq_handler_entry", "char name[16]" },
		{ "irq:irq_handler_exit", "int ret" },
		{ "irq:softirq_entry", "char vec[16]" },
		{ "irq:softirq_exit", "char vec[16]" },
		{ "timer:hrtimer_expire_entry", "char function[32]; u64 hrtimer" },
		{ "timer:hrtimer_expire_exit", "u64 hrtimer" },
		{ "block:block_rq_issue", DISK_FIELDS },
		{ "block:block_rq_complete", DISK_FIELDS },
		{ "app:request", "long id" },
		{ "app:reply", "long id" },
	};

	for (size_t i = 0; i < KERNEL_EVENTS; i++) {
		struct tc_recorder_event event = events[i];

		event.without = without;
		tc_recorder_event(recorder, &event);
	}
	return (struct kernel){ recorder, .nice_tid = -1 };
}

void kernel_fire(struct kernel *kernel, int32_t cpu, struct tc_recorder_sample sample)
{
	sample.time_ns = kernel->now_ns + kernel->cpus[cpu].skew_ns;
	sample.cpu = cpu;
	sample.tid = kernel->cpus[cpu].tid;
	sample.common_flags = kernel->cpus[cpu].flags;
	if (!kernel->cpus[cpu].is_losing)
		tc_recorder_sample(kernel->recorder, &sample);
}

static int64_t priority_of(const struct kernel *kernel, int32_t tid)
{
	return tid == kernel->nice_tid ? 139 : 120;
}

static const char *comm_of(const struct kernel *kernel, int32_t tid)
{
	return kernel->comms ? kernel->comms[tid] : NULL;
}

void kernel_switch(struct kernel *kernel, int32_t cpu, enum kernel_state state, int32_t next)
{
	const int32_t prev = kernel->cpus[cpu].tid;

	FIRE(kernel, cpu, SWITCH, .texts = { comm_of(kernel, prev), comm_of(kernel, next) },
	     .values = { prev, priority_of(kernel, prev), state, next, priority_of(kernel, next) });
	kernel->cpus[cpu].tid = next;
}

void kernel_wake(struct kernel *kernel, int32_t cpu, int32_t tid, int32_t target_cpu)
{
	FIRE(kernel, cpu, WAKING, .values = { tid, target_cpu });
	FIRE(kernel, cpu, WAKEUP, .values = { tid, target_cpu });
}

static uint8_t flag_of(enum kernel_event handler)
{
	return handler == SOFTIRQ ? IN_SOFTIRQ : IN_HARDIRQ;
}

void kernel_enter(struct kernel *kernel, int32_t cpu, enum kernel_event handler, const char *name)
{
	kernel->cpus[cpu].flags |= flag_of(handler);
	FIRE(kernel, cpu, (int)handler, .texts = { name }, .values = { 1 });
}

void kernel_leave(struct kernel *kernel, int32_t cpu, enum kernel_event handler)
{
	FIRE(kernel, cpu, (int)handler + 1, .values = { 1 });
	kernel->cpus[cpu].flags &= (uint8_t)~flag_of(handler);
}
