/*
 * Whether what a site holds keeps rising. A leak raises the floor under the ups and downs of normal
 * use, so this keeps the lowest level in each of a few steps of time, which widen as time passes.
 * The steps end at the latest allocation, so they outlast a teardown.
 */
#ifndef TC_PAIR_GROWTH_H
#define TC_PAIR_GROWTH_H

#include "common/resource.h"

#define TC_GROWTH_STEPS 16
#define TC_FEWEST_RISES 4
#define NS_PER_SECOND 1e9

/* All zeros but for `first_ns` is a level of 0. */
struct tc_growth {
	uint64_t first_ns, last_ns; /* of its allocations */
	uint64_t changed_ns;
	int64_t level;
	int64_t lasting;  /* the level until `changed_ns`; the one within a realloc never counts */
	int64_t built_up; /* the level at `last_ns` */
	uint32_t step_bits, step;
	uint8_t leaky_parts; /* a bit for each eighth of that time from which something is left */
	int64_t lowest[TC_GROWTH_STEPS];
};

/* The floor at three times: after the first step, which holds any set-up, halfway, and late. */
struct tc_trend {
	struct tc_floor {
		double time_ns, level;
	} early, middle, late;
	bool rises;	   /* in many steps, and still in the later half of the time */
	bool all_along;	   /* and in nearly all steps, from the beginning */
	double per_second; /* in the later half; or in the last steps, if only those rise */
};

/* Moves on to the step of a time that is not before `first_ns`, at the lasting level. */
void tc_growth_advance(struct tc_growth *growth, uint64_t now_ns);
/* Takes the time of each allocation that was never released. */
void tc_growth_leave(struct tc_growth *growth, uint64_t start_ns);
/* Of what was never released. */
struct tc_trend tc_growth_trend(const struct tc_growth *growth, uint64_t until_ns);
/* Of what was held at the last allocation. */
struct tc_trend tc_growth_trend_before_teardown(const struct tc_growth *growth);

/* Its steps, and then `last_level` from the last allocation on. Returns how many that is. */
size_t tc_growth_levels(const struct tc_growth *growth, int64_t last_level,
			struct tc_least_held levels[TC_GROWTH_STEPS + 1]);

static inline void tc_growth_change(struct tc_growth *growth, uint64_t now_ns, int64_t change)
{
	if (now_ns != growth->changed_ns)
		growth->lasting = growth->level;
	growth->changed_ns = now_ns;
	growth->level = tc_capped_sum(growth->level, change);
}

/* Between allocations the level only falls, so releases need not touch the steps. */
static inline void tc_growth_allocate(struct tc_growth *growth, uint64_t now_ns, int64_t amount)
{
	tc_growth_change(growth, now_ns, amount);
	growth->lowest[growth->step] = TC_MIN(growth->lowest[growth->step], growth->lasting);
	if ((now_ns - growth->first_ns) >> growth->step_bits != growth->step)
		tc_growth_advance(growth, now_ns);
	growth->last_ns = now_ns;
	growth->built_up = growth->level;
}

#endif
