#include "record/check.h"

#include "base/number.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define INTERVAL_NS TC_NS_PER_SECOND

static struct tc_error *start(struct tc_check *check)
{
	const char *const argv[] = { "sh", "-c", check->command, NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, check->mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	const int failure = posix_spawnp(&check->running, *argv, &files, &attributes,
					 (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	check->started_ns = tc_clock_ns(CLOCK_MONOTONIC);
	return failure ? tc_fail("the check could not start: %s", strerror(failure)) : NULL;
}

struct tc_error *tc_check_poll(struct tc_check *check)
{
	const uint64_t passed_ns = tc_clock_ns(CLOCK_MONOTONIC) - check->started_ns;
	int status = 0;

	if (!check->running)
		return check->command && passed_ns >= INTERVAL_NS ? start(check) : NULL;
	if (!waitpid(check->running, &status, WNOHANG))
		return passed_ns < check->patience_ns
			       ? NULL
			       : tc_fail("the check did not end within %.1f s",
					 (double)check->patience_ns / TC_NS_PER_SECOND);
	check->running = 0;
	if (WIFSIGNALED(status))
		return tc_fail("the check ended by a signal: %s", strsignal(WTERMSIG(status)));
	return status ? tc_fail("the check failed with status %d", WEXITSTATUS(status)) : NULL;
}

void tc_check_stop(struct tc_check *check)
{
	/* It may be stuck in the very hang that it found, so nobody waits for it. */
	if (check->running)
		kill(-check->running, SIGKILL);
	*check = (struct tc_check){ 0 };
}
