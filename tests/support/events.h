/* Events that several tests declare, as the kernel lays them out. */
#ifndef TC_TESTS_EVENTS_H
#define TC_TESTS_EVENTS_H

#define SCHED_SWITCH_FIELDS                                                                        \
	"char prev_comm[16]; pid_t prev_pid; int prev_prio; long prev_state; "                     \
	"char next_comm[16]; pid_t next_pid; int next_prio"

#define SYS_ENTER_FIELDS "long id; unsigned long args[6]"
#define SYS_EXIT_FIELDS "long id; long ret"
/* Names and fields, for a list of tracepoints: the entry, and then the exit. */
#define RAW_SYSCALLS                                                                               \
	"raw_syscalls:sys_enter", SYS_ENTER_FIELDS, "raw_syscalls:sys_exit", SYS_EXIT_FIELDS

/* The fields that come before a probe's own. */
#define PROBE_ENTRY "unsigned long __probe_ip"
#define PROBE_RETURN "unsigned long __probe_func; unsigned long __probe_ret_ip"
#define MALLOC_AND_FREE_PROBES                                                                     \
	"probe_libc:malloc", PROBE_ENTRY "; u64 size", "probe_libc:malloc__return",                \
		PROBE_RETURN "; u64 ptr", "probe_libc:free", PROBE_ENTRY "; u64 ptr"

#endif
