/* The recorded machine as it was at the current event: tasks, mappings, stacks and symbols. */
#ifndef TRACECAT_MACHINE_H
#define TRACECAT_MACHINE_H

#include <tracecat/event.h>

struct tc_machine;

/* One thread, process or program image. An id that the kernel reuses gets a new life. */
struct tc_life {
	uint32_t serial; /* dense, from 1, over all three sorts */
	int32_t id;	 /* the tid or pid */
	uint64_t end_ns; /* when it exited or was replaced; 0 while it lasts */
	bool replaced;	 /* an image that ended in an exec */
	bool unfollowed; /* it lives on, but a setuid exec ended its recording */
};

/* Lives as long as the machine, and changes as the recording goes on. */
struct tc_task {
	struct tc_life life;
	const struct tc_life *process; /* survives exec; the task's own where no pid is known */
	const struct tc_life *image;   /* the address space: ends at exec and at the last exit */
	const char *comm;	       /* from the pool; ":TID" if the task was never named */
	const char *cgroup; /* its path, from the pool; "" if unknown, or if nothing asked for it */
};

/* Never NULL: a task is made when first heard of. Tid 0 is the idle task of `cpu`. */
TC_EXPORT const struct tc_task *tc_machine_task(struct tc_machine *machine, int32_t tid,
						int32_t cpu);
/* The task that the event fired in. */
TC_EXPORT const struct tc_task *tc_machine_task_of(struct tc_machine *machine,
						   const struct tc_event *event);

/* How many images have ended so far, by exec or exit. */
TC_EXPORT uint32_t tc_machine_ended_images(const struct tc_machine *machine);

/* The latest end among the gaps that began before `now_ns`, which must never go back. */
TC_EXPORT uint64_t tc_machine_lost_until_ns(struct tc_machine *machine, uint64_t now_ns);

/* The event's named stack. Needs its detail. Never NULL; has no frames if there is no address. */
TC_EXPORT const struct tc_stack *tc_machine_stack(struct tc_machine *machine,
						  const struct tc_event *event);

#define TC_UNKNOWN_CODE "[unknown]"

/* What a frame of the stack "_code" stands for. Texts are from the pool. */
struct tc_code {
	const char *frame;    /* as in "_stack", but stripped code is named as its function */
	const char *function; /* with no line; "dso+0xSTART" if stripped; or TC_UNKNOWN_CODE */
	const char
		*dso; /* "libc.so.6", "[kernel]", "[ext4]", "[bpf]", "[jit]" or TC_UNKNOWN_CODE */
};

/* Any other frame is its own function, in an unknown file. NULL is unknown altogether. */
TC_EXPORT struct tc_code tc_machine_code(struct tc_machine *machine, const char *frame);
/* A C++ or Rust symbol as stacks show it. From the pool. */
TC_EXPORT const char *tc_machine_demangle(struct tc_machine *machine, const char *symbol);

enum tc_address_use {
	TC_ADDRESS_CODE,
	TC_ADDRESS_RETURN, /* names the call before it */
	TC_ADDRESS_DATA,
};

/*
 * Names an address of the kernel, or of the event's task: the function that is not inlined, or
 * the variable; else "dso+0xOFFSET" or "0xADDRESS". From the pool.
 */
TC_EXPORT const char *tc_machine_symbol(struct tc_machine *machine, const struct tc_event *event,
					uint64_t address, enum tc_address_use use);

/*
 * Frame pointers skip the function that called the C library. Gives its frame, from the pool, if
 * the event's stack lacks it and its own caller's code shows which it is. Otherwise NULL.
 */
TC_EXPORT const char *tc_machine_skipped_frame(struct tc_machine *machine,
					       const struct tc_event *event);

/* The name of a system call of the recorded architecture, or its number as text. From the pool. */
TC_EXPORT const char *tc_machine_syscall(struct tc_machine *machine, const struct tc_event *event,
					 int64_t number);

#endif
