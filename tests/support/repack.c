#include "support/repack.h"

struct tc_error *tc_repack(struct tc_file *file, const unsigned char *bytes, size_t size_bytes,
			   size_t step_bytes)
{
	TC_AUTO(tc_packer) struct tc_packer *packer = NULL;

	TC_TRY(tc_packer_create(&packer));
	step_bytes = TC_MIN(step_bytes, TC_PACKER_BUFFER_BYTES);
	for (size_t done = 0, held = 0; done < size_bytes; done += step_bytes) {
		const size_t taken = TC_MIN(step_bytes, size_bytes - done);
		/* Where there is room, each step also leaves the start of the next. */
		const size_t end = TC_MIN(TC_MIN(taken + taken / 2, TC_PACKER_BUFFER_BYTES),
					  size_bytes - done);

		memcpy(tc_packer_buffer(packer) + held, bytes + done + held, end - held);
		held = end - taken;
		TC_TRY(tc_packer_take(packer, taken, held, done));
	}
	return tc_packer_finish(packer, file);
}

bool tc_reads_back(const struct tc_file *file, const unsigned char *bytes, size_t offset,
		   size_t size_bytes)
{
	TC_FREED unsigned char *copy = tc_resize(NULL, size_bytes, 1);
	TC_AUTO(tc_error) struct tc_error *err = tc_file_read(file, offset, copy, size_bytes);

	return !err && memcmp(copy, bytes + offset, size_bytes) == 0;
}
