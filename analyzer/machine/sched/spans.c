/* The tracks in time order: along the path of one case, and whole for a timeline. */
#include "machine/sched/model.h"

/* Wakers further back than this are summed. */
#define MAX_DEPTH 16

_Static_assert(TC_MAX_ABSENCE_STRETCHES <= 16, "too few for a walk to keep the sums of a block");

struct span_walk {
	struct tc_history *history;
	struct tc_spans *spans;
	size_t most;
	uint64_t grain_ns; /* stretches that end within this long are summed */
	uint32_t depth;
	struct tc_path_times times;
};

/* A part of a track. */
struct window {
	struct tc_track *track;
	uint64_t begin_ns, end_ns;
	struct tc_span whose;		 /* only names the thread */
	const struct tc_stretch *waiter; /* if the track is a CPU's */
};

/* A thread's time: a window of its track, and then an absence that is not on it yet. */
struct tc_case {
	struct tc_track *track; /* NULL if there is no such time */
	uint64_t begin_ns, end_ns, tracked_ns;
	size_t count;
	struct tc_stretch absence[TC_MAX_ABSENCE_STRETCHES];
};

_Static_assert(sizeof(struct tc_case) <= TC_CALL_QUEUE_MAX_ARGUMENT_BYTES, "it is queued");

static bool has_waker(const struct tc_stretch *stretch)
{
	return stretch->behind && tc_cause_is_sleep(stretch->path->hop.cause);
}

/* The waker's own track; NULL if a convoy has since forgotten it. */
static const struct tc_track *waker_of(const struct tc_stretch *sleep)
{
	const struct tc_track *track = sleep->behind;

	if (!track->is_convoy)
		return track;
	const size_t index = tc_track_count_ended(track, sleep->end_ns - 1);

	return index < track->stretches.count && track->stretches.at[index].path
		       ? track->stretches.at[index].behind
		       : NULL;
}

/* As the journal knows the thread, since the model may be ahead of it. */
static struct tc_span named_after(const struct tc_track *track)
{
	const struct tc_sched_thread *thread = track->owner;

	return (struct tc_span){ .task = thread->totals.task,
				 .comm = track->unknown->hop.comm,
				 .tid = track->tid };
}

/* `span` has the times, and says whose it is. */
static struct tc_span describe(struct tc_span span, const struct tc_stretch *stretch)
{
	const struct tc_track *track = has_waker(stretch) ? waker_of(stretch) : NULL;
	const struct tc_span waker =
		track && track->owner ? named_after(track) : (struct tc_span){ 0 };

	span.total_ns = (int64_t)(span.end_ns - span.begin_ns);
	span.hop = &stretch->path->hop;
	span.other = waker.task ? waker.comm : span.hop->culprit;
	span.other_tid = waker.tid;
	span.waker = span.end_ns == stretch->end_ns ? waker.task : NULL;
	span.is_handed_on = has_waker(stretch);
	span.may_be_throttled = stretch->path->suspicion;
	return span;
}

/* Joins it to the one in front, if only a CPU sample or an interrupt's edge lay between. */
static bool extend(struct tc_span *last, const struct tc_span *span)
{
	if (last->end_ns != span->begin_ns || last->hop != span->hop || last->tid != span->tid ||
	    last->other != span->other || last->other_tid != span->other_tid ||
	    last->is_handed_on || last->is_summed)
		return false;
	last->end_ns = span->end_ns;
	last->total_ns += span->total_ns;
	return true;
}

static struct tc_span span_of(const struct window *window, uint64_t begin_ns, uint64_t end_ns)
{
	struct tc_span span = window->whose;

	span.begin_ns = begin_ns;
	span.end_ns = end_ns;
	return span;
}

static bool is_alike(const struct tc_hop *a, const struct tc_hop *b)
{
	return tc_last_hop(a)->cause == tc_last_hop(b)->cause &&
	       !((tc_last_hop(a)->flags ^ tc_last_hop(b)->flags) & TC_HOP_STALLED) &&
	       tc_path_from(a)->suspicion == tc_path_from(b)->suspicion;
}

/* Adds a span for each cause that the time comes down to. */
static void add_sums(struct span_walk *walk, const struct window *window, struct tc_span span)
{
	struct tc_spans *spans = walk->spans;
	const size_t first = spans->count;

	walk->times.count = 0;
	if (window->waiter)
		tc_stretch_walk(walk->history, window->waiter, span.begin_ns, span.end_ns,
				&walk->times);
	else
		tc_track_walk(walk->history, window->track, span.begin_ns, span.end_ns,
			      &walk->times);
	span.is_summed = true;
	tc_vec_for(time, &walk->times) {
		size_t i = first;

		if (tc_path_from(time->path)->unsampled)
			continue;
		while (i < spans->count && !is_alike(spans->at[i].hop, time->path))
			i++;
		span.hop = time->path;
		span.other = tc_last_hop(time->path)->culprit;
		if (i == spans->count)
			tc_vec_push(spans, span);
		spans->at[i].total_ns += time->total_ns;
		if (spans->at[i].other != span.other)
			spans->at[i].other = walk->history->paths.none;
	}
}

static void walk_window(struct span_walk *walk, const struct window *window);

static void add_stretch(struct span_walk *walk, const struct window *window,
			const struct tc_stretch *stretch, struct tc_span span)
{
	struct window behind = { stretch->behind, span.begin_ns, span.end_ns, window->whose };
	struct tc_spans *spans = walk->spans;

	if (stretch->behind && !has_waker(stretch)) {
		behind.waiter = stretch;
		walk_window(walk, &behind);
		return;
	}
	span = describe(span, window->waiter ? window->waiter : stretch);
	if (window->waiter) {
		span.other = stretch->path->hop.culprit;
		span.other_tid = TC_MAX(stretch->tid, 0);
		if (stretch->path->hop.flags & TC_HOP_STALLED)
			span.hop = &tc_path_join(&walk->history->paths, window->waiter->path,
						 stretch->path)
					    ->hop;
	} else if (span.hop->comm && *span.hop->comm) {
		span.comm = span.hop->comm;
	}
	/* Each stretch of a convoy is another thread's, and the last is the one that led here. */
	if (window->track->is_convoy && stretch->behind)
		span.tid = stretch->tid;
	if ((span.tid != window->whose.tid || !window->track->is_convoy || !stretch->behind) &&
	    !(spans->count && extend(&spans->at[spans->count - 1], &span)))
		tc_vec_push(spans, span);
	if (!stretch->behind)
		return;
	if (!stretch->behind->is_convoy)
		behind.whose = named_after(stretch->behind);
	window->track->walking = true;
	walk->depth++;
	walk_window(walk, &behind);
	walk->depth--;
	window->track->walking = false;
}

static void walk_window(struct span_walk *walk, const struct window *window)
{
	const struct tc_track *track = window->track;

	if (track->walking || walk->depth == MAX_DEPTH) {
		add_sums(walk, window, span_of(window, window->begin_ns, window->end_ns));
		return;
	}
	for (uint64_t at_ns = window->begin_ns;
	     at_ns < window->end_ns && walk->spans->count <= walk->most;) {
		const size_t first = tc_track_count_ended(track, at_ns);
		const struct tc_stretch unknown = { at_ns < track->begin_ns ? track->begin_ns
									    : window->end_ns,
						    track->unknown };
		const struct tc_stretch *stretch =
			at_ns < track->begin_ns || first == track->stretches.count
				? &unknown
				: &track->stretches.at[first];
		const size_t ended =
			walk->grain_ns && stretch != &unknown
				? tc_track_count_ended(
					  track,
					  at_ns + TC_MIN(walk->grain_ns, window->end_ns - at_ns))
				: first;
		const uint64_t end_ns = ended > first ? track->stretches.at[ended - 1].end_ns
						      : TC_MIN(stretch->end_ns, window->end_ns);

		if (!stretch->path || end_ns > stretch->end_ns)
			add_sums(walk, window, span_of(window, at_ns, end_ns));
		else
			add_stretch(walk, window, stretch, span_of(window, at_ns, end_ns));
		at_ns = end_ns;
	}
}

static void walk_case(struct span_walk *walk, struct window window, struct tc_track *absence)
{
	const uint64_t end_ns = window.end_ns;

	if (absence->stretches.count)
		window.end_ns = TC_MIN(end_ns, absence->begin_ns);
	walk_window(walk, &window);
	walk_window(walk, &(struct window){ absence, TC_MAX(window.begin_ns, window.end_ns), end_ns,
					    window.whose });
}

static size_t size_of_case(const struct tc_case *queued)
{
	return offsetof(struct tc_case, absence) + queued->count * sizeof *queued->absence;
}

static void run_keep_case(void *context, const void *queued)
{
	struct tc_history *history = context;

	if (!history->kept_case)
		history->kept_case = tc_alloc(1, sizeof *history->kept_case);
	memcpy(history->kept_case, queued, size_of_case(queued));
}

void tc_sched_keep_case(struct tc_sched *sched, const struct tc_task *task, uint64_t begin_ns,
			uint64_t end_ns)
{
	struct tc_sched_thread *thread =
		task && begin_ns < end_ns ? tc_sched_thread(sched, task) : NULL;
	struct tc_case queued = { thread ? thread->track : NULL, begin_ns, end_ns };

	if (thread && thread->phase == TC_PHASE_RUNNING)
		tc_sched_flush(sched, thread->cpu, end_ns);
	if (thread && end_ns > thread->tracked_ns && !sched->finished) {
		queued.count = tc_absence_describe(sched, thread, NULL, end_ns, queued.absence);
		queued.tracked_ns = thread->tracked_ns;
	}
	memcpy(tc_call_queue_add(&sched->journal.queue, run_keep_case, size_of_case(&queued)),
	       &queued, size_of_case(&queued));
}

void tc_sched_kept_spans(struct tc_sched *sched, size_t most, struct tc_spans *spans)
{
	tc_journal_finish(&sched->journal);
	const struct tc_case *kept = sched->journal.history->kept_case;

	spans->count = 0;
	if (!kept || !kept->track)
		return;
	const struct window window = { kept->track, kept->begin_ns, kept->end_ns,
				       named_after(kept->track) };
	struct span_walk walk = { sched->journal.history, spans, most };
	struct tc_stretch stretches[TC_MAX_ABSENCE_STRETCHES];
	struct tc_track absence = { .stretches.at = stretches,
				    .begin_ns = kept->tracked_ns,
				    .end_ns = kept->tracked_ns,
				    .unknown = kept->track->unknown };

	for (size_t i = 0; i < kept->count; i++) {
		if (kept->absence[i].end_ns <= absence.end_ns)
			continue;
		absence.end_ns = kept->absence[i].end_ns;
		stretches[absence.stretches.count++] = kept->absence[i];
	}
	/* Each try is twice as coarse, and the last sums it all. */
	for (size_t parts = most;; parts /= 2) {
		spans->count = 0;
		walk_case(&walk, window, &absence);
		if (spans->count <= walk.most)
			break;
		walk.grain_ns = (kept->end_ns - kept->begin_ns) / TC_MAX(parts, 1) + 1;
		if (!parts) {
			walk.depth = MAX_DEPTH;
			walk.most = SIZE_MAX;
		}
	}
	free(walk.times.at);
}

void tc_sched_settle_spans(struct tc_sched *sched, struct tc_spans *spans)
{
	tc_vec_for(span, spans) {
		const struct tc_path *path = tc_path_from(span->hop);

		span->may_be_throttled = false;
		if (!path->suspicion || !tc_suspicion_is_confirmed(path->suspicion))
			continue;
		struct tc_path_time time = { span->hop, 1 };

		tc_sched_settle(sched, &(struct tc_path_times){ &time, 1, 1 });
		span->hop = time.path;
		span->other = sched->paths->none;
		span->other_tid = 0;
	}
}

static void tell_span(struct tc_sched *sched, const struct tc_schedule_watcher *watcher,
		      struct tc_span *span)
{
	if (!span->hop || span->end_ns <= sched->first_ns || span->begin_ns > sched->last_ns)
		return;
	if (sched->finished)
		tc_sched_settle_spans(sched, &(struct tc_spans){ span, 1 });
	watcher->take(watcher->context, span);
}

/* Nothing is folded or dropped before it is told. */
static void tell_track(struct tc_sched *sched, const struct tc_schedule_watcher *watcher,
		       struct tc_track *track, struct tc_span whose)
{
	struct tc_span held = { 0 };

	whose.end_ns = TC_MAX(track->told_ns, track->begin_ns);
	for (size_t i = tc_track_count_ended(track, whose.end_ns); i < track->stretches.count;
	     i++) {
		const struct tc_stretch *stretch = &track->stretches.at[i];

		if (stretch->end_ns == whose.end_ns)
			continue;
		whose.begin_ns = whose.end_ns;
		whose.end_ns = stretch->end_ns;
		struct tc_span span = describe(whose, stretch);

		if (!whose.task)
			span.other_tid = TC_MAX(stretch->tid, 0);
		if (held.hop && extend(&held, &span))
			continue;
		tell_span(sched, watcher, &held);
		held = span;
	}
	tell_span(sched, watcher, &held);
	track->told_ns = track->end_ns;
}

void tc_sched_tell(struct tc_sched *sched, const struct tc_schedule_watcher *watcher)
{
	tc_journal_finish(&sched->journal);
	tc_vec_for(thread, &sched->threads)
		tell_track(sched, watcher, (*thread)->track, named_after((*thread)->track));
	tc_vec_for(cpu, &sched->cpus)
		if (sched->knows_holders && (*cpu)->totals.cpu >= 0)
			tell_track(sched, watcher, (*cpu)->track,
				   (struct tc_span){ .tid = (*cpu)->totals.cpu });
}
