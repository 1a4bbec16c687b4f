/* The optional sections of a header: the machine, the command line, names and build-ids. */
#include "perfdata/format/header.h"

#include "perfdata/format/bounds.h"

#define MISC_HAS_BUILD_ID_SIZE (1U << 15)
#define BUILD_ID_FIELD_BYTES 24
/* Each such name costs a search, and formats name the same events. */
#define MAX_EVENTS_NAMED_BY_CONFIG 256

enum feature {
	TRACING_DATA = 1,
	BUILD_IDS = 2,
	HOSTNAME = 3,
	KERNEL_RELEASE = 4,
	PERF_VERSION = 5,
	ARCH = 6,
	CPU_COUNTS = 7,
	CPU_MODEL = 8,
	MEMORY = 10,
	COMMAND_LINE = 11,
	EVENT_NAMES = 12,
	STAT = 19,
	DIRECTORY = 24,
	CLOCK_DATA = 29,
	LAST_OF_PERF = 34,
	SIMPLEPERF_FILES = 128,
	SIMPLEPERF_META = 129,
	SIMPLEPERF_FILES_2 = 132,
	LAST_OF_SIMPLEPERF = 134,
};

bool tc_feature_is_known(uint64_t feature)
{
	return feature <= LAST_OF_PERF ||
	       (feature >= SIMPLEPERF_FILES && feature <= LAST_OF_SIMPLEPERF);
}

bool tc_feature_is_used(uint64_t feature)
{
	return (feature >= TRACING_DATA && feature <= EVENT_NAMES) || feature == STAT ||
	       feature == DIRECTORY || feature == CLOCK_DATA || feature == SIMPLEPERF_META ||
	       feature == SIMPLEPERF_FILES || feature == SIMPLEPERF_FILES_2;
}

static char *read_text(struct tc_header *header, struct tc_cursor *body)
{
	const uint32_t size_bytes = tc_cursor_u32(body);

	return tc_cursor_text(tc_cursor_split(body, size_bytes), &header->arena);
}

void tc_header_take_build_id(struct tc_header *header, uint16_t misc, struct tc_cursor body)
{
	const uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct tc_built_file file = { .in_kernel = mode == PERF_RECORD_MISC_KERNEL };

	tc_cursor_u32(&body); /* pid */
	const unsigned char *id = tc_cursor_take(&body, BUILD_ID_FIELD_BYTES, 1);

	if (!id || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	file.build_id = tc_build_id_of(id, misc & MISC_HAS_BUILD_ID_SIZE ? id[TC_BUILD_ID_BYTES]
									 : TC_BUILD_ID_BYTES);
	file.path = tc_cursor_text(body, &header->arena);
	if (strcmp(file.path, "[kernel.kallsyms]") == 0)
		header->kernel_build_id = file.build_id;
	tc_vec_push(&header->built_files, file);
}

static void read_build_ids(struct tc_header *header, struct tc_cursor *body)
{
	while (tc_cursor_left(body)) {
		tc_cursor_u32(body);
		const uint16_t misc = tc_cursor_u16(body);
		const uint64_t size_bytes = tc_cursor_u16(body);

		tc_header_take_build_id(header, misc,
					tc_cursor_split(body, size_bytes - TC_HEAD_BYTES));
	}
}

static void read_command_line(struct tc_header *header, struct tc_cursor *body)
{
	const uint32_t count = tc_cursor_u32(body);

	if (count > tc_cursor_left(body) / sizeof(uint32_t)) {
		body->overrun = true;
		return;
	}
	const char **words = tc_arena_alloc(&header->arena, (count + 1UL) * sizeof *words);

	for (uint32_t i = 0; i < count; i++)
		words[i] = read_text(header, body);
	header->facts.command_line = words;
	header->facts.command_line_words = body->overrun ? 0 : count;
}

static void read_event_names(struct tc_header *header, struct tc_cursor *body)
{
	const uint32_t count = tc_cursor_u32(body);
	const uint32_t attr_bytes = tc_cursor_u32(body);

	for (uint32_t i = 0; i < count && !body->overrun; i++) {
		tc_cursor_take(body, attr_bytes, 1);
		const uint64_t id_count = tc_cursor_u32(body);
		const char *name = read_text(header, body);
		struct tc_cursor ids = tc_cursor_split(body, id_count * sizeof(uint64_t));
		struct tc_attr *attr = tc_attrs_by_id(&header->attrs, tc_cursor_u64(&ids));

		if (!attr && count == header->attrs.list.count)
			attr = &header->attrs.list.at[i];
		if (attr && *name)
			attr->name = name;
	}
}

void tc_header_take_event_name(struct tc_header *header, struct tc_cursor body)
{
	const uint64_t config = tc_cursor_u64(&body);

	if (header->attrs.list.count > MAX_EVENTS_NAMED_BY_CONFIG)
		return;
	/* A config alone identifies only a tracepoint. */
	tc_vec_for(attr, &header->attrs.list)
		if (attr->is_tracepoint && attr->config == config && !attr->name)
			attr->name = tc_cursor_text(body, &header->arena);
}

/* One line for each attr, in their order: "name,type,config". */
static void read_simpleperf_names(struct tc_header *header, const char *text)
{
	char *lines = tc_arena_copy(&header->arena, text, strlen(text));

	for (size_t i = 0; lines && i < header->attrs.list.count; i++) {
		char *line = strsep(&lines, "\n");

		header->attrs.list.at[i].name = strsep(&line, ",");
	}
}

static void read_simpleperf_meta(struct tc_header *header, struct tc_cursor *body)
{
	header->from_simpleperf = true;
	while (tc_cursor_left(body) && *body->at) {
		const char *key = tc_cursor_string(body);
		const char *value = tc_cursor_string(body);

		if (strcmp(key, "event_type_info") == 0)
			read_simpleperf_names(header, value);
		else if (strcmp(key, "system_wide_collection") == 0)
			header->any_task = strcmp(value, "true") == 0 ? TC_YES : TC_NO;
		else if (strcmp(key, "simpleperf_version") == 0)
			header->facts.perf_version =
				tc_arena_format(&header->arena, "simpleperf %s", value);
	}
}

static void read_clock_data(struct tc_recording *facts, struct tc_cursor *body)
{
	const uint32_t version = tc_cursor_u32(body);

	tc_cursor_u32(body); /* which clock */
	const uint64_t wall_ns = tc_cursor_u64(body);
	const uint64_t clock_ns = tc_cursor_u64(body);

	facts->has_wall_clock = version == 1 && tc_is_time(wall_ns) && tc_is_time(clock_ns);
	facts->wall_offset_ns = facts->has_wall_clock ? (int64_t)(wall_ns - clock_ns) : 0;
}

static void read_cpu_counts(struct tc_header *header, struct tc_cursor *body)
{
	const uint32_t first = tc_cursor_u32(body);
	const uint32_t second = tc_cursor_u32(body);

	/* Available and online; writers have differed on the order. */
	if (TC_MAX(first, second) > TC_MAX_CPUS) {
		body->overrun = true;
		return;
	}
	header->facts.cpu_count = TC_MAX(first, second);
	header->online_cpus = TC_MIN(first, second);
}

void tc_header_take_feature(struct tc_header *header, uint64_t feature, struct tc_cursor body)
{
	const char **const texts[] = { [HOSTNAME] = &header->facts.host,
				       [KERNEL_RELEASE] = &header->facts.kernel_release,
				       [PERF_VERSION] = &header->facts.perf_version,
				       [ARCH] = &header->facts.arch,
				       [CPU_MODEL] = &header->facts.cpu_model };

	header->is_stat |= feature == STAT;
	header->is_directory |= feature == DIRECTORY;
	/* An empty feature also ends a pipe's list; its number varies with perf's version. */
	if (!tc_cursor_left(&body))
		return;
	switch (feature) {
	case TRACING_DATA:
		header->tracing_data.count = 0;
		tc_bytes_append(&header->tracing_data, body);
		break;
	case BUILD_IDS:
		read_build_ids(header, &body);
		break;
	case CPU_COUNTS:
		read_cpu_counts(header, &body);
		break;
	case MEMORY:
		header->facts.memory_bytes = tc_cursor_u64(&body) << 10;
		break;
	case COMMAND_LINE:
		read_command_line(header, &body);
		break;
	case EVENT_NAMES:
		read_event_names(header, &body);
		break;
	case CLOCK_DATA:
		read_clock_data(&header->facts, &body);
		break;
	case SIMPLEPERF_FILES:
	case SIMPLEPERF_FILES_2:
		header->simpleperf_files = (struct tc_simpleperf_files){
			tc_arena_copy(&header->arena, body.at, tc_cursor_left(&body)),
			tc_cursor_left(&body), feature == SIMPLEPERF_FILES_2
		};
		break;
	case SIMPLEPERF_META:
		read_simpleperf_meta(header, &body);
		break;
	default:
		if (feature < TC_COUNT_OF(texts) && texts[feature])
			*texts[feature] = read_text(header, &body);
		header->unknown_features += !tc_feature_is_known(feature);
	}
	header->bad_features += body.overrun;
}
