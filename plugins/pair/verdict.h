/* What one site allocated and still holds, and the verdict on whether that is a leak. */
#ifndef TC_PAIR_VERDICT_H
#define TC_PAIR_VERDICT_H

#include "growth.h"
#include "kmemprof/peak.h"

#define TC_WORK_STEPS 1024

/* From the least likely leak to the likeliest. */
enum verdict {
	RELEASED,
	UNCERTAIN,
	RECENT,
	RECLAIMABLE,
	LEVELLED_OFF,
	HELD_AT_EXIT,
	ONE_OFF,
	STOPPED_GROWING,
	SLOWING,
	MAY_BE_GROWING,
	GREW_UNTIL_EXIT,
	GROWING,
};

/* Whether the kernel would take a block back by itself, if memory ran short. */
enum reclaim {
	RECLAIM_NEVER,
	RECLAIM_MAYBE,
	RECLAIM_SURELY,
};

struct site {
	struct tc_level level; /* only for --at peak */
	struct site *twin;     /* the earlier row that this one is counted in, or NULL */
	bool has_one_path;     /* so its blocks are all of one sort */
	enum reclaim reclaim;
	int64_t allocs, alloc_bytes, released;
	double lifetimes_ns;	/* of those released, added up */
	int64_t built_up_count; /* held at the last allocation */
	struct tc_growth growth;
	const struct tc_life *process; /* or image, of the last allocation; or NULL */
	int64_t unseen_frees;
	/* Of the leftovers that are old enough. */
	int64_t count, bytes, at_exit, uncertain, oldest_ns;
	int64_t reclaimable_bytes, maybe_reclaimable;
	int64_t overdue; /* older than its released blocks became on average */
	const char *path;
	uint64_t held_until_ns;
	/* The last allocation of the rows that began before this one stopped. */
	uint64_t load_until_ns;
	bool doubted; /* its releases may be missing from the recording */
};

struct period {
	uint64_t first_ns, last_ns; /* of the selected time */
	uint64_t last_allocation_ns;
	/* How busy it was: the releases of all rows in each step. */
	uint32_t step_bits;
	uint64_t releases[TC_WORK_STEPS];
};

struct judgement {
	enum verdict verdict;
	int64_t per_second; /* bytes, or things if they have no size */
};

static inline size_t work_step(const struct period *period, uint64_t now_ns)
{
	return TC_MIN((now_ns - TC_MIN(now_ns, period->first_ns)) >> period->step_bits,
		      TC_WORK_STEPS - 1);
}

static inline struct site *site_of(const struct tc_row *row)
{
	struct site *site = (void *)row->data;

	return site->twin ? site->twin : site;
}

/* Every row but those that are counted in a twin. */
#define sites_for(row, analysis)                                                                   \
	tc_rows_for(row, analysis)                                                                 \
		if (site_of(row) == (void *)(row)->data)

static inline int64_t count_uncertain(const struct site *site)
{
	return site->doubted ? site->count : site->uncertain;
}

static inline bool may_be_cache(const struct site *site)
{
	return 2 * site->maybe_reclaimable > site->count;
}

void tc_period_init(struct period *period, const struct tc_analysis *analysis);
/* Sets each site's `load_until_ns`. Returns the time of the very last allocation. */
uint64_t tc_find_loads(struct tc_analysis *analysis);
struct judgement tc_judge_site(const struct period *period, const struct site *site);

#endif
