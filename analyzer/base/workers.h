/*
 * The process's one pool of threads. A thread that waits for a job works meanwhile, so all jobs get
 * done however few threads there are. A job must therefore block on nothing but jobs, and only on
 * those that it started or that never wait.
 */
#ifndef TC_BASE_WORKERS_H
#define TC_BASE_WORKERS_H

#include "base/base.h"

#include <sys/queue.h>

#define TC_MAX_THREADS 256

/* Counts the caller's own. Set it before the first job; by default, it is the usable CPUs. */
void tc_set_thread_count(size_t count);
size_t tc_thread_count(void);
/* Below TC_MAX_THREADS; 0 for the thread that is not a worker. */
size_t tc_thread_index(void);

enum tc_job_stage {
	TC_JOB_IDLE,
	TC_JOB_QUEUED,
	TC_JOB_RUNNING,
};

/* Starts as all zeros. It can be started again once it is idle, and must be idle to be freed. */
struct tc_job {
	void (*run)(void *context);
	void *context;
	_Atomic enum tc_job_stage stage;
	TAILQ_ENTRY(tc_job) queue;
};

/* Jobs are taken in the order that they were started, but an urgent one goes first. */
void tc_job_start(struct tc_job *job, void (*run)(void *context), void *context, bool urgent);
/* Both return once the job is idle. To cancel drops it, unless it is already running. */
void tc_job_wait(struct tc_job *job);
void tc_job_cancel(struct tc_job *job);

/* Calls `run` for each index below `count`, on all threads, and returns after the last. */
void tc_parallel_for(size_t count, void (*run)(void *context, size_t index), void *context);

#endif
