/*
 * Writes a large recording of a chosen shape, for the benchmark.
 *
 *	generate PATH syscalls|sched|convoy|sleepers|slab|calls [SETTING=NUMBER]...
 */
#include "support/events.h"
#include "support/random.h"
#include "support/recorder.h"

#include <string.h>

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define KERNEL_HEAP UINT64_C(0xffff888000000000)
#define STEP_NS 4000
#define FIRST_TID 1000
#define STACK_FRAMES 12

struct shape {
	uint64_t samples, cpus, threads;
	uint64_t burst;	   /* records that one CPU's buffer holds each time it is drained */
	uint64_t values;   /* distinct stacks, or first arguments */
	uint64_t live;	   /* allocations that are never freed */
	uint64_t depth;	   /* of recursion */
	uint64_t numbered; /* threads have their ids in their names, as in a pool */
	uint64_t pipe, compressed, big_endian;
};

struct cpu {
	int32_t index, tid;
	uint64_t step;
	int64_t held; /* what the operation under way is about */
};

struct generator {
	struct shape shape;
	struct tc_recorder *recorder;
	uint64_t seed, allocated;
};

static uint64_t below(struct generator *generator, uint64_t limit)
{
	return tc_test_random(&generator->seed) % limit;
}

/* Each thread stays on one CPU, so the CPUs can be written apart. */
static int32_t pick_thread(struct generator *generator, const struct cpu *cpu)
{
	const struct shape *shape = &generator->shape;

	return FIRST_TID + cpu->index +
	       (int32_t)(shape->cpus * below(generator, TC_MAX(shape->threads / shape->cpus, 1)));
}

static void declare_syscalls(struct tc_recorder *recorder)
{
	tc_recorder_event(recorder,
			  &(struct tc_recorder_event){ "raw_syscalls:sys_enter", SYS_ENTER_FIELDS,
						       "\"NR %ld (%lx)\", REC->id, REC->args[0]" });
	tc_recorder_event(recorder,
			  &(struct tc_recorder_event){ "raw_syscalls:sys_exit", SYS_EXIT_FIELDS,
						       "\"NR %ld = %ld\", REC->id, REC->ret" });
}

static void next_syscall(struct generator *generator, struct cpu *cpu,
			 struct tc_recorder_sample *sample)
{
	sample->event = (int)(cpu->step % 2);
	if (!sample->event) {
		cpu->tid = pick_thread(generator, cpu);
		cpu->held = (int64_t)below(generator, 1 + below(generator, 14));
	}
	sample->tid = cpu->tid;
	sample->values[0] = cpu->held;
	sample->values[1] = sample->event ? (below(generator, 50) ? 1 : -2)
					  : (int64_t)below(generator, generator->shape.values);
}

static void declare_sched(struct tc_recorder *recorder)
{
	tc_recorder_event(recorder, &(struct tc_recorder_event){
					    "sched:sched_wakeup",
					    "char comm[16]; pid_t pid; int prio; int target_cpu",
					    "\"comm=%s pid=%d\", REC->comm, REC->pid" });
	tc_recorder_event(
		recorder,
		&(struct tc_recorder_event){
			"sched:sched_switch", SCHED_SWITCH_FIELDS,
			"\"prev_pid=%d prev_state=%s next_pid=%d\", REC->prev_pid, REC->prev_state "
			"? "
			"__print_flags(REC->prev_state, \"|\", { 1, \"S\" }) : \"R\", "
			"REC->next_pid" });
}

static const char *name_of(int64_t tid)
{
	static const char *const names[] = { "web", "db", "cache", "worker", "logger" };

	return names[tid % (int64_t)TC_COUNT_OF(names)];
}

static void next_sched(struct generator *generator, struct cpu *cpu,
		       struct tc_recorder_sample *sample)
{
	sample->event = (int)(cpu->step % 2);
	sample->tid = cpu->tid;
	if (!sample->event) {
		cpu->held = pick_thread(generator, cpu);
		sample->texts[0] = name_of(cpu->held);
		memcpy(sample->values, (int64_t[]){ cpu->held, 120, cpu->index },
		       3 * sizeof(int64_t));
		return;
	}
	sample->texts[0] = name_of(cpu->tid);
	sample->texts[1] = name_of(cpu->held);
	memcpy(sample->values,
	       (int64_t[]){ cpu->tid, 120, below(generator, 4) > 0, cpu->held, 120 },
	       5 * sizeof(int64_t));
	cpu->tid = (int32_t)cpu->held;
}

enum wait_event {
	WAKEUP,
	SWITCH,
	ENTER,
	EXIT,
};

static void declare_waits(struct tc_recorder *recorder)
{
	declare_sched(recorder);
	declare_syscalls(recorder);
}

/* Thread 0 of a CPU makes a call that never ends. `next` is whom a wakeup or a switch is for. */
static void write_wait(const struct generator *generator, struct cpu *cpu, enum wait_event event,
		       uint64_t next, struct tc_recorder_sample *sample)
{
	const int32_t first_tid = FIRST_TID + cpu->index;
	const int32_t next_tid = first_tid + (int32_t)(generator->shape.cpus * next);

	sample->event = cpu->step ? (int)event : ENTER;
	sample->tid = cpu->tid;
	if (sample->event == WAKEUP) {
		memcpy(sample->values, (int64_t[]){ next_tid, 120, cpu->index },
		       3 * sizeof(int64_t));
	} else if (sample->event == SWITCH) {
		memcpy(sample->values, (int64_t[]){ cpu->tid, 120, !cpu->held, next_tid, 120 },
		       5 * sizeof(int64_t));
		cpu->tid = next_tid;
	}
}

static uint64_t waiter_of_turn(const struct generator *generator, uint64_t turn)
{
	return 1 + turn % TC_MAX(generator->shape.threads / generator->shape.cpus - 1, 1);
}

/* Each thread passes a lock to the next, and queues for it again. */
static void next_convoy(struct generator *generator, struct cpu *cpu,
			struct tc_recorder_sample *sample)
{
	static const enum wait_event turn[] = { ENTER, WAKEUP, SWITCH, EXIT };

	write_wait(generator, cpu, turn[cpu->step % TC_COUNT_OF(turn)],
		   waiter_of_turn(generator, cpu->step / TC_COUNT_OF(turn)), sample);
}

/* Thread 0 wakes each of the others in turn, and is preempted by it. */
static void next_sleepers(struct generator *generator, struct cpu *cpu,
			  struct tc_recorder_sample *sample)
{
	static const enum wait_event turn[] = { WAKEUP, SWITCH, EXIT, ENTER, SWITCH };
	const uint64_t at = cpu->step % TC_COUNT_OF(turn);

	cpu->held = at < 2;
	write_wait(generator, cpu, turn[at],
		   cpu->held ? waiter_of_turn(generator, cpu->step / TC_COUNT_OF(turn)) : 0,
		   sample);
}

static void declare_slab(struct tc_recorder *recorder)
{
	static const char *const names[] = { "kmem:kmalloc", "kmem:kfree" };
	static const char *const fields[] = {
		"unsigned long call_site; const void * ptr; u64 bytes_req; u64 bytes_alloc; u32 "
		"gfp_flags",
		"unsigned long call_site; const void * ptr",
	};

	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		tc_recorder_event(recorder,
				  &(struct tc_recorder_event){ names[i], fields[i],
							       .with = PERF_SAMPLE_CALLCHAIN });
}

static void next_slab(struct generator *generator, struct cpu *cpu,
		      struct tc_recorder_sample *sample)
{
	static uint64_t chain[1 + STACK_FRAMES] = { PERF_CONTEXT_KERNEL };
	const uint64_t stack = below(generator, generator->shape.values);

	/* The digits of the stack's number choose among four callers at each level. */
	for (uint64_t i = 0; i < STACK_FRAMES; i++)
		chain[1 + i] = KERNEL_TEXT + 0x1000 * i + 0x100 * (stack >> 2 * i & 3);
	sample->chain = (struct tc_recorder_words){ chain, TC_COUNT_OF(chain) };
	sample->ip = chain[1];
	sample->tid = pick_thread(generator, cpu);
	sample->event = cpu->held != 0;
	sample->values[0] = (int64_t)chain[2];
	sample->values[1] =
		cpu->held ? cpu->held : (int64_t)(KERNEL_HEAP + 64 * generator->allocated++);
	sample->values[2] = 40;
	sample->values[3] = 64;
	cpu->held = sample->event || generator->allocated <= generator->shape.live
			    ? 0
			    : sample->values[1];
}

static void declare_calls(struct tc_recorder *recorder)
{
	tc_recorder_tracepoint(recorder, "probe:walk", PROBE_ENTRY);
	tc_recorder_tracepoint(recorder, "probe:walk__return", "unsigned long __probe_func");
}

static void next_call(struct generator *generator, struct cpu *cpu,
		      struct tc_recorder_sample *sample)
{
	sample->event = (int)(cpu->step / generator->shape.depth % 2);
	sample->tid = cpu->tid;
}

static const struct workload {
	const char *name;
	void (*declare)(struct tc_recorder *recorder);
	void (*next)(struct generator *generator, struct cpu *cpu,
		     struct tc_recorder_sample *sample);
} workloads[] = {
	{ "syscalls", declare_syscalls, next_syscall },
	{ "sched", declare_sched, next_sched },
	{ "convoy", declare_waits, next_convoy },
	{ "sleepers", declare_waits, next_sleepers },
	{ "slab", declare_slab, next_slab },
	{ "calls", declare_calls, next_call },
};

static void generate(const char *path, const struct workload *workload, struct shape shape)
{
	TC_AUTO(tc_recorder)
	struct tc_recorder *recorder = tc_recorder_create(&(struct tc_recorder_options){
		path, .pipe = shape.pipe, .big_endian = shape.big_endian,
		.compressed = shape.compressed, .cpu_count = (uint32_t)shape.cpus,
		.kernel_address = KERNEL_TEXT });
	TC_FREED struct cpu *cpus = tc_alloc(shape.cpus, sizeof *cpus);
	struct generator generator = { shape, recorder };

	workload->declare(recorder);
	for (int32_t i = 0; i < (int32_t)shape.cpus; i++)
		cpus[i] = (struct cpu){ i, FIRST_TID + i };
	for (int32_t tid = FIRST_TID; tid < FIRST_TID + (int32_t)TC_MAX(shape.threads, shape.cpus);
	     tid++) {
		TC_FREED char *numbered = tc_format("pool-%d", tid);

		tc_recorder_comm(recorder, TC_AT(0, 0, tid, tid),
				 shape.numbered ? numbered : name_of(tid), false);
	}
	for (uint64_t written = 0; written < shape.samples; written++) {
		struct cpu *cpu = &cpus[written / shape.burst % shape.cpus];
		struct tc_recorder_sample sample = {
			.time_ns = 1000000000 + cpu->step * STEP_NS + below(&generator, STEP_NS),
			.cpu = cpu->index,
		};

		workload->next(&generator, cpu, &sample);
		tc_recorder_sample(recorder, &sample);
		cpu->step++;
		if ((written + 1) % (shape.burst * shape.cpus) == 0)
			tc_recorder_round(recorder);
	}
	tc_recorder_finish(recorder);
}

#define SETTING(name)                                                                              \
	{                                                                                          \
#name "=", offsetof(struct shape, name)                                            \
	}

static bool apply_setting(struct shape *shape, const char *word)
{
	static const struct {
		const char *prefix;
		size_t offset;
	} settings[] = { SETTING(samples),    SETTING(cpus),	   SETTING(threads), SETTING(burst),
			 SETTING(values),     SETTING(live),	   SETTING(depth),   SETTING(pipe),
			 SETTING(compressed), SETTING(big_endian), SETTING(numbered) };

	for (size_t i = 0; i < TC_COUNT_OF(settings); i++) {
		if (strncmp(word, settings[i].prefix, strlen(settings[i].prefix)) != 0)
			continue;
		const uint64_t value = strtoull(word + strlen(settings[i].prefix), NULL, 10);

		memcpy((char *)shape + settings[i].offset, &value, sizeof value);
		return value > 0;
	}
	return false;
}

int main(int argc, char **argv)
{
	struct shape shape = { 1000000,	      .cpus = 8,      .threads = 400,
			       .burst = 4000, .values = 1000, .depth = 8 };
	bool understood = argc >= 3;

	for (int i = 3; i < argc; i++)
		understood &= apply_setting(&shape, argv[i]);
	for (size_t i = 0; understood && i < TC_COUNT_OF(workloads); i++) {
		if (strcmp(argv[2], workloads[i].name) == 0) {
			generate(argv[1], &workloads[i], shape);
			return EXIT_SUCCESS;
		}
	}
	fputs("usage: generate PATH syscalls|sched|convoy|sleepers|slab|calls "
	      "[SETTING=NUMBER]...\n",
	      stderr);
	return EXIT_FAILURE;
}
