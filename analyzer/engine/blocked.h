/* The threads that were blocked before the recording began, which none of its events can show. */
#ifndef TC_ENGINE_BLOCKED_H
#define TC_ENGINE_BLOCKED_H

#include "engine/engine.h"

/* Adds the table "blocked" and its findings, if any such thread was kept and is selected. */
struct tc_error *tc_add_blocked_threads(const struct tc_recording *recording,
					const struct tc_request *request, struct tc_result *result);

#endif
