/* Hangs that began before the recording, in words. */
#include "report/report.h"
#include "table/words.h"

#define FRAMES_TOLD 10

static void tell_stack(const struct tc_stack *stack, char **text)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	if (!frames.count) {
		tc_append(text, " Its kernel stack was not kept, which takes root.");
		return;
	}
	tc_append(text, " Its kernel stack:");
	for (uint32_t i = 0; i < TC_MIN(frames.count, FRAMES_TOLD); i++)
		tc_append(text, "%s %s", i ? " <" : "", tc_frame(frames, i));
	tc_append(text, frames.count > FRAMES_TOLD ? " < ..." : ".");
}

static const char *tell(const struct tc_report *report, const struct tc_finding *is)
{
	TC_FREED char *text = tc_format(
		"blocked: %s (thread %d%s) was %s since before the recording began, and did not "
		"run for at least %s%s.",
		is->comm, is->tid,
		is->count > 1
			? tc_pool_format(report->pool, ", and %" PRId64 " more", is->count - 1)
			: "",
		is->cause, tc_words_number(report->pool, TC_KIND_DURATION, is->worst_ns),
		is->has_ended ? "; then it woke" : ", up to the end");

	tell_stack(is->stack, &text);
	tc_append(&text, is->certainty == TC_CERTAIN
				 ? " Sure: its count of context switches stood still."
				 : " Unsure: it may only have been waiting for work.");
	return tc_pool_text(report->pool, text);
}

void tc_report_blocked(struct tc_report *report, struct tc_search *search)
{
	tc_vec_for(finding, &search->found) {
		const bool is_sure = finding->certainty == TC_CERTAIN;

		if (!is_sure && !report->options->names_victim)
			continue;
		tc_vec_push(&report->items,
			    (struct tc_item){ is_sure ? TC_RANK_DELAY : TC_RANK_DOUBTFUL_DELAY,
					      is_sure ? finding->cost : 0, tell(report, finding),
					      tc_pool_format(report->pool,
							     "tracecat report%s --table blocked",
							     report->options->with_selection),
					      search, finding });
	}
}
