/* Findings among the worst cases: long tails, and operations that may hang. */
#include "base/shell.h"
#include "cli/analyse.h"
#include "report/report.h"

#include <inttypes.h>

/* A tail is this long and so many times its row's median; or long whatever the median. */
#define SHORTEST_TAIL_NS 5000000
#define SHORTEST_HANDLER_TAIL_NS 1000000
#define TAIL_OVER_MEDIAN 10
#define ALWAYS_SLOW_NS 100000000
#define SHORTEST_HANG_NS 100000000

/* Tables whose long pairs are as their programs meant them, for all that a trace can tell. */
#define BY_DESIGN "@(hrtimer|futex)"
/* Tables whose operations all end with an event, and are meant to end soon. */
#define CAN_HANG "@(runq|offcpu|syscalls|block|lock|reclaim|workqueue-run)"
/* Tables of what holds up everything else on its CPU. */
#define HANDLERS "@(irq|softirq)"
/* Tables of operations that one thread does from start to end. */
#define OF_ONE_THREAD "@(syscalls|calls|lock|reclaim)"
/* Tables whose cases need no word on what was measured. */
#define PLAIN "@(runq|offcpu|syscalls|calls)"

/* Shows one of the listed cases with all of its events. */
static char *command_for_case(const struct findings *findings, const struct tc_table *totals,
			      const struct tc_table *list, const union tc_value *row)
{
	const uint64_t start_us = (uint64_t)number_in(list, row, "start_ns") / 1000;
	const char *comm = text_in(list, row, "comm");
	char *command = matches("syscalls", totals->name)
				? findings_command(findings, "syscalls", NULL, false)
			: matches("calls", totals->name)
				? findings_command(findings, "call-delay", NULL, false)
				: findings_command(findings, "delay", totals->name, false);

	if (totals->group_count == 1 && tc_table_find(totals, "comm") == 0 &&
	    findings_can_paste(comm) && !tc_args_use(findings->args, tc_selection_options)) {
		tc_append(&command, " --comm");
		tc_append_word(&command, comm);
	} else {
		tc_append(&command, " --time %" PRIu64 ".%06" PRIu64 ",%" PRIu64 ".%06" PRIu64,
			  start_us / 1000000, start_us % 1000000, (start_us + 1) / 1000000,
			  (start_us + 1) % 1000000);
	}
	tc_append(&command, " --worst 1 --detail");
	return command;
}

static struct finding finding_of_case(enum sort sort, const struct tc_table *list,
				      const union tc_value *row)
{
	const int64_t start_ns = number_in(list, row, "start_ns");
	const int64_t duration_ns = number_in(list, row, "duration_ns");
	/* The thread is also known to be the pair's own if its time was followed. */
	const bool own = matches(OF_ONE_THREAD "-*", list->name) ||
			 number_in(list, row, "running_ns") || number_in(list, row, "waiting_ns") ||
			 number_in(list, row, "blocked_ns");

	return (struct finding){ sort,
				 duration_ns,
				 list,
				 .tid = own ? number_in(list, row, "tid") : 0,
				 .begin_ns = start_ns,
				 .end_ns = (int64_t)((uint64_t)start_ns + (uint64_t)duration_ns) };
}

/* Each listed case is the maximum of its row. */
static const union tc_value *row_with_maximum(const struct tc_table *table, int64_t max_ns)
{
	tc_vec_for(row, &table->rows)
		if (number_in(table, *row, "max_ns") == max_ns)
			return *row;
	return NULL;
}

static bool is_noise(const struct findings *findings, const struct tc_table *totals,
		     const struct tc_table *list, const union tc_value *row)
{
	const bool mostly_waits =
		matches("R*", text_in(list, row, "state")) ||
		number_in(list, row, "waiting_ns") > number_in(list, row, "blocked_ns");

	/* runq tells of the same waits, and the recorder's own work is nobody's incident. */
	if (matches("offcpu", totals->name) && mostly_waits && findings_table(findings, "runq", ""))
		return true;
	if (matches("@(syscalls|offcpu)", totals->name) &&
	    matches("perf", text_in(list, row, "comm")))
		return true;
	return matches("calls", totals->name) &&
	       matches("*@(schedule|sleep|wait)*", text_in(list, row, "function"));
}

static const char *tell_case(const struct findings *findings, const struct tc_table *totals,
			     const char *verdict, const char *cause)
{
	if (matches(PLAIN, totals->name))
		return tc_pool_format(findings->pool, "%s: %s%s", totals->name, verdict, cause);
	return tc_pool_format(findings->pool, "%s (%s): %s%s", totals->name, totals->summary,
			      verdict, cause);
}

static int64_t shortest_tail_ns(const struct tc_table *totals)
{
	return matches(HANDLERS, totals->name) ? SHORTEST_HANDLER_TAIL_NS : SHORTEST_TAIL_NS;
}

/* Any start that got no time may have been the longest. */
static void account_for(struct findings *findings, const struct tc_table *totals,
			const struct tc_table *list)
{
	/* The list is empty if all of them wait by design. */
	if (list->rows.count) {
		findings_examined(findings, totals,
				  matches(CAN_HANG, totals->name) ? "long tails, hangs"
								  : "long tails");
		findings->sought_tails = true;
	}
	findings_set_aside(findings, totals, fact_of(totals, "across_loss"),
			   "set aside for missing records");
	findings_set_aside(findings, totals, fact_of(totals, "skewed"), "set aside for clock skew");
	findings_set_aside(findings, totals,
			   fact_of(totals, "replaced") + fact_of(totals, "abandoned"),
			   "of unknown length, for want of an end");
}

void findings_seek_tails(struct findings *findings, const struct tc_table *totals)
{
	const struct tc_table *list = findings_table(findings, totals->name, "-worst");
	const struct tc_table *functions = findings_table(findings, "functions", "");
	const struct tc_table *spread =
		functions && matches("calls", totals->name) ? functions : totals;
	const int64_t shortest_ns = shortest_tail_ns(totals);

	if (!list || matches(BY_DESIGN, totals->name))
		return;
	account_for(findings, totals, list);
	tc_vec_for(row, &list->rows) {
		struct finding tail = finding_of_case(TAIL, list, *row);
		const union tc_value *usual = row_with_maximum(spread, tail.weight);
		const int64_t median_ns = usual ? number_in(spread, usual, "p50_ns") : 0;
		const int64_t times = tail.weight / TC_MAX(median_ns, 1);

		if (!usual || tail.weight < shortest_ns || is_noise(findings, totals, list, *row) ||
		    (times < TAIL_OVER_MEDIAN && tail.weight < ALWAYS_SLOW_NS))
			continue;
		tail.text = tell_case(findings, totals, "", text_in(list, *row, "cause"));
		/* Calls that never returned are counted, but have no time. */
		const char *timed =
			tc_table_find(spread, "returned") == TC_NO_COLUMN ? "count" : "returned";

		if (number_in(spread, usual, timed) > 1)
			tail.text = tc_pool_format(
				findings->pool, "%s The usual is %s (median of %s).", tail.text,
				text_in(spread, usual, "p50_ns"), text_in(spread, usual, timed));
		/* What is far out of its row's usual counts for more than what is often slow. */
		tail.weight = tail.weight / 64 * (64 - __builtin_clzll((uint64_t)times | 1));
		findings_keep(findings, tail, command_for_case(findings, totals, list, *row));
	}
}

void findings_seek_hangs(struct findings *findings, const struct tc_table *totals)
{
	const struct tc_table *list = findings_table(findings, totals->name, "-unfinished");

	if (!list || matches(BY_DESIGN, totals->name))
		return;
	tc_vec_for(row, &list->rows) {
		struct finding hang = finding_of_case(HANG, list, *row);

		if (hang.weight < shortest_tail_ns(totals) ||
		    is_noise(findings, totals, list, *row))
			continue;
		if (hang.weight < SHORTEST_HANG_NS || !matches(CAN_HANG, totals->name) ||
		    !matches("open", text_in(list, *row, "fate"))) {
			findings_set_aside(findings, totals, 1,
					   tc_pool_format(findings->pool,
							  "was not seen to end within %s",
							  text_in(list, *row, "duration_ns")));
			continue;
		}
		hang.text = tell_case(findings, totals, "Possibly hung. ",
				      text_in(list, *row, "cause"));
		findings_keep(findings, hang, command_for_case(findings, totals, list, *row));
	}
}
