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

/* A switch names the task that leaves, so nothing need be known from before the wait. */
static void find_holders(const struct scheduler *scheduler, const struct outlier *outlier,
			 struct holders *holders)
{
	uint64_t since_ns = outlier->start.time_ns;
	int32_t expected = -1;

	for (const struct tc_moment *moment; (moment = tc_replay_next(outlier->of_cpu)) &&
					     outlier_order(moment->event, &outlier->end) <= 0;) {
		const struct sched_fields *fields = cause_fields_of(scheduler, moment->type);
		const struct tc_event *event = moment->event;
		const struct holder stint = {
			cause_text_of(scheduler->pool, fields->prev_comm, moment),
			(int64_t)(event->time_ns - since_ns),
			.tid = (int32_t)tc_field_number(fields->prev_pid, event, 0),
			.real_time = tc_field_number(fields->prev_prio, event, 0) <
				     FIRST_NORMAL_PRIORITY,
		};

		if (expected >= 0 && expected != stint.tid)
			holders->unknown_ns += stint.held_ns;
		else if (stint.held_ns)
			add_holder(holders, stint);
		expected = (int32_t)tc_field_number(fields->next_pid, event, 0);
		since_ns = event->time_ns;
	}
	tc_vec_sort(&holders->list, compare_holders);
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
			 const struct holders *holders, int32_t first_cpu, struct cause *cause)
{
	const int64_t wait_ns = outlier_elapsed_ns(outlier);
	const struct holder *first = holders->list.at[0];
	const int32_t cpu = outlier->end.cpu;
	const bool moved = first_cpu >= 0 && first_cpu != cpu;
	const size_t named = TC_MIN(holders->list.count, HOLDERS_NAMED);

	cause->culprit = first->comm;
	cause->culprit_ns = first->held_ns;
	if (moved)
		tc_append(&cause->text, " It was queued on CPU %d, and moved to CPU %d.", first_cpu,
			  cpu);
	if (first->tid)
		tc_append(&cause->text, " %s held CPU %d for %s", name_holder(pool, first), cpu,
			  cause_share_of(pool, first->held_ns, wait_ns));
	else
		tc_append(&cause->text, " CPU %d was idle for %s", cpu,
			  cause_share_of(pool, first->held_ns, wait_ns));
	for (size_t i = 1; i < named && holders->list.at[i]->held_ns >= wait_ns / 100; i++)
		tc_append(&cause->text, "%s %s for %s", ",", name_holder(pool, holders->list.at[i]),
			  cause_share_of(pool, holders->list.at[i]->held_ns, wait_ns));
	if (!first->tid)
		tc_append(
			&cause->text, "%s",
			moved ? ". So the task sat on the other CPU's queue, or its cgroup was "
				"throttled"
			      : ". So no task was in the way: the CPU was slow to wake (a deep "
				"idle state, interrupts, or a busy host under a virtual machine), "
				"or the task's cgroup was throttled");
	tc_append(&cause->text, ".");
}

void cause_explain_wait(const struct scheduler *scheduler, const struct outlier *outlier,
			int32_t first_cpu, struct cause *cause)
{
	struct holders holders = { 0 };

	cause->waiting_ns = outlier_elapsed_ns(outlier);
	if (!outlier->of_cpu) {
		tc_append(&cause->text,
			  " Not every switch was recorded, so who held CPU %d is not known.",
			  outlier->end.cpu);
		return;
	}
	if (cause_lost_during(scheduler->recording, outlier, outlier->end.cpu)) {
		tc_append(&cause->text, " Records were lost, so who held CPU %d is not known.",
			  outlier->end.cpu);
		return;
	}
	tc_map_init(&holders.by_comm, 1);
	tc_map_init(&holders.threads, 2);
	find_holders(scheduler, outlier, &holders);
	if (holders.list.count && holders.list.at[0]->held_ns > holders.unknown_ns)
		tell_holders(scheduler->pool, outlier, &holders, first_cpu, cause);
	if (holders.unknown_ns)
		tc_append(&cause->text, " Switches on CPU %d are missing for %s.", outlier->end.cpu,
			  cause_share_of(scheduler->pool, holders.unknown_ns, cause->waiting_ns));
	tc_map_deinit(&holders.by_comm);
	tc_map_deinit(&holders.threads);
	tc_arena_deinit(&holders.arena);
	free(holders.list.at);
}
