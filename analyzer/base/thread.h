/* Threads that are to work beside their maker. */
#ifndef TC_BASE_THREAD_H
#define TC_BASE_THREAD_H

#include <pthread.h>

/* As pthread_create. Left alone, the thread would often spend milliseconds on its maker's CPU. */
int tc_thread_start_elsewhere(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
