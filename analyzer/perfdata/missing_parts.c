/* perf does not number the parts of a recording, so one that is left out must be inferred. */
#include "perfdata/coverage.h"

#include "perfdata/index/gaps.h"
#include "perfdata/index/rotation.h"
#include "perfdata/stream/reader.h"

/* A hole under one in this many of its neighbours' length is not worth another pass. */
#define SLIGHT_HOLE 100
/* A silence is unlike the rest of a recording if it is this many times their longest. */
#define UNLIKE_SILENCE 8
#define SAMPLES_TO_JUDGE 100

/* What the events say of one part that has samples. */
struct stretch {
	const struct tc_part *part;
	uint64_t end_position;
	uint64_t samples, previous_ns, longest_silence_ns;
	int32_t newest_tid;   /* the last task to begin in it, or 0 */
	int32_t unforked_tid; /* a task that began before it, but in no part; or 0 */
};

struct task {
	size_t first_seen; /* the index of a stretch */
	bool began;
};

struct survey {
	const struct tc_trace *trace;
	TC_VEC(struct stretch) stretches;
	struct tc_map tasks; /* by the ids in perf's namespace */
	struct tc_arena arena;
};

static void survey_deinit(struct survey *survey)
{
	free(survey->stretches.at);
	tc_map_deinit(&survey->tasks);
	tc_arena_deinit(&survey->arena);
}

static void see_task(struct survey *survey, size_t index, int32_t tid, bool begins)
{
	const uint64_t key = (uint32_t)tid;
	struct task *task = tc_map_get(&survey->tasks, &key);

	if (!task) {
		task = TC_NEW(&survey->arena, struct task);
		*task = (struct task){ index };
		tc_map_put(&survey->tasks, &key, task);
	}
	task->first_seen = TC_MIN(task->first_seen, index);
	task->began |= begins;
}

static void see_record(struct survey *survey, size_t index, const struct tc_event *event)
{
	const struct tc_comm_record *comm = (const void *)event->payload;
	const struct tc_task_record *task = (const void *)event->payload;
	struct stretch *stretch = &survey->stretches.at[index];

	if (event->type_index == TC_RECORD_COMM) {
		see_task(survey, index, comm->tid, false);
		/* A workload's own fork comes before the recording. */
		if (comm->exec && !stretch->newest_tid)
			stretch->newest_tid = comm->tid;
	} else if (event->type_index == TC_RECORD_FORK || event->type_index == TC_RECORD_EXIT) {
		const bool begins = event->type_index == TC_RECORD_FORK && !task->synthesized;

		see_task(survey, index, task->tid, begins);
		if (begins)
			stretch->newest_tid = task->tid;
	}
}

static bool see(void *context, const struct tc_event *event)
{
	struct survey *survey = context;
	const size_t index =
		tc_count_at_most(&survey->stretches.at->end_position, survey->stretches.count - 1,
				 sizeof(struct stretch), event->position);

	if (event->type_index >= TC_RECORD_FIRST) {
		see_record(survey, index, event);
		return true;
	}
	struct stretch *stretch = &survey->stretches.at[index];
	const char *name = survey->trace->types[event->type_index].name;

	if (stretch->samples++)
		stretch->longest_silence_ns =
			TC_MAX(stretch->longest_silence_ns, event->time_ns - stretch->previous_ns);
	stretch->previous_ns = event->time_ns;
	/* A wakeup may be the sample of a task that is not followed. */
	if (!tc_starts_with(name, "sched:"))
		see_task(survey, index, event->sampled_tid, false);
	return true;
}

/* Ids rise, so a task with a higher one than the newest began later. Its fork must be somewhere. */
static void find_unforked_tasks(struct survey *survey)
{
	struct stretch *stretches = survey->stretches.at;

	for (size_t i = 1; i < survey->stretches.count; i++)
		if (!stretches[i].newest_tid)
			stretches[i].newest_tid = stretches[i - 1].newest_tid;
	tc_map_for(slot, &survey->tasks) {
		const struct task *task = slot->value;
		const int32_t tid = (int32_t)slot->key[0];
		struct stretch *stretch = &stretches[task->first_seen];

		if (!task->began && task->first_seen && stretch[-1].newest_tid > 0 &&
		    tid > stretch[-1].newest_tid)
			stretch->unforked_tid = TC_MAX(stretch->unforked_tid, tid);
	}
}

static uint64_t length_ns(const struct stretch *stretch)
{
	return stretch->part->last_ns - stretch->part->first_ns;
}

/* These three are about the time between a stretch and the one before it. */
static uint64_t hole_ns(const struct stretch *later)
{
	return later->part->first_ns - TC_MIN(later->part->first_ns, later[-1].part->last_ns);
}

static bool hole_exceeds(const struct stretch *later, uint64_t one_in)
{
	return hole_ns(later) > TC_MIN(length_ns(later - 1), length_ns(later)) / one_in;
}

static bool is_unlike_the_rest(const struct survey *survey, const struct stretch *later)
{
	const struct stretch *earlier = later - 1;
	const uint64_t from_ns = tc_part_finished_ns(earlier->part);
	const uint64_t to_ns = tc_part_finished_ns(later->part);
	uint64_t longest_ns = 0;

	tc_vec_for(stretch, &survey->stretches)
		longest_ns = TC_MAX(longest_ns, length_ns(stretch));
	/* The names show that the two were finished at the usual pace. */
	if (from_ns && to_ns && to_ns - from_ns < longest_ns + longest_ns / 4)
		return false;
	/* An empty part shows that the recording does fall silent for that long. */
	return survey->stretches.count == survey->trace->parts.count && hole_exceeds(later, 2) &&
	       TC_MIN(earlier->samples, later->samples) >= SAMPLES_TO_JUDGE &&
	       hole_ns(later) / UNLIKE_SILENCE >
		       TC_MAX(earlier->longest_silence_ns, later->longest_silence_ns);
}

/* The evidence that a part is missing before this one, from malloc; or NULL. */
static char *evidence_before(const struct survey *survey, const struct stretch *later)
{
	const struct tc_trace *trace = survey->trace;
	const char *from = tc_part_label(later[-1].part), *to = tc_part_label(later->part);
	TC_FREED char *skipped =
		tc_part_between(later[-1].part, later->part, trace->parts.at, trace->parts.count);

	if (skipped)
		return tc_format("%s was not given", skipped);
	if (later->unforked_tid && hole_exceeds(later, SLIGHT_HOLE))
		return tc_format("a part is missing between %s and %s: task %d began in neither",
				 from, to, later->unforked_tid);
	if (is_unlike_the_rest(survey, later))
		return tc_format(
			"either a part is missing between %s and %s, or all was silent for "
			"%.6f s, far longer than at any time in them",
			from, to, (double)hole_ns(later) / 1e9);
	return NULL;
}

struct tc_error *tc_trace_add_missing_parts(struct tc_trace *trace, struct tc_notes *notes)
{
	TC_DEFER(survey_deinit) struct survey survey = { trace };
	const struct tc_recording *recording = &trace->recording;
	/* A fork that was dropped, or made on a CPU that was not recorded, proves nothing. */
	const bool has_all_forks = recording->all_cpus && !recording->gap_count && !recording->lost;
	uint64_t position = 0;
	bool has_holes = false;

	tc_map_init(&survey.tasks, 1);
	tc_vec_for(part, &trace->parts) {
		tc_vec_for(segment, &(*part)->segments)
			position += segment->end;
		if ((*part)->last_ns)
			tc_vec_push(&survey.stretches, (struct stretch){ *part, position });
	}
	for (size_t i = 1; i < survey.stretches.count; i++)
		has_holes |= hole_exceeds(&survey.stretches.at[i], SLIGHT_HOLE);
	/* The time between snapshots is a gap anyway. */
	if (has_holes && !trace->header->attrs.backward)
		TC_TRY(tc_trace_visit_all(trace, see, &survey));
	if (has_all_forks)
		find_unforked_tasks(&survey);
	for (size_t i = 1; i < survey.stretches.count; i++) {
		const struct stretch *later = &survey.stretches.at[i];
		TC_FREED char *evidence = evidence_before(&survey, later);

		if (!evidence)
			continue;
		tc_note(notes, "%s. The time between the parts counts as lost", evidence);
		tc_gaps_add(trace, (struct tc_gap){ later[-1].part->last_ns, later->part->first_ns,
						    -1, TC_GAP_MISSING_PART });
	}
	return NULL;
}
