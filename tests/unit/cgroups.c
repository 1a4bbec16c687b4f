#define TC_SUITE "cgroups"
#include "base/cgroup_name.h"
#include "base/pool.h"
#include "support/answers.h"
#include "support/recorder.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "pod3f2a9c1e-1111-2222-3333-444455556666"
#define POD_UNIT "pod3f2a9c1e_1111_2222_3333_444455556666.slice"
#define BURSTABLE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-" POD_UNIT
#define RUNQ "delay -r runq"

enum {
	WAKEUP,
	SWITCH
};
enum {
	ROOT = 1,
	API,
	API_2,
	BATCH,
	UNNAMED
};

static void declare(struct tc_recorder *recorder, bool big_endian)
{
	static const char *const paths[] = { "/", "/pods/api", "/pods/api2", "/pods/batch" };

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "sched:sched_wakeup",
								 "pid_t pid; int target_cpu",
								 .with = PERF_SAMPLE_CGROUP });
	tc_recorder_event(recorder, &(struct tc_recorder_event){
					    "sched:sched_switch",
					    "pid_t prev_pid; long prev_state; pid_t next_pid",
					    "\"prev_state=%s\", REC->prev_state ? \"S\" : \"R\"",
					    PERF_SAMPLE_CGROUP });
	for (size_t i = 0; i < TC_COUNT_OF(paths); i++) {
		uint64_t words[3] = { ROOT + i };

		for (size_t at = 0; paths[i][at]; at++)
			words[1 + at / 8] |= (uint64_t)paths[i][at]
					     << 8 * (big_endian ? 7 - at % 8 : at % 8);
		tc_recorder_record(recorder, TC_AT(0, 0, 0, 0), PERF_RECORD_CGROUP, 0,
				   (struct tc_recorder_words){ words, 3 });
	}
}

/* Task 9 of the batch job wakes the task, which waits for an idle CPU, runs and sleeps. */
static void wake_and_run(struct tc_recorder *recorder, uint64_t time_ns, int32_t cpu, int32_t tid,
			 uint64_t wait_ns, uint64_t cgroup)
{
	TC_WRITE(recorder, WAKEUP, .time_ns = time_ns, .cpu = 3, .tid = 9, .values = { tid, cpu },
		 .after_payload = TC_WORDS(BATCH));
	TC_WRITE(recorder, SWITCH, .time_ns = time_ns + wait_ns, .cpu = cpu,
		 .values = { 0, 0, tid }, .after_payload = TC_WORDS(ROOT));
	TC_WRITE(recorder, SWITCH, .time_ns = time_ns + 90, .cpu = cpu, .tid = tid,
		 .values = { tid, 1, 0 }, .after_payload = TC_WORDS(cgroup));
}

static const char *three_tasks(struct tc_recorder *recorder, bool big_endian)
{
	declare(recorder, big_endian);
	wake_and_run(recorder, 100, 0, 10, 1, API);
	wake_and_run(recorder, 200, 0, 11, 2, API_2);
	wake_and_run(recorder, 300, 0, 12, 4, UNNAMED);
	return tc_recorder_finish(recorder);
}

TEST(a_first_wait_is_in_the_waiting_tasks_cgroup)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		RECORDER(recorder, .big_endian = big_endian);
		const char *path = three_tasks(recorder, big_endian);
		const char *wanted = "/pods/api 1, /pods/api2 2, :5 4";

		assert_sorted_answer(path, RUNQ " --by cgroup", "cgroup total_ns", wanted);
		assert_sorted_answer(path,
				     "delay -e sched:sched_wakeup//key=pid/ -e "
				     "sched:sched_switch/next_pid/key=next_pid/ --by cgroup",
				     "cgroup total_ns", wanted);
		assert_answer(path, RUNQ " --by waker=start._cgroup", "waker total_ns",
			      "/pods/batch 7");
		assert_sorted_answer(path, "flame -e sched:sched_switch --by of=cgroup(next_pid)",
				     "of samples", " 3, /pods/api 1, /pods/api2 1, :5 1");
	}
}

TEST(a_selection_takes_whole_components)
{
	RECORDER(recorder, 0);
	const char *path = three_tasks(recorder, false);

	assert_answer(path, RUNQ " --by tid --cgroup /pods/api", "tid", "10");
	assert_answer(path, RUNQ " --by tid --cgroup /sys/fs/cgroup/pods/api2/", "tid", "11");
	assert_sorted_answer(path, RUNQ " --by tid --cgroup pods", "tid", "10, 11");
	assert_sorted_answer(path, RUNQ " --by tid --cgroup /pods/api,:5", "tid", "10, 12");
	assert_noted(path, RUNQ " --cgroup /pods/btach", "the nearest is '/pods/batch'");
	assert_noted(path, RUNQ " --cgroup api", "the nearest is '/pods/api'");
}

TEST(a_task_is_followed_there_and_back)
{
	static const uint64_t orders[][5] = { { API, API, BATCH, BATCH, BATCH },
					      { API, API, BATCH, API, BATCH } };
	static const char *const wanted[] = { "/pods/api 3, /pods/batch 28",
					      "/pods/api 11, /pods/batch 20" };

	for (size_t i = 0; i < TC_COUNT_OF(orders); i++) {
		RECORDER(recorder, 0);

		declare(recorder, false);
		/* One CPU's records and then the other's, as perf writes them. */
		for (int32_t cpu = 0; cpu < 2; cpu++)
			for (uint64_t run = cpu; run < 5; run += 2)
				wake_and_run(recorder, 100 + 100 * run, cpu, 10, 1U << run,
					     orders[i][run]);
		assert_sorted_answer(tc_recorder_finish(recorder), RUNQ " --by cgroup",
				     "cgroup total_ns", wanted[i]);
	}
}

TEST(a_child_is_in_its_parents_cgroup_unless_its_samples_differ)
{
	RECORDER(recorder, 0);

	declare(recorder, false);
	wake_and_run(recorder, 100, 0, 10, 1, API);
	wake_and_run(recorder, 200, 0, 21, 2, API_2);
	tc_recorder_exit(recorder, TC_AT(295, 0, 21, 21));
	tc_recorder_fork(recorder, TC_AT(300, 0, 20, 20), 10, 10);
	tc_recorder_fork(recorder, TC_AT(310, 0, 21, 21), 10, 10);
	wake_and_run(recorder, 400, 0, 20, 4, BATCH);
	TC_WRITE(recorder, WAKEUP, .time_ns = 500, .tid = 9, .values = { 21 },
		 .after_payload = TC_WORDS(BATCH));
	assert_sorted_answer(tc_recorder_finish(recorder),
			     "flame -e sched:sched_wakeup --by pid,of=cgroup(pid)", "pid of",
			     "10 /pods/api, 20 /pods/batch, 21 /pods/api, 21 /pods/api2");
}

TEST(the_id_is_found_behind_other_parts)
{
	RECORDER(recorder, 0);
	const int event = tc_recorder_event(
		recorder,
		&(struct tc_recorder_event){
			"cpu-clock", .with = PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR |
					     PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
					     PERF_SAMPLE_DATA_PAGE_SIZE });

	TC_WRITE(recorder, event, .time_ns = 1, .tid = 7,
		 .after_payload = TC_WORDS(11, 0, 33, 44, 55));
	TC_WRITE(recorder, event, .time_ns = 2, .tid = 8,
		 .after_payload = TC_WORDS(11, 0, 33, ROOT, 55));
	assert_sorted_answer(tc_recorder_finish(recorder), "flame --by cgroup", "cgroup", "/, :44");
}

TEST(a_pid_namespace_changes_nothing)
{
	RECORDER(recorder, 0);

	declare(recorder, false);
	TC_WRITE(recorder, WAKEUP, .time_ns = 100, .tid = 10, .common_pid = 9, .values = { 10 },
		 .after_payload = TC_WORDS(BATCH));
	TC_WRITE(recorder, SWITCH, .time_ns = 105, .tid = 10, .common_pid = 9,
		 .values = { 9, 1, 10 }, .after_payload = TC_WORDS(BATCH));
	TC_WRITE(recorder, SWITCH, .time_ns = 200, .tid = 9, .common_pid = 10,
		 .values = { 10, 1, 0 }, .after_payload = TC_WORDS(API));
	assert_answer(tc_recorder_finish(recorder), RUNQ " --by tid,cgroup", "tid cgroup",
		      "10 /pods/api");
}

TEST(a_recording_without_them_says_how_to_get_them)
{
	RECORDER(recorder, 0);

	HIT(recorder, tc_recorder_tracepoint(recorder, "a:b", "int x"), 1, 7, 0);
	const char *path = tc_recorder_finish(recorder);

	assert_refused(path, "flame --by cgroup", "--all-cgroups");
	assert_refused(path, "flame --by cgroup(x)", "--all-cgroups");
	assert_refused(path, "flame --cgroup /", "--all-cgroups");
}

TEST(short_names_select_what_they_stand_for)
{
	static const char *const names[][2] = {
		{ "/kubepods/burstable/" POD "/" ID, "pod3f2a9c1e/0123456789ab" },
		{ "/kubepods/" POD, "pod3f2a9c1e" },
		{ BURSTABLE "/cri-containerd-" ID ".scope", "pod3f2a9c1e/0123456789ab" },
		{ BURSTABLE "/crio-" ID ".scope/container", "pod3f2a9c1e/0123456789ab/container" },
		{ BURSTABLE "/crio-conmon-" ID ".scope", "pod3f2a9c1e/crio-conmon-0123456789ab" },
		{ "/docker/" ID, "docker/0123456789ab" },
		{ "/system.slice/docker-" ID ".scope", "docker-0123456789ab" },
		{ "/machine.slice/libpod-" ID ".scope", "libpod-0123456789ab" },
		{ "/system.slice/nginx.service", "nginx.service" },
		{ "/user.slice/user-1000.slice/session-2.scope",
		  "user-1000.slice/session-2.scope" },
		{ "/kubepods/burstable", "/kubepods/burstable" },
		{ "/kubepods/pod-b", "/kubepods/pod-b" },
		{ "/", "/" },
	};

	for (size_t i = 0; i < TC_COUNT_OF(names); i++) {
		TC_FREED char *below = tc_format("%s/inner", names[i][0]);

		assert_text(ck_assert_str_eq, tc_cgroup_short_name(names[i][0]), names[i][1]);
		ck_assert(tc_cgroup_is_within(names[i][0], names[i][1]));
		ck_assert(tc_cgroup_is_within(below, names[i][1]));
		ck_assert(!tc_cgroup_is_within(names[i][0], "pod3f2a9c1"));
	}
}

TEST(two_cgroups_never_read_alike)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();

	ck_assert_str_eq(tc_pool_short_cgroup(pool, "/kubepods/" POD), "pod3f2a9c1e");
	ck_assert_str_eq(tc_pool_short_cgroup(pool, "/kubepods/" POD "7"), "/kubepods/" POD "7");
	ck_assert_str_eq(tc_pool_short_cgroup(pool, "/kubepods/" POD), "pod3f2a9c1e");
}
