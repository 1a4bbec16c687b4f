#include "perfdata/index/gaps.h"

#include "perfdata/index/targets.h"
#include "perfdata/index/timeline.h"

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
		[TC_GAP_MAYBE_PAUSED] = "the recording was silent, and may have been paused",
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

void tc_gaps_add(struct tc_trace *trace, struct tc_gap gap)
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
void tc_gaps_add_cut(struct tc_trace *trace, const struct tc_part *part)
{
	const struct tc_scan *scan = &part->scan;
	const struct tc_header *header = &part->header;

	if (!part->cut_short || scan->ends_with_round || header->attrs.backward || !scan->last_ns)
		return;
	const struct tc_targets targets = tc_targets_of(&header->attrs);
	const bool by_thread = header->any_cpu == TC_YES;
	/* Without an index, a CPU that was silent for a whole round may not be recorded. */
	const size_t cpus = targets.known    ? targets.cpu_limit
			    : scan->round_ns ? 0
					     : header->online_cpus;

	for (size_t i = buffer_at_cut(part); i < TC_MAX(cpus, scan->buffers.count); i++) {
		const uint64_t last_ns = i < scan->buffers.count ? scan->buffers.at[i].last_ns : 0;
		const uint64_t whole_ns =
			TC_MAX(last_ns, last_ns ? scan->settled_ns : scan->round_ns);
		const int32_t cpu = by_thread ? -1 : (int32_t)i;

		if (!last_ns && (by_thread || (targets.known && !tc_targets_have_cpu(&targets, i))))
			continue;
		if (!whole_ns)
			tc_gaps_add(trace, (struct tc_gap){ scan->first_ns, scan->last_ns, cpu,
							    TC_GAP_NEVER_COPIED });
		else if (whole_ns < scan->last_ns)
			tc_gaps_add(trace,
				    (struct tc_gap){ whole_ns, scan->last_ns, cpu, TC_GAP_CUT });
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

void tc_gaps_add_losses(struct tc_trace *trace)
{
	struct tc_recording *recording = &trace->recording;
	struct tc_scan *scan = &trace->scan;

	tc_vec_for(loss, &scan->losses) {
		struct tc_gap gap = loss->gap;

		if (gap.end_ns == UINT64_MAX)
			gap.end_ns = recording->last_ns;
		if (!gap.begin_ns)
			gap.begin_ns = TC_MIN(recording->first_ns, gap.end_ns);
		tc_gaps_add(trace, gap);
	}
	tc_vec_sort(&scan->throttles, by_stream_and_time);
	tc_vec_for(mark, &scan->throttles) {
		const bool ends = mark + 1 < scan->throttles.at + scan->throttles.count &&
				  mark[1].stream_id == mark->stream_id;
		const uint64_t end_ns =
			ends ? mark[1].time_ns : TC_MAX(recording->last_ns, mark->time_ns);

		if (mark->begins)
			tc_gaps_add(trace, (struct tc_gap){ mark->time_ns, end_ns, mark->cpu,
							    TC_GAP_THROTTLED });
	}
	recording->lost =
		TC_MAX(scan->lost_in_buffers, scan->lost_by_totals) + scan->lost_in_hardware;
	recording->lost_unplaced =
		scan->lost_by_totals - TC_MIN(scan->lost_in_buffers, scan->lost_by_totals);
}

void tc_gaps_publish(struct tc_trace *trace)
{
	tc_vec_sort(&trace->gaps, by_begin);
	trace->recording.gaps = trace->gaps.at;
	trace->recording.gap_count = trace->gaps.count;
}
