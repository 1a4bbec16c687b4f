#define TC_SUITE "addresses"
#include "support/answers.h"
#include "support/recorder.h"

/* Values are as a little-endian machine and as a big-endian one hold them. */
static const struct {
	const char *fields, *print_format, *by;
	int64_t values[2][16];
	const char *wanted;
} cases[] = {
	{ "u8 a[4]", "\"%pI4\", REC->a", "x=a", { { 10, 0, 0, 7 }, { 10, 0, 0, 7 } }, "10.0.0.7" },
	{ "u8 a[4]", "\"%p\", REC->a", "x=a", { { 10, 0, 0, 7 }, { 10, 0, 0, 7 } }, "10 0 0 7" },
	{ "u32 a",
	  "\"%pI4\", &REC->a",
	  "x=name(a)",
	  { { 0x0700000a }, { 0x0a000007 } },
	  "10.0.0.7" },
	{ "u32 a[4]",
	  "\"%pI6c\", REC->a",
	  "x=a",
	  { { 0x80fe, 0, 0, 0x01000000 }, { 0xfe800000, 0, 0, 1 } },
	  "fe80::1" },
	{ "u8 a[8]",
	  "\"%pISpc\", (struct sockaddr *)__get_dynamic_array(a)",
	  "x=a",
	  { { 2, 0, 1, 187, 10, 0, 0, 7 }, { 0, 2, 1, 187, 10, 0, 0, 7 } },
	  "10.0.0.7:443" },
	{ "u8 a[2]", "\"%pISpc\", REC->a", "x=a", { { 1, 0 }, { 0, 1 } }, "family 1" },
};

TEST_LOOP(the_print_format_says_what_is_an_address, 2 * TC_COUNT_OF(cases))
{
	const int at = _i / 2;
	RECORDER(rec, .big_endian = _i % 2);
	struct tc_recorder_sample sample = { .time_ns = 100, .tid = 1 };
	TC_FREED char *command = tc_format("delay -e net:begin -e net:end --by %s", cases[at].by);

	tc_recorder_event(rec, &(struct tc_recorder_event){ "net:begin", cases[at].fields,
							    cases[at].print_format });
	tc_recorder_tracepoint(rec, "net:end", "int b");
	memcpy(sample.values, cases[at].values[_i % 2], sizeof sample.values);
	tc_recorder_sample(rec, &sample);
	HIT(rec, 1, 110, 1, 0);
	assert_answer(tc_recorder_finish(rec), command, "x", cases[at].wanted);
}
