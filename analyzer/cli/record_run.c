/* Runs perf to its end, whatever signals come, so that the probes always go again. */
#include "base/shell.h"
#include "cli/output.h"
#include "cli/record.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define KALLSYMS "/proc/kallsyms"

static void block_signals(sigset_t *blocked, sigset_t *before)
{
	static const int signals[] = {
		SIGINT, SIGTERM, SIGQUIT, SIGPIPE, SIGUSR1, SIGUSR2, SIGCHLD
	};
	struct sigaction hangup;

	sigemptyset(blocked);
	for (size_t i = 0; i < TC_COUNT_OF(signals); i++)
		sigaddset(blocked, signals[i]);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(blocked, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, blocked, before);
}

static struct tc_error *start_perf(const char *const *argv, const sigset_t *mask, pid_t *perf)
{
	posix_spawnattr_t attributes;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	int failure = posix_spawnp(perf, argv[0], NULL, &attributes, (char *const *)argv, environ);

	posix_spawnattr_destroy(&attributes);
	if (failure)
		return tc_fail("cannot run perf: %s\nInstall linux-perf (Debian) or perf (Fedora).",
			       strerror(failure));
	return NULL;
}

static struct tc_error *wait_for_perf(pid_t perf, const sigset_t *blocked)
{
	int status = 0;

	while (!waitpid(perf, &status, WNOHANG)) {
		int received = sigwaitinfo(blocked, NULL);

		/* perf finishes its file on SIGINT and SIGTERM, and starts a new one on SIGUSR2. */
		if (received == SIGINT || received == SIGUSR2)
			kill(perf, received);
		else if (received == SIGTERM || received == SIGHUP || received == SIGQUIT)
			kill(perf, SIGTERM);
	}
	if (WIFEXITED(status) && WEXITSTATUS(status))
		return tc_fail("perf record ended with status %d", WEXITSTATUS(status));
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGTERM)
		return tc_fail("perf record ended by a signal: %s", strsignal(WTERMSIG(status)));
	return NULL;
}

/* Returns whether any symbol had an address; the kernel shows zeros to those it hides them from. */
static bool copy_symbols(FILE *to)
{
	FILE *from = fopen(KALLSYMS, "re");
	TC_FREED char *line = NULL;
	size_t capacity = 0;
	bool has_address = false;

	if (!from)
		return false;
	while (getline(&line, &capacity, from) > 0) {
		has_address = has_address || strtoull(line, NULL, 16);
		fputs(line, to);
	}
	fclose(from);
	return has_address;
}

/* The addresses are as secret as the recording's own, so the file gets its owner and mode. */
static struct tc_error *save_symbols(const char *path, const struct stat *recording)
{
	TC_FREED char *draft = tc_format("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		return tc_fail("%s: %s", path, strerror(errno));
	bool has_address = copy_symbols(file);
	bool written = !fflush(file) && !ferror(file) &&
		       !fchown(fd, recording->st_uid, recording->st_gid) &&
		       !fchmod(fd, recording->st_mode & 0666);

	if (!fclose(file) && written && has_address && !rename(draft, path))
		return NULL;
	struct tc_error *err = has_address ? tc_fail("%s: %s", path, strerror(errno))
					   : tc_fail(KALLSYMS " shows this user no addresses");

	unlink(draft);
	return err;
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static void keep_symbols_beside(const char *output, const struct stat *recording)
{
	TC_FREED char *path = tc_format("%s.kallsyms", output);
	TC_AUTO(tc_error) struct tc_error *err = save_symbols(path, recording);

	if (!err)
		return;
	/* An earlier recording's symbols would give this one wrong names. */
	unlink(path);
	err = tc_error_context(err, "the kernel's symbols were not kept");
	tc_print_message(tc_error_message(err));
}

/* With --switch-output and --timestamp-filename, perf adds the time to each part's name. */
static bool find_newest_part(const char *output, struct stat *part)
{
	TC_FREED char *pattern = NULL;
	glob_t parts = { 0 };

	for (const char *letter = output; *letter; letter++)
		tc_append(&pattern, "%s%c", *letter == '/' ? "" : "\\", *letter);
	tc_append(&pattern, ".2??????????????[0-9]");
	bool found =
		!glob(pattern, 0, NULL, &parts) && !stat(parts.gl_pathv[parts.gl_pathc - 1], part);

	globfree(&parts);
	return found;
}

/* The file or folder that perf writes to, or what it has become. */
static bool find_recording(const char *output, struct stat *recording)
{
	return !stat(output, recording) || find_newest_part(output, recording);
}

static void keep_symbols(const char *output, const struct stat *earlier)
{
	TC_FREED char *old = tc_format("%s.old", output);
	struct stat found;

	/* perf moves an earlier recording aside, and its symbols go with it. */
	if (!stat(old, &found) && is_same_version(&found, earlier)) {
		TC_FREED char *from = tc_format("%s.kallsyms", output);
		TC_FREED char *to = tc_format("%s.kallsyms", old);

		unlink(to);
		rename(from, to);
	}
	if (find_recording(output, &found) && !is_same_version(&found, earlier) &&
	    (S_ISDIR(found.st_mode) || (S_ISREG(found.st_mode) && found.st_size)))
		keep_symbols_beside(output, &found);
}

static struct tc_error *record(const struct tc_record_run *run, const sigset_t *blocked,
			       const sigset_t *before)
{
	struct stat earlier = { 0 };
	pid_t perf;

	find_recording(run->output, &earlier);
	TC_TRY(tc_probes_place(run->probes));
	TC_TRY(start_perf(run->argv, before, &perf));
	if (run->fifo) {
		TC_FREED char *hint =
			tc_format("paused; write \"enable\" or \"disable\" to %s", run->fifo);

		tc_print_message(hint);
	}
	struct tc_error *err = wait_for_perf(perf, blocked);

	/* A command that fails leaves a recording too. */
	if (strcmp(run->output, "-") != 0)
		keep_symbols(run->output, &earlier);
	return err;
}

struct tc_error *tc_record_execute(const struct tc_record_run *run)
{
	sigset_t blocked, before;

	block_signals(&blocked, &before);
	if (run->fifo && mkfifo(run->fifo, 0600))
		return tc_fail("cannot make the control pipe %s: %s", run->fifo, strerror(errno));
	struct tc_error *err = record(run, &blocked, &before);
	TC_AUTO(tc_error) struct tc_error *leftover = tc_probes_remove(run->probes);

	if (run->fifo)
		unlink(run->fifo);
	if (err && leftover)
		return tc_error_append(err, "\n%s", tc_error_message(leftover));
	return err ? err : TC_TAKE(leftover);
}

static void print_command(const char *const *words, const char *append_to)
{
	TC_FREED char *command = NULL;

	for (; *words; words++)
		tc_append_word(&command, *words);
	if (append_to) {
		tc_append(&command, " >>");
		tc_append_word(&command, append_to);
	}
	puts(command);
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

void tc_record_print(const struct tc_record_run *run)
{
	const struct tc_probes *probes = run->probes;
	TC_FREED char *symbols = tc_format("%s.kallsyms", run->output);

	if (run->fifo)
		print_command(WORDS("mkfifo", "-m", "600", run->fifo), NULL);
	tc_vec_for(probe, &probes->list)
		print_command(WORDS("echo", tc_probe_definition(probes, probe)),
			      tc_probe_control_file(probes, probe));
	print_command(run->argv, NULL);
	if (strcmp(run->output, "-") != 0)
		print_command(WORDS("install", "-m", "600", KALLSYMS, symbols), NULL);
	tc_vec_for(probe, &probes->list)
		if (tc_probe_is_first(probes, probe))
			print_command(WORDS("echo", tc_probe_removal(probes, probe)),
				      tc_probe_control_file(probes, probe));
	if (run->fifo)
		print_command(WORDS("rm", run->fifo), NULL);
}
