/* Paths of threads in words, for `why` and for the worst cases. Texts are from the pool. */
#ifndef TC_COMMON_CHAIN_H
#define TC_COMMON_CHAIN_H

#include <tracecat/tracecat.h>

/* The names of the threads, from the first. Neighbours of one name count once. */
const struct tc_stack *chain_via(struct tc_pool *pool, const struct tc_hop *path);
/* What follows the first name, with the locks: " < table_lock < committer < wal_lock < flusher". */
const char *chain_wakers(struct tc_pool *pool, const struct tc_hop *path);
/* The first frame that says why a thread left its CPU; "" if frames have no names. */
const char *chain_blocking_function(const struct tc_stack *stack);
/* Where a thread was, in a word: its system call, else that frame, or the function that it ran. */
const char *chain_place(struct tc_pool *pool, const struct tc_hop *hop);

/* The same, remembered: many hops are in one place, and each takes a search of the whole stack. */
struct chain_places {
	struct tc_pool *pool;
	struct tc_map known;
};

void chain_places_init(struct chain_places *places, struct tc_pool *pool);
/* Accepts places that are all zeros. */
void chain_places_deinit(struct chain_places *places);
const char *chain_places_get(struct chain_places *places, const struct tc_hop *hop);

/* What else is known of the thread or culprit at the end of a path. */
struct chain_end {
	const char *place;
	int32_t tid;	   /* as in tc_path_time; not told unless it is above 0 */
	const char *quota; /* the cgroup whose own counters show that it was throttled; or NULL */
};

/* What the first thread did, in the past tense: "waited for flusher, which ran in fsync". */
const char *chain_story(struct tc_pool *pool, const struct tc_hop *path, struct chain_end end);

#endif
