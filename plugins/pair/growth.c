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
		growth->lowest[++growth->step] = growth->level;
}

void tc_growth_leave(struct tc_growth *growth, uint64_t start_ns)
{
	const uint64_t part_ns = (growth->last_ns - growth->first_ns) / PARTS + 1;

	growth->leaky_parts |= 1U << TC_MIN((start_ns - growth->first_ns) / part_ns, PARTS - 1);
}

static bool floor_rises(const struct tc_growth *growth, uint64_t until_ns)
{
	/* The level that is never gone under again, from the beginning of each step. */
	int64_t floors[TC_GROWTH_STEPS + 1] = { 0 };
	uint32_t rises = 0;

	floors[growth->step + 1] = growth->level;
	for (uint32_t i = growth->step + 1; i--;) {
		floors[i] = TC_MIN(floors[i + 1], growth->lowest[i]);
		rises += floors[i] < floors[i + 1];
	}
	const double middle =
		(double)(until_ns - growth->first_ns) / (double)(UINT64_C(2) << growth->step_bits);
	const size_t step = (size_t)middle;
	const double halfway =
		(double)floors[step] +
		(middle - (double)step) * ((double)floors[step + 1] - (double)floors[step]);
	/* The last step's own ups and downs are no part of the floor. */
	const double last = (double)floors[growth->step];

	return rises >= TC_FEWEST_RISES && last > halfway &&
	       (double)growth->level - halfway >= LEAST_LATE_SHARE * (double)growth->level &&
	       last - halfway >= LEAST_LATE_SHARE / 2 * last;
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

bool tc_growth_is_steady(struct tc_growth *growth, uint64_t until_ns)
{
	until_ns = TC_MAX(until_ns, growth->first_ns);
	tc_growth_advance(growth, until_ns);
	return floor_rises(growth, until_ns) || leaks_beside_a_batch(growth, until_ns);
}
