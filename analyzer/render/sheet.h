/* A table's rows as an HTML table, which page.js can sort and fold. */
#ifndef TC_RENDER_SHEET_H
#define TC_RENDER_SHEET_H

#include "base/writer.h"
#include "table/table.h"

/* Returns how many of the table's rows it showed. */
size_t tc_sheet_write(struct tc_writer *out, const struct tc_table *table, size_t most_rows);

#endif
