#include "perfdata/coverage.h"

#include "perfdata/format/command_line.h"
#include "perfdata/index/gaps.h"
#include "perfdata/index/rotation.h"
#include "perfdata/index/targets.h"
#include "perfdata/stream/reader.h"

#define SAMPLES_TO_LOOK_AT 2048
#define SWITCHES_TO_JUDGE 8
#define SOME_TASKS(why) "only some tasks were recorded (" why ")"

/* What the first samples show. */
struct look {
	const struct tc_recording *recording;
	const struct tc_event_type *switch_type; /* or NULL */
	const struct tc_field *next_pid;
	int64_t *running; /* by CPU: the tid that was last switched to, plus one; 0 if unknown */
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
	if (type == look->switch_type || !tc_starts_with(type->name, "sched:"))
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
	return tc_vec_any(attr, &header->attrs.list, attr->enable_on_exec);
}

/* Whether the events were opened on CPUs rather than on tasks, as far as perf described them. */
static enum tc_answer is_by_cpu(const struct tc_header *header, const struct tc_targets *targets)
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

static bool misses_new_threads(const struct tc_header *header, const struct tc_targets *targets)
{
	/* A writer that does not say whom it followed may not have filled in the flag either. */
	if (!targets->known && !starts_workload(header))
		return tc_command_has(header, 'i', "no-inherit") ||
		       tc_command_has(header, 0, "per-thread");
	return tc_vec_any(attr, &header->attrs.list, !attr->inherits && attr->is_tracepoint);
}

static struct tc_error *settle_tasks(struct tc_trace *trace, const struct tc_targets *targets)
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

static bool has_all_cpus(const struct tc_trace *trace, const struct tc_targets *targets)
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

struct tc_error *tc_coverage_settle(struct tc_trace *trace, struct tc_notes *notes)
{
	struct tc_recording *recording = &trace->recording;
	const struct tc_targets targets = tc_targets_of(&trace->header->attrs);

	tc_command_mark_filtered(trace->header, trace->types);
	recording->all_cpus = has_all_cpus(trace, &targets);
	recording->some_cpus = recording->all_cpus ? NULL : "only some CPUs were recorded (-C)";
	trace->from_the_start =
		!trace->header->attrs.backward && !tc_part_is_rotated(trace->parts.at[0]);
	tc_gaps_add_losses(trace);
	TC_TRY(tc_trace_add_pauses(trace, notes));
	tc_gaps_publish(trace);
	TC_TRY(tc_trace_add_missing_parts(trace, notes));
	tc_gaps_publish(trace);
	TC_TRY(settle_tasks(trace, &targets));
	TC_TRY(tc_trace_add_offline_cpus(trace, notes));
	tc_gaps_publish(trace);
	return NULL;
}
