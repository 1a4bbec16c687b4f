/*
 * Writes perf.data by hand, for tests and benchmarks. Declare the events, write records in any
 * order, and finish. It streams, needs no test library, and aborts on misuse.
 *
 *	RECORDER(recorder, .cpu_count = 2);
 *	const int exec = tc_recorder_tracepoint(recorder, "app:exec", "char comm[16]; int pid");
 *
 *	TC_WRITE(recorder, exec, .time_ns = 100, .tid = 7, .texts = { "sh" }, .values = { 9 });
 *	const char *path = tc_recorder_finish(recorder);
 */
#ifndef TC_TESTS_RECORDER_H
#define TC_TESTS_RECORDER_H

#include "base/base.h"

#include <linux/perf_event.h>

/* All zeros is `perf record -a` in file format, on an x86_64 machine with 4 CPUs. */
struct tc_recorder_options {
	const char *path; /* NULL for a temporary file, which tc_recorder_destroy removes */
	bool pipe, big_endian;
	bool compressed; /* -z */
	bool killed;	 /* the header is left unfinished */
	bool overwrite;	 /* write each CPU's records newest first yourself */
	bool per_task;	 /* not -a */
	bool old;	 /* as before perf wrote down whom it followed */
	bool workload;	 /* the events begin at an exec */
	bool no_inherit;
	uint32_t cpu_count;
	const char *arch, *host;
	const char *command_line; /* words between single spaces */
	uint64_t first_id;	  /* of the kernel's events; differs between recordings of a boot */
	uint64_t kernel_address;  /* if not 0, the kernel's mapping is written */
	uint64_t wall_offset_ns;  /* if not 0, clock data is written */
};

struct tc_recorder_event {
	const char *name; /* "system:name" for a tracepoint, else a counter such as "cpu-clock" */
	/*
	 * C declarations between semicolons: "u64 a; char b[16]; __data_loc char[] c; long d[6]".
	 * The common fields come first by themselves.
	 */
	const char *fields;
	const char *print_format; /* the text after "print fmt: " */
	/*
	 * PERF_SAMPLE_* bits. The usual ones are IDENTIFIER, IP, TID, TIME, CPU, PERIOD and a
	 * tracepoint's RAW. ADDR, CALLCHAIN, WEIGHT, WEIGHT_STRUCT and DATA_SRC can be added. Any
	 * other needs the sample's `before_chain` or `after_payload`.
	 */
	uint64_t with, without;
	uint64_t period, frequency_hz; /* both 0 for every hit */
	bool member;		       /* of a group whose leader alone writes samples */
	uint64_t read_format, branch_sample_type, user_regs_mask;
};

struct tc_recorder_words {
	const uint64_t *at;
	size_t count;
};

#define TC_WORDS(...)                                                                              \
	{                                                                                          \
		(const uint64_t[]){ __VA_ARGS__ },                                                 \
			sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t)                     \
	}

struct tc_recorder_sample {
	int event;
	uint64_t time_ns; /* not 0, which means no time */
	int32_t cpu, tid;
	int32_t pid;	      /* 0 for the same as tid */
	int32_t common_pid;   /* the same; it differs in a pid namespace */
	int64_t values[16];   /* of the numbers, in order; an array takes one for each element */
	const char *texts[4]; /* of the strings, in their order */
	uint64_t ip, addr, weight, data_source;
	uint64_t period; /* 0 for the event's own */
	bool in_user;
	uint8_t common_flags;
	struct tc_recorder_words chain; /* .chain = TC_WORDS(PERF_CONTEXT_USER, 0x1000, 0x2000) */
	struct tc_recorder_words before_chain, after_payload;
};

/* When and where a record that is not a sample was written. Time 0 is as from perf itself. */
struct tc_recorder_at {
	uint64_t time_ns;
	int32_t cpu, pid, tid;
};

#define TC_AT(time_ns, cpu, pid, tid) ((struct tc_recorder_at){ time_ns, cpu, pid, tid })

struct tc_recorder_mapping {
	const char *path;
	uint64_t start, size_bytes, file_offset, inode;
	uint32_t major, minor;
	const uint8_t *build_id; /* 20 bytes, or NULL */
	bool in_kernel;
};

/* The options may be NULL. Their texts, and those of events, must outlive the recorder. */
struct tc_recorder *tc_recorder_create(const struct tc_recorder_options *options);
/* Returns the file's path, which lasts as long as the recorder. */
const char *tc_recorder_finish(struct tc_recorder *recorder);
void tc_recorder_destroy(struct tc_recorder *recorder);
TC_DEFINE_AUTO(tc_recorder)
#define RECORDER(name, ...)                                                                        \
	TC_AUTO(tc_recorder)                                                                       \
	struct tc_recorder *name = tc_recorder_create(&(struct tc_recorder_options){ __VA_ARGS__ })

/* Before the first record. They return the event's number, which is also its type's index. */
int tc_recorder_event(struct tc_recorder *recorder, const struct tc_recorder_event *asked);
int tc_recorder_tracepoint(struct tc_recorder *recorder, const char *name, const char *fields);
/* `events` has a name and then its fields for each tracepoint, and ends with NULL. */
void tc_recorder_tracepoints(struct tc_recorder *recorder, const char *const *events);
/* The id in the event's records on that CPU. */
uint64_t tc_recorder_id(const struct tc_recorder *recorder, int event, int32_t cpu);

void tc_recorder_sample(struct tc_recorder *recorder, const struct tc_recorder_sample *sample);
#define TC_WRITE(recorder, number, ...)                                                            \
	tc_recorder_sample(recorder, &(struct tc_recorder_sample){ .event = number, __VA_ARGS__ })
/* A sample with the numbers of its payload. HIT is on CPU 0. */
#define HIT_ON(recorder, event, time, on_cpu, task, ...)                                           \
	TC_WRITE(recorder, event, .time_ns = (time), .cpu = (on_cpu), .tid = (task),               \
		 .values = { __VA_ARGS__ })
#define HIT(recorder, event, time, task, ...) HIT_ON(recorder, event, time, 0, task, __VA_ARGS__)

/* These are about the task in `at`. */
void tc_recorder_comm(struct tc_recorder *recorder, struct tc_recorder_at at, const char *comm,
		      bool exec);
void tc_recorder_fork(struct tc_recorder *recorder, struct tc_recorder_at at, int32_t parent_pid,
		      int32_t parent_tid);
void tc_recorder_exit(struct tc_recorder *recorder, struct tc_recorder_at at);
void tc_recorder_mmap(struct tc_recorder *recorder, struct tc_recorder_at at,
		      const struct tc_recorder_mapping *mapping);

/* The gap runs from the record written before it on that CPU. */
void tc_recorder_lost(struct tc_recorder *recorder, uint64_t time_ns, int32_t cpu, uint64_t count);
void tc_recorder_round(struct tc_recorder *recorder);
/* Any other record. A kernel type gets its trailer. */
void tc_recorder_record(struct tc_recorder *recorder, struct tc_recorder_at at, uint32_t type,
			uint16_t misc, struct tc_recorder_words body);

#endif
