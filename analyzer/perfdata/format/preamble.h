/* The records that describe a recording rather than what happened in it. */
#ifndef TC_PERFDATA_FORMAT_PREAMBLE_H
#define TC_PERFDATA_FORMAT_PREAMBLE_H

#include "perfdata/format/header.h"

#define TC_HOTPLUG_COMM "cpuhp/"

/* Whether tc_header_take_record has a use for this type. */
bool tc_header_wants(uint32_t record_type);
struct tc_error *tc_header_take_record(struct tc_header *header, const struct tc_segment *segment,
				       const struct tc_record *record);

#endif
