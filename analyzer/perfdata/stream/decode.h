/* Copies any record to an event, in host byte order. chunk.c makes the usual ones in place. */
#ifndef TC_PERFDATA_STREAM_DECODE_H
#define TC_PERFDATA_STREAM_DECODE_H

#include "perfdata/format/sample.h"
#include "perfdata/index/timeline.h"

/* Payloads are copied in whole blocks. */
#define TC_COPY_BYTES 80
_Static_assert(TC_COPY_BYTES <= TC_SLACK_BYTES, "a block may start at a buffer's end");

/* Counters triple as they are widened, and a deferred chain is a second record. */
static inline size_t tc_decoded_bytes_at_most(const struct tc_trace *trace, size_t record_bytes)
{
	return sizeof(struct tc_event) + sizeof(struct tc_detail) + sizeof(struct tc_mmap_record) +
	       2 * TC_COPY_BYTES + 3 * record_bytes +
	       (trace->scan.deferred.count ? TC_MAX_RECORD_BYTES : 0);
}

/* Fills in all but the event's time, position and type, which are set already. */
struct tc_error *tc_decode(const struct tc_trace *trace, bool with_detail,
			   const unsigned char *record, size_t size_bytes, struct tc_event *event);

/* For a record that is no longer what pass one saw. */
struct tc_error *tc_fail_changed(void);

#endif
