#include "perfdata/index/cgroups.h"

#include <limits.h>

void tc_stay_finder_init(struct tc_stay_finder *finder)
{
	*finder = (struct tc_stay_finder){ 0 };
	tc_map_init(&finder->stays, 2);
}

void tc_stay_finder_deinit(struct tc_stay_finder *finder)
{
	tc_map_deinit(&finder->stays);
	tc_arena_deinit(&finder->arena);
}

void tc_stay_finder_seek(struct tc_stay_finder *finder, struct tc_cgroup_stay sample)
{
	const uint64_t key[] = { (uint64_t)sample.tid << 1 | sample.from_payload, sample.id };
	struct tc_map_slot *slot = tc_map_seek_words(&finder->stays, key, 2);

	finder->latest = slot->value;
	if (finder->latest)
		return;
	finder->latest = tc_arena_copy(&finder->arena, &sample, sizeof sample);
	tc_map_fill(&finder->stays, slot, key, finder->latest);
}

void tc_stay_finder_finish(const struct tc_stay_finder *finder, struct tc_scan *scan)
{
	tc_map_for(slot, &finder->stays)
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
