/*
 * perf leaves no mark where it was paused through --control, so `tracecat record` lists the pauses
 * in NAME.pauses: a line for each, with its beginning and its end in nanoseconds since 1970.
 * Without that list, any long silence may be a pause.
 */
#include "perfdata/coverage.h"

#include "perfdata/format/command_line.h"
#include "perfdata/format/paths.h"
#include "perfdata/index/gaps.h"
#include "perfdata/stream/reader.h"

#include <sys/stat.h>

/* A silence is long if this many samples were due in it, within bounds that fit a script's pause.
 */
#define SAMPLES_DUE 1000
#define LEAST_SILENCE_NS 1000000
#define SURELY_LONG_SILENCE_NS 10000000

struct silences {
	uint64_t long_ns, previous_ns;
	TC_VEC(struct tc_gap) found;
};

static bool read_pauses(struct tc_trace *trace, const char *path)
{
	const struct tc_recording *recording = &trace->recording;
	struct stat status;
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	bool well_formed = true;
	char line[64];

	if (!file)
		return false;
	while (well_formed && fgets(line, sizeof line, file)) {
		char *rest;
		const uint64_t begin_ns = strtoull(line, &rest, 10) - recording->wall_offset_ns;
		const uint64_t end_ns = strtoull(rest, &rest, 10) - recording->wall_offset_ns;

		well_formed = (*rest == '\n' || *rest == '\r') && begin_ns <= end_ns &&
			      end_ns <= INT64_MAX;
		if (well_formed && begin_ns < recording->last_ns && end_ns > recording->first_ns)
			tc_gaps_add(trace, (struct tc_gap){ TC_MAX(begin_ns, recording->first_ns),
							    TC_MIN(end_ns, recording->last_ns), -1,
							    TC_GAP_PAUSED });
	}
	fclose(file);
	return well_formed;
}

static bool see_sample(void *context, const struct tc_event *event)
{
	struct silences *silences = context;

	if (event->type_index >= TC_RECORD_FIRST)
		return true;
	if (silences->previous_ns && event->time_ns >= silences->previous_ns + silences->long_ns)
		tc_vec_push(&silences->found,
			    (struct tc_gap){ silences->previous_ns + 1, event->time_ns - 1, -1,
					     TC_GAP_MAYBE_PAUSED });
	silences->previous_ns = event->time_ns;
	return true;
}

static struct tc_error *add_silences(struct tc_trace *trace, struct tc_notes *notes)
{
	const struct tc_recording *recording = &trace->recording;
	const uint64_t spacing_ns =
		(recording->last_ns - recording->first_ns) / TC_MAX(recording->samples, 1);
	struct silences silences = { TC_MAX(
		TC_MIN(spacing_ns, SURELY_LONG_SILENCE_NS / SAMPLES_DUE) * SAMPLES_DUE,
		LEAST_SILENCE_NS) };
	struct tc_error *err = tc_trace_visit_all(trace, see_sample, &silences);

	tc_vec_for(gap, &silences.found)
		tc_gaps_add(trace, *gap);
	free(silences.found.at);
	tc_note(notes,
		"%s: recorded with --control, and no list of its pauses is beside it, so a silence "
		"of %.0f ms or more counts as lost (found: %zu). `tracecat record --paused` keeps "
		"that list",
		tc_part_label(trace->parts.at[0]), (double)silences.long_ns / 1e6,
		silences.found.count);
	return err;
}

struct tc_error *tc_trace_add_pauses(struct tc_trace *trace, struct tc_notes *notes)
{
	TC_FREED char *path = tc_kept_path(trace->stored_path, ".pauses");
	const size_t before = trace->gaps.count;
	const bool listed = path && trace->recording.has_wall_clock && read_pauses(trace, path);

	if (trace->gaps.count > before)
		tc_note(notes, "%s: the time for which the recording was paused counts as lost",
			tc_part_label(trace->parts.at[0]));
	trace->extras.may_have_paused = !listed && tc_command_has(trace->header, 0, "control");
	return trace->extras.may_have_paused ? add_silences(trace, notes) : NULL;
}
