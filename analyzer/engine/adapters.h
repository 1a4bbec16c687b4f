/* Adapters at work: their derived types, and the events that feed them. */
#ifndef TC_ENGINE_ADAPTERS_H
#define TC_ENGINE_ADAPTERS_H

#include "engine/run.h"

/* Offers the recording to every adapter, which adds routes for what it can derive. */
void tc_adapters_create(struct tc_run *run);
void tc_adapters_destroy(struct tc_run *run);
/* Once the analyses have their actions: feeds each adapter whose events are in use. */
void tc_adapters_connect(struct tc_run *run);
void tc_adapters_tell(struct tc_run *run, const struct tc_event *record,
		      struct tc_task_change change);
void tc_adapters_settle(struct tc_run *run);

/* The recorded type at `index` among those that the adapter reads, if any; NULL past the last. */
const struct tc_event_type *tc_adapter_input(const struct tc_host *host, size_t index);

#endif
