/* Address spaces: what is mapped where. A child shares what it has not changed. */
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
	bool is_32_bit;	      /* on a 64-bit kernel */
	bool shows_only_code; /* to tc_space_find */
	/* The code of the image before, where a task still is until its execve returns. */
	struct tc_space *before_exec;
	struct tc_space_node *mappings; /* none overlap */
	uint64_t random;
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
/* The highest mapping that starts at or below the address, and the one below a mapping; or NULL. */
const struct tc_mapping *tc_space_at_or_below(const struct tc_space *space, uint64_t address);
const struct tc_mapping *tc_space_before(const struct tc_space *space,
					 const struct tc_mapping *mapping);
/* The executable mapping of the program that could have a variable at the address, or NULL. */
const struct tc_mapping *tc_space_code_below(const struct tc_space *space, uint64_t address);

#endif
