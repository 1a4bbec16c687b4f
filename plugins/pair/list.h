/* pair --list: each start that is left, with its time, task and key. */
#ifndef TC_PAIR_LIST_H
#define TC_PAIR_LIST_H

#include <tracecat/tracecat.h>

#define TC_LIST_MOST_VALUES 8

struct tc_leftover {
	const struct tc_row *row;
	uint64_t start_ns;
	int64_t age_ns, bytes;
	bool at_exit, uncertain;
	union tc_value values[];
};

struct tc_list {
	struct tc_analysis *analysis;
	struct tc_want wants[TC_LIST_MOST_VALUES];
	const char *names[TC_LIST_MOST_VALUES];
	size_t value_count;
	TC_VEC(struct tc_leftover *) leftovers;
	struct tc_arena arena;
};

/* In `begin`. */
struct tc_error *tc_list_init(struct tc_list *list, struct tc_analysis *analysis);
/* Accepts all zeros. */
void tc_list_deinit(struct tc_list *list);
void tc_list_add(struct tc_list *list, const struct tc_pair *start, int64_t age_ns, int64_t bytes,
		 bool at_exit, bool uncertain);
/* Adds the table NAME-list. `doubted` says whether a row's leftovers are all uncertain. */
void tc_list_report(const struct tc_list *list, bool (*doubted)(const struct tc_row *row));

#endif
