/*
 * Throttling has no tracepoint, and looks like waiting behind whoever uses the spare CPU. A probe,
 * or a CPU that idles for long with the task on its queue, proves it. Other waits are suspected,
 * and are throttling if most of a group's long waits end just as its quota is refilled. Its
 * cpu.stat, where that was kept, confirms this or rules it out.
 */
#include "machine/sched/model.h"

/* The default, which Kubernetes, Docker and systemd all keep. */
#define PERIOD_NS 100000000
/* Clock skew and the wakeup of an idle CPU can account for a shorter wait. */
#define LONG_WAIT_NS TC_MAX_CLOCK_SKEW_NS
/* Refills that are not recorded are sought at one phase of a period that divides a second. */
#define PHASE_NS 5000000
#define PHASES (1000000000 / PHASE_NS)
static const int periods_in_phases[] = { 10, 20, 40, 50, 100, 200 };
/* The fair scheduler's longest turn. A task that is let go may still wait that long. */
#define FAIR_TURN_NS 12000000
/* Behind several others, from a refill to the task's turn. */
#define LONGEST_LAG_NS (PERIOD_NS / 2)
/* A wait ends near a given moment of the period one time in seven; three are no accident. */
#define CONFIRMING_WEIGHT 3

/* In place of a group's key, for the times that a CPU idled because of any quota. */
#define ANY_GROUP 0

struct quota_group {
	int64_t long_waits_ns;
	uint64_t last_phase_ns;		   /* when a wait last counted for a phase */
	struct tc_suspicion *likeliest;	   /* of those about a timer */
	const struct tc_suspicion *phases; /* a list of the others */
	struct tc_quota counted;	   /* by the kernel, if its counters were kept */
	bool is_looked_up;
	bool was_throttled; /* for certain */
};

/* A group's waits that ended after one timer, or at one phase of a second. */
struct tc_suspicion {
	const struct quota_group *group;
	const struct tc_suspicion *next_phase;
	int phase;
	const uint64_t *refill_ns; /* when its timer last expired; NULL for a phase */
	int64_t total_ns, longest_ns, weight;
	uint64_t last_ns;
	/* Of a phase: the verdict, which holds while the group's long waits sum to this. */
	int64_t judged_waits_ns;
	bool recurs;
};

/* The root is also what every task shows where the CPU controller has a hierarchy of its own. */
static uint64_t group_key(const struct tc_sched_thread *thread)
{
	const struct tc_task *task = thread->totals.task;

	return task->cgroup[0] && task->cgroup[1] ? (uintptr_t)task->cgroup
						  : (uintptr_t)task->process;
}

static struct tc_quota_hold *keep_throttle(struct tc_sched *sched, uint64_t group,
					   const struct tc_sched_cpu *cpu,
					   struct tc_quota_hold throttle)
{
	const uint64_t key[] = { group, (uintptr_t)cpu };
	struct tc_quota_holds *kept =
		tc_map_ensure(&sched->quotas.throttles, key, &sched->arena, sizeof *kept);

	if (kept->at->end_ns && kept->at->end_ns <= throttle.begin_ns)
		memmove(kept->at + 1, kept->at, sizeof *kept - sizeof *kept->at);
	else if (kept->at->end_ns && throttle.end_ns)
		throttle.begin_ns = TC_MIN(throttle.begin_ns, kept->at->begin_ns);
	*kept->at = throttle;
	return kept->at;
}

void tc_throttle_begin(struct tc_sched *sched, struct tc_sched_thread *thread, uint64_t now_ns)
{
	if (thread->priority < TC_FIRST_NORMAL_PRIORITY)
		return;
	thread->throttle = keep_throttle(sched, group_key(thread), thread->cpu,
					 (struct tc_quota_hold){ now_ns });
}

/* When a throttle that began then was lifted, if a task of its group runs now. */
static uint64_t lifted_ns(const struct tc_sched *sched, uint64_t begin_ns, uint64_t now_ns)
{
	const uint64_t refill_ns = sched->quotas.refill_ns;

	return refill_ns > begin_ns && now_ns - refill_ns < LONGEST_LAG_NS ? refill_ns : now_ns;
}

static struct quota_group *group_of(struct tc_sched *sched, const struct tc_sched_thread *thread)
{
	const uint64_t key = group_key(thread);
	struct quota_group *group =
		tc_map_ensure(&sched->quotas.groups, &key, &sched->arena, sizeof *group);

	if (!group->is_looked_up)
		group->counted = tc_cgroup_quota(sched->recording, thread->totals.task->cgroup);
	group->is_looked_up = true;
	return group;
}

/* About the timer, or for NULL about the present phase. */
static struct tc_suspicion *suspicion_of(struct tc_sched *sched, struct quota_group *group,
					 const uint64_t *refill_ns, uint64_t now_ns)
{
	const uint64_t phase = now_ns / PHASE_NS % PHASES;
	const uint64_t key[] = { (uintptr_t)group, refill_ns ? (uintptr_t)refill_ns : phase };
	struct tc_suspicion *suspicion =
		tc_map_ensure(&sched->quotas.suspicions, key, &sched->arena, sizeof *suspicion);

	if (!suspicion->group) {
		*suspicion = (struct tc_suspicion){ group, group->phases, (int)phase, refill_ns };
		group->phases = refill_ns ? group->phases : suspicion;
	}
	return suspicion;
}

void tc_throttle_refill(struct tc_sched *sched, uint64_t timer, uint64_t now_ns)
{
	uint64_t *refill_ns =
		tc_map_ensure(&sched->quotas.refills, &timer, &sched->arena, sizeof *refill_ns);

	sched->quotas.last_refill = refill_ns;
	sched->quotas.refill_ns = *refill_ns = now_ns;
}

static bool let_go(const uint64_t *refill_ns, const struct tc_absence *absence, uint64_t lag_ns,
		   uint64_t now_ns)
{
	return refill_ns && *refill_ns > absence->queued_ns && now_ns - *refill_ns < lag_ns;
}

/* The timer that ended the wait, or NULL. Others may have expired since the group's own. */
static const uint64_t *refill_behind(const struct tc_sched *sched, const struct quota_group *group,
				     const struct tc_absence *absence, uint64_t now_ns)
{
	struct tc_suspicion *own = group->likeliest;
	const uint64_t *last = sched->quotas.last_refill;

	/* Once the timer is known, it need not be proved again by a prompt return. */
	if (own && let_go(own->refill_ns, absence,
			  tc_suspicion_is_confirmed(own) ? LONGEST_LAG_NS : FAIR_TURN_NS, now_ns))
		return own->refill_ns;
	return let_go(last, absence, FAIR_TURN_NS, now_ns) ? last : NULL;
}

/* Notes a long wait that ends now, with the weight of its evidence, which may be none. */
static struct tc_suspicion *suspect(struct tc_sched *sched, const struct tc_sched_thread *thread,
				    int64_t weight, uint64_t now_ns)
{
	const struct tc_absence *absence = &thread->absence;
	const int64_t wait_ns = (int64_t)(now_ns - absence->queued_ns);
	struct quota_group *group = group_of(sched, thread);
	const uint64_t *refill_ns = refill_behind(sched, group, absence, now_ns);
	const bool refilled = refill_ns;

	group->long_waits_ns += wait_ns;
	if (!weight || (!refilled && sched->sees_refills))
		return NULL;
	struct tc_suspicion *suspicion = suspicion_of(sched, group, refill_ns, now_ns);

	suspicion->total_ns += wait_ns;
	suspicion->longest_ns = TC_MAX(suspicion->longest_ns, wait_ns);
	/* Threads that are let go together are one piece of evidence. */
	uint64_t *last_ns = refilled ? &suspicion->last_ns : &group->last_phase_ns;
	/* A periodic task's own short waits keep a phase too. */
	const bool is_long = wait_ns > FAIR_TURN_NS;

	if ((is_long || refilled) && now_ns - *last_ns > FAIR_TURN_NS) {
		suspicion->weight += is_long ? weight + (refilled && weight > 1) : 1;
		*last_ns = now_ns;
	}
	if (refilled && (!group->likeliest || suspicion->total_ns > group->likeliest->total_ns))
		group->likeliest = suspicion;
	return suspicion;
}

/* A cluster may straddle phases. Chance hits one more often in a short period, which needs more. */
static bool recurs(const struct tc_suspicion *suspicion, int period)
{
	const int64_t strictness = period < PERIOD_NS / PHASE_NS ? 2 : 1;
	const int64_t all_ns = suspicion->group->long_waits_ns;
	int64_t total_ns = 0, weight = 0;

	for (const struct tc_suspicion *at = suspicion->group->phases; at; at = at->next_phase) {
		if ((at->phase - suspicion->phase + 1 + PHASES) % period > 2)
			continue;
		total_ns += at->total_ns;
		weight += at->weight;
	}
	return weight >= CONFIRMING_WEIGHT * strictness &&
	       all_ns - total_ns < all_ns / (2 * strictness);
}

bool tc_suspicion_is_confirmed(struct tc_suspicion *suspicion)
{
	if (suspicion->refill_ns)
		return suspicion->weight >= CONFIRMING_WEIGHT &&
		       suspicion->total_ns > suspicion->group->long_waits_ns / 2;
	if (suspicion->judged_waits_ns == suspicion->group->long_waits_ns)
		return suspicion->recurs;
	suspicion->judged_waits_ns = suspicion->group->long_waits_ns;
	suspicion->recurs = false;
	for (size_t i = 0; i < TC_COUNT_OF(periods_in_phases) && !suspicion->recurs; i++)
		suspicion->recurs = recurs(suspicion, periods_in_phases[i]);
	return suspicion->recurs;
}

enum tc_proof tc_suspicion_proof(struct tc_suspicion *suspicion)
{
	const struct tc_quota *counted = &suspicion->group->counted;

	if (!tc_suspicion_is_confirmed(suspicion))
		return suspicion->longest_ns > 2 * FAIR_TURN_NS ? TC_PROOF_POSSIBLE : TC_PROOF_NONE;
	/* A count far below even one of the waits is of some other, brief throttle. */
	return counted->verdict == TC_QUOTA_HIT &&
			       counted->throttled_ns >= suspicion->longest_ns / 2
		       ? TC_PROOF_COUNTED
		       : TC_PROOF_INFERRED;
}

/* 0 if the task in the way explains the wait, and 2 if it should have given way at once. */
static int64_t weigh_holder(struct tc_sched *sched, const struct tc_sched_thread *thread,
			    const struct tc_handover *handover, uint64_t wait_ns)
{
	const struct tc_sched_thread *holder = handover->holder;
	const bool overlong = wait_ns > (uint64_t)FAIR_TURN_NS * handover->cpu->queued;

	/* A virtual CPU is often slow to leave idle. */
	if (!holder)
		return 1;
	/* A holder with a quota of its own gives way on a fixed period too. */
	const bool was_capped = !sched->sees_refills && group_of(sched, holder)->was_throttled;

	if (handover->held_ns > wait_ns / 4 &&
	    (handover->holder_slept || holder->priority < thread->priority || was_capped))
		return 0;
	return holder->priority > thread->priority ? 1 + overlong : overlong;
}

/* The parts of the wait in throttles that are known already; and ends one, if the task now runs. */
static struct tc_quota_holds known_parts(struct tc_sched *sched, struct tc_sched_thread *thread,
					 const struct tc_sched_cpu *cpu, bool runs, uint64_t now_ns)
{
	const uint64_t key[] = { group_key(thread), (uintptr_t)cpu };
	const uint64_t queued_ns = thread->absence.queued_ns;
	struct tc_quota_holds *kept = tc_map_get(&sched->quotas.throttles, key);
	struct tc_quota_holds parts = { 0 };
	size_t count = 0;

	if (!kept)
		return parts;
	struct tc_quota_hold *last = kept->at;

	/* Its own tasks may all have slept through its end. */
	if (!last->end_ns && queued_ns > last->begin_ns + PERIOD_NS)
		last->end_ns = last->begin_ns;
	if (!last->end_ns && runs)
		last->end_ns = lifted_ns(sched, last->begin_ns, now_ns);
	for (const struct tc_quota_hold *known = last;
	     known < last + TC_KEPT_THROTTLES && known->begin_ns; known++) {
		const struct tc_quota_hold part = { TC_MAX(known->begin_ns, queued_ns),
						    known->end_ns ? known->end_ns : now_ns };

		if (part.end_ns > part.begin_ns + LONG_WAIT_NS)
			parts.at[count++] = part;
	}
	return parts;
}

/* Keeps the latest first. One that overlaps another adds nothing. */
static void add_part(struct tc_quota_holds *parts, struct tc_quota_hold part)
{
	struct tc_quota_hold *at = parts->at, *const last = at + TC_KEPT_THROTTLES - 1;

	while (at < last && at->begin_ns >= part.end_ns)
		at++;
	if (at->end_ns > part.begin_ns)
		return;
	memmove(at + 1, at, (size_t)(last - at) * sizeof *at);
	*at = part;
}

/* Under a parent's quota, a throttle that a sibling ran into leaves no trace in this group. */
static void add_idles(struct tc_sched *sched, const struct tc_sched_cpu *cpu, uint64_t queued_ns,
		      struct tc_quota_holds *parts)
{
	const uint64_t key[] = { ANY_GROUP, (uintptr_t)cpu };
	const struct tc_quota_holds *idles = tc_map_get(&sched->quotas.throttles, key);

	for (size_t i = 0; idles && i < TC_KEPT_THROTTLES; i++)
		if (idles->at[i].end_ns > queued_ns + LONG_WAIT_NS)
			add_part(parts,
				 (struct tc_quota_hold){ TC_MAX(idles->at[i].begin_ns, queued_ns),
							 idles->at[i].end_ns });
}

/* Whether the CPU chose to idle with the task on its queue, unless a move or skew misleads. */
static bool idled_instead(const struct tc_absence *absence, const struct tc_sched_cpu *cpu,
			  uint64_t now_ns)
{
	const uint64_t skew_ns = absence->slept ? TC_MAX_CLOCK_SKEW_NS : 0;

	return absence->queue == cpu && absence->queue_is_certain &&
	       cpu->went_idle_ns >= absence->queued_ns + skew_ns &&
	       now_ns - absence->queued_ns > LONG_WAIT_NS + skew_ns;
}

struct tc_quota_holds tc_throttle_judge(struct tc_sched *sched, struct tc_sched_thread *thread,
					const struct tc_handover *handover, uint64_t now_ns)
{
	const struct tc_absence *absence = &thread->absence;
	const uint64_t wait_ns = now_ns - absence->queued_ns;
	const struct tc_sched_cpu *cpu =
		absence->queue_is_certain || !handover ? absence->queue : handover->cpu;
	struct tc_quota_holds parts = { 0 };

	if (thread->priority < TC_FIRST_NORMAL_PRIORITY)
		return parts;
	if (sched->quotas.throttles.count)
		parts = known_parts(sched, thread, cpu, handover && handover->cpu == cpu, now_ns);
	if (!handover)
		return parts;
	/* A task that was throttled as it ran cannot leave that CPU until it is let go. */
	if (thread->throttle && !thread->throttle->end_ns && !absence->slept)
		thread->throttle->end_ns = lifted_ns(sched, thread->throttle->begin_ns, now_ns);
	thread->throttle = NULL;
	if (wait_ns <= LONG_WAIT_NS || !sched->knows_holders)
		return parts;
	struct quota_group *group = group_of(sched, thread);

	if (group->counted.verdict == TC_QUOTA_NOT_HIT)
		return parts;
	if (group->was_throttled && absence->queue == handover->cpu)
		add_idles(sched, cpu, absence->queued_ns, &parts);
	const bool idled = idled_instead(absence, handover->cpu, now_ns);
	const bool idled_long = !handover->holder && handover->held_ns > 2 * FAIR_TURN_NS;
	const bool certain =
		parts.at->end_ns || (idled && idled_long) ||
		(group->was_throttled && (idled || (idled_long && wait_ns > 2 * FAIR_TURN_NS)));
	struct tc_suspicion *suspicion = suspect(
		sched, thread,
		certain || idled ? 2 : weigh_holder(sched, thread, handover, wait_ns), now_ns);

	group->was_throttled |= certain;
	if (!parts.at->end_ns && (certain || suspicion)) {
		*parts.at = (struct tc_quota_hold){ absence->queued_ns,
						    lifted_ns(sched, absence->queued_ns, now_ns),
						    certain ? NULL : suspicion };
		if (certain)
			keep_throttle(sched, group_key(thread), cpu, *parts.at);
	}
	if (certain && idled_long)
		keep_throttle(sched, ANY_GROUP, handover->cpu, *parts.at);
	return parts;
}
