#include "perfdata/index/totals.h"

void tc_scan_init(struct tc_scan *scan)
{
	*scan = (struct tc_scan){ .first_ns = UINT64_MAX, .start_ns = UINT64_MAX };
}

void tc_scan_deinit(struct tc_scan *scan)
{
	free(scan->runs.at);
	free(scan->types.at);
	free(scan->buffers.at);
	free(scan->losses.at);
	free(scan->throttles.at);
	free(scan->deferred.at);
	tc_vec_for(cgroup, &scan->cgroups)
		free(cgroup->path);
	free(scan->cgroups.at);
	free(scan->cgroup_stays.at);
	tc_scan_init(scan);
}

/* Takes the other's memory where it can, since these are the lists that grow with the file. */
#define MOVE_ALL(vec, more)                                                                        \
	do {                                                                                       \
		if ((vec)->at) {                                                                   \
			tc_vec_for(item, more)                                                     \
				tc_vec_push(vec, *item);                                           \
		} else {                                                                           \
			*(vec) = *(more);                                                          \
			(more)->at = NULL;                                                         \
		}                                                                                  \
	} while (0)

static void append_tallies(struct tc_scan *scan, const struct tc_scan *later)
{
	for (size_t i = 0; i < later->types.count; i++) {
		if (i == scan->types.count)
			tc_vec_push(&scan->types,
				    (struct tc_type_tally){ .shortest_bytes = UINT32_MAX });
		struct tc_type_tally *tally = &scan->types.at[i];
		const uint64_t samples = tally->samples + later->types.at[i].samples;

		if (later->types.at[i].shortest_bytes < tally->shortest_bytes)
			*tally = later->types.at[i];
		tally->samples = samples;
	}
	for (size_t i = 0; i < later->buffers.count; i++) {
		if (i == scan->buffers.count)
			tc_vec_push(&scan->buffers, (struct tc_buffer){ 0 });
		struct tc_buffer *buffer = &scan->buffers.at[i];
		const struct tc_buffer *more = &later->buffers.at[i];

		if (!more->last_ns)
			continue;
		buffer->oldest_ns = buffer->last_ns ? TC_MIN(buffer->oldest_ns, more->oldest_ns)
						    : more->oldest_ns;
		buffer->last_ns = more->last_ns;
		buffer->last_sample = more->last_sample ? more->last_sample : buffer->last_sample;
		buffer->size_bytes += more->size_bytes;
	}
}

void tc_scan_append(struct tc_scan *scan, struct tc_scan *later)
{
	tc_vec_for(found, &later->losses) {
		struct tc_loss loss = *found;

		if (!loss.gap.begin_ns && loss.buffer >= 0 &&
		    (size_t)loss.buffer < scan->buffers.count)
			loss.gap.begin_ns = scan->buffers.at[loss.buffer].last_ns;
		tc_vec_push(&scan->losses, loss);
	}
	append_tallies(scan, later);
	MOVE_ALL(&scan->runs, &later->runs);
	MOVE_ALL(&scan->throttles, &later->throttles);
	MOVE_ALL(&scan->deferred, &later->deferred);
	MOVE_ALL(&scan->cgroup_stays, &later->cgroup_stays);
	MOVE_ALL(&scan->cgroups, &later->cgroups);
	later->cgroups.count = 0;
	if (later->round_ns) {
		scan->settled_ns = later->settled_ns ? later->settled_ns : scan->round_ns;
		scan->round_ns = later->round_ns;
	}
	scan->final_ns = later->final_ns;
	scan->ends_with_round = later->ends_with_round;
	scan->first_ns = TC_MIN(scan->first_ns, later->first_ns);
	scan->last_ns = TC_MAX(scan->last_ns, later->last_ns);
	scan->start_ns = TC_MIN(scan->start_ns, later->start_ns);
	scan->cpu_count = TC_MAX(scan->cpu_count, later->cpu_count);
	scan->strays += later->strays;
	scan->foreign_tids += later->foreign_tids;
	scan->switches += later->switches;
	scan->unknown_records += later->unknown_records;
	scan->throttle_count += later->throttle_count;
	scan->aux_records += later->aux_records;
	scan->lost_in_buffers = tc_saturated_sum(scan->lost_in_buffers, later->lost_in_buffers);
	scan->lost_by_totals = tc_saturated_sum(scan->lost_by_totals, later->lost_by_totals);
	scan->lost_in_hardware = tc_saturated_sum(scan->lost_in_hardware, later->lost_in_hardware);
	tc_scan_deinit(later);
}
