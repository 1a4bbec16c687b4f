/* Records of any size, added once and then read. What does not fit a buffer waits in a file. */
#ifndef TC_ENGINE_SPILL_FILE_H
#define TC_ENGINE_SPILL_FILE_H

#include "perfdata/format/file.h"

/* All zeros is empty. */
struct tc_spill {
	TC_VEC(unsigned char) buffer; /* the records last added, and later the bytes last read */
	uint64_t buffer_offset;
	uint64_t size_bytes; /* so also the offset of the next record to be added */
	bool has_file;
	struct tc_file file;
};

void tc_spill_deinit(struct tc_spill *spill);
/* Gives zeroed room, aligned to 8 bytes, to be filled before the next call. */
struct tc_error *tc_spill_add(struct tc_spill *spill, size_t size_bytes, void **room);
/* After the last addition. */
struct tc_error *tc_spill_finish(struct tc_spill *spill);
/* Gives the record at the offset, valid until the next call, and moves the offset past it. */
struct tc_error *tc_spill_read(struct tc_spill *spill, uint64_t *offset, const void **record);

#endif
