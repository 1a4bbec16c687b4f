/* Reads recordings to their end with every detail, and aborts if the reader breaks a promise. */
#ifndef TC_TESTS_READOUT_H
#define TC_TESTS_READOUT_H

#include "perfdata/trace.h"

typedef void tc_readout_visit(void *context, const struct tc_event *event);

/* `visit` may be NULL. */
struct tc_error *tc_read_out(const struct tc_trace *trace, const struct tc_read_plan *plan,
			     tc_readout_visit *visit, void *context);

/* Opens and reads any bytes at all, with and without details. True if they were accepted. */
bool tc_read_out_bytes(const void *bytes, size_t size_bytes);

#endif
