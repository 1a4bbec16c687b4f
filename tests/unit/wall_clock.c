#define TC_SUITE "wall_clock"
#include "base/number.h"
#include "base/pool.h"
#include "support/answers.h"
#include "support/recorder.h"

#include <tracecat/event.h>

/* Second 10 of the recording is the first of 2024, in UTC. */
#define OFFSET_NS ((1704067200 - 10) * TC_NS_PER_SECOND)

/* A sample in the middle of each of the seconds 7 to 12. */
static const char *new_year(struct tc_recorder *recorder)
{
	const int event = tc_recorder_tracepoint(recorder, "a:b", "int second");

	for (int second = 7; second <= 12; second++)
		HIT(recorder, event, second * TC_NS_PER_SECOND + TC_NS_PER_SECOND / 2, 7, second);
	return tc_recorder_finish(recorder);
}

TEST(times_of_day_select_as_seconds_do)
{
	static const char *const cases[][2] = {
		{ "9,11", "10, 9" },
		{ "23:59:59,00:00:01", "10, 9" },
		{ "2023-12-31T23:59:59.500000000Z,2024-01-01T00:00:00.499999999Z", "9" },
		{ "2024-01-01 00:00:01,501", "12" },
		{ "2024-01-01 00:00:00,400,2024-01-01 00:00:00,600", "10" },
		{ "2024-01-01 00:00:01 UTC,00:00:02", "11" },
		{ "2024-01-01T05:30:01+05:30,05:30:02", "11" },
		{ "18:59:58,18:59:59-05", "8" },
		{ "31/Dec/2023:15:59:57 -0800,15:59:58", "7" },
		{ "2024/01/01 00:00:02", "12" },
		{ "01 Jan 2024 00:00:01.6", "12" },
		{ "Mon, 01 Jan 2024 00:00:02 GMT", "12" },
		{ "Dec 31 23:59:59,Jan  1 00:00:00", "9" },
		{ ",23:59:58 00:00:02,", "12, 7" },
		{ "23:59,00:00", "7, 8, 9" },
	};
	RECORDER(recorder, .wall_offset_ns = OFFSET_NS);
	const char *path = new_year(recorder);

	for (size_t i = 0; i < TC_COUNT_OF(cases); i++) {
		TEST_RESULT(result);

		assert_ok(
			TC_ANALYSE(path, result, "flame", "--by", "second", "--time", cases[i][0]));
		ck_assert_str_eq(tc_test_rows(result, "second", TC_ROWS_SORTED), cases[i][1]);
	}
	assert_noted(path, "flame --time 01:00:00,01:00:05",
		     "from 2023-12-31 23:59:57.500 to 2024-01-01 00:00:02.500 UTC");
	assert_refused(path, "flame --time 00:00:02,00:00:01", "is not START,STOP");
	assert_refused(path, "flame --time 25:00:00", "is not START,STOP");
	assert_refused(path, "flame --time 00:00:01CET", "is not START,STOP");
}

TEST(times_of_day_need_clock_data)
{
	RECORDER(recorder, 0);

	assert_refused(new_year(recorder), "flame --time 00:00:01", "record with -k");
}

TEST(a_moment_has_its_time_of_day_where_that_is_known)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	struct tc_recording recording = { .wall_offset_ns = OFFSET_NS };

	ck_assert_str_eq(tc_pool_moment(pool, &recording, 9915533000), "9.915533");
	recording.has_wall_clock = true;
	ck_assert_str_eq(tc_pool_moment(pool, &recording, 9915533000),
			 "9.915533 (23:59:59.915 UTC)");
}
