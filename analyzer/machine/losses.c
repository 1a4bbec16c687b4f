#include "machine/losses.h"

void tc_losses_init(struct tc_losses *losses, const struct tc_recording *recording)
{
	*losses = (struct tc_losses){ .gaps = recording->gaps, .count = recording->gap_count };
	tc_map_init(&losses->latest_by_cpu, 1);
}

void tc_losses_deinit(struct tc_losses *losses)
{
	tc_map_deinit(&losses->latest_by_cpu);
}

void tc_losses_advance(struct tc_losses *losses, uint64_t now_ns)
{
	for (; losses->begun < losses->count; losses->begun++) {
		const struct tc_gap *gap = &losses->gaps[losses->begun];
		const uint64_t cpu = (uint32_t)gap->cpu;
		const struct tc_gap *latest = tc_map_get(&losses->latest_by_cpu, &cpu);

		losses->next_begin_ns = gap->begin_ns;
		if (gap->begin_ns >= now_ns)
			return;
		losses->end_ns = TC_MAX(losses->end_ns, gap->end_ns);
		if (gap->cause != TC_GAP_NEVER_COPIED && gap->cause != TC_GAP_OFFLINE)
			losses->strict_end_ns = TC_MAX(losses->strict_end_ns, gap->end_ns);
		if (gap->cpu < 0)
			losses->anywhere_end_ns = TC_MAX(losses->anywhere_end_ns, gap->end_ns);
		else if (!latest || latest->end_ns < gap->end_ns)
			tc_map_put(&losses->latest_by_cpu, &cpu, (void *)gap);
	}
	losses->next_begin_ns = UINT64_MAX;
}

bool tc_losses_on_cpu(const struct tc_losses *losses, uint64_t start_ns, int32_t cpu)
{
	const struct tc_gap *latest =
		tc_map_get(&losses->latest_by_cpu, &(uint64_t){ (uint32_t)cpu });

	return losses->anywhere_end_ns > start_ns || (latest && latest->end_ns > start_ns);
}

bool tc_lost_during(const struct tc_recording *recording, uint64_t begin_ns, uint64_t end_ns)
{
	for (size_t i = 0; i < recording->gap_count && recording->gaps[i].begin_ns <= end_ns; i++)
		if (recording->gaps[i].end_ns >= begin_ns)
			return true;
	return false;
}
