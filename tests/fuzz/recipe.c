/* The input is a recipe file, which is then run on a small recording of the scheduler. */
#include "support/answers.h"
#include "support/fuzz.h"
#include "support/small_trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	static const char *const commands[] = { "delay", "pair", "call-delay", "why" };
	MEMORY_FILE(file, bytes, size_bytes);
	TEST_RESULT(result);

	tc_error_destroy(TC_ANALYSE(tc_test_small_trace(), result,
				    commands[size_bytes % TC_COUNT_OF(commands)], "-r", file.path));
	return 0;
}
