/*
 * All that a recording says about itself. File format keeps it in sections before and after the
 * records; pipe format and simpleperf send it as records.
 */
#ifndef TC_PERFDATA_FORMAT_HEADER_H
#define TC_PERFDATA_FORMAT_HEADER_H

#include "perfdata/format/attr.h"

#define TC_HOTPLUG_COMM "cpuhp/"

enum tc_answer {
	TC_UNSAID,
	TC_NO,
	TC_YES,
};

struct tc_header {
	struct tc_arena arena;
	struct tc_attrs attrs;
	bool swap, is_pipe, is_stat, is_directory, from_simpleperf;
	bool unfinished; /* perf was killed before it wrote the sections */
	bool truncated;	 /* records or sections lie past the end of the file */
	uint64_t data_begin, data_end;
	uint64_t unknown_features, bad_features;
	struct tc_recording facts; /* those that features give */
	uint32_t online_cpus;
	enum tc_answer any_task, any_cpu; /* what perf's thread and CPU maps hold */
	struct tc_bytes tracing_data, pieces;
	const char *kallsyms;
	struct tc_simpleperf_files simpleperf_files;
	TC_VEC(struct tc_built_file) built_files;
	TC_VEC(int32_t) hotplug_tids; /* by CPU, the thread that takes it offline; or 0 */
	/* These tell boots apart. Each is 0 if unknown. */
	uint64_t kernel_address;
	struct tc_build_id kernel_build_id;
};

/* Reads the sections. Release the header even if this fails. */
struct tc_error *tc_header_init(struct tc_header *header, const struct tc_file *file);
void tc_header_deinit(struct tc_header *header);

/* Whether the sections after the records are gone. */
static inline bool tc_header_is_bare(const struct tc_header *header)
{
	return header->unfinished || header->truncated;
}

bool tc_feature_is_known(uint64_t feature);
bool tc_feature_is_used(uint64_t feature);
/* A damaged feature is counted, and is no error. */
void tc_header_take_feature(struct tc_header *header, uint64_t feature, struct tc_cursor body);
/* A config and a name, as perf wrote them before it had a feature for that. */
void tc_header_take_event_name(struct tc_header *header, struct tc_cursor body);
/* One entry of the build-id table, which is laid out like a record. */
void tc_header_take_build_id(struct tc_header *header, uint16_t misc, struct tc_cursor body);

/* Whether tc_header_take_record has a use for this type. */
bool tc_header_wants(uint32_t record_type);
struct tc_error *tc_header_take_record(struct tc_header *header, const struct tc_segment *segment,
				       const struct tc_record *record);

#endif
