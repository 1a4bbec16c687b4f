/*
 * --timeline: pairs in the Trace Event format. Complete events ("X") on one track must nest, so
 * they serve only where the key is a task or a CPU, on a track for each analysis and key. All other
 * pairs may overlap, and are async events ("b" and "e") with an id each.
 */
#include "base/map.h"
#include "cli/exports.h"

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
	struct tc_writer text;
};

struct track {
	const struct tc_task *task; /* NULL for a CPU */
	int64_t cpu, pid, tid;
	uint64_t busy_until_ns;
	struct held_event *held;
};

struct process {
	int64_t pid;
};

/* One analysis's part. */
struct observer {
	struct tc_timeline *timeline;
	struct tc_analysis *analysis;
	const struct tc_recording *recording;
	struct tc_pair_details details;
	struct tc_row_texts names; /* how each row's events start */
	struct tc_want function;   /* of a call, which it is named after */
	struct tc_map tracks;	   /* by task or CPU */
	TC_VEC(struct track *) track_list;
	struct tc_arena arena;
};

struct tc_timeline {
	struct tc_writer *out;
	struct observer model;
	/* Of the recording at hand. */
	const struct tc_recording *recording;
	struct tc_map processes;
	TC_VEC(uint64_t) unnamed;
	/* Of the whole file. */
	uint64_t start_ns; /* where the first sample of each recording is drawn */
	struct tc_map ids; /* by id, and whether it is a pid */
	int64_t spare_ids;
	uint64_t async_pairs, recordings;
	bool has_events;
	struct tc_writer origins;
	struct tc_arena arena;
};

struct tc_timeline *tc_timeline_create(struct tc_writer *out)
{
	struct tc_timeline *timeline = tc_alloc(1, sizeof *timeline);

	timeline->out = out;
	timeline->model.timeline = timeline;
	tc_map_init(&timeline->ids, 2);
	return timeline;
}

void tc_timeline_destroy(struct tc_timeline *timeline)
{
	if (!timeline)
		return;
	tc_map_deinit(&timeline->processes);
	tc_map_deinit(&timeline->ids);
	free(timeline->unnamed.at);
	tc_writer_deinit(&timeline->origins);
	tc_arena_deinit(&timeline->arena);
	free(timeline);
}

static void open_event(struct tc_timeline *timeline)
{
	if (tc_likely(timeline->has_events))
		tc_write(timeline->out, ",\n");
	else
		tc_write(timeline->out, "{\"traceEvents\":[\n");
	timeline->has_events = true;
}

/* The real id, if no other track has it. Viewers treat 0 as the idle task of every CPU. */
static int64_t claim_id(struct tc_timeline *timeline, int64_t id, bool is_pid)
{
	const uint64_t key[] = { (uint64_t)id, is_pid };

	if (id <= 0 || id >= FIRST_SPARE_ID || timeline->recordings > 1 ||
	    tc_map_get(&timeline->ids, key))
		return FIRST_SPARE_ID + timeline->spare_ids++;
	tc_map_put(&timeline->ids, key, timeline);
	return id;
}

static void write_name(struct tc_timeline *timeline, const char *what, int64_t pid, int64_t tid,
		       const char *name)
{
	open_event(timeline);
	tc_write_format(timeline->out,
			"{\"name\":\"%s_name\",\"ph\":\"M\",\"pid\":%" PRId64 ",\"tid\":%" PRId64
			",\"args\":{\"name\":",
			what, pid, tid);
	tc_write_json_text(timeline->out, name);
	tc_write(timeline->out, "}}");
}

/* The pid in the file of a recorded pid, or of NO_PROCESS. */
static int64_t process_for(struct tc_timeline *timeline, uint64_t pid)
{
	struct process *process = tc_map_seek_words(&timeline->processes, &pid, 1)->value;

	if (tc_unlikely(!process)) {
		process = TC_NEW(&timeline->arena, struct process);
		process->pid = claim_id(timeline, (int64_t)pid, true);
		tc_map_put(&timeline->processes, &pid, process);
		tc_vec_push(&timeline->unnamed, pid);
	}
	return process->pid;
}

static struct track *track_for(struct observer *observer, const struct tc_pair *pair)
{
	const union tc_value key = tc_pair_get(pair, observer->details.key[0]);
	const struct tc_task *task =
		observer->details.pairing.by_cpu
			? NULL
			: tc_machine_task(tc_analysis_machine(observer->analysis), (int32_t)key.i,
					  pair->event->cpu);
	const uint64_t owner = task ? (uintptr_t)task : key.u;
	struct track *track = tc_map_seek_words(&observer->tracks, &owner, 1)->value;

	if (tc_unlikely(!track)) {
		struct tc_timeline *timeline = observer->timeline;

		track = TC_NEW(&observer->arena, struct track);
		*track = (struct track){ task, task ? pair->event->cpu : key.i };
		track->pid = process_for(timeline, task ? (uint64_t)task->process->id : NO_PROCESS);
		track->tid = claim_id(timeline, task ? task->life.id : 0, false);
		tc_map_put(&observer->tracks, &owner, track);
		tc_vec_push(&observer->track_list, track);
	}
	return track;
}

/* A stack stands for its leaf. */
static const char *group_text(struct tc_pool *pool, enum tc_kind kind, union tc_value value)
{
	if (kind != TC_KIND_STACK)
		return tc_pool_human(pool, kind, value);
	return value.stack->depth ? value.stack->frames[0] : "";
}

static TC_COLD const struct tc_row_text *prepare_row(struct observer *observer,
						     const struct tc_row *row)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer text = { 0 };
	struct tc_pool *pool = tc_analysis_pool(observer->analysis);
	const char *recipe = tc_analysis_name(observer->analysis), *last = "";
	const struct tc_column *columns;
	const size_t count = tc_analysis_group_columns(observer->analysis, &columns);
	/* Async events get a track for each name, so there the name must tell the recipe. */
	TC_FREED char *name =
		tc_format("%s", observer->details.pairing.in_turn && count ? "" : recipe);

	for (size_t i = 0; i < count; i++) {
		const char *part = group_text(pool, columns[i].kind, row->group[i]);

		if (*part && part != last)
			tc_append(&name, "%s%s", *name ? " " : "", part);
		last = part;
	}
	tc_write(&text, "{\"cat\":");
	tc_write_json_text(&text, recipe);
	tc_write(&text, ",\"name\":");
	if (!observer->function.found)
		tc_write_json_text(&text, name);
	return tc_row_texts_set(&observer->names, row, &text);
}

static void write_microseconds(struct tc_writer *out, uint64_t ns)
{
	char *at = tc_put_u64(tc_writer_reserve(out, TC_NUMBER_BYTES + 4), ns / 1000);

	*at++ = '.';
	tc_writer_advance(out, tc_put_digits(at, ns % 1000, 3));
}

static void write_head(struct tc_writer *out, struct observer *observer, const struct tc_pair *pair,
		       uint64_t time_ns, int64_t pid, int64_t tid)
{
	const struct tc_row_text *name = tc_row_text_of(&observer->names, pair->row);
	const struct tc_timeline *timeline = observer->timeline;

	if (tc_unlikely(!name->bytes))
		name = prepare_row(observer, pair->row);
	tc_write_bytes(out, name->bytes, name->size_bytes);
	if (observer->function.found)
		tc_write_json_text(out, tc_pair_get(pair, observer->function).text);
	tc_write(out, ",\"pid\":");
	tc_write_i64(out, pid);
	tc_write(out, ",\"tid\":");
	tc_write_i64(out, tid);
	tc_write(out, ",\"ts\":");
	write_microseconds(out, timeline->start_ns + (time_ns - timeline->recording->first_ns));
}

TC_INLINE void write_wanted(struct tc_writer *out, const char *member, const struct tc_pair *pair,
			    struct tc_want want)
{
	if (!want.found)
		return;
	tc_write(out, member);
	tc_write_json_value(out, want.kind, tc_pair_get(pair, want));
}

static void write_arguments(struct tc_writer *out, const struct observer *observer,
			    const struct tc_pair *pair)
{
	const struct tc_pair_details *details = &observer->details;

	tc_write(out, ",\"args\":{\"key\":\"");
	tc_write_pair_key(out, details, pair, TC_ESCAPE_JSON);
	tc_write_char(out, '"');
	if (!details->pairing.in_turn || details->pairing.by_cpu) {
		write_wanted(out, ",\"tid\":", pair, details->tid);
		write_wanted(out, ",\"comm\":", pair, details->comm);
	}
	write_wanted(out, ",\"cpu\":", pair, details->cpu);
	write_wanted(out, ",\"size\":", pair, details->size);
	if (pair->value != (int64_t)(pair->end_ns - pair->start_ns)) {
		tc_write(out, ",\"value\":");
		tc_write_i64(out, pair->value);
	}
	tc_write(out, "}}");
}

static void write_async(struct observer *observer, const struct tc_pair *pair)
{
	struct tc_timeline *timeline = observer->timeline;
	struct tc_writer *out = timeline->out;
	const int64_t pid = process_for(timeline, tc_pair_get(pair, observer->details.pid).u);

	timeline->async_pairs++;
	open_event(timeline);
	write_head(out, observer, pair, pair->start_ns, pid, pid);
	tc_write(out, ",\"ph\":\"b\",\"id2\":{\"local\":\"");
	tc_write_hex(out, timeline->async_pairs);
	tc_write(out, "\"}");
	write_arguments(out, observer, pair);
	open_event(timeline);
	write_head(out, observer, pair, pair->end_ns, pid, pid);
	tc_write(out, ",\"ph\":\"e\",\"id2\":{\"local\":\"");
	tc_write_hex(out, timeline->async_pairs);
	tc_write(out, "\"}}");
}

static void write_complete(struct tc_writer *out, struct observer *observer,
			   const struct track *track, const struct tc_pair *pair)
{
	write_head(out, observer, pair, pair->start_ns, track->pid, track->tid);
	tc_write(out, ",\"ph\":\"X\",\"dur\":");
	write_microseconds(out, pair->end_ns - pair->start_ns);
	write_arguments(out, observer, pair);
}

/* Writes those that start at this time or later, outermost first. */
static void release_held(struct tc_timeline *timeline, struct track *track, uint64_t from_ns)
{
	while (track->held && track->held->start_ns >= from_ns) {
		TC_FREED struct held_event *held = track->held;

		open_event(timeline);
		tc_write(timeline->out, tc_writer_text(&held->text));
		tc_writer_deinit(&held->text);
		track->held = held->earlier;
	}
}

/* Later recordings have clocks of their own, so they are laid over the first from its start. */
static TC_COLD void start_recording(struct tc_timeline *timeline,
				    const struct tc_recording *recording)
{
	if (!timeline->recordings++)
		timeline->start_ns = recording->first_ns < EXACT_NS ? recording->first_ns : 0;
	timeline->recording = recording;
	tc_map_deinit(&timeline->processes);
	tc_map_init(&timeline->processes, 1);
	tc_write(&timeline->origins, timeline->recordings > 1 ? ",{\"path\":" : "{\"path\":");
	tc_write_json_text(&timeline->origins, recording->path);
	tc_write_format(&timeline->origins, ",\"first_ns\":%" PRIu64 "}", recording->first_ns);
}

static void two(void *state, const struct tc_pair *pair)
{
	struct observer *observer = state;
	const struct tc_pairing *pairing = &observer->details.pairing;

	if (tc_unlikely(observer->recording != observer->timeline->recording))
		start_recording(observer->timeline, observer->recording);
	struct track *track = pairing->in_turn ? track_for(observer, pair) : NULL;

	if (!track || (!pairing->nests && pair->start_ns < track->busy_until_ns)) {
		write_async(observer, pair);
		return;
	}
	track->busy_until_ns = pair->end_ns;
	if (tc_unlikely(tc_pair_starts_with_parent(observer->analysis, pair))) {
		struct held_event *held = tc_alloc(1, sizeof *held);

		*held = (struct held_event){ track->held, pair->start_ns };
		track->held = held;
		write_complete(&held->text, observer, track, pair);
		return;
	}
	open_event(observer->timeline);
	write_complete(observer->timeline->out, observer, track, pair);
	release_held(observer->timeline, track, pair->start_ns);
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct observer *observer = state;

	observer->analysis = analysis;
	observer->recording = tc_analysis_recording(analysis);
	tc_map_init(&observer->tracks, 1);
	if (tc_analysis_pairing(analysis).of_calls)
		TC_TRY(tc_analysis_want(analysis, "start._stem", &observer->function));
	return tc_pair_details_init(&observer->details, analysis);
}

static void name_processes(struct tc_timeline *timeline, struct tc_machine *machine)
{
	tc_vec_for(pid, &timeline->unnamed) {
		const int64_t shown = process_for(timeline, *pid);
		TC_FREED char *name =
			tc_format("%s", *pid == NO_PROCESS ? "CPUs"
					: !*pid		   ? "idle"
						: tc_machine_task(machine, (int32_t)*pid, 0)->comm);

		if (*pid && *pid != NO_PROCESS && shown != (int64_t)*pid)
			tc_append(&name, " %" PRId64, (int64_t)*pid);
		if (timeline->recordings > 1)
			tc_append(&name, " in %s", timeline->recording->path);
		write_name(timeline, "process", shown, shown, name);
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
		TC_FREED char *name = task && task->life.id ? tc_format("%s", task->comm)
							    : tc_format("CPU %" PRId64, track->cpu);

		if (task && task->life.id && track->tid != task->life.id)
			tc_append(&name, " %" PRId32, task->life.id);
		tc_append(&name, " (%s)", tc_analysis_name(analysis));
		write_name(observer->timeline, "thread", track->pid, track->tid, name);
	}
	name_processes(observer->timeline, tc_analysis_machine(analysis));
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct observer *observer = state;

	tc_vec_for(track, &observer->track_list)
		release_held(observer->timeline, *track, 0);
	tc_row_texts_deinit(&observer->names);
	tc_map_deinit(&observer->tracks);
	free(observer->track_list.at);
	tc_arena_deinit(&observer->arena);
}

struct tc_observer tc_timeline_observer(struct tc_timeline *timeline)
{
	static const struct tc_impl impl = {
		TC_IMPL_HEADER, .name = "timeline", .state_bytes = sizeof(struct observer),
		.begin = begin, .two = two,	    .settle = settle,
		.end = end,
	};

	return (struct tc_observer){ &impl, &timeline->model };
}

void tc_timeline_finish(struct tc_timeline *timeline)
{
	struct tc_writer *out = timeline->out;

	if (!timeline->has_events)
		open_event(timeline);
	tc_write(out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"recordings\":[");
	tc_write(out, tc_writer_text(&timeline->origins));
	tc_write(out, "]}}\n");
}
