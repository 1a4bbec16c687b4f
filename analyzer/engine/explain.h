/* The scheduler's model of a run, for the analyses that follow threads. */
#ifndef TC_ENGINE_EXPLAIN_H
#define TC_ENGINE_EXPLAIN_H

#include "engine/run.h"

/* Adds the model's actions to the routes, which must come before the matchers'. */
void tc_explain_connect(struct tc_run *run);
/* Waits for what analyses have put off, which must be done before they are destroyed. */
void tc_explain_catch_up(struct tc_run *run);
/* After the last event. */
void tc_explain_finish(struct tc_run *run);

#endif
