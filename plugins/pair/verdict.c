#include "verdict.h"

/* Shares of the recording's length, in percent. */
#define LEAST_GROWTH 25
#define LEAST_PAST_GROWTH 10 /* that an exit cut short, or that stopped */
#define LEAST_LOAD 40	     /* for growth that ends only because the load does */
#define LEAST_LOAD_TO_EXIT 25
#define MOST_RECENT 5

struct load {
	struct site *site;
	uint32_t row_index; /* in the order of first allocations */
	uint64_t last_ns;   /* the latest allocation of this row and all before it */
};

static int compare_loads(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	return TC_COMPARE(a->row_index, b->row_index);
}

uint64_t tc_find_loads(struct tc_analysis *analysis)
{
	TC_VEC(struct load) loads = { 0 };
	uint64_t last_ns = 0;

	sites_for(row, analysis)
		tc_vec_push(&loads, (struct load){ site_of(row), row->index });
	tc_vec_sort(&loads, compare_loads);
	tc_vec_for(load, &loads)
		load->last_ns = last_ns = TC_MAX(last_ns, load->site->growth.last_ns);
	tc_vec_for(load, &loads) {
		const struct load *low = load;

		for (const struct load *high = loads.at + loads.count; high - low > 1;) {
			const struct load *middle = low + (high - low) / 2;

			*(middle->site->growth.first_ns < load->site->growth.last_ns ? &low
										     : &high) =
				middle;
		}
		load->site->load_until_ns = low->last_ns;
	}
	free(loads.at);
	return last_ns;
}

static bool lasts(const struct period *period, uint64_t length_ns, uint32_t percent)
{
	return length_ns >= (period->last_ns - period->first_ns) / 100 * percent;
}

/* A load after which nothing more was allocated was all the work there was before the exit. */
static uint32_t least_load(const struct period *period, const struct site *site, bool exited)
{
	if (!exited)
		return LEAST_LOAD;
	return site->load_until_ns == period->last_allocation_ns ? LEAST_PAST_GROWTH
								 : LEAST_LOAD_TO_EXIT;
}

enum verdict tc_judge_site(const struct period *period, struct site *site)
{
	const bool exited = site->at_exit == site->count;
	const bool uncertain = 2 * count_uncertain(site) > site->count;
	const uint64_t first_ns = site->growth.first_ns,
		       active_ns = site->growth.last_ns - first_ns;
	uint64_t until_ns = TC_MAX(first_ns, TC_MIN(site->held_until_ns, period->last_ns));
	/* With nothing left from the earlier half, it may be a backlog being worked off. */
	const bool backlog = (uint64_t)site->oldest_ns < (until_ns - first_ns) / 2;

	if (!site->count)
		return site->held_until_ns ? RECENT : RELEASED;
	if (lasts(period, site->load_until_ns - first_ns, least_load(period, site, exited)))
		until_ns = TC_MIN(until_ns, site->load_until_ns);
	if (lasts(period, until_ns - first_ns, exited ? LEAST_PAST_GROWTH : LEAST_GROWTH) &&
	    tc_growth_is_steady(&site->growth, until_ns))
		return uncertain || backlog || may_be_cache(site) ? MAY_BE_GROWING : GROWING;
	if (site->reclaimable_bytes > site->bytes / 2)
		return RECLAIMABLE;
	if (uncertain)
		return UNCERTAIN;
	if (lasts(period, active_ns, LEAST_PAST_GROWTH) &&
	    tc_growth_is_steady(&site->growth, site->growth.last_ns))
		return STOPPED_GROWING;
	if (active_ns && lasts(period, active_ns, LEAST_GROWTH) && site->allocs > 2)
		return LEVELLED_OFF;
	if (exited)
		return HELD_AT_EXIT;
	return lasts(period, (uint64_t)site->oldest_ns, MOST_RECENT) ? ONE_OFF : RECENT;
}
