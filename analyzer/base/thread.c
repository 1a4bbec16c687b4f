#include "base/thread.h"

#include <sched.h>

int tc_thread_start_elsewhere(pthread_t *thread, void *(*run)(void *), void *argument)
{
	const int failure = pthread_create(thread, NULL, run, argument);
	cpu_set_t allowed, others;

	if (failure || sched_getaffinity(0, sizeof allowed, &allowed))
		return failure;
	others = allowed;
	CPU_CLR(sched_getcpu(), &others);
	/* The first call moves it, unless there is only one CPU, and the second frees it again. */
	pthread_setaffinity_np(*thread, sizeof others, &others);
	pthread_setaffinity_np(*thread, sizeof allowed, &allowed);
	return 0;
}
