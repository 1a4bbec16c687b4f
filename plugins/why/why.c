/* why: where every nanosecond of the pairs went, across threads, with the slow beside the rest. */
#include "why.h"
#include "common/unfinished.h"

#define OCTAVES 64
/* A slow pair takes at least four times the median, which one mode's usual spread never reaches. */
#define OCTAVES_ABOVE_MEDIAN 3
/* Mere blips above that are left to the rest, if the longer pairs hold this much of the time. */
#define TAIL_PERCENT 90

/* Pairs are kept by the octave of their duration, so that the slow can be chosen at the end. */
struct octave {
	struct tc_hist durations;
	struct tc_path_times *times; /* apart, since another core writes them */
};

struct octaves {
	struct octave *at[OCTAVES];
	struct why_open oldest;
};

struct why {
	const char *than_text;
	int64_t than_ns;
	struct tc_analysis *analysis;
	struct tc_unfinished_rows unfinished;
	TC_VEC(struct why_row) rows;
	struct tc_arena arena, times;
};

static const struct tc_option options[] = {
	{ "than", 0, TC_OPTION_TEXT, offsetof(struct why, than_text), "TIME",
	  "slow is longer than this (default: each row's own tail)" },
	{ 0 },
};

static struct octaves *octaves_of(const struct tc_row *row)
{
	return (void *)row->data;
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct why *why = state;

	why->analysis = analysis;
	tc_unfinished_init(&why->unfinished, analysis);
	if (!tc_analysis_measures_time(analysis))
		return tc_fail_usage("why explains the time from start to end, and %s measures "
				     "another value",
				     tc_analysis_name(analysis));
	if (why->than_text)
		TC_TRY(tc_error_context(
			tc_parse_amount(why->than_text, TC_KIND_DURATION, &why->than_ns),
			"--than"));
	return tc_analysis_follow_threads(analysis);
}

static void two(void *state, const struct tc_pair *pair)
{
	struct why *why = state;
	const int octave = why->than_text
				   ? pair->value > why->than_ns
				   : OCTAVES - 1 - __builtin_clzll((uint64_t)pair->value | 1);
	struct octave **kept = &octaves_of(pair->row)->at[octave];

	if (!*kept) {
		*kept = TC_NEW(&why->arena, struct octave);
		(*kept)->times = TC_NEW(&why->times, struct tc_path_times);
	}
	tc_hist_add(&(*kept)->durations, pair->value);
	tc_pair_explain_later(why->analysis, pair, (*kept)->times);
}

static void remaining(void *state, const struct tc_pair *start, enum tc_fate fate)
{
	struct why *why = state;

	tc_unfinished_add(&why->unfinished, start, fate);
	/* Most threads are asleep when a recording stops. */
	if (start->end_type || start->lossy || why->unfinished.blind ||
	    !tc_is_unfinished(why->analysis, start, fate) ||
	    tc_analysis_measures(why->analysis) == TC_MEASURES_OFF_CPU)
		return;
	struct why_open *oldest = &octaves_of(start->row)->oldest;

	/* Starts come in no fixed order, so a tie goes to the earlier. */
	if (start->value < oldest->age_ns ||
	    (start->value == oldest->age_ns && start->start_ns >= oldest->start_ns))
		return;
	free(oldest->times.at);
	*oldest = (struct why_open){ start->start_ns, start->value };
	tc_pair_explain(why->analysis, start, &oldest->times);
}

static struct tc_hist durations_in(const struct octaves *octaves, int octave)
{
	return octave < OCTAVES && octaves->at[octave] ? octaves->at[octave]->durations
						       : (struct tc_hist){ 0 };
}

static int first_slow_octave(const struct octaves *octaves)
{
	int64_t count = 0, below = 0;
	__int128_t tail_ns = 0, left_out_ns = 0;
	int first = 0;

	for (int i = 0; i < OCTAVES; i++)
		count += durations_in(octaves, i).count;
	while (2 * (below += durations_in(octaves, first).count) < count)
		first++;
	first += OCTAVES_ABOVE_MEDIAN;
	for (int i = first; i < OCTAVES; i++)
		tail_ns += durations_in(octaves, i).total;
	while (first < OCTAVES && (left_out_ns += durations_in(octaves, first).total) * 100 <=
					  tail_ns * (100 - TAIL_PERCENT))
		first++;
	return first;
}

static void release_class(struct why_class *class)
{
	tc_hist_deinit(&class->durations);
	free(class->times.at);
}

static void release_octave(struct octave **octave)
{
	if (!*octave)
		return;
	tc_hist_deinit(&(*octave)->durations);
	free((*octave)->times->at);
	*octave = NULL;
}

static struct why_row part_row(const struct why *why, const struct tc_row *row)
{
	struct octaves *octaves = octaves_of(row);
	const int first_slow = why->than_text ? 1 : first_slow_octave(octaves);
	struct why_row parted = { row };

	for (int i = 0; i < OCTAVES; i++) {
		struct why_class *class = &parted.classes[i >= first_slow ? WHY_SLOW : WHY_REST];

		if (!octaves->at[i])
			continue;
		tc_hist_merge(&class->durations, &octaves->at[i]->durations);
		tc_path_times_add(why->analysis, &class->times, octaves->at[i]->times);
		release_octave(&octaves->at[i]);
	}
	for (size_t i = 0; i < WHY_CLASSES; i++)
		tc_path_times_settle(why->analysis, &parted.classes[i].times);
	if (octaves->oldest.age_ns > TC_MAX(parted.classes[WHY_SLOW].durations.max,
					    parted.classes[WHY_REST].durations.max)) {
		parted.open = &octaves->oldest;
		tc_path_times_settle(why->analysis, &octaves->oldest.times);
	}
	return parted;
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	struct why *why = state;
	struct tc_pool *pool = tc_analysis_pool(analysis);
	const char *than =
		tc_pool_human(pool, TC_KIND_DURATION, (union tc_value){ .i = why->than_ns });

	tc_rows_for(row, analysis)
		tc_vec_push(&why->rows, part_row(why, row));
	struct tc_table *classes =
		why_add_tables(analysis, why->rows.at, why->rows.count,
			       why->than_text ? tc_pool_format(pool, "--than %s", than) : NULL);

	tc_unfinished_report(&why->unfinished, classes, tc_pool_text(pool, "unfinished"));
	why_add_totals(analysis);
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct why *why = state;

	tc_rows_for_unsorted(row, analysis) {
		for (int i = 0; i < OCTAVES; i++)
			release_octave(&octaves_of(row)->at[i]);
		free(octaves_of(row)->oldest.times.at);
	}
	tc_vec_for(row, &why->rows)
		for (size_t i = 0; i < WHY_CLASSES; i++)
			release_class(&row->classes[i]);
	free(why->rows.at);
	tc_unfinished_deinit(&why->unfinished);
	tc_arena_deinit(&why->arena);
	tc_arena_deinit(&why->times);
}

const struct tc_impl tc_why_impl = {
	TC_IMPL_HEADER,
	.name = "why",
	.summary = "where the time went, across threads, down to its cause",
	.options = options,
	.takes = TC_TAKES_LATENCIES,
	.flags = TC_IMPL_TIMED | TC_IMPL_OF_THREADS,
	.state_bytes = sizeof(struct why),
	.row_bytes = sizeof(struct octaves),
	.begin = begin,
	.two = two,
	.remaining = remaining,
	.report = report,
	.end = end,
};
