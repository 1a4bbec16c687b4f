/* Tracing data: the formats of tracepoints, and what else ftrace says of the machine. */
#ifndef TC_PERFDATA_FORMAT_FORMATS_H
#define TC_PERFDATA_FORMAT_FORMATS_H

#include "perfdata/format/header.h"

/* All zeros is empty. */
struct tc_formats {
	struct tc_arena arena;
	struct tc_map by_id; /* to struct tc_format, whose name is NULL if it was not found */
	uint32_t page_bytes, long_bytes;
	const char *kallsyms;
	TC_VEC(struct tc_saved_comm) saved_comms;
};

/*
 * Reads the formats that the attrs name; the bytes are not kept. After an error, those that were
 * read before it remain.
 */
struct tc_error *tc_formats_init(struct tc_formats *formats, const struct tc_bytes *tracing_data,
				 const struct tc_attrs *attrs);
void tc_formats_deinit(struct tc_formats *formats);

/* NULL if there is none. */
const struct tc_format *tc_formats_find(const struct tc_formats *formats,
					const struct tc_attr *attr);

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
