/* The fields of one tracepoint format. */
#ifndef TC_PERFDATA_FORMAT_FIELDS_H
#define TC_PERFDATA_FORMAT_FIELDS_H

#include "base/base.h"

#include <tracecat/event.h>

struct tc_format {
	const char *name; /* "system:event" */
	const struct tc_field *fields;
	uint32_t field_count;
	uint32_t fixed_bytes;
	bool varies; /* payloads may be longer than the fixed fields */
	const char *print_format;
};

/* Parses the lines of one format up to its print format. */
struct tc_error *tc_format_parse_fields(struct tc_format *format, char *lines, uint32_t long_bytes,
					struct tc_arena *arena);

#endif
