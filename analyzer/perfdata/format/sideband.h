/* The kernel's records about tasks and mappings, which come between the samples. */
#ifndef TC_PERFDATA_FORMAT_SIDEBAND_H
#define TC_PERFDATA_FORMAT_SIDEBAND_H

#include "perfdata/format/attr.h"

/* The payload of "perf:switch". */
struct tc_switch_payload {
	int32_t other_tid; /* -1 unless the recording is by CPU */
	uint8_t out, preempt;
	uint8_t padding[2];
};

static inline bool tc_is_switch(uint32_t record_type)
{
	return record_type == PERF_RECORD_SWITCH || record_type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* The enum tc_record_type that the record is delivered as, or 0. */
uint16_t tc_sideband_type(const struct tc_record *record);
/* Whether the record is long enough for its type. */
bool tc_sideband_is_whole(const struct tc_record *record);
/* The trailer, for the types whose time matters; for others one without a time. */
struct tc_trailer tc_sideband_trailer(const struct tc_attrs *attrs, const struct tc_record *record,
				      bool swap);
/* Fills in the event's ids and payload. There must be room for the record and a tc_mmap_record. */
void tc_sideband_decode(const struct tc_attrs *attrs, const struct tc_record *record, bool swap,
			struct tc_event *event);
/* Reads an MMAP or MMAP2 up to its path. False if it is cut short. */
bool tc_read_mapping(const struct tc_record *record, struct tc_cursor *body,
		     struct tc_mmap_record *map);

#endif
