/* What the libFuzzer targets share. */
#ifndef TC_TESTS_FUZZ_H
#define TC_TESTS_FUZZ_H

#include "base/base.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

struct tc_memory_file {
	int fd;
	char path[32];
};

static inline struct tc_memory_file tc_memory_file_of(const void *bytes, size_t size_bytes)
{
	struct tc_memory_file file = { memfd_create("input", MFD_CLOEXEC) };

	if (pwrite(file.fd, bytes, size_bytes, 0) != (ssize_t)size_bytes)
		abort();
	snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
	return file;
}

static inline void tc_memory_file_close(struct tc_memory_file *file)
{
	close(file->fd);
}

#define MEMORY_FILE(name, bytes, size_bytes)                                                       \
	TC_DEFER(tc_memory_file_close)                                                             \
	struct tc_memory_file name = tc_memory_file_of(bytes, size_bytes)

#endif
