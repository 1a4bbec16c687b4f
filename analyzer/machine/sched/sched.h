/* The scheduler's state over a recording: what every thread and CPU did, and why threads waited. */
#ifndef TC_MACHINE_SCHED_SCHED_H
#define TC_MACHINE_SCHED_SCHED_H

#include "machine/sched/event.h"
#include "machine/sched/journal.h"

struct tc_sched;

/* One type of event, as the model takes it. */
struct tc_sched_input {
	struct tc_sched *sched;
	struct tc_sched_format format;
	const char *name; /* of the handler or call, where the type alone tells */
	bool has_stack;	  /* its events must then come with their detail */
};

/* Whether the recording shows every context switch, if only of some tasks. */
bool tc_sched_can_follow(const struct tc_recording *recording);
/* Totals are kept from `first_ns` to `last_ns`. */
struct tc_sched *tc_sched_create(struct tc_machine *machine, const struct tc_recording *recording,
				 struct tc_pool *pool, uint64_t first_ns, uint64_t last_ns);
void tc_sched_destroy(struct tc_sched *sched);

/* For any recorded type. The model needs every event of those whose kind is not TC_SCHED_NONE. */
const struct tc_sched_input *tc_sched_input(const struct tc_sched *sched, uint16_t type_index);
/* `name` is that of the format's `named` field, or else the input's own. */
void tc_sched_take(const struct tc_sched_input *input, const struct tc_event *event,
		   const char *name);
/* After the last event. */
void tc_sched_finish(struct tc_sched *sched);

/* Has the journal add a thread's time up to the present at most, or unknown time for NULL. */
void tc_sched_explain(struct tc_sched *sched, const struct tc_task *task, uint64_t begin_ns,
		      uint64_t end_ns, struct tc_path_times *times);
void tc_sched_settle(struct tc_sched *sched, struct tc_path_times *times);
/* As tc_pair_keep_later and tc_kept_spans. The task may be NULL. */
void tc_sched_keep_case(struct tc_sched *sched, const struct tc_task *task, uint64_t begin_ns,
			uint64_t end_ns);
void tc_sched_kept_spans(struct tc_sched *sched, size_t most, struct tc_spans *spans);
void tc_sched_settle_spans(struct tc_sched *sched, struct tc_spans *spans);
/* Hands over what is new on every track. Due before each compaction, and once it is finished. */
void tc_sched_tell(struct tc_sched *sched, const struct tc_schedule_watcher *watcher);

int64_t tc_sched_wakeups(const struct tc_sched *sched, const char *waker, const char *woken);
/* Sets TC_HOP_STALLED from now on. CPU samples then get no share of that time. */
void tc_sched_flag_stalls(struct tc_sched *sched);
const struct tc_stall *tc_sched_stalls(const struct tc_sched *sched);

/* It says when to compact, and takes as marks the times that pairs may start from. */
struct tc_journal *tc_sched_journal(struct tc_sched *sched);
/* `oldest_ns` is the earliest of those, or the present. */
void tc_sched_compact(struct tc_sched *sched, uint64_t oldest_ns, uint64_t now_ns);

/* Once it is finished; NULL past the last. */
const struct tc_thread_totals *tc_sched_thread_totals(struct tc_sched *sched, size_t index);
const struct tc_cpu_totals *tc_sched_cpu_totals(const struct tc_sched *sched, size_t index);

#endif
