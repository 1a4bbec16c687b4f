/* Finding the parts of a SAMPLE record. Both passes do it for every sample, hence inline. */
#ifndef TC_PERFDATA_FORMAT_SAMPLE_H
#define TC_PERFDATA_FORMAT_SAMPLE_H

#include "perfdata/format/attr.h"

#define TC_READ_FORMAT_LOST (1U << 4)
#define TC_BRANCH_BYTES 24
/* Where every tracepoint's payload has the task that was running. */
#define TC_COMMON_PID_AT 4
#define TC_COMMON_BYTES 8

/* Pointers are into the record, so the values are in its byte order and not aligned. */
struct tc_sample {
	const unsigned char *counters, *chain, *payload;
	uint32_t counter_count, chain_depth, payload_bytes;
	struct tc_cursor rest;
};

struct tc_sample_tail {
	const unsigned char *branches, *user_regs, *user_stack;
	uint64_t weight, data_source, cgroup_id;
	uint32_t branch_count, user_reg_count, user_stack_bytes;
	uint8_t user_regs_abi;
};

TC_INLINE size_t tc_count_words(uint64_t format, uint64_t bits)
{
	return __builtin_popcountll(format & bits);
}

/* The words that each counter takes. The first is its value, and the id is as in `id_word`. */
static inline size_t tc_counter_words(const struct tc_attr *attr, size_t *id_word)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	*id_word = 1 + (attr->read_format & PERF_FORMAT_GROUP
				? 0
				: tc_count_words(attr->read_format, times));
	return *id_word + tc_count_words(attr->read_format, PERF_FORMAT_ID | TC_READ_FORMAT_LOST);
}

TC_INLINE void tc_sample_find_counters(const struct tc_attr *attr, struct tc_sample *sample)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	uint64_t count = 1;
	size_t id_word;

	if (attr->read_format & PERF_FORMAT_GROUP) {
		count = tc_cursor_u64(&sample->rest);
		tc_cursor_take(&sample->rest, tc_count_words(attr->read_format, times),
			       sizeof(uint64_t));
	}
	sample->counters = tc_cursor_take(&sample->rest, count,
					  tc_counter_words(attr, &id_word) * sizeof(uint64_t));
	sample->counter_count = count;
}

/* Up to and with the payload. Returns the name of a part that overruns the record, or NULL. */
TC_INLINE const char *tc_sample_parse(const struct tc_attr *attr, const unsigned char *record,
				      size_t size_bytes, bool swap, struct tc_sample *sample)
{
	*sample = (struct tc_sample){ .chain = record, .payload = record };
	if (tc_unlikely(size_bytes < attr->fixed_bytes))
		return "fixed part";
	sample->rest =
		tc_cursor_over(record + attr->fixed_bytes, size_bytes - attr->fixed_bytes, swap);
	if (tc_unlikely(attr->sample_type & PERF_SAMPLE_READ)) {
		tc_sample_find_counters(attr, sample);
		if (sample->rest.overrun)
			return "list of counters";
	}
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		const uint64_t depth = tc_cursor_u64(&sample->rest);

		sample->chain = tc_cursor_take(&sample->rest, depth, sizeof(uint64_t));
		sample->chain_depth = depth;
		if (tc_unlikely(sample->rest.overrun))
			return "call chain";
	}
	if (tc_likely(attr->sample_type & PERF_SAMPLE_RAW)) {
		sample->payload_bytes = tc_cursor_u32(&sample->rest);
		sample->payload = tc_cursor_take(&sample->rest, sample->payload_bytes, 1);
		if (tc_unlikely(sample->rest.overrun))
			return "payload";
	}
	return NULL;
}

/* The same for what follows the payload, given the sample's `rest`. */
const char *tc_sample_parse_tail(const struct tc_attr *attr, struct tc_cursor rest,
				 struct tc_sample_tail *tail);

TC_INLINE uint64_t tc_sample_word(const unsigned char *record, uint8_t at, bool swap)
{
	return at ? tc_load64(record + at, swap) : 0;
}

/* -1 if absent. */
TC_INLINE int32_t tc_sample_half(const unsigned char *record, uint8_t at, size_t half, bool swap)
{
	return tc_likely(at) ? (int32_t)tc_load32(record + at + half * sizeof(uint32_t), swap) : -1;
}

/* Whether its samples have a task, a time, a CPU, perhaps a chain, and then a payload. */
static inline bool tc_attr_is_usual(const struct tc_attr *attr)
{
	const uint64_t needed =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;

	return (attr->sample_type & (needed | PERF_SAMPLE_READ)) == needed;
}

/* Where a usual sample's payload starts. That may be past the record's end. */
TC_INLINE size_t tc_usual_payload_at(const unsigned char *record, size_t fixed_bytes,
				     bool has_chain)
{
	const uint64_t words =
		has_chain ? 1 + TC_MIN(tc_load64(record + fixed_bytes, false), UINT16_MAX) : 0;

	return fixed_bytes + words * sizeof(uint64_t) + sizeof(uint32_t);
}

/* Each record is found from the one before, so without a prefetch every cache miss stalls. */
#define TC_FETCH_AHEAD_BYTES 1024

/* Samples in a row nearly always share one layout, whose offsets then stay in registers. */
struct tc_layout_check {
	const uint32_t *table;
	uint64_t lowest_id, table_size, id_mask;
	size_t id_at;
	uint32_t layout;
};

TC_INLINE struct tc_layout_check tc_layout_check_for(const struct tc_attrs *attrs,
						     const struct tc_attr *model)
{
	static const uint32_t only_attr = 0;

	if (!attrs->id_at)
		return (struct tc_layout_check){ &only_attr, .table_size = 1 };
	return (struct tc_layout_check){ attrs->layouts,    attrs->lowest_id,
					 attrs->table_size, UINT64_MAX,
					 attrs->id_at,	    (uint32_t)model->layout << 16 };
}

/*
 * Whether a sample in host byte order is whole before `end`, and is laid out alike; and its attr's
 * index. The buffer needs its slack, and the caller checks that the size covers what it uses.
 */
TC_INLINE bool tc_sample_has_layout(const struct tc_layout_check *check, const unsigned char *bytes,
				    const unsigned char *end, uint32_t *index)
{
	const struct tc_record record = tc_record_at(bytes, 0, false);
	const uint64_t slot =
		(tc_load64(bytes + check->id_at, false) & check->id_mask) - check->lowest_id;

	if (tc_unlikely(record.type != PERF_RECORD_SAMPLE || record.size_bytes > end - bytes ||
			slot >= check->table_size))
		return false;
	*index = check->table[slot] - check->layout;
	return tc_likely(*index <= UINT16_MAX);
}

#endif
