/*
 * What is in use from moment to moment, and each row's part of it when the total was highest. What
 * a process holds stops counting when it exits or execs, though nothing frees it.
 */
#ifndef TC_KMEMPROF_PEAK_H
#define TC_KMEMPROF_PEAK_H

#include "chart.h"

/* The first member of a row's data. */
struct tc_level {
	int64_t now, highest;
	/* `now` as it was at peak number `peaks`; copied only when the row next changes. */
	int64_t at_peak;
	uint64_t peaks;
};

struct tc_peak {
	int64_t total, highest;
	uint64_t time_ns, peaks;
	struct tc_chart *chart; /* or NULL */
	struct tc_analysis *analysis;
	bool owned;
	uint32_t ended_images;
	struct tc_map owners, holdings;
	TC_VEC(struct tc_owner *) living;
	struct tc_arena arena;
};

void tc_peak_init(struct tc_peak *peak, struct tc_analysis *analysis, struct tc_chart *chart);
/* Accepts all zeros. */
void tc_peak_deinit(struct tc_peak *peak);
/* Takes out what belonged to processes that have ended. */
void tc_peak_drop_exited(struct tc_peak *peak);
/* Whether the change counts: it does not if its process has ended. */
bool tc_peak_charge_owner(struct tc_peak *peak, const struct tc_pair *pair, int64_t change);

static inline int64_t tc_peak_share(const struct tc_peak *peak, const struct tc_level *level)
{
	return level->peaks == peak->peaks ? level->at_peak : level->now;
}

static inline void tc_peak_move(struct tc_peak *peak, struct tc_row *row, uint64_t now_ns,
				int64_t change)
{
	struct tc_level *level = (void *)row->data;

	level->at_peak = tc_peak_share(peak, level);
	level->peaks = peak->peaks;
	level->now = tc_capped_sum(level->now, change);
	level->highest = TC_MAX(level->highest, level->now);
	peak->total = tc_capped_sum(peak->total, change);
	if (peak->total > peak->highest) {
		peak->highest = peak->total;
		peak->time_ns = now_ns;
		peak->peaks++;
	}
	if (peak->chart)
		tc_chart_add(peak->chart, row, now_ns, change);
}

/* For a pair that has an event. */
static inline void tc_peak_add(struct tc_peak *peak, const struct tc_pair *pair, int64_t change)
{
	if (!peak->owned || tc_peak_charge_owner(peak, pair, change))
		tc_peak_move(peak, pair->row, pair->end_ns, change);
}

#endif
