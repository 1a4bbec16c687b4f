/* What a finding opens on the page, drawn from the tables "findings-*". */
#ifndef TC_RENDER_EVIDENCE_H
#define TC_RENDER_EVIDENCE_H

#include "base/writer.h"
#include "table/table.h"

extern const unsigned char tc_evidence_css[];

/* Such a table needs no section of its own. */
bool tc_table_is_evidence(const struct tc_table *table);
/* For a row of "findings". Writes nothing if it has none, and only a note if `out` is full. */
void tc_evidence_write(struct tc_writer *out, const struct tc_result *result,
		       const struct tc_table *findings, const union tc_value *row,
		       size_t full_bytes);

/* The rest is what evidence.c and lanes.c share. */

/* Some rows of a table, which may be NULL. */
struct tc_evidence_rows {
	const union tc_value **at;
	size_t count, capacity;
	const struct tc_table *table;
};

/* "" and 0 where a saved table has no such column. */
const char *tc_evidence_text(const struct tc_evidence_rows *rows, size_t row, const char *column);
int64_t tc_evidence_number(const struct tc_evidence_rows *rows, size_t row, const char *column);

/* The picture of a case, from rows of "findings-path". */
void tc_lanes_write(struct tc_writer *out, const struct tc_evidence_rows *path);

#endif
