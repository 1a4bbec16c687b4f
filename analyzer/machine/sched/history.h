/*
 * What each thread did and who held each CPU, as tracks of stretches, and the walk over them. A
 * stretch of sleep points to the track of its waker, and a wait to that of its CPU.
 */
#ifndef TC_MACHINE_SCHED_HISTORY_H
#define TC_MACHINE_SCHED_HISTORY_H

#include "machine/sched/paths.h"

#define TC_STRETCHES_FETCHED_AHEAD 8

struct tc_sums;
struct tc_track;

/* It begins where the one before it ends. A CPU sample has no length. */
struct tc_stretch {
	uint64_t end_ns;
	const struct tc_path *path; /* NULL once many stretches were folded into this one */
	union {
		struct tc_track *behind; /* where the path goes on, or NULL */
		struct tc_sums *folded;
	};
	int32_t tid;
};

struct tc_track {
	TC_VEC(struct tc_stretch) stretches;
	uint64_t begin_ns, end_ns;
	size_t cursor;		       /* where the last walk ended; the next is usually near it */
	const struct tc_path *unknown; /* for any time that it does not hold */
	TC_VEC(struct tc_sums *) blocks; /* the sums of aligned runs of stretches, in tree order */
	TC_VEC(uint64_t) marks;		 /* while the history is compacted */
	uint64_t fold_until_ns;		 /* likewise; 0 if none of it is folded */
	uint64_t told_ns;		 /* until when a watcher has had it */
	const void *owner;
	int32_t tid; /* of its thread, whose name `unknown` has */
	bool walking;
	bool is_convoy, is_used; /* a convoy's is the history's own, and goes once it is unused */
};

struct tc_history {
	struct tc_paths paths;
	TC_VEC(struct tc_track *) tracks;
	size_t entries, entry_limit; /* stretches and sums held, and how many before a compaction */
	uint64_t compactions;
	TC_VEC(uint64_t) marks;
	struct tc_case *kept_case; /* the last from tc_sched_keep_case, or NULL */
};

void tc_history_init(struct tc_history *history, struct tc_pool *pool);
void tc_history_deinit(struct tc_history *history);
/* The track is the caller's, must have no stretches yet, and must not move. */
void tc_history_add_track(struct tc_history *history, struct tc_track *track,
			  const struct tc_path *unknown);

/* The track to put behind a sleep that is being added: its waker's, or one that reads the same. */
struct tc_track *tc_history_shortcut(struct tc_history *history, struct tc_stretch sleep,
				     uint64_t begin_ns);
void tc_track_grow(struct tc_track *track);

/* By members, since a wide copy would wait for the stores that have just made them. */
TC_INLINE void tc_stretch_copy(struct tc_stretch *to, struct tc_stretch from)
{
	to->end_ns = from.end_ns;
	to->path = from.path;
	to->behind = from.behind;
	to->tid = from.tid;
}

/* Goes on to the stretch's end, unless the track is past it already. */
TC_INLINE void tc_track_add(struct tc_history *history, struct tc_track *track,
			    struct tc_stretch stretch)
{
	const size_t count = track->stretches.count;
	struct tc_stretch *last = count ? &track->stretches.at[count - 1] : NULL;
	struct tc_track *behind = stretch.behind;

	if (stretch.end_ns < track->end_ns + !stretch.path->unsampled)
		return;
	if (behind && tc_cause_is_sleep(stretch.path->hop.cause))
		behind = tc_history_shortcut(history, stretch, track->end_ns);
	track->end_ns = stretch.end_ns;
	if (count && last->path == stretch.path && !last->behind && !behind &&
	    last->tid == stretch.tid && !stretch.path->unsampled) {
		last->end_ns = stretch.end_ns;
		return;
	}
	if (tc_unlikely(count == track->stretches.capacity))
		tc_track_grow(track);
	last = &track->stretches.at[track->stretches.count++];
	__builtin_prefetch(last + TC_STRETCHES_FETCHED_AHEAD, 1);
	tc_stretch_copy(last, stretch);
	last->behind = behind;
	history->entries++;
}

/* How many of its stretches end by this time. */
size_t tc_track_count_ended(const struct tc_track *track, uint64_t time_ns);
/* Adds all the time from `begin_ns` to `end_ns`, in entries that are yet to be merged. */
void tc_track_walk(struct tc_history *history, struct tc_track *track, uint64_t begin_ns,
		   uint64_t end_ns, struct tc_path_times *times);
/* The same for a part of one stretch, which need not be in a track. */
void tc_stretch_walk(struct tc_history *history, const struct tc_stretch *stretch,
		     uint64_t begin_ns, uint64_t end_ns, struct tc_path_times *times);

/*
 * Forgets what ended by `oldest_ns`, and folds long tracks into sums. A later walk of what is held
 * now may begin or end only at the times in `marks`, or in a track's own; the rest reads as
 * unknown.
 */
void tc_history_compact(struct tc_history *history, uint64_t oldest_ns);

#endif
