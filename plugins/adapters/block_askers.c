#include "block_askers.h"

/* Bios that fail, or go to a device without requests, are never issued. */
#define MAX_ASKS 65536
#define MAX_RIVALS 16
#define RECENT_ISSUES 256

struct ask {
	struct block_range range;
	uint64_t serial, time_ns;
	int32_t tid;
	bool restored;
};

struct askers {
	struct tc_tree *asks;
	uint64_t last_serial;
	struct ask issued[RECENT_ISSUES];
	size_t issue_count;
};

static int compare_asks(const void *left, const void *right)
{
	const struct ask *a = left, *b = right;

	if (a->range.dev != b->range.dev)
		return TC_COMPARE(a->range.dev, b->range.dev);
	if (a->range.op != b->range.op)
		return TC_COMPARE(a->range.op, b->range.op);
	return a->range.sector != b->range.sector ? TC_COMPARE(a->range.sector, b->range.sector)
						  : TC_COMPARE(a->serial, b->serial);
}

struct askers *askers_create(void)
{
	struct askers *askers = tc_alloc(1, sizeof *askers);

	askers->asks = tc_tree_create(sizeof(struct ask), compare_asks);
	return askers;
}

void askers_destroy(struct askers *askers)
{
	if (askers)
		tc_tree_destroy(askers->asks);
	free(askers);
}

/* An empty write asks for a flush. All of a device's flushes get the same one sector. */
static struct block_range placed(struct block_range range)
{
	if (range.op == OP_FLUSH || (range.op == OP_WRITE && !range.sectors))
		return (struct block_range){ range.dev, OP_FLUSH, 0, 1 };
	range.sectors = TC_MIN(range.sectors, UINT64_MAX - range.sector);
	return range;
}

static uint64_t end_of(struct block_range range)
{
	return range.sector + range.sectors;
}

static bool overlaps(const struct ask *ask, struct block_range range)
{
	return ask && ask->range.dev == range.dev && ask->range.op == range.op &&
	       TC_MAX(ask->range.sector, range.sector) < TC_MIN(end_of(ask->range), end_of(range));
}

/* The oldest that starts with the range; else one that runs into it; else the first within it. */
static struct ask *first_in(const struct askers *askers, struct block_range range)
{
	struct ask *before = tc_tree_floor(askers->asks, &(struct ask){ range });
	struct ask *next = tc_tree_next(askers->asks, before);

	if (!overlaps(next, range))
		next = NULL;
	return (next && next->range.sector == range.sector) || !overlaps(before, range) ? next
											: before;
}

static void forget_older_half(struct askers *askers)
{
	for (struct ask *ask = tc_tree_next(askers->asks, NULL), *next; ask; ask = next) {
		next = tc_tree_next(askers->asks, ask);
		if (ask->serial + MAX_ASKS / 2 <= askers->last_serial)
			tc_tree_remove(askers->asks, ask);
	}
}

static void keep(struct askers *askers, struct ask ask)
{
	if (!ask.range.sectors)
		return;
	if (tc_tree_count(askers->asks) >= MAX_ASKS)
		forget_older_half(askers);
	ask.serial = ++askers->last_serial;
	tc_tree_get(askers->asks, &ask);
}

void askers_add(struct askers *askers, struct block_range range, const struct tc_event *event)
{
	const struct ask *same = first_in(askers, range = placed(range));

	/* A request that was handed back is inserted again, by a kworker. */
	if (!same || !same->restored)
		keep(askers, (struct ask){ range, .time_ns = event->time_ns, .tid = event->tid });
}

/* Leaves what lies before and after the range. */
static void cut(struct askers *askers, struct ask *ask, struct block_range range)
{
	struct ask after = *ask;

	after.range.sector = TC_MIN(end_of(range), end_of(ask->range));
	after.range.sectors = end_of(ask->range) - after.range.sector;
	if (ask->range.sector < range.sector)
		ask->range.sectors = range.sector - ask->range.sector;
	else
		tc_tree_remove(askers->asks, ask);
	keep(askers, after);
}

int32_t askers_find(struct askers *askers, struct block_range range, uint64_t since_ns,
		    int32_t likely_tid)
{
	const struct ask *ask = first_in(askers, range = placed(range)), *rival = ask;

	for (int i = 0; i < MAX_RIVALS && overlaps(rival, range); i++) {
		if (rival->tid == likely_tid)
			ask = rival;
		rival = tc_tree_next(askers->asks, rival);
	}
	return ask && ask->time_ns >= since_ns ? ask->tid : NO_ASKER;
}

int32_t askers_take(struct askers *askers, struct block_range range, uint64_t since_ns)
{
	struct ask first = { placed(range), .time_ns = UINT64_MAX, .tid = NO_ASKER };
	struct block_range rest = first.range;

	for (struct ask *ask; (ask = first_in(askers, rest));) {
		const struct ask taken = *ask;

		cut(askers, ask, rest);
		if (taken.time_ns < since_ns)
			continue;
		if (taken.time_ns < first.time_ns) {
			first.time_ns = taken.time_ns;
			first.tid = taken.tid;
		}
		/* One flush serves all who wait for one. */
		if (rest.op == OP_FLUSH)
			continue;
		rest.sector = TC_MIN(end_of(taken.range), end_of(first.range));
		rest.sectors = end_of(first.range) - rest.sector;
	}
	askers->issued[askers->issue_count++ % RECENT_ISSUES] = first;
	return first.tid;
}

void askers_restore(struct askers *askers, struct block_range range)
{
	struct ask ask = { placed(range), .time_ns = UINT64_MAX, .tid = NO_ASKER };

	for (size_t age = 1; age <= TC_MIN(askers->issue_count, RECENT_ISSUES); age++) {
		const struct ask *issued =
			&askers->issued[(askers->issue_count - age) % RECENT_ISSUES];

		if (overlaps(issued, ask.range)) {
			ask.time_ns = issued->time_ns;
			ask.tid = issued->tid;
			break;
		}
	}
	ask.restored = true;
	keep(askers, ask);
}
