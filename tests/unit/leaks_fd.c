/* The descriptor adapter, on raw system calls of x86-64 and on the events of single calls. */
#define TC_SUITE "leaks_fd"
#include "support/events.h"
#include "support/plot.h"
#include "support/suite.h"

enum {
	CLOSE = 3,
	PIPE = 22,
	DUP = 32,
	DUP2 = 33,
	RECVMSG = 47,
	FCNTL = 72,
	OPENAT = 257,
	CLOSE_RANGE = 436,
	OPENAT2 = 437,
	IO_URING_SETUP = 425,
	OPEN_TREE_ATTR = 467
};
enum {
	NO_ENTRY = -2,
	BAD_DESCRIPTOR = -9,
	CLOEXEC = 02000000
};

static const char *const raw[] = { RAW_SYSCALLS, NULL };

#define LEFT(plot, expected)                                                                       \
	assert_answer(tc_plot_path(plot), "pair --list --table fd-list", "key call", expected)

static void opens(struct tc_plot *plot, int64_t result, int64_t flags)
{
	CALLS(plot, result, OPENAT, -100, 0x7000, flags);
}

TEST(failed_calls_open_and_close_nothing)
{
	PLOT(plot, NULL, raw);
	opens(&plot, NO_ENTRY, 0);
	opens(&plot, 0, 0);
	CALLS(&plot, BAD_DESCRIPTOR, CLOSE, 77);
	CALLS(&plot, BAD_DESCRIPTOR, CLOSE, -1);
	CALLS(&plot, BAD_DESCRIPTOR, DUP2, 77, 0);
	LEFT(&plot, "0 openat");
	assert_answer(tc_plot_path(&plot), "pair --table fd", PAIR_FACTS, "; 1 0 0 0");
}

TEST(dup2_closes_its_target_unless_that_is_its_source)
{
	PLOT(plot, NULL, raw);
	opens(&plot, 3, 0);
	opens(&plot, 4, 0);
	CALLS(&plot, 4, DUP2, 3, 4);
	CALLS(&plot, 3, DUP2, 3, 3);
	CALLS(&plot, 5, DUP, 3);
	LEFT(&plot, "3 openat, 4 dup2, 5 dup");
	assert_answer(tc_plot_path(&plot), "pair --table fd", PAIR_FACTS, "; 4 1 0 0");
}

TEST(fcntl_opens_only_when_it_duplicates)
{
	PLOT(plot, NULL, raw);
	CALLS(&plot, 10, FCNTL, 0, 0, 10);
	CALLS(&plot, 11, FCNTL, 0, 1030, 10);
	CALLS(&plot, 2, FCNTL, 0, 3);
	LEFT(&plot, "10 fcntl, 11 fcntl");
}

TEST(close_range_and_exec_close_without_naming_each)
{
	PLOT(plot, NULL, raw);
	for (int fd = 3; fd < 9; fd++)
		opens(&plot, fd, fd == 3 || fd == 4 ? CLOEXEC : 0);
	CALLS(&plot, 9, OPENAT2, -100);
	CALLS(&plot, 0, FCNTL, 4, 2, 0);
	CALLS(&plot, 0, CLOSE_RANGE, 6, 6, 0);
	CALLS(&plot, 0, CLOSE_RANGE, 7, 7, 4);
	CALLS(&plot, 0, FCNTL, 8, 2, 1);
	tc_recorder_comm(plot.recorder, tc_plot_next(&plot), "next", true);
	opens(&plot, 3, 0);
	LEFT(&plot, "4 openat, 5 openat, 3 openat");
	assert_answer(tc_plot_path(&plot), "pair --table fd", "; paired cancelled replaced",
		      "; 4 1 0");
}

TEST(a_number_reused_before_close_returns_stays_open)
{
	PLOT(plot, NULL, raw);
	opens(&plot, 3, 0);
	HAPPENS(&plot, 0, CLOSE, 3);
	plot.tid = 101;
	CALLS(&plot, 3, DUP, 0);
	plot.tid = PLOT_PID;
	HAPPENS(&plot, 1, CLOSE, 0);
	tc_plot_fork(&plot, 200);
	CALLS(&plot, 0, CLOSE, 3);
	LEFT(&plot, "3 dup");
	assert_answer(tc_plot_path(&plot), "pair --table fd", PAIR_FACTS, "; 2 1 0 1");
}

TEST(a_second_close_is_double_only_if_the_kernel_refuses_it)
{
	PLOT(plot, NULL, raw);
	opens(&plot, 3, 0);
	opens(&plot, 4, 0);
	CALLS(&plot, 0, CLOSE, 3);
	CALLS(&plot, 0, PIPE, 0x7000);
	CALLS(&plot, 8, RECVMSG, 0);
	CALLS(&plot, 0, CLOSE, 3);
	CALLS(&plot, 0, CLOSE, 4);
	CALLS(&plot, BAD_DESCRIPTOR, CLOSE, 4);
	assert_answer(tc_plot_path(&plot), "pair --table fd-double-frees", "key", "4");
	assert_noted(tc_plot_path(&plot), "pair", "do not show: pipe (1).");
	assert_noted(tc_plot_path(&plot), "pair", "do not show: recvmsg (1)\n");
}

TEST(single_calls_need_only_exits_and_carry_paths)
{
	enum {
		ENTER_OPEN,
		EXIT_OPEN,
		EXIT_SOCKET,
		ENTER_CLOSE
	};
	static const char *const named[] = {
		"syscalls:sys_enter_openat",
		"int __syscall_nr; long dfd; long name; long flags; __data_loc char[] path",
		"syscalls:sys_exit_openat",
		"int __syscall_nr; long ret",
		"syscalls:sys_exit_socket",
		"int __syscall_nr; long ret",
		"syscalls:sys_enter_close",
		"int __syscall_nr; unsigned long fd",
		NULL,
	};

	PLOT(plot, NULL, named);
	tc_plot_sample(&plot, (struct tc_recorder_sample){ ENTER_OPEN, .values = { OPENAT },
							   .texts = { "/var/log/app" } });
	HAPPENS(&plot, EXIT_OPEN, OPENAT, 3);
	HAPPENS(&plot, EXIT_SOCKET, 41, 4);
	HAPPENS(&plot, EXIT_SOCKET, 41, 5);
	HAPPENS(&plot, ENTER_CLOSE, CLOSE, 4);
	assert_answer(tc_plot_path(&plot), "pair --list --table fd-list", "key call path",
		      "3 openat /var/log/app, 5 socket ");
}

TEST(a_call_recorded_both_ways_counts_once)
{
	static const char *const both[] = {
		RAW_SYSCALLS,
		"syscalls:sys_exit_dup",
		"int __syscall_nr; long ret",
		NULL,
	};

	PLOT(plot, NULL, both);
	CALLS(&plot, 3, DUP, 0);
	HAPPENS(&plot, 2, DUP, 3);
	assert_answer(tc_plot_path(&plot), "pair --table fd", PAIR_FACTS, "; 1 0 0 0");
}

TEST(a_leak_through_all_the_work_of_a_short_program_is_growing)
{
	PLOT(plot, NULL, raw);
	for (int i = 0; i < 20; i++)
		opens(&plot, 3 + i, 0);
	plot.now_ns += 200 * (uint64_t)PLOT_STEP_NS;
	CALLS(&plot, 0, CLOSE, 0);
	tc_recorder_exit(plot.recorder, tc_plot_next(&plot));
	assert_answer(tc_plot_path(&plot), "pair --table fd", "verdict count at_exit",
		      "growing 20 20");
}

TEST(open_tree_attr_opens)
{
	PLOT(plot, NULL, raw);
	CALLS(&plot, 3, OPEN_TREE_ATTR, -100, 0x7000, 0);
	CALLS(&plot, 4, OPEN_TREE_ATTR, -100, 0x7000, CLOEXEC);
	tc_recorder_comm(plot.recorder, tc_plot_next(&plot), "next", true);
	LEFT(&plot, "3 open_tree_attr");
}

static const struct {
	const char *arch;
	int64_t o_cloexec, fioclex, fionclex;
} abis[] = {
	{ "x86_64", CLOEXEC, 0x5451, 0x5450 },	   { "ppc64le", CLOEXEC, 0x20006601, 0x20006602 },
	{ "mips64", CLOEXEC, 0x6601, 0x6602 },	   { "sparc64", 0x400000, 0x20006601, 0x20006602 },
	{ "parisc64", 010000000, 0x5451, 0x5450 },
};

TEST_LOOP(close_on_exec_has_the_numbers_of_the_architecture, TC_COUNT_OF(abis))
{
	static const char *const named[] = {
		"syscalls:sys_enter_open",
		"int __syscall_nr; long name; long flags",
		"syscalls:sys_exit_open",
		"int __syscall_nr; long ret",
		"syscalls:sys_enter_ioctl",
		"int __syscall_nr; long fd; long cmd",
		"syscalls:sys_exit_ioctl",
		"int __syscall_nr; long ret",
		"syscalls:sys_enter_close",
		"int __syscall_nr; long fd",
		NULL,
	};

	PLOT(plot, &(struct tc_recorder_options){ .arch = abis[_i].arch }, named);
	for (int fd = 3; fd < 7; fd++)
		CALLS(&plot, fd, 0, 0x7000, fd < 5 ? abis[_i].o_cloexec : 0);
	for (int fd = 4; fd < 6; fd++) {
		HAPPENS(&plot, 2, 0, fd, fd == 4 ? abis[_i].fionclex : abis[_i].fioclex);
		HAPPENS(&plot, 3, 0, 0);
	}
	tc_recorder_comm(plot.recorder, tc_plot_next(&plot), "next", true);
	LEFT(&plot, "4 open, 6 open");
}

TEST(only_a_process_with_a_ring_may_have_closed_what_it_seems_to_leak)
{
	PLOT(plot, NULL, raw);
	for (int i = 0; i < 80; i++) {
		plot.pid = plot.tid = 100 + i % 2;
		opens(&plot, 4 + i, 0);
	}
	CALLS(&plot, 3, IO_URING_SETUP, 8);
	CALLS(&plot, 0, CLOSE, 3);
	plot.pid = plot.tid = 100;
	CALLS(&plot, -1, IO_URING_SETUP, 8);
	assert_answer(tc_plot_path(&plot), "pair --by pid --table fd", "pid verdict uncertain",
		      "100 growing 0, 101 may be growing 40");
	assert_noted(tc_plot_path(&plot), "pair", "io_uring can close");
}
