/* Where an outlier's time went: who held the CPU, or how its thread ran, waited and blocked. */
#include "cause.h"

static bool is_whole(const struct tc_event_type *type)
{
	return !type->thinned && !type->filtered && type->has & TC_HAS_CPU;
}

static void find_fields(struct scheduler *scheduler, const struct tc_event_type *type)
{
	struct sched_fields fields = { .flags = tc_type_field(type, "common_flags") };

	if (strcmp(type->name, "sched:sched_switch") == 0) {
		fields.prev_pid = tc_type_field(type, "prev_pid");
		fields.prev_comm = tc_type_field(type, "prev_comm");
		fields.prev_prio = tc_type_field(type, "prev_prio");
		fields.prev_state = tc_type_field(type, "prev_state");
		fields.next_pid = tc_type_field(type, "next_pid");
		fields.next_prio = tc_type_field(type, "next_prio");
		fields.next_comm = tc_type_field(type, "next_comm");
		if (!fields.prev_pid || !fields.prev_comm || !fields.prev_prio ||
		    !fields.prev_state || !fields.next_pid || !fields.next_comm ||
		    !fields.next_prio)
			return;
		/* An event that was recorded twice over would switch everything twice. */
		scheduler->switches[type->index] = is_whole(type) && !scheduler->has_switches;
		scheduler->types[type->index] = scheduler->switches[type->index];
		scheduler->has_switches |= is_whole(type);
	} else if (strcmp(type->name, "sched:sched_wakeup") == 0 ||
		   strcmp(type->name, "sched:sched_waking") == 0 ||
		   strcmp(type->name, "sched:sched_wakeup_new") == 0) {
		fields.woken_pid = tc_type_field(type, "pid");
		fields.woken_comm = tc_type_field(type, "comm");
		fields.in_waker = strcmp(type->name, "sched:sched_waking") == 0;
		scheduler->types[type->index] = fields.woken_pid;
		scheduler->tells_of_waking |=
			strcmp(type->name, "sched:sched_wakeup_new") != 0 && is_whole(type);
		scheduler->has_wakeups |= strcmp(type->name, "sched:sched_wakeup") == 0;
	} else if (strcmp(type->name, "perf:switch") == 0) {
		fields.out = tc_type_field(type, "out");
		fields.preempt = tc_type_field(type, "preempt");
	}
	scheduler->fields[type->index] = fields;
}

static bool sees_all_switches(const struct scheduler *scheduler)
{
	return scheduler->has_switches && scheduler->recording->all_tasks;
}

void scheduler_init(struct scheduler *scheduler, struct tc_analysis *analysis)
{
	const struct tc_recording *recording = tc_analysis_recording(analysis);

	*scheduler = (struct scheduler){
		recording,
		tc_analysis_pool(analysis),
		tc_alloc(recording->type_count, sizeof *scheduler->fields),
		tc_alloc(recording->type_count, sizeof(bool)),
		tc_alloc(recording->type_count, sizeof(bool)),
	};
	for (uint32_t i = 0; i < recording->type_count; i++)
		find_fields(scheduler, recording->types[i]);
	for (uint32_t i = 0; !sees_all_switches(scheduler) && i < recording->type_count; i++) {
		scheduler->types[i] |= scheduler->fields[i].out != NULL;
		scheduler->has_records |= scheduler->fields[i].out != NULL;
	}
}

void scheduler_deinit(struct scheduler *scheduler)
{
	free(scheduler->fields);
	free(scheduler->types);
	free(scheduler->switches);
}

const struct sched_fields *cause_fields_of(const struct scheduler *scheduler,
					   const struct tc_event_type *type)
{
	static const struct sched_fields none;

	return type && type->index < scheduler->recording->type_count
		       ? &scheduler->fields[type->index]
		       : &none;
}

bool cause_field_names(const struct tc_field *field, const struct tc_moment *moment, int32_t tid)
{
	return field && tc_field_number(field, moment->event, 0) == tid;
}

const char *cause_text_of(struct tc_pool *pool, const struct tc_field *field,
			  const struct tc_moment *moment)
{
	uint32_t size_bytes;
	const unsigned char *bytes = tc_field_bytes(field, moment->event, &size_bytes);

	return tc_pool_bytes(pool, bytes, size_bytes);
}

bool cause_lost_during(const struct tc_recording *recording, const struct outlier *outlier,
		       int32_t cpu)
{
	for (size_t i = 0;
	     i < recording->gap_count && recording->gaps[i].begin_ns < outlier->end.time_ns; i++) {
		const struct tc_gap *gap = &recording->gaps[i];

		if (gap->end_ns > outlier->start.time_ns &&
		    (cpu < 0 || gap->cpu < 0 || gap->cpu == cpu))
			return true;
	}
	return outlier->lossy && !outlier->end.type;
}

bool cause_may_be_cpu_wait(const struct scheduler *scheduler, const struct outlier *outlier)
{
	const struct sched_fields *start = cause_fields_of(scheduler, outlier->start.type);

	return outlier->thread > 0 && cause_fields_of(scheduler, outlier->end.type)->next_pid &&
	       (start->woken_pid || start->prev_pid);
}

bool cause_task_moved(const struct scheduler *scheduler, const struct outlier *outlier)
{
	/* sched_waking comes before a CPU is chosen. */
	return outlier->queued_cpu >= 0 && outlier->queued_cpu != outlier->end.cpu &&
	       !cause_fields_of(scheduler, outlier->start.type)->in_waker;
}

void cause_ask(const struct scheduler *scheduler, struct tc_analysis *analysis,
	       struct outlier *outlier)
{
	struct tc_replay_spec spec = { outlier->start.time_ns, outlier->end.time_ns,
				       TC_REPLAY_THREAD,       { { .i = outlier->thread } },
				       scheduler->types,       .stacks = true };

	if (outlier->thread <= 0 || !(sees_all_switches(scheduler) || scheduler->has_records))
		return;
	outlier->of_thread = tc_analysis_replay(analysis, &spec);
	if (!sees_all_switches(scheduler) || !cause_may_be_cpu_wait(scheduler, outlier) ||
	    outlier->starts_asleep)
		return;
	spec.scope = TC_REPLAY_CPU;
	spec.of[0].i = outlier->end.cpu;
	spec.types = scheduler->switches;
	spec.stacks = false;
	outlier->of_cpu = tc_analysis_replay(analysis, &spec);
	spec.of[0].i = outlier->queued_cpu;
	if (cause_task_moved(scheduler, outlier) && scheduler->recording->all_cpus)
		outlier->of_queued_cpu = tc_analysis_replay(analysis, &spec);
}

const char *cause_share_of(struct tc_pool *pool, int64_t part_ns, int64_t whole_ns)
{
	const int percent = (int)((__int128_t)part_ns * 100 / TC_MAX(whole_ns, 1));

	return percent ? tc_pool_format(pool, "%s (%d%%)", human_time(pool, part_ns), percent)
		       : human_time(pool, part_ns);
}

/* Whether the end gives the thread a CPU. */
static bool ends_wait(const struct scheduler *scheduler, const struct outlier *outlier,
		      struct cause *cause)
{
	const struct sched_fields *fields = cause_fields_of(scheduler, outlier->end.type);
	const struct tc_moment *end = outlier_moment(&outlier->end);

	if (end && fields->out)
		return end->event->tid == outlier->thread && cause_field_names(fields->out, end, 0);
	if (!end || !cause_field_names(fields->next_pid, end, outlier->thread))
		return false;
	cause->comm = cause_text_of(scheduler->pool, fields->next_comm, end);
	return true;
}

/* What the start does to the thread. */
static void read_start(const struct scheduler *scheduler, const struct outlier *outlier,
		       struct cause *cause)
{
	const struct sched_fields *fields = cause_fields_of(scheduler, outlier->start.type);
	const struct tc_moment *start = outlier_moment(&outlier->start);

	if (!start)
		return;
	if (cause_field_names(fields->prev_pid, start, outlier->thread)) {
		cause->leaves_cpu = true;
		cause->joins_queue =
			*tc_replay_field_name(outlier->start.replay, fields->prev_state) == 'R';
	} else if (cause_field_names(fields->woken_pid, start, outlier->thread)) {
		cause->joins_queue = true;
		if (fields->woken_comm)
			cause->comm = cause_text_of(scheduler->pool, fields->woken_comm, start);
	} else {
		cause->leaves_cpu = start->event->tid == outlier->thread &&
				    cause_field_names(fields->out, start, 1);
	}
}

static const char *why_no_timeline(const struct scheduler *scheduler, const struct outlier *outlier)
{
	if (!scheduler->recording->all_cpus)
		return "Only some CPUs were recorded";
	if (!outlier->of_thread)
		return "Only some tasks were recorded, without --switch-events";
	return cause_lost_during(scheduler->recording, outlier, -1) ? "Records were lost" : NULL;
}

struct cause cause_find(const struct scheduler *scheduler, const struct outlier *outlier)
{
	struct cause cause = { .culprit = "", .blocked_in = "", .woken_by = "" };

	if (outlier->thread <= 0)
		return cause;
	const char *obstacle = why_no_timeline(scheduler, outlier);

	read_start(scheduler, outlier, &cause);
	const bool gets_cpu = ends_wait(scheduler, outlier, &cause);

	cause.leaves_cpu &= gets_cpu || !outlier->end.type;
	if (!outlier->finished && outlier->fate == TC_FATE_SKEWED)
		return cause;
	if (!obstacle)
		cause_explain_thread(scheduler, outlier, &cause);
	/* Typed rules can pair a start with a later switch-in than its own. */
	if (cause.running_ns)
		cause.joins_queue = cause.leaves_cpu = false;
	cause.waits_for_cpu = gets_cpu && cause.joins_queue && !cause.blocked_ns;
	if (cause.waits_for_cpu) {
		free(cause.text);
		cause.text = NULL;
		cause_explain_wait(scheduler, outlier, &cause);
	} else if (obstacle && !outlier->lossy &&
		   (scheduler->has_switches || scheduler->has_records)) {
		tc_append(&cause.text, " %s, so where the time went is not known.", obstacle);
	}
	return cause;
}
