/* Copies any record to an event, in host byte order. chunk.c makes the usual ones in place. */
#ifndef TC_PERFDATA_STREAM_DECODE_H
#define TC_PERFDATA_STREAM_DECODE_H

#include "perfdata/format/sample.h"
#include "perfdata/index/timeline.h"

/* Payloads are copied in whole blocks. */
#define TC_COPY_BYTES 80
_Static_assert(TC_COPY_BYTES <= TC_SLACK_BYTES, "a block may start at a buffer's end");

/* Counters triple as they are widened. */
static inline size_t tc_decoded_bytes_at_most(size_t record_bytes)
{
	return sizeof(struct tc_event) + sizeof(struct tc_detail) + sizeof(struct tc_mmap_record) +
	       2 * TC_COPY_BYTES + 3 * record_bytes;
}

/* All of a sample's head but its time, position and type. The event may lie over the record's own
 * head.
 */
TC_INLINE void tc_decode_head(const struct tc_attr *attr, const unsigned char *record,
			      const struct tc_sample *sample, uint32_t cpu_count, bool swap,
			      struct tc_event *event)
{
	const uint32_t payload_bytes = attr->is_tracepoint ? sample->payload_bytes : 0;
	const uint32_t cpu = tc_sample_cpu(attr, record, swap);
	const int32_t pid = tc_sample_pid(attr, record, swap),
		      tid = tc_sample_tid(attr, record, swap);

	event->tid = payload_bytes >= TC_COMMON_BYTES
			     ? (int32_t)tc_load32(sample->payload + TC_COMMON_PID_AT, swap)
			     : tid;
	event->cpu = cpu < cpu_count ? (int32_t)cpu : -1;
	event->sampled_pid = pid;
	event->sampled_tid = tid;
	event->size_bytes = sizeof *event + ((payload_bytes + 7) & ~7U);
	event->payload_bytes = (uint16_t)payload_bytes;
}

/*
 * Fills in all but the event's time, position and type. A detail's chain and user stack stay in the
 * record, which then cannot be decoded again.
 */
struct tc_error *tc_decode(const struct tc_trace *trace, bool with_detail, unsigned char *record,
			   size_t size_bytes, struct tc_event *event);

/* Whether the user half of the chain was deferred: then a marker and a cookie stand for it. */
TC_INLINE bool tc_chain_ends_in_cookie(const void *chain, uint32_t depth, bool swap)
{
	const uint64_t context_user_deferred = (uint64_t)-640;

	return depth >= 2 &&
	       tc_load64((const unsigned char *)chain + (depth - 2) * sizeof(uint64_t), swap) ==
		       context_user_deferred;
}

TC_INLINE bool tc_ends_in_cookie(const struct tc_detail *detail)
{
	return tc_chain_ends_in_cookie(detail->chain, detail->chain_depth, false);
}

/* For a record that is no longer what pass one saw. */
struct tc_error *tc_fail_changed(void);

#endif
