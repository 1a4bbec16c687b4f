#include "perfdata/format/sideband.h"

#define MISC_MMAP_HAS_BUILD_ID (1U << 14)
#define BUILD_ID_HEAD_BYTES 4
#define MAX_TEXT_BYTES 4096
#define KSYMBOL_UNREGISTER 1

static const struct {
	uint16_t body_bytes; /* at least */
	uint16_t delivered_as;
	bool timed;
} kinds[TC_PERF_LAST_KERNEL + 1] = {
	[PERF_RECORD_MMAP] = { 32, TC_RECORD_MMAP, true },
	[PERF_RECORD_MMAP2] = { 64, TC_RECORD_MMAP, true },
	[PERF_RECORD_COMM] = { 8, TC_RECORD_COMM, true },
	[PERF_RECORD_FORK] = { 16, TC_RECORD_FORK, true },
	[PERF_RECORD_EXIT] = { 16, TC_RECORD_EXIT, true },
	[PERF_RECORD_KSYMBOL] = { 16, TC_RECORD_KSYMBOL, true },
	[PERF_RECORD_LOST] = { 16, 0, true },
	[PERF_RECORD_LOST_SAMPLES] = { 8, 0, true },
	[PERF_RECORD_THROTTLE] = { 24, 0, true },
	[PERF_RECORD_UNTHROTTLE] = { 24, 0, true },
	[PERF_RECORD_SWITCH] = { 0, 0, true },
	[PERF_RECORD_SWITCH_CPU_WIDE] = { 8, 0, true },
	[TC_PERF_DEFERRED_CHAIN] = { 16, 0, true },
};

uint16_t tc_sideband_type(const struct tc_record *record)
{
	const uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (record->type >= TC_COUNT_OF(kinds) || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	return kinds[record->type].delivered_as;
}

bool tc_sideband_is_whole(const struct tc_record *record)
{
	return record->type >= TC_COUNT_OF(kinds) ||
	       record->size_bytes >= TC_HEAD_BYTES + kinds[record->type].body_bytes;
}

struct tc_trailer tc_sideband_trailer(const struct tc_attrs *attrs, const struct tc_record *record,
				      bool swap)
{
	if (record->type < TC_COUNT_OF(kinds) && kinds[record->type].timed)
		return tc_record_trailer(attrs, record, swap);
	return (struct tc_trailer){ .pid = -1, .tid = -1, .cpu = -1 };
}

static int32_t read_id(struct tc_cursor *body)
{
	return (int32_t)tc_cursor_u32(body);
}

bool tc_read_mapping(const struct tc_record *record, struct tc_cursor *body,
		     struct tc_mmap_record *map)
{
	memset(map, 0, sizeof *map);
	map->in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	map->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	map->pid = read_id(body);
	map->tid = read_id(body);
	map->start = tc_cursor_u64(body);
	map->size_bytes = tc_cursor_u64(body);
	map->file_offset = tc_cursor_u64(body);
	if (record->type == PERF_RECORD_MMAP)
		return !body->overrun;
	if (record->misc & MISC_MMAP_HAS_BUILD_ID) {
		const unsigned char *id =
			tc_cursor_take(body, BUILD_ID_HEAD_BYTES + TC_BUILD_ID_BYTES, 1);

		if (!id)
			return false;
		map->build_id = tc_build_id_of(id + BUILD_ID_HEAD_BYTES, id[0]);
	} else {
		map->major = tc_cursor_u32(body);
		map->minor = tc_cursor_u32(body);
		map->inode = tc_cursor_u64(body);
		map->inode_generation = tc_cursor_u64(body);
	}
	tc_cursor_u64(body); /* protection and flags, which not every writer fills in */
	return !body->overrun;
}

/* Returns the size with the NUL. */
static size_t copy_text(char *text, const struct tc_cursor *body)
{
	const size_t length =
		strnlen((const char *)body->at, TC_MIN(tc_cursor_left(body), MAX_TEXT_BYTES));

	memcpy(text, body->at, length);
	text[length] = '\0';
	return length + 1;
}

static size_t decode_comm(const struct tc_record *record, struct tc_cursor body,
			  struct tc_comm_record *comm)
{
	comm->pid = read_id(&body);
	comm->tid = read_id(&body);
	comm->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	return sizeof *comm + copy_text(comm->comm, &body);
}

static size_t decode_task(bool synthesized, struct tc_cursor body, struct tc_task_record *task)
{
	task->pid = read_id(&body);
	task->parent_pid = read_id(&body);
	task->tid = read_id(&body);
	task->parent_tid = read_id(&body);
	/* Before perf marked its own records, they showed by having no time. */
	task->synthesized = synthesized || !tc_is_time(tc_cursor_u64(&body));
	return sizeof *task;
}

static size_t decode_ksymbol(struct tc_cursor body, struct tc_ksymbol_record *symbol)
{
	symbol->start = tc_cursor_u64(&body);
	symbol->size_bytes = tc_cursor_u32(&body);
	tc_cursor_u16(&body);
	symbol->removed = tc_cursor_u16(&body) & KSYMBOL_UNREGISTER;
	return sizeof *symbol + copy_text(symbol->name, &body);
}

static size_t decode_switch(const struct tc_record *record, struct tc_cursor body,
			    struct tc_switch_payload *payload)
{
	tc_cursor_u32(&body);
	*payload = (struct tc_switch_payload){
		.other_tid = record->type == PERF_RECORD_SWITCH_CPU_WIDE ? read_id(&body) : -1,
		.out = !!(record->misc & PERF_RECORD_MISC_SWITCH_OUT),
		.preempt = !!(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT),
	};
	return sizeof *payload;
}

static size_t decode_payload(const struct tc_record *record, bool swap, void *payload)
{
	struct tc_cursor body = tc_record_body(record, swap);
	struct tc_mmap_record *map = payload;

	switch (record->type) {
	case PERF_RECORD_COMM:
		return decode_comm(record, body, payload);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return decode_task(record->misc & PERF_RECORD_MISC_FORK_EXEC, body, payload);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		tc_read_mapping(record, &body, map);
		return sizeof *map + copy_text(map->path, &body);
	case PERF_RECORD_KSYMBOL:
		return decode_ksymbol(body, payload);
	default:
		return decode_switch(record, body, payload);
	}
}

void tc_sideband_decode(const struct tc_attrs *attrs, const struct tc_record *record, bool swap,
			struct tc_event *event)
{
	const struct tc_trailer trailer = tc_record_trailer(attrs, record, swap);

	event->tid = event->sampled_tid = trailer.tid;
	event->sampled_pid = trailer.pid;
	event->cpu = trailer.cpu;
	event->payload_bytes = decode_payload(record, swap, event->payload);
	event->size_bytes = sizeof *event + ((event->payload_bytes + 7U) & ~7U);
}
