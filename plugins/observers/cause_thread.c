/* A pair on one thread: how long it ran, waited for a CPU and was blocked, where, and who woke it.
 */
#include "cause.h"

#include <fnmatch.h>

/* In common_flags: a hard interrupt, a soft one, or an NMI. */
#define IN_INTERRUPT (0x08 | 0x10 | 0x40)

enum phase {
	RUNNING,
	WAITING,
	BLOCKED,
	OFF_CPU, /* blocked and then waiting, with no wakeup in the recording to part the two */
	UNKNOWN,
	PHASES,
};

struct waker {
	const char *name, *phrase; /* NULL until one is known */
};

/* The times that the thread blocked with one stack and state. */
struct place {
	const struct tc_stack *stack;
	const char *state;
	int64_t total_ns, times, longest_ns;
	struct waker waker; /* of the longest */
};

struct timeline {
	const struct scheduler *scheduler;
	const struct outlier *outlier;
	enum phase phase;
	bool switched; /* so the phase is seen, and not inferred from the start */
	uint64_t since_ns;
	int32_t left_cpu;
	bool may_sleep_on; /* its wakeup came so soon that it may be an earlier one, stamped late */
	int64_t spent_ns[PHASES];
	struct tc_map places; /* by stack and state */
	struct place *place, *main_place;
	struct waker waker;
	int64_t longest_wait_ns;
	const char *waited_behind;
	int32_t waited_cpu;
	struct tc_arena arena;
};

/* Ends the current stretch, which turned out to be of this phase. */
static void spend(struct timeline *timeline, enum phase phase, uint64_t now_ns)
{
	const int64_t length_ns = (int64_t)(now_ns - timeline->since_ns);
	struct place *place = timeline->place;

	timeline->spent_ns[phase] += length_ns;
	timeline->since_ns = now_ns;
	if (phase != BLOCKED && phase != OFF_CPU)
		return;
	place->total_ns += length_ns;
	place->times++;
	if (length_ns >= place->longest_ns) {
		place->longest_ns = length_ns;
		place->waker = timeline->waker;
	}
	if (!timeline->main_place || place->total_ns > timeline->main_place->total_ns)
		timeline->main_place = place;
}

/* The state is "" if it is known only not to be runnable. */
static void switch_out(struct timeline *timeline, const struct tc_moment *moment, const char *state)
{
	const uint64_t key[] = { (uintptr_t)moment->stack, (uintptr_t)state };

	spend(timeline, timeline->phase == RUNNING || !timeline->switched ? RUNNING : UNKNOWN,
	      moment->event->time_ns);
	timeline->switched = true;
	timeline->phase = *state == 'R' ? WAITING : BLOCKED;
	timeline->waker = (struct waker){ 0 };
	timeline->left_cpu = moment->event->cpu;
	timeline->may_sleep_on = false;
	timeline->place = tc_map_get(&timeline->places, key);
	if (timeline->place)
		return;
	timeline->place = TC_NEW(&timeline->arena, struct place);
	*timeline->place = (struct place){ moment->stack, state };
	tc_map_put(&timeline->places, key, timeline->place);
}

static void switch_in(struct timeline *timeline, const struct sched_fields *fields,
		      const struct tc_moment *moment)
{
	const int64_t wait_ns = (int64_t)(moment->event->time_ns - timeline->since_ns);
	const enum phase phase = timeline->phase;

	if (phase == WAITING && wait_ns > timeline->longest_wait_ns) {
		timeline->longest_wait_ns = wait_ns;
		timeline->waited_cpu = moment->event->cpu;
		timeline->waited_behind =
			!fields->prev_pid || cause_field_names(fields->prev_pid, moment, 0)
				? NULL
				: cause_text_of(timeline->scheduler->pool, fields->prev_comm,
						moment);
	}
	spend(timeline,
	      phase == WAITING	 ? WAITING
	      : phase == BLOCKED ? OFF_CPU
				 : UNKNOWN,
	      moment->event->time_ns);
	timeline->switched = true;
	timeline->phase = RUNNING;
}

/*
 * An interrupt runs on top of whichever task it hits. And sched_wakeup, unlike sched_waking, can
 * fire on the woken task's CPU, in an interrupt or the idle loop, on behalf of a task elsewhere.
 */
static struct waker waker_of(struct tc_pool *pool, const struct sched_fields *fields,
			     const struct tc_moment *moment)
{
	if (!fields->flags)
		return (struct waker){ 0 };
	if (moment->event->tid > 0 &&
	    !(tc_field_number(fields->flags, moment->event, 0) & IN_INTERRUPT))
		return (struct waker){ moment->comm,
				       tc_pool_format(pool, "%s (tid %d)",
						      detail_escape(pool, moment->comm),
						      moment->event->tid) };
	if (fields->in_waker)
		return (struct waker){ "[interrupt]", "an interrupt, such as a timer or a device" };
	return (struct waker){ "[interrupt]",
			       "an interrupt (a timer, a device, or a task on another CPU)" };
}

static void wake(struct timeline *timeline, const struct sched_fields *fields,
		 const struct tc_moment *moment)
{
	const uint64_t now_ns = moment->event->time_ns;

	if (timeline->phase == WAITING && timeline->may_sleep_on &&
	    now_ns - timeline->since_ns > TC_MAX_CLOCK_SKEW_NS) {
		timeline->phase = BLOCKED;
		timeline->place->times--;
		timeline->waker = (struct waker){ 0 };
	}
	if (timeline->phase != BLOCKED)
		return;
	if (!timeline->waker.name)
		timeline->waker = waker_of(timeline->scheduler->pool, fields, moment);
	if (fields->in_waker && timeline->scheduler->has_wakeups)
		return;
	timeline->may_sleep_on = moment->event->cpu != timeline->left_cpu &&
				 now_ns - timeline->since_ns <= TC_MAX_CLOCK_SKEW_NS;
	spend(timeline, BLOCKED, now_ns);
	timeline->phase = WAITING;
}

/* A record only fills in for a sched_switch that the recording lacks. */
static void take_record(struct timeline *timeline, const struct sched_fields *fields,
			const struct tc_moment *moment)
{
	if (cause_field_names(fields->out, moment, 0)) {
		if (timeline->phase != RUNNING || !timeline->scheduler->has_switches)
			switch_in(timeline, fields, moment);
	} else if (!timeline->scheduler->has_switches) {
		switch_out(timeline, moment,
			   cause_field_names(fields->preempt, moment, 1) ? "R" : "");
	}
}

static void follow(struct timeline *timeline)
{
	const struct outlier *outlier = timeline->outlier;
	const int32_t tid = outlier->thread;

	for (const struct tc_moment *moment; (moment = tc_replay_next(outlier->of_thread)) &&
					     outlier_order(moment->event, &outlier->end) <= 0;) {
		const struct sched_fields *fields =
			cause_fields_of(timeline->scheduler, moment->type);
		const int order = outlier_order(moment->event, &outlier->start);

		if (order < 0)
			continue;
		if (cause_field_names(fields->prev_pid, moment, tid))
			switch_out(timeline, moment,
				   tc_replay_field_name(outlier->of_thread, fields->prev_state));
		else if (cause_field_names(fields->next_pid, moment, tid))
			switch_in(timeline, fields, moment);
		else if (fields->out)
			take_record(timeline, fields, moment);
		else if (cause_field_names(fields->woken_pid, moment, tid) && !order)
			timeline->phase = timeline->phase == RUNNING ? RUNNING : WAITING;
		else if (cause_field_names(fields->woken_pid, moment, tid))
			wake(timeline, fields, moment);
	}
	/* An end that fires in the thread shows that it was running. */
	const bool contradicted =
		outlier->end.type && outlier->end.tid == tid && timeline->phase != RUNNING;

	if (timeline->phase == BLOCKED && !timeline->scheduler->tells_of_waking)
		timeline->phase = OFF_CPU;
	spend(timeline, contradicted ? UNKNOWN : timeline->phase, outlier->end.time_ns);
}

/* The first frame below the tracepoint and the scheduler; "" if the frames have no names. */
static const char *blocking_function(const struct tc_stack *stack)
{
	static const char *const plumbing[] = { "*trace*_sched_switch*", "*schedule*",
						"*context_switch*", "perf_*" };

	const struct tc_frames frames = tc_stack_frames(stack);

	for (uint32_t i = 0; i < frames.count - frames.truncated; i++) {
		bool passed = false;

		for (size_t j = 0; j < TC_COUNT_OF(plumbing); j++)
			passed |= fnmatch(plumbing[j], frames.names[i], 0) == 0;
		if (!passed)
			return strstr(frames.names[i], "0x") ? "" : frames.names[i];
	}
	return "";
}

static void tell_phases(const struct timeline *timeline, struct cause *cause)
{
	static const char *const phrases[PHASES] = {
		[RUNNING] = "ran",
		[WAITING] = "waited for a CPU",
		[BLOCKED] = "was blocked",
		[OFF_CPU] = "was blocked or waiting (no wakeup was recorded)",
		[UNKNOWN] = "cannot be followed (switches are missing)",
	};
	bool told[PHASES] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < PHASES; i++)
		count += timeline->spent_ns[i] > 0;
	for (size_t at = 0; at < count; at++) {
		size_t longest = PHASES;

		for (size_t i = 0; i < PHASES; i++)
			if (!told[i] && (longest == PHASES ||
					 timeline->spent_ns[i] > timeline->spent_ns[longest]))
				longest = i;
		told[longest] = true;
		tc_append(&cause->text, "%s %s for %s%s",
			  !at		   ? " It"
			  : at + 1 < count ? ","
					   : " and",
			  phrases[longest],
			  cause_share_of(timeline->scheduler->pool, timeline->spent_ns[longest],
					 outlier_elapsed_ns(timeline->outlier)),
			  at + 1 == count ? "." : "");
	}
}

static void tell_place(struct tc_pool *pool, const struct timeline *timeline, struct cause *cause)
{
	const struct place *place = timeline->main_place;
	const bool only =
		place->total_ns == timeline->spent_ns[BLOCKED] + timeline->spent_ns[OFF_CPU];

	cause->blocked_stack = place->stack;
	cause->blocked_in = blocking_function(place->stack);
	cause->woken_by = place->waker.name ? place->waker.name : "";
	tc_append(&cause->text, " It blocked%s", only ? "" : " longest");
	if (*cause->blocked_in)
		tc_append(&cause->text, " in %s,", detail_escape(pool, cause->blocked_in));
	tc_append(&cause->text, " in state %s", detail_escape(pool, place->state));
	if (place->times > 1)
		tc_append(&cause->text, ", %s times", human_count(pool, place->times));
	if (!only)
		tc_append(&cause->text, ", for %s", human_time(pool, place->total_ns));
	if (place->waker.name && place->times > 1)
		tc_append(&cause->text, "; the longest, %s, was ended by %s",
			  human_time(pool, place->longest_ns), place->waker.phrase);
	else if (place->waker.name)
		tc_append(&cause->text, ", and was woken by %s", place->waker.phrase);
	tc_append(&cause->text, ".");
}

void cause_explain_thread(const struct scheduler *scheduler, const struct outlier *outlier,
			  struct cause *cause)
{
	struct timeline timeline = {
		scheduler,
		outlier,
		outlier->start.tid == outlier->thread ? RUNNING : UNKNOWN,
		.since_ns = outlier->start.time_ns,
	};

	tc_map_init(&timeline.places, 2);
	follow(&timeline);
	cause->running_ns = timeline.spent_ns[RUNNING];
	cause->waiting_ns = timeline.spent_ns[WAITING];
	cause->blocked_ns = timeline.spent_ns[BLOCKED];
	tell_phases(&timeline, cause);
	if (timeline.main_place && *timeline.main_place->state)
		tell_place(scheduler->pool, &timeline, cause);
	if (timeline.waited_behind && timeline.longest_wait_ns > outlier_elapsed_ns(outlier) / 10)
		tc_append(&cause->text, " Its longest wait, %s, ended when %s left CPU %d.",
			  human_time(scheduler->pool, timeline.longest_wait_ns),
			  detail_escape(scheduler->pool, timeline.waited_behind),
			  timeline.waited_cpu);
	tc_map_deinit(&timeline.places);
	tc_arena_deinit(&timeline.arena);
}
