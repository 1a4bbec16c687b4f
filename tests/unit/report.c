/* Each rule by which `report` judges delays, on schedules with plain answers. */
#define TC_SUITE "report"
#include "cli/command.h"
#include "support/events.h"
#include "support/kernel.h"
#include "support/suite.h"

#include <json.h>
#include <unistd.h>

extern const struct tc_command tc_report_command;

enum {
	IDLE,
	SERVER,
	CLIENT,
	HOG,
	BACKUP,
	TASKS
};

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)
#define DELAYS "victim count lost_ns cause root"

/* `words` are more arguments, and end with NULL. */
static struct tc_error *report(const char *path, const char *const *words, const char *out)
{
	TC_DEFER(tc_args_deinit) struct tc_args args = { 0 };
	const char *argv[16] = { "report", "-r", "runq", "-r", "offcpu", "-o", out, "-i", path };
	enum tc_help help = TC_HELP_NONE;
	int argc = 9;

	while (*words)
		argv[argc++] = *words++;
	TC_TRY(tc_args_parse(&tc_report_command, argc, (char **)argv, &args, &help));
	return tc_report_command.run(&args);
}

/* A line for each finding, with the named cells. */
static char *findings(const char *path, const char *const *words, const char *columns)
{
	TC_FREED char *out = tc_format("%s.json", path);
	char *text = tc_alloc(1, 1);

	assert_ok(report(path, words, out));
	struct json_object *result = json_object_from_file(out), *rows = NULL;

	unlink(out);
	ck_assert_int_eq(json_pointer_get(result, "/tables/0/rows", &rows), 0);
	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		TC_FREED char *names = tc_format("%s", columns);
		const char *between = i ? "\n" : "";

		for (char *rest = names; rest; between = " ") {
			struct json_object *cell = json_object_object_get(
				json_object_array_get_idx(rows, i), strsep(&rest, " "));

			tc_append(&text, "%s%s", between, cell ? json_object_get_string(cell) : "");
		}
	}
	json_object_put(result);
	return text;
}

#define FINDINGS(name, path, columns, ...)                                                         \
	TC_FREED char *name = findings(path, (const char *[]){ __VA_ARGS__ }, columns)
#define assert_findings(path, columns, wanted)                                                     \
	do {                                                                                       \
		FINDINGS(found, path, columns, NULL);                                              \
		ck_assert_str_eq(found, wanted);                                                   \
	} while (0)
#define assert_told(path, words)                                                                   \
	do {                                                                                       \
		FINDINGS(found, path, "text", NULL);                                               \
		assert_has(found, words);                                                          \
	} while (0)

static const char *const comms[] = { "swapper", "server", "client", "hog", "backup" };

static struct kernel boot(struct tc_recorder *recorder)
{
	struct kernel k = kernel_boot(recorder, 0);

	for (int32_t tid = SERVER; tid < TASKS; tid++)
		tc_recorder_comm(recorder, TC_AT(0, 0, tid, tid), comms[tid], false);
	k.comms = comms;
	k.now_ns = MS;
	return k;
}

#define MACHINE(k)                                                                                 \
	RECORDER(recorder, 0);                                                                     \
	struct kernel k##_itself = boot(recorder), *k = &k##_itself

static struct kernel *after(struct kernel *k, uint64_t time_ns)
{
	k->now_ns += time_ns;
	return k;
}

static void timer_wakes(struct kernel *k, int32_t tid)
{
	kernel_enter(k, 0, HRTIMER, "hrtimer_wakeup");
	kernel_wake(k, 0, tid, 0);
	kernel_leave(k, 0, HRTIMER);
}

/* So many times, a timer wakes the victim, which waits that long while the holder has CPU 0. */
static void waits(struct kernel *k, int32_t victim, int32_t holder, int times, uint64_t wait_ns)
{
	while (times--) {
		timer_wakes(after(k, MS), holder);
		kernel_switch(k, 0, PREEMPTED, holder);
		timer_wakes(after(k, 10 * US), victim);
		kernel_switch(after(k, wait_ns), 0, ASLEEP, victim);
		kernel_switch(after(k, 10 * US), 0, ASLEEP, IDLE);
	}
}

/* Likewise, it runs at once, and then sleeps that long in that state. */
static void sleeps(struct kernel *k, int32_t tid, enum kernel_state state, int times,
		   uint64_t sleep_ns)
{
	while (times--) {
		timer_wakes(k, tid);
		kernel_switch(k, 0, PREEMPTED, tid);
		kernel_switch(after(k, 10 * US), 0, state, IDLE);
		after(k, sleep_ns);
	}
}

static const char *finish(struct kernel *k)
{
	sleeps(k, SERVER, ASLEEP, 1, 0);
	return tc_recorder_finish(k->recorder);
}

TEST(what_recurs_beats_a_longer_blip_and_each_is_told_once)
{
	MACHINE(k);

	waits(k, SERVER, BACKUP, 1, 150 * MS);
	waits(k, SERVER, HOG, 20, 10 * MS);
	assert_findings(finish(k), DELAYS,
			"server 20 200000000 runnable hog\nserver 1 150000000 runnable backup");
}

/* A holder that is preempted only after 200 ms is no reason for so long a wait. */
TEST_LOOP(a_wait_that_may_be_throttling_is_not_surely_its_holders_doing, 2)
{
	MACHINE(k);

	timer_wakes(after(k, MS), HOG);
	kernel_switch(k, 0, PREEMPTED, HOG);
	timer_wakes(after(k, 10 * US), SERVER);
	kernel_switch(after(k, 200 * MS), 0, _i ? ASLEEP : PREEMPTED, SERVER);
	kernel_switch(after(k, 10 * US), 0, ASLEEP, IDLE);
	const char *path = finish(k);

	assert_findings(path, "root certainty", _i ? "hog sure" : "hog unsure");
	assert_told(path, _i ? "(tid 3) held. " : "(tid 3) held, or else stood throttled. ");
}

TEST(a_third_cause_in_one_table_is_told_and_its_command_finds_its_own_case)
{
	MACHINE(k);

	waits(k, SERVER, BACKUP, 1, 300 * MS);
	waits(k, SERVER, HOG, 1, 200 * MS);
	waits(k, SERVER, CLIENT, 1, 110 * MS);
	const char *path = finish(k);
	FINDINGS(commands, path, "command", NULL);

	assert_findings(path, "root", "backup\nhog\nclient");
	assert_has(commands, "--comm server --worst 1\n");
	assert_has(commands, "--comm server --worst 1 --time 0.303030,0.303031\n");
}

TEST_LOOP(an_alarm_needs_one_long_delay_or_three_that_add_up, 5)
{
	static const struct {
		int times;
		uint64_t wait_ms, quiet_ms;
		const char *kind;
	} cases[] = {
		{ 1, 100, 0, "delay" },	 { 2, 40, 0, "verdict" },    { 3, 20, 0, "delay" },
		{ 3, 15, 0, "verdict" }, { 3, 20, 7000, "verdict" },
	};
	MACHINE(k);

	waits(k, SERVER, HOG, cases[_i].times, cases[_i].wait_ms * MS);
	assert_findings(finish(after(k, cases[_i].quiet_ms * MS)), "kind", cases[_i].kind);
}

TEST_LOOP(a_usual_is_known_from_eight_on, 2)
{
	MACHINE(k);

	waits(k, SERVER, HOG, _i ? 6 : 1, 16 * US);
	waits(k, SERVER, HOG, 1, 200 * MS);
	FINDINGS(text, finish(k), "text", NULL);

	assert_has(text, "server lost 200 ms, once in");
	ck_assert_int_eq(strstr(text, "the usual is 16") != NULL, _i);
}

TEST(a_few_grave_cases_stand_apart_from_many_slight_ones)
{
	MACHINE(k);

	waits(k, SERVER, HOG, 30, 2 * MS);
	waits(k, SERVER, HOG, 3, 70 * MS);
	assert_told(finish(k), "server lost 270 ms, 33 times in 34: it waited for a CPU that hog "
			       "(tid 3) held. Just 3 of them cost 210 ms.");
}

TEST(victims_of_one_culprit_are_one_incident)
{
	MACHINE(k);

	waits(k, SERVER, HOG, 1, 200 * MS);
	waits(k, CLIENT, HOG, 1, 150 * MS);
	const char *path = finish(k);
	FINDINGS(named, path, DELAYS, "--comm", "client", NULL);

	assert_findings(path, DELAYS, "server 1 200000000 runnable hog");
	assert_told(path, "The same held up client (150 ms).");
	ck_assert_str_eq(named, "client 1 150000000 runnable hog");
}

TEST(rivals_for_a_cpu_are_one_incident)
{
	MACHINE(k);

	waits(k, SERVER, HOG, 1, 200 * MS);
	waits(k, HOG, SERVER, 1, 150 * MS);
	const char *path = finish(k);

	assert_findings(path, "victim root", "server hog");
	assert_told(path, "In turn, hog waited 150 ms for it.");
}

TEST(a_niced_victim_comes_after_a_cheaper_one)
{
	MACHINE(k);

	k->nice_tid = CLIENT;
	waits(k, CLIENT, BACKUP, 5, 90 * MS);
	waits(k, SERVER, HOG, 1, 120 * MS);
	assert_findings(finish(k), "victim", "server\nclient");
}

TEST(several_recordings_add_up_to_an_alarm)
{
	RECORDER(second, .host = "other");
	struct kernel other = boot(second);
	MACHINE(k);

	waits(k, SERVER, HOG, 2, 20 * MS);
	waits(&other, SERVER, HOG, 2, 30 * MS);
	const char *path = finish(k);
	FINDINGS(both, path, DELAYS " worst_ns", "-i", finish(&other), NULL);

	assert_findings(path, "kind", "verdict");
	ck_assert_str_eq(both, "server 4 100000000 runnable hog 30000000");
}

TEST_LOOP(a_long_sleep_is_a_delay_only_if_the_thread_did_not_choose_it, 3)
{
	static const enum kernel_state states[] = { ASLEEP, IN_D_STATE, STOPPED };
	MACHINE(k);

	sleeps(k, SERVER, ASLEEP, 20, MS);
	sleeps(k, SERVER, states[_i], 1, 500 * MS);
	assert_findings(finish(k), "kind worst_ns", _i ? "delay 500000000" : "verdict 0");
}

TEST_LOOP(the_same_wait_is_a_delay_inside_a_request_and_not_between_two, 2)
{
	RECORDER(recorder, 0);
	struct kernel machine = kernel_boot(recorder, 0), *k = &machine;
	const int entry = tc_recorder_tracepoint(recorder, "probe_app:serve", PROBE_ENTRY);
	const int leave = tc_recorder_tracepoint(recorder, "probe_app:serve__return", PROBE_RETURN);

	tc_recorder_comm(recorder, TC_AT(0, 0, SERVER, SERVER), "server", false);
	tc_recorder_comm(recorder, TC_AT(0, 0, CLIENT, CLIENT), "client", false);
	k->comms = comms;
	kernel_switch(after(k, MS), 0, PREEMPTED, SERVER);
	kernel_switch(k, 1, PREEMPTED, CLIENT);
	FIRE(after(k, MS), 0, entry);
	if (!_i)
		FIRE(after(k, US), 0, leave);
	kernel_switch(after(k, US), 0, ASLEEP, IDLE);
	kernel_wake(after(k, 300 * MS), 1, SERVER, 0);
	kernel_switch(k, 0, PREEMPTED, SERVER);
	if (_i)
		FIRE(after(k, US), 0, leave);
	FINDINGS(found, tc_recorder_finish(recorder), "kind root", "-r", "func", NULL);

	ck_assert_str_eq(found, _i ? "delay client" : "verdict ");
}

TEST(a_root_that_is_only_part_of_the_cost_says_how_much)
{
	MACHINE(k);

	kernel_switch(k, 0, PREEMPTED, SERVER);
	kernel_switch(k, 1, PREEMPTED, CLIENT);
	kernel_switch(after(k, MS), 0, IN_D_STATE, IDLE);
	kernel_switch(after(k, 80 * MS), 1, PREEMPTED, HOG);
	kernel_switch(after(k, 120 * MS), 1, ASLEEP, CLIENT);
	kernel_wake(k, 1, SERVER, 0);
	kernel_switch(k, 0, PREEMPTED, SERVER);
	FINDINGS(text, tc_recorder_finish(recorder), "text", "--comm", "server", NULL);

	assert_has(text, "server lost 200 ms, once: it waited for client, which waited for a CPU "
			 "that hog (tid 3) held; that is the largest part, at 60%.");
}

TEST(a_stall_of_every_cpu_is_told_once_and_blames_no_task)
{
	MACHINE(k);

	for (int32_t cpu = 0; cpu < 2; cpu++) {
		kernel_switch(after(k, US), cpu, PREEMPTED, HOG + cpu);
		kernel_wake(k, cpu, SERVER + cpu, cpu);
		kernel_enter(k, cpu, DEVICE_IRQ, "eth0");
	}
	after(k, 200 * MS);
	for (int32_t cpu = 0; cpu < 2; cpu++) {
		kernel_leave(k, cpu, DEVICE_IRQ);
		kernel_switch(after(k, US), cpu, ASLEEP, SERVER + cpu);
	}
	assert_findings(tc_recorder_finish(recorder), "kind count lost_ns", "stall 1 200000000");
}

TEST_LOOP(only_a_long_wait_that_is_not_for_work_is_a_hang, 3)
{
	MACHINE(k);

	sleeps(k, CLIENT, _i == 1 ? ASLEEP : IN_D_STATE, 1, (_i == 2 ? 50 : 400) * MS);
	const char *path = finish(k);
	static const char *const words[] = { "Possibly hung: client had been held up for 400 ms",
					     "Nothing stands out.",
					     "- offcpu: 1 not seen to end, for up to 50.0 ms." };

	assert_told(path, words[_i]);
}

TEST_LOOP(a_hostile_name_stays_text, 3)
{
	static const char *const names[] = { "%s%n $(x)'`y`", "a\033[2J\nb", "-o,*" };
	MACHINE(k);

	k->comms = (const char *[]){ "swapper", names[_i], "client", "hog" };
	tc_recorder_comm(recorder, TC_AT(1, 0, SERVER, SERVER), names[_i], false);
	waits(k, SERVER, HOG, 1, 200 * MS);
	const char *path = finish(k);
	FINDINGS(command, path, "command", NULL);

	assert_findings(path, "victim", names[_i]);
	if (_i)
		assert_lacks(command, "--comm");
	else
		assert_has(command, "--comm '%s%n $(x)'\\''`y`' ");
}

TEST(costs_too_large_to_add_are_refused)
{
	MACHINE(k);

	k->comms = (const char *[]){ "swapper", "server", "server", "hog", "server" };
	kernel_switch(k, 0, PREEMPTED, HOG);
	timer_wakes(after(k, US), SERVER);
	timer_wakes(k, CLIENT);
	timer_wakes(k, BACKUP);
	kernel_switch(after(k, UINT64_C(1) << 62), 0, ASLEEP, SERVER);
	kernel_switch(after(k, US), 0, ASLEEP, CLIENT);
	kernel_switch(after(k, US), 0, ASLEEP, BACKUP);
	assert_fails(report(tc_recorder_finish(recorder), (const char *[]){ NULL }, "/dev/null"),
		     "does not fit in 64 bits");
}

TEST(many_victims_with_causes_of_their_own_give_seven_findings)
{
	static char texts[20000][16];
	static const char *names[TC_COUNT_OF(texts)];
	const int32_t count = TC_COUNT_OF(texts);
	RECORDER(recorder, 0);
	struct kernel k = kernel_boot(recorder, 0);

	k.comms = names;
	for (int32_t tid = 0; tid < count; tid++) {
		snprintf(texts[tid], sizeof texts[tid], "t%d", tid);
		names[tid] = texts[tid];
	}
	for (int32_t tid = 2; tid < count; tid += 2) {
		tc_recorder_comm(recorder, TC_AT(k.now_ns, 0, tid + 1, tid + 1), names[tid + 1],
				 false);
		waits(&k, tid, tid + 1, 1, 200 * MS + (uint64_t)tid);
		/* Both run again, so that offcpu has pairs. */
		waits(&k, tid, tid + 1, 2, 10 * US);
	}
	assert_findings(finish(&k), "victim",
			"t19998\nt19996\nt19994\nt19992\nt19990\nt19988\nt19986");
}
