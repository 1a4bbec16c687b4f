/* Which cgroup each task's samples show, gathered in pass one, so that pass two knows it early. */
#ifndef TC_PERFDATA_INDEX_CGROUPS_H
#define TC_PERFDATA_INDEX_CGROUPS_H

#include "base/map.h"
#include "perfdata/format/walk.h"
#include "perfdata/index/totals.h"

/* One scanner's stays: one for each task and cgroup, however often the task came back. */
struct tc_stay_finder {
	struct tc_map stays;
	struct tc_arena arena;
	/* That of the latest sample. Its `last_ns` here may be ahead of the stay's own. */
	struct tc_cgroup_stay *latest;
	uint64_t task, cgroup_id, last_ns;
};

void tc_stay_finder_init(struct tc_stay_finder *finder);
void tc_stay_finder_deinit(struct tc_stay_finder *finder);
void tc_stay_finder_see(struct tc_stay_finder *finder, int32_t tid, bool from_payload,
			uint64_t cgroup_id, uint64_t time_ns);
void tc_stay_finder_add(struct tc_stay_finder *finder, struct tc_stay_finder *more);
void tc_stay_finder_finish(struct tc_stay_finder *finder, struct tc_scan *scan);

TC_INLINE uint64_t tc_stay_task(int32_t tid, bool from_payload)
{
	return (uint64_t)!from_payload << 32 | (uint32_t)tid;
}

/* Takes a sample that only makes the latest stay longer, as most do. False for any other. */
TC_INLINE bool tc_stay_finder_extend(struct tc_stay_finder *finder, int32_t tid, bool from_payload,
				     uint64_t cgroup_id, uint64_t time_ns)
{
	if (tc_unlikely(finder->task != tc_stay_task(tid, from_payload)) ||
	    tc_unlikely(finder->cgroup_id != cgroup_id) ||
	    tc_unlikely((int64_t)time_ns < (int64_t)finder->last_ns))
		return false;
	finder->last_ns = time_ns;
	return true;
}

/* Takes the body of a CGROUP record. */
void tc_scan_name_cgroup(struct tc_scan *scan, struct tc_cursor body);

#endif
