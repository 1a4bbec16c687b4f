/* How far the reading has come. The reader writes it, and another thread may watch. */
#ifndef TC_BASE_PROGRESS_H
#define TC_BASE_PROGRESS_H

#include <stdatomic.h>
#include <stdint.h>

struct tc_progress {
	const char *_Atomic stage; /* a literal: "indexing", "analysing" */
	_Atomic uint64_t done_bytes;
	_Atomic uint64_t total_bytes; /* 0 if unknown, as for a pipe */
};

#endif
