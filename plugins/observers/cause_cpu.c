/* A wait for a CPU: who held the CPU that the task got in the end. */
#include "cause.h"

#define FIRST_NORMAL_PRIORITY 100
#define HOLDERS_NAMED 3

/* The tasks of one name that held a CPU. */
struct holder {
	const char *comm;
	int64_t held_ns, threads;
	int32_t tid;
	bool real_time; /* all of them */
};

struct holders {
	TC_VEC(struct holder *) list;
	struct tc_map by_comm, threads; /* the second is a set, by name and tid */
	struct tc_arena arena;
	int64_t unknown_ns;
};

static void add_holder(struct holders *holders, struct holder stint)
{
	const uint64_t key[] = { (uintptr_t)stint.comm, (uint64_t)stint.tid };
	struct holder *holder = tc_map_get(&holders->by_comm, key);

	if (!holder) {
		holder = TC_NEW(&holders->arena, struct holder);
		*holder = (struct holder){ stint.comm, .tid = stint.tid, .real_time = true };
		tc_vec_push(&holders->list, holder);
		tc_map_put(&holders->by_comm, key, holder);
	}
	holder->held_ns += stint.held_ns;
	holder->real_time &= stint.real_time;
	holder->threads += !tc_map_get(&holders->threads, key);
	tc_map_put(&holders->threads, key, holders);
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = *(struct holder *const *)left, *b = *(struct holder *const *)right;

	return a->held_ns != b->held_ns ? TC_COMPARE(b->held_ns, a->held_ns)
					: strcmp(a->comm, b->comm);
}

static struct holder read_holder(struct tc_pool *pool, const struct tc_moment *moment,
				 const struct tc_field *pid, const struct tc_field *comm,
				 const struct tc_field *priority)
{
	return (struct holder){
		cause_text_of(pool, comm, moment),
		.tid = (int32_t)tc_field_number(pid, moment->event, 0),
		.real_time = tc_field_number(priority, moment->event, 0) < FIRST_NORMAL_PRIORITY,
	};
}

/* A switch names the task that leaves, so nothing need be known from before the wait. */
static void holders_init(struct holders *holders, const struct scheduler *scheduler,
			 const struct outlier *outlier, struct tc_replay *switches)
{
	uint64_t since_ns = outlier->start.time_ns;
	struct holder current = { 0 };

	*holders = (struct holders){ 0 };
	tc_map_init(&holders->by_comm, 1);
	tc_map_init(&holders->threads, 2);
	for (const struct tc_moment *moment; (moment = tc_replay_next(switches)) &&
					     outlier_order(moment->event, &outlier->end) <= 0;) {
		const struct sched_fields *is = cause_fields_of(scheduler, moment->type);
		struct holder stint = read_holder(scheduler->pool, moment, is->prev_pid,
						  is->prev_comm, is->prev_prio);

		stint.held_ns = (int64_t)(moment->event->time_ns - since_ns);
		if (current.comm && current.tid != stint.tid)
			holders->unknown_ns += stint.held_ns;
		else if (stint.held_ns)
			add_holder(holders, stint);
		current = read_holder(scheduler->pool, moment, is->next_pid, is->next_comm,
				      is->next_prio);
		since_ns = moment->event->time_ns;
	}
	current.held_ns = (int64_t)(outlier->end.time_ns - since_ns);
	if (current.comm && current.held_ns)
		add_holder(holders, current);
	tc_vec_sort(&holders->list, compare_holders);
}

static void holders_deinit(struct holders *holders)
{
	tc_map_deinit(&holders->by_comm);
	tc_map_deinit(&holders->threads);
	tc_arena_deinit(&holders->arena);
	free(holders->list.at);
}

/* NULL if the recording does not show one. */
static const struct holder *longest_holder(const struct holders *holders)
{
	return holders->list.count && holders->list.at[0]->held_ns > holders->unknown_ns
		       ? holders->list.at[0]
		       : NULL;
}

static const char *name_holder(struct tc_pool *pool, const struct holder *holder)
{
	const char *real_time = holder->real_time ? ", real-time" : "";
	const char *comm = detail_escape(pool, holder->comm);

	if (!holder->tid)
		return "idle";
	return holder->threads > 1
		       ? tc_pool_format(pool, "%s (%s threads%s)", comm,
					human_count(pool, holder->threads), real_time)
		       : tc_pool_format(pool, "%s (tid %d%s)", comm, holder->tid, real_time);
}

static void tell_holders(struct tc_pool *pool, const struct outlier *outlier,
			 const struct holders *holders, char **text)
{
	const int64_t wait_ns = outlier_elapsed_ns(outlier);
	const struct holder *first = holders->list.at[0];
	const char *share = cause_share_of(pool, first->held_ns, wait_ns);

	if (first->tid)
		tc_append(text, " %s held CPU %d for %s", name_holder(pool, first),
			  outlier->end.cpu, share);
	else
		tc_append(text, " CPU %d was idle for %s", outlier->end.cpu, share);
	for (size_t i = 1; i < TC_MIN(holders->list.count, HOLDERS_NAMED); i++) {
		const struct holder *other = holders->list.at[i];

		if (other->held_ns >= wait_ns / 20)
			tc_append(text, "%s %s for %s", i > 1 ? "," : ";", name_holder(pool, other),
				  cause_share_of(pool, other->held_ns, wait_ns));
	}
	tc_append(text, ".");
}

/* Whoever held the CPU that the task was first queued on is as much to blame. */
static void tell_move(const struct scheduler *scheduler, const struct outlier *outlier, char **text)
{
	const int32_t cpu = outlier->queued_cpu;
	struct holders holders;

	tc_append(text, " The task had moved there from the queue of CPU %d", cpu);
	if (!outlier->of_queued_cpu || cause_lost_during(scheduler->recording, outlier, cpu)) {
		tc_append(text, ".");
		return;
	}
	holders_init(&holders, scheduler, outlier, outlier->of_queued_cpu);
	const struct holder *holder = longest_holder(&holders);
	const struct tc_moment *start = outlier_moment(&outlier->start);

	if (holder && holder->tid)
		tc_append(text, ", which %s held for %s", name_holder(scheduler->pool, holder),
			  cause_share_of(scheduler->pool, holder->held_ns,
					 outlier_elapsed_ns(outlier)));
	else if (holder)
		tc_append(text, ", which was mostly idle");
	else if (!holders.list.count && start && start->event->cpu == cpu && start->event->tid > 0)
		tc_append(text, ", which %s (tid %d) held all the while",
			  detail_escape(scheduler->pool, start->comm), start->event->tid);
	tc_append(text, ".");
	holders_deinit(&holders);
}

void cause_explain_wait(const struct scheduler *scheduler, const struct outlier *outlier,
			struct cause *cause)
{
	const int32_t cpu = outlier->end.cpu;
	struct holders holders;

	cause->waiting_ns = outlier_elapsed_ns(outlier);
	if (!outlier->of_cpu || cause_lost_during(scheduler->recording, outlier, cpu)) {
		if (!outlier->lossy)
			tc_append(&cause->text, " %s, so who held the CPU is not known.",
				  outlier->of_cpu ? "Records were lost"
						  : "Not every switch was recorded");
		return;
	}
	holders_init(&holders, scheduler, outlier, outlier->of_cpu);
	const struct holder *holder = longest_holder(&holders);

	if (holder) {
		cause->culprit = holder->comm;
		cause->culprit_ns = holder->held_ns;
		tell_holders(scheduler->pool, outlier, &holders, &cause->text);
	}
	if (holders.unknown_ns)
		tc_append(&cause->text, " Switches on CPU %d are missing for %s.", cpu,
			  cause_share_of(scheduler->pool, holders.unknown_ns, cause->waiting_ns));
	if (cause_task_moved(scheduler, outlier))
		tell_move(scheduler, outlier, &cause->text);
	else if (holder && !holder->tid)
		tc_append(&cause->text,
			  " An idle CPU means that no task was in the way: it was slow to wake (a "
			  "deep "
			  "idle state, interrupts, or a busy host under a virtual machine), or the "
			  "task's cgroup was throttled%s.",
			  cause_fields_of(scheduler, outlier->start.type)->in_waker
				  ? ", or the task was first queued elsewhere"
				  : "");
	holders_deinit(&holders);
}
