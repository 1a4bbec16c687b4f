/* Where a profile's time went. That is worth knowing, but it is no fault. */
#include "report/report.h"
#include "table/words.h"

#include <math.h>

/* Below a tenth, making the function free would not make the whole noticeably faster. */
#define HOT_SHARE 0.1
/*
 * A count of n samples has a standard error of about sqrt(n). The share must hold with three of
 * those taken off, which chance makes up about once in 700 times. Under 25 samples the error is
 * over a fifth of the count, and too skewed for that rule.
 */
#define STANDARD_ERRORS 3
#define FEWEST_SAMPLES 25

/* A row's own samples, outside the idle loop. */
struct spot {
	const char *function, *dso; /* the first is NULL for a whole library */
	int64_t samples, weight;
};

static struct spot spot_of(const struct tc_table *table, const union tc_value *row)
{
	return (struct spot){
		tc_table_cell_named(table, row, "function").text,
		tc_table_cell_named(table, row, "dso").text,
		tc_table_cell_named(table, row, "self_samples").i -
			tc_table_cell_named(table, row, "idle_samples").i,
		tc_table_cell_named(table, row, "self_weight").i -
			tc_table_cell_named(table, row, "idle_weight").i,
	};
}

static bool is_hot(struct spot spot, struct spot busy)
{
	const double sure = 1 - STANDARD_ERRORS / sqrt((double)TC_MAX(spot.samples, 1));

	return spot.samples >= FEWEST_SAMPLES && spot.weight > 0 &&
	       sure * (double)spot.weight >= HOT_SHARE * (double)busy.weight;
}

/* The heaviest row that is hot and has a name, or else one with no samples. */
static struct spot hottest(const struct tc_table *table, struct spot busy)
{
	struct spot best = { 0 };

	tc_vec_for(row, &table->rows) {
		const struct spot spot = spot_of(table, *row);

		if (spot.weight > best.weight && is_hot(spot, busy) &&
		    strcmp(spot.function ? spot.function : spot.dso, TC_UNKNOWN_CODE) != 0)
			best = spot;
	}
	return best;
}

static const char *place_of(struct tc_pool *pool, struct spot spot)
{
	if (!spot.function)
		return tc_pool_format(pool, "%s, where no function with a name stands out",
				      spot.dso);
	return tc_pool_format(pool, "%s itself (%s)", spot.function, spot.dso);
}

static const char *share_of(struct tc_pool *pool, int64_t part, int64_t whole)
{
	return tc_words_number(pool, TC_KIND_SHARE, (int64_t)(1e6 * (double)part / (double)whole));
}

void tc_report_hot_spot(struct tc_report *report, struct tc_search *search)
{
	const struct tc_table *functions = tc_result_table(report->result, "hot-functions");
	const struct tc_table *libraries = tc_result_table(report->result, "libraries");
	struct tc_pool *pool = report->pool;

	if (!functions || !libraries)
		return;
	const int64_t idle = tc_table_fact_value(functions, "all_idle_samples");
	const struct spot busy = {
		.samples = tc_table_fact_value(functions, "all_samples") - idle,
		.weight = tc_table_fact_value(functions, "all_weight") -
			  tc_table_fact_value(functions, "all_idle_weight"),
	};
	struct spot spot = hottest(functions, busy);

	if (busy.samples + idle < FEWEST_SAMPLES && !report->sought_tails)
		tc_report_set_aside(report, functions, busy.samples + idle,
				    "sampled, too few to show a hot spot");
	tc_report_examined(report, functions, "a hot spot");
	if (!spot.samples)
		spot = hottest(libraries, busy);
	/*
	 * Beside a search for delays, a machine that keeps no CPU a quarter busy has no hot spot.
	 * Nor is the kernel as a whole one, as the recording itself puts it to work.
	 */
	if (!spot.samples ||
	    (report->sought_tails &&
	     (busy.samples * 4 * (int64_t)report->result->trace.cpus < busy.samples + idle ||
	      (!spot.function && strcmp(spot.dso, "[kernel]") == 0))))
		return;
	TC_FREED char *text = tc_format("hot-functions: %s of the profile%s is in %s: %s of %s.",
					share_of(pool, spot.weight, busy.weight),
					idle ? " outside the idle loop" : "", place_of(pool, spot),
					tc_words_number(pool, TC_KIND_COUNT, spot.samples),
					tc_words_count(pool, (uint64_t)busy.samples, "sample"));

	if (idle)
		tc_append(&text, " %s of all samples were idle.",
			  share_of(pool, idle, busy.samples + idle));
	tc_vec_push(
		&report->items,
		(struct tc_item){ .rank = TC_RANK_HOT_SPOT,
				  .text = tc_pool_text(pool, text),
				  .command = tc_pool_format(pool, "tracecat %s%s", search->command,
							    report->options->with_selection),
				  .search = search });
}
