/* Joins what pass one found in each part: one list of runs, one span and one list of gaps. */
#include "perfdata/timeline.h"

#include "perfdata/bounds.h"
#include "perfdata/pauses.h"
#include "perfdata/rotation.h"
#include "perfdata/scope.h"

#include <inttypes.h>

static void add_gap(struct tc_trace *trace, uint64_t begin_ns, uint64_t end_ns, int32_t cpu)
{
	tc_vec_push(&trace->gaps,
		    (struct tc_gap){ TC_MIN(begin_ns, end_ns), TC_MAX(begin_ns, end_ns), cpu });
}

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
			"different time; "
			"only the last %.6f s of %.6f s, which every CPU covers, are used",
			tc_part_label(part), (double)(scan->last_ns - trusted_ns) / 1e9,
			(double)(scan->last_ns - scan->first_ns) / 1e9);
		scan->first_ns = trusted_ns;
	}
	/* Whatever happened between two snapshots was overwritten. */
	if (trace->scan.last_ns && scan->last_ns && trace->scan.last_ns < scan->first_ns)
		add_gap(trace, trace->scan.last_ns, scan->first_ns, -1);
	return trusted_ns;
}

/*
 * perf copies one buffer after another. Where it was cut off in the middle of a round, the buffers
 * that it had not reached lack their last records.
 */
static void doubt_last_round(struct tc_trace *trace, const struct tc_part *part)
{
	const struct tc_scan *scan = &part->scan;
	const bool by_thread = part->header.any_cpu == TC_YES;

	if (!part->cut_short || scan->ends_with_round || part->header.attrs.backward)
		return;
	/* No CPU's records are known to be all there, as if only some had been recorded. */
	if (!scan->round_ns && !by_thread)
		trace->recording.all_cpus = false;
	for (size_t i = 0; i < scan->buffers.count; i++) {
		const uint64_t begin_ns = TC_MAX(scan->buffers.at[i].last_ns, scan->settled_ns);

		if (begin_ns && begin_ns < scan->last_ns)
			add_gap(trace, begin_ns, scan->last_ns, by_thread ? -1 : (int32_t)i);
	}
}

static void doubt_skipped_parts(struct tc_trace *trace, struct tc_notes *notes)
{
	for (size_t i = 1; i < trace->parts.count; i++) {
		const struct tc_part *earlier = trace->parts.at[i - 1], *later = trace->parts.at[i];
		TC_FREED char *skipped = tc_part_between(earlier, later);

		if (!skipped || !earlier->scan.last_ns || !later->scan.last_ns)
			continue;
		tc_note(notes,
			"%s was not given, so the time between the parts on either side of it "
			"counts as lost",
			skipped);
		add_gap(trace, earlier->scan.last_ns, later->scan.first_ns, -1);
	}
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

	doubt_last_round(trace, part);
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
	return a->end_ns != b->end_ns ? TC_COMPARE(a->end_ns, b->end_ns)
				      : TC_COMPARE(a->cpu, b->cpu);
}

static void find_gaps(struct tc_trace *trace)
{
	struct tc_recording *recording = &trace->recording;
	struct tc_scan *scan = &trace->scan;

	tc_vec_for(loss, &scan->losses) {
		const uint64_t end_ns =
			loss->gap.end_ns == UINT64_MAX ? recording->last_ns : loss->gap.end_ns;

		add_gap(trace,
			loss->gap.begin_ns ? loss->gap.begin_ns
					   : TC_MIN(recording->first_ns, end_ns),
			end_ns, loss->gap.cpu);
	}
	tc_vec_sort(&scan->throttles, by_stream_and_time);
	tc_vec_for(mark, &scan->throttles) {
		const bool ends = mark + 1 < scan->throttles.at + scan->throttles.count &&
				  mark[1].stream_id == mark->stream_id;

		if (mark->begins)
			add_gap(trace, mark->time_ns,
				ends ? mark[1].time_ns : TC_MAX(recording->last_ns, mark->time_ns),
				mark->cpu);
	}
	tc_vec_sort(&trace->gaps, by_begin);
	recording->gaps = trace->gaps.at;
	recording->gap_count = trace->gaps.count;
	recording->lost =
		TC_MAX(scan->lost_in_buffers, scan->lost_by_totals) + scan->lost_in_hardware;
	recording->lost_unplaced =
		scan->lost_by_totals - TC_MIN(scan->lost_in_buffers, scan->lost_by_totals);
}

/* For runs, deferred chains and times alike: each starts with the word to sort by. */
static int by_first_word(const void *left, const void *right)
{
	return TC_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static size_t count_live_runs(const struct tc_scan *scan)
{
	TC_FREED TC_VEC(uint64_t) ends = { 0 };
	size_t most = 0;

	tc_vec_for(run, &scan->runs)
		tc_vec_push(&ends, run->max_ns);
	tc_vec_sort(&ends, by_first_word);
	for (size_t begun = 0, ended = 0; begun < ends.count; begun++) {
		while (ended < begun && ends.at[ended] <= scan->runs.at[begun].min_ns)
			ended++;
		most = TC_MAX(most, begun + 1 - ended);
	}
	return most;
}

struct tc_error *tc_trace_join_parts(struct tc_trace *trace, struct tc_notes *notes)
{
	struct tc_recording *recording = &trace->recording;
	struct tc_scan *scan = &trace->scan;
	uint64_t position = 0;

	recording->all_tasks = tc_scope_has_all_tasks(trace->header);
	recording->all_cpus = tc_scope_has_all_cpus(trace->header);
	tc_scan_init(scan);
	doubt_skipped_parts(trace, notes);
	tc_vec_for(part, &trace->parts)
		add_part(trace, *part, &position, notes);
	recording->first_ns = scan->last_ns ? scan->first_ns : 0;
	recording->last_ns = scan->last_ns;
	recording->cpu_count = TC_MAX(recording->cpu_count, scan->cpu_count);
	tc_trace_add_pauses(trace, notes);
	find_gaps(trace);
	tc_vec_sort(&scan->deferred, by_first_word);
	tc_vec_sort(&scan->runs, by_first_word);
	trace->most_live_runs = count_live_runs(scan);
	/* Each takes a buffer, however short it is. */
	const uint32_t most_runs =
		TC_MIN(TC_FREE_OVERLAPPING_RUNS + position / TC_BYTES_PER_OVERLAPPING_RUN,
		       TC_MAX_OVERLAPPING_RUNS);

	if (trace->most_live_runs > most_runs)
		return tc_fail(
			"%s: more than %u stretches of records overlap in time, which is the limit",
			tc_part_label(trace->parts.at[0]), most_runs);
	return NULL;
}
