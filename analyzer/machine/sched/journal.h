/*
 * The model's way to its history. Extending tracks, walking and folding them are left to another
 * thread, so the model may look into a track only after tc_journal_finish.
 */
#ifndef TC_MACHINE_SCHED_JOURNAL_H
#define TC_MACHINE_SCHED_JOURNAL_H

#include "base/call_queue.h"
#include "machine/sched/history.h"

struct tc_journal {
	/* Its status is the number of compactions that are due in all. */
	struct tc_call_queue queue;
	struct tc_history *history;
	uint64_t compactions; /* that were asked for */
	/* Apart from the model's own data, which the other core would take. */
	struct tc_arena tracks;
};

struct tc_journal_entry {
	union {
		struct tc_track *track;
		struct tc_path_times *times;
	};
	struct tc_stretch stretch;
};

struct tc_journal_walk {
	struct tc_journal_entry entry;
	uint64_t begin_ns;
};

void tc_journal_init(struct tc_journal *journal, struct tc_history *history);
void tc_journal_deinit(struct tc_journal *journal);

static inline void tc_journal_finish(struct tc_journal *journal)
{
	tc_call_queue_finish(&journal->queue);
}

/* It is the journal's, and needs tc_journal_name_track before anything else. */
struct tc_track *tc_journal_add_track(struct tc_journal *journal, const void *owner,
				      uint64_t begin_ns);
void tc_journal_name_track(struct tc_journal *journal, struct tc_track *track,
			   const struct tc_path *unknown, int32_t tid);
/* Puts the sleep in place of the one that ends at the same time, unless that is folded. */
void tc_journal_amend(struct tc_journal *journal, struct tc_track *track, struct tc_stretch sleep);
/* As tc_track_walk. */
void tc_journal_walk_track(struct tc_journal *journal, struct tc_track *track, uint64_t begin_ns,
			   uint64_t end_ns, struct tc_path_times *times);

static inline bool tc_journal_is_crowded(const struct tc_journal *journal)
{
	return journal->queue.status > journal->compactions;
}

/* A mark for the next compaction: of one track, or for NULL of all. */
void tc_journal_mark(struct tc_journal *journal, struct tc_track *track, uint64_t time_ns);
void tc_journal_compact(struct tc_journal *journal, uint64_t oldest_ns);

tc_queued_function tc_journal_run_add, tc_journal_run_walk;

/* As tc_track_add. */
TC_INLINE void tc_journal_add(struct tc_journal *journal, struct tc_track *track,
			      struct tc_stretch stretch)
{
	struct tc_journal_entry *entry =
		tc_call_queue_add(&journal->queue, tc_journal_run_add, sizeof *entry);

	entry->track = track;
	tc_stretch_copy(&entry->stretch, stretch);
}

/* As tc_stretch_walk, up to the stretch's end. */
TC_INLINE void tc_journal_walk(struct tc_journal *journal, struct tc_stretch stretch,
			       uint64_t begin_ns, struct tc_path_times *times)
{
	struct tc_journal_walk *walk =
		tc_call_queue_add(&journal->queue, tc_journal_run_walk, sizeof *walk);

	walk->entry.times = times;
	tc_stretch_copy(&walk->entry.stretch, stretch);
	walk->begin_ns = begin_ns;
}

#endif
