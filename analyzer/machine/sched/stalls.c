/* Times at which a CPU, or the whole machine, stood still: silence where an event was due. */
#include "machine/sched/model.h"

#include <linux/perf_event.h>

/* No interrupt handler is this long on two CPUs at once, and no idle CPU this slow to wake. */
#define LEAST_STALL_NS 3000000
/* A sampling clock keeps its period only on average. */
#define MISSED_SAMPLES 3
/* Timers under a hypervisor are often late by less. */
#define LEAST_MISSED_NS 10000000

void tc_stalls_note_sample(struct tc_sched *sched, const struct tc_event *event)
{
	const struct tc_event_type *type = sched->recording->types[event->type_index];
	const uint64_t period_ns = type->frequency_hz ? 1000000000 / type->frequency_hz
						      : TC_MIN(type->period, UINT32_MAX);

	/* One that leaves the kernel out is silent through every long system call. */
	if (type->period_is_ns && tc_event_detail(event)->cpu_mode == PERF_RECORD_MISC_KERNEL)
		sched->sample_due_ns = TC_MAX(MISSED_SAMPLES * period_ns, LEAST_MISSED_NS);
}

static bool missed_samples(const struct tc_sched *sched, const struct tc_sched_cpu *cpu,
			   uint64_t silence_ns)
{
	return sched->sample_due_ns && silence_ns > sched->sample_due_ns && cpu->known &&
	       cpu->current;
}

static void check_machine(struct tc_sched *sched, uint64_t now_ns)
{
	const uint64_t since_ns = sched->heard_ns;
	uint32_t due = 0, surely_due = 0;

	tc_vec_for(each, &sched->cpus) {
		const struct tc_sched_cpu *cpu = *each;
		const bool surely =
			cpu->handler_count || missed_samples(sched, cpu, now_ns - since_ns);

		/* A task on an idle CPU's queue may just be throttled. */
		due += surely || (cpu->known && !cpu->current && cpu->queued);
		surely_due += surely;
	}
	if (due < 2 || !surely_due || tc_sched_lost_until(sched, NULL, since_ns, now_ns) > since_ns)
		return;
	/* The clock may let a few events through in the middle. */
	if (!sched->stalls || since_ns - sched->stalls->end_ns > TC_MAX_CLOCK_SKEW_NS)
		sched->stalls = tc_arena_copy(
			&sched->arena, &(struct tc_stall){ since_ns, .earlier = sched->stalls },
			sizeof *sched->stalls);
	sched->stalls->end_ns = now_ns;
}

void tc_stalls_check(struct tc_sched *sched, struct tc_sched_cpu *cpu, uint64_t now_ns)
{
	if (now_ns - sched->heard_ns >= LEAST_STALL_NS && sched->knows_holders &&
	    sched->recording->all_cpus)
		check_machine(sched, now_ns);
	if (!missed_samples(sched, cpu, now_ns - cpu->heard_ns))
		return;
	tc_sched_flush(sched, cpu, cpu->heard_ns);
	cpu->stalled = true;
	tc_sched_flush(sched, cpu, now_ns);
	cpu->stalled = false;
}

const struct tc_stall *tc_sched_stalls(const struct tc_sched *sched)
{
	return sched->stalls;
}
