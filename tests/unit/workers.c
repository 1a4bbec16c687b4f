#define TC_SUITE "workers"
#include "base/workers.h"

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
