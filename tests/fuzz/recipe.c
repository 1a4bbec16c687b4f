/* The input is a recipe file, which is then run on a small recording of the scheduler. */
#include "support/answers.h"
#include "support/small_trace.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	static const char *const commands[] = { "delay", "pair", "call-delay", "why" };
	TC_DEFER(tc_close) const int fd = memfd_create("recipe", 0);
	TC_FREED char *path = tc_format("/proc/self/fd/%d", fd);
	TEST_RESULT(result);

	if (write(fd, bytes, size_bytes) == (ssize_t)size_bytes)
		tc_error_destroy(TC_ANALYSE(tc_test_small_trace(), result,
					    commands[size_bytes % TC_COUNT_OF(commands)], "-r",
					    path));
	return 0;
}
