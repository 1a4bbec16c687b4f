/* The inside of the scheduler's model, for the files of this folder. */
#ifndef TC_MACHINE_SCHED_MODEL_H
#define TC_MACHINE_SCHED_MODEL_H

#include "machine/losses.h"
#include "machine/sched/sched.h"

/* Far past the kernel's own limit. */
#define TC_MAX_CPUS 65536
#define TC_FIRST_NORMAL_PRIORITY 100
#define TC_DEFAULT_PRIORITY 120
/* A vector, a soft interrupt, its timer; and on top a vector, its device or timer. */
#define TC_MAX_OPEN_HANDLERS 6
/* A task at the back of its group's queue can miss its turn in several periods. */
#define TC_KEPT_THROTTLES 4

struct tc_sched_thread;

/* What ended a sleep. */
struct tc_wake {
	uint64_t time_ns; /* 0 for none */
	int32_t cpu;
	enum tc_cause cause; /* if there is no waker */
	struct tc_sched_thread *waker;
	const char *culprit;
	uint64_t issued_ns; /* when the request reached the disk; 0 if that is not known */
	bool in_interrupt,
		was_unwanted; /* the second: a signal that the sleeper did not wait for */
};

struct tc_handler {
	enum tc_handler_kind kind;
	enum tc_cause wakes_as;
	const char *name;
	const struct tc_path *as_interrupter, *as_holder;
	bool refills_quota;
};

/* How a thread comes back: at a switch-in, in place of this holder. */
struct tc_handover {
	struct tc_sched_cpu *cpu;
	const struct tc_sched_thread *holder; /* NULL for the idle task */
	bool holder_slept;
	uint64_t held_ns;
};

struct tc_sched_cpu {
	struct tc_sched_thread *current; /* NULL while it idles */
	bool known, started;		 /* whether `current` holds now, and whether it ever did */
	bool stalled;			 /* in the time that is being flushed */
	uint32_t handler_count, queued;
	uint64_t heard_ns; /* of its last event, in order or not */
	uint64_t seen_ns, flushed_ns, switched_ns, went_idle_ns;
	const struct tc_handler *handlers[TC_MAX_OPEN_HANDLERS];
	struct tc_sched_thread *previous;
	struct tc_wake completion; /* of the last block request in the present interrupt */
	uint64_t interrupt_ended_ns;
	/* Whether a device may have raised the next NET_RX, and whether one raised the last. */
	bool device_interrupted, has_outside_packet;
	struct tc_handover handover; /* between a switch's two records */
	struct tc_track *track;
	struct tc_cpu_totals totals;
	int64_t crowded_at_flush_ns;
};

enum tc_phase {
	TC_PHASE_UNKNOWN, /* never seen, lost from sight, or dead */
	TC_PHASE_RUNNING,
	TC_PHASE_ASLEEP,
	TC_PHASE_QUEUED,
};

/* What a thread's stack says of its sleep. */
enum tc_sleep_clue {
	TC_SLEEP_PLAIN,
	TC_SLEEP_STOPPED,
	TC_SLEEP_FOR_TIME,
	TC_SLEEP_FOR_IO,
};

/* From a switch-out to the next switch-in. It joins the thread's track only once it is over. */
struct tc_absence {
	uint64_t begin_ns, queued_ns;
	int32_t left_cpu;
	struct tc_hop hop; /* where it was; its name and cause are filled in later */
	enum tc_sleep_clue clue;
	bool slept, is_idle_worker;
	bool was_overtaken;    /* its switch-in was stamped before its switch-out */
	bool queue_is_certain; /* sched_waking comes before a CPU is chosen */
	struct tc_wake wake;
	struct tc_sched_cpu *queue;
};

struct tc_sched_thread {
	enum tc_phase phase;
	int32_t tid, priority;
	struct tc_sched_cpu *cpu; /* the one that it is on, or was on last; or NULL */
	const char *call;	  /* NULL outside one */
	uint64_t call_address, resumed_ns;
	bool is_recorded; /* its own switch-outs are in the recording */
	bool is_dead, sends_on_loopback;
	bool left_a_call; /* so the recording shows whether it is in one */
	const char *recorded_comm;
	const struct tc_path *running, *interrupted, *delivering, *holding, *unknown;
	struct tc_track *track;
	uint64_t tracked_ns; /* where that ends */
	struct tc_absence absence;
	uint64_t early_wake_ns; /* of one that came while it still seemed to run */
	uint64_t unwoken_ns; /* the end of its last sleep, if no wakeup is seen for it yet; or 0 */
	struct tc_quota_hold *throttle; /* the last that began while it ran */
	struct tc_thread_totals totals;
};

struct tc_disks {
	struct tc_map issued_by_request, by_name;
};

struct tc_quotas {
	struct tc_map throttles, groups, suspicions, refills;
	uint64_t refill_ns;	     /* the last by any timer */
	const uint64_t *last_refill; /* that timer's entry in `refills` */
};

struct tc_sched {
	struct tc_journal journal;
	struct tc_paths *paths; /* the history's */
	struct tc_machine *machine;
	const struct tc_recording *recording;
	struct tc_pool *pool;
	struct tc_sched_input *inputs;
	TC_VEC(struct tc_sched_thread *) by_serial, threads;
	TC_VEC(struct tc_sched_cpu *) by_number, cpus;
	struct tc_losses losses;
	struct tc_sched_cpu
		*no_cpu; /* for events with neither a CPU nor a thread that is followed */
	bool has_switches, has_switch_records, has_waking, has_wakeups;
	bool has_device_handlers, has_raw_calls;
	bool knows_holders, sees_switch_ins, sees_refills, finished;
	const struct tc_path *idle, *unseen_holder, *nobody;
	struct tc_map handlers, interruptions, wake_clues, sleep_clues;
	uint64_t outside_packet_ns;
	uint64_t heard_ns;	/* of the last event */
	uint64_t sample_due_ns; /* the longest that a busy CPU goes without one; 0 if not sampled */
	struct tc_stall *stalls;
	bool flags_stalls;
	struct tc_map wakeups_by_names; /* from the waker's and the woken thread's, to a count */
	struct tc_disks disks;
	struct tc_quotas quotas;
	struct tc_map suspected; /* by thread and suspicion */
	uint64_t first_ns, last_ns;
	/* How many busy CPUs have a task queued, and for how long some has had. */
	uint32_t crowded_cpus;
	uint64_t crowded_since_ns;
	int64_t crowded_ns;
	struct tc_arena arena;
};

/* Part of a thread's runnable time that may have been throttling. */
struct tc_suspected_time {
	struct tc_sched_thread *thread;
	struct tc_suspicion *suspicion;
	int64_t total_ns;
};

/* tracks.c: threads and CPUs, and writing their tracks. */
struct tc_sched_thread *tc_sched_thread(struct tc_sched *sched, const struct tc_task *task);
struct tc_sched_cpu *tc_sched_cpu(struct tc_sched *sched, int32_t number);
/* Makes the thread's paths again. `comm` is for a task that no record has named, or NULL. */
void tc_sched_label(struct tc_sched *sched, struct tc_sched_thread *thread, const char *comm);
void tc_sched_add(struct tc_sched *sched, struct tc_sched_thread *thread,
		  const struct tc_stretch *stretches, size_t count);
/* For what is no part of the thread's own totals: a CPU sample, or the time before its birth. */
TC_INLINE void tc_sched_track(struct tc_sched *sched, struct tc_sched_thread *thread,
			      struct tc_stretch stretch)
{
	thread->tracked_ns = TC_MAX(thread->tracked_ns, stretch.end_ns);
	tc_journal_add(&sched->journal, thread->track, stretch);
}

/* Brings the tracks of the CPU and of its thread up to now. */
void tc_sched_flush(struct tc_sched *sched, struct tc_sched_cpu *cpu, uint64_t now_ns);
/* The end of any loss since then, on this CPU or on any for NULL; else `since_ns`. */
uint64_t tc_sched_lost_until(struct tc_sched *sched, const struct tc_sched_cpu *cpu,
			     uint64_t since_ns, uint64_t now_ns);
/* After a flush: changes who is on the CPU, or how many wait for it. */
void tc_sched_set_load(struct tc_sched *sched, struct tc_sched_cpu *cpu,
		       struct tc_sched_thread *current, uint32_t queued, uint64_t now_ns);

/* absence.c: a thread's time off its CPU, as stretches. */
#define TC_MAX_ABSENCE_STRETCHES (6 + 2 * TC_KEPT_THROTTLES)

/*
 * `handover` is NULL if the absence is not over, and has no CPU if its end was not recorded. Some
 * of the stretches may end before the one in front of them.
 */
size_t tc_absence_describe(struct tc_sched *sched, struct tc_sched_thread *thread,
			   const struct tc_handover *handover, uint64_t now_ns,
			   struct tc_stretch *stretches);
/* The last stretch of a sleep that this ended. */
struct tc_stretch tc_absence_sleep(struct tc_sched *sched, const struct tc_sched_thread *thread,
				   const struct tc_wake *wake);

/* wake.c: interrupt handlers, and what was behind a wakeup. */
const struct tc_handler *tc_handler_named(struct tc_sched *sched, enum tc_handler_kind kind,
					  const char *name);
void tc_handler_enter(struct tc_sched *sched, struct tc_sched_cpu *cpu,
		      const struct tc_handler *handler, uint64_t now_ns);
void tc_handler_exit(struct tc_sched_cpu *cpu, enum tc_handler_kind kind, uint64_t now_ns);
/* `host` is the thread that the event fired in, or NULL. */
struct tc_wake tc_wake_of(const struct tc_sched_input *input, const struct tc_event *event,
			  const struct tc_sched_cpu *cpu, struct tc_sched_thread *host);
/* Takes the waker out of the sleep's wake, if all that it did was to kill or freeze the sleeper. */
void tc_wake_drop_intruder(const struct tc_sched_input *input, const struct tc_event *event,
			   struct tc_absence *absence);
enum tc_sleep_clue tc_sleep_clue_of(struct tc_sched *sched, const struct tc_stack *stack);

/* stalls.c */
void tc_stalls_note_sample(struct tc_sched *sched, const struct tc_event *event);
/* Before an event that follows a silence on its CPU. */
void tc_stalls_check(struct tc_sched *sched, struct tc_sched_cpu *cpu, uint64_t now_ns);

/* disk.c: when block requests reached their devices. */
void tc_disk_issue(const struct tc_sched_input *input, const struct tc_event *event,
		   const char *device);
void tc_disk_complete(const struct tc_sched_input *input, const struct tc_event *event,
		      const char *device, struct tc_sched_cpu *cpu);

/* throttle.c: which waits were for a cgroup's quota. */
struct tc_quota_hold {
	uint64_t begin_ns, end_ns;	/* both 0 for none; the end is 0 while it lasts */
	struct tc_suspicion *suspicion; /* if it is not certain */
};

/* Of one group on one CPU, the latest first. */
struct tc_quota_holds {
	struct tc_quota_hold at[TC_KEPT_THROTTLES];
};

/* The thread's group is throttled on its CPU from now on. */
void tc_throttle_begin(struct tc_sched *sched, struct tc_sched_thread *thread, uint64_t now_ns);
/* Some group's quota is refilled now, by this timer if it is known. */
void tc_throttle_refill(struct tc_sched *sched, uint64_t timer, uint64_t now_ns);
/* The parts of the thread's wait that were throttling. `handover` is as for tc_absence_describe. */
struct tc_quota_holds tc_throttle_judge(struct tc_sched *sched, struct tc_sched_thread *thread,
					const struct tc_handover *handover, uint64_t now_ns);
bool tc_suspicion_is_confirmed(struct tc_suspicion *suspicion);
enum tc_proof tc_suspicion_proof(struct tc_suspicion *suspicion);

#endif
