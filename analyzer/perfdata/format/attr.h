/* The events that perf opened: how their records are laid out, and which one a record is from. */
#ifndef TC_PERFDATA_FORMAT_ATTR_H
#define TC_PERFDATA_FORMAT_ATTR_H

#include "base/map.h"
#include "perfdata/format/walk.h"

#define TC_USUAL_PARTS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW)

/* Offsets are from the record's head, and 0 where the field is absent. */
struct tc_attr {
	uint64_t sample_type;
	uint8_t ip_at, tid_at, time_at, addr_at, id_at, stream_id_at, cpu_at, period_at;
	uint8_t fixed_bytes; /* where the fields of varying size begin */
	bool is_tracepoint;
	bool has_tail; /* something comes between the payload and the cgroup */
	bool is_usual; /* it is laid out as tc_attrs.usual is, but for a chain or a cgroup */
	uint16_t index;
	uint32_t format_bytes; /* what a payload must cover; 0 without a format */

	uint32_t type;
	uint64_t config, period, frequency_hz;
	uint64_t read_format, branch_sample_type, user_regs_mask, interrupt_regs_mask;
	bool has_trailer, backward, enable_on_exec, inherits, reports_switches;
	bool is_member;	 /* it writes no samples, and its leader's hold its count */
	bool is_off_cpu; /* its payload holds the real task, period and chain */
	uint16_t max_chain_depth;
	uint32_t id_count;
	uint64_t first_id;
	const char *name; /* as perf gave it, or NULL */
};

/* One of an attr's kernel events. */
struct tc_id {
	uint16_t attr_index;
	bool indexed;	  /* the rest is known */
	int32_t cpu, tid; /* -1 for any */
	uint32_t buffer;
};

struct tc_usual_type {
	uint32_t sample_type; /* 0 if it is not usual */
	uint32_t index;
};

struct tc_attrs {
	TC_VEC(struct tc_attr) list;
	struct tc_map ids; /* to struct tc_id */
	struct tc_arena arena;
	/* From tc_attrs_finish. Kernels count ids up, so a table finds nearly all of them. */
	uint8_t id_at; /* 0 if there is only one attr */
	uint64_t lowest_id, table_size;
	const struct tc_attr **table;
	/* The first tracepoint with TC_USUAL_PARTS and no counters or tail, or NULL. */
	const struct tc_attr *usual;
	struct tc_usual_type *usual_table; /* beside `table`; for a lone attr, just that */
	bool backward;
};

void tc_attrs_init(struct tc_attrs *attrs);
void tc_attrs_deinit(struct tc_attrs *attrs);

/* Takes a perf_event_attr of any size. `ids` holds 64-bit words. */
struct tc_error *tc_attrs_add(struct tc_attrs *attrs, struct tc_cursor attr, struct tc_cursor ids);
struct tc_error *tc_attrs_add_id(struct tc_attrs *attrs, uint64_t attr_index, uint64_t id);
/* Call it before looking at records, and again after adding anything. */
struct tc_error *tc_attrs_finish(struct tc_attrs *attrs);
/* Whether both describe the same kernel events. */
bool tc_attrs_equal(const struct tc_attrs *a, const struct tc_attrs *b);

static inline struct tc_id *tc_attrs_id(const struct tc_attrs *attrs, uint64_t id)
{
	return tc_map_get(&attrs->ids, &id);
}

/* NULL if the id is unknown. */
struct tc_attr *tc_attrs_by_id(const struct tc_attrs *attrs, uint64_t id);

static inline bool tc_attr_is_dummy(const struct tc_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

/* As tc_attrs_by_id but faster, after tc_attrs_finish. */
TC_INLINE const struct tc_attr *tc_attrs_look_up(const struct tc_attrs *attrs, uint64_t id)
{
	return tc_likely(id - attrs->lowest_id < attrs->table_size)
		       ? attrs->table[id - attrs->lowest_id]
		       : tc_attrs_by_id(attrs, id);
}

/* NULL if the sample is too short to have an id, or has an unknown one. */
TC_INLINE const struct tc_attr *tc_sample_attr(const struct tc_attrs *attrs,
					       const unsigned char *record, size_t size_bytes,
					       bool swap)
{
	if (!attrs->id_at)
		return attrs->list.at;
	if (tc_unlikely(size_bytes < attrs->id_at + sizeof(uint64_t)))
		return NULL;
	const uint64_t id = tc_load64(record + attrs->id_at, swap);

	/* Id 0 marks what perf made itself, in the first attr's layout. */
	return tc_likely(id) ? tc_attrs_look_up(attrs, id) : attrs->list.at;
}

/* 0 and all ones mean no time, and perf invents times near the top for its off-CPU summaries. */
TC_INLINE bool tc_is_time(uint64_t time_ns)
{
	return (int64_t)time_ns > 0;
}

/* What ends a kernel record that is not a sample. */
struct tc_trailer {
	uint64_t time_ns, id;  /* 0 if unknown */
	int32_t pid, tid, cpu; /* -1 if unknown */
};

struct tc_trailer tc_record_trailer(const struct tc_attrs *attrs, const struct tc_record *record,
				    bool swap);

#endif
