#include "machine/tasks.h"

#include "machine/losses.h"

void tc_tasks_init(struct tc_tasks *tasks, const struct tc_recording *recording,
		   const struct tc_trace_extras *extras, struct tc_pool *pool)
{
	tasks->recording = recording;
	tasks->pool = pool;
	tasks->cgroups = (struct tc_cgroup_tracker){ extras, tc_pool_text(pool, "") };
	for (size_t i = 0; i < TC_TASK_CACHE_SLOTS; i++)
		tasks->cache.slots[i].id = INT64_MIN;
	tc_map_init(&tasks->by_global_id, 1);
	tc_map_init(&tasks->by_sampled_id, 1);
	tc_map_init(&tasks->saved_comms, 1);
	for (size_t i = 0; i < extras->saved_comm_count; i++)
		tc_map_put(&tasks->saved_comms, &(uint64_t){ extras->saved_comms[i].tid },
			   (void *)extras->saved_comms[i].comm);
}

void tc_tasks_deinit(struct tc_tasks *tasks)
{
	tc_vec_for(process, &tasks->processes)
		tc_space_leave(&(*process)->space);
	free(tasks->processes.at);
	tc_map_deinit(&tasks->by_global_id);
	tc_map_deinit(&tasks->by_sampled_id);
	tc_map_deinit(&tasks->saved_comms);
	tc_map_deinit(&tasks->cgroups.stay_by_tid);
	free(tasks->cgroups.leaving.at);
	tc_arena_deinit(&tasks->arena);
}

static struct tc_thread *find(const struct tc_map *map, int64_t id)
{
	return tc_map_seek_words(map, &(uint64_t){ id }, 1)->value;
}

static struct tc_map *sampled_ids(struct tc_tasks *tasks)
{
	return tasks->recording->pid_namespace ? &tasks->by_sampled_id : &tasks->by_global_id;
}

static struct tc_life begin_life(struct tc_tasks *tasks, int32_t id)
{
	return (struct tc_life){ .serial = ++tasks->lives, .id = id };
}

/* A time of 0 would read as "still there". */
static void end_life(struct tc_life *life, uint64_t time_ns)
{
	if (!life->end_ns)
		life->end_ns = TC_MAX(time_ns, 1);
}

static void begin_image(struct tc_tasks *tasks, struct tc_process *process)
{
	process->image = TC_NEW(&tasks->arena, struct tc_life);
	*process->image = begin_life(tasks, process->life.id);
}

static struct tc_process *begin_process(struct tc_tasks *tasks, int32_t id)
{
	struct tc_process *process = TC_NEW(&tasks->arena, struct tc_process);

	process->life = begin_life(tasks, id);
	begin_image(tasks, process);
	tc_vec_push(&tasks->processes, process);
	return process;
}

static void join(struct tc_thread *thread, struct tc_process *process)
{
	const bool alive = !thread->task.life.end_ns;

	if (thread->process && alive)
		LIST_REMOVE(thread, siblings);
	thread->process = process;
	thread->task.process = &process->life;
	thread->task.image = process->image;
	if (alive) {
		/* The process may have seemed over, while this thread was unheard of. */
		process->life.end_ns = process->image->end_ns = 0;
		LIST_INSERT_HEAD(&process->threads, thread, siblings);
	}
}

static void name_by_id(struct tc_tasks *tasks, struct tc_thread *thread)
{
	const int32_t id = thread->task.life.id;
	const char *saved =
		thread->has_global_id ? tc_map_get(&tasks->saved_comms, &(uint64_t){ id }) : NULL;

	if (!id)
		thread->task.comm = tc_pool_text(tasks->pool, "swapper");
	else if (saved)
		thread->task.comm = tc_pool_text(tasks->pool, saved);
	else
		thread->task.comm = tc_pool_format(tasks->pool, ":%d", id);
}

static void inherit_name(struct tc_thread *thread, const struct tc_thread *from)
{
	if (from && from->named) {
		thread->task.comm = from->task.comm;
		thread->named = true;
	}
}

/* With no process, the thread gets one of its own. */
static struct tc_thread *begin_thread(struct tc_tasks *tasks, int32_t id,
				      struct tc_process *process)
{
	struct tc_thread *thread = TC_NEW(&tasks->arena, struct tc_thread);

	thread->task.life = begin_life(tasks, id);
	thread->task.cgroup = tasks->cgroups.unknown;
	join(thread, process ? process : begin_process(tasks, id));
	return thread;
}

static void end_thread(struct tc_tasks *tasks, struct tc_thread *thread, uint64_t time_ns)
{
	struct tc_process *process = thread->process;

	if (thread->task.life.end_ns)
		return;
	end_life(&thread->task.life, time_ns);
	LIST_REMOVE(thread, siblings);
	if (!LIST_EMPTY(&process->threads))
		return;
	end_life(&process->life, time_ns);
	end_life(process->image, time_ns);

	struct tc_process **oldest = &tasks->dead[tasks->deaths++ % TC_DEAD_PROCESSES_KEPT];

	if (*oldest && (*oldest)->life.end_ns)
		tc_space_leave(&(*oldest)->space);
	*oldest = process;
}

static void cache(struct tc_tasks *tasks, int64_t id, const struct tc_thread *thread)
{
	const size_t at = (uint64_t)id % TC_TASK_CACHE_SLOTS;

	/* A detached thread's next sample must reach tc_tasks_learn. */
	tasks->cache.slots[at].id = thread->detached ? INT64_MIN : id;
	tasks->cache.slots[at].task = &thread->task;
	tasks->cache.slots[at].serial = thread->task.life.serial;
}

static void set_global_id(struct tc_tasks *tasks, struct tc_thread *thread, int64_t id)
{
	tc_map_put(&tasks->by_global_id, &(uint64_t){ id }, thread);
	cache(tasks, id, thread);
	thread->task.life.id = id > INT32_MAX ? 0 : (int32_t)id;
	thread->has_global_id = true;
	tc_tasks_place(tasks, thread);
	if (thread->sampled_tid == thread->sampled_pid)
		thread->process->life.id = thread->process->image->id = thread->task.life.id;
	if (!thread->named)
		name_by_id(tasks, thread);
}

static void set_sampled_ids(struct tc_tasks *tasks, struct tc_thread *thread, int32_t pid,
			    int32_t tid)
{
	thread->sampled_pid = pid;
	thread->sampled_tid = tid;
	if (!tasks->recording->pid_namespace) {
		set_global_id(tasks, thread, tid);
		return;
	}
	tc_map_put(&tasks->by_sampled_id, &(uint64_t){ tid }, thread);
	if (!thread->named)
		name_by_id(tasks, thread);
}

struct tc_thread *tc_tasks_get(struct tc_tasks *tasks, int64_t id)
{
	struct tc_thread *thread = find(&tasks->by_global_id, id);

	if (thread) {
		cache(tasks, id, thread);
	} else {
		thread = begin_thread(tasks, 0, NULL);
		set_global_id(tasks, thread, id);
	}
	return thread;
}

/* As get_sampled, where `process` is that of the pid, or NULL for its leader. */
static struct tc_thread *get_member(struct tc_tasks *tasks, struct tc_process *process, int32_t pid,
				    int32_t tid, uint64_t time_ns)
{
	struct tc_thread *thread = find(sampled_ids(tasks), tid);

	if (thread && thread->sampled_pid == pid)
		return thread;
	if (thread && thread->sampled_pid) {
		/* The id was reused, and the record of that was lost. */
		end_thread(tasks, thread, time_ns);
		thread = NULL;
	}
	if (!thread)
		thread = begin_thread(tasks, tid, process);
	else if (process)
		join(thread, process);
	set_sampled_ids(tasks, thread, pid, tid);
	return thread;
}

/* By the ids in a record, which must be positive. */
static struct tc_thread *get_sampled(struct tc_tasks *tasks, int32_t pid, int32_t tid,
				     uint64_t time_ns)
{
	struct tc_thread *thread = find(sampled_ids(tasks), tid);

	if (thread && thread->sampled_pid == pid)
		return thread;
	/* A leader's id is not reused while its process lasts, so it leads to the process. */
	struct tc_thread *leader = get_member(tasks, NULL, pid, pid, time_ns);

	return tid == pid ? leader : get_member(tasks, leader->process, pid, tid, time_ns);
}

/* Gives a global id to a thread that only records have told of. */
static struct tc_thread *link_ids(struct tc_tasks *tasks, struct tc_thread *sampled,
				  const struct tc_event *event)
{
	struct tc_thread *global = find(&tasks->by_global_id, event->tid);

	if (!global || global->sampled_tid) {
		set_global_id(tasks, sampled, event->tid);
		return sampled;
	}
	/* Starts may be keyed by the task that payloads named, so that is the one to keep. */
	join(global, sampled->process);
	inherit_name(global, sampled);
	set_sampled_ids(tasks, global, sampled->sampled_pid, sampled->sampled_tid);
	set_global_id(tasks, global, event->tid);
	if (sampled->task.life.end_ns)
		end_thread(tasks, global, sampled->task.life.end_ns);
	end_thread(tasks, sampled, event->time_ns);
	return global;
}

static bool has_common_pid(const struct tc_recording *recording, const struct tc_event *event)
{
	if (event->tid != event->sampled_tid)
		return true;
	if (event->type_index >= recording->type_count)
		return false;
	const struct tc_event_type *type = recording->types[event->type_index];

	return type->source == TC_SOURCE_TRACEPOINT && (type->has & TC_HAS_PAYLOAD);
}

static void set_unfollowed(struct tc_thread *thread, struct tc_process *process, bool unfollowed)
{
	thread->task.life.unfollowed = process->life.unfollowed = unfollowed;
}

static void revive(struct tc_thread *thread)
{
	if (!thread->detached)
		return;
	struct tc_process *process = TC_TAKE(thread->process);

	set_unfollowed(thread, process, false);
	thread->detached = false;
	thread->task.life.end_ns = 0;
	join(thread, process);
}

struct tc_process *tc_tasks_map(struct tc_tasks *tasks, int32_t pid, uint64_t time_ns)
{
	struct tc_thread *leader = get_sampled(tasks, pid, pid, time_ns);

	revive(leader);
	leader->exec_ns = 0;
	return leader->process;
}

struct tc_thread *tc_tasks_learn(struct tc_tasks *tasks, const struct tc_event *event)
{
	const bool in_namespace = tasks->recording->pid_namespace;

	if (event->tid <= 0 || event->sampled_pid <= 0 || event->sampled_tid <= 0 ||
	    (!in_namespace && event->tid != event->sampled_tid))
		return tc_tasks_get(tasks, event->tid ? event->tid : tc_idle_id(event->cpu));

	struct tc_thread *thread =
		get_sampled(tasks, event->sampled_pid, event->sampled_tid, event->time_ns);

	revive(thread);
	if (in_namespace && !has_common_pid(tasks->recording, event))
		return thread;
	if (!thread->has_global_id || thread->task.life.id != event->tid)
		return link_ids(tasks, thread, event);
	cache(tasks, event->tid, thread);
	return thread;
}

static struct tc_task_change apply_fork(struct tc_tasks *tasks, const struct tc_task_record *fork,
					uint64_t time_ns)
{
	if (fork->synthesized) {
		get_sampled(tasks, fork->pid, fork->tid, time_ns);
		return (struct tc_task_change){ 0 };
	}
	struct tc_thread *parent = NULL;
	struct tc_process *process = NULL;

	if (fork->parent_pid > 0 && fork->parent_tid > 0)
		parent = get_sampled(tasks, fork->parent_pid, fork->parent_tid, time_ns);
	if (fork->pid != fork->tid)
		process = get_sampled(tasks, fork->pid, fork->pid, time_ns)->process;

	struct tc_thread *earlier = find(sampled_ids(tasks), fork->tid);
	struct tc_thread *child = begin_thread(tasks, fork->tid, process);

	if (earlier) {
		end_thread(tasks, earlier, time_ns);
		/* Its samples must not pass for the child's any more. */
		earlier->sampled_tid = -1;
	}
	inherit_name(child, parent);
	set_sampled_ids(tasks, child, fork->pid, fork->tid);
	tc_tasks_place_child(tasks, child, parent, time_ns);
	if (!parent)
		return (struct tc_task_change){ 0 };
	if (!process)
		child->process->space = tc_space_share(parent->process->space);
	return (struct tc_task_change){ .parent = &parent->task, .child = &child->task };
}

/* A thread that execs takes the id of its leader, which exits first, as all the others do. */
static struct tc_thread *replace_leader(struct tc_tasks *tasks, struct tc_thread *leader)
{
	struct tc_thread *heir = LIST_FIRST(&leader->process->threads);

	if (!heir || LIST_NEXT(heir, siblings)) {
		heir = begin_thread(tasks, leader->task.life.id, leader->process);
	} else {
		tc_map_take(sampled_ids(tasks), &(uint64_t){ heir->sampled_tid });
		if (heir->has_global_id) {
			const int64_t id = heir->task.life.id;

			tc_map_take(&tasks->by_global_id, &(uint64_t){ id });
			tasks->cache.slots[(uint64_t)id % TC_TASK_CACHE_SLOTS].id = INT64_MIN;
			heir->has_global_id = false;
		}
	}
	set_sampled_ids(tasks, heir, leader->sampled_pid, leader->sampled_pid);
	if (leader->has_global_id)
		set_global_id(tasks, heir, leader->task.life.id);
	return heir;
}

static struct tc_thread *apply_exec(struct tc_tasks *tasks, struct tc_thread *thread,
				    uint64_t time_ns)
{
	struct tc_process *process = thread->process;
	struct tc_thread *other, *next;

	revive(thread);
	if (thread->task.life.end_ns)
		thread = replace_leader(tasks, thread);
	LIST_FOREACH_SAFE(other, &process->threads, siblings, next)
	{
		if (other != thread)
			end_thread(tasks, other, time_ns);
	}
	end_life(process->image, time_ns);
	process->image->replaced = true;
	tasks->execs++;
	begin_image(tasks, process);
	thread->task.image = process->image;
	thread->exec_ns = time_ns;
	return thread;
}

static struct tc_task_change apply_comm(struct tc_tasks *tasks, const struct tc_comm_record *comm,
					uint64_t time_ns)
{
	struct tc_thread *thread = get_sampled(tasks, comm->pid, comm->tid, time_ns);

	if (comm->exec)
		thread = apply_exec(tasks, thread, time_ns);
	thread->task.comm = tc_pool_text(tasks->pool, comm->comm);
	thread->named = true;
	return (struct tc_task_change){ .execed = comm->exec ? &thread->task : NULL };
}

/*
 * An exec that changes credentials takes the task's own events away, with an EXIT record that comes
 * before the new program is mapped. Events that belong to a CPU go on seeing the task.
 */
static void apply_exit(struct tc_tasks *tasks, struct tc_thread *thread, uint64_t time_ns)
{
	thread->detached = thread->exec_ns && tasks->has_mappings && tasks->recording->all_cpus &&
			   !tc_lost_during(tasks->recording, thread->exec_ns, time_ns);
	thread->exec_ns = 0;
	end_thread(tasks, thread, time_ns);
	if (!thread->detached)
		return;
	set_unfollowed(thread, thread->process, !tasks->recording->all_tasks);
	cache(tasks, thread->task.life.id, thread);
}

/* Records of tasks outside perf's pid namespace have ids of 0, and tell nothing. */
struct tc_task_change tc_tasks_apply(struct tc_tasks *tasks, const struct tc_event *record)
{
	const struct tc_comm_record *comm = (const void *)record->payload;
	const struct tc_task_record *ids = (const void *)record->payload;
	const uint64_t time_ns = record->time_ns;

	if (record->type_index == TC_RECORD_COMM) {
		if (comm->pid > 0 && comm->tid > 0)
			return apply_comm(tasks, comm, time_ns);
	} else if (ids->pid > 0 && ids->tid > 0) {
		if (record->type_index == TC_RECORD_FORK)
			return apply_fork(tasks, ids, time_ns);
		apply_exit(tasks, get_sampled(tasks, ids->pid, ids->tid, time_ns), time_ns);
	}
	return (struct tc_task_change){ 0 };
}
