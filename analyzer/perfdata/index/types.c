/* Event types, from attrs and formats. */
#include "perfdata/index/timeline.h"

#include "perfdata/format/sideband.h"

#define OFF_CPU_NAME "offcpu-time"
#define MODIFIERS "ukhIGHpPSDWebRX"
#define KNOWN_SAMPLE_BITS (((uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1)
/* Old kernels give a few exiting tasks a tid of 0. In a namespace, most samples differ. */
#define FOREIGN_TIDS_PER_CENT 1

static const char *standard_name(const struct tc_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
	};
	const uint32_t config = attr->config; /* the high half picks a PMU on hybrid machines */

	if (attr->type == PERF_TYPE_HARDWARE && config < TC_COUNT_OF(hardware))
		return hardware[config];
	return attr->type == PERF_TYPE_SOFTWARE && config < TC_COUNT_OF(software) ? software[config]
										  : NULL;
}

/* "cycles:ppp" and "cpu-clock/freq=99/" lose their ends; "cpu/mem-loads/P" only its P. */
static const char *without_modifiers(const struct tc_attr *attr, struct tc_arena *arena)
{
	char *name = tc_arena_format(arena, "%s", attr->name);
	char *first_slash = strchr(name, '/'), *last_slash = strrchr(name, '/');
	char *colon = strrchr(name, ':');
	const size_t head = first_slash ? (size_t)(first_slash - name) : 0;

	if (first_slash && first_slash != last_slash) {
		if (colon && colon > first_slash && colon < last_slash &&
		    colon + 1 + strspn(colon + 1, MODIFIERS) == last_slash) {
			*colon = '/';
			last_slash = colon;
		}
		const bool names_pmu =
			attr->type != PERF_TYPE_SOFTWARE && !attr->is_tracepoint &&
			(attr->type != PERF_TYPE_HARDWARE || tc_starts_with(name, "cpu_") ||
			 memchr(first_slash, '=', last_slash - first_slash) == NULL);

		name[names_pmu ? (size_t)(last_slash - name) + 1 : head] = '\0';
	} else if (colon && !colon[1 + strspn(colon + 1, MODIFIERS)] &&
		   (!attr->is_tracepoint || colon != strchr(name, ':'))) {
		*colon = '\0';
	}
	return name;
}

static const char *name_of(const struct tc_attr *attr, struct tc_arena *arena)
{
	const char *name = attr->name ? without_modifiers(attr, arena) : "";

	if (*name)
		return name;
	if (standard_name(attr))
		return standard_name(attr);
	if (attr->is_tracepoint)
		return tc_arena_format(arena, "tracepoint:%" PRIu64, attr->config);
	return tc_arena_format(arena, "pmu%u:0x%" PRIx64, attr->type, attr->config);
}

static uint32_t contents_of(const struct tc_attr *attr)
{
	static const struct {
		uint64_t sample_bits;
		enum tc_has has;
	} parts[] = {
		{ PERF_SAMPLE_TIME, TC_HAS_TIME },
		{ PERF_SAMPLE_TID, TC_HAS_TID },
		{ PERF_SAMPLE_CPU, TC_HAS_CPU },
		{ PERF_SAMPLE_IP, TC_HAS_IP },
		{ PERF_SAMPLE_ADDR, TC_HAS_ADDR },
		{ PERF_SAMPLE_STREAM_ID, TC_HAS_STREAM_ID },
		{ PERF_SAMPLE_WEIGHT_TYPE, TC_HAS_WEIGHT },
		{ PERF_SAMPLE_DATA_SRC, TC_HAS_DATA_SOURCE },
		{ PERF_SAMPLE_CALLCHAIN, TC_HAS_CHAIN },
		{ PERF_SAMPLE_STACK_USER, TC_HAS_USER_STACK },
		{ PERF_SAMPLE_READ, TC_HAS_COUNTERS },
	};
	uint32_t has = 0;

	for (size_t i = 0; i < TC_COUNT_OF(parts); i++)
		if (attr->sample_type & parts[i].sample_bits)
			has |= parts[i].has;
	if (attr->is_tracepoint && attr->sample_type & PERF_SAMPLE_RAW)
		has |= TC_HAS_PAYLOAD | TC_HAS_TID;
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		has |= TC_HAS_BRANCH_CALLS;
	return has;
}

static bool is_clock(const struct tc_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* The kernel ignores a software event's fixed period if samples carry their own. */
static bool is_thinned(const struct tc_attr *attr)
{
	const bool counts_hits =
		attr->is_tracepoint || (attr->type == PERF_TYPE_SOFTWARE && !is_clock(attr));

	if (attr->frequency_hz || !attr->period)
		return true;
	return attr->period > 1 && !(counts_hits && attr->sample_type & PERF_SAMPLE_PERIOD);
}

static struct tc_event_type type_of(struct tc_trace *trace, struct tc_attr *attr)
{
	const struct tc_format *format = tc_formats_find(&trace->formats, attr);
	struct tc_event_type type = {
		.name = format ? format->name : name_of(attr, &trace->arena),
		.index = attr->index,
		.source = attr->is_tracepoint	   ? TC_SOURCE_TRACEPOINT
			  : tc_attr_is_dummy(attr) ? TC_SOURCE_DUMMY
						   : TC_SOURCE_COUNTER,
		.has = contents_of(attr),
		.print_format = format ? format->print_format : NULL,
		.format_missing =
			attr->is_tracepoint && !format && attr->sample_type & PERF_SAMPLE_RAW,
		.thinned = !tc_attr_is_dummy(attr) && is_thinned(attr),
		.frequency_hz = attr->frequency_hz,
		.period = attr->period,
		.max_chain_depth = attr->max_chain_depth,
		.user_regs_mask =
			attr->sample_type & PERF_SAMPLE_REGS_USER ? attr->user_regs_mask : 0,
		.samples = trace->scan.types.at[attr->index].samples,
	};

	if (format && type.has & TC_HAS_PAYLOAD) {
		type.fields = format->fields;
		type.field_count = format->field_count;
	}
	attr->is_off_cpu =
		attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
		attr->sample_type & PERF_SAMPLE_RAW && strcmp(type.name, OFF_CPU_NAME) == 0;
	if (attr->is_off_cpu)
		type.has |= TC_HAS_TID | TC_HAS_IP | TC_HAS_CHAIN;
	type.period_is_ns = is_clock(attr) || strcmp(type.name, OFF_CPU_NAME) == 0 ||
			    tc_starts_with(type.name, "sched:sched_stat_");
	return type;
}

/* Members follow their leader. perf gives them no period, and simpleperf one that never ends. */
static void find_members(struct tc_trace *trace)
{
	const uint64_t endless = UINT64_C(1) << 62;
	const struct tc_attr *leader = NULL;

	tc_vec_for(attr, &trace->header->attrs.list) {
		struct tc_event_type *type = &trace->types[attr->index];

		attr->is_member = leader && !type->samples && !tc_attr_is_dummy(attr) &&
				  !attr->frequency_hz && (!attr->period || attr->period >= endless);
		if (attr->is_member) {
			type->has = trace->types[leader->index].has & ~TC_HAS_PAYLOAD;
			type->user_regs_mask = trace->types[leader->index].user_regs_mask;
			type->max_chain_depth = leader->max_chain_depth;
			type->fields = NULL;
			type->field_count = 0;
			type->format_missing = false;
		} else if (attr->sample_type & PERF_SAMPLE_READ &&
			   attr->read_format & PERF_FORMAT_GROUP) {
			leader = attr;
		}
	}
}

static struct tc_event_type switch_type(const struct tc_trace *trace)
{
	static const struct tc_field fields[] = {
		{ "out", "bool", offsetof(struct tc_switch_payload, out), 1, 1 },
		{ "preempt", "bool", offsetof(struct tc_switch_payload, preempt), 1, 1 },
		{ "other_tid", "pid_t", offsetof(struct tc_switch_payload, other_tid), 4, 4,
		  .is_signed = true },
	};
	uint32_t has = TC_HAS_TIME | TC_HAS_TID | TC_HAS_CPU;

	tc_vec_for(attr, &trace->header->attrs.list)
		if (attr->reports_switches)
			has &= contents_of(attr);
	return (struct tc_event_type){
		.name = "perf:switch",
		.index = trace->switch_type,
		.source = TC_SOURCE_RECORD,
		.has = has | TC_HAS_PAYLOAD,
		.fields = fields,
		.field_count = TC_COUNT_OF(fields),
		.period = 1,
		.samples = trace->scan.switches,
	};
}

void tc_trace_make_types(struct tc_trace *trace, struct tc_notes *notes)
{
	const struct tc_attrs *attrs = &trace->header->attrs;
	struct tc_recording *recording = &trace->recording;
	const size_t count = attrs->list.count + (trace->scan.switches != 0);
	const struct tc_event_type **list = tc_arena_alloc(&trace->arena, count * sizeof *list);
	uint64_t with_two_tids = 0;

	trace->types = tc_arena_alloc(&trace->arena, count * sizeof *trace->types);
	recording->samples = trace->scan.strays;
	tc_vec_for(attr, &attrs->list) {
		const struct tc_event_type type = type_of(trace, attr);

		trace->types[attr->index] = type;
		recording->samples += type.samples;
		with_two_tids += type.has & TC_HAS_PAYLOAD ? type.samples : 0;
		if (attr->sample_type & ~KNOWN_SAMPLE_BITS)
			tc_note(notes,
				"%s: the samples of %s have parts that this tracecat does not "
				"know, which were skipped",
				tc_part_label(trace->parts.at[0]), type.name);
	}
	find_members(trace);
	if (trace->scan.switches) {
		trace->switch_type = attrs->list.count;
		trace->types[trace->switch_type] = switch_type(trace);
	}
	for (size_t i = 0; i < count; i++)
		list[i] = &trace->types[i];
	recording->types = list;
	recording->type_count = count;
	recording->pid_namespace =
		trace->scan.foreign_tids * 100 > with_two_tids * FOREIGN_TIDS_PER_CENT;
}
