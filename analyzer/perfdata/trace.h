/*
 * Recordings as timelines of events. Every quirk of the file ends behind this header.
 *
 * Opening is pass one: it finds the sorted runs, the counts and the losses. A reader is pass two:
 * it merges the runs on the workers and hands over batches of events, in time order with ties in
 * the order written. The caller's thread is one of the workers while it waits for a batch.
 */
#ifndef TC_PERFDATA_TRACE_H
#define TC_PERFDATA_TRACE_H

#include "perfdata/format/options.h"
#include "perfdata/format/paths.h"
#include "perfdata/format/records.h"
#include "perfdata/index/gaps.h"
#include "perfdata/pack.h"
#include "perfdata/stream/reader.h"

/* One timeline: a recording, or the parts of one. */
struct tc_trace;

struct tc_traces {
	TC_VEC(struct tc_trace *) list;
	TC_VEC(struct tc_unpacked) packs;
};

/*
 * A path is a file, a directory, a pack or "-". Parts of one recording become one timeline. Release
 * the traces even if this fails.
 */
struct tc_error *tc_traces_open(struct tc_traces *traces, const char *const *paths, size_t count,
				const struct tc_trace_options *options);
void tc_traces_deinit(struct tc_traces *traces);

static inline bool tc_type_is_wakeup(const struct tc_event_type *type)
{
	return tc_starts_with(type->name, "sched:sched_wak");
}

/* Both live as long as the trace. */
const struct tc_recording *tc_trace_recording(const struct tc_trace *trace);
const struct tc_trace_extras *tc_trace_extras(const struct tc_trace *trace);

#endif
