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
	struct tc_cgroup_stay *latest;
};

void tc_stay_finder_init(struct tc_stay_finder *finder);
void tc_stay_finder_deinit(struct tc_stay_finder *finder);
struct tc_cgroup_stay *tc_stay_finder_seek(struct tc_stay_finder *finder, int32_t tid,
					   bool from_payload, uint64_t cgroup_id, uint64_t time_ns);
void tc_stay_finder_add(struct tc_stay_finder *finder, const struct tc_stay_finder *more);
void tc_stay_finder_finish(const struct tc_stay_finder *finder, struct tc_scan *scan);

TC_INLINE void tc_stay_finder_see(struct tc_stay_finder *finder, int32_t tid, bool from_payload,
				  uint64_t cgroup_id, uint64_t time_ns)
{
	struct tc_cgroup_stay *latest = finder->latest;

	if (tc_unlikely(latest->tid != tid || latest->id != cgroup_id ||
			latest->from_payload != from_payload || time_ns < latest->first_ns))
		latest = tc_stay_finder_seek(finder, tid, from_payload, cgroup_id, time_ns);
	latest->last_ns = TC_MAX(latest->last_ns, time_ns);
}

/* Takes the body of a CGROUP record. */
void tc_scan_name_cgroup(struct tc_scan *scan, struct tc_cursor body);

#endif
