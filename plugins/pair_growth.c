#include "pair_growth.h"

#define FEWEST_RISES 4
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

bool tc_growth_is_steady(struct tc_growth *growth, uint64_t last_ns)
{
	/* The level that is never gone under again, from the beginning of each step. */
	int64_t floors[TC_GROWTH_STEPS + 1] = { 0 };
	uint32_t rises = 0;

	last_ns = TC_MAX(last_ns, growth->first_ns);
	tc_growth_advance(growth, last_ns);
	floors[growth->step + 1] = growth->level;
	for (uint32_t i = growth->step + 1; i--;) {
		floors[i] = TC_MIN(floors[i + 1], growth->lowest[i]);
		rises += floors[i] < floors[i + 1];
	}
	const double middle =
		(double)(last_ns - growth->first_ns) / (double)(UINT64_C(2) << growth->step_bits);
	const size_t step = (size_t)middle;
	const double halfway =
		(double)floors[step] +
		(middle - (double)step) * ((double)floors[step + 1] - (double)floors[step]);
	/* The last step's own ups and downs are no part of the floor. */
	const double last = (double)floors[growth->step];

	return rises >= FEWEST_RISES && last > halfway &&
	       (double)growth->level - halfway >= LEAST_LATE_SHARE * (double)growth->level &&
	       last - halfway >= LEAST_LATE_SHARE / 2 * last;
}
