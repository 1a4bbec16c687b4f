#define TC_SUITE "workers"
#include "base/workers.h"

#include "base/call_queue.h"
#include "support/suite.h"

#define SIDE 40

static void count_cell(void *row, size_t column)
{
	((int *)row)[column]++;
}

static void count_row(void *cells, size_t row)
{
	tc_parallel_for(SIDE, count_cell, (int *)cells + row * SIDE);
}

TEST_LOOP(nested_loops_visit_each_index_once, 5)
{
	int cells[SIDE * SIDE] = { 0 };

	tc_set_thread_count(1U << _i);
	tc_parallel_for(SIDE, count_row, cells);
	for (size_t i = 0; i < TC_COUNT_OF(cells); i++)
		ck_assert_int_eq(cells[i], 1);
}

static void count_run(void *runs)
{
	++*(int *)runs;
}

TEST(one_thread_runs_what_it_waits_for_and_not_what_it_cancels)
{
	struct tc_job cancelled = { 0 }, awaited = { 0 };
	int runs[2] = { 0 };

	tc_set_thread_count(1);
	tc_job_start(&awaited, count_run, &runs[0], false);
	tc_job_start(&cancelled, count_run, &runs[1], true);
	tc_job_wait(&awaited);
	tc_job_cancel(&cancelled);
	tc_job_wait(&cancelled);
	ck_assert(runs[0] == 1 && runs[1] == 0);
}

struct tally {
	struct tc_call_queue *queue;
	uint64_t made, out_of_order;
};

static void take_number(void *context, const void *arguments)
{
	struct tally *tally = context;

	tc_call_queue_finish(tally->queue);
	tally->out_of_order += *(const uint64_t *)arguments != tally->made++;
}

static uint64_t count_made(void *context)
{
	return ((struct tally *)context)->made;
}

/* Returns the sum of the statuses that were seen on the way. */
static uint64_t queue_numbers(size_t thread_count)
{
	const uint64_t count = 400000;
	struct tc_call_queue queue;
	struct tally tally = { &queue };
	uint64_t statuses = 0;

	tc_set_thread_count(thread_count);
	tc_call_queue_init(&queue, &tally, count_made);
	for (uint64_t i = 0; i < count; i++) {
		*(uint64_t *)tc_call_queue_add(&queue, take_number, 8 + i % 50) = i;
		statuses += queue.status;
		if (i == count / 7) {
			tc_call_queue_finish(&queue);
			ck_assert_uint_eq(queue.status, i + 1);
		}
	}
	ck_assert_uint_gt(queue.status, count / 2);
	tc_call_queue_deinit(&queue);
	ck_assert(tally.made == count && !tally.out_of_order);
	return statuses;
}

TEST(queued_calls_keep_their_order_and_their_status_whatever_the_threads)
{
	const uint64_t statuses = queue_numbers(1);

	ck_assert_uint_eq(queue_numbers(2), statuses);
	ck_assert_uint_eq(queue_numbers(8), statuses);
}
