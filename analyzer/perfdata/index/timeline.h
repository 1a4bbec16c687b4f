/* What a trace is made of, for the code that builds one and the code that reads it. */
#ifndef TC_PERFDATA_INDEX_TIMELINE_H
#define TC_PERFDATA_INDEX_TIMELINE_H

#include "perfdata/format/formats.h"
#include "perfdata/index/part.h"

struct tc_trace {
	TC_VEC(struct tc_part *) parts;	    /* in time order */
	struct tc_header *header;	    /* of the part that says most */
	TC_VEC(struct tc_segment) segments; /* of all parts, which own the files */
	struct tc_scan scan; /* the same; runs are by min_ns, and `deferred` by key */
	size_t most_live_runs;
	struct tc_formats formats;
	struct tc_arena arena;
	struct tc_recording recording;
	struct tc_trace_extras extras;
	struct tc_event_type *types;
	uint16_t switch_type; /* the index of "perf:switch", or 0 */
	bool from_the_start;  /* no earlier records were overwritten or are in another part */
	TC_VEC(struct tc_gap) gaps;
	TC_VEC(struct tc_built_file) built_files;
	TC_VEC(const char *) paths;
	struct tc_progress *progress;
	const char *stored_path; /* of the first input, or of its copy out of a pack */
};

/* The position must be that of a record. */
const struct tc_segment *tc_trace_segment_at(const struct tc_trace *trace, uint64_t position);

/* The steps from a list of parts to a trace, in order. */
struct tc_error *tc_trace_join_parts(struct tc_trace *trace, struct tc_notes *notes);
struct tc_error *tc_trace_load_formats(struct tc_trace *trace,
				       const struct tc_trace_options *options);
void tc_trace_make_types(struct tc_trace *trace, struct tc_notes *notes);

#endif
