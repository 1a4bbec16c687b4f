#define TC_SUITE "expressions"
#include "support/lone_event.h"
#include "support/suite.h"

#include <inttypes.h>

static union tc_value evaluate(struct tc_lone_event *lone, const char *text)
{
	const struct tc_op *op = NULL;

	assert_ok(tc_lone_event_compile(lone, text, &op));
	return tc_eval(op, lone->event, NULL);
}

static const struct {
	const char *text;
	int64_t value;
} numbers[] = {
	{ "1 + 2 * 3 - 8 / 4 % 3", 5 },
	{ "1 << 4 | 3 & ~1 ^ 1", 19 },
	{ "small ? 010 : 0x10", 8 },
	{ "!small || s32 < 0 && !!u32", 1 },
	{ "1.5ms + 2us + 1KiB", 1503024 },
	{ "time > 2.4ms && time <= 0.0025s", 1 },
	{ "s32", -5 },
	{ "s32 >> 1", -3 },
	{ "u32", 4294967295 },
	{ "u32 == -1", 1 },
	{ "u32 > s32", 1 },
	{ "u64 > 0", 1 },
	{ "u64 > small", 1 },
	{ "u64 < 0", 1 },
	{ "u64 >> 63", 1 },
	{ "small - 3 < -1", 1 },
	{ "fd", -1 },
	{ "small / 0 + small % 0 + (small << 64)", 0 },
	{ "int(1 << 63) / (s32 + 4)", INT64_MIN },
	{ "args[1] + args[small + 1] + args[small + 9]", 50 },
	{ "name == 'bash' && name != \"bas\"", 1 },
	{ "path ~ '/etc/*name' && !(name ~ 'a*')", 1 },
	{ "args == '10 20 30'", 1 },
	{ "first(absent, tid, _cpu + 1)", 4 },
	{ "log2(4095) + log2(0)", 11 },
	{ "device(8 << 20 | 17) == '8:17'", 1 },
};

TEST_LOOP(values, TC_COUNT_OF(numbers))
{
	TC_DEFER(tc_lone_event_deinit) struct tc_lone_event lone;

	tc_lone_event_init(&lone, NULL);
	ck_assert_msg(evaluate(&lone, numbers[_i].text).i == numbers[_i].value, "%s",
		      numbers[_i].text);
}

TEST(a_comparison_with_a_constant_is_right_at_every_edge)
{
	static const char *const signs[] = { "==", "!=", "<", "<=", ">", ">=" };
	static const size_t mirrored[] = { 0, 1, 4, 5, 2, 3 };
	static const int64_t constants[] = { INT64_MIN + 1, -6, -5, -4, 0, INT64_MAX };
	TC_DEFER(tc_lone_event_deinit) struct tc_lone_event lone;

	tc_lone_event_init(&lone, NULL);
	for (size_t c = 0; c < TC_COUNT_OF(constants); c++) {
		const int64_t n = constants[c];
		const bool wanted[] = { -5 == n, -5 != n, (-5 < n), -5 <= n, (-5 > n), -5 >= n };

		for (size_t s = 0; s < TC_COUNT_OF(signs); s++) {
			TC_FREED char *text = tc_format("s32 %s %" PRId64, signs[s], n);
			TC_FREED char *mirror = tc_format("%" PRId64 " %s s32", n, signs[s]);

			ck_assert_msg(evaluate(&lone, text).i == wanted[s], "%s", text);
			ck_assert_msg(evaluate(&lone, mirror).i == wanted[mirrored[s]], "%s",
				      mirror);
		}
	}
	ck_assert_int_eq(evaluate(&lone, "s32 > 9223372036854775807").i, 0);
	ck_assert_int_eq(evaluate(&lone, "small > 0xffffffffffffffff").i, 0);
}

static const struct {
	const char *text, *words;
} mistakes[] = {
	{ "s32 = 1", "write ==" },
	{ "(s32", "')' is missing" },
	{ "name == 'bash", "not closed" },
	{ "name == 1", "cannot be compared" },
	{ "name < 'a'", "texts take only" },
	{ "1.5", "not a whole number" },
	{ "5 ms", "expected an operator" },
	{ "99999999999999999999", "does not fit" },
	{ "args[3]", "only 3 elements" },
	{ "s32[0]", "not an array" },
	{ "lgo2(s32)", "did you mean 'log2'" },
	{ "small ? name : 1", "one side" },
	{ "s32 + absent", "missing absent" },
};

TEST_LOOP(mistakes_are_named, TC_COUNT_OF(mistakes))
{
	TC_DEFER(tc_lone_event_deinit) struct tc_lone_event lone;
	const struct tc_op *op = NULL;

	tc_lone_event_init(&lone, NULL);
	assert_fails(tc_lone_event_compile(&lone, mistakes[_i].text, &op), mistakes[_i].words);
}

TEST_LOOP(depth_is_limited, 4)
{
	const char *piece = (const char *[]){ "(", "!", "1+", "hex(" }[_i];
	TC_DEFER(tc_lone_event_deinit) struct tc_lone_event lone;
	TC_FREED char *text = tc_alloc(100001, strlen(piece));
	const struct tc_op *op = NULL;

	for (char *end = text; end < text + 100000 * strlen(piece);)
		end = stpcpy(end, piece);
	tc_lone_event_init(&lone, NULL);
	assert_fails(tc_lone_event_compile(&lone, text, &op), "nested more than");
}

static const struct {
	const char *format, *label;
} labels[] = {
	{ "\"n=%d v=%s\", REC->s32, __print_symbolic(REC->small, { 0, \"HI\" }, { UNRESOLVED, "
	  "\"X\" }, "
	  "{ (1U << 0), \"TIMER\" })",
	  "TIMER" },
	{ "\"%*d%% %s%s\", 3, REC->s32, REC->small & 6 ? __print_flags(REC->small & 6, \"|\", { 2, "
	  "\"D\" }) "
	  ": \"R\", REC->small & 1 ? \"+\" : \"\"",
	  "R+" },
	{ "\"%s\", __print_flags(REC->small | 12, \"|\", {( unsigned long)((( gfp_t)1u) | 4), "
	  "\"BOTH\"}, "
	  "{ 1, \"ONE\" })",
	  "BOTH|0x8" },
	{ "\"%s\", (REC->s32 == 1) ? __print_symbolic(REC->small, { 1, \"VMX\" }) : "
	  "__print_symbolic(REC->small, { 1, \"svm\" })",
	  "svm" },
	{ "\"%s\", __print_symbolic(REC->small, { 7, \"SEVEN\" })", "0x1" },
};

TEST_LOOP(names_come_from_the_print_format, TC_COUNT_OF(labels))
{
	TC_DEFER(tc_lone_event_deinit) struct tc_lone_event lone;
	const struct tc_op *op = NULL;

	tc_lone_event_init(&lone, labels[_i].format);
	ck_assert_str_eq(evaluate(&lone, "name(small)").text, labels[_i].label);
	assert_fails(tc_lone_event_compile(&lone, "name(s32)", &op), "missing name(s32)");
}
