#include "base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* Most waits are shorter than falling asleep and being woken would be. */
#define YIELDS_BEFORE_SLEEP 100

static struct {
	pthread_mutex_t lock;
	pthread_cond_t queued, changed; /* for idle workers, and for those who wait for a job */
	TAILQ_HEAD(queue, tc_job) queue;
	_Atomic size_t queue_length;
	size_t thread_count, worker_count;
	size_t idle_count; /* of the workers */
} pool = { PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, PTHREAD_COND_INITIALIZER,
	   PTHREAD_COND_INITIALIZER, TAILQ_HEAD_INITIALIZER(pool.queue) };

static _Thread_local size_t thread_index;

size_t tc_thread_index(void)
{
	return thread_index;
}

void tc_set_thread_count(size_t count)
{
	pool.thread_count = count;
}

size_t tc_thread_count(void)
{
	cpu_set_t allowed;

	/* The call fails only on a machine with more CPUs than the set holds. */
	if (!pool.thread_count)
		pool.thread_count = sched_getaffinity(0, sizeof allowed, &allowed)
					    ? TC_MAX_THREADS
					    : TC_MIN(CPU_COUNT(&allowed), TC_MAX_THREADS);
	return pool.thread_count;
}

/* This, run_job, rest and add_worker are called with the lock held. */
static void dequeue(struct tc_job *job, enum tc_job_stage stage)
{
	TAILQ_REMOVE(&pool.queue, job, queue);
	pool.queue_length--;
	job->stage = stage;
}

static void run_job(struct tc_job *job)
{
	dequeue(job, TC_JOB_RUNNING);
	pthread_mutex_unlock(&pool.lock);
	job->run(job->context);
	pthread_mutex_lock(&pool.lock);
	job->stage = TC_JOB_IDLE;
	pthread_cond_broadcast(&pool.changed);
}

static bool must_wait(const struct tc_job *awaited)
{
	return !pool.queue_length && (!awaited || awaited->stage != TC_JOB_IDLE);
}

/* Until there may be a job to run, or the awaited one, if any, is done. */
static void rest(const struct tc_job *awaited)
{
	pthread_mutex_unlock(&pool.lock);
	for (int i = 0; i < YIELDS_BEFORE_SLEEP && must_wait(awaited); i++)
		sched_yield();
	pthread_mutex_lock(&pool.lock);
	if (must_wait(awaited))
		pthread_cond_wait(awaited ? &pool.changed : &pool.queued, &pool.lock);
}

static void *work(void *unused)
{
	static size_t begun_count;

	pthread_mutex_lock(&pool.lock);
	thread_index = ++begun_count;
	for (;;) {
		while (!pool.queue_length)
			rest(NULL);
		pool.idle_count--;
		run_job(TAILQ_FIRST(&pool.queue));
		pool.idle_count++;
	}
	return unused;
}

/* If no thread can be had, those that there are do its share. */
static void add_worker(void)
{
	sigset_t all, before;
	cpu_set_t allowed, others;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	const int failure = pthread_create(&thread, NULL, work, NULL);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pool.worker_count++;
	pool.idle_count += !failure;
	if (failure || sched_getaffinity(0, sizeof allowed, &allowed))
		return;
	/* Left alone, it would often spend milliseconds on its maker's CPU. */
	others = allowed;
	CPU_CLR(sched_getcpu(), &others);
	pthread_setaffinity_np(thread, sizeof others, &others);
	pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

void tc_job_start(struct tc_job *job, void (*run)(void *context), void *context, bool urgent)
{
	job->run = run;
	job->context = context;
	pthread_mutex_lock(&pool.lock);
	job->stage = TC_JOB_QUEUED;
	if (urgent)
		TAILQ_INSERT_HEAD(&pool.queue, job, queue);
	else
		TAILQ_INSERT_TAIL(&pool.queue, job, queue);
	if (++pool.queue_length > pool.idle_count && pool.worker_count + 1 < tc_thread_count())
		add_worker();
	pthread_cond_signal(&pool.queued);
	if (pool.queue_length > pool.idle_count)
		pthread_cond_signal(&pool.changed);
	pthread_mutex_unlock(&pool.lock);
}

void tc_job_wait(struct tc_job *job)
{
	if (job->stage == TC_JOB_IDLE)
		return;
	pthread_mutex_lock(&pool.lock);
	/* The latest job is the least likely to be waited for. */
	while (job->stage != TC_JOB_IDLE)
		if (pool.queue_length)
			run_job(job->stage == TC_JOB_QUEUED ? job : TAILQ_LAST(&pool.queue, queue));
		else
			rest(job);
	pthread_mutex_unlock(&pool.lock);
}

void tc_job_cancel(struct tc_job *job)
{
	pthread_mutex_lock(&pool.lock);
	if (job->stage == TC_JOB_QUEUED)
		dequeue(job, TC_JOB_IDLE);
	pthread_mutex_unlock(&pool.lock);
	tc_job_wait(job);
}

struct loop {
	void (*run)(void *context, size_t index);
	void *context;
	size_t count;
	_Atomic size_t next;
};

static void run_loop(void *context)
{
	struct loop *loop = context;

	for (size_t index; (index = loop->next++) < loop->count;)
		loop->run(loop->context, index);
}

void tc_parallel_for(size_t count, void (*run)(void *context, size_t index), void *context)
{
	const size_t thread_count = TC_MIN(count, tc_thread_count());
	TC_FREED struct tc_job *jobs = tc_alloc(thread_count, sizeof *jobs);
	struct loop loop = { run, context, count };

	for (size_t i = 1; i < thread_count; i++)
		tc_job_start(&jobs[i], run_loop, &loop, false);
	run_loop(&loop);
	for (size_t i = 1; i < thread_count; i++)
		tc_job_cancel(&jobs[i]);
}
