/* Putting the entries of an unsorted run in time order. */
#ifndef TC_PERFDATA_STREAM_ENTRIES_H
#define TC_PERFDATA_STREAM_ENTRIES_H

#include "perfdata/stream/chunk.h"

/* Both need as much room in the chunk's spare entries, and may swap those for its entries. */
void tc_entries_sort(struct tc_chunk *chunk, size_t count);
/* Undoes a dump that is newest first. What perf added has no time, and goes first as it is. */
void tc_entries_reverse(struct tc_chunk *chunk, size_t count, uint64_t start_ns);

#endif
