/* A bar on standard error, if that is a terminal, for work that takes over half a second. */
#ifndef TC_RENDER_PROGRESS_BAR_H
#define TC_RENDER_PROGRESS_BAR_H

#include "base/progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

/* Start from zeros. Must not move while it runs. */
struct tc_progress_bar {
	struct tc_progress progress;
	pthread_t thread;
	sem_t stop;
	bool running;
};

void tc_progress_bar_start(struct tc_progress_bar *bar);
/* Erases the bar. May be called again. */
void tc_progress_bar_stop(struct tc_progress_bar *bar);

#endif
