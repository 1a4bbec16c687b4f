/* The files and the JIT compilers' code that a recording's samples lead to. */
#ifndef TC_RECORD_HITS_H
#define TC_RECORD_HITS_H

#include "base/map.h"
#include "perfdata/trace.h"

struct tc_hits {
	TC_VEC(const struct tc_mmap_record *) files; /* a mapping of each, perhaps several */
	struct tc_map processes;		     /* all that the recording has, by pid */
	struct tc_map chains;			     /* those that were followed already */
	const struct tc_recording *recording;
	struct tc_arena arena;
};

struct tc_hit_process {
	struct tc_hit_mapping *newest;
	const struct tc_hit_mapping *all_hit_from;
	bool ran_unfiled_code;
};

void tc_hits_init(struct tc_hits *hits);
void tc_hits_deinit(struct tc_hits *hits);
struct tc_error *tc_hits_add(struct tc_hits *hits, const struct tc_trace *trace);

#endif
