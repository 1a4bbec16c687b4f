/*
 * Whether what a site holds keeps rising. A leak raises the floor under the ups and downs of normal
 * use, so this keeps the lowest level in each of a few steps of time, which widen as time passes.
 */
#ifndef TC_PAIR_GROWTH_H
#define TC_PAIR_GROWTH_H

#include "common/resource.h"

#define TC_GROWTH_STEPS 16
#define TC_FEWEST_RISES 4

/* All zeros but for `first_ns` is a level of 0. */
struct tc_growth {
	uint64_t first_ns, last_ns; /* of its allocations */
	uint64_t changed_ns;
	int64_t level;
	uint32_t step_bits, step;
	uint8_t leaky_parts; /* a bit for each eighth of that time from which something is left */
	int64_t lowest[TC_GROWTH_STEPS];
};

/* Moves on to the step of a time that is not before `first_ns`. */
void tc_growth_advance(struct tc_growth *growth, uint64_t now_ns);
/* Takes the time of each allocation that was never released. */
void tc_growth_leave(struct tc_growth *growth, uint64_t start_ns);
/* Whether what is held rose in many steps, and was still rising in the later half of the time. */
bool tc_growth_is_steady(struct tc_growth *growth, uint64_t until_ns);

static inline void tc_growth_add(struct tc_growth *growth, uint64_t now_ns, int64_t change)
{
	/* A level counts only if it lasted, which the one within a realloc does not. */
	if (now_ns != growth->changed_ns)
		growth->lowest[growth->step] = TC_MIN(growth->lowest[growth->step], growth->level);
	growth->changed_ns = now_ns;
	if ((now_ns - growth->first_ns) >> growth->step_bits != growth->step)
		tc_growth_advance(growth, now_ns);
	growth->level = tc_add_bytes(growth->level, change);
}

#endif
