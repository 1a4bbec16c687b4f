#include "cli/progress_bar.h"

#include "base/number.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#define FIRST_DRAW_NS (TC_NS_PER_SECOND / 2)
#define REDRAW_NS (TC_NS_PER_SECOND / 10)
#define ERASE_LINE "\r\033[K"

static void draw(const struct tc_progress *progress)
{
	static const char full[] = "########################";
	const int width = sizeof full - 1;
	const uint64_t total = progress->total_bytes, done = progress->done_bytes;
	const char *stage = progress->stage;
	const int percent = total ? (int)(100.0 * (double)TC_MIN(done, total) / (double)total) : 0;

	if (total)
		fprintf(stderr, ERASE_LINE "%s [%-*.*s] %d%%", stage ? stage : "", width,
			width * percent / 100, full, percent);
	else
		fprintf(stderr, ERASE_LINE "%s %.1f MiB", stage ? stage : "",
			(double)done / (1 << 20));
}

static bool stopped_within(struct tc_progress_bar *bar, uint64_t wait_ns)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	wait_ns += (uint64_t)until.tv_nsec;
	until.tv_sec += (time_t)(wait_ns / TC_NS_PER_SECOND);
	until.tv_nsec = (long)(wait_ns % TC_NS_PER_SECOND);
	return sem_clockwait(&bar->stop, CLOCK_MONOTONIC, &until) == 0;
}

static void *watch(void *context)
{
	struct tc_progress_bar *bar = context;

	if (stopped_within(bar, FIRST_DRAW_NS))
		return NULL;
	do
		draw(&bar->progress);
	while (!stopped_within(bar, REDRAW_NS));
	fputs(ERASE_LINE, stderr);
	return NULL;
}

void tc_progress_bar_start(struct tc_progress_bar *bar)
{
	sigset_t all, before;

	if (!isatty(STDERR_FILENO))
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
