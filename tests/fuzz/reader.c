/* Any bytes, as a recording, and as what one unpacks to. */
#include "support/readout.h"
#include "support/repack.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TC_DEFER(tc_file_close) struct tc_file file = { .fd = -1 };

	tc_read_out_bytes(data, size);
	if (size && (tc_repack(&file, data, size, 1 + data[size - 1] * 97U) ||
		     !tc_reads_back(&file, data, 0, size) ||
		     !tc_reads_back(&file, data, size / 3, size / 2 + 1)))
		abort();
	return 0;
}
