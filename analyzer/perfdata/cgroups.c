#include "perfdata/cgroups.h"

#include "perfdata/stream/reader.h"

#include <inttypes.h>

#define ROOT_ID 1

static int by_task_and_time(const void *a, const void *b)
{
	const struct tc_cgroup_stay *left = a, *right = b;

	if (left->tid != right->tid)
		return TC_COMPARE(left->tid, right->tid);
	return left->first_ns != right->first_ns ? TC_COMPARE(left->first_ns, right->first_ns)
						 : TC_COMPARE(left->id, right->id);
}

/* Sorts the stays, joins those that go on in one cgroup, and drops those that have no id. */
static void join_stays(struct tc_scan *scan)
{
	struct tc_cgroup_stay *kept = NULL;
	size_t count = 0;

	tc_vec_sort(&scan->cgroup_stays, by_task_and_time);
	tc_vec_for(stay, &scan->cgroup_stays) {
		if (kept && kept->tid == stay->tid && kept->id == stay->id) {
			kept->last_ns = TC_MAX(kept->last_ns, stay->last_ns);
		} else if (stay->id) {
			kept = &scan->cgroup_stays.at[count++];
			*kept = *stay;
		}
	}
	scan->cgroup_stays.count = count;
}

/* The tasks that came back to a cgroup. Only their samples in time order tell when. */
struct returners {
	struct tc_trace *trace;
	struct tc_map latest_by_tid;
};

static bool follow_returner(void *context, const struct tc_event *event)
{
	const struct returners *returners = context;
	const struct tc_recording *recording = &returners->trace->recording;
	struct tc_cgroup_stay *stay =
		tc_map_get(&returners->latest_by_tid, &(uint64_t){ event->tid });

	if (!stay || event->type_index >= TC_RECORD_FIRST ||
	    (recording->pid_namespace &&
	     !(recording->types[event->type_index]->has & TC_HAS_PAYLOAD)))
		return true;
	const uint64_t id = tc_event_detail(event)->cgroup_id;

	if (id && id != stay->id) {
		tc_vec_push(&returners->trace->scan.cgroup_stays, *stay);
		*stay = (struct tc_cgroup_stay){ event->tid, .id = id, .first_ns = event->time_ns };
	}
	if (id)
		stay->last_ns = event->time_ns;
	return true;
}

static struct tc_error *untangle_stays(struct tc_trace *trace)
{
	TC_FREED uint8_t *delivery = tc_alloc(trace->recording.type_count, sizeof *delivery);
	struct returners returners = { trace };
	struct tc_scan *scan = &trace->scan;
	struct tc_window span = { UINT64_MAX, 0 };
	struct tc_error *err = NULL;

	tc_map_init(&returners.latest_by_tid, 1);
	tc_vec_for(stay, &scan->cgroup_stays)
		if (stay > scan->cgroup_stays.at && stay[-1].tid == stay->tid &&
		    stay[-1].last_ns > stay->first_ns)
			tc_map_ensure(&returners.latest_by_tid, &(uint64_t){ stay->tid },
				      &trace->arena, sizeof *stay);
	tc_vec_for(stay, &scan->cgroup_stays)
		if (tc_map_get(&returners.latest_by_tid, &(uint64_t){ stay->tid })) {
			span = (struct tc_window){ TC_MIN(span.begin_ns, stay->first_ns),
						   TC_MAX(span.end_ns, stay->last_ns) };
			stay->id = 0;
		}
	tc_vec_for(attr, &trace->header->attrs.list)
		if (attr->sample_type & PERF_SAMPLE_CGROUP && !attr->is_member && !attr->is_off_cpu)
			delivery[attr->index] = TC_DELIVER_DETAIL;
	if (returners.latest_by_tid.count)
		err = tc_trace_visit(trace, &(struct tc_read_plan){ delivery, &span, 1 },
				     follow_returner, &returners);
	tc_map_for(slot, &returners.latest_by_tid)
		tc_vec_push(&scan->cgroup_stays, *(struct tc_cgroup_stay *)slot->value);
	tc_map_deinit(&returners.latest_by_tid);
	join_stays(scan);
	return err;
}

/* A cgroup whose record was lost, or lay outside what perf could see, goes by its number. */
static void name_stays(struct tc_scan *scan)
{
	TC_DEFER(tc_map_deinit) struct tc_map paths;

	tc_map_init(&paths, 1);
	/* perf names none where it finds no cgroup file system. */
	if (!scan->cgroups.count)
		tc_vec_push(&scan->cgroups, (struct tc_cgroup){ ROOT_ID, tc_format("/") });
	/* Each part of a rotated recording names them again. */
	const size_t named = scan->cgroups.count;

	scan->cgroups.count = 0;
	for (size_t i = 0; i < named; i++) {
		const struct tc_cgroup cgroup = scan->cgroups.at[i];

		if (tc_map_get(&paths, &cgroup.id)) {
			free(cgroup.path);
			continue;
		}
		tc_map_put(&paths, &cgroup.id, cgroup.path);
		tc_vec_push(&scan->cgroups, cgroup);
	}
	tc_vec_for(stay, &scan->cgroup_stays) {
		stay->path = tc_map_get(&paths, &stay->id);
		if (stay->path)
			continue;
		char *number = tc_format(":%" PRIu64, stay->id);

		tc_vec_push(&scan->cgroups, (struct tc_cgroup){ stay->id, number });
		tc_map_put(&paths, &stay->id, number);
		stay->path = number;
	}
}

struct tc_error *tc_trace_settle_cgroups(struct tc_trace *trace)
{
	struct tc_scan *scan = &trace->scan;

	tc_vec_for(attr, &trace->header->attrs.list)
		trace->recording.has_cgroups |= !!(attr->sample_type & PERF_SAMPLE_CGROUP);
	if (!trace->recording.has_cgroups)
		return NULL;
	for (uint32_t i = 0; i < trace->recording.type_count; i++)
		if (trace->types[i].has & TC_HAS_TID)
			trace->types[i].has |= TC_HAS_CGROUP;
	tc_vec_for(stay, &scan->cgroup_stays)
		if (trace->recording.pid_namespace && !stay->from_payload)
			stay->id = 0;
	join_stays(scan);
	TC_TRY(untangle_stays(trace));
	name_stays(scan);
	trace->extras.cgroups = scan->cgroups.at;
	trace->extras.cgroup_count = scan->cgroups.count;
	trace->extras.cgroup_stays = scan->cgroup_stays.at;
	trace->extras.cgroup_stay_count = scan->cgroup_stays.count;
	return NULL;
}
