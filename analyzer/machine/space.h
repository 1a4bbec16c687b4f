/* Address spaces: what is mapped where. A child shares its parent's until either changes it. */
#ifndef TC_MACHINE_SPACE_H
#define TC_MACHINE_SPACE_H

#include "base/base.h"

struct tc_binary;

struct tc_mapping {
	uint64_t start, end;
	uint64_t file_offset; /* of `start` */
	struct tc_binary *binary;
	bool executable;
};

/* NULL is an empty space. */
struct tc_space {
	/* Equal versions have equal mappings; the first, equal executable ones. Never 0. */
	uint64_t code_version, version;
	uint32_t users;
	bool is_32_bit; /* on a 64-bit kernel */
	/* The code of the image before, where a task still is until its execve returns. */
	struct tc_space *before_exec;
	TC_VEC(struct tc_mapping)
	mappings; /* apart, and highest first, as the kernel allots them */
};

struct tc_space *tc_space_share(struct tc_space *space);
/* Gives up one share, and leaves NULL. */
void tc_space_leave(struct tc_space **space);

/* Replaces the space with an empty one. `version` must never have been used before. */
void tc_space_exec(struct tc_space **space, uint64_t version);
/* Replaces what the mapping overlaps. The same holds for `version`. */
void tc_space_map(struct tc_space **space, const struct tc_mapping *mapping, uint64_t version);
/* Valid until the space changes. NULL if nothing is mapped there. */
const struct tc_mapping *tc_space_find(const struct tc_space *space, uint64_t address);
/* The executable mapping of the program that could have a variable at the address, or NULL. */
const struct tc_mapping *tc_space_code_below(const struct tc_space *space, uint64_t address);

#endif
