/* The records that describe a recording rather than what happened in it. */
#include "perfdata/format/header.h"

#include "perfdata/format/bounds.h"
#include "perfdata/format/sideband.h"

#define WORD sizeof(uint64_t)
#define UPDATE_NAME 2

enum cpu_map_form {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE,
};

bool tc_header_wants(uint32_t record_type)
{
	switch (record_type) {
	case TC_PERF_ATTR:
	case TC_PERF_EVENT_TYPE:
	case TC_PERF_TRACING_DATA:
	case TC_PERF_BUILD_ID:
	case TC_PERF_ID_INDEX:
	case TC_PERF_THREAD_MAP:
	case TC_PERF_CPU_MAP:
	case TC_PERF_STAT_CONFIG:
	case TC_PERF_EVENT_UPDATE:
	case TC_PERF_FEATURE:
	case TC_SIMPLEPERF_KALLSYMS:
	case TC_SIMPLEPERF_PIECE:
	case TC_SIMPLEPERF_LAST_PIECE:
	case TC_SIMPLEPERF_IDS:
	case TC_SIMPLEPERF_TRACING_DATA:
		return true;
	default:
		return false;
	}
}

static struct tc_error *take_attr(struct tc_header *header, struct tc_cursor body)
{
	struct tc_cursor peek = body;

	tc_cursor_u32(&peek);
	const uint32_t size_bytes = tc_cursor_u32(&peek);
	const struct tc_cursor attr =
		tc_cursor_split(&body, size_bytes ? size_bytes : PERF_ATTR_SIZE_VER0);

	return tc_attrs_add(&header->attrs, attr, body);
}

static void take_id_index(struct tc_header *header, struct tc_cursor body)
{
	for (uint64_t left = tc_cursor_u64(&body); left && tc_cursor_left(&body) >= 4 * WORD;
	     left--) {
		struct tc_id *id = tc_attrs_id(&header->attrs, tc_cursor_u64(&body));
		const uint64_t buffer = tc_cursor_u64(&body);
		const int32_t cpu = (int32_t)tc_cursor_u64(&body);
		const int32_t tid = (int32_t)tc_cursor_u64(&body);

		if (id && buffer < TC_MAX_CPUS && cpu >= -1 && cpu < (int32_t)TC_MAX_CPUS)
			*id = (struct tc_id){ id->attr_index, true, cpu, tid, buffer };
	}
}

static enum tc_answer maps_any_task(struct tc_cursor body)
{
	const uint64_t count = tc_cursor_u64(&body);

	return count == 1 && (int32_t)tc_cursor_u64(&body) == -1 ? TC_YES : TC_NO;
}

static enum tc_answer maps_any_cpu(struct tc_cursor body)
{
	const uint16_t form = tc_cursor_u16(&body);

	if (form == CPU_MAP_RANGE)
		return tc_cursor_left(&body) && *body.at ? TC_YES : TC_NO;
	return form == CPU_MAP_LIST && tc_cursor_u16(&body) && tc_cursor_u16(&body) == UINT16_MAX
		       ? TC_YES
		       : TC_NO;
}

static void take_update(struct tc_header *header, struct tc_cursor body)
{
	const uint64_t what = tc_cursor_u64(&body);
	struct tc_attr *attr = tc_attrs_by_id(&header->attrs, tc_cursor_u64(&body));

	if (attr && what == UPDATE_NAME)
		attr->name = tc_cursor_text(body, &header->arena);
}

static struct tc_error *take_simpleperf_ids(struct tc_header *header, struct tc_cursor body)
{
	for (uint64_t left = tc_cursor_u64(&body); left && tc_cursor_left(&body) >= 2 * WORD;
	     left--) {
		const uint64_t attr_index = tc_cursor_u64(&body);

		TC_TRY(tc_attrs_add_id(&header->attrs, attr_index, tc_cursor_u64(&body)));
	}
	return NULL;
}

/* simpleperf's large records hold a size and then the bytes. */
static void take_large(struct tc_header *header, struct tc_cursor record)
{
	const uint32_t type = tc_cursor_u32(&record);

	tc_cursor_u32(&record);
	const uint32_t size_bytes = tc_cursor_u32(&record);
	const struct tc_cursor content = tc_cursor_split(&record, size_bytes);

	if (content.overrun || !size_bytes)
		return;

	if (type == TC_SIMPLEPERF_KALLSYMS) {
		header->kallsyms = tc_cursor_text(content, &header->arena);
	} else if (type == TC_PERF_TRACING_DATA || type == TC_SIMPLEPERF_TRACING_DATA) {
		header->tracing_data.count = 0;
		tc_bytes_append(&header->tracing_data, content);
	}
}

static struct tc_error *take_blob(struct tc_header *header, const struct tc_file *file,
				  const struct tc_record *record)
{
	TC_FREED struct tc_bytes whole = { 0 };

	if (record->type == TC_PERF_TRACING_DATA && record->extent_bytes > record->size_bytes)
		return tc_bytes_load(&header->tracing_data, file,
				     record->offset + record->size_bytes,
				     record->extent_bytes - record->size_bytes);
	TC_TRY(tc_bytes_load(&whole, file, record->offset, record->extent_bytes));
	take_large(header, tc_cursor_over(whole.at, whole.count, header->swap));
	return NULL;
}

static struct tc_error *take_piece(struct tc_header *header, uint32_t type, struct tc_cursor body)
{
	if (header->pieces.count > TC_MAX_SECTION_BYTES)
		return tc_fail("a split record is larger than %u MiB, which is the limit",
			       TC_MAX_SECTION_BYTES >> 20);
	tc_bytes_append(&header->pieces, body);
	if (type == TC_SIMPLEPERF_LAST_PIECE) {
		take_large(header,
			   tc_cursor_over(header->pieces.at, header->pieces.count, header->swap));
		header->pieces.count = 0;
	}
	return NULL;
}

/* The kernel's own mapping has, in place of a file offset, the address of a known symbol. */
static void take_mapping(struct tc_header *header, const struct tc_record *record)
{
	struct tc_cursor body = tc_record_body(record, header->swap);
	const char prefix[] = "[kernel.kallsyms]";
	struct tc_mmap_record map;

	if (!tc_read_mapping(record, &body, &map) || !map.in_kernel ||
	    !tc_starts_with(tc_cursor_string(&body), prefix))
		return;
	header->kernel_address = map.file_offset;
	if (map.build_id.size_bytes)
		header->kernel_build_id = map.build_id;
}

static void take_comm(struct tc_header *header, struct tc_cursor body)
{
	tc_cursor_u32(&body);
	const int32_t tid = (int32_t)tc_cursor_u32(&body);
	const char *comm = tc_cursor_string(&body);

	if (!tc_starts_with(comm, TC_HOTPLUG_COMM))
		return;
	const unsigned long cpu = strtoul(comm + strlen(TC_HOTPLUG_COMM), NULL, 10);

	while (cpu < TC_MAX_CPUS && header->hotplug_tids.count <= cpu)
		tc_vec_push(&header->hotplug_tids, 0);
	if (cpu < TC_MAX_CPUS)
		header->hotplug_tids.at[cpu] = tid;
}

struct tc_error *tc_header_take_record(struct tc_header *header, const struct tc_segment *segment,
				       const struct tc_record *record)
{
	struct tc_cursor body = tc_record_body(record, header->swap);
	uint64_t feature;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mapping(header, record);
		break;
	case PERF_RECORD_COMM:
		take_comm(header, body);
		break;
	case TC_PERF_ATTR:
		return take_attr(header, body);
	case TC_PERF_EVENT_TYPE:
		tc_header_take_event_name(header, body);
		break;
	case TC_PERF_BUILD_ID:
		tc_header_take_build_id(header, record->misc, body);
		break;
	case TC_PERF_ID_INDEX:
		take_id_index(header, body);
		break;
	case TC_PERF_THREAD_MAP:
		header->any_task = maps_any_task(body);
		break;
	case TC_PERF_CPU_MAP:
		header->any_cpu = maps_any_cpu(body);
		break;
	case TC_PERF_STAT_CONFIG:
		header->is_stat = true;
		break;
	case TC_PERF_EVENT_UPDATE:
		take_update(header, body);
		break;
	case TC_PERF_FEATURE:
		feature = tc_cursor_u64(&body);
		tc_header_take_feature(header, feature, body);
		break;
	case TC_PERF_TRACING_DATA:
	case TC_SIMPLEPERF_TRACING_DATA:
	case TC_SIMPLEPERF_KALLSYMS:
		return take_blob(header, &segment->file, record);
	case TC_SIMPLEPERF_PIECE:
	case TC_SIMPLEPERF_LAST_PIECE:
		return take_piece(header, record->type, body);
	case TC_SIMPLEPERF_IDS:
		return take_simpleperf_ids(header, body);
	default:
		break;
	}
	return NULL;
}
