/* The inside of a pool, which pool.c and pool_stacks.c share. */
#ifndef TC_BASE_POOL_STATE_H
#define TC_BASE_POOL_STATE_H

#include "base/map.h"
#include "base/pool.h"

#define TC_NO_FRAME_NUMBER UINT32_MAX
#define TC_RECENT_NAMES 4096

struct tc_pooled_text {
	uint32_t frame_number; /* or TC_NO_FRAME_NUMBER */
	char bytes[];
};

/* A hash table with slots half the size of a map's, since there can be two million. */
struct tc_stack_set {
	struct tc_stack_slot *slots;
	size_t mask, count;
	TC_VEC(char *) bases; /* in the arena; a slot places its stack from one of them */
};

struct tc_pool {
	struct tc_map texts; /* by a hash. Unequal texts under one hash take the next. */
	struct tc_map cgroup_by_short_name;
	struct tc_stack_set stacks;
	/* By number. Other threads read stacks, so an outgrown list stays in the arena. */
	const char **_Atomic frame_names;
	size_t frame_count;
	struct tc_numbered_frames scratch;
	const char *recent_names[TC_RECENT_NAMES]; /* by address; these are surely its own texts */
	struct tc_arena arena;
};

void tc_stack_set_init(struct tc_stack_set *set);
void tc_stack_set_deinit(struct tc_stack_set *set);

#endif
