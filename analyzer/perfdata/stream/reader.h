/* Runs the merge on the workers, ahead of the caller, and passes its events on through a ring of
 * batches. */
#ifndef TC_PERFDATA_STREAM_READER_H
#define TC_PERFDATA_STREAM_READER_H

#include "base/base.h"
#include "perfdata/stream/plan.h"

struct tc_trace;
struct tc_reader;

/* A trace can be read any number of times. */
struct tc_reader *tc_reader_create(const struct tc_trace *trace, const struct tc_read_plan *plan);
/* May be called before the end. */
void tc_reader_destroy(struct tc_reader *reader);
TC_DEFINE_AUTO(tc_reader)

/* The batch is valid until the next call, and is empty only at the end. */
struct tc_error *tc_reader_next(struct tc_reader *reader, struct tc_batch *batch);

/* A look at the trace before it is analysed. It goes on for as long as `visit` returns true. */
struct tc_error *tc_trace_visit(const struct tc_trace *trace, const struct tc_read_plan *plan,
				bool (*visit)(void *context, const struct tc_event *event),
				void *context);
/* The same for all the samples that were written, without their details. */
struct tc_error *tc_trace_visit_all(const struct tc_trace *trace,
				    bool (*visit)(void *context, const struct tc_event *event),
				    void *context);

#endif
