/* Sending bytes through a packed spool, for the unit tests and the fuzzer. */
#ifndef TC_TESTS_REPACK_H
#define TC_TESTS_REPACK_H

#include "perfdata/format/packer.h"

/* The file, which must be closed, gets the bytes. They are appended `step_bytes` at a time. */
struct tc_error *tc_repack(struct tc_file *file, const unsigned char *bytes, size_t size_bytes,
			   size_t step_bytes);
/* Whether that stretch of the file reads as the same stretch of the bytes. */
bool tc_reads_back(const struct tc_file *file, const unsigned char *bytes, size_t offset,
		   size_t size_bytes);

#endif
