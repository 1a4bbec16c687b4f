#define TC_SUITE "tasks"
#include "support/scene.h"
#include "support/suite.h"

static const struct tc_task *task(struct scene *scene, int32_t tid)
{
	return tc_machine_task(scene->machine, tid, 0);
}

static struct tc_task_change spawn(struct scene *scene, int32_t parent, int32_t pid, int32_t tid)
{
	return scene_fork(scene, (struct tc_task_record){ pid, tid, parent, parent });
}

/* A tracepoint's sample, whose common_pid is `global`. */
static const struct tc_task *sampled(struct scene *scene, int32_t pid, int32_t tid, int32_t global)
{
	struct tc_event *event = scene_sample(scene, pid, tid, NULL);

	event->tid = global;
	return tc_machine_task_of(scene->machine, event);
}

TEST(a_reused_id_is_a_new_life)
{
	SCENE(scene, "x86_64");
	scene_boot(&scene);
	const struct tc_task *first = spawn(&scene, 1, 10, 10).child;

	ck_assert_ptr_eq(task(&scene, 10), first);
	scene_exit(&scene, 10, 10);
	ck_assert_ptr_eq(task(&scene, 10), first);
	ck_assert_uint_eq(first->life.end_ns, 2);
	ck_assert_uint_eq(first->process->end_ns, 2);

	const struct tc_task *second = spawn(&scene, 1, 10, 10).child;

	ck_assert_ptr_eq(task(&scene, 10), second);
	ck_assert_uint_ne(second->life.serial, first->life.serial);
	ck_assert_ptr_ne(second->process, first->process);
	ck_assert_uint_eq(second->life.end_ns, 0);
}

TEST(a_synthesized_fork_changes_nothing)
{
	SCENE(scene, "x86_64");
	scene_boot(&scene);
	const struct tc_task *before = spawn(&scene, 1, 10, 10).child;

	ck_assert_ptr_null(scene_fork(&scene, (struct tc_task_record){ 10, 10, 1, 1, true }).child);
	ck_assert_ptr_eq(task(&scene, 10), before);
	ck_assert_uint_eq(before->life.end_ns, 0);
}

TEST(a_sample_shows_a_reuse_whose_record_was_lost)
{
	SCENE(scene, "x86_64");
	scene_boot(&scene);
	const struct tc_task *before = sampled(&scene, 10, 11, 11);

	ck_assert_ptr_eq(sampled(&scene, -1, -1, 11), before);
	ck_assert_ptr_ne(sampled(&scene, 20, 11, 11), before);
	ck_assert_int_eq(task(&scene, 11)->process->id, 20);
	ck_assert_int_eq(before->process->id, 10);
}

TEST(a_process_ends_with_its_last_thread)
{
	SCENE(scene, "x86_64");
	scene_boot(&scene);
	const struct tc_task *leader = spawn(&scene, 1, 10, 10).child;

	ck_assert_ptr_eq(spawn(&scene, 10, 10, 11).parent, leader);
	ck_assert_ptr_eq(task(&scene, 11)->process, leader->process);
	scene_exit(&scene, 10, 10);
	ck_assert_uint_eq(leader->process->end_ns, 0);
	scene_exit(&scene, 10, 11);
	ck_assert_uint_eq(leader->process->end_ns, scene.now_ns);
	ck_assert_uint_eq(leader->image->end_ns, scene.now_ns);
}

TEST(a_thread_that_execs_takes_its_leaders_id)
{
	SCENE(scene, "x86_64");
	scene_boot(&scene);
	spawn(&scene, 1, 10, 10);
	spawn(&scene, 10, 10, 11);
	spawn(&scene, 10, 10, 12);
	const struct tc_task *thread = task(&scene, 11);
	const struct tc_life *process = thread->process, *image = thread->image;

	scene_exit(&scene, 10, 10);
	scene_exit(&scene, 10, 12);
	ck_assert_ptr_eq(scene_comm(&scene, 10, 10, "new", true).execed, thread);
	ck_assert_ptr_eq(task(&scene, 10), thread);
	ck_assert_ptr_ne(task(&scene, 11), thread);
	ck_assert_int_eq(thread->life.id, 10);
	ck_assert_ptr_eq(thread->process, process);
	ck_assert_uint_eq(process->end_ns, 0);
	ck_assert_uint_eq(image->end_ns, scene.now_ns);
	ck_assert_uint_eq(thread->image->end_ns, 0);
}

TEST(a_task_from_a_payload_learns_its_process_later)
{
	SCENE(scene, "x86_64");
	scene_boot(&scene);
	const struct tc_task *leader = task(&scene, 10), *thread = task(&scene, 11);
	const struct tc_life *process = leader->process;

	ck_assert_ptr_eq(sampled(&scene, 10, 11, 11), thread);
	ck_assert_ptr_eq(thread->process, process);
	ck_assert_ptr_eq(sampled(&scene, 10, 10, 10)->process, process);
}

TEST(names_come_from_records_then_parents_then_the_saved_list)
{
	const struct tc_saved_comm saved[] = { { 10, "stale" }, { 30, "saved" } };
	SCENE(scene, "x86_64");
	scene.extras.saved_comms = saved;
	scene.extras.saved_comm_count = TC_COUNT_OF(saved);
	scene_boot(&scene);
	scene_comm(&scene, 1, 1, "init", false);
	ck_assert_str_eq(spawn(&scene, 1, 10, 10).child->comm, "init");
	ck_assert_str_eq(task(&scene, 30)->comm, "saved");
	ck_assert_str_eq(task(&scene, 40)->comm, ":40");
	scene_comm(&scene, 0, 0, "outside", false);
	ck_assert_str_eq(task(&scene, 0)->comm, "swapper");
	ck_assert_ptr_ne(tc_machine_task(scene.machine, 0, 1), task(&scene, 0));
}

TEST(samples_link_the_ids_of_a_pid_namespace)
{
	SCENE(scene, "x86_64");
	scene.recording.pid_namespace = true;
	scene_boot(&scene);
	scene_comm(&scene, 2, 2, "inside", false);
	spawn(&scene, 2, 2, 3);
	const struct tc_task *woken = task(&scene, 903), *outside = task(&scene, 2);

	ck_assert_str_eq(sampled(&scene, 2, 2, 902)->comm, "inside");
	ck_assert_ptr_eq(sampled(&scene, 2, 3, 903), woken);
	ck_assert_str_eq(woken->comm, "inside");
	ck_assert_ptr_eq(woken->process, task(&scene, 902)->process);
	ck_assert_int_eq(woken->process->id, 902);
	ck_assert_ptr_eq(sampled(&scene, 0, 0, 2), outside);
	ck_assert_str_eq(outside->comm, ":2");

	scene_exit(&scene, 2, 3);
	ck_assert_uint_eq(woken->life.end_ns, scene.now_ns);
	ck_assert_uint_eq(woken->process->end_ns, 0);
	spawn(&scene, 2, 2, 3);
	ck_assert_ptr_ne(sampled(&scene, 2, 3, 903), woken);
}

static const struct {
	const char *arch;
	int64_t number;
	const char *name;
} calls[] = {
	{ "x86_64", 0, "read" },
	{ "x86_64", 462, "mseal" },
	{ "x86_64", -1, "-1" },
	{ "x86_64", 9999, "9999" },
	{ "x86_64", -10001, "-10001" },
	{ "i686", 3, "read" },
	{ "aarch64", 63, "read" },
	{ "armv7l", 3, "read" },
	{ "s390x", 90, "mmap" },
	{ "ppc64le", 286, "openat" },
	{ "", 0, "0" },
	{ "aarch64", 335, "335" },
};

TEST_LOOP(system_calls_are_those_of_the_recorded_architecture, TC_COUNT_OF(calls))
{
	SCENE(scene, calls[_i].arch);
	scene_boot(&scene);
	ck_assert_str_eq(tc_machine_syscall(scene.machine, scene_sample(&scene, 1, 1, NULL),
					    calls[_i].number),
			 calls[_i].name);
}

static const struct tc_mmap_record code_of_10 = { 10, 10, 0x1000, 0x1000, .executable = true };

static const struct tc_task *exec_in_10(struct scene *scene)
{
	scene->recording.all_cpus = true;
	scene_boot(scene);
	const struct tc_task *child = spawn(scene, 1, 10, 10).child;

	scene_mmap(scene, &code_of_10, "/none/sh");
	scene_comm(scene, 10, 10, "sudo", true);
	return child;
}

TEST_LOOP(a_task_outlives_the_exit_record_of_a_setuid_exec_if_it_is_heard_from, 2)
{
	SCENE(scene, "x86_64");
	const struct tc_task *child = exec_in_10(&scene);

	scene_exit(&scene, 10, 10);
	/* That another task names it does not mean that it is still recorded. */
	ck_assert_uint_ne(task(&scene, 10)->life.end_ns, 0);
	if (_i)
		scene_mmap(&scene, &code_of_10, "/none/sudo");
	else
		ck_assert_ptr_eq(sampled(&scene, 10, 10, 10), child);
	ck_assert_uint_eq(child->life.end_ns | child->process->end_ns | child->image->end_ns, 0);
	scene_exit(&scene, 10, 10);
	ck_assert_uint_eq(sampled(&scene, 10, 10, 10)->life.end_ns, scene.now_ns);
}

TEST_LOOP(but_not_one_that_may_have_come_after_the_programs_mappings, 2)
{
	const struct tc_gap gap = { 3, 4 };
	SCENE(scene, "x86_64");
	exec_in_10(&scene);
	scene.recording.gaps = &gap;
	scene.recording.gap_count = _i;
	if (!_i)
		scene_mmap(&scene, &code_of_10, "/none/sudo");
	scene_exit(&scene, 10, 10);
	ck_assert_uint_eq(sampled(&scene, 10, 10, 10)->life.end_ns, scene.now_ns);
}
