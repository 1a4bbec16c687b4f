/*
 * Writes the scheduler's events by hand. Handlers and devices are named in the payload, where the
 * kernel has a number that its print format names.
 */
#ifndef TC_TESTS_KERNEL_H
#define TC_TESTS_KERNEL_H

#include "support/recorder.h"

/* As in prev_state. */
enum kernel_state {
	PREEMPTED = 0,
	ASLEEP = 1,
	IN_D_STATE = 2,
	STOPPED = 4,
	DEAD = 16,
};

/* The exit of each handler, and so on, is the event after its entry. */
enum kernel_event {
	SWITCH,
	WAKING,
	WAKEUP,
	WAKEUP_NEW,
	DEVICE_IRQ,
	SOFTIRQ = DEVICE_IRQ + 2,
	HRTIMER = SOFTIRQ + 2,
	DISK_ISSUE = HRTIMER + 2,
	DISK_COMPLETE,
	REQUEST,
	REPLY,
	KERNEL_EVENTS,
};

#define KERNEL_CPUS 8

struct kernel {
	struct tc_recorder *recorder;
	uint64_t now_ns; /* of the next events */
	struct kernel_cpu {
		int32_t tid;
		uint8_t flags;	  /* common_flags */
		uint64_t skew_ns; /* by which its clock is ahead */
		bool is_losing;	  /* its events are not written */
	} cpus[KERNEL_CPUS];
	const char *const *comms; /* by tid, for the payloads of switches; or NULL */
	int32_t nice_tid;	  /* the one task at the lowest priority */
};

/* Declares the events, each without these PERF_SAMPLE_* bits. */
struct kernel kernel_boot(struct tc_recorder *recorder, uint64_t without);
/* Fires in whatever is on that CPU. */
void kernel_fire(struct kernel *kernel, int32_t cpu, struct tc_recorder_sample sample);
void kernel_switch(struct kernel *kernel, int32_t cpu, enum kernel_state state, int32_t next);
/* Both sched_waking and sched_wakeup. */
void kernel_wake(struct kernel *kernel, int32_t cpu, int32_t tid, int32_t target_cpu);
void kernel_enter(struct kernel *kernel, int32_t cpu, enum kernel_event handler, const char *name);
void kernel_leave(struct kernel *kernel, int32_t cpu, enum kernel_event handler);

#define FIRE(kernel, cpu, ...) kernel_fire(kernel, cpu, (struct tc_recorder_sample){ __VA_ARGS__ })

#endif
