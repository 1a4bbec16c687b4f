#include "account.h"

#include "common/chain.h"

#include <tracecat/finding.h>

/* Parts are told if they are at least this share, so there are never more than its inverse. */
#define LEAST_PERCENT_TOLD 5

enum own_state {
	RUNNING,
	WAITING,
	BLOCKED,
	OFF_CPU, /* blocked and then waiting, with no wakeup in the recording to part the two */
	UNKNOWN,
	STATES,
};

/* Entries that read alike, with the largest of them to stand for all. */
struct told_part {
	struct tc_path_time all, largest;
};

struct told_parts {
	TC_VEC(struct told_part) list; /* in the order of their first times */
	struct told_part *largest;
};

static enum own_state state_of(const struct tc_hop *path)
{
	if (path->cause == TC_CAUSE_UNKNOWN || path->flags & TC_HOP_UNBORN)
		return UNKNOWN;
	if (tc_cause_is_sleep(path->cause))
		return path->flags & TC_HOP_NO_WAKEUP ? OFF_CPU : BLOCKED;
	return path->cause <= TC_CAUSE_INTERRUPTED ? RUNNING : WAITING;
}

static void add_up_states(const struct outlier *outlier, int64_t *state_ns)
{
	tc_vec_for(time, outlier->times)
		state_ns[state_of(time->path)] += time->total_ns;
}

struct account account_kind(const struct tc_analysis *analysis, const struct outlier *outlier)
{
	const enum tc_measure measures = tc_analysis_measures(analysis);
	int64_t state_ns[STATES] = { 0 };

	add_up_states(outlier, state_ns);
	const bool seen = outlier->times->count && !state_ns[UNKNOWN] && !state_ns[RUNNING];
	/* A call may happen to spend all its time off the CPU, and is a call all the same. */
	const bool typed =
		measures == TC_MEASURES_OTHER && tc_analysis_key_shape(analysis).has_thread;

	return (struct account){
		measures == TC_MEASURES_OFF_CPU || measures == TC_MEASURES_CPU_WAIT ||
			(typed && seen),
		measures == TC_MEASURES_CPU_WAIT ||
			(seen && !state_ns[BLOCKED] && !state_ns[OFF_CPU] &&
			 (typed || measures == TC_MEASURES_OFF_CPU)),
		outlier->times->count && outlier->thread > 0 ? outlier->times->at->path->comm
							     : NULL,
	};
}

/* `key_of` fills in three words, or returns false to leave the entry out. */
static struct told_parts gather(struct tc_pool *pool, const struct outlier *outlier,
				bool (*key_of)(struct tc_pool *pool, const struct tc_hop *path,
					       uint64_t *key))
{
	struct told_parts parts = { 0 };
	struct tc_map by_key;

	tc_map_init(&by_key, 3);
	tc_vec_reserve(&parts.list, outlier->times->count);
	tc_vec_for(time, outlier->times) {
		uint64_t key[3] = { 0 };

		if (!key_of(pool, time->path, key))
			continue;
		struct told_part *part = tc_map_get(&by_key, key);

		if (part) {
			part->all.total_ns += time->total_ns;
			part->all.tid = part->all.tid == time->tid ? time->tid : -1;
			part->largest =
				time->total_ns > part->largest.total_ns ? *time : part->largest;
		} else {
			part = &parts.list.at[parts.list.count++];
			*part = (struct told_part){ *time, *time };
			tc_map_put(&by_key, key, part);
		}
		if (!parts.largest || part->all.total_ns > parts.largest->all.total_ns)
			parts.largest = part;
	}
	tc_map_deinit(&by_key);
	return parts;
}

static bool by_chain(struct tc_pool *pool, const struct tc_hop *path, uint64_t *key)
{
	key[0] = (uintptr_t)chain_wakers(pool, path);
	key[1] = tc_last_hop(path)->cause;
	key[2] = (uintptr_t)tc_last_hop(path)->culprit;
	return true;
}

static bool by_own_sleep(struct tc_pool *pool, const struct tc_hop *path, uint64_t *key)
{
	key[0] = (uintptr_t)path->stack;
	return state_of(path) == BLOCKED || state_of(path) == OFF_CPU;
}

/* "3.00 ms (75%)". Rounded down, so that only all of it is 100%. */
static const char *share_of(struct tc_pool *pool, int64_t part_ns, const struct outlier *outlier)
{
	const int percent =
		(int)((__int128_t)part_ns * 100 / TC_MAX(outlier_elapsed_ns(outlier), 1));

	return percent ? tc_pool_format(pool, "%s (%d%%)", human_time(pool, part_ns), percent)
		       : human_time(pool, part_ns);
}

/* A sample's function speaks for a stretch of running only if it has most of it. */
static const char *place_of(struct tc_pool *pool, const struct outlier *outlier,
			    const struct told_part *part)
{
	const char *wakers = chain_wakers(pool, part->largest.path);
	const struct tc_hop *last = tc_last_hop(part->largest.path);
	const char *place = chain_place(pool, last);
	int64_t there_ns = 0;

	if (last->cause != TC_CAUSE_RUNNING)
		return place;
	tc_vec_for(time, outlier->times)
		if (tc_last_hop(time->path)->cause == TC_CAUSE_RUNNING &&
		    chain_place(pool, tc_last_hop(time->path)) == place &&
		    chain_wakers(pool, time->path) == wakers)
			there_ns += time->total_ns;
	return 2 * there_ns >= part->all.total_ns ? place : "";
}

/* "worker 217 ms < table_lock < committer, fsync: disk 8:0". */
static const char *tell_chain(struct tc_pool *pool, const struct outlier *outlier,
			      const struct told_part *part)
{
	const struct tc_hop *path = part->largest.path, *last = tc_last_hop(path);
	const char *place = place_of(pool, outlier, part);

	return tc_pool_format(pool, "%s %s%s%s%s: %s%s%s", path->comm,
			      human_time(pool, part->all.total_ns), chain_wakers(pool, path),
			      *place ? ", " : "", place, tc_cause_name(last->cause),
			      !*last->culprit			 ? ""
			      : last->cause == TC_CAUSE_RUNNABLE ? " behind "
								 : " ",
			      last->culprit);
}

static void tell_parts(struct tc_pool *pool, const struct outlier *outlier,
		       const struct told_parts *parts, struct account *account)
{
	const struct told_part *largest = parts->largest;
	const struct chain_end end = { place_of(pool, outlier, largest), largest->all.tid };
	size_t told = 0;

	account->chain = tell_chain(pool, outlier, largest);
	tc_append(&account->text, " For %s it %s.", share_of(pool, largest->all.total_ns, outlier),
		  detail_escape(pool, chain_story(pool, largest->largest.path, end)));
	tc_vec_for(part, &parts->list) {
		if (part->all.total_ns < outlier_elapsed_ns(outlier) / (100 / LEAST_PERCENT_TOLD))
			continue;
		told += 1 + (part->largest.path->next != NULL);
		tc_append(&account->lines, "\n %-5s %9s  %s", "",
			  tc_pool_format(pool, "+%s",
					 human_time(pool, (int64_t)(part->all.first_ns -
								    outlier->start.time_ns))),
			  detail_escape(pool, tell_chain(pool, outlier, part)));
	}
	/* The sentence has said all that one part of one thread would. */
	if (told < 2 && account->lines)
		*account->lines = '\0';
}

static void find_culprit(struct tc_pool *pool, const struct outlier *outlier,
			 const struct told_part *largest, struct account *account)
{
	const struct tc_hop *last = tc_last_hop(largest->largest.path);

	if (!*last->culprit || last->cause == TC_CAUSE_BLOCKED)
		return;
	account->culprit_ns = largest->all.total_ns;
	account->culprit = account->waits_for_cpu && strcmp(last->culprit, "[idle]") == 0 &&
					   outlier->end.cpu >= 0
				   ? tc_pool_format(pool, "swapper/%d", outlier->end.cpu)
				   : last->culprit;
}

static void find_main_sleep(struct tc_pool *pool, const struct outlier *outlier,
			    struct account *account)
{
	struct told_parts sleeps = gather(pool, outlier, by_own_sleep);
	const struct tc_hop *path = sleeps.largest ? sleeps.largest->largest.path : NULL;

	if (path) {
		account->blocked_stack = path->stack;
		account->blocked_in = chain_blocking_function(path->stack);
		if (path->next)
			account->woken_by = path->next->comm;
		else if (path->flags & TC_HOP_WOKEN_BY_INTERRUPT)
			account->woken_by = "[interrupt]";
	}
	free(sleeps.list.at);
}

struct account account_of(struct tc_analysis *analysis, const struct outlier *outlier)
{
	struct tc_pool *pool = tc_analysis_pool(analysis);
	struct account account = account_kind(analysis, outlier);
	int64_t state_ns[STATES] = { 0 };

	account.blocked_in = account.woken_by = account.chain = account.culprit = "";
	add_up_states(outlier, state_ns);
	account.running_ns = state_ns[RUNNING];
	account.waiting_ns = state_ns[WAITING];
	account.blocked_ns = state_ns[BLOCKED];
	struct told_parts parts = gather(pool, outlier, by_chain);

	if (parts.largest) {
		tell_parts(pool, outlier, &parts, &account);
		find_culprit(pool, outlier, parts.largest, &account);
		find_main_sleep(pool, outlier, &account);
	}
	free(parts.list.at);
	return account;
}
