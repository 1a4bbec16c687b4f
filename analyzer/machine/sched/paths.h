/* Paths of threads, interned, and sums of time by path. */
#ifndef TC_MACHINE_SCHED_PATHS_H
#define TC_MACHINE_SCHED_PATHS_H

#include "base/base.h"
#include "base/map.h"

#include <tracecat/cause.h>

/* Waits that are throttling if enough of them turn out to end at the same point of a period. */
struct tc_suspicion;

/* Every tc_hop that is handed out is the first member of one of these. */
struct tc_path {
	struct tc_hop hop; /* with no `comm`, it is what held a CPU, and only names a culprit */
	struct tc_suspicion *suspicion;
	const struct tc_path *head; /* its first hop alone */
	/* If it ends in a CPU sample, the path whose time this shares. Its sums are counts. */
	const struct tc_path *unsampled;
	uint32_t depth;
	bool is_elided; /* right after its first hop */
	uint32_t *slot; /* scratch: where it was last put in a list of sums */
};

struct tc_path_table {
	struct tc_map by_hop;
	struct tc_arena arena;
	struct tc_arena slots; /* apart, since walks write them while the model reads the paths */
};

/* The model and the walks may run at once, so each makes its paths in a table of its own. */
struct tc_paths {
	const struct tc_path *elided, *other_holders;
	const char *none; /* "" */
	struct tc_path_table modelled;
	struct tc_path_table walked; /* waits with their culprits, and all paths of several hops */
	struct tc_map by_head_and_rest;
};

void tc_paths_init(struct tc_paths *paths, struct tc_pool *pool);
void tc_paths_deinit(struct tc_paths *paths);

/* The path of one hop. Texts that do not apply may be NULL, and so may the suspicion. */
const struct tc_path *tc_path_of(struct tc_paths *paths, struct tc_hop hop,
				 struct tc_suspicion *suspicion);
/* The hop with what held its CPU, or interrupted it, as its culprit. */
const struct tc_path *tc_path_blame(struct tc_paths *paths, const struct tc_path *waiter,
				    const struct tc_path *holder);
/* The hop in front of a path, or with what held its CPU as its culprit. */
const struct tc_path *tc_path_join(struct tc_paths *paths, const struct tc_path *head,
				   const struct tc_path *rest);

/* The same for entries' paths. Where paths are very many, a brief entry's new one loses detail. */
void tc_path_times_join(struct tc_paths *paths, const struct tc_path *head,
			struct tc_path_time *times, size_t count);

TC_INLINE struct tc_path *tc_path_from(const struct tc_hop *hop)
{
	return (struct tc_path *)hop;
}

/* The entry from `first` on in which the path was last put, if it still is; or NULL. */
TC_INLINE struct tc_path_time *tc_path_times_find(const struct tc_path_times *times, size_t first,
						  const struct tc_path *path)
{
	const size_t slot = *path->slot;

	return slot - first < times->count - first && times->at[slot].path == &path->hop
		       ? &times->at[slot]
		       : NULL;
}

/* Adds to that entry, or else appends. */
TC_INLINE void tc_path_times_put(struct tc_path_times *times, size_t first,
				 struct tc_path_time time)
{
	struct tc_path_time *same = tc_path_times_find(times, first, tc_path_from(time.path));

	if (same) {
		same->total_ns += time.total_ns;
		same->first_ns = TC_MIN(same->first_ns, time.first_ns);
		same->tid = same->tid == time.tid ? time.tid : -1;
	} else {
		*tc_path_from(time.path)->slot = (uint32_t)times->count;
		tc_vec_reserve(times, times->count + 1);
		same = &times->at[times->count++];
		same->path = time.path;
		same->total_ns = time.total_ns;
		same->first_ns = time.first_ns;
		same->tid = time.tid;
	}
}

/* Leaves each path once among the entries from `first` on. */
void tc_path_times_merge(struct tc_path_times *times, size_t first);
/* Merges them all, if enough were added since the last time. */
TC_INLINE void tc_path_times_tidy(struct tc_path_times *times)
{
	if (times->count > 2 * times->merged + 32) {
		tc_path_times_merge(times, 0);
		times->merged = times->count;
	}
	/* One walk can pass through far more entries than it leaves. */
	if (times->capacity > 8 * times->count + 256) {
		times->capacity = 2 * times->count + 1;
		times->at = tc_resize(times->at, times->capacity, sizeof *times->at);
	}
}

void tc_path_times_append(struct tc_path_times *into, const struct tc_path_times *from);

/* That a wait was throttling. */
enum tc_proof {
	TC_PROOF_NONE,
	TC_PROOF_POSSIBLE, /* it stays a wait for a CPU */
	TC_PROOF_INFERRED,
	TC_PROOF_COUNTED, /* and cpu.stat bears it out */
};

/* As tc_path_times_settle. */
void tc_paths_settle(struct tc_paths *paths, struct tc_path_times *times,
		     enum tc_proof (*proof_of)(struct tc_suspicion *suspicion));

#endif
