/* Replays as a third party's impl sees them, on windows too large to stay in memory. */
#define TC_SUITE "replay"
#include "cli/analyse.h"
#include "support/answers.h"
#include "support/recorder.h"

#include <tracecat/replay.h>

#define EVENTS 20000

struct windows {
	struct tc_replay *all, *odd, *middle, *empty;
};

static void settle(void *state, struct tc_analysis *analysis)
{
	*(struct windows *)state = (struct windows){
		tc_analysis_replay(analysis, &(struct tc_replay_spec){ 0, UINT64_MAX }),
		tc_analysis_replay(
			analysis,
			&(struct tc_replay_spec){ 0, UINT64_MAX, TC_REPLAY_THREAD, { { 11 } } }),
		tc_analysis_replay(analysis, &(struct tc_replay_spec){ 5000, 9000 }),
		tc_analysis_replay(analysis, &(struct tc_replay_spec){ EVENTS + 1, UINT64_MAX }),
	};
}

static int64_t number_of(const struct tc_moment *moment)
{
	return moment ? tc_field_number(tc_type_field(moment->type, "number"), moment->event, 0)
		      : 0;
}

static void check_walk(struct tc_replay *replay, int64_t first, int64_t last, int64_t stride)
{
	int64_t wrong = 0;

	for (int64_t i = first; i <= last; i += stride)
		wrong += number_of(tc_replay_next(replay)) != i;
	ck_assert_ptr_null(tc_replay_next(replay));
	ck_assert_ptr_null(tc_replay_next(replay));
	tc_replay_reset(replay);
	ck_assert_int_eq(wrong, 0);
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	const struct windows *windows = state;

	check_walk(windows->all, 1, EVENTS, 1);
	check_walk(windows->odd, 1, EVENTS - 1, 2);
	check_walk(windows->middle, 5000, 9000, 1);
	ck_assert_ptr_null(tc_replay_next(windows->empty));
	/* Each keeps its own place. */
	ck_assert_int_eq(number_of(tc_replay_next(windows->middle)), 5000);
	ck_assert_int_eq(number_of(tc_replay_next(windows->all)), 1);
	ck_assert_int_eq(number_of(tc_replay_next(windows->middle)), 5001);
	tc_replay_reset(windows->middle);
	ck_assert_int_eq(number_of(tc_replay_next(windows->middle)), 5000);
	ck_assert_str_eq(tc_replay_describe(windows->middle), "number=5000");
	return tc_fail("walked");
}

/* `hook` ends with the error "walked", which shows that its checks ran. */
static void replay_with(struct tc_recorder *recorder,
			struct tc_error *(*hook)(void *, struct tc_analysis *))
{
	const struct tc_impl impl = { TC_IMPL_HEADER,
				      .name = "walk",
				      .summary = "",
				      .takes = TC_TAKES_SAMPLES,
				      .state_bytes = sizeof(struct windows),
				      .settle = settle,
				      .report = hook };
	const char *path = tc_recorder_finish(recorder);
	TEST_RESULT(result);

	assert_fails(tc_analyse(&(struct tc_args){ 0 }, &path, 1, &(struct tc_request){ &impl }, 1,
				result),
		     "walked");
}

TEST(windows_are_walked_apart_and_again)
{
	RECORDER(rec, 0);
	const int event = tc_recorder_tracepoint(rec, "app:tick", "long number");

	for (int32_t i = 1; i <= EVENTS; i++)
		HIT(rec, event, (uint64_t)i, 10 + i % 2, i);
	replay_with(rec, report);
}

static const char *next_name(struct tc_replay *replay, const char *field)
{
	return tc_replay_field_name(replay, tc_type_field(tc_replay_next(replay)->type, field));
}

static struct tc_error *report_names(void *state, struct tc_analysis *analysis)
{
	struct tc_replay *replay = ((const struct windows *)state)->all;

	ck_assert_str_eq(next_name(replay, "state"), "open");
	ck_assert_str_eq(next_name(replay, "state"), "shut");
	ck_assert_str_eq(next_name(replay, "state"), "lit");
	ck_assert_str_eq(next_name(replay, "number"), "");
	return tc_fail("walked");
}

TEST(a_value_has_the_name_that_its_own_event_prints)
{
	RECORDER(rec, 0);
	const int door = tc_recorder_event(
		rec, &(struct tc_recorder_event){ "app:door", "int state; long number",
						  "\"state=%s\", __print_symbolic(REC->state, { 1, "
						  "\"open\" }, { 2, \"shut\" })" });
	const int lamp = tc_recorder_event(
		rec, &(struct tc_recorder_event){
			     "app:lamp", "int state",
			     "\"state=%s\", __print_symbolic(REC->state, { 1, \"lit\" })" });

	HIT(rec, door, 1, 10, 1, 7);
	HIT(rec, door, 2, 10, 2, 7);
	HIT(rec, lamp, 3, 10, 1);
	HIT(rec, door, 4, 10, 1, 7);
	replay_with(rec, report_names);
}
