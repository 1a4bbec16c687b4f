#include "record/run.h"

#include "base/shell.h"
#include "record/pauses.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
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

static struct tc_error *wait_for_perf(pid_t perf, int signals, struct tc_relay *relay)
{
	int status = 0;

	while (!waitpid(perf, &status, WNOHANG)) {
		struct signalfd_siginfo info;

		tc_relay_until_readable(relay, signals);
		const int received =
			read(signals, &info, sizeof info) > 0 ? (int)info.ssi_signo : 0;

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

/* From malloc; NULL if no symbol has an address, as for those that the kernel hides them from. */
static char *read_symbols(void)
{
	FILE *file = fopen(KALLSYMS, "re");
	TC_FREED char *text = NULL;
	size_t capacity = 0;

	if (!file)
		return NULL;
	const bool got = getdelim(&text, &capacity, '\0', file) > 0;

	fclose(file);
	for (const char *line = got ? text : NULL; line; line = strchr(line + 1, '\n'))
		if (strtoull(line, NULL, 16))
			return TC_TAKE(text);
	return NULL;
}

/* The text is as secret as the recording, so the file gets its owner and mode. */
static struct tc_error *save(const char *path, const char *text, const struct stat *recording)
{
	TC_FREED char *draft = tc_format("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		return tc_fail("%s: %s", path, strerror(errno));
	bool written = fputs(text, file) >= 0 &&
		       !fchown(fd, recording->st_uid, recording->st_gid) &&
		       !fchmod(fd, recording->st_mode & 0666);

	if (!fclose(file) && written && !rename(draft, path))
		return NULL;
	struct tc_error *err = tc_fail("%s: %s", path, strerror(errno));

	unlink(draft);
	return err;
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* `text` may be NULL. What an earlier recording left would mislead, so it goes in any case. */
static void keep_beside(const struct tc_record_run *run, const char *suffix, const char *text,
			const struct stat *recording)
{
	TC_FREED char *path = tc_format("%s%s", run->output, suffix);

	unlink(path);
	TC_AUTO(tc_error) struct tc_error *err = text ? save(path, text, recording) : NULL;

	if (err) {
		err = tc_error_context(err, "not kept");
		run->tell(tc_error_message(err));
	}
}

static void move_beside(const char *from_output, const char *to_output, const char *suffix)
{
	TC_FREED char *from = tc_format("%s%s", from_output, suffix);
	TC_FREED char *to = tc_format("%s%s", to_output, suffix);

	unlink(to);
	rename(from, to);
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

/* `pauses` is NULL if there could be none. */
static void keep_files(const struct tc_record_run *run, const struct stat *earlier,
		       const char *pauses)
{
	const char *output = run->output;
	TC_FREED char *old = tc_format("%s.old", output);
	struct stat found;

	/* perf moves an earlier recording aside, and its files go with it. */
	if (!stat(old, &found) && is_same_version(&found, earlier)) {
		move_beside(output, old, ".kallsyms");
		move_beside(output, old, ".pauses");
	}
	if (!find_recording(output, &found) || is_same_version(&found, earlier) ||
	    !(S_ISDIR(found.st_mode) || (S_ISREG(found.st_mode) && found.st_size)))
		return;
	TC_FREED char *symbols = read_symbols();

	if (!symbols)
		run->tell("the kernel's symbols were not kept: " KALLSYMS
			  " shows this user no addresses");
	keep_beside(run, ".kallsyms", symbols, &found);
	keep_beside(run, ".pauses", pauses, &found);
}

static struct tc_error *record(const struct tc_record_run *run, const sigset_t *blocked,
			       const sigset_t *before)
{
	TC_DEFER(tc_close) const int signals = signalfd(-1, blocked, SFD_CLOEXEC);
	TC_DEFER(tc_relay_deinit) struct tc_relay relay = TC_RELAY_INIT;
	TC_FREED char *control = NULL;
	struct stat earlier = { 0 };
	pid_t perf;

	if (signals < 0)
		return tc_fail("cannot wait for signals: %s", strerror(errno));
	if (run->fifo) {
		TC_TRY(tc_relay_open(&relay, run->fifo));
		control = tc_format("--control=fd:%d,%d", relay.perf_end, relay.perf_end);
		run->argv[run->control_word] = control;
	}
	find_recording(run->output, &earlier);
	TC_TRY(tc_probes_place(run->probes, run->argv));
	TC_TRY(start_perf(run->argv, before, &perf));
	if (run->fifo) {
		TC_FREED char *hint =
			tc_format("paused; write \"enable\" or \"disable\" to %s", run->fifo);

		run->tell(hint);
	}
	struct tc_error *err = wait_for_perf(perf, signals, &relay);

	tc_relay_end_pause(&relay);
	/* A command that fails leaves a recording too. */
	if (strcmp(run->output, "-") != 0)
		keep_files(run, &earlier, relay.pauses);
	return err;
}

struct tc_error *tc_record_execute(const struct tc_record_run *run)
{
	sigset_t blocked, before;

	block_signals(&blocked, &before);
	struct tc_error *err = record(run, &blocked, &before);
	TC_AUTO(tc_error) struct tc_error *leftover = tc_probes_remove(run->probes);

	if (err && leftover)
		return tc_error_append(err, "\n%s", tc_error_message(leftover));
	if (err || leftover)
		return err ? err : TC_TAKE(leftover);
	return tc_probes_check_fired(run->probes, run->output);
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
		if (!tc_probe_is_further_place(probe))
			print_command(WORDS("echo", tc_probe_removal(probes, probe)),
				      tc_probe_control_file(probes, probe));
	if (run->fifo)
		print_command(WORDS("rm", run->fifo), NULL);
}
