/*
 * Double frees: an end with no start, on a key that was released a moment ago. Only recipes that
 * define `unseen_until` are searched. That is, for an end, the latest time at which its key may
 * have been handed out with no event.
 */
#ifndef TC_PAIR_DOUBLE_FREE_H
#define TC_PAIR_DOUBLE_FREE_H

#include <tracecat/tracecat.h>

struct tc_double_frees;

/* In `begin`. Gives NULL where the recipe or the recording cannot show a double free. */
struct tc_error *tc_double_frees_create(struct tc_analysis *analysis, struct tc_double_frees **out);
void tc_double_frees_destroy(struct tc_double_frees *detector);
void tc_double_frees_add_start(struct tc_double_frees *detector, const struct tc_pair *start);
/* Takes each end, in order. One without a start has no row. */
void tc_double_frees_add_end(struct tc_double_frees *detector, const struct tc_pair *end);
void tc_double_frees_settle(struct tc_double_frees *detector);
/* Adds the table NAME-double-frees, if there are any. */
void tc_double_frees_report(struct tc_double_frees *detector);

#endif
