/*
 * --timeline: pairs in the Trace Event format. Complete events ("X") on one track must nest, so
 * they serve only where the key is a task or a CPU, on a track for each analysis and key. All other
 * pairs may overlap, and are async events ("b" and "e") with an id each. The scheduler's view of
 * each thread and CPU has a track of its own.
 */
#include "observers/export.h"

#include <inttypes.h>

/* Linux has no pid this large, so made-up ids start here. */
#define FIRST_SPARE_ID (INT64_C(1) << 22)
/* Viewers read microseconds as doubles, which lose nanoseconds after some 13 days. */
#define EXACT_NS (UINT64_C(1) << 50)
/* For the process that holds the tracks of CPUs. */
#define NO_PROCESS (UINT64_C(1) << 63)

/* An event that waits for its caller's. Viewers nest those of one time in the order of the file. */
struct held_event {
	struct held_event *earlier;
	uint64_t start_ns;
	char *text;
};

struct track {
	const struct tc_task *task; /* NULL for a CPU */
	int64_t cpu, pid, tid;
	uint64_t busy_until_ns;
	struct held_event *held;
	bool is_schedule;
	struct {
		uint64_t id, time_ns;
	} wakeup; /* the last flow that leads here */
};

/* One analysis's part. */
struct observer {
	struct timeline_export *timeline;
	const struct tc_recording *recording;
	struct source source;
	struct tc_want function; /* of a call, which it is named after */
	struct tc_map tracks;	 /* by task or CPU, and whether it is the schedule */
	TC_VEC(struct track *) track_list;
};

struct timeline_export {
	struct tc_writer *out;
	struct observer model;
	/* Of the recording at hand. */
	const struct tc_recording *recording;
	struct tc_map processes; /* the pid in the file, by the recorded one */
	TC_VEC(uint64_t) unnamed;
	/* Of the whole file. */
	uint64_t start_ns; /* where the first sample of each recording is drawn */
	struct tc_map ids; /* by id, and whether it is a pid */
	int64_t spare_ids;
	uint64_t async_pairs, wakeups, recordings;
	bool has_events;
	struct tc_writer *origins;
	struct tc_arena arena;
};

static inline void put_number(struct tc_writer *out, const char *before, int64_t number)
{
	put(out, before);
	tc_write_json_value(out, TC_KIND_INT, (union tc_value){ .i = number });
}

static void put_text(struct tc_writer *out, const char *before, const char *text)
{
	put(out, before);
	tc_write_json_value(out, TC_KIND_TEXT, (union tc_value){ .text = text });
}

static void open_event(struct timeline_export *timeline)
{
	put(timeline->out, timeline->has_events ? ",\n" : "{\"traceEvents\":[\n");
	timeline->has_events = true;
}

/* The real id, if no other track has it. Viewers treat 0 as the idle task of every CPU. */
static int64_t claim_id(struct timeline_export *timeline, int64_t id, bool is_pid)
{
	const uint64_t key[] = { (uint64_t)id, is_pid };

	if (id <= 0 || id >= FIRST_SPARE_ID || timeline->recordings > 1 ||
	    tc_map_put(&timeline->ids, key, timeline))
		return FIRST_SPARE_ID + timeline->spare_ids++;
	return id;
}

/* Frees the name. */
static void write_name(struct timeline_export *timeline, const char *what, int64_t pid, int64_t tid,
		       char *name)
{
	open_event(timeline);
	put_text(timeline->out, "{\"name\":", what);
	put_number(timeline->out, ",\"ph\":\"M\",\"pid\":", pid);
	put_number(timeline->out, ",\"tid\":", tid);
	put_text(timeline->out, ",\"args\":{\"name\":", name);
	put(timeline->out, "}}");
	free(name);
}

/* The pid in the file of a recorded pid, or of NO_PROCESS. */
static int64_t process_for(struct timeline_export *timeline, uint64_t pid)
{
	int64_t *shown = tc_map_ensure(&timeline->processes, &pid, &timeline->arena, sizeof *shown);

	if (!*shown) {
		*shown = claim_id(timeline, (int64_t)pid, true);
		tc_vec_push(&timeline->unnamed, pid);
	}
	return *shown;
}

/* The track that is like this one: of its task, or else of its CPU. */
static struct track *track_like(struct observer *observer, struct track like)
{
	const struct tc_task *task = like.task;
	const uint64_t key[] = { task ? (uintptr_t)task : (uint64_t)like.cpu, like.is_schedule };
	struct track *track = tc_map_get(&observer->tracks, key);

	if (!track) {
		struct timeline_export *timeline = observer->timeline;

		track = tc_arena_copy(&timeline->arena, &like, sizeof like);
		track->pid = process_for(timeline, task ? (uint64_t)task->process->id : NO_PROCESS);
		track->tid =
			claim_id(timeline, task && !like.is_schedule ? task->life.id : 0, false);
		tc_map_put(&observer->tracks, key, track);
		tc_vec_push(&observer->track_list, track);
	}
	return track;
}

static struct track *track_for(struct observer *observer, const struct tc_pair *pair)
{
	const union tc_value key = tc_pair_get(pair, observer->source.key[0]);
	const struct tc_task *task =
		observer->source.shape.by_cpu
			? NULL
			: tc_machine_task(tc_analysis_machine(observer->source.analysis),
					  (int32_t)key.i, pair->event->cpu);

	return track_like(observer, (struct track){ task, task ? pair->event->cpu : key.i });
}

/* A stack stands for its leaf. */
static const char *group_text(struct tc_pool *pool, enum tc_kind kind, union tc_value value)
{
	if (kind != TC_KIND_STACK)
		return tc_pool_human(pool, kind, value);
	const struct tc_frames frames = tc_stack_frames(value.stack);

	return frames.count ? tc_frame(frames, 0) : "";
}

static struct row_text prepare_row(const struct observer *observer, const struct tc_row *row)
{
	const struct tc_analysis *analysis = observer->source.analysis;
	struct tc_writer *text = tc_writer_create();
	const char *recipe = tc_analysis_name(analysis), *last = "";
	const struct tc_column *columns;
	const size_t count = tc_analysis_group_columns(analysis, &columns);
	/* Async events get a track for each name, so there the name must tell the recipe. */
	char *name = tc_format("%s", observer->source.shape.in_turn && count ? "" : recipe);

	for (size_t i = 0; i < count; i++) {
		const char *part =
			group_text(tc_analysis_pool(analysis), columns[i].kind, row->group[i]);

		if (*part && part != last)
			tc_append(&name, "%s%s", *name ? " " : "", part);
		last = part;
	}
	put_text(text, "{\"cat\":", recipe);
	if (!observer->function.found)
		put_text(text, ",\"name\":", name);
	free(name);
	return row_text_from(text);
}

static inline void put_microseconds(struct tc_writer *out, const char *before, uint64_t ns)
{
	const char fraction[] = { '.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
				  (char)('0' + ns % 10) };

	put_number(out, before, (int64_t)(ns / 1000));
	tc_write_raw(out, fraction, sizeof fraction);
}

static inline void put_wanted(struct tc_writer *out, const char *before, const struct tc_pair *pair,
			      struct tc_want want)
{
	if (!want.found)
		return;
	put(out, before);
	tc_write_json_value(out, want.kind, tc_pair_get(pair, want));
}

static void put_place(struct tc_writer *out, const struct timeline_export *timeline,
		      uint64_t time_ns, int64_t pid, int64_t tid)
{
	put_number(out, ",\"pid\":", pid);
	put_number(out, ",\"tid\":", tid);
	put_microseconds(
		out, ",\"ts\":", timeline->start_ns + (time_ns - timeline->recording->first_ns));
}

static void write_head(struct tc_writer *out, struct observer *observer, const struct tc_pair *pair,
		       uint64_t time_ns, int64_t pid, int64_t tid)
{
	struct row_text *start = row_text_of(&observer->source, pair->row);

	if (!start->bytes)
		*start = prepare_row(observer, pair->row);
	tc_write_raw(out, start->bytes, start->size_bytes);
	put_wanted(out, ",\"name\":", pair, observer->function);
	put_place(out, observer->timeline, time_ns, pid, tid);
}

static void write_arguments(struct tc_writer *out, const struct source *source,
			    const struct tc_pair *pair)
{
	put(out, ",\"args\":{\"key\":");
	put_key(out, true, NULL, source, pair);
	if (!source->shape.in_turn || source->shape.by_cpu) {
		put_wanted(out, ",\"tid\":", pair, source->tid);
		put_wanted(out, ",\"comm\":", pair, source->comm);
	}
	put_wanted(out, ",\"cpu\":", pair, source->cpu);
	put_wanted(out, ",\"size\":", pair, source->size);
	if (pair->value != (int64_t)(pair->end_ns - pair->start_ns))
		put_number(out, ",\"value\":", pair->value);
	put(out, "}}");
}

static void write_async(struct observer *observer, const struct tc_pair *pair)
{
	struct timeline_export *timeline = observer->timeline;
	struct tc_writer *out = timeline->out;
	const int64_t pid = process_for(timeline, tc_pair_get(pair, observer->source.pid).u);
	const union tc_value id = { ++timeline->async_pairs };

	open_event(timeline);
	write_head(out, observer, pair, pair->start_ns, pid, pid);
	put(out, ",\"ph\":\"b\",\"id2\":{\"local\":");
	tc_write_json_value(out, TC_KIND_HEX, id);
	put(out, "}");
	write_arguments(out, &observer->source, pair);
	put(out, ",\n");
	write_head(out, observer, pair, pair->end_ns, pid, pid);
	put(out, ",\"ph\":\"e\",\"id2\":{\"local\":");
	tc_write_json_value(out, TC_KIND_HEX, id);
	put(out, "}}");
}

static void write_complete(struct tc_writer *out, struct observer *observer,
			   const struct track *track, const struct tc_pair *pair)
{
	write_head(out, observer, pair, pair->start_ns, track->pid, track->tid);
	put_microseconds(out, ",\"ph\":\"X\",\"dur\":", pair->end_ns - pair->start_ns);
	write_arguments(out, &observer->source, pair);
}

/* Writes those that start at this time or later, outermost first. */
static void release_held(struct timeline_export *timeline, struct track *track, uint64_t from_ns)
{
	while (track->held && track->held->start_ns >= from_ns) {
		struct held_event *held = track->held;

		open_event(timeline);
		put(timeline->out, held->text);
		track->held = held->earlier;
		free(held->text);
		free(held);
	}
}

/* Later recordings have clocks of their own, so they are laid over the first from its start. */
static void start_recording(struct timeline_export *timeline, const struct tc_recording *recording)
{
	if (!timeline->recordings++)
		timeline->start_ns = recording->first_ns < EXACT_NS ? recording->first_ns : 0;
	timeline->recording = recording;
	tc_map_deinit(&timeline->processes);
	tc_map_init(&timeline->processes, 1);
	put_text(timeline->origins,
		 timeline->recordings > 1 ? ",{\"path\":" : "{\"path\":", recording->path);
	put(timeline->origins,
	    tc_arena_format(&timeline->arena, ",\"first_ns\":%" PRIu64 "}", recording->first_ns));
}

static void two(void *state, const struct tc_pair *pair)
{
	struct observer *observer = state;
	const struct tc_key_shape *shape = &observer->source.shape;

	if (observer->recording != observer->timeline->recording)
		start_recording(observer->timeline, observer->recording);
	struct track *track = shape->in_turn ? track_for(observer, pair) : NULL;

	if (!track || (!shape->nests && pair->start_ns < track->busy_until_ns)) {
		write_async(observer, pair);
		return;
	}
	track->busy_until_ns = pair->end_ns;
	if (tc_pair_starts_with_parent(observer->source.analysis, pair)) {
		struct held_event *held = tc_alloc(1, sizeof *held);
		struct tc_writer *text = tc_writer_create();

		write_complete(text, observer, track, pair);
		*held = (struct held_event){ track->held, pair->start_ns, tc_writer_finish(text) };
		track->held = held;
		return;
	}
	open_event(observer->timeline);
	write_complete(observer->timeline->out, observer, track, pair);
	release_held(observer->timeline, track, pair->start_ns);
}

/* Leaves the event open. */
static void write_slice(struct timeline_export *timeline, const struct track *track,
			const char *name, uint64_t begin_ns, uint64_t end_ns)
{
	open_event(timeline);
	put_text(timeline->out, "{\"cat\":\"schedule\",\"name\":", name);
	put_place(timeline->out, timeline, begin_ns, track->pid, track->tid);
	put_microseconds(timeline->out, ",\"ph\":\"X\",\"dur\":", end_ns - begin_ns);
}

static void put_flow(struct tc_writer *out, const char *direction, uint64_t id)
{
	put(out, direction);
	put(out, ":true,\"bind_id\":");
	tc_write_json_value(out, TC_KIND_HEX, (union tc_value){ .u = id });
}

/*
 * A flow joins two slices, from the end of the first. So the waker gets one for the nanosecond
 * before, which also sorts the flow's start ahead of its end.
 */
static void write_wakeup(struct observer *observer, struct track *woken,
			 const struct tc_span *sleep)
{
	struct timeline_export *timeline = observer->timeline;

	woken->wakeup.id = ++timeline->wakeups;
	woken->wakeup.time_ns = sleep->end_ns;
	write_slice(timeline,
		    track_like(observer, (struct track){ sleep->waker, .is_schedule = true }),
		    "wakeup", sleep->end_ns - 1, sleep->end_ns);
	put_flow(timeline->out, ",\"flow_out\"", woken->wakeup.id);
	put_number(timeline->out, ",\"args\":{\"tid\":", sleep->tid);
	put(timeline->out, "}}");
}

/* NULL for what is left as a gap: an idle CPU, and a thread that is unborn or out of sight. */
static const char *name_span(const struct tc_span *span)
{
	if (!span->task && !*span->other)
		return tc_cause_name(TC_CAUSE_UNKNOWN);
	if (!span->task)
		return !span->other_tid && strcmp(span->other, "[idle]") == 0 ? NULL : span->other;
	if (span->hop->cause == TC_CAUSE_UNKNOWN || span->hop->flags & TC_HOP_UNBORN)
		return NULL;
	return span->may_be_throttled ? "runnable or throttled" : tc_cause_name(span->hop->cause);
}

static void write_span(void *state, const struct tc_span *span)
{
	struct observer *observer = state;
	struct timeline_export *timeline = observer->timeline;
	const char *name = name_span(span);

	if (!name && !span->waker)
		return;
	if (observer->recording != timeline->recording)
		start_recording(timeline, observer->recording);
	struct track *track =
		track_like(observer, (struct track){ span->task, span->tid, .is_schedule = true });

	if (name) {
		write_slice(timeline, track, name, span->begin_ns, span->end_ns);
		if (track->wakeup.id && track->wakeup.time_ns == span->begin_ns)
			put_flow(timeline->out, ",\"flow_in\"", track->wakeup.id);
		if (span->task && *span->other)
			put_text(timeline->out, ",\"args\":{\"by\":", span->other);
		else if (span->other_tid)
			put_number(timeline->out, ",\"args\":{\"tid\":", span->other_tid);
		put(timeline->out, (span->task && *span->other) || span->other_tid ? "}}" : "}");
	}
	if (span->waker)
		write_wakeup(observer, track, span);
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct observer *observer = state;

	observer->recording = tc_analysis_recording(analysis);
	tc_map_init(&observer->tracks, 2);
	if (tc_analysis_sees_switches(analysis)) {
		TC_TRY(tc_analysis_follow_threads(analysis));
		tc_analysis_watch_schedule(analysis,
					   (struct tc_schedule_watcher){ write_span, observer });
	}
	if (tc_analysis_key_shape(analysis).of_calls)
		TC_TRY(tc_analysis_want(analysis, "start._stem", &observer->function));
	return source_init(&observer->source, analysis);
}

static void name_processes(struct timeline_export *timeline, struct tc_machine *machine)
{
	tc_vec_for(pid, &timeline->unnamed) {
		const int64_t shown = process_for(timeline, *pid);
		char *name =
			tc_format("%s", *pid == NO_PROCESS ? "CPUs"
					: !*pid		   ? "idle"
						: tc_machine_task(machine, (int32_t)*pid, 0)->comm);

		if (*pid && *pid != NO_PROCESS && shown != (int64_t)*pid)
			tc_append(&name, " %" PRId64, (int64_t)*pid);
		if (timeline->recordings > 1)
			tc_append(&name, " in %s", timeline->recording->path);
		write_name(timeline, "process_name", shown, shown, name);
	}
	timeline->unnamed.count = 0;
}

/* Names come last, since a task is often renamed soon after its first event. */
static void settle(void *state, struct tc_analysis *analysis)
{
	const struct observer *observer = state;

	tc_vec_for(each, &observer->track_list) {
		const struct track *track = *each;
		const struct tc_task *task = track->task;
		char *name = task && task->life.id ? tc_format("%s", task->comm)
						   : tc_format("CPU %" PRId64, track->cpu);

		if (task && task->life.id && track->tid != task->life.id)
			tc_append(&name, " %" PRId32, task->life.id);
		tc_append(&name, " (%s)",
			  track->is_schedule ? "schedule" : tc_analysis_name(analysis));
		write_name(observer->timeline, "thread_name", track->pid, track->tid, name);
	}
	name_processes(observer->timeline, tc_analysis_machine(analysis));
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct observer *observer = state;

	tc_vec_for(track, &observer->track_list)
		release_held(observer->timeline, *track, 0);
	source_deinit(&observer->source);
	tc_map_deinit(&observer->tracks);
	free(observer->track_list.at);
}

static void *open_timeline(struct tc_writer *out)
{
	struct timeline_export *timeline = tc_alloc(1, sizeof *timeline);

	*timeline = (struct timeline_export){ out, { timeline }, .origins = tc_writer_create() };
	tc_map_init(&timeline->ids, 2);
	return &timeline->model;
}

static void close_timeline(void *model, bool complete)
{
	struct timeline_export *timeline = ((struct observer *)model)->timeline;
	char *origins = tc_writer_finish(timeline->origins);

	if (complete) {
		if (!timeline->has_events)
			open_event(timeline);
		put(timeline->out,
		    "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"recordings\":[");
		put(timeline->out, origins);
		put(timeline->out, "]}}\n");
	}
	free(origins);
	tc_map_deinit(&timeline->processes);
	tc_map_deinit(&timeline->ids);
	free(timeline->unnamed.at);
	tc_arena_deinit(&timeline->arena);
	free(timeline);
}

const struct tc_export tc_timeline_export = {
	{ TC_IMPL_HEADER, .name = "timeline", .state_bytes = sizeof(struct observer),
	  .begin = begin, .two = two, .settle = settle, .end = end },
	open_timeline,
	close_timeline,
};
