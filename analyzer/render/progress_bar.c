#include "render/progress_bar.h"

#include "base/number.h"
#include "render/screen.h"

#include <signal.h>
#include <unistd.h>

#define FIRST_DRAW_NS (TC_NS_PER_SECOND / 2)
#define REDRAW_NS (TC_NS_PER_SECOND / 10)
#define ERASE_LINE "\r\033[K"

static bool in_foreground(void)
{
	const pid_t group = tcgetpgrp(STDERR_FILENO);

	return group < 0 || group == getpgrp();
}

/* Until a pipe delivers, the line may hold the password prompt of the sudo or ssh that feeds it. */
static bool draw(const struct tc_progress *progress)
{
	static const char full[] = "########################";
	const int width = sizeof full - 1;
	const uint64_t total = progress->total_bytes, done = progress->done_bytes;
	const char *stage = progress->stage;
	const int percent = total ? (int)(100.0 * (double)TC_MIN(done, total) / (double)total) : 0;

	if (!stage || !(total || done) || !in_foreground())
		return false;
	if (total)
		fprintf(stderr, ERASE_LINE "%s [%-*.*s] %d%% ", stage, width, width * percent / 100,
			full, percent);
	else
		fprintf(stderr, ERASE_LINE "%s %.1f MiB ", stage, (double)done / (1 << 20));
	return true;
}

static bool stopped_within(struct tc_progress_bar *bar, uint64_t wait_ns)
{
	const uint64_t until_ns = tc_clock_ns(CLOCK_MONOTONIC) + wait_ns;
	const struct timespec until = { until_ns / TC_NS_PER_SECOND, until_ns % TC_NS_PER_SECOND };

	return sem_clockwait(&bar->stop, CLOCK_MONOTONIC, &until) == 0;
}

static void *watch(void *context)
{
	struct tc_progress_bar *bar = context;
	bool drawn = false;

	for (uint64_t wait_ns = FIRST_DRAW_NS; !stopped_within(bar, wait_ns); wait_ns = REDRAW_NS)
		drawn = draw(&bar->progress) || (drawn && in_foreground());
	if (drawn)
		fputs(ERASE_LINE, stderr);
	return NULL;
}

void tc_progress_bar_start(struct tc_progress_bar *bar)
{
	sigset_t all, before;

	if (!tc_takes_escapes(STDERR_FILENO))
		return;
	/* Ctrl-C is for the thread that reads a live pipe to hear. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	sem_init(&bar->stop, 0, 0);
	bar->running = pthread_create(&bar->thread, NULL, watch, bar) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void tc_progress_bar_stop(struct tc_progress_bar *bar)
{
	if (!bar->running)
		return;
	sem_post(&bar->stop);
	pthread_join(bar->thread, NULL);
	bar->running = false;
}
