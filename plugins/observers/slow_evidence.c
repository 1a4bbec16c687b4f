/* What a page shows of a delay: its worst case in time order, and the slow beside the rest. */
#include "common/chain.h"
#include "slow.h"

/* About one for every three pixels. */
#define MOST_SPANS 400
/* Of the worst cases of all kinds together, about 16 MiB. Further cases are drawn coarsely. */
#define MOST_KEPT_SPANS 200000
#define FEW_SPANS 24

void slow_note_worst(size_t *kept_spans, struct tc_analysis *analysis, struct long_pairs *pairs)
{
	struct tc_spans *spans = &pairs->worst_spans;

	*kept_spans -= spans->capacity;
	tc_kept_spans(analysis, *kept_spans < MOST_KEPT_SPANS ? MOST_SPANS : FEW_SPANS, spans);
	*kept_spans += spans->capacity;
}

void slow_add_causes(struct tc_cases *cases, const struct tc_path_times *times)
{
	tc_vec_for(time, times) {
		const struct tc_hop *last = tc_last_hop(time->path);
		int64_t *sum_ns = last->flags & TC_HOP_STALLED ? &cases->stalled_ns
							       : &cases->cause_ns[last->cause];

		*sum_ns = tc_capped_sum(*sum_ns, time->total_ns);
	}
}

static struct tc_lane_span in_words(struct tc_pool *pool, const struct tc_span *span)
{
	const struct tc_hop *last = tc_last_hop(span->hop);

	return (struct tc_lane_span){
		span->begin_ns,
		span->end_ns,
		span->total_ns,
		span->comm,
		last->flags & TC_HOP_STALLED ? TC_STALLED_CPU : tc_cause_name(last->cause),
		span->is_summed		      ? ""
		: last->flags & TC_HOP_UNBORN ? "its creation"
		: *last->futex		      ? last->futex
					      : chain_place(pool, last),
		span->other,
		span->tid,
		span->other_tid,
		span->is_handed_on,
		span->waker != NULL,
		span->is_summed,
	};
}

void slow_found(struct tc_analysis *analysis, struct tc_finding finding, struct long_pairs *worst,
		const struct tc_cases *slow)
{
	const struct activity *activity = worst->activity;
	/* What never ended is not among the activity's durations. */
	const struct tc_cases *ended =
		finding.kind == TC_FINDING_TAIL ? slow : &(struct tc_cases){ 0 };
	struct tc_evidence evidence = { .slow = *slow,
					.rest = { activity->durations.count - ended->count,
						  tc_capped_sum(activity->durations.total,
								-ended->total_ns) } };
	TC_VEC(struct tc_lane_span) spans = { 0 };

	for (size_t i = 0; i < TC_CAUSES; i++)
		evidence.rest.cause_ns[i] = activity->all.cause_ns[i] - ended->cause_ns[i];
	evidence.rest.stalled_ns = activity->all.stalled_ns - ended->stalled_ns;
	if (worst->worst_spans.count)
		tc_spans_settle(analysis, &worst->worst_spans);
	tc_vec_for(span, &worst->worst_spans)
		tc_vec_push(&spans, in_words(tc_analysis_pool(analysis), span));
	evidence.spans = spans.at;
	evidence.span_count = spans.count;
	finding.evidence = &evidence;
	tc_analysis_found(analysis, &finding);
	free(spans.at);
}
