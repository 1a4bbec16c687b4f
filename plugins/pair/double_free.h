/*
 * Double frees: an end with no start, on a key that was released a moment ago. Only recipes that
 * define `unseen_until` are searched. That is, for an end, the latest time at which its key may
 * have been handed out with no event.
 */
#ifndef TC_PAIR_DOUBLE_FREE_H
#define TC_PAIR_DOUBLE_FREE_H

#include <tracecat/tracecat.h>

struct tc_twice;

/* In `begin`. Gives NULL where the recipe or the recording cannot show a double free. */
struct tc_error *tc_twice_create(struct tc_analysis *analysis, struct tc_twice **out);
void tc_twice_destroy(struct tc_twice *twice);
void tc_twice_see_start(struct tc_twice *twice, const struct tc_pair *start);
/* Takes each end, in order. One without a start has no row. */
void tc_twice_see(struct tc_twice *twice, const struct tc_pair *end);
void tc_twice_settle(struct tc_twice *twice);
/* Adds the table NAME-double-frees, if there are any. */
void tc_twice_report(struct tc_twice *twice);

#endif
