/* The input is tried as a print format, and as each kind of expression that a user can type. */
#include "support/answers.h"
#include "support/fuzz.h"
#include "support/lone_event.h"
#include "support/small_trace.h"

static void as_print_format(const char *text)
{
	TC_DEFER(tc_lone_event_deinit) struct tc_lone_event lone;
	const struct tc_op *op = NULL;

	tc_lone_event_init(&lone, text);
	TC_AUTO(tc_error) struct tc_error *err = tc_lone_event_compile(&lone, "name(small)", &op);

	if (!err)
		tc_eval(op, lone.event, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	static const char *const options[] = { "--by", "--where", "--value", "--filter",
					       "-k",   "-e",	  "--time" };
	TC_FREED char *text = memcpy(tc_alloc(size_bytes + 1, 1), bytes, size_bytes);
	TEST_RESULT(result);

	as_print_format(text);
	tc_error_destroy(TC_ANALYSE(tc_test_small_trace(), result, "delay", "-e",
				    "sched_wakeup/key=pid/", "-e", "sched_switch",
				    options[size_bytes % TC_COUNT_OF(options)], text));
	return 0;
}
