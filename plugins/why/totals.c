/* The tables "threads" and "cpus": how each spent the recording, whatever the pairs. */
#include "why.h"

#define TIME_COLUMN(name, show)                                                                    \
	{                                                                                          \
		name, TC_KIND_DURATION, TC_ROLE_SUM, show                                          \
	}

static const struct tc_column thread_columns[] = {
	{ "comm", TC_KIND_TEXT },
	{ "pid", TC_KIND_INT, .show = TC_SHOW_IF_WIDE },
	{ "tid", TC_KIND_INT },
	{ "cgroup", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	/* In the order of enum tc_thread_state. */
	TIME_COLUMN("running_ns", TC_SHOW_ALWAYS),
	TIME_COLUMN("interrupted_ns", TC_SHOW_IF_NONZERO),
	TIME_COLUMN("runnable_ns", TC_SHOW_ALWAYS),
	TIME_COLUMN("throttled_ns", TC_SHOW_IF_NONZERO),
	TIME_COLUMN("asleep_ns", TC_SHOW_ALWAYS),
	TIME_COLUMN("uninterruptible_ns", TC_SHOW_IF_NONZERO),
	TIME_COLUMN("unknown_ns", TC_SHOW_IF_WIDE),
	{ "migrations", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_OFTEN },
};

static const struct tc_column cpu_columns[] = {
	{ "cpu", TC_KIND_INT },
	TIME_COLUMN("busy_ns", TC_SHOW_ALWAYS),
	TIME_COLUMN("idle_ns", TC_SHOW_ALWAYS),
	TIME_COLUMN("idle_while_queued_ns", TC_SHOW_ALWAYS),
};

static void add_threads(struct tc_analysis *analysis)
{
	struct tc_table *table = NULL;
	size_t cursor = 0;

	for (const struct tc_thread_totals *thread;
	     (thread = tc_analysis_next_thread(analysis, &cursor));) {
		union tc_value cells[TC_COUNT_OF(thread_columns)] = {
			{ .text = thread->comm },
			{ .i = thread->task->process->id },
			{ .i = thread->task->life.id },
			{ .text = thread->cgroup },
		};
		union tc_value *times = cells + TC_COUNT_OF(cells) - 1 - TC_THREAD_STATES;

		if (!table) {
			table = tc_analysis_table(
				analysis, &(struct tc_table_spec){
						  "threads", NULL, "how each thread spent its time",
						  TC_VIEW_DETAIL, .of_machine = true });
			tc_table_add_columns(table, thread_columns, TC_COUNT_OF(thread_columns));
			tc_table_sort_by(table, "running_ns");
		}
		for (size_t i = 0; i < TC_THREAD_STATES; i++)
			times[i].i = thread->state_ns[i];
		times[TC_THREAD_STATES].i = thread->migrations;
		tc_table_add_row(table, NULL, cells);
	}
}

static void add_cpus(struct tc_analysis *analysis)
{
	struct tc_table *table = NULL;
	size_t cursor = 0;

	for (const struct tc_cpu_totals *cpu; (cpu = tc_analysis_next_cpu(analysis, &cursor));) {
		if (!table) {
			table = tc_analysis_table(
				analysis,
				&(struct tc_table_spec){ "cpus", NULL,
							 "how long each CPU idled, also while "
							 "tasks queued elsewhere",
							 TC_VIEW_DETAIL, .of_machine = true });
			tc_table_add_columns(table, cpu_columns, TC_COUNT_OF(cpu_columns));
			tc_table_sort_by(table, "+cpu");
		}
		tc_table_add_row(table, NULL,
				 (union tc_value[]){ { .i = cpu->cpu },
						     { .i = cpu->busy_ns },
						     { .i = cpu->idle_ns },
						     { .i = cpu->idle_while_queued_ns } });
	}
}

void why_add_totals(struct tc_analysis *analysis)
{
	add_threads(analysis);
	add_cpus(analysis);
}
