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
	size_t tail_at; /* where what follows the payload begins */
	uint64_t cgroup_id;
};

struct tc_sample_tail {
	const unsigned char *branches, *user_regs, *user_stack;
	uint64_t weight, data_source;
	uint32_t branch_count, user_reg_count, user_stack_bytes;
	uint8_t user_regs_abi;
};

TC_INLINE size_t tc_count_words(uint64_t format, uint64_t bits)
{
	return __builtin_popcountll(format & bits);
}

/* The words that each counter takes. The first is its value, and the id is as in `id_word`. */
TC_INLINE size_t tc_counter_words(const struct tc_attr *attr, size_t *id_word)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	*id_word = 1 + (attr->read_format & PERF_FORMAT_GROUP
				? 0
				: tc_count_words(attr->read_format, times));
	return *id_word + tc_count_words(attr->read_format, PERF_FORMAT_ID | TC_READ_FORMAT_LOST);
}

/* Of the words after a sample's fixed part, those that come before its first counter. */
TC_INLINE size_t tc_words_before_counters(const struct tc_attr *attr)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	return attr->read_format & PERF_FORMAT_GROUP ? 1 + tc_count_words(attr->read_format, times)
						     : 0;
}

/* A count that no record could hold is cut to another such, which cannot overflow. */
TC_INLINE uint32_t tc_sample_count(const unsigned char *word, bool swap)
{
	return TC_MIN(tc_load64(word, swap), UINT16_MAX);
}

/*
 * Up to and with the payload. Returns the name of a part that overruns the record, or NULL. A
 * part's length is read before it is checked, so the buffer needs its slack.
 */
TC_INLINE const char *tc_sample_parse(const struct tc_attr *attr, const unsigned char *record,
				      size_t size_bytes, bool swap, struct tc_sample *sample)
{
	size_t at = attr->fixed_bytes, id_word;

	*sample = (struct tc_sample){ .chain = record, .payload = record };
	if (tc_unlikely(at > size_bytes))
		return "fixed part";
	if (tc_unlikely(attr->sample_type & PERF_SAMPLE_READ)) {
		sample->counter_count = attr->read_format & PERF_FORMAT_GROUP
						? tc_sample_count(record + at, swap)
						: 1;
		at += tc_words_before_counters(attr) * sizeof(uint64_t);
		sample->counters = record + at;
		at += sample->counter_count * tc_counter_words(attr, &id_word) * sizeof(uint64_t);
		if (at > size_bytes)
			return "list of counters";
	}
	if (tc_unlikely(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
		sample->chain_depth = tc_sample_count(record + at, swap);
		sample->chain = record + at + sizeof(uint64_t);
		at += (1 + (size_t)sample->chain_depth) * sizeof(uint64_t);
		if (tc_unlikely(at > size_bytes))
			return "call chain";
	}
	if (tc_likely(attr->sample_type & PERF_SAMPLE_RAW)) {
		sample->payload_bytes = tc_load32(record + at, swap);
		sample->payload = record + at + sizeof(uint32_t);
		at += sizeof(uint32_t) + sample->payload_bytes;
		if (tc_unlikely(at > size_bytes))
			return "payload";
	}
	sample->tail_at = at;
	return NULL;
}

/* The same for an attr that has a tail. It leaves `rest` at the cgroup, if there is one. */
const char *tc_sample_parse_tail(const struct tc_attr *attr, struct tc_cursor *rest,
				 struct tc_sample_tail *tail);

/* The same for all that follows the payload. `tail` is set only if the attr has one. */
TC_INLINE const char *tc_sample_parse_rest(const struct tc_attr *attr, const unsigned char *record,
					   size_t size_bytes, bool swap, struct tc_sample *sample,
					   struct tc_sample_tail *tail)
{
	size_t at = sample->tail_at;

	if (tc_unlikely(attr->has_tail)) {
		struct tc_cursor rest = tc_cursor_over(record + at, size_bytes - at, swap);
		/* A copy, since a streak's layout stays in registers only if no call sees it. */
		struct tc_attr copy = { attr->sample_type,
					.branch_sample_type = attr->branch_sample_type,
					.user_regs_mask = attr->user_regs_mask,
					.interrupt_regs_mask = attr->interrupt_regs_mask };
		const char *overrun = tc_sample_parse_tail(&copy, &rest, tail);

		if (overrun)
			return overrun;
		at = rest.at - record;
	}
	if (!(attr->sample_type & PERF_SAMPLE_CGROUP))
		return NULL;
	sample->cgroup_id = tc_load64(record + at, swap);
	return tc_unlikely(at + sizeof(uint64_t) > size_bytes) ? "cgroup" : NULL;
}

TC_INLINE uint64_t tc_sample_word(const unsigned char *record, uint8_t at, bool swap)
{
	return at ? tc_load64(record + at, swap) : 0;
}

TC_INLINE uint64_t tc_sample_time(const struct tc_attr *attr, const unsigned char *record,
				  bool swap)
{
	return attr->sample_type & PERF_SAMPLE_TIME ? tc_load64(record + attr->time_at, swap) : 0;
}

/* These three give -1 if it is absent. */
TC_INLINE int32_t tc_sample_cpu(const struct tc_attr *attr, const unsigned char *record, bool swap)
{
	return attr->sample_type & PERF_SAMPLE_CPU ? (int32_t)tc_load32(record + attr->cpu_at, swap)
						   : -1;
}

TC_INLINE int32_t tc_sample_pid(const struct tc_attr *attr, const unsigned char *record, bool swap)
{
	return attr->sample_type & PERF_SAMPLE_TID ? (int32_t)tc_load32(record + attr->tid_at, swap)
						   : -1;
}

TC_INLINE int32_t tc_sample_tid(const struct tc_attr *attr, const unsigned char *record, bool swap)
{
	return tc_sample_pid(attr, record + sizeof(int32_t), swap);
}

/*
 * Both passes take samples of any types in streaks, with what finds their parts in registers. Each
 * has one loop for that, compiled for the usual attrs in the host's byte order, and for the rest.
 */
struct tc_streak {
	const struct tc_attr *const *table;
	const struct tc_usual_type *usual_table;
	uint64_t lowest_id, table_size, id_mask;
	size_t id_at;
	bool is_usual, swap;
};

TC_INLINE bool tc_starts_usual_streak(const struct tc_attr *attr, bool swap)
{
	return attr->is_usual && !swap;
}

/* `is_usual` is a constant. */
TC_INLINE struct tc_streak tc_streak_of(const struct tc_attrs *attrs, bool is_usual, bool swap)
{
	const bool has_id = attrs->id_at;

	return (struct tc_streak){ has_id ? attrs->table : (const void *)&attrs->list.at,
				   attrs->usual_table,
				   has_id ? attrs->lowest_id : 0,
				   has_id ? attrs->table_size : 1,
				   has_id ? UINT64_MAX : 0,
				   attrs->id_at,
				   is_usual,
				   !is_usual && swap };
}

/* What the usual attrs share, as a local copy, from which the compiler can see what they have. */
TC_INLINE struct tc_attr tc_usual_layout(const struct tc_attrs *attrs, bool is_usual)
{
	return is_usual ? (struct tc_attr){ .tid_at = attrs->usual->tid_at,
					    .time_at = attrs->usual->time_at,
					    .cpu_at = attrs->usual->cpu_at,
					    .fixed_bytes = attrs->usual->fixed_bytes,
					    .is_tracepoint = true }
			: (struct tc_attr){ 0 };
}

/*
 * The attr and size of the streak's next sample; NULL unless one is whole before `end`. In a usual
 * streak, the attr is `usual`, made to fit.
 */
TC_INLINE const struct tc_attr *tc_streak_next(const struct tc_streak *streak,
					       struct tc_attr *usual, const unsigned char *bytes,
					       const unsigned char *end, size_t *size_bytes)
{
	const struct tc_record record = tc_record_at(bytes, 0, streak->swap);
	const uint64_t slot = (tc_load64(bytes + streak->id_at, streak->swap) & streak->id_mask) -
			      streak->lowest_id;
	const struct tc_attr *attr = usual;

	*size_bytes = record.size_bytes;
	if (tc_unlikely(record.type != PERF_RECORD_SAMPLE) ||
	    tc_unlikely(bytes + *size_bytes > end) || tc_unlikely(slot >= streak->table_size))
		return NULL;
	if (streak->is_usual) {
		const struct tc_usual_type type = streak->usual_table[slot];

		if (tc_unlikely(!type.sample_type))
			return NULL;
		usual->sample_type =
			TC_USUAL_PARTS |
			(type.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP));
		usual->index = (uint16_t)type.index;
	} else if (!(attr = streak->table[slot]) || tc_starts_usual_streak(attr, streak->swap)) {
		return NULL;
	}
	return tc_likely(*size_bytes >= attr->fixed_bytes) ? attr : NULL;
}

#endif
