/* The stretches of time in which records are missing, each with its cause. */
#ifndef TC_PERFDATA_INDEX_GAPS_H
#define TC_PERFDATA_INDEX_GAPS_H

#include <tracecat/event.h>

struct tc_part;
struct tc_trace;

/* As a clause: "records were lost". */
const char *tc_gap_reason(enum tc_gap_cause cause);

void tc_gaps_add(struct tc_trace *trace, struct tc_gap gap);
/* For a part that may have been cut short, before its totals join the trace's. */
void tc_gaps_add_cut(struct tc_trace *trace, const struct tc_part *part);
/* For lost and throttled records. Also sets the recording's counts of losses. */
void tc_gaps_add_losses(struct tc_trace *trace);
/* Sorts the gaps so far, and puts them in the recording. */
void tc_gaps_publish(struct tc_trace *trace);

#endif
