/* The optional sections of a header: the machine, the command line, names and build-ids. */
#ifndef TC_PERFDATA_FORMAT_FEATURES_H
#define TC_PERFDATA_FORMAT_FEATURES_H

#include "perfdata/format/header.h"

bool tc_feature_is_known(uint64_t feature);
bool tc_feature_is_used(uint64_t feature);
/* A damaged feature is counted, and is no error. */
void tc_header_take_feature(struct tc_header *header, uint64_t feature, struct tc_cursor body);
/* A config and a name, as perf wrote them before it had a feature for that. */
void tc_header_take_event_name(struct tc_header *header, struct tc_cursor body);
/* One entry of the build-id table, which is laid out like a record. */
void tc_header_take_build_id(struct tc_header *header, uint16_t misc, struct tc_cursor body);

#endif
