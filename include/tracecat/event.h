/* Events, their types, and the recording that they come from. All of it is in host byte order. */
#ifndef TRACECAT_EVENT_H
#define TRACECAT_EVENT_H

#include <string.h>
#include <tracecat/value.h>

enum tc_field_layout {
	TC_FIELD_NUMBER, /* 1, 2, 4 or 8 bytes */
	TC_FIELD_CHARS,	 /* a string */
	TC_FIELD_ARRAY,	 /* numbers of `element_bytes` each; anything else counts as bytes */
	TC_FIELD_VALUE,	 /* a tc_value of the given kind; in derived events only */
};

enum tc_field_place {
	TC_PLACE_FIXED,
	TC_PLACE_DATA_LOC, /* a 32-bit word at `offset` locates the bytes */
	TC_PLACE_REL_LOC,
	TC_PLACE_TAIL, /* from `offset` to the end of the payload */
};

struct tc_field {
	const char *name;
	const char *c_type; /* as the format spells it: "pid_t", "void *" */
	uint32_t offset, size_bytes, element_bytes;
	enum tc_field_layout layout;
	enum tc_field_place place;
	bool is_signed;
	enum tc_kind kind; /* of a TC_FIELD_VALUE */
};

/* What the samples of one type hold. */
enum tc_has {
	TC_HAS_TIME = 1 << 0,
	TC_HAS_TID = 1 << 1,
	TC_HAS_CPU = 1 << 2,
	TC_HAS_PAYLOAD = 1 << 3,
	TC_HAS_IP = 1 << 4,
	TC_HAS_ADDR = 1 << 5,
	TC_HAS_STREAM_ID = 1 << 6,
	TC_HAS_WEIGHT = 1 << 7,
	TC_HAS_DATA_SOURCE = 1 << 8,
	TC_HAS_CHAIN = 1 << 9,
	TC_HAS_USER_STACK = 1 << 10,
	TC_HAS_BRANCH_CALLS = 1 << 11, /* the branch stack is an LBR call stack */
	TC_HAS_COUNTERS = 1 << 12,
	TC_HAS_CGROUP = 1 << 13, /* its tasks' cgroups are known, from these samples or others */
	TC_HAS_STACKS = TC_HAS_CHAIN | TC_HAS_USER_STACK | TC_HAS_BRANCH_CALLS, /* any of them */
};

enum tc_event_source {
	TC_SOURCE_TRACEPOINT,
	TC_SOURCE_COUNTER, /* hardware, software and other PMU events */
	TC_SOURCE_DUMMY,   /* perf's carrier of task records */
	TC_SOURCE_RECORD,  /* "perf:switch", made from context-switch records; not samples */
	TC_SOURCE_ADAPTER,
};

struct tc_event_type {
	const char *name; /* "sched:sched_switch" or "cpu-clock", without modifiers */
	uint16_t index;
	enum tc_event_source source;
	uint32_t has; /* enum tc_has */
	/* None if the samples have no payload, or if the recording lost its formats. */
	const struct tc_field *fields;
	uint32_t field_count;
	const char *print_format; /* the text after "print fmt: ", or NULL */
	bool format_missing;	  /* a tracepoint whose format is not in the recording */
	bool thinned;		  /* not every hit was recorded */
	bool filtered;		  /* a kernel-side --filter left some hits out */
	bool period_is_ns;
	uint64_t frequency_hz, period; /* as asked for; one of them is 0 */
	uint64_t user_regs_mask;
	uint64_t samples;
	uint16_t max_chain_depth; /* as asked for; 0 for the kernel's own limit */
};

/* Valid during the call that it is passed to. */
struct tc_event {
	uint64_t time_ns;
	uint64_t position; /* unique to a sample in its timeline, and the same in a replay */
	int32_t tid;	   /* a tracepoint's common_pid, else the sample's tid; -1 if unknown */
	int32_t cpu;	   /* -1 if unknown */
	/* As perf's pid namespace saw them: 0 outside it, -1 late in exit. See tc_task. */
	int32_t sampled_pid, sampled_tid;
	uint32_t size_bytes; /* with the payload and the detail; a multiple of 8 */
	uint16_t type_index;
	uint16_t payload_bytes;
	/* Covers every fixed field of the type. Eight bytes can be read from any offset in it. */
	unsigned char payload[];
};

struct tc_counter {
	uint64_t id, value;
	uint16_t type_index; /* UINT16_MAX if the id is unknown */
};

struct tc_branch {
	uint64_t from, to, flags;
};

/* The rest of a sample. Present only for types that someone asked it for; absent parts are 0. */
struct tc_detail {
	uint64_t ip, addr, stream_id, data_source;
	/* With `:S`, the rise of the type's counter. The fixed period, or 1, if the sample has
	 * none. */
	uint64_t period;
	uint64_t weight;	/* the latency alone, where the sample packs several weights */
	const uint64_t *chain;	/* with perf's context markers; a deferred user part is joined */
	uint64_t chain_hash[2]; /* wide enough to stand for the chain */
	const struct tc_branch *branches;
	const uint64_t *user_regs;	 /* one for each bit of the type's user_regs_mask */
	const unsigned char *user_stack; /* in the recorded machine's byte order */
	const struct tc_counter *counters;
	uint32_t chain_depth, branch_count, user_stack_bytes, counter_count;
	uint8_t cpu_mode;      /* PERF_RECORD_MISC_KERNEL and so on */
	uint8_t user_regs_abi; /* PERF_SAMPLE_REGS_ABI_*; 0 if there are no registers */
	uint16_t cause_type;   /* in a derived event, the type of the sample that it came from */
	uint64_t cgroup_id;
	const struct tc_built_chain *built; /* opaque */
};

enum tc_gap_cause {
	TC_GAP_LOST,
	TC_GAP_THROTTLED,
	TC_GAP_OVERWRITTEN,
	TC_GAP_PAUSED,
	TC_GAP_MISSING_PART,
	TC_GAP_CUT,
	/* In these two, one CPU is never recorded again, and all the others are whole. */
	TC_GAP_NEVER_COPIED,
	TC_GAP_OFFLINE,
	TC_GAP_MAYBE_PAUSED, /* a silence of every CPU, in a recording that could be paused */
};

/* A stretch in which one ring buffer's records are missing. */
struct tc_gap {
	uint64_t begin_ns, end_ns;
	int32_t cpu; /* -1 if the buffer is not known to be one CPU's */
	enum tc_gap_cause cause;
};

/* Texts are "" where the recording does not say. */
struct tc_recording {
	const char *path; /* the first input, as the user gave it */
	const char *host, *kernel_release, *arch, *cpu_model, *perf_version;
	const char *const *command_line;
	uint32_t command_line_words;
	uint32_t cpu_count, page_bytes, long_bytes;
	uint64_t memory_bytes;
	bool big_endian;
	bool all_tasks;	    /* recorded by CPU, not by following chosen tasks or cgroups */
	bool all_cpus;	    /* not limited to some CPUs */
	bool pid_namespace; /* sampled ids differ from the ids in payloads */
	bool has_wall_clock;
	int64_t wall_offset_ns; /* add to a time to get nanoseconds since 1970 */
	uint64_t first_ns, last_ns;
	uint64_t samples, lost;
	uint64_t lost_unplaced;	   /* of `lost`, those at unknown times, as at the very end */
	const struct tc_gap *gaps; /* by begin_ns */
	size_t gap_count;
	const struct tc_event_type *const *types; /* by index */
	uint32_t type_count;
	/* What is left out and why, as in "only some CPUs were recorded (-C)"; or NULL. */
	const char *some_tasks, *some_cpus;
	const char *some_threads;   /* of the processes that were followed */
	bool has_cgroups;	    /* recorded with --all-cgroups */
	const struct tc_kept *kept; /* what `tracecat record` kept beside it; opaque, or NULL */
};

enum tc_quota_verdict {
	TC_QUOTA_UNKNOWN,
	TC_QUOTA_NOT_HIT,
	TC_QUOTA_HIT,
};

/* What cpu.stat counted from before the recording until after it. */
struct tc_quota {
	enum tc_quota_verdict verdict;
	uint32_t cgroup_bytes; /* so much of the path names the cgroup that was throttled most */
	const char *limit;     /* its cpu.max, which lives as long as the recording */
	int64_t periods, throttled_ns;
};

/* Whether the cgroup, or one above it, ran into its CPU quota. */
TC_EXPORT struct tc_quota tc_cgroup_quota(const struct tc_recording *recording, const char *cgroup);

/* The reason for the first gap that ends after this time, or for losses at no known time. */
TC_EXPORT const char *tc_loss_reason(const struct tc_recording *recording, uint64_t since_ns);

/* "89.915533 (17:46:50.484 UTC)", or the seconds alone without clock data. From the pool. */
TC_EXPORT const char *tc_pool_moment(struct tc_pool *pool, const struct tc_recording *recording,
				     uint64_t time_ns);

TC_EXPORT const struct tc_field *tc_type_field(const struct tc_event_type *type, const char *name);

/* The bytes of a string or an array. A location that leaves the payload gives none. */
TC_EXPORT const unsigned char *tc_field_bytes(const struct tc_field *field,
					      const struct tc_event *event, uint32_t *size_bytes);
/* A number, or an array's element (0 past the end), extended by the field's own sign. */
TC_EXPORT int64_t tc_field_number(const struct tc_field *field, const struct tc_event *event,
				  uint64_t element);

static inline const struct tc_detail *tc_event_detail(const struct tc_event *event)
{
	return (const void *)(event->payload + ((event->payload_bytes + 7U) & ~7U));
}

#endif
