/*
 * perf leaves no mark where it was paused through --control, so `tracecat record` lists the pauses
 * in NAME.pauses: a line for each, with its beginning and its end in nanoseconds since 1970.
 */
#include "perfdata/index/timeline.h"

#include "perfdata/format/command_line.h"
#include "perfdata/format/paths.h"
#include "perfdata/index/gaps.h"

#include <sys/stat.h>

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

void tc_trace_add_pauses(struct tc_trace *trace, struct tc_notes *notes)
{
	TC_FREED char *path = tc_kept_path(trace->stored_path, ".pauses");
	const size_t before = trace->gaps.count;
	const char *label = tc_part_label(trace->parts.at[0]);
	const bool listed = path && trace->recording.has_wall_clock && read_pauses(trace, path);

	if (trace->gaps.count > before)
		tc_note(notes, "%s: the time for which the recording was paused counts as lost",
			label);
	trace->extras.may_have_paused = !listed && tc_command_has(trace->header, 0, "control");
	if (trace->extras.may_have_paused)
		tc_note(notes,
			"%s: recorded with --control, and no list of its pauses is beside it. If "
			"it was paused and resumed, a pair across a pause joins two operations: "
			"analyse each stretch apart with --time",
			label);
}
