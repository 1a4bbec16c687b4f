/* Turns a listed record into an event, in host byte order. */
#ifndef TC_PERFDATA_DECODE_H
#define TC_PERFDATA_DECODE_H

#include "perfdata/lane.h"
#include "perfdata/sample.h"

/* A record with its counters widened, and a second record's worth of deferred chain. */
#define TC_MAX_EVENT_BYTES ((size_t)5 * (TC_MAX_RECORD_BYTES + 1))

/* For the usual sample: a tracepoint's, in host byte order, with a task and a CPU, and no detail.
 */
struct tc_shortcut {
	uint16_t least_bytes; /* of the payload */
	uint8_t tid_at, cpu_at;
	uint8_t fixed_bytes; /* 0 if the type's samples are not the usual */
	bool has_chain;
	uint8_t padding[2];
};

struct tc_decoder {
	const struct tc_trace *trace;
	const struct tc_read_plan *plan;
	struct tc_shortcut *shortcuts; /* for every possible type_index */
	uint32_t cpu_count;
	uintptr_t move_bytes; /* how far the events will be copied; their pointers allow for it */
};

void tc_decoder_init(struct tc_decoder *decoder, const struct tc_trace *trace,
		     const struct tc_read_plan *plan);
void tc_decoder_deinit(struct tc_decoder *decoder);

/* Fills in all but the event's time and position, from any record. */
struct tc_error *tc_decode(const struct tc_decoder *decoder, const struct tc_entry *entry,
			   const unsigned char *record, struct tc_event *event);

/* Returns the event's size. Most payloads take one block, so there is no length to predict. */
TC_INLINE size_t tc_put_payload(struct tc_event *event, const unsigned char *payload,
				size_t size_bytes)
{
	const size_t event_bytes = sizeof *event + ((size_bytes + 7) & ~(size_t)7);

	memcpy(event->payload, payload, TC_COPY_BYTES);
	for (size_t done = TC_COPY_BYTES; tc_unlikely(done < size_bytes); done += TC_COPY_BYTES)
		memcpy(event->payload + done, payload + done, TC_COPY_BYTES);
	event->payload_bytes = size_bytes;
	event->size_bytes = event_bytes;
	return event_bytes;
}

/* The same as tc_decode, but quicker. Returns the event's size, or 0 if the record is not usual. */
TC_INLINE size_t tc_decode_usual(const struct tc_decoder *decoder, const struct tc_entry *entry,
				 const unsigned char *record, struct tc_event *event)
{
	const struct tc_shortcut *shortcut = &decoder->shortcuts[entry->type_index];
	size_t at = shortcut->fixed_bytes;

	if (!at)
		return 0;
	/* The fixed part and the word after it lie within the slack of the record's buffer. */
	if (shortcut->has_chain) {
		at += (1 + (uint16_t)tc_load64(record + at, false)) * sizeof(uint64_t);
		if (tc_unlikely(at > entry->size_bytes))
			return 0;
	}
	const unsigned char *payload = record + at + sizeof(uint32_t);
	const size_t payload_bytes = tc_load32(record + at, false);
	const uint32_t cpu = tc_load32(record + shortcut->cpu_at, false);

	if (tc_unlikely(at + sizeof(uint32_t) + payload_bytes > entry->size_bytes ||
			payload_bytes < shortcut->least_bytes || cpu >= decoder->cpu_count))
		return 0;
	const uint64_t ids = tc_load64(record + shortcut->tid_at, false);

	event->sampled_pid = (int32_t)(ids >> (TC_HOST_IS_BIG_ENDIAN ? 32 : 0));
	event->sampled_tid = (int32_t)(ids >> (TC_HOST_IS_BIG_ENDIAN ? 0 : 32));
	event->type_index = entry->type_index;
	event->tid = (int32_t)tc_load32(payload + TC_COMMON_PID_AT, false);
	event->cpu = (int32_t)cpu;
	return tc_put_payload(event, payload, payload_bytes);
}

#endif
