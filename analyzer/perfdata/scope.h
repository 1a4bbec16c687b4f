/* Which tasks, CPUs and hits a recording covers. Part of that shows only in perf's command line. */
#ifndef TC_PERFDATA_SCOPE_H
#define TC_PERFDATA_SCOPE_H

#include "perfdata/header.h"

/* Decides `any_cpu`, which means one buffer for each thread, where no CPU map has. */
void tc_scope_settle_buffers(struct tc_header *header);

bool tc_scope_has_all_tasks(const struct tc_header *header);
bool tc_scope_has_all_cpus(const struct tc_header *header);
/* Whether perf was told to write its output in parts. */
bool tc_scope_is_rotated(const struct tc_header *header);
/* Whether perf could be paused. */
bool tc_scope_is_controlled(const struct tc_header *header);
/* Sets `filtered` in the types, of which there is one for each attr. */
void tc_scope_mark_filtered(const struct tc_header *header, struct tc_event_type *types);

#endif
