/* Finds what perf record's arguments say about scope, stacks and output, and changes none. */
#ifndef TC_RECORD_OPTIONS_H
#define TC_RECORD_OPTIONS_H

#include "base/base.h"

/* The texts are borrowed. Release with free(list.at), or TC_FREED. */
struct tc_word_list {
	const char **at;
	size_t count, capacity;
};

bool tc_word_list_has(const struct tc_word_list *list, const char *word);

struct tc_perf_event {
	const char *name;
	const char *filter; /* or NULL */
};

/* Arguments for perf record, from the user or from a recipe. Texts are NULL where not given. */
struct tc_perf_options {
	struct tc_word_list words;   /* every option, as given */
	struct tc_word_list bare;    /* what is neither an option nor its value */
	struct tc_word_list command; /* what follows "--" */
	TC_VEC(struct tc_perf_event) events;
	const char *output, *call_graph, *pages, *frequency, *period, *delay, *control, *clock;
	const char *pids, *tids, *uid, *cgroup, *cpus;
	const char *all_cpus, *frame_pointers, *per_thread, *build_ids; /* "" if given */
	const char *compression, *rotation;
	struct tc_word_list others;   /* of `words`, those that no member above stands for */
	struct tc_word_list rateless; /* `words` without -F and -c */
	bool rate_is_bundled;	      /* as in -gF99 */
};

struct tc_error *tc_perf_options_parse(struct tc_perf_options *options, const char *const *words,
				       size_t count);
void tc_perf_options_deinit(struct tc_perf_options *options);
/* The call graph that a line asks for, or NULL. */
const char *tc_perf_call_graph(const struct tc_perf_options *options);

#endif
