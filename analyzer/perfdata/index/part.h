/* One input, read through once: a file, a pipe, or a directory with its data.N files. */
#ifndef TC_PERFDATA_INDEX_PART_H
#define TC_PERFDATA_INDEX_PART_H

#include "perfdata/index/scan.h"

struct tc_part {
	const char *path; /* as the user gave it, or of the copy out of a pack */
	char *pack;	  /* the path of that, or NULL */
	struct tc_header header;
	TC_VEC(struct tc_segment) segments;
	TC_VEC(const char *) files;
	const char *kcore_dir;
	uint64_t size_bytes, preamble_end;
	struct tc_scan scan;	    /* until its trace takes it */
	uint64_t first_ns, last_ns; /* the scan's, to keep */
	bool cut_short;		    /* records are missing at the end */
};

/* Reads the header and the records that lead up to the first sample. Errors name the path. */
struct tc_error *tc_part_create(const char *path, const struct tc_trace_options *options,
				struct tc_part **part);
void tc_part_destroy(struct tc_part *part);
TC_DEFINE_AUTO(tc_part)

/* Pass one. The stream is that of the part before, or empty, and becomes this part's. */
struct tc_error *tc_part_scan(struct tc_part *part, struct tc_stream *stream,
			      const struct tc_trace_options *options);

/* The path as messages show it. */
const char *tc_part_label(const struct tc_part *part);

#endif
