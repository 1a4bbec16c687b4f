#include "perfdata/stream/counters.h"

/* Each member gets a copy of the whole sample, so both are bounded. */
#define MAX_MEMBERS 64
#define BATCH_BYTES (256U << 10)

struct reading {
	uint64_t value, time_ns;
};

struct tc_counters {
	const struct tc_trace *trace;
	const struct tc_read_plan *wanted;
	struct tc_read_plan needed;
	struct tc_map readings; /* the last, by id and perhaps thread */
	struct tc_arena arena;
	size_t gaps_begun;
	uint64_t *gap_end_ns; /* the latest end among those, indexed by CPU + 1 */
	TC_VEC(const struct tc_event *) events;
	struct tc_arena copies;
	size_t copied_bytes;
};

struct tc_counters *tc_counters_create(const struct tc_trace *trace,
				       const struct tc_read_plan *plan,
				       const struct tc_read_plan **to_read)
{
	const struct tc_attrs *attrs = &trace->header->attrs;
	bool wants_members = false, wants_leaders = false;

	tc_vec_for(attr, &attrs->list) {
		wants_members |= attr->is_member && plan->delivery[attr->index];
		wants_leaders |= attr->sample_type & PERF_SAMPLE_READ &&
				 trace->types[attr->index].thinned &&
				 plan->delivery[attr->index] == TC_DELIVER_DETAIL;
	}
	if (!wants_members && !wants_leaders)
		return NULL;
	struct tc_counters *counters = tc_alloc(1, sizeof *counters);
	uint8_t *delivery = (uint8_t *)tc_arena_copy(&counters->arena, plan->delivery,
						     trace->recording.type_count);

	tc_vec_for(attr, &attrs->list)
		if (attr->sample_type & PERF_SAMPLE_READ &&
		    (wants_members || delivery[attr->index]))
			delivery[attr->index] = TC_DELIVER_DETAIL;
	counters->trace = trace;
	counters->wanted = plan;
	/* No windows, since a rise depends on the sample before. */
	counters->needed.delivery = delivery;
	*to_read = &counters->needed;
	counters->gap_end_ns = tc_alloc(trace->recording.cpu_count + 1UL, sizeof(uint64_t));
	tc_map_init(&counters->readings, 2);
	return counters;
}

void tc_counters_destroy(struct tc_counters *counters)
{
	if (!counters)
		return;
	tc_map_deinit(&counters->readings);
	tc_arena_deinit(&counters->arena);
	tc_arena_deinit(&counters->copies);
	free(counters->gap_end_ns);
	free(counters->events.at);
	free(counters);
}

static uint64_t whole_since_ns(struct tc_counters *counters, const struct tc_event *event)
{
	const struct tc_recording *recording = &counters->trace->recording;
	uint64_t *end_ns = counters->gap_end_ns;

	for (; counters->gaps_begun < recording->gap_count; counters->gaps_begun++) {
		const struct tc_gap *gap = &recording->gaps[counters->gaps_begun];

		if (gap->begin_ns >= event->time_ns)
			break;
		end_ns[gap->cpu + 1] = TC_MAX(end_ns[gap->cpu + 1], gap->end_ns);
	}
	return TC_MAX(end_ns[0], end_ns[event->cpu + 1]);
}

/* False if samples are missing before this one: their share must not go to its stack. */
static bool find_rise(struct tc_counters *counters, const struct tc_event *event,
		      const struct tc_counter *counter, uint64_t *rise)
{
	const struct tc_trace *trace = counters->trace;
	/* A thread that inherits an event keeps its id, but counts for itself. */
	const bool by_thread = trace->header->attrs.list.at[event->type_index].inherits &&
			       !trace->recording.all_tasks;
	const uint64_t key[] = { counter->id, by_thread ? (uint32_t)event->sampled_tid : 0 };
	struct reading *last = tc_map_get(&counters->readings, key);
	const bool known = last || trace->from_the_start;

	if (!last)
		tc_map_put(&counters->readings, key,
			   last = TC_NEW(&counters->arena, struct reading));
	const bool whole = last->time_ns >= whole_since_ns(counters, event);

	/* It falls when a new thread has taken an old one's tid. */
	*rise = counter->value - (counter->value < last->value ? 0 : last->value);
	*last = (struct reading){ counter->value, event->time_ns };
	return known && whole;
}

static const void *moved(const void *pointer, const struct tc_detail *from,
			 const struct tc_detail *to)
{
	const size_t offset = (uintptr_t)pointer - (uintptr_t)from;

	return pointer ? (const char *)to + offset : NULL;
}

/* The payload stays with the leader, and the chain where it is, which outlives the copy. */
static void add_member(struct tc_counters *counters, const struct tc_event *event,
		       uint16_t type_index, uint64_t rise)
{
	const struct tc_detail *from = tc_event_detail(event);
	const size_t detail_bytes = (const char *)event + event->size_bytes - (const char *)from;
	struct tc_event *copy = tc_arena_alloc(&counters->copies, sizeof *copy + detail_bytes);
	struct tc_detail *detail = memcpy(copy->payload, from, detail_bytes);

	*copy = *event;
	copy->type_index = type_index;
	copy->payload_bytes = 0;
	copy->size_bytes = sizeof *copy + detail_bytes;
	detail->period = rise;
	detail->branches = moved(from->branches, from, detail);
	detail->user_regs = moved(from->user_regs, from, detail);
	detail->counters = moved(from->counters, from, detail);
	counters->copied_bytes += copy->size_bytes;
	tc_vec_push(&counters->events, copy);
}

static void read_group(struct tc_counters *counters, const struct tc_event *event, bool in_window)
{
	const struct tc_trace *trace = counters->trace;
	struct tc_detail *detail = (struct tc_detail *)tc_event_detail(event);

	for (uint32_t i = 0; i < TC_MIN(detail->counter_count, 1 + MAX_MEMBERS); i++) {
		const struct tc_counter *counter = &detail->counters[i];
		const uint16_t index = counter->type_index;
		uint64_t rise;

		if (index == UINT16_MAX || !find_rise(counters, event, counter, &rise))
			continue;
		if (index == event->type_index && trace->types[index].thinned)
			detail->period = rise;
		else if (rise && in_window && trace->header->attrs.list.at[index].is_member &&
			 counters->wanted->delivery[index])
			add_member(counters, event, index, rise);
	}
}

struct tc_batch tc_counters_expand(struct tc_counters *counters, struct tc_batch *read)
{
	const struct tc_read_plan *wanted = counters->wanted;

	tc_arena_deinit(&counters->copies);
	counters->events.count = counters->copied_bytes = 0;
	for (; read->count && counters->copied_bytes < BATCH_BYTES; read->count--) {
		const struct tc_event *event = *read->events++;
		const uint16_t index = event->type_index;
		const bool in_window = !wanted->window_count ||
				       tc_plan_meets(wanted, event->time_ns, event->time_ns);

		if (index >= TC_RECORD_FIRST || (in_window && wanted->delivery[index]))
			tc_vec_push(&counters->events, event);
		if (index < TC_RECORD_FIRST &&
		    counters->needed.delivery[index] == TC_DELIVER_DETAIL)
			read_group(counters, event, in_window);
	}
	return (struct tc_batch){ counters->events.at, counters->events.count };
}
