/*
 * Recordings as timelines of events. Every quirk of the file ends behind this header.
 *
 * Opening is pass one: it finds the sorted runs, the counts and the losses. A reader is pass two:
 * it merges the runs on a second thread and hands over batches of events, in time order with ties
 * in the order written. The caller's thread helps to read and decode while it waits for a batch.
 */
#ifndef TC_PERFDATA_TRACE_H
#define TC_PERFDATA_TRACE_H

#include "base/notes.h"
#include "base/progress.h"

#include <tracecat/event.h>

/* One timeline: a recording, or the parts of one. */
struct tc_trace;

struct tc_trace_options {
	const char *formats_from;     /* or NULL */
	struct tc_notes *notes;	      /* written on the caller's thread only */
	struct tc_progress *progress; /* or NULL */
	/* Or -1. When it becomes readable, a live pipe is taken as ended (Ctrl-C). */
	int stop_fd;
};

struct tc_traces {
	TC_VEC(struct tc_trace *) list;
};

/* A path is a file, a directory or "-". Parts of one recording become one timeline. */
struct tc_error *tc_traces_open(struct tc_traces *traces, const char *const *paths, size_t count,
				const struct tc_trace_options *options);
void tc_traces_deinit(struct tc_traces *traces);

static inline bool tc_type_is_wakeup(const struct tc_event_type *type)
{
	return strncmp(type->name, "sched:sched_wak", strlen("sched:sched_wak")) == 0;
}

/* As a clause: "records were lost". */
const char *tc_gap_reason(enum tc_gap_cause cause);

/* Lives as long as the trace. */
const struct tc_recording *tc_trace_recording(const struct tc_trace *trace);

/*
 * The path, from malloc, of what is kept beside a recording under this suffix; or NULL if nothing
 * is. The parts that --switch-output names NAME.TIMESTAMP share what is kept beside NAME.
 */
char *tc_kept_path(const char *recording, const char *suffix);

#define TC_BUILD_ID_BYTES 20

struct tc_build_id {
	uint8_t size_bytes; /* 0 if there is none */
	uint8_t bytes[TC_BUILD_ID_BYTES];
};

struct tc_built_file {
	const char *path;
	struct tc_build_id build_id;
	bool in_kernel;
};

struct tc_saved_comm {
	int32_t tid; /* as in payloads */
	const char *comm;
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
	const struct tc_built_file *built_files;
	size_t built_file_count;
	const struct tc_saved_comm *saved_comms; /* ftrace's cache, which may be stale */
	size_t saved_comm_count;
	const char *kallsyms;	  /* the text that old recordings embed, or NULL */
	const char *kcore_dir;	  /* of a --kcore recording, or NULL */
	const char *const *paths; /* every file that was read, so that no output replaces one */
	size_t path_count;
	struct tc_simpleperf_files simpleperf_files;
};

const struct tc_trace_extras *tc_trace_extras(const struct tc_trace *trace);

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

enum tc_delivery {
	TC_DELIVER_NONE,
	TC_DELIVER_EVENT,
	TC_DELIVER_DETAIL, /* with its tc_detail */
};

struct tc_window {
	uint64_t begin_ns, end_ns; /* both included */
};

/* Must outlive the reader. */
struct tc_read_plan {
	const uint8_t *delivery; /* an enum tc_delivery for each of the recording's types */
	/* If any, in order and apart: only samples inside them. Other records still all come. */
	const struct tc_window *windows;
	size_t window_count;
};

struct tc_batch {
	const struct tc_event *const *events;
	size_t count;
};

struct tc_reader;

/* A trace can be read any number of times. */
struct tc_error *tc_reader_create(const struct tc_trace *trace, const struct tc_read_plan *plan,
				  struct tc_reader **reader);
/* May be called before the end. */
void tc_reader_destroy(struct tc_reader *reader);
TC_DEFINE_AUTO(tc_reader)

/* The batch is valid until the next call, and is empty only at the end. */
struct tc_error *tc_reader_next(struct tc_reader *reader, struct tc_batch *batch);

/* A look at the trace before it is analysed. It goes on for as long as `visit` returns true. */
struct tc_error *tc_trace_visit(const struct tc_trace *trace, const struct tc_read_plan *plan,
				bool (*visit)(void *context, const struct tc_event *event),
				void *context);
/* The same for all the samples that were written, without their details. */
struct tc_error *tc_trace_visit_all(const struct tc_trace *trace,
				    bool (*visit)(void *context, const struct tc_event *event),
				    void *context);

#endif
