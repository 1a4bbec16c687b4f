/* Any bytes, as a recording. */
#include "support/readout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	tc_read_out_bytes(data, size);
	return 0;
}
