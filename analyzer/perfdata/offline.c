/* A CPU that goes offline loses perf's events, and does not get them back when it returns. */
#include "perfdata/coverage.h"

#include "perfdata/index/gaps.h"
#include "perfdata/stream/decode.h"
#include "perfdata/trace.h"

/* Both are 0 for a CPU that stayed online. */
struct absence {
	uint64_t left_ns, back_ns;
};

struct return_search {
	const struct tc_recording *recording;
	struct absence *by_cpu;
	uint32_t still_away;
};

static bool field_starts_with(const struct tc_event_type *type, const struct tc_event *event,
			      const char *field_name, const char *prefix)
{
	const struct tc_field *field = tc_type_field(type, field_name);
	uint32_t size_bytes = 0;
	const unsigned char *comm = field ? tc_field_bytes(field, event, &size_bytes) : NULL;

	return comm && size_bytes >= strlen(prefix) && memcmp(comm, prefix, strlen(prefix)) == 0;
}

/* The kernel takes a CPU's events away in that CPU's hotplug thread, so its samples end there. */
static struct tc_error *ends_in_hotplug(const struct tc_trace *trace, size_t cpu, bool *found)
{
	const struct tc_header *header = trace->header;
	const int32_t hotplug_tid =
		cpu < header->hotplug_tids.count ? header->hotplug_tids.at[cpu] : 0;
	const uint64_t position = trace->scan.buffers.at[cpu].last_sample;
	const struct tc_segment *segment = tc_trace_segment_at(trace, position);
	const uint64_t offset = position - segment->position;
	unsigned char head[TC_HEAD_BYTES];

	TC_TRY(tc_file_read(&segment->file, offset, head, sizeof head));
	const size_t size_bytes = tc_record_at(head, offset, header->swap).size_bytes;
	TC_FREED unsigned char *record = tc_alloc(size_bytes + TC_SLACK_BYTES, 1);
	TC_FREED struct tc_event *event = tc_alloc(1, tc_decoded_bytes_at_most(size_bytes));

	TC_TRY(tc_file_read(&segment->file, offset, record, size_bytes));
	const struct tc_attr *attr =
		tc_sample_attr(&header->attrs, record, size_bytes, header->swap);

	if (!attr)
		return tc_fail_changed();
	event->type_index = attr->index;
	TC_TRY(tc_decode(trace, false, record, size_bytes, event));
	*found = field_starts_with(&trace->types[attr->index], event, "next_comm",
				   TC_HOTPLUG_COMM) ||
		 (hotplug_tid && event->sampled_tid == hotplug_tid);
	return NULL;
}

static bool shows_all_targets(const struct tc_event_type *type)
{
	return tc_type_is_wakeup(type) && tc_type_field(type, "target_cpu") && !type->thinned &&
	       !type->filtered;
}

static bool find_return(void *context, const struct tc_event *event)
{
	struct return_search *search = context;

	if (event->type_index >= TC_RECORD_FIRST)
		return true;
	const struct tc_event_type *type = search->recording->types[event->type_index];
	const uint64_t cpu = tc_field_number(tc_type_field(type, "target_cpu"), event, 0);
	struct absence *absence = cpu < search->recording->cpu_count ? &search->by_cpu[cpu] : NULL;

	/* These two threads finish taking it down. */
	if (absence && absence->left_ns && !absence->back_ns && event->time_ns > absence->left_ns &&
	    !field_starts_with(type, event, "comm", TC_HOTPLUG_COMM) &&
	    !field_starts_with(type, event, "comm", "migration/")) {
		absence->back_ns = event->time_ns;
		search->still_away--;
	}
	return search->still_away;
}

static void note_absence(const struct tc_trace *trace, const struct absence *by_cpu,
			 struct tc_notes *notes)
{
	uint32_t first = 0, count = 0;

	for (uint32_t cpu = 0; cpu < trace->recording.cpu_count; cpu++)
		if (by_cpu[cpu].left_ns &&
		    (!count++ || by_cpu[cpu].left_ns < by_cpu[first].left_ns))
			first = cpu;
	tc_note(notes, "%s: CPU %u went offline at %.6f, and was not recorded after that%s",
		tc_part_label(trace->parts.at[0]), first, (double)by_cpu[first].left_ns / 1e9,
		count > 1 ? "; so did others" : "");
}

struct tc_error *tc_trace_add_offline_cpus(struct tc_trace *trace, struct tc_notes *notes)
{
	const struct tc_recording *recording = &trace->recording;
	TC_FREED struct absence *by_cpu = tc_alloc(recording->cpu_count, sizeof *by_cpu);
	TC_FREED uint8_t *delivery = tc_alloc(recording->type_count, sizeof *delivery);
	struct return_search search = { recording, by_cpu };
	bool has_wakeups = false;

	if (!recording->all_tasks || trace->header->attrs.backward)
		return NULL;
	for (size_t cpu = 0; cpu < TC_MIN(trace->scan.buffers.count, recording->cpu_count); cpu++) {
		const struct tc_buffer *buffer = &trace->scan.buffers.at[cpu];
		bool left = false;

		if (buffer->last_sample && buffer->last_ns < recording->last_ns)
			TC_TRY(ends_in_hotplug(trace, cpu, &left));
		by_cpu[cpu].left_ns = left ? buffer->last_ns : 0;
		search.still_away += left;
	}
	if (!search.still_away)
		return NULL;
	for (uint32_t i = 0; i < recording->type_count; i++)
		if (shows_all_targets(recording->types[i])) {
			delivery[i] = TC_DELIVER_EVENT;
			has_wakeups = true;
		}
	if (has_wakeups)
		TC_TRY(tc_trace_visit(trace, &(struct tc_read_plan){ delivery }, find_return,
				      &search));
	for (uint32_t cpu = 0; cpu < recording->cpu_count; cpu++) {
		/* Without wakeups, it may have come back at any time. */
		const uint64_t back_ns = has_wakeups ? by_cpu[cpu].back_ns : by_cpu[cpu].left_ns;

		if (by_cpu[cpu].left_ns)
			tc_gaps_add(trace, (struct tc_gap){ back_ns ? back_ns : recording->last_ns,
							    recording->last_ns, (int32_t)cpu,
							    TC_GAP_OFFLINE });
	}
	note_absence(trace, by_cpu, notes);
	return NULL;
}
