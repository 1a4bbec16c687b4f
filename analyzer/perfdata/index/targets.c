#include "perfdata/index/targets.h"

struct tc_targets tc_targets_of(const struct tc_attrs *attrs)
{
	struct tc_targets targets = { 0 };

	tc_map_for(slot, &attrs->ids) {
		const struct tc_id *id = slot->value;

		if (!id->indexed ||
		    (attrs->list.count > 1 && tc_attr_is_dummy(&attrs->list.at[id->attr_index])))
			continue;
		targets.known = true;
		targets.chosen_tasks |= id->tid != -1;
		targets.any_cpu |= id->cpu == -1;
		if (id->cpu >= 0 && !tc_targets_have_cpu(&targets, id->cpu)) {
			targets.cpus[id->cpu / 64] |= UINT64_C(1) << id->cpu % 64;
			targets.cpu_count++;
			targets.cpu_limit = TC_MAX(targets.cpu_limit, id->cpu + 1U);
		}
	}
	return targets;
}
