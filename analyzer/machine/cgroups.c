#include "machine/state.h"

static const struct tc_cgroup_stay *stay_of(const struct tc_tasks *tasks,
					    const struct tc_thread *thread)
{
	return tasks->cgroups.on && thread->has_global_id
		       ? tc_map_get(&tasks->cgroups.stay_by_tid,
				    &(uint64_t){ thread->task.life.id })
		       : NULL;
}

void tc_tasks_place(struct tc_tasks *tasks, struct tc_thread *thread)
{
	const struct tc_cgroup_stay *stay = stay_of(tasks, thread);

	if (stay)
		thread->task.cgroup = tc_pool_text(tasks->pool, stay->path);
}

void tc_tasks_place_child(struct tc_tasks *tasks, struct tc_thread *child,
			  const struct tc_thread *parent, uint64_t time_ns)
{
	const struct tc_cgroup_stay *stay = stay_of(tasks, child);

	if (!stay || stay->last_ns < time_ns)
		child->task.cgroup = parent ? parent->task.cgroup : tasks->cgroups.unknown;
}

static int by_end(const void *a, const void *b)
{
	const struct tc_cgroup_stay *left = *(const struct tc_cgroup_stay *const *)a;
	const struct tc_cgroup_stay *right = *(const struct tc_cgroup_stay *const *)b;

	return left->last_ns != right->last_ns ? TC_COMPARE(left->last_ns, right->last_ns)
					       : TC_COMPARE(left, right);
}

void tc_machine_track_cgroups(struct tc_machine *machine)
{
	struct tc_cgroup_tracker *tracker = &machine->tasks.cgroups;

	if (tracker->on || !tracker->extras->cgroup_stay_count)
		return;
	tracker->on = true;
	tc_map_init(&tracker->stay_by_tid, 1);
	for (size_t i = 0; i < tracker->extras->cgroup_stay_count; i++) {
		const struct tc_cgroup_stay *stay = &tracker->extras->cgroup_stays[i];

		if (i && stay[-1].tid == stay->tid)
			tc_vec_push(&tracker->leaving, stay - 1);
		else
			tc_map_put(&tracker->stay_by_tid, &(uint64_t){ stay->tid }, (void *)stay);
	}
	tc_vec_sort(&tracker->leaving, by_end);
	tc_map_for(slot, &machine->tasks.by_global_id)
		tc_tasks_place(&machine->tasks, slot->value);
}

uint64_t tc_machine_move_tasks(struct tc_machine *machine, uint64_t now_ns)
{
	struct tc_cgroup_tracker *tracker = &machine->tasks.cgroups;

	for (; tracker->left < tracker->leaving.count; tracker->left++) {
		const struct tc_cgroup_stay *stay = tracker->leaving.at[tracker->left];
		const uint64_t tid = stay->tid;

		if (stay->last_ns >= now_ns)
			return stay->last_ns;
		struct tc_thread *thread = tc_map_get(&machine->tasks.by_global_id, &tid);

		tc_map_put(&tracker->stay_by_tid, &tid, (void *)(stay + 1));
		if (thread && (!thread->task.life.end_ns || thread->detached))
			tc_tasks_place(&machine->tasks, thread);
	}
	return UINT64_MAX;
}
