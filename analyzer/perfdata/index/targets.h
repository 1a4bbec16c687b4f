/* Where the events that have samples were opened, by the id index. */
#ifndef TC_PERFDATA_INDEX_TARGETS_H
#define TC_PERFDATA_INDEX_TARGETS_H

#include "perfdata/format/bounds.h"
#include "perfdata/format/header.h"

struct tc_targets {
	bool known, any_cpu, chosen_tasks;
	uint32_t cpu_count, cpu_limit;
	uint64_t cpus[TC_MAX_CPUS / 64];
};

static inline bool tc_targets_have_cpu(const struct tc_targets *targets, uint32_t cpu)
{
	return targets->cpus[cpu / 64] >> cpu % 64 & 1;
}

struct tc_targets tc_targets_of(const struct tc_attrs *attrs);

#endif
