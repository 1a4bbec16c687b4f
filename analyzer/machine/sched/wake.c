/* Interrupt handlers, and what was behind a wakeup: a task, a timer, a disk or a packet. */
#include "machine/sched/model.h"

/* What follows an interrupt's work this soon, on its CPU, is taken to be part of it. */
#define SAME_INTERRUPT_NS 1000000
/* The longest that the kernel puts off a packet that it passes to another CPU: a few ticks. */
#define PACKET_DELAY_NS 20000000

/* Whoever ends a shorter sleep is not worth the reading of a stack. */
#define LONG_SLEEP_NS 10000000
/* From try_to_wake_up to the code that signals or freezes. */
#define SIGNAL_FRAMES 6

/* What the stack of a wakeup says, from its leaf to where the interrupt began. */
enum wake_clue {
	CLUE_NONE,
	CLUE_TIMER,
	CLUE_DISK,
	CLUE_PACKET,
	CLUE_FOR_ANOTHER_CPU,
	CLUE_BACKLOG, /* a packet that a CPU queued: loopback, veth, or from outside by RPS */
	CLUE_SENDER,
	CLUES,
};

static const char *const wake_frames[CLUES] = {
	[CLUE_NONE] =
		"@(asm_*|*irq_exit*|el[01]*_irq*|ret_from_intr|do_IRQ|do_*_irq|run_ksoftirqd)",
	[CLUE_TIMER] = "@(hrtimer_wakeup|__hrtimer_run_queues|call_timer_fn|run_timer_softirq)*",
	[CLUE_DISK] = "@(bio_endio|blk_update_request|blk_mq_end_request|blk_complete_reqs)*",
	[CLUE_PACKET] = "net_rx_action*",
	[CLUE_FOR_ANOTHER_CPU] = "sched_ttwu_pending*",
	[CLUE_BACKLOG] = "@(process_backlog|veth_poll)*",
	[CLUE_SENDER] = "*local_bh_enable*",
};

/* Reads each stack, and each frame's name, once. */
static int clue_of(struct tc_sched *sched, struct tc_map *known, const void *pooled,
		   int (*read)(struct tc_sched *sched, const void *pooled))
{
	const uint64_t key = (uintptr_t)pooled;
	int *clue = tc_map_seek_words(known, &key, 1)->value;

	if (!clue) {
		clue = TC_NEW(&sched->arena, int);
		*clue = read(sched, pooled);
		tc_map_put(known, &key, clue);
	}
	return *clue;
}

/* CLUES if the frame says nothing. */
static int read_wake_frame(struct tc_sched *sched, const void *name)
{
	int clue = CLUE_NONE;

	while (clue < CLUES && !tc_glob_matches(wake_frames[clue], name))
		clue++;
	return clue;
}

static int read_wake_clue(struct tc_sched *sched, const void *stack)
{
	const struct tc_frames frames = tc_stack_frames(stack);
	enum wake_clue found = CLUE_NONE;

	for (uint32_t i = 0; i < frames.in_kernel; i++) {
		const enum wake_clue clue = (enum wake_clue)clue_of(
			sched, &sched->wake_clues, tc_frame(frames, i), read_wake_frame);

		if (clue == CLUE_NONE)
			break;
		if (found == CLUE_BACKLOG && clue == CLUE_SENDER)
			return clue;
		if (!found && clue < CLUE_SENDER)
			found = clue;
	}
	return found;
}

static int read_sleep_clue(struct tc_sched *sched, const void *stack)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	for (uint32_t i = 0; i < frames.in_kernel; i++) {
		const char *name = tc_frame(frames, i);

		if (tc_starts_with(name, "io_schedule"))
			return TC_SLEEP_FOR_IO;
		if (tc_glob_matches("@(*schedule*|*context_switch*|*trace_*)", name))
			continue;
		if (tc_glob_matches("@(get_signal|do_freezer_trap|*refrigerator|do_signal_stop)*",
				    name))
			return TC_SLEEP_STOPPED;
		return tc_starts_with(name, "do_nanosleep") ? TC_SLEEP_FOR_TIME : TC_SLEEP_PLAIN;
	}
	return TC_SLEEP_PLAIN;
}

enum tc_sleep_clue tc_sleep_clue_of(struct tc_sched *sched, const struct tc_stack *stack)
{
	return (enum tc_sleep_clue)clue_of(sched, &sched->sleep_clues, stack, read_sleep_clue);
}

static enum tc_cause cause_of_handler(enum tc_handler_kind kind, const char *name)
{
	if (kind == TC_HANDLER_DEVICE)
		return TC_CAUSE_BLOCKED;
	if (kind == TC_HANDLER_TIMER || tc_glob_matches("@(?(HR)TIMER|local_timer)", name))
		return TC_CAUSE_TIMER;
	if (strcmp(name, "NET_RX") == 0)
		return TC_CAUSE_NETWORK;
	return tc_glob_matches("@(BLOCK|IRQ_POLL)", name) ? TC_CAUSE_DISK : TC_CAUSE_BLOCKED;
}

/* What every task that runs is interrupted by. A timer with no name is most likely the tick. */
static const char ticks[] = "@(tick_*|perf_swevent*|local_timer|TIMER|RCU|SCHED|0x*)";

const struct tc_handler *tc_handler_named(struct tc_sched *sched, enum tc_handler_kind kind,
					  const char *name)
{
	const uint64_t key[] = { kind, (uintptr_t)name };
	struct tc_handler *handler = tc_map_seek_words(&sched->handlers, key, 2)->value;
	struct tc_paths *paths = sched->paths;

	if (tc_likely(handler))
		return handler;
	handler = TC_NEW(&sched->arena, struct tc_handler);
	*handler = (struct tc_handler){
		kind,
		cause_of_handler(kind, name),
		name,
		tc_path_of(paths,
			   (struct tc_hop){ .culprit = name,
					    .flags = tc_glob_matches(ticks, name)
							     ? TC_HOP_OWN_INTERRUPT
							     : 0 },
			   NULL),
		tc_path_of(paths,
			   (struct tc_hop){ .culprit = tc_pool_format(sched->pool, "[%s]", name) },
			   NULL),
		kind == TC_HANDLER_TIMER && strcmp(name, "sched_cfs_period_timer") == 0,
	};
	tc_map_put(&sched->handlers, key, handler);
	/* If these have names, so has every timer that refills a quota. */
	sched->sees_refills |= kind == TC_HANDLER_TIMER && sched->recording->all_cpus &&
			       tc_glob_matches("@(tick_sched_timer|tick_nohz_*handler)", name);
	return handler;
}

void tc_handler_enter(struct tc_sched *sched, struct tc_sched_cpu *cpu,
		      const struct tc_handler *handler, uint64_t now_ns)
{
	if (handler->wakes_as == TC_CAUSE_NETWORK) {
		cpu->has_outside_packet = cpu->device_interrupted;
		cpu->device_interrupted = false;
		if (cpu->has_outside_packet)
			sched->outside_packet_ns = now_ns;
	}
	cpu->completion.time_ns = 0;
	/* More than that can be open only if exits are missing. */
	if (cpu->handler_count == TC_MAX_OPEN_HANDLERS)
		cpu->handler_count = 0;
	cpu->handlers[cpu->handler_count++] = handler;
}

void tc_handler_exit(struct tc_sched_cpu *cpu, enum tc_handler_kind kind, uint64_t now_ns)
{
	uint32_t open = cpu->handler_count;

	while (open && cpu->handlers[open - 1]->kind != kind)
		open--;
	if (open)
		cpu->handler_count = open - 1;
	cpu->device_interrupted |= kind == TC_HANDLER_DEVICE && !cpu->completion.time_ns;
	cpu->completion.time_ns = 0;
	if (kind != TC_HANDLER_SOFTIRQ)
		cpu->interrupt_ended_ns = now_ns;
}

/* A hard interrupt whose own handler is not recorded may be on top of a soft one that is. */
static const struct tc_handler *innermost(const struct tc_sched_cpu *cpu, enum tc_context context)
{
	const struct tc_handler *handler =
		cpu->handler_count ? cpu->handlers[cpu->handler_count - 1] : NULL;

	return handler && handler->kind == TC_HANDLER_SOFTIRQ && context == TC_CONTEXT_HARDIRQ
		       ? NULL
		       : handler;
}

/* With no stack to tell, a packet is its host's if no device or interrupt can have brought it. */
static enum wake_clue guess_packet(const struct tc_sched *sched, const struct tc_sched_cpu *cpu,
				   const struct tc_sched_thread *host, uint64_t now_ns)
{
	if (cpu->has_outside_packet)
		return CLUE_PACKET;
	return host && sched->has_device_handlers && sched->recording->all_cpus &&
			       now_ns - sched->outside_packet_ns > PACKET_DELAY_NS &&
			       now_ns - cpu->interrupt_ended_ns > SAME_INTERRUPT_NS &&
			       !tc_starts_with(host->totals.comm, "ksoftirqd/")
		       ? CLUE_SENDER
		       : CLUE_BACKLOG;
}

struct tc_wake tc_wake_of(const struct tc_sched_input *input, const struct tc_event *event,
			  const struct tc_sched_cpu *cpu, struct tc_sched_thread *host)
{
	struct tc_sched *sched = input->sched;
	const uint64_t now_ns = event->time_ns;
	const enum tc_context context = tc_context_of(&input->format, event);
	const bool in_waker = input->format.kind != TC_SCHED_WAKEUP;
	struct tc_wake wake = { now_ns, event->cpu, TC_CAUSE_BLOCKED };

	if (context == TC_CONTEXT_TASK) {
		wake.waker = input->format.flags ? host : NULL;
		return wake;
	}
	const struct tc_handler *handler = innermost(cpu, context);
	enum wake_clue clue =
		input->has_stack ? (enum wake_clue)clue_of(sched, &sched->wake_clues,
							   tc_machine_stack(sched->machine, event),
							   read_wake_clue)
				 : CLUE_NONE;

	if (!clue && handler && handler->wakes_as == TC_CAUSE_NETWORK)
		clue = guess_packet(sched, cpu, host, now_ns);
	const bool after_completion =
		cpu->completion.time_ns && now_ns - cpu->completion.time_ns < SAME_INTERRUPT_NS;

	/* sched_wakeup also fires in an interrupt for a task that woke it from another CPU. */
	wake.in_interrupt = in_waker;
	if (clue == CLUE_SENDER) {
		wake.waker = host;
	} else if (clue == CLUE_DISK || (after_completion && !clue)) {
		wake.cause = TC_CAUSE_DISK;
		wake.culprit = after_completion ? cpu->completion.culprit : NULL;
		wake.issued_ns = after_completion ? cpu->completion.issued_ns : 0;
	} else if (clue == CLUE_TIMER) {
		wake.cause = TC_CAUSE_TIMER;
	} else if (clue == CLUE_PACKET ||
		   (clue == CLUE_BACKLOG && now_ns - sched->outside_packet_ns < PACKET_DELAY_NS)) {
		wake.cause = TC_CAUSE_NETWORK;
	} else if (clue == CLUE_BACKLOG) {
		wake.culprit = tc_pool_text(sched->pool, "NET_RX");
	} else if (handler && !clue) {
		wake.cause = handler->wakes_as;
		wake.culprit = wake.cause == TC_CAUSE_BLOCKED ? handler->name : NULL;
	}
	return wake;
}

/* A signal may be what a task waits for, but not in a timed sleep or one that only death ends. */
void tc_wake_drop_intruder(const struct tc_sched_input *input, const struct tc_event *event,
			   struct tc_absence *absence)
{
	struct tc_sched *sched = input->sched;
	struct tc_wake *wake = &absence->wake;

	if (!wake->waker || wake->time_ns < absence->begin_ns + LONG_SLEEP_NS)
		return;
	const bool was_timed = absence->clue == TC_SLEEP_FOR_TIME ||
			       (absence->hop.call && strstr(absence->hop.call, "nanosleep"));
	const bool was_killable = absence->hop.flags & TC_HOP_UNINTERRUPTIBLE;
	const struct tc_frames frames =
		tc_stack_frames(input->has_stack ? tc_machine_stack(sched->machine, event) : NULL);
	bool intruded = was_timed;

	for (uint32_t i = 0; i < TC_MIN(frames.in_kernel, SIGNAL_FRAMES); i++)
		intruded |= strstr(tc_frame(frames, i), "freeze_task") ||
			    strstr(tc_frame(frames, i), "zap_other_threads") ||
			    (was_killable && strstr(tc_frame(frames, i), "send_signal"));
	if (intruded)
		*wake = (struct tc_wake){
			wake->time_ns, wake->cpu, was_timed ? TC_CAUSE_TIMER : TC_CAUSE_BLOCKED,
			.culprit = was_timed ? NULL : tc_pool_text(sched->pool, "[signal]"),
			.was_unwanted = true
		};
}
