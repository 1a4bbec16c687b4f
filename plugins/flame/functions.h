/* A profile by function: each one's own and total cost, its callers and callees, and libraries. */
#ifndef TC_FLAME_FUNCTIONS_H
#define TC_FLAME_FUNCTIONS_H

#include <tracecat/tracecat.h>

/* What each of flame's rows holds. */
struct tc_flame_cost {
	uint64_t samples, weight;
};

/* What only some of them need. */
struct tc_flame_extra {
	struct tc_flame_cost in_idle_task;
	const struct tc_stack *shown; /* NULL for the row's own; set with the functions */
};

struct tc_flame_extras {
	struct tc_map by_index;
	struct tc_arena arena;
};

static inline struct tc_flame_extra *tc_flame_give_extra(struct tc_flame_extras *extras,
							 const struct tc_row *row)
{
	return tc_map_ensure(&extras->by_index, &(uint64_t){ row->index }, &extras->arena,
			     sizeof(struct tc_flame_extra));
}

static inline struct tc_flame_extra tc_flame_extra_of(const struct tc_flame_extras *extras,
						      const struct tc_row *row)
{
	const struct tc_flame_extra *extra =
		tc_map_get(&extras->by_index, &(uint64_t){ row->index });

	return extra ? *extra : (struct tc_flame_extra){ 0 };
}

struct tc_flame_profile {
	size_t stack_column; /* among the groups */
	enum tc_kind unit;   /* of the weights */
	const char *event;
	const char *focus; /* the name or glob whose callers and callees are wanted, or NULL */
	struct tc_flame_extras *extras;
};

/* Adds the tables "callers" and "callees" if there is a focus, then "functions" and "libraries". */
struct tc_error *tc_flame_report_functions(struct tc_analysis *analysis,
					   const struct tc_flame_profile *profile);

#endif
