#include "machine/sched/history.h"

/* The fewest stretches whose sum is kept. */
#define BLOCK 16
/* About 8 MiB. Below that, compacting costs more time than the memory is worth. */
#define FIRST_ENTRY_LIMIT (1 << 18)
/* Of wakers behind wakers, to bound the C stack. */
#define MAX_DEPTH 2000
/* How many stretches back the sleep of a waker is sought. */
#define CONVOY_REACH 16

struct tc_sums {
	size_t count;
	struct tc_path_time at[];
};

/* In place of a block's sums. Most are walked only once, so they are kept at the second time. */
static struct tc_sums walked_once;

struct track_walk {
	struct tc_history *history;
	struct tc_path_times *times;
	size_t first; /* of the entries that are being summed; those before it belong to a caller */
	uint32_t depth;
	bool causes_only;
	/* Paths from their elided middle on, which need no hop but the first; NULL in that one. */
	struct tc_path_times *tails;
};

void tc_history_init(struct tc_history *history, struct tc_pool *pool)
{
	*history = (struct tc_history){ .entry_limit = FIRST_ENTRY_LIMIT };
	tc_paths_init(&history->paths, pool);
}

static void drop_blocks(struct tc_track *track)
{
	for (size_t i = 0; i < track->blocks.capacity; i++)
		if (track->blocks.at[i] != &walked_once)
			free(track->blocks.at[i]);
	free(TC_TAKE(track->blocks.at));
	track->blocks.capacity = 0;
}

static void drop_stretches(const struct tc_stretch *stretches, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!stretches[i].path)
			free(stretches[i].folded);
}

static void drop_track(struct tc_track *track)
{
	drop_blocks(track);
	drop_stretches(track->stretches.at, track->stretches.count);
	free(track->stretches.at);
	if (track->is_convoy)
		free(track);
}

void tc_history_deinit(struct tc_history *history)
{
	tc_vec_for(track, &history->tracks)
		drop_track(*track);
	free(history->tracks.at);
	free(history->marks.at);
	free(history->kept_case);
	tc_paths_deinit(&history->paths);
}

void tc_history_add_track(struct tc_history *history, struct tc_track *track,
			  const struct tc_path *unknown)
{
	track->unknown = unknown;
	tc_vec_push(&history->tracks, track);
}

void tc_track_grow(struct tc_track *track)
{
	track->stretches.capacity = 2 * track->stretches.capacity + 4;
	track->stretches.at = tc_resize(track->stretches.at, track->stretches.capacity,
					sizeof *track->stretches.at);
}

TC_INLINE void add_time(struct track_walk *walk, const struct tc_path *path, int32_t tid,
			uint64_t begin_ns, uint64_t end_ns)
{
	if (end_ns > begin_ns)
		tc_path_times_put(walk->times, walk->first,
				  (struct tc_path_time){ &path->hop, (int64_t)(end_ns - begin_ns),
							 begin_ns, tid });
}

static void add_sums(struct track_walk *walk, const struct tc_sums *sums)
{
	for (size_t i = 0; i < sums->count; i++)
		tc_path_times_put(walk->times, walk->first, sums->at[i]);
}

/* A copy of the entries from `first` on. */
static struct tc_sums *keep_sums(struct track_walk *walk, size_t first)
{
	tc_path_times_merge(walk->times, first);
	const size_t count = walk->times->count - first;
	struct tc_sums *sums = tc_alloc(1, sizeof *sums + count * sizeof *sums->at);

	sums->count = count;
	memcpy(sums->at, walk->times->at + first, count * sizeof *sums->at);
	walk->history->entries += count;
	return sums;
}

static void walk_track(struct track_walk *walk, struct tc_track *track, uint64_t begin_ns,
		       uint64_t end_ns);

/* Moves out the entries whose hops in front would only be elided again. */
static void set_tails_aside(struct tc_path_times *times, size_t first, struct tc_path_times *tails)
{
	const size_t count = times->count;

	times->count = first;
	for (size_t i = first; i < count; i++) {
		struct tc_path_time time = times->at[i];

		if (tc_path_from(time.path)->is_elided) {
			time.path = time.path->next;
			tc_path_times_put(tails, 0, time);
		} else {
			times->at[times->count++] = time;
		}
	}
}

static void walk_behind(struct track_walk *walk, const struct tc_stretch *stretch,
			uint64_t begin_ns, uint64_t end_ns)
{
	struct tc_path_times *times = walk->times, tails = { 0 };
	struct track_walk inner = { walk->history, times, times->count, walk->depth,
				    .tails = walk->tails ? walk->tails : &tails };

	walk_track(&inner, stretch->behind, begin_ns, end_ns);
	if (walk->tails) {
		set_tails_aside(times, inner.first, walk->tails);
	} else if (tails.at) {
		tc_vec_append(times, &tails);
		free(tails.at);
	}
	const size_t count = times->count;

	tc_path_times_join(&walk->history->paths, stretch->path, times->at + inner.first,
			   count - inner.first);
	times->count = inner.first;
	for (size_t i = inner.first; i < count; i++)
		tc_path_times_put(times, walk->first, times->at[i]);
}

TC_INLINE void walk_part(struct track_walk *walk, const struct tc_stretch *stretch,
			 uint64_t begin_ns, uint64_t end_ns)
{
	if (stretch->path->unsampled) {
		add_time(walk, stretch->path, stretch->tid, end_ns, end_ns + 1);
	} else if (!stretch->behind ||
		   (walk->causes_only && !tc_cause_is_sleep(stretch->path->hop.cause))) {
		add_time(walk, stretch->path, stretch->tid, begin_ns, end_ns);
	} else if (end_ns > begin_ns && walk->causes_only) {
		walk_track(walk, stretch->behind, begin_ns, end_ns);
	} else if (end_ns > begin_ns) {
		walk_behind(walk, stretch, begin_ns, end_ns);
	}
}

static uint64_t begin_of(const struct tc_track *track, size_t index)
{
	return index ? track->stretches.at[index - 1].end_ns : track->begin_ns;
}

/* The waker's own like sleep, if it lasted over the begin of this one; or NULL. */
static const struct tc_stretch *sleep_in_front(const struct tc_stretch *sleep, uint64_t begin_ns)
{
	const struct tc_track *waker = sleep->behind;

	for (size_t i = waker->stretches.count;
	     i-- && waker->stretches.count - i <= CONVOY_REACH;) {
		const struct tc_stretch *stretch = &waker->stretches.at[i];

		if (stretch->end_ns <= begin_ns)
			break;
		if (stretch->path == sleep->path && stretch->behind)
			return begin_of(waker, i) <= begin_ns && stretch->end_ns < sleep->end_ns
				       ? stretch
				       : NULL;
	}
	return NULL;
}

/*
 * Like threads that pass a lock down a queue are one hop of a path. So one track can have each
 * holder's turn, and a walk takes its sums in place of going through every thread.
 */
struct tc_track *tc_history_shortcut(struct tc_history *history, struct tc_stretch sleep,
				     uint64_t begin_ns)
{
	const struct tc_stretch *in_front = sleep_in_front(&sleep, begin_ns);

	if (!in_front)
		return sleep.behind;
	struct tc_track *convoy = in_front->behind;

	if (!convoy->is_convoy || convoy->end_ns != in_front->end_ns) {
		convoy = tc_alloc(1, sizeof *convoy);
		*convoy = (struct tc_track){ .begin_ns = begin_ns, .is_convoy = true };
		tc_history_add_track(history, convoy, sleep.behind->unknown);
		history->entries += sizeof *convoy / sizeof sleep;
	}
	convoy->end_ns = sleep.end_ns;
	tc_vec_push(&convoy->stretches, sleep);
	history->entries++;
	return convoy;
}

TC_INLINE void walk_stretch(struct track_walk *walk, const struct tc_track *track, size_t index,
			    uint64_t begin_ns, uint64_t end_ns)
{
	const struct tc_stretch *stretch = &track->stretches.at[index];

	begin_ns = TC_MAX(begin_ns, begin_of(track, index));
	end_ns = TC_MIN(end_ns, stretch->end_ns);
	if (stretch->path)
		walk_part(walk, stretch, begin_ns, end_ns);
	else if (begin_ns == begin_of(track, index) && end_ns == stretch->end_ns)
		add_sums(walk, stretch->folded);
	else
		add_time(walk, track->unknown, -1, begin_ns, end_ns);
}

/* `size` whole stretches from a multiple of it. Only the outermost block of a walk is kept. */
static void walk_block(struct track_walk *walk, struct tc_track *track, size_t index, size_t size,
		       bool outermost)
{
	const size_t node = (2 * index + size) / BLOCK;

	tc_vec_reserve(&track->blocks, node + 1);
	const struct tc_sums *known = track->blocks.at[node];

	if (known && known != &walked_once) {
		add_sums(walk, known);
		return;
	}
	struct track_walk inner = *walk;

	/* Sums that are kept must be whole, to serve any walk. */
	if (outermost && known)
		inner = (struct track_walk){ walk->history, walk->times, walk->times->count,
					     walk->depth };
	if (size == BLOCK) {
		for (size_t i = index; i < index + size; i++)
			walk_stretch(&inner, track, i, 0, UINT64_MAX);
	} else {
		walk_block(&inner, track, index, size / 2, false);
		walk_block(&inner, track, index + size / 2, size / 2, false);
	}
	if (outermost)
		track->blocks.at[node] = known ? keep_sums(walk, inner.first) : &walked_once;
}

size_t tc_track_count_ended(const struct tc_track *track, uint64_t time_ns)
{
	const struct tc_stretch *stretches = track->stretches.at;
	const size_t count = track->stretches.count;
	size_t low = TC_MIN(track->cursor, count), high = low;

	for (size_t step = 1; low && stretches[low - 1].end_ns > time_ns; step *= 2) {
		high = low - 1;
		low -= TC_MIN(step, low);
	}
	for (size_t step = 1; high < count && stretches[high].end_ns <= time_ns; step *= 2) {
		low = high + 1;
		high = TC_MIN(high + step, count);
	}
	return low < high ? low + tc_count_at_most(&stretches[low].end_ns, high - low,
						   sizeof *stretches, time_ns)
			  : low;
}

/* Whether these stretches all end by then. The track's last may yet grow, so no block holds it. */
TC_INLINE bool is_whole(const struct tc_track *track, size_t index, size_t size, uint64_t end_ns)
{
	return index + size < track->stretches.count &&
	       track->stretches.at[index + size - 1].end_ns <= end_ns;
}

static void walk_track(struct track_walk *walk, struct tc_track *track, uint64_t begin_ns,
		       uint64_t end_ns)
{
	/* Under clock skew, two threads can each seem to have woken the other. */
	if (track->walking || walk->depth == MAX_DEPTH || !track->stretches.count) {
		add_time(walk, track->unknown, -1, begin_ns, end_ns);
		return;
	}
	const size_t first = tc_track_count_ended(track, begin_ns);
	size_t i = first;

	track->walking = true;
	walk->depth++;
	add_time(walk, track->unknown, -1, begin_ns, TC_MIN(end_ns, track->begin_ns));
	while (i < track->stretches.count && begin_of(track, i) <= end_ns) {
		size_t size = BLOCK;

		if (i % BLOCK || i == first || !is_whole(track, i, BLOCK, end_ns)) {
			walk_stretch(walk, track, i++, begin_ns, end_ns);
			continue;
		}
		while (!(i & size) && is_whole(track, i, 2 * size, end_ns))
			size *= 2;
		walk_block(walk, track, i, size, true);
		i += size;
	}
	track->cursor = i;
	add_time(walk, track->unknown, -1, TC_MAX(begin_ns, track->end_ns), end_ns);
	walk->depth--;
	track->walking = false;
}

void tc_track_walk(struct tc_history *history, struct tc_track *track, uint64_t begin_ns,
		   uint64_t end_ns, struct tc_path_times *times)
{
	walk_track(&(struct track_walk){ history, times, .causes_only = times->causes_only }, track,
		   begin_ns, end_ns);
}

void tc_stretch_walk(struct tc_history *history, const struct tc_stretch *stretch,
		     uint64_t begin_ns, uint64_t end_ns, struct tc_path_times *times)
{
	if (end_ns > begin_ns)
		walk_part(&(struct track_walk){ history, times, .causes_only = times->causes_only },
			  stretch, begin_ns, end_ns);
}

/* A busy track keeps its room, which it would only have to fault in again. */
static void give_back_room(struct tc_track *track)
{
	const size_t count = track->stretches.count;

	if (track->stretches.capacity <= 3 * count)
		return;
	track->stretches.capacity = count;
	if (count)
		track->stretches.at =
			tc_resize(track->stretches.at, count, sizeof *track->stretches.at);
	else
		free(TC_TAKE(track->stretches.at));
}

static void trim(struct tc_track *track, uint64_t oldest_ns)
{
	const size_t ended = tc_track_count_ended(track, oldest_ns);

	drop_blocks(track);
	if (!track->stretches.at || !ended)
		return;
	track->begin_ns = track->stretches.at[ended - 1].end_ns;
	drop_stretches(track->stretches.at, ended);
	track->stretches.count -= ended;
	memmove(track->stretches.at, track->stretches.at + ended,
		track->stretches.count * sizeof *track->stretches.at);
}

static size_t count_marks_until(const struct tc_history *history, uint64_t time_ns)
{
	return tc_count_at_most(history->marks.at, history->marks.count, sizeof time_ns, time_ns);
}

/* Folding makes a stretch for each mark, so it stops where marks come closer than stretches. */
static uint64_t choose_fold(const struct tc_history *history, const struct tc_track *track)
{
	const size_t marks_before = count_marks_until(history, track->begin_ns);
	int64_t most_saved = BLOCK;
	uint64_t until_ns = 0;

	for (size_t count = track->stretches.count; (int64_t)count > most_saved; count--) {
		const uint64_t end_ns = track->stretches.at[count - 1].end_ns;
		const int64_t saved =
			(int64_t)count -
			2 * (int64_t)(count_marks_until(history, end_ns) - marks_before);

		if (saved > most_saved) {
			most_saved = saved;
			until_ns = end_ns;
		}
	}
	return until_ns;
}

/* The stretch that has this time strictly inside it, or NULL. */
static const struct tc_stretch *stretch_around(const struct tc_track *track, uint64_t time_ns)
{
	const size_t index = tc_track_count_ended(track, time_ns);

	if (!track->stretches.at || index == track->stretches.count)
		return NULL;
	return begin_of(track, index) < time_ns ? &track->stretches.at[index] : NULL;
}

/* A walk carries its ends through stretches that stay, until it meets some that are folded. */
static void mark(struct tc_track *track, uint64_t time_ns)
{
	for (uint32_t depth = 0; time_ns >= track->fold_until_ns; depth++) {
		const struct tc_stretch *stretch = stretch_around(track, time_ns);

		if (!stretch || !stretch->path || !stretch->behind || depth == MAX_DEPTH)
			return;
		track = stretch->behind;
	}
	tc_vec_push(&track->marks, time_ns);
}

/* A stretch that stays will walk the track behind it from its own begin to its own end. */
static void mark_tracks_behind(struct tc_track *track)
{
	for (size_t i = 0; i < track->marks.count; i++)
		if (track->marks.at[i] >= track->fold_until_ns)
			mark(track, track->marks.at[i]);
	for (size_t i = tc_track_count_ended(track, track->fold_until_ns);
	     i < track->stretches.count; i++) {
		const struct tc_stretch *stretch = &track->stretches.at[i];

		if (!stretch->path || !stretch->behind)
			continue;
		stretch->behind->is_used = true;
		mark(stretch->behind, begin_of(track, i));
		mark(stretch->behind, stretch->end_ns);
	}
}

/* The track up to `fold_until_ns`, with one stretch from each mark to the next. */
static struct tc_track fold(struct tc_history *history, struct tc_track *track, uint64_t oldest_ns)
{
	TC_FREED struct tc_path_times times = { 0 };
	struct track_walk walk = { history, &times };
	struct tc_track folded = { .begin_ns = TC_MAX(track->begin_ns, oldest_ns),
				   .unknown = track->unknown };
	const size_t marks_until_end = count_marks_until(history, track->fold_until_ns);

	for (size_t i = count_marks_until(history, folded.begin_ns); i < marks_until_end; i++)
		tc_vec_push(&track->marks, history->marks.at[i]);
	tc_vec_push(&track->marks, track->fold_until_ns);
	tc_vec_sort(&track->marks, tc_by_first_word);
	folded.end_ns = folded.begin_ns;
	tc_vec_for(mark_ns, &track->marks) {
		const struct tc_stretch *split = stretch_around(track, *mark_ns);

		/* Cutting what is folded already would leave both parts unknown. */
		if (*mark_ns <= folded.end_ns || *mark_ns > track->fold_until_ns ||
		    (split && !split->path))
			continue;
		times.count = 0;
		walk_track(&walk, track, folded.end_ns, *mark_ns);
		tc_vec_push(&folded.stretches,
			    (struct tc_stretch){ *mark_ns, .folded = keep_sums(&walk, 0) });
		folded.end_ns = *mark_ns;
	}
	return folded;
}

/* Takes the folded stretches in place of those that they sum. */
static void replace_start(struct tc_track *track, struct tc_track *folded)
{
	const size_t count = tc_track_count_ended(track, track->fold_until_ns);
	const size_t sums = folded->stretches.count, later = track->stretches.count - count;

	drop_stretches(track->stretches.at, count);
	tc_vec_reserve(&track->stretches, sums + later);
	memmove(track->stretches.at + sums, track->stretches.at + count,
		later * sizeof *track->stretches.at);
	for (size_t i = 0; i < sums; i++)
		track->stretches.at[i] = folded->stretches.at[i];
	free(folded->stretches.at);
	track->stretches.count = sums + later;
	track->begin_ns = folded->begin_ns;
}

/* Frees what only the compaction needed, and returns how many entries the track holds. */
static size_t finish_compacting(struct tc_track *track)
{
	size_t entries = track->stretches.count;

	drop_blocks(track);
	free(TC_TAKE(track->marks.at));
	track->marks.count = track->marks.capacity = 0;
	tc_vec_for(stretch, &track->stretches)
		entries += stretch->path ? 0 : stretch->folded->count;
	return entries;
}

void tc_history_compact(struct tc_history *history, uint64_t oldest_ns)
{
	TC_FREED TC_VEC(struct tc_track *) long_tracks = { 0 };
	TC_FREED TC_VEC(struct tc_track) folded = { 0 };

	tc_vec_sort(&history->marks, tc_by_first_word);
	tc_vec_for(track, &history->tracks) {
		give_back_room(*track);
		trim(*track, oldest_ns);
		(*track)->fold_until_ns = choose_fold(history, *track);
	}
	tc_vec_for(track, &history->tracks) {
		if ((*track)->fold_until_ns)
			tc_vec_push(&long_tracks, *track);
		mark_tracks_behind(*track);
	}
	/* Each is folded from the others as they were. */
	tc_vec_for(track, &long_tracks)
		tc_vec_push(&folded, fold(history, *track, oldest_ns));
	for (size_t i = 0; i < long_tracks.count; i++)
		replace_start(long_tracks.at[i], &folded.at[i]);
	history->entries = history->marks.count = 0;
	size_t kept = 0;

	tc_vec_for(track, &history->tracks) {
		const size_t entries = finish_compacting(*track);

		if ((*track)->is_convoy && !(*track)->is_used) {
			drop_track(*track);
			continue;
		}
		(*track)->is_used = false;
		history->entries += entries;
		history->tracks.at[kept++] = *track;
	}
	history->tracks.count = kept;
	history->entry_limit = 2 * (history->entries + history->tracks.count) + FIRST_ENTRY_LIMIT;
	history->compactions++;
}
