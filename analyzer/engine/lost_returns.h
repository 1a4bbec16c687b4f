/*
 * Calls in user space whose return probes never fire: those left by longjmp or an exception, and
 * those past the kernel's limit on depth. Only later events tell them from calls that are still
 * running, so where entries and returns differ in number, the probes are read once beforehand.
 */
#ifndef TC_ENGINE_LOST_RETURNS_H
#define TC_ENGINE_LOST_RETURNS_H

#include "engine/analysis.h"

struct tc_lost_returns;

/*
 * Before the matcher is connected: has such calls abandoned as soon as they are over. Sets `out`
 * only if there may be any, and then even on failure.
 */
struct tc_error *tc_lost_returns_connect(struct tc_analysis *analysis,
					 struct tc_lost_returns **out);
/* Accepts NULL. */
void tc_lost_returns_destroy(struct tc_lost_returns *lost);

#endif
