#include "perfdata/index/cgroups.h"

#include <limits.h>

void tc_stay_finder_init(struct tc_stay_finder *finder)
{
	*finder = (struct tc_stay_finder){ 0 };
	tc_map_init(&finder->stays, 2);
	tc_stay_finder_see(finder, 0, false, 0, 0);
}

void tc_stay_finder_deinit(struct tc_stay_finder *finder)
{
	tc_map_deinit(&finder->stays);
	tc_arena_deinit(&finder->arena);
}

static void close_latest(struct tc_stay_finder *finder)
{
	if (finder->latest)
		finder->latest->last_ns = TC_MAX(finder->latest->last_ns, finder->last_ns);
}

void tc_stay_finder_see(struct tc_stay_finder *finder, int32_t tid, bool from_payload,
			uint64_t cgroup_id, uint64_t time_ns)
{
	const uint64_t key[] = { tc_stay_task(tid, from_payload), cgroup_id };
	struct tc_map_slot *slot = tc_map_seek_words(&finder->stays, key, 2);
	struct tc_cgroup_stay *stay = slot->value;

	if (!stay) {
		stay = TC_NEW(&finder->arena, struct tc_cgroup_stay);
		*stay = (struct tc_cgroup_stay){ tid, from_payload, cgroup_id, time_ns, time_ns };
		tc_map_fill(&finder->stays, slot, key, stay);
	}
	stay->first_ns = TC_MIN(stay->first_ns, time_ns);
	close_latest(finder);
	finder->latest = stay;
	finder->task = key[0];
	finder->cgroup_id = cgroup_id;
	finder->last_ns = time_ns;
}

void tc_stay_finder_add(struct tc_stay_finder *finder, struct tc_stay_finder *more)
{
	close_latest(more);
	tc_map_for(slot, &more->stays) {
		const struct tc_cgroup_stay *stay = slot->value;

		tc_stay_finder_see(finder, stay->tid, stay->from_payload, stay->id, stay->first_ns);
		tc_stay_finder_see(finder, stay->tid, stay->from_payload, stay->id, stay->last_ns);
	}
}

void tc_stay_finder_finish(struct tc_stay_finder *finder, struct tc_scan *scan)
{
	close_latest(finder);
	tc_map_for(slot, &finder->stays)
		if (((struct tc_cgroup_stay *)slot->value)->tid > 0)
			tc_vec_push(&scan->cgroup_stays, *(struct tc_cgroup_stay *)slot->value);
}

void tc_scan_name_cgroup(struct tc_scan *scan, struct tc_cursor body)
{
	const uint64_t id = tc_cursor_u64(&body);
	const int most_bytes = (int)TC_MIN(tc_cursor_left(&body), PATH_MAX);

	if (most_bytes && *body.at)
		tc_vec_push(&scan->cgroups,
			    (struct tc_cgroup){ id, tc_format("%.*s", most_bytes, body.at) });
}
