/* Any bytes, as a recording, and as what one unpacks to. */
#include "support/fuzz.h"
#include "support/readout.h"
#include "support/repack.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	TC_DEFER(tc_file_close) struct tc_file file = { .fd = -1 };
	/* Each step makes a zstd frame, so tiny ones would take seconds. */
	const size_t step_bytes = size_bytes ? 2001 + bytes[size_bytes - 1] * 97U : 0;

	tc_read_out_bytes(bytes, size_bytes);
	if (size_bytes && (tc_repack(&file, bytes, size_bytes, step_bytes) ||
			   !tc_reads_back(&file, bytes, 0, size_bytes) ||
			   !tc_reads_back(&file, bytes, size_bytes / 3, size_bytes / 2 + 1)))
		abort();
	return 0;
}
