/* A thread's time off its CPU: its sleep and what ended it, then its wait and who caused it. */
#include "machine/sched/model.h"

struct description {
	struct tc_sched *sched;
	struct tc_sched_thread *thread;
	struct tc_stretch *next;
};

static const struct tc_path *path_of(struct tc_sched *sched, const struct tc_sched_thread *thread,
				     struct tc_hop changes, struct tc_suspicion *suspicion)
{
	struct tc_hop hop = thread->absence.hop;

	hop.comm = thread->totals.comm;
	hop.cgroup = thread->totals.cgroup;
	hop.cause = changes.cause;
	hop.culprit = changes.culprit;
	hop.flags = changes.flags | (tc_cause_is_sleep(hop.cause) ? hop.flags : 0) |
		    (thread->priority < TC_FIRST_NORMAL_PRIORITY ? TC_HOP_REAL_TIME : 0) |
		    (thread->priority > TC_DEFAULT_PRIORITY ? TC_HOP_NICED : 0);
	return tc_path_of(sched->paths, hop, suspicion);
}

static void add_leaf(struct description *out, uint64_t end_ns, struct tc_hop hop)
{
	struct tc_sched_thread *thread = out->thread;

	*out->next++ = (struct tc_stretch){ end_ns,
					    hop.cause == TC_CAUSE_UNKNOWN
						    ? thread->unknown
						    : path_of(out->sched, thread, hop, NULL),
					    .tid = thread->tid };
}

struct tc_stretch tc_absence_sleep(struct tc_sched *sched, const struct tc_sched_thread *thread,
				   const struct tc_wake *wake)
{
	const enum tc_sleep_clue clue = thread->absence.clue;
	struct tc_hop hop = { .cause = wake->cause, .culprit = wake->culprit };
	struct tc_track *behind = wake->waker ? wake->waker->track : NULL;

	/* Whoever thaws a task is not what it waited for. */
	if (clue == TC_SLEEP_STOPPED) {
		hop = (struct tc_hop){ .cause = TC_CAUSE_STOPPED };
		behind = NULL;
	} else if (hop.cause == TC_CAUSE_BLOCKED && wake->in_interrupt && clue != TC_SLEEP_PLAIN) {
		hop = (struct tc_hop){ .cause = clue == TC_SLEEP_FOR_IO ? TC_CAUSE_DISK
									: TC_CAUSE_TIMER };
	}
	hop.flags = wake->waker || wake->was_unwanted ? 0 : TC_HOP_WOKEN_BY_INTERRUPT;
	return (struct tc_stretch){
		wake->time_ns, path_of(sched, thread, hop, NULL), { behind }, thread->tid
	};
}

static void describe_sleep(struct description *out, bool over, uint64_t now_ns)
{
	const struct tc_absence *absence = &out->thread->absence;
	const struct tc_wake *wake = &absence->wake;

	if (!wake->time_ns) {
		const bool may_have_woken =
			over || !(out->sched->has_waking || out->sched->has_wakeups);

		add_leaf(out, now_ns,
			 (struct tc_hop){ .cause = absence->clue == TC_SLEEP_STOPPED
							   ? TC_CAUSE_STOPPED
							   : TC_CAUSE_BLOCKED,
					  .flags = may_have_woken ? TC_HOP_NO_WAKEUP : 0 });
		return;
	}
	/* A thread that merely polls may have slept since before anyone made the request. */
	const bool had_asked = absence->hop.flags & TC_HOP_UNINTERRUPTIBLE ||
			       absence->clue == TC_SLEEP_FOR_IO || absence->is_idle_worker;

	if (wake->issued_ns > absence->begin_ns)
		add_leaf(out, wake->issued_ns,
			 had_asked ? (struct tc_hop){ .cause = TC_CAUSE_DISK_QUEUE,
						      .culprit = wake->culprit,
						      .flags = TC_HOP_WOKEN_BY_INTERRUPT }
				   : (struct tc_hop){ .cause = TC_CAUSE_BLOCKED });
	*out->next++ = tc_absence_sleep(out->sched, out->thread, wake);
}

/*
 * When a task that got another CPU left the queue that it was put on. A move has no event here, but
 * it is usually the last thing, and the task was gone once that CPU idled.
 */
static uint64_t moved_ns(const struct tc_absence *absence, const struct tc_sched_cpu *got,
			 uint64_t now_ns)
{
	const struct tc_sched_cpu *queue = absence->queue;
	const bool got_idled = got->went_idle_ns <= absence->queued_ns && !got->current &&
			       now_ns - absence->queued_ns > TC_MAX_CLOCK_SKEW_NS;

	if (queue == got || (!absence->queue_is_certain && !got_idled))
		return absence->queued_ns;
	if (queue->went_idle_ns >= absence->queued_ns)
		return queue->went_idle_ns;
	return queue->current ? now_ns : absence->queued_ns;
}

static void describe_wait(struct description *out, const struct tc_handover *handover,
			  uint64_t now_ns)
{
	struct tc_sched *sched = out->sched;
	struct tc_sched_thread *thread = out->thread;
	struct tc_sched_cpu *queue = thread->absence.queue, *got = handover ? handover->cpu : queue;
	const struct tc_quota_holds throttles = tc_throttle_judge(sched, thread, handover, now_ns);
	const struct tc_hop hop = { .cause = TC_CAUSE_RUNNABLE };
	const struct tc_path *runnable = path_of(sched, thread, hop, NULL);
	const uint64_t left_ns = moved_ns(&thread->absence, got, now_ns);

	tc_sched_flush(sched, queue, now_ns);
	for (size_t i = TC_KEPT_THROTTLES; i--;) {
		const struct tc_quota_hold throttle = throttles.at[i];
		struct tc_track *held =
			thread->absence.queue_is_certain ? queue->track : got->track;

		if (!throttle.end_ns)
			continue;
		*out->next++ = (struct tc_stretch){ throttle.begin_ns, runnable, { held } };
		if (throttle.suspicion)
			*out->next++ = (struct tc_stretch){ throttle.end_ns,
							    path_of(sched, thread, hop,
								    throttle.suspicion),
							    { held } };
		else
			add_leaf(out, throttle.end_ns,
				 (struct tc_hop){ .cause = TC_CAUSE_THROTTLED });
	}
	*out->next++ = (struct tc_stretch){ left_ns, runnable, { queue->track } };
	*out->next++ = (struct tc_stretch){ now_ns, runnable, { got->track } };
}

size_t tc_absence_describe(struct tc_sched *sched, struct tc_sched_thread *thread,
			   const struct tc_handover *handover, uint64_t now_ns,
			   struct tc_stretch *stretches)
{
	const struct tc_hop unknown = { .cause = TC_CAUSE_UNKNOWN };
	const struct tc_absence *absence = &thread->absence;
	const uint64_t lost_ns = tc_sched_lost_until(sched, NULL, absence->begin_ns, now_ns);
	const bool woken = thread->phase == TC_PHASE_QUEUED;
	const bool all_cpus = sched->recording->all_cpus;
	/* Whether it is known not to have run again sooner. */
	const bool end_is_seen = handover ? handover->cpu != NULL : sched->sees_switch_ins;
	struct description out = { sched, thread, stretches };

	add_leaf(&out, lost_ns, unknown);
	if (thread->phase != TC_PHASE_UNKNOWN && absence->slept && all_cpus &&
	    (woken || (end_is_seen && lost_ns == absence->begin_ns)))
		describe_sleep(&out, handover, now_ns);
	else if (woken)
		add_leaf(&out, absence->queued_ns, unknown);
	if (woken && end_is_seen && !absence->queue)
		add_leaf(&out, now_ns, (struct tc_hop){ .cause = TC_CAUSE_RUNNABLE });
	else if (woken && end_is_seen &&
		 (all_cpus || (handover && handover->cpu == absence->queue)))
		describe_wait(&out, handover, now_ns);
	else
		add_leaf(&out, now_ns, unknown);
	return (size_t)(out.next - stretches);
}
