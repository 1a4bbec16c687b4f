/* Events that several tests declare, as the kernel lays them out. */
#ifndef TC_TESTS_EVENTS_H
#define TC_TESTS_EVENTS_H

/* Names and fields, for a list of tracepoints: the entry, and then the exit. */
#define RAW_SYSCALLS                                                                               \
	"raw_syscalls:sys_enter", "long id; unsigned long args[6]", "raw_syscalls:sys_exit",       \
		"long id; long ret"

/* The fields that come before a probe's own. */
#define PROBE_ENTRY "unsigned long __probe_ip"
#define PROBE_RETURN "unsigned long __probe_func; unsigned long __probe_ret_ip"

#endif
