/*
 * Records of any size, added once and then read in either direction. All but one block of them
 * wait in a temporary file.
 */
#ifndef TC_ENGINE_SPILL_FILE_H
#define TC_ENGINE_SPILL_FILE_H

#include "perfdata/format/file.h"

struct tc_shelf_place {
	uint32_t block, offset;
};

/* All zeros is empty. */
struct tc_shelf {
	TC_VEC(unsigned char) block; /* the one being filled, and later the one last read */
	uint32_t block_index;
	TC_VEC(uint64_t) ends; /* of each block in the file */
	bool has_file;
	struct tc_file file;
};

void tc_shelf_deinit(struct tc_shelf *shelf);
/* Gives zeroed room, aligned to 8 bytes, to be filled before the next call. */
struct tc_error *tc_shelf_add(struct tc_shelf *shelf, size_t size_bytes, void **room,
			      struct tc_shelf_place *place);
/* After the last addition. */
struct tc_error *tc_shelf_seal(struct tc_shelf *shelf);
/* Moves by -1, 0 or 1 to a record that exists. It is valid until the next call. */
struct tc_error *tc_shelf_get(struct tc_shelf *shelf, struct tc_shelf_place *place, int move,
			      const void **record);

#endif
