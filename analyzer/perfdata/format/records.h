/* What a recording holds beside its samples, once decoded. */
#ifndef TC_PERFDATA_FORMAT_RECORDS_H
#define TC_PERFDATA_FORMAT_RECORDS_H

#include <tracecat/event.h>

#define TC_BUILD_ID_BYTES 20

struct tc_build_id {
	uint8_t size_bytes; /* 0 if there is none */
	uint8_t bytes[TC_BUILD_ID_BYTES];
};

/* A longer id is cut, as perf cuts it. */
static inline struct tc_build_id tc_build_id_of(const void *bytes, size_t size_bytes)
{
	struct tc_build_id id = { TC_MIN(size_bytes, TC_BUILD_ID_BYTES) };

	memcpy(id.bytes, bytes, id.size_bytes);
	return id;
}

struct tc_built_file {
	const char *path;
	struct tc_build_id build_id;
	bool in_kernel;
};

struct tc_saved_comm {
	int32_t tid; /* as in payloads */
	const char *comm;
};

struct tc_cgroup {
	uint64_t id;
	char *path;
};

/* From the first to the last of a task's samples that show it in one cgroup. */
struct tc_cgroup_stay {
	int32_t tid; /* as in events */
	bool from_payload;
	uint64_t id;
	uint64_t first_ns, last_ns;
	const char *path; /* ":ID" if no record names it */
};

/* The section in which simpleperf keeps the symbols that its samples hit. */
struct tc_simpleperf_files {
	const unsigned char *bytes; /* or NULL */
	size_t size_bytes;
	bool is_protobuf;
};

/* What the file says beside its events. Lives as long as the trace. */
struct tc_trace_extras {
	const char *container; /* in words: "pipe format, compressed with zstd" */
	uint64_t size_bytes;
	uint64_t unknown_records, unknown_features, throttles;
	bool may_have_paused; /* through --control, at times that nothing lists */
	const struct tc_built_file *built_files;
	size_t built_file_count;
	const struct tc_saved_comm *saved_comms; /* ftrace's cache, which may be stale */
	size_t saved_comm_count;
	const char *kallsyms;	  /* the text that old recordings embed, or NULL */
	const char *kcore_dir;	  /* of a --kcore recording, or NULL */
	const char *const *paths; /* every file that was read, so that no output replaces one */
	size_t path_count;
	struct tc_simpleperf_files simpleperf_files;
	const struct tc_cgroup *cgroups;
	size_t cgroup_count;
	const struct tc_cgroup_stay *cgroup_stays; /* by tid and then time, and apart */
	size_t cgroup_stay_count;
};

/*
 * Records that are not samples come as events too, with one of these as type_index and the struct
 * named as payload. Their ids are as perf's pid namespace saw them. Guests' records are left out.
 * One without a time takes that of the record before it, or the start of its part.
 */
enum tc_record_type {
	TC_RECORD_FIRST = 0xfff0,
	TC_RECORD_COMM = TC_RECORD_FIRST, /* struct tc_comm_record */
	TC_RECORD_FORK,			  /* struct tc_task_record */
	TC_RECORD_EXIT,			  /* struct tc_task_record */
	TC_RECORD_MMAP,			  /* struct tc_mmap_record */
	TC_RECORD_KSYMBOL,		  /* struct tc_ksymbol_record */
};

struct tc_comm_record {
	int32_t pid, tid;
	bool exec;
	char comm[];
};

struct tc_task_record {
	int32_t pid, tid, parent_pid, parent_tid;
	bool synthesized; /* perf describing a task that was there already */
};

struct tc_mmap_record {
	int32_t pid, tid;
	uint64_t start, size_bytes, file_offset;
	uint64_t inode, inode_generation; /* 0 if unknown */
	uint32_t major, minor;
	struct tc_build_id build_id;
	bool in_kernel, executable;
	char path[];
};

struct tc_ksymbol_record {
	uint64_t start;
	uint32_t size_bytes;
	bool removed;
	char name[];
};

#endif
