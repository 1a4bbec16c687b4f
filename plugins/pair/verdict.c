#include "verdict.h"

/* Shares of the recording's length, in percent. */
#define LEAST_GROWTH 25
#define LEAST_PAST_GROWTH 10 /* that an exit cut short, or that stopped */
#define LEAST_LOAD 40	     /* for growth that ends only because the load does */
#define LEAST_LOAD_TO_EXIT 25
#define MOST_RECENT 5

/*
 * A cache that fills as the square root of its lookups keeps about 0.6 of its rate, and one that
 * fills as their logarithm less. A leak keeps all of it. The line is drawn between them.
 */
#define MOST_SLOWED_RATE 0.8
#define LEAST_DEVIATIONS 2 /* below which a rare leak's own scatter explains it */
/* Half of a steady leak outlives even blocks that are kept to the end; leave room for a pool. */
#define LEAST_OVERDUE_SHARE 0.2
/* Any short command builds up its data, frees it and exits. */
#define LEAST_HOARDING_NS 1000000000

void tc_period_init(struct period *period, const struct tc_analysis *analysis)
{
	tc_analysis_span(analysis, &period->first_ns, &period->last_ns);
	while ((period->last_ns - period->first_ns) >> period->step_bits >= TC_WORK_STEPS - 1)
		period->step_bits++;
}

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

static bool is_mostly_uncertain(const struct site *site)
{
	return 2 * count_uncertain(site) > site->count;
}

static double releases_between(const struct period *period, struct tc_floor from,
			       struct tc_floor to)
{
	const size_t end = work_step(period, (uint64_t)TC_MIN(to.time_ns, (double)INT64_MAX));
	uint64_t releases = 0;

	for (size_t i = work_step(period, (uint64_t)TC_MIN(from.time_ns, (double)INT64_MAX));
	     i < end; i++)
		releases += period->releases[i];
	return (double)releases;
}

/* Whether the later half added clearly less than its share of the time, and of the work too. */
static bool is_slowing(const struct period *period, const struct tc_trend *trend, int64_t blocks,
		       int64_t level)
{
	const double rise = trend->late.level - trend->early.level;

	if (rise <= 0 || level <= 0)
		return false;
	const double count = (double)blocks * rise / (double)level;
	const double late = (trend->late.level - trend->middle.level) / rise;
	const double work = releases_between(period, trend->early, trend->late);
	double due = (trend->late.time_ns - trend->middle.time_ns) /
		     (trend->late.time_ns - trend->early.time_ns);

	if (work >= TC_MAX(count, 1))
		due = TC_MIN(due, releases_between(period, trend->middle, trend->late) / work);
	return late * (1 - due) < MOST_SLOWED_RATE * due * (1 - late) &&
	       count * (due - late) * (due - late) >
		       LEAST_DEVIATIONS * LEAST_DEVIATIONS * due * (1 - due);
}

/* Probed teardown takes up to half as long as the building: a free is one probe, a malloc two. */
static bool was_torn_down(const struct period *period, const struct site *site)
{
	const struct tc_growth *growth = &site->growth;
	const uint64_t active_ns = growth->last_ns - growth->first_ns;

	return site->process && site->process->end_ns && !site->process->replaced &&
	       site->process->end_ns <= growth->last_ns + active_ns / 2 &&
	       growth->level < growth->built_up / 2 && active_ns >= LEAST_HOARDING_NS &&
	       lasts(period, active_ns, LEAST_PAST_GROWTH) && !site->doubted &&
	       site->reclaim == RECLAIM_NEVER;
}

static enum verdict judge_growth(const struct period *period, const struct site *site,
				 const struct tc_trend *trend, uint64_t until_ns)
{
	/* What is young, by the recording or by the site's own habits, may yet be released. */
	const bool backlog = (uint64_t)site->oldest_ns < (until_ns - site->growth.first_ns) / 2 ||
			     (site->released >= site->count &&
			      (double)site->overdue < LEAST_OVERDUE_SHARE * (double)site->count);

	if (backlog || is_mostly_uncertain(site) || may_be_cache(site))
		return MAY_BE_GROWING;
	return is_slowing(period, trend, site->count, site->growth.level) ? SLOWING : GROWING;
}

static enum verdict judge_holding(const struct period *period, const struct site *site)
{
	const uint64_t active_ns = site->growth.last_ns - site->growth.first_ns;

	if (!site->count)
		return site->held_until_ns ? RECENT : RELEASED;
	if (site->reclaimable_bytes > site->bytes / 2)
		return RECLAIMABLE;
	if (is_mostly_uncertain(site))
		return UNCERTAIN;
	if (lasts(period, active_ns, LEAST_PAST_GROWTH) &&
	    tc_growth_trend(&site->growth, site->growth.last_ns).rises)
		return STOPPED_GROWING;
	if (active_ns && lasts(period, active_ns, LEAST_GROWTH) && site->allocs > 2)
		return LEVELLED_OFF;
	if (site->at_exit == site->count)
		return HELD_AT_EXIT;
	return lasts(period, (uint64_t)site->oldest_ns, MOST_RECENT) ? ONE_OFF : RECENT;
}

static struct judgement judged(enum verdict verdict, const struct tc_trend *trend)
{
	return (struct judgement){ verdict, (int64_t)TC_MIN(trend->per_second + 0.5, 0x1p53) };
}

struct judgement tc_judge_site(const struct period *period, const struct site *site)
{
	const bool exited = site->at_exit == site->count;
	const uint64_t first_ns = site->growth.first_ns;
	const uint64_t held_until_ns =
		TC_MAX(first_ns, TC_MIN(site->held_until_ns, period->last_ns));
	uint64_t until_ns = held_until_ns;
	struct tc_trend left = { 0 };

	if (lasts(period, site->load_until_ns - first_ns, least_load(period, site, exited)))
		until_ns = TC_MIN(until_ns, site->load_until_ns);
	if (site->count &&
	    lasts(period, until_ns - first_ns, exited ? LEAST_PAST_GROWTH : LEAST_GROWTH))
		left = tc_growth_trend(&site->growth, until_ns);
	if (left.rises)
		return judged(judge_growth(period, site, &left, held_until_ns), &left);
	if (was_torn_down(period, site)) {
		const struct tc_trend held = tc_growth_trend_before_teardown(&site->growth);

		if (held.all_along &&
		    !is_slowing(period, &held, site->built_up_count, site->growth.built_up))
			return judged(GREW_UNTIL_EXIT, &held);
	}
	const enum verdict verdict = judge_holding(period, site);

	/* A cache is no part of the floor, so this is its mean rate. */
	if (verdict == RECLAIMABLE && site->count >= TC_FEWEST_RISES &&
	    lasts(period, held_until_ns - first_ns, LEAST_GROWTH))
		left.per_second = (double)site->bytes * NS_PER_SECOND /
				  (double)(held_until_ns - first_ns + 1);
	return judged(verdict, &left);
}
