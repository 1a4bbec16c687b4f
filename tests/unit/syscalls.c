#define TC_SUITE "syscalls"
#include "support/answers.h"

enum {
	ENTER,
	EXIT
};
/* As x86-64 numbers them. */
enum {
	READ = 0,
	RT_SIGRETURN = 15,
	CLONE = 56,
	EXECVE = 59,
	EXIT_GROUP = 231
};

static struct tc_writer *raw_writer(const char *arch)
{
	struct tc_writer *writer = tc_writer_create(&(struct tc_writer_options){ .arch = arch });

	tc_writer_tracepoint(writer, "raw_syscalls:sys_enter", "long id; unsigned long args[6]");
	tc_writer_tracepoint(writer, "raw_syscalls:sys_exit", "long id; long ret");
	return writer;
}

#define RAW_WRITER(name, arch) TC_AUTO(tc_writer) struct tc_writer *name = raw_writer(arch)

static void call(struct tc_writer *writer, uint64_t time_ns, int64_t id, int64_t ret)
{
	HIT(writer, ENTER, time_ns, 1, id);
	HIT(writer, EXIT, time_ns + 10, 1, id, ret);
}

TEST(errors_are_minus_4095_to_minus_1_without_the_restart_codes)
{
	static const int64_t values[] = { 0, -1, -11, -11, -512, -516, -524, -4095, -4096 };
	RAW_WRITER(w, NULL);

	for (size_t i = 0; i < TC_COUNT_OF(values); i++)
		call(w, 100 * (i + 1), READ, values[i]);
	const char *path = tc_writer_finish(w);

	assert_answer(path, "syscalls", "syscall count errors restarts total_ns", "read 9 5 2 90");
	assert_answer(path, "syscalls --table syscalls-errors", "errno errors",
		      "4095 1, EAGAIN 2, ENOTSUPP 1, EPERM 1");
}

static const char *const architectures[][2] = {
	{ "x86_64", "uname ENOENT, uname ETIMEDOUT" },
	{ "aarch64", "read ENOENT, read ETIMEDOUT" },
	{ "s390x", "dup2 ENOENT, dup2 ETIMEDOUT" },
	{ "sparc64", "63 110, 63 ENOENT" },
};

TEST_LOOP(names_are_the_recorded_architectures, TC_COUNT_OF(architectures))
{
	RAW_WRITER(w, architectures[_i][0]);

	call(w, 100, 63, -2);
	call(w, 200, 63, -110);
	assert_answer(tc_writer_finish(w), "syscalls --table syscalls-errors", "syscall errno",
		      architectures[_i][1]);
}

TEST(sigreturn_exits_with_another_id_and_any_value)
{
	RAW_WRITER(w, NULL);

	HIT(w, ENTER, 100, 1, RT_SIGRETURN);
	HIT(w, EXIT, 103, 1, -1, -4);
	assert_answer(tc_writer_finish(w), "syscalls", "syscall count errors", "rt_sigreturn 1 0");
}

TEST(exit_is_not_blocked_even_with_no_record_of_the_tasks_end)
{
	RAW_WRITER(w, NULL);

	HIT(w, ENTER, 100, 2, EXIT_GROUP);
	HIT(w, ENTER, 700, 3, READ);
	call(w, 990, READ, 0);
	const char *path = tc_writer_finish(w);

	assert_answer(path, "syscalls", "syscall count ; open_at_exit open_at_end oldest_open_ns",
		      "read 1 ; 1 1 300");
	assert_answer(path, "syscalls --table syscalls-blocked", "syscall tid start_ns blocked_ns",
		      "read 3 700 300");
}

TEST(a_child_returns_without_entering)
{
	RAW_WRITER(w, NULL);

	HIT(w, ENTER, 100, 1, CLONE);
	tc_writer_fork(w, TC_AT(105, 0, 2, 2), 1, 1);
	HIT(w, EXIT, 110, 2, CLONE, 0);
	HIT(w, EXIT, 120, 1, CLONE, 2);
	/* Refused by seccomp. */
	HIT(w, EXIT, 130, 2, EXECVE, -1);
	assert_answer(tc_writer_finish(w), "syscalls --by tid",
		      "tid syscall total_ns ; orphan_ends new_tasks", "1 clone 20 ; 2 1");
}
