#include "machine/sched/paths.h"

/* A longer path keeps its two ends, which are the victim and the cause. */
#define MAX_HOPS 12
/* Past this many paths, brief new ones lose detail; past the second, all do. */
#define MANY_PATHS 50000
#define MAX_WHOLE_PATHS 400000
#define BRIEF_NS 1000000

const char *tc_cause_name(enum tc_cause cause)
{
	static const char *const names[TC_CAUSES] = {
		"running", "interrupted", "runnable", "throttled", "disk",    "disk-queue",
		"timer",   "network",	  "stopped",  "blocked",   "unknown",
	};

	return names[cause];
}

void tc_paths_init(struct tc_paths *paths, struct tc_pool *pool)
{
	*paths = (struct tc_paths){ .none = tc_pool_text(pool, "") };
	tc_map_init(&paths->modelled.by_hop, 1);
	tc_map_init(&paths->walked.by_hop, 1);
	tc_map_init(&paths->by_head_and_rest, 2);
	paths->elided = tc_path_of(paths,
				   (struct tc_hop){ .comm = tc_pool_text(pool, "..."),
						    .cause = TC_CAUSE_BLOCKED,
						    .flags = TC_HOP_ELIDED },
				   NULL);
	paths->other_holders = tc_path_of(
		paths, (struct tc_hop){ .culprit = tc_pool_text(pool, "many others") }, NULL);
}

static void table_deinit(struct tc_path_table *table)
{
	tc_map_deinit(&table->by_hop);
	tc_arena_deinit(&table->arena);
	tc_arena_deinit(&table->slots);
}

void tc_paths_deinit(struct tc_paths *paths)
{
	table_deinit(&paths->modelled);
	table_deinit(&paths->walked);
	tc_map_deinit(&paths->by_head_and_rest);
}

static struct tc_path *add_path(struct tc_path_table *table, struct tc_path model)
{
	struct tc_path *path = TC_NEW(&table->arena, struct tc_path);

	*path = model;
	path->slot = TC_NEW(&table->slots, uint32_t);
	return path;
}

/* Only a walk finds out who held a CPU. */
TC_INLINE bool names_holder(const struct tc_hop *hop)
{
	return hop->cause == TC_CAUSE_RUNNABLE &&
	       (*hop->culprit || *hop->culprit_cgroup ||
		hop->flags & (TC_HOP_REAL_TIME_CULPRIT | TC_HOP_STALLED));
}

TC_INLINE bool is_same(const struct tc_hop *a, const struct tc_hop *b)
{
	return a->comm == b->comm && a->cgroup == b->cgroup && a->stack == b->stack &&
	       a->call == b->call && a->futex == b->futex && a->culprit == b->culprit &&
	       a->culprit_cgroup == b->culprit_cgroup && a->cause == b->cause &&
	       a->flags == b->flags;
}

TC_INLINE uint64_t mix(uint64_t seed, const void *a, const void *b)
{
	const __uint128_t wide = (__uint128_t)((uintptr_t)a ^ seed) * ((uintptr_t)b ^ ~seed << 1);

	return (uint64_t)wide ^ (uint64_t)(wide >> 64);
}

const struct tc_path *tc_path_of(struct tc_paths *paths, struct tc_hop hop,
				 struct tc_suspicion *suspicion)
{
	struct tc_path *path;

	hop.cgroup = hop.cgroup ? hop.cgroup : paths->none;
	hop.call = hop.call ? hop.call : paths->none;
	hop.futex = hop.futex ? hop.futex : paths->none;
	hop.culprit = hop.culprit ? hop.culprit : paths->none;
	hop.culprit_cgroup = hop.culprit_cgroup ? hop.culprit_cgroup : paths->none;
	struct tc_path_table *table = names_holder(&hop) ? &paths->walked : &paths->modelled;
	const uint64_t seed = table->by_hop.seed;
	/* The key is a hash, to keep the map small. Hops that share one take the keys after it. */
	uint64_t key = mix(seed + hop.cause, hop.comm, hop.stack) +
		       mix(seed * 3 + hop.flags, hop.call, hop.culprit) +
		       mix(seed * 5, hop.cgroup, hop.futex) +
		       mix(seed * 7, hop.culprit_cgroup, suspicion);

	for (; (path = tc_map_seek_words(&table->by_hop, &key, 1)->value); key++)
		if (tc_likely(is_same(&path->hop, &hop) && path->suspicion == suspicion))
			return path;
	path = add_path(table, (struct tc_path){ hop, suspicion, .depth = 1 });
	path->head = path;
	tc_map_put(&table->by_hop, &key, path);
	if (hop.cause == TC_CAUSE_RUNNING && hop.stack) {
		hop.stack = NULL;
		path->unsampled = tc_path_of(paths, hop, NULL);
	}
	return path;
}

const struct tc_path *tc_path_blame(struct tc_paths *paths, const struct tc_path *waiter,
				    const struct tc_path *holder)
{
	struct tc_hop hop = waiter->hop;

	hop.culprit = holder->hop.culprit;
	hop.culprit_cgroup = holder->hop.culprit_cgroup;
	hop.flags |= holder->hop.flags;
	return is_same(&hop, &waiter->hop) ? waiter : tc_path_of(paths, hop, waiter->suspicion);
}

static const struct tc_path *prepend(struct tc_paths *paths, const struct tc_path *head,
				     const struct tc_path *rest)
{
	struct tc_path *path =
		add_path(&paths->walked,
			 (struct tc_path){ head->hop, rest->suspicion, head,
					   .depth = rest->depth + 1, rest->head == paths->elided });

	path->hop.next = &rest->hop;
	if (rest->unsampled)
		path->unsampled = tc_path_join(paths, head, rest->unsampled);
	return path;
}

/* The path after the hop that is to be left out, and after any mark of earlier ones. */
static const struct tc_path *shorten(const struct tc_path *rest, uint32_t most_hops)
{
	while (rest->depth > most_hops || rest->hop.flags & TC_HOP_ELIDED)
		rest = tc_path_from(rest->hop.next);
	return rest;
}

const struct tc_path *tc_path_join(struct tc_paths *paths, const struct tc_path *head,
				   const struct tc_path *rest)
{
	const uint64_t key[] = { (uintptr_t)head, (uintptr_t)rest };
	const struct tc_path *path = tc_map_seek_words(&paths->by_head_and_rest, key, 2)->value;

	if (tc_likely(path))
		return path;
	if (!rest->hop.comm)
		path = tc_path_blame(paths, head, rest);
	else if (rest->head == head && rest->hop.next)
		path = rest; /* a queue of like threads on one lock */
	else if (rest->depth < MAX_HOPS)
		path = prepend(paths, head, rest);
	else
		path = tc_path_join(
			paths, head,
			tc_path_join(paths, paths->elided, shorten(rest, MAX_HOPS - 2)));
	tc_map_put(&paths->by_head_and_rest, key, (void *)path);
	return path;
}

static TC_COLD void join_anew(struct tc_paths *paths, const struct tc_path *head,
			      struct tc_path_time *time)
{
	const struct tc_path *rest = tc_path_from(time->path);
	const size_t most = time->total_ns < BRIEF_NS ? MANY_PATHS : MAX_WHOLE_PATHS;

	if (!rest->hop.comm && *rest->hop.culprit && paths->walked.by_hop.count > most) {
		rest = paths->other_holders;
		time->tid = -1;
	} else if (rest->depth > 1 && paths->by_head_and_rest.count > most) {
		rest = tc_path_join(paths, paths->elided, shorten(rest, 1));
	}
	time->path = &tc_path_join(paths, head, rest)->hop;
}

/* Cache misses take most of the time, so each step is started for all entries before the next. */
void tc_path_times_join(struct tc_paths *paths, const struct tc_path *head,
			struct tc_path_time *times, size_t count)
{
	const struct tc_map *joined = &paths->by_head_and_rest;

	for (size_t i = 1; i < count; i++) {
		const uint64_t key[] = { (uintptr_t)head, (uintptr_t)times[i].path };

		__builtin_prefetch(tc_map_home_slot(joined, key, 2));
	}
	for (size_t i = 0; i < count; i++) {
		const uint64_t key[] = { (uintptr_t)head, (uintptr_t)times[i].path };
		const struct tc_path *path = tc_map_seek_words(joined, key, 2)->value;

		if (tc_likely(path))
			times[i].path = &path->hop;
		else
			join_anew(paths, head, &times[i]);
		__builtin_prefetch(&tc_path_from(times[i].path)->slot);
	}
}

void tc_path_times_merge(struct tc_path_times *times, size_t first)
{
	const size_t count = times->count;

	times->count = first;
	for (size_t i = first; i < count; i++)
		tc_path_times_put(times, first, times->at[i]);
}

void tc_path_times_append(struct tc_path_times *into, const struct tc_path_times *from)
{
	tc_vec_for(time, from)
		tc_vec_push(into, *time);
	tc_path_times_tidy(into);
}

/* The path as it reads once it is known whether its wait was throttling. */
static const struct tc_path *resolve(struct tc_paths *paths, const struct tc_path *path,
				     enum tc_proof proof)
{
	struct tc_hop hop = path->hop;

	if (hop.next)
		return tc_path_join(paths, path->head,
				    resolve(paths, tc_path_from(hop.next), proof));
	/* Each of these explains a wait of any length. */
	if (proof == TC_PROOF_POSSIBLE &&
	    !(hop.flags & (TC_HOP_REAL_TIME_CULPRIT | TC_HOP_NICED | TC_HOP_STALLED)))
		hop.flags |= TC_HOP_MAYBE_THROTTLED;
	if (proof >= TC_PROOF_INFERRED) {
		hop.cause = TC_CAUSE_THROTTLED;
		hop.flags &= ~(uint32_t)TC_HOP_STALLED;
		hop.flags |= proof == TC_PROOF_INFERRED ? TC_HOP_INFERRED : 0;
		hop.culprit = hop.culprit_cgroup = NULL;
		hop.flags &= ~(uint32_t)TC_HOP_REAL_TIME_CULPRIT;
	}
	return tc_path_of(paths, hop, NULL);
}

/* Each sample takes its part of what is left, so that the parts sum exactly. */
static void share_among_samples(struct tc_path_times *times)
{
	TC_FREED int64_t *samples_left = tc_alloc(times->count, sizeof *samples_left);

	for (int pass = 0; pass < 2; pass++) {
		tc_vec_for(time, times) {
			const struct tc_path *unsampled = tc_path_from(time->path)->unsampled;
			struct tc_path_time *whole =
				unsampled ? tc_path_times_find(times, 0, unsampled) : NULL;
			const int64_t samples = time->total_ns;

			if (!whole) {
				time->total_ns = unsampled ? 0 : samples;
			} else if (!pass) {
				samples_left[whole - times->at] += samples;
			} else {
				time->total_ns = (int64_t)((__int128_t)whole->total_ns * samples /
							   samples_left[whole - times->at]);
				whole->total_ns -= time->total_ns;
				samples_left[whole - times->at] -= samples;
			}
		}
	}
}

static int compare_first_times(const void *left, const void *right)
{
	const struct tc_path_time *a = left, *b = right;

	return TC_COMPARE(a->first_ns, b->first_ns);
}

void tc_paths_settle(struct tc_paths *paths, struct tc_path_times *times,
		     enum tc_proof (*proof_of)(struct tc_suspicion *suspicion))
{
	size_t kept = 0;

	tc_vec_for(time, times) {
		const struct tc_path *path = tc_path_from(time->path);

		if (!path->suspicion)
			continue;
		const enum tc_proof proof = proof_of(path->suspicion);

		time->path = &resolve(paths, path, proof)->hop;
		time->tid = proof >= TC_PROOF_INFERRED ? -1 : time->tid;
	}
	tc_path_times_merge(times, 0);
	share_among_samples(times);
	tc_vec_for(time, times)
		if (time->total_ns)
			times->at[kept++] = *time;
	times->merged = times->count = kept;
	tc_vec_sort(times, compare_first_times);
}
