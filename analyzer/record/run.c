#include "record/run.h"

#include "base/shell.h"
#include "record/beside.h"
#include "record/check.h"
#include "record/pauses.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_US 250000

static void block_signals(sigset_t *blocked, sigset_t *before)
{
	static const int signals[] = { SIGINT,	SIGTERM, SIGQUIT, SIGPIPE,
				       SIGUSR1, SIGUSR2, SIGCHLD, SIGALRM };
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

/* What goes on beside perf. */
struct watch {
	const struct tc_record_run *run;
	struct tc_keeper keeper;
	struct tc_check check;
	struct stat earlier; /* the recording that was there before */
	bool has_begun;
};

static void watch_deinit(struct watch *watch)
{
	tc_check_stop(&watch->check);
	tc_keeper_deinit(&watch->keeper);
}

/* Whether a flight recorder should now write what it holds. */
static bool look_around(struct watch *watch)
{
	const struct tc_record_run *run = watch->run;
	struct stat found;

	/* Until perf writes its header, a signal could end it with nothing to show. */
	if (!watch->has_begun &&
	    (watch->has_begun = tc_has_new_recording(run->output, &watch->earlier, &found)) &&
	    run->last_ns) {
		TC_FREED char *hint =
			tc_format("recording to memory; Ctrl-C or `kill -USR2 %d` writes %s",
				  getpid(), run->output);

		run->tell(hint);
	}
	TC_AUTO(tc_error)
	struct tc_error *failure = watch->has_begun ? tc_check_poll(&watch->check) : NULL;

	if (failure)
		run->tell(tc_error_message(failure));
	else if (strcmp(run->output, "-") != 0)
		tc_keeper_watch(&watch->keeper, watch->has_begun);
	return failure;
}

static struct tc_error *wait_for_perf(pid_t perf, int signals, struct tc_relay *relay,
				      struct watch *watch)
{
	const bool is_one_shot = watch->run->last_ns && !watch->run->rotates;
	int status = 0;

	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TICK_US }, { 0, TICK_US } }, NULL);
	while (!waitpid(perf, &status, WNOHANG)) {
		struct signalfd_siginfo info;

		tc_relay_until_readable(relay, signals);
		int received = read(signals, &info, sizeof info) > 0 ? (int)info.ssi_signo : 0;

		if ((received == SIGUSR2 && is_one_shot) ||
		    (received == SIGALRM && look_around(watch))) {
			tc_check_stop(&watch->check);
			received = SIGINT;
		}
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

static struct tc_error *record(const struct tc_record_run *run, const sigset_t *blocked,
			       const sigset_t *before)
{
	TC_DEFER(tc_close) const int signals = signalfd(-1, blocked, SFD_CLOEXEC);
	TC_DEFER(tc_relay_deinit) struct tc_relay relay = TC_RELAY_INIT;
	TC_FREED char *control = NULL;
	/* A check that hangs must not outlast what led up to it. */
	TC_DEFER(watch_deinit)
	struct watch watch = { run, .check = { run->check, before, run->last_ns / 2 } };
	pid_t perf;

	if (signals < 0)
		return tc_fail("cannot wait for signals: %s", strerror(errno));
	if (run->fifo) {
		TC_TRY(tc_relay_open(&relay, run->fifo));
		control = tc_format("--control=fd:%d,%d", relay.perf_end, relay.perf_end);
		run->argv[run->control_word] = control;
	}
	tc_find_recording(run->output, &watch.earlier);
	TC_TRY(tc_probes_place(run->probes, run->argv));
	tc_keeper_init(&watch.keeper, run->rotates ? 0 : run->last_ns, run->keeps_binaries);
	TC_TRY(start_perf(run->argv, before, &perf));
	if (run->fifo) {
		TC_FREED char *hint =
			tc_format("paused; write \"enable\" or \"disable\" to %s", run->fifo);

		run->tell(hint);
	}
	struct tc_error *err = wait_for_perf(perf, signals, &relay, &watch);

	tc_relay_end_pause(&relay);
	/* A command that fails leaves a recording too. */
	if (strcmp(run->output, "-") != 0) {
		tc_keeper_finish(&watch.keeper);
		tc_keep_beside(run, &watch.keeper, &watch.earlier, relay.pauses);
	}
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
		print_command(WORDS("install", "-m", "600", TC_KALLSYMS, symbols), NULL);
	tc_vec_for(probe, &probes->list)
		if (!tc_probe_is_further_place(probe))
			print_command(WORDS("echo", tc_probe_removal(probes, probe)),
				      tc_probe_control_file(probes, probe));
	if (run->fifo)
		print_command(WORDS("rm", run->fifo), NULL);
}
