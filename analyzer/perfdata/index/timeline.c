/* Joins what pass one found in each part: one list of runs, and one span. */
#include "perfdata/index/timeline.h"

#include "perfdata/format/bounds.h"
#include "perfdata/index/gaps.h"

/*
 * With --overwrite, the time from which every buffer still has its records. The buffers are of one
 * size, so one that holds much less than another never wrapped.
 */
static uint64_t covered_from(const struct tc_scan *scan)
{
	uint64_t fullest_bytes = 0, begin_ns = 0;

	tc_vec_for(buffer, &scan->buffers)
		fullest_bytes = TC_MAX(fullest_bytes, buffer->size_bytes);
	tc_vec_for(buffer, &scan->buffers)
		if (buffer->size_bytes * 2 > fullest_bytes)
			begin_ns = TC_MAX(begin_ns, buffer->oldest_ns);
	return begin_ns;
}

static uint64_t trust_overwritten(struct tc_trace *trace, struct tc_part *part,
				  struct tc_notes *notes)
{
	struct tc_scan *scan = &part->scan;
	const uint64_t trusted_ns = TC_MIN(covered_from(scan), scan->last_ns);

	if (trusted_ns > scan->first_ns) {
		tc_note(notes,
			"%s: recorded with --overwrite, so each CPU's history starts at a "
			"different time; only the last %.6f s of %.6f s, which every CPU "
			"covers, are used",
			tc_part_label(part), (double)(scan->last_ns - trusted_ns) / 1e9,
			(double)(scan->last_ns - scan->first_ns) / 1e9);
		scan->first_ns = trusted_ns;
	}
	/* Whatever happened between two snapshots was overwritten. */
	if (trace->scan.last_ns && scan->last_ns && trace->scan.last_ns < scan->first_ns)
		tc_gaps_add(trace, (struct tc_gap){ trace->scan.last_ns, scan->first_ns, -1,
						    TC_GAP_OVERWRITTEN });
	return trusted_ns;
}

static void add_part(struct tc_trace *trace, struct tc_part *part, uint64_t *position,
		     struct tc_notes *notes)
{
	struct tc_scan *scan = &part->scan;
	const uint64_t start_ns =
		scan->start_ns == UINT64_MAX ? trace->scan.last_ns : scan->start_ns;
	const uint64_t trusted_ns =
		part->header.attrs.backward ? trust_overwritten(trace, part, notes) : 0;
	const uint32_t first_segment = trace->segments.count;

	tc_gaps_add_cut(trace, part);
	tc_vec_for(run, &scan->runs) {
		run->segment += first_segment;
		run->lead_ns =
			part->header.attrs.backward ? start_ns : TC_MAX(run->lead_ns, start_ns);
		run->min_ns = TC_MAX(run->min_ns, start_ns);
		run->max_ns = TC_MAX(run->max_ns, run->min_ns);
	}
	tc_vec_for(tally, &scan->types)
		tally->shortest_segment += first_segment;
	tc_vec_for(deferred, &scan->deferred)
		deferred->position += *position;
	tc_vec_for(buffer, &scan->buffers)
		buffer->last_sample += buffer->last_sample ? *position : 0;
	tc_vec_for(loss, &scan->losses)
		if (loss->buffer < 0)
			loss->gap.begin_ns = trace->scan.last_ns;
	tc_vec_for(owned, &part->segments) {
		struct tc_segment segment = *owned;

		segment.part_label = tc_part_label(part);
		segment.position = *position;
		segment.trusted_ns = trusted_ns;
		*position += segment.end;
		tc_vec_push(&trace->segments, segment);
	}
	tc_scan_append(&trace->scan, scan);
}

static size_t count_live_runs(const struct tc_scan *scan)
{
	TC_FREED TC_VEC(uint64_t) ends = { 0 };
	size_t most = 0;

	tc_vec_for(run, &scan->runs)
		tc_vec_push(&ends, run->max_ns);
	tc_vec_sort(&ends, tc_by_first_word);
	for (size_t begun = 0, ended = 0; begun < ends.count; begun++) {
		while (ended < begun && ends.at[ended] <= scan->runs.at[begun].min_ns)
			ended++;
		most = TC_MAX(most, begun + 1 - ended);
	}
	return most;
}

const struct tc_segment *tc_trace_segment_at(const struct tc_trace *trace, uint64_t position)
{
	const struct tc_segment *segment = trace->segments.at;

	while (position - segment->position >= segment->end)
		segment++;
	return segment;
}

struct tc_error *tc_trace_join_parts(struct tc_trace *trace, struct tc_notes *notes)
{
	struct tc_recording *recording = &trace->recording;
	struct tc_scan *scan = &trace->scan;
	uint64_t position = 0;

	tc_scan_init(scan);
	tc_vec_for(part, &trace->parts)
		add_part(trace, *part, &position, notes);
	recording->first_ns = scan->last_ns ? scan->first_ns : 0;
	recording->last_ns = scan->last_ns;
	recording->cpu_count = TC_MAX(recording->cpu_count, scan->cpu_count);
	tc_vec_sort(&scan->deferred, tc_by_first_word);
	tc_vec_sort(&scan->runs, tc_by_first_word);
	trace->most_live_runs = count_live_runs(scan);
	/* Each overlapping run takes a read buffer, however short it is. */
	const uint32_t most_runs =
		TC_MIN(TC_FREE_OVERLAPPING_RUNS + position / TC_BYTES_PER_OVERLAPPING_RUN,
		       TC_MAX_OVERLAPPING_RUNS);

	if (trace->most_live_runs > most_runs)
		return tc_fail(
			"%s: more than %u stretches of records overlap in time, which is the limit",
			tc_part_label(trace->parts.at[0]), most_runs);
	return NULL;
}
