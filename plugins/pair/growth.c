#include "growth.h"

#define PARTS 8
#define FEWEST_LEAKY_PARTS 6
/* Steady growth adds half in the later half of the time; a load that ends early adds less. */
#define LEAST_LATE_SHARE 0.2

static void widen(struct tc_growth *growth)
{
	for (size_t i = 0; i <= growth->step; i++)
		growth->lowest[i / 2] = i % 2 ? TC_MIN(growth->lowest[i / 2], growth->lowest[i])
					      : growth->lowest[i];
	growth->step /= 2;
	growth->step_bits++;
}

void tc_growth_advance(struct tc_growth *growth, uint64_t now_ns)
{
	const uint64_t since_ns = now_ns - TC_MIN(now_ns, growth->first_ns);

	while (since_ns >> growth->step_bits >= TC_GROWTH_STEPS)
		widen(growth);
	while (growth->step < since_ns >> growth->step_bits)
		growth->lowest[++growth->step] = growth->lasting;
}

void tc_growth_leave(struct tc_growth *growth, uint64_t start_ns)
{
	const uint64_t part_ns = (growth->last_ns - growth->first_ns) / PARTS + 1;

	growth->leaky_parts |= 1U << TC_MIN((start_ns - growth->first_ns) / part_ns, PARTS - 1);
}

/* `steps` may be a fraction, up to the last. */
static struct tc_floor floor_at(const struct tc_growth *growth, const int64_t *floors, double steps)
{
	const size_t step = (size_t)steps;

	return (struct tc_floor){
		(double)growth->first_ns + steps * (double)(UINT64_C(1) << growth->step_bits),
		(double)floors[step] +
			(steps - (double)step) * ((double)floors[step + 1] - (double)floors[step])
	};
}

static double rate_between(struct tc_floor from, struct tc_floor to)
{
	return (to.level - from.level) * NS_PER_SECOND / TC_MAX(to.time_ns - from.time_ns, 1);
}

/* As if the level had been `level` from the last allocation until `until_ns`. */
static struct tc_trend trend_of_floor(struct tc_growth growth, int64_t level, uint64_t until_ns)
{
	/* The level that is never gone under again, from the beginning of each step. */
	int64_t floors[TC_GROWTH_STEPS + 1] = { 0 };
	uint32_t rises = 0, late_rises = 0;

	growth.lasting = level;
	tc_growth_advance(&growth, until_ns);
	floors[growth.step + 1] = level;
	for (uint32_t i = growth.step + 1; i--;) {
		floors[i] = TC_MIN(floors[i + 1], growth.lowest[i]);
		rises += floors[i] < floors[i + 1];
		late_rises += floors[i] < floors[i + 1] && i < growth.step &&
			      i + TC_FEWEST_RISES >= growth.step;
	}
	const double middle =
		(double)(until_ns - growth.first_ns) / (double)(UINT64_C(2) << growth.step_bits);
	/* The last step's own ups and downs are no part of the floor. */
	struct tc_trend trend = { floor_at(&growth, floors, TC_MIN(middle, 1)),
				  floor_at(&growth, floors, middle),
				  floor_at(&growth, floors, growth.step) };
	const double halfway = trend.middle.level, last = trend.late.level;

	if (last <= halfway || trend.late.time_ns <= trend.middle.time_ns)
		return trend;
	trend.rises = rises >= TC_FEWEST_RISES &&
		      (double)level - halfway >= LEAST_LATE_SHARE * (double)level &&
		      last - halfway >= LEAST_LATE_SHARE / 2 * last;
	/* The floor under any ups and downs rises toward their end, but not step after step. */
	if (trend.rises)
		trend.per_second = rate_between(trend.middle, trend.late);
	else if (late_rises == TC_FEWEST_RISES)
		trend.per_second = rate_between(
			floor_at(&growth, floors, growth.step - TC_FEWEST_RISES), trend.late);
	trend.all_along = trend.rises && rises * PARTS >= growth.step * FEWEST_LEAKY_PARTS;
	return trend;
}

/*
 * A batch that is released at the end flattens the floor, though a leak went on beside it. Then the
 * level rose while the site was at work, and what is left is from all through that time.
 */
static bool leaks_beside_a_batch(const struct tc_growth *growth, uint64_t until_ns)
{
	const uint64_t active_ns = growth->last_ns - growth->first_ns;
	const size_t last = TC_MIN(active_ns >> growth->step_bits, growth->step), middle = last / 2;
	int64_t late = 0;

	for (size_t i = middle + 1; i <= last; i++)
		late = TC_MAX(late, growth->lowest[i]);
	return __builtin_popcount(growth->leaky_parts) >= FEWEST_LEAKY_PARTS &&
	       active_ns >= (until_ns - growth->first_ns) / 3 * 2 && middle &&
	       (double)growth->lowest[middle] < (1 - LEAST_LATE_SHARE) * (double)late;
}

struct tc_trend tc_growth_trend(const struct tc_growth *growth, uint64_t until_ns)
{
	until_ns = TC_MAX(until_ns, growth->first_ns);
	const struct tc_trend trend = trend_of_floor(*growth, growth->level, until_ns);

	if (trend.rises || until_ns == growth->first_ns || !leaks_beside_a_batch(growth, until_ns))
		return trend;
	return (struct tc_trend){ .rises = true,
				  .per_second = (double)growth->level * NS_PER_SECOND /
						(double)(until_ns - growth->first_ns) };
}

struct tc_trend tc_growth_trend_before_teardown(const struct tc_growth *growth)
{
	return trend_of_floor(*growth, growth->built_up, growth->last_ns);
}

size_t tc_growth_levels(const struct tc_growth *growth, int64_t last_level,
			struct tc_least_held levels[TC_GROWTH_STEPS + 1])
{
	for (uint64_t i = 0; i <= growth->step; i++)
		levels[i] = (struct tc_least_held){ growth->first_ns + (i << growth->step_bits),
						    growth->lowest[i] };
	levels[growth->step + 1] = (struct tc_least_held){ growth->last_ns, last_level };
	return growth->step + 2;
}
