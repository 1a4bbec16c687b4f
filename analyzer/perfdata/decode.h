/* Turns a listed record into an event, in host byte order. */
#ifndef TC_PERFDATA_DECODE_H
#define TC_PERFDATA_DECODE_H

#include "perfdata/lane.h"
#include "perfdata/sample.h"

/* A record with its counters widened, and a second record's worth of deferred chain. */
#define TC_MAX_EVENT_BYTES ((size_t)5 * (TC_MAX_RECORD_BYTES + 1))

/* Any record. The event's time, position and type are set already. */
struct tc_error *tc_decode(const struct tc_trace *trace, const struct tc_read_plan *plan,
			   const unsigned char *record, size_t size_bytes, struct tc_event *event);

/* A sample without its detail, and with its payload as it is. False if it does not fit. */
TC_INLINE bool tc_decode_sample(const struct tc_attr *attr, const unsigned char *record,
				size_t size_bytes, bool swap, struct tc_event *event,
				struct tc_sample *sample)
{
	if (tc_unlikely(tc_sample_parse(attr, record, size_bytes, swap, sample) ||
			sample->payload_bytes < attr->format_bytes))
		return false;
	const uint32_t payload_bytes = attr->is_tracepoint ? sample->payload_bytes : 0;
	const int32_t sampled_pid = tc_sample_half(record, attr->tid_at, 0, swap);
	const int32_t sampled_tid = tc_sample_half(record, attr->tid_at, 1, swap);
	const uint32_t cpu = tc_sample_half(record, attr->cpu_at, 0, swap);

	event->tid = payload_bytes >= TC_COMMON_BYTES
			     ? (int32_t)tc_load32(sample->payload + TC_COMMON_PID_AT, swap)
			     : sampled_tid;
	event->cpu = cpu < attr->cpu_count ? (int32_t)cpu : -1;
	event->sampled_pid = sampled_pid;
	event->sampled_tid = sampled_tid;
	event->payload_bytes = payload_bytes;
	event->size_bytes = sizeof *event + ((payload_bytes + 7U) & ~7U);
	memcpy(event->payload, sample->payload, TC_COPY_BYTES);
	for (size_t done = TC_COPY_BYTES; done < payload_bytes; done += TC_COPY_BYTES / 2)
		memcpy(event->payload + done, sample->payload + done, TC_COPY_BYTES / 2);
	return true;
}

#endif
