#define TC_SUITE "syscalls"
#include "support/answers.h"
#include "support/events.h"
#include "support/recorder.h"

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

static struct tc_recorder *raw_recorder(const char *arch)
{
	struct tc_recorder *recorder =
		tc_recorder_create(&(struct tc_recorder_options){ .arch = arch });

	tc_recorder_tracepoints(recorder, (const char *[]){ RAW_SYSCALLS, NULL });
	return recorder;
}

#define RAW_RECORDER(name, arch) TC_AUTO(tc_recorder) struct tc_recorder *name = raw_recorder(arch)

static void call(struct tc_recorder *recorder, uint64_t time_ns, int64_t id, int64_t ret)
{
	HIT(recorder, ENTER, time_ns, 1, id);
	HIT(recorder, EXIT, time_ns + 10, 1, id, ret);
}

TEST(errors_are_minus_4095_to_minus_1_without_the_restart_codes)
{
	static const int64_t values[] = { 0, -1, -11, -11, -512, -516, -524, -4095, -4096 };
	RAW_RECORDER(rec, NULL);

	for (size_t i = 0; i < TC_COUNT_OF(values); i++)
		call(rec, 100 * (i + 1), READ, values[i]);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "syscalls", "syscall count errors restarts total_ns", "read 9 5 2 90");
	assert_sorted_answer(path, "syscalls --table syscalls-errors", "errno errors",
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
	RAW_RECORDER(rec, architectures[_i][0]);

	call(rec, 100, 63, -2);
	call(rec, 200, 63, -110);
	assert_sorted_answer(tc_recorder_finish(rec), "syscalls --table syscalls-errors",
			     "syscall errno", architectures[_i][1]);
}

TEST(sigreturn_exits_with_another_id_and_any_value)
{
	RAW_RECORDER(rec, NULL);

	HIT(rec, ENTER, 100, 1, RT_SIGRETURN);
	HIT(rec, EXIT, 103, 1, -1, -4);
	assert_answer(tc_recorder_finish(rec), "syscalls", "syscall count errors",
		      "rt_sigreturn 1 0");
}

TEST(exit_is_not_blocked_even_with_no_record_of_the_tasks_end)
{
	RAW_RECORDER(rec, NULL);

	HIT(rec, ENTER, 100, 2, EXIT_GROUP);
	HIT(rec, ENTER, 700, 3, READ);
	call(rec, 990, READ, 0);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "syscalls", "syscall count ; open_at_exit open_at_end oldest_open_ns",
		      "read 1 ; 1 1 300");
	assert_answer(path, "syscalls --table syscalls-blocked", "syscall tid start_ns blocked_ns",
		      "read 3 700 300");
}

TEST(a_child_returns_without_entering)
{
	RAW_RECORDER(rec, NULL);

	HIT(rec, ENTER, 100, 1, CLONE);
	tc_recorder_fork(rec, TC_AT(105, 0, 2, 2), 1, 1);
	HIT(rec, EXIT, 110, 2, CLONE, 0);
	HIT(rec, EXIT, 120, 1, CLONE, 2);
	/* Refused by seccomp. */
	HIT(rec, EXIT, 130, 2, EXECVE, -1);
	assert_answer(tc_recorder_finish(rec), "syscalls --by tid",
		      "tid syscall total_ns ; orphan_ends new_tasks", "1 clone 20 ; 2 1");
}

TEST(calls_and_errors_count_across_a_loss_but_are_not_timed)
{
	RAW_RECORDER(rec, NULL);

	call(rec, 100, READ, 0);
	HIT(rec, ENTER, 200, 1, READ);
	HIT(rec, ENTER, 210, 2, EXECVE);
	tc_recorder_lost(rec, 300, 0, 1);
	HIT(rec, EXIT, 400, 1, READ, -5);
	HIT(rec, EXIT, 410, 2, EXECVE, -2);
	HIT(rec, EXIT, 420, 3, READ, -5);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "syscalls", "syscall count errors untimed max_ns ; stray_errors",
		      "read 2 1 1 10, execve 1 1 1 0 ; 1");
	assert_sorted_answer(path, "syscalls --table syscalls-errors", "syscall errno errors",
			     "execve ENOENT 1, read EIO 1");
}

TEST(another_calls_error_is_not_charged_across_a_loss)
{
	RAW_RECORDER(rec, NULL);

	HIT(rec, ENTER, 200, 1, READ);
	tc_recorder_lost(rec, 300, 0, 2);
	HIT(rec, EXIT, 400, 1, EXECVE, -2);
	assert_answer(tc_recorder_finish(rec), "syscalls --table syscalls-errors", "errors", "");
}
