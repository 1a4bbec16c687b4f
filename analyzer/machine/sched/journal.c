#include "machine/sched/journal.h"

static uint64_t count_due_compactions(void *context)
{
	const struct tc_history *history = context;

	return history->compactions + (history->entries > history->entry_limit);
}

void tc_journal_init(struct tc_journal *journal, struct tc_history *history)
{
	*journal = (struct tc_journal){ .history = history };
	tc_call_queue_init(&journal->queue, history, count_due_compactions);
}

void tc_journal_deinit(struct tc_journal *journal)
{
	tc_call_queue_deinit(&journal->queue);
	tc_history_deinit(journal->history);
	tc_arena_deinit(&journal->tracks);
}

static void send(struct tc_journal *journal, tc_queued_function *run, struct tc_track *track,
		 struct tc_stretch stretch)
{
	*(struct tc_journal_entry *)tc_call_queue_add(&journal->queue, run,
						      sizeof(struct tc_journal_entry)) =
		(struct tc_journal_entry){ { track }, stretch };
}

struct tc_track *tc_journal_add_track(struct tc_journal *journal, const void *owner,
				      uint64_t begin_ns)
{
	struct tc_track *track = TC_NEW(&journal->tracks, struct tc_track);

	*track = (struct tc_track){ .begin_ns = begin_ns, .end_ns = begin_ns, .owner = owner };
	return track;
}

static void run_name_track(void *history, const void *arguments)
{
	const struct tc_journal_entry *entry = arguments;

	entry->track->tid = entry->stretch.tid;
	if (entry->track->unknown)
		entry->track->unknown = entry->stretch.path;
	else
		tc_history_add_track(history, entry->track, entry->stretch.path);
}

void tc_journal_name_track(struct tc_journal *journal, struct tc_track *track,
			   const struct tc_path *unknown, int32_t tid)
{
	send(journal, run_name_track, track, (struct tc_stretch){ .path = unknown, .tid = tid });
}

void tc_journal_run_add(void *history, const void *arguments)
{
	const struct tc_journal_entry *entry = arguments;

	tc_track_add(history, entry->track, entry->stretch);
}

static void run_amend(void *history, const void *arguments)
{
	const struct tc_journal_entry *entry = arguments;
	const struct tc_track *track = entry->track;
	const size_t index = tc_track_count_ended(track, entry->stretch.end_ns - 1);

	if (index < track->stretches.count && track->stretches.at[index].path &&
	    track->stretches.at[index].end_ns == entry->stretch.end_ns)
		track->stretches.at[index] = entry->stretch;
}

void tc_journal_amend(struct tc_journal *journal, struct tc_track *track, struct tc_stretch sleep)
{
	send(journal, run_amend, track, sleep);
}

void tc_journal_run_walk(void *history, const void *arguments)
{
	const struct tc_journal_walk *walk = arguments;
	const struct tc_stretch *stretch = &walk->entry.stretch;
	struct tc_path_times *times = walk->entry.times;

	/* Most pairs only run, so the list is likely to end in this path, whoever had it since. */
	if (times->count && &stretch->path->hop == times->at[times->count - 1].path)
		*stretch->path->slot = (uint32_t)times->count - 1;
	tc_stretch_walk(history, stretch, walk->begin_ns, stretch->end_ns, times);
	tc_path_times_tidy(times);
}

static void run_walk_track(void *history, const void *arguments)
{
	const struct tc_journal_walk *walk = arguments;
	const struct tc_stretch *stretch = &walk->entry.stretch;

	tc_track_walk(history, stretch->behind, walk->begin_ns, stretch->end_ns, walk->entry.times);
	tc_path_times_tidy(walk->entry.times);
}

void tc_journal_walk_track(struct tc_journal *journal, struct tc_track *track, uint64_t begin_ns,
			   uint64_t end_ns, struct tc_path_times *times)
{
	struct tc_journal_walk *walk =
		tc_call_queue_add(&journal->queue, run_walk_track, sizeof *walk);

	walk->entry.times = times;
	walk->entry.stretch.behind = track;
	walk->entry.stretch.end_ns = end_ns;
	walk->begin_ns = begin_ns;
}

static void run_mark(void *context, const void *arguments)
{
	const struct tc_journal_entry *entry = arguments;
	struct tc_history *history = context;

	if (entry->track)
		tc_vec_push(&entry->track->marks, entry->stretch.end_ns);
	else
		tc_vec_push(&history->marks, entry->stretch.end_ns);
}

void tc_journal_mark(struct tc_journal *journal, struct tc_track *track, uint64_t time_ns)
{
	send(journal, run_mark, track, (struct tc_stretch){ time_ns });
}

static void run_compact(void *history, const void *arguments)
{
	tc_history_compact(history, ((const struct tc_journal_entry *)arguments)->stretch.end_ns);
}

void tc_journal_compact(struct tc_journal *journal, uint64_t oldest_ns)
{
	journal->compactions++;
	send(journal, run_compact, NULL, (struct tc_stretch){ oldest_ns });
}
