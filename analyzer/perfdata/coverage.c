#include "perfdata/coverage.h"

#include "perfdata/format/bounds.h"
#include "perfdata/format/command_line.h"
#include "perfdata/index/pauses.h"
#include "perfdata/index/rotation.h"
#include "perfdata/missing_parts.h"
#include "perfdata/offline.h"

#define SAMPLES_TO_LOOK_AT 2048
#define SWITCHES_TO_JUDGE 8
#define SOME_TASKS(why) "only some tasks were recorded (" why ")"

const char *tc_gap_reason(enum tc_gap_cause cause)
{
	static const char *const reasons[] = {
		[TC_GAP_LOST] = "records were lost",
		[TC_GAP_THROTTLED] = "the kernel throttled an event",
		[TC_GAP_OVERWRITTEN] = "records were overwritten between two snapshots",
		[TC_GAP_PAUSED] = "the recording was paused",
		[TC_GAP_MISSING_PART] = "a part of the recording is missing",
		[TC_GAP_CUT] = "the recording was cut short",
		[TC_GAP_NEVER_COPIED] = "the recording was cut before perf had copied every CPU",
		[TC_GAP_OFFLINE] = "a CPU went offline and was not recorded again",
	};

	return reasons[cause < TC_COUNT_OF(reasons) ? cause : TC_GAP_LOST];
}

const char *tc_loss_reason(const struct tc_recording *recording, uint64_t since_ns)
{
	for (size_t i = 0; i < recording->gap_count; i++)
		if (recording->gaps[i].end_ns > since_ns)
			return tc_gap_reason(recording->gaps[i].cause);
	return tc_gap_reason(TC_GAP_LOST);
}

/* Where the events that have samples were opened, by the id index. */
struct targets {
	bool known, any_cpu, chosen_tasks;
	uint32_t cpu_count, cpu_limit;
	uint64_t cpus[TC_MAX_CPUS / 64];
};

static bool has_cpu(const struct targets *targets, uint32_t cpu)
{
	return targets->cpus[cpu / 64] >> cpu % 64 & 1;
}

static struct targets targets_of(const struct tc_attrs *attrs)
{
	struct targets targets = { 0 };

	tc_map_for(slot, &attrs->ids) {
		const struct tc_id *id = slot->value;

		if (!id->indexed ||
		    (attrs->list.count > 1 && tc_attr_is_dummy(&attrs->list.at[id->attr_index])))
			continue;
		targets.known = true;
		targets.chosen_tasks |= id->tid != -1;
		targets.any_cpu |= id->cpu == -1;
		if (id->cpu >= 0 && !has_cpu(&targets, id->cpu)) {
			targets.cpus[id->cpu / 64] |= UINT64_C(1) << id->cpu % 64;
			targets.cpu_count++;
			targets.cpu_limit = TC_MAX(targets.cpu_limit, id->cpu + 1U);
		}
	}
	return targets;
}

void tc_coverage_settle_buffers(struct tc_header *header)
{
	if (targets_of(&header->attrs).any_cpu ||
	    (header->any_cpu == TC_UNSAID && tc_command_has(header, 0, "per-thread")))
		header->any_cpu = TC_YES;
}

/* What the first samples show. */
struct look {
	const struct tc_recording *recording;
	const struct tc_event_type *switch_type; /* or NULL */
	const struct tc_field *next_pid;
	int64_t *running; /* by CPU: the tid that was last switched to, and one; 0 if unknown */
	uint32_t samples, idle_samples;
	uint32_t switches, skips; /* a skip is from another task than the last switch went to */
	uint32_t to_idle, from_idle;
};

static void look_at_switch(struct look *look, const struct tc_event *event)
{
	const int32_t next = (int32_t)tc_field_number(look->next_pid, event, 0);
	int64_t *running = &look->running[event->cpu];

	look->switches++;
	look->skips += *running && *running - 1 != event->tid;
	look->from_idle += !event->tid;
	look->to_idle += !next;
	*running = next + 1L;
}

static bool look_at(void *context, const struct tc_event *event)
{
	struct look *look = context;
	const struct tc_recording *recording = look->recording;

	if (recording->gap_count && event->time_ns > recording->gaps->begin_ns)
		return false;
	if (event->type_index >= TC_RECORD_FIRST)
		return true;
	const struct tc_event_type *type = recording->types[event->type_index];

	if (type == look->switch_type && event->cpu >= 0)
		look_at_switch(look, event);
	/* The kernel also sends the scheduler's other events to the task that they are about. */
	if (type == look->switch_type || strncmp(type->name, "sched:", strlen("sched:")) != 0)
		look->idle_samples += !event->tid;
	return ++look->samples < SAMPLES_TO_LOOK_AT;
}

static const struct tc_event_type *whole_switches(const struct tc_recording *recording)
{
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		if (strcmp(type->name, "sched:sched_switch") == 0 && !type->thinned &&
		    !type->filtered && tc_type_field(type, "next_pid"))
			return type;
	}
	return NULL;
}

static struct tc_error *look_at_start(const struct tc_trace *trace, struct look *look)
{
	TC_FREED int64_t *running = tc_alloc(trace->recording.cpu_count, sizeof *running);

	*look = (struct look){ &trace->recording, whole_switches(&trace->recording),
			       .running = running };
	if (look->switch_type)
		look->next_pid = tc_type_field(look->switch_type, "next_pid");
	return tc_trace_visit_all(trace, look_at, look);
}

static bool starts_workload(const struct tc_header *header)
{
	tc_vec_for(attr, &header->attrs.list)
		if (attr->enable_on_exec)
			return true;
	return false;
}

/* Whether the events were opened on CPUs rather than on tasks, as far as perf described them. */
static enum tc_answer is_by_cpu(const struct tc_header *header, const struct targets *targets)
{
	if (targets->known)
		return targets->chosen_tasks ? TC_NO : TC_YES;
	if (header->any_task != TC_UNSAID)
		return header->any_task;
	return starts_workload(header) ? TC_NO : TC_UNSAID;
}

/* For a perf that is too old to say. */
static struct tc_error *infer_by_cpu(const struct tc_trace *trace, enum tc_answer *by_cpu)
{
	const struct tc_header *header = trace->header;
	struct look look;

	TC_TRY(look_at_start(trace, &look));
	/* Nobody can follow the idle task. Old kernels give its id to a few tasks in their exit. */
	const bool has_idle = look.idle_samples * 100 > look.samples;
	/* With no workload to follow and no tasks named, perf takes CPUs, whichever tool ran it. */
	const bool names_none =
		tc_command_is_known(header) && !tc_command_has(header, 'p', "pid") &&
		!tc_command_has(header, 't', "tid") && !tc_command_has(header, 0, "app");

	*by_cpu = has_idle || names_none ? TC_YES : TC_NO;
	return NULL;
}

/* Where perf kept its name but not its options, only the switches show a --cgroup or a --filter. */
static struct tc_error *infer_from_switches(struct tc_trace *trace)
{
	struct tc_recording *recording = &trace->recording;
	struct look look;

	if (recording->command_line_words != 1 || !whole_switches(recording))
		return NULL;
	TC_TRY(look_at_start(trace, &look));
	if (!look.from_idle && look.to_idle >= SWITCHES_TO_JUDGE && look.skips >= SWITCHES_TO_JUDGE)
		recording->some_tasks = SOME_TASKS("no switch away from idle, as with --cgroup");
	else if (look.skips >= SWITCHES_TO_JUDGE && look.skips > look.switches / 4)
		trace->types[look.switch_type->index].filtered = true;
	return NULL;
}

static bool misses_new_threads(const struct tc_header *header, const struct targets *targets)
{
	/* A writer that does not say whom it followed may not have filled in the flag either. */
	if (!targets->known && !starts_workload(header))
		return tc_command_has(header, 'i', "no-inherit") ||
		       tc_command_has(header, 0, "per-thread");
	tc_vec_for(attr, &header->attrs.list)
		if (!attr->inherits && attr->is_tracepoint)
			return true;
	return false;
}

static struct tc_error *settle_tasks(struct tc_trace *trace, const struct targets *targets)
{
	const struct tc_header *header = trace->header;
	struct tc_recording *recording = &trace->recording;
	enum tc_answer by_cpu = is_by_cpu(header, targets);

	if (by_cpu == TC_UNSAID)
		TC_TRY(infer_by_cpu(trace, &by_cpu));
	if (tc_command_has(header, 'G', "cgroup"))
		recording->some_tasks = SOME_TASKS("--cgroup");
	else if (tc_command_has(header, 'u', "uid"))
		recording->some_tasks = SOME_TASKS("--uid");
	else if (by_cpu == TC_NO)
		recording->some_tasks = SOME_TASKS("no -a");
	else
		TC_TRY(infer_from_switches(trace));
	if (by_cpu == TC_NO &&
	    (misses_new_threads(header, targets) || tc_command_has(header, 't', "tid")))
		recording->some_threads =
			"only some threads were recorded (-t, --no-inherit or --per-thread)";
	recording->all_tasks = !recording->some_tasks;
	return NULL;
}

static bool has_all_cpus(const struct tc_trace *trace, const struct targets *targets)
{
	const struct tc_header *header = trace->header;
	uint32_t heard = 0;

	if (header->any_cpu == TC_YES)
		return true;
	if (targets->known && header->online_cpus)
		return targets->cpu_count >= header->online_cpus;
	/* The number of CPUs is lost with the end of a file, but a hole among them still shows. */
	if (targets->cpu_count < targets->cpu_limit)
		return false;
	tc_vec_for(buffer, &trace->scan.buffers)
		heard += buffer->last_sample != 0;
	return (header->online_cpus && heard >= header->online_cpus) ||
	       !tc_command_has(header, 'C', "cpu");
}

void tc_coverage_add_gap(struct tc_trace *trace, struct tc_gap gap)
{
	tc_vec_push(&trace->gaps,
		    (struct tc_gap){ TC_MIN(gap.begin_ns, gap.end_ns),
				     TC_MAX(gap.begin_ns, gap.end_ns), gap.cpu, gap.cause });
	trace->recording.cpu_count = TC_MAX(trace->recording.cpu_count, gap.cpu + 1U);
}

/* The buffer that perf was copying when it stopped. 0 if that is unknown, as with --threads. */
static size_t buffer_at_cut(const struct tc_part *part)
{
	const struct tc_scan *scan = &part->scan;

	for (size_t i = 0; part->segments.count == 1 && i < scan->buffers.count; i++)
		if (scan->buffers.at[i].last_ns == scan->final_ns)
			return i;
	return 0;
}

/*
 * perf copies one buffer after another. Where it was cut off in the middle of a round, the buffers
 * that it had not finished lack their last records, or in the first round all of them.
 */
void tc_coverage_add_cut(struct tc_trace *trace, const struct tc_part *part)
{
	const struct tc_scan *scan = &part->scan;
	const struct tc_header *header = &part->header;

	if (!part->cut_short || scan->ends_with_round || header->attrs.backward || !scan->last_ns)
		return;
	const struct targets targets = targets_of(&header->attrs);
	const bool by_thread = header->any_cpu == TC_YES;
	/* Without an index, a CPU that a whole round had nothing from may not have been recorded.
	 */
	const size_t cpus = targets.known    ? targets.cpu_limit
			    : scan->round_ns ? 0
					     : header->online_cpus;

	for (size_t i = buffer_at_cut(part); i < TC_MAX(cpus, scan->buffers.count); i++) {
		const uint64_t last_ns = i < scan->buffers.count ? scan->buffers.at[i].last_ns : 0;
		const uint64_t whole_ns =
			TC_MAX(last_ns, last_ns ? scan->settled_ns : scan->round_ns);
		const int32_t cpu = by_thread ? -1 : (int32_t)i;

		if (!last_ns && (by_thread || (targets.known && !has_cpu(&targets, i))))
			continue;
		if (!whole_ns)
			tc_coverage_add_gap(trace, (struct tc_gap){ scan->first_ns, scan->last_ns,
								    cpu, TC_GAP_NEVER_COPIED });
		else if (whole_ns < scan->last_ns)
			tc_coverage_add_gap(
				trace, (struct tc_gap){ whole_ns, scan->last_ns, cpu, TC_GAP_CUT });
	}
}

static int by_stream_and_time(const void *left, const void *right)
{
	const struct tc_throttle *a = left, *b = right;

	if (a->stream_id != b->stream_id)
		return TC_COMPARE(a->stream_id, b->stream_id);
	return a->time_ns != b->time_ns ? TC_COMPARE(a->time_ns, b->time_ns)
					: TC_COMPARE(b->begins, a->begins);
}

static int by_begin(const void *left, const void *right)
{
	const struct tc_gap *a = left, *b = right;

	if (a->begin_ns != b->begin_ns)
		return TC_COMPARE(a->begin_ns, b->begin_ns);
	if (a->end_ns != b->end_ns)
		return TC_COMPARE(a->end_ns, b->end_ns);
	return a->cpu != b->cpu ? TC_COMPARE(a->cpu, b->cpu) : TC_COMPARE(a->cause, b->cause);
}

static void add_losses(struct tc_trace *trace)
{
	struct tc_recording *recording = &trace->recording;
	struct tc_scan *scan = &trace->scan;

	tc_vec_for(loss, &scan->losses) {
		struct tc_gap gap = loss->gap;

		if (gap.end_ns == UINT64_MAX)
			gap.end_ns = recording->last_ns;
		if (!gap.begin_ns)
			gap.begin_ns = TC_MIN(recording->first_ns, gap.end_ns);
		tc_coverage_add_gap(trace, gap);
	}
	tc_vec_sort(&scan->throttles, by_stream_and_time);
	tc_vec_for(mark, &scan->throttles) {
		const bool ends = mark + 1 < scan->throttles.at + scan->throttles.count &&
				  mark[1].stream_id == mark->stream_id;
		const uint64_t end_ns =
			ends ? mark[1].time_ns : TC_MAX(recording->last_ns, mark->time_ns);

		if (mark->begins)
			tc_coverage_add_gap(trace, (struct tc_gap){ mark->time_ns, end_ns,
								    mark->cpu, TC_GAP_THROTTLED });
	}
	recording->lost =
		TC_MAX(scan->lost_in_buffers, scan->lost_by_totals) + scan->lost_in_hardware;
	recording->lost_unplaced =
		scan->lost_by_totals - TC_MIN(scan->lost_in_buffers, scan->lost_by_totals);
}

static void publish_gaps(struct tc_trace *trace)
{
	tc_vec_sort(&trace->gaps, by_begin);
	trace->recording.gaps = trace->gaps.at;
	trace->recording.gap_count = trace->gaps.count;
}

struct tc_error *tc_coverage_settle(struct tc_trace *trace, struct tc_notes *notes)
{
	struct tc_recording *recording = &trace->recording;
	const struct targets targets = targets_of(&trace->header->attrs);

	tc_command_mark_filtered(trace->header, trace->types);
	recording->all_cpus = has_all_cpus(trace, &targets);
	recording->some_cpus = recording->all_cpus ? NULL : "only some CPUs were recorded (-C)";
	trace->from_the_start =
		!trace->header->attrs.backward && !tc_part_is_rotated(trace->parts.at[0]);
	add_losses(trace);
	tc_trace_add_pauses(trace, notes);
	publish_gaps(trace);
	TC_TRY(tc_trace_add_missing_parts(trace, notes));
	publish_gaps(trace);
	TC_TRY(settle_tasks(trace, &targets));
	TC_TRY(tc_trace_add_offline_cpus(trace, notes));
	publish_gaps(trace);
	return NULL;
}
