#include "perfdata/format/attr.h"

#include "perfdata/format/bounds.h"

#define WORD sizeof(uint64_t)
#define MAX_TABLE_IDS (1U << 18)
#define TRAILER_BITS                                                                               \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define HEAD_BITS                                                                                  \
	(TRAILER_BITS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |                   \
	 PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW)

enum flag {
	FLAG_INHERIT = 1,
	FLAG_FREQUENCY = 10,
	FLAG_ENABLE_ON_EXEC = 12,
	FLAG_SAMPLE_ID_ALL = 18,
	FLAG_CONTEXT_SWITCH = 26,
	FLAG_WRITE_BACKWARD = 27,
};

void tc_attrs_init(struct tc_attrs *attrs)
{
	*attrs = (struct tc_attrs){ 0 };
	tc_map_init(&attrs->ids, 1);
}

void tc_attrs_deinit(struct tc_attrs *attrs)
{
	free(attrs->list.at);
	free(attrs->table);
	free(attrs->usual_table);
	tc_map_deinit(&attrs->ids);
	tc_arena_deinit(&attrs->arena);
}

/* Big-endian compilers fill each byte of a bit field from the top. */
static bool has_flag(const unsigned char *attr, enum flag flag, bool swap)
{
	const unsigned char *flags = attr + offsetof(struct perf_event_attr, read_format) + WORD;
	const bool big_endian = swap != TC_HOST_IS_BIG_ENDIAN;

	return flags[flag / 8] >> (big_endian ? 7 - flag % 8 : flag % 8) & 1;
}

static uint8_t place(struct tc_attr *attr, uint64_t bit)
{
	if (!(attr->sample_type & bit))
		return 0;
	attr->fixed_bytes += WORD;
	return attr->fixed_bytes - WORD;
}

static void lay_out(struct tc_attr *attr)
{
	attr->fixed_bytes = TC_HEAD_BYTES;
	const uint8_t identifier_at = place(attr, PERF_SAMPLE_IDENTIFIER);

	attr->ip_at = place(attr, PERF_SAMPLE_IP);
	attr->tid_at = place(attr, PERF_SAMPLE_TID);
	attr->time_at = place(attr, PERF_SAMPLE_TIME);
	attr->addr_at = place(attr, PERF_SAMPLE_ADDR);
	attr->id_at = place(attr, PERF_SAMPLE_ID);
	attr->stream_id_at = place(attr, PERF_SAMPLE_STREAM_ID);
	attr->cpu_at = place(attr, PERF_SAMPLE_CPU);
	attr->period_at = place(attr, PERF_SAMPLE_PERIOD);
	if (identifier_at)
		attr->id_at = identifier_at;
	attr->has_tail = attr->sample_type & ~(uint64_t)(HEAD_BITS | PERF_SAMPLE_CGROUP);
	attr->is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
}

struct tc_error *tc_attrs_add(struct tc_attrs *attrs, struct tc_cursor attr, struct tc_cursor ids)
{
	unsigned char bytes[sizeof(struct perf_event_attr)] = { 0 };

	if (tc_cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
		return tc_fail("an event's description is too short");
	if (attrs->list.count == TC_MAX_ATTRS)
		return tc_fail("more than %u events, which is the limit", TC_MAX_ATTRS);
	memcpy(bytes, attr.at, TC_MIN(tc_cursor_left(&attr), sizeof bytes));
#define MEMBER(name) tc_load64(bytes + offsetof(struct perf_event_attr, name), attr.swap)
	const bool by_frequency = has_flag(bytes, FLAG_FREQUENCY, attr.swap);
	struct tc_attr added = {
		.index = attrs->list.count,
		.type = tc_load32(bytes, attr.swap),
		.config = MEMBER(config),
		.period = by_frequency ? 0 : MEMBER(sample_period),
		.frequency_hz = by_frequency ? MEMBER(sample_freq) : 0,
		.sample_type = MEMBER(sample_type),
		.read_format = MEMBER(read_format),
		.branch_sample_type = MEMBER(branch_sample_type),
		.user_regs_mask = MEMBER(sample_regs_user),
		.interrupt_regs_mask = MEMBER(sample_regs_intr),
		.max_chain_depth = tc_load16(
			bytes + offsetof(struct perf_event_attr, sample_max_stack), attr.swap),
		.has_trailer = has_flag(bytes, FLAG_SAMPLE_ID_ALL, attr.swap),
		.backward = has_flag(bytes, FLAG_WRITE_BACKWARD, attr.swap),
		.reports_switches = has_flag(bytes, FLAG_CONTEXT_SWITCH, attr.swap),
		.inherits = has_flag(bytes, FLAG_INHERIT, attr.swap),
		.enable_on_exec = has_flag(bytes, FLAG_ENABLE_ON_EXEC, attr.swap),
	};
#undef MEMBER

	lay_out(&added);
	tc_vec_push(&attrs->list, added);
	while (tc_cursor_left(&ids) >= WORD)
		TC_TRY(tc_attrs_add_id(attrs, added.index, tc_cursor_u64(&ids)));
	return NULL;
}

struct tc_error *tc_attrs_add_id(struct tc_attrs *attrs, uint64_t attr_index, uint64_t id)
{
	if (attr_index >= attrs->list.count)
		return tc_fail("an id belongs to event %" PRIu64 ", which is not there",
			       attr_index);
	struct tc_attr *attr = &attrs->list.at[attr_index];
	const struct tc_id *known = tc_attrs_id(attrs, id);

	if (known && id && known->attr_index != attr_index)
		return tc_fail("two events have the id %" PRIu64, id);
	if (known || !id)
		return NULL;
	if (attrs->ids.count == TC_MAX_IDS)
		return tc_fail("more than %u event ids, which is the limit", TC_MAX_IDS);
	struct tc_id *added = TC_NEW(&attrs->arena, struct tc_id);

	*added = (struct tc_id){ .attr_index = attr_index, .cpu = -1, .tid = -1 };
	tc_map_put(&attrs->ids, &id, added);
	if (!attr->id_count++)
		attr->first_id = id;
	return NULL;
}

struct tc_attr *tc_attrs_by_id(const struct tc_attrs *attrs, uint64_t id)
{
	const struct tc_id *known = tc_attrs_id(attrs, id);

	return known ? &attrs->list.at[known->attr_index] : NULL;
}

static void build_table(struct tc_attrs *attrs)
{
	uint64_t lowest = UINT64_MAX, highest = 0;

	tc_map_for(slot, &attrs->ids) {
		lowest = TC_MIN(lowest, slot->key[0]);
		highest = TC_MAX(highest, slot->key[0]);
	}
	attrs->lowest_id = lowest;
	attrs->table_size = highest ? TC_MIN(highest - lowest + 1, MAX_TABLE_IDS) : 0;
	free(attrs->table);
	attrs->table = tc_alloc(attrs->table_size, sizeof *attrs->table);
	tc_map_for(slot, &attrs->ids)
		if (slot->key[0] - lowest < attrs->table_size)
			attrs->table[slot->key[0] - lowest] = tc_attrs_by_id(attrs, slot->key[0]);
}

static void find_usual_attrs(struct tc_attrs *attrs)
{
	const uint64_t optional = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP;
	const size_t count = attrs->id_at ? attrs->table_size : 1;

	attrs->usual = NULL;
	tc_vec_for(attr, &attrs->list) {
		const bool suits =
			attr->is_tracepoint && !attr->has_tail &&
			(attr->sample_type & (TC_USUAL_PARTS | PERF_SAMPLE_READ)) == TC_USUAL_PARTS;

		attrs->usual = attrs->usual || !suits ? attrs->usual : attr;
		attr->is_usual =
			suits && !((attr->sample_type ^ attrs->usual->sample_type) & ~optional);
	}
	free(attrs->usual_table);
	attrs->usual_table = tc_alloc(count, sizeof *attrs->usual_table);
	for (size_t i = 0; i < count; i++) {
		const struct tc_attr *attr = attrs->id_at ? attrs->table[i] : attrs->list.at;

		if (attr && attr->is_usual)
			attrs->usual_table[i] =
				(struct tc_usual_type){ (uint32_t)attr->sample_type, attr->index };
	}
}

struct tc_error *tc_attrs_finish(struct tc_attrs *attrs)
{
	if (!attrs->list.count)
		return tc_fail("the recording describes no events");
	attrs->id_at = attrs->list.count > 1 ? attrs->list.at[0].id_at : 0;
	tc_vec_for(attr, &attrs->list) {
		if (attrs->list.count > 1 && (!attr->id_at || attr->id_at != attrs->id_at))
			return tc_fail(
				"the samples do not say which of the %zu events they are from",
				attrs->list.count);
		attrs->backward |= attr->backward;
	}
	build_table(attrs);
	find_usual_attrs(attrs);
	return NULL;
}

bool tc_attrs_equal(const struct tc_attrs *a, const struct tc_attrs *b)
{
	if (a->list.count != b->list.count || a->ids.count != b->ids.count)
		return false;
	tc_vec_for(ours, &a->list) {
		const struct tc_attr *theirs = &b->list.at[ours->index];

		if (ours->type != theirs->type || ours->config != theirs->config ||
		    ours->sample_type != theirs->sample_type || ours->period != theirs->period ||
		    ours->read_format != theirs->read_format ||
		    ours->backward != theirs->backward || ours->first_id != theirs->first_id ||
		    ours->id_count != theirs->id_count)
			return false;
	}
	return true;
}

static size_t trailer_bytes(const struct tc_attr *attr)
{
	return attr->has_trailer ? WORD * __builtin_popcountll(attr->sample_type & TRAILER_BITS)
				 : 0;
}

/* Where the record ends, were it not for the slack that perf leaves after some. */
static size_t true_size(const struct tc_attr *attr, const struct tc_record *record)
{
	const size_t name_at = TC_HEAD_BYTES + 2 * WORD;

	if (record->type != PERF_RECORD_KSYMBOL || record->size_bytes < name_at)
		return record->size_bytes;
	const size_t length =
		strnlen((const char *)record->bytes + name_at, record->size_bytes - name_at);
	const size_t size_bytes = name_at + (length / WORD + 1) * WORD + trailer_bytes(attr);

	return TC_MIN(size_bytes, record->size_bytes);
}

static const struct tc_attr *trailer_attr(const struct tc_attrs *attrs,
					  const struct tc_record *record, bool swap)
{
	const struct tc_attr *first = attrs->list.at;
	const uint64_t after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	const size_t back_bytes =
		first->sample_type & PERF_SAMPLE_IDENTIFIER
			? WORD
			: WORD * (1 + __builtin_popcountll(first->sample_type & after_id));

	if (!attrs->id_at || !first->has_trailer)
		return first;
	if (record->size_bytes < TC_HEAD_BYTES + back_bytes)
		return NULL;
	return tc_attrs_look_up(attrs,
				tc_load64(record->bytes + record->size_bytes - back_bytes, swap));
}

struct tc_trailer tc_record_trailer(const struct tc_attrs *attrs, const struct tc_record *record,
				    bool swap)
{
	const struct tc_attr *attr = trailer_attr(attrs, record, swap);
	struct tc_trailer trailer = { .pid = -1, .tid = -1, .cpu = -1 };

	if (!attr || record->size_bytes < TC_HEAD_BYTES + trailer_bytes(attr))
		return trailer;
	const uint64_t has = attr->has_trailer ? attr->sample_type : 0;
	struct tc_cursor cursor =
		tc_cursor_over(record->bytes + true_size(attr, record) - trailer_bytes(attr),
			       trailer_bytes(attr), swap);
	struct tc_trailer found = trailer;

	if (has & PERF_SAMPLE_TID) {
		found.pid = (int32_t)tc_cursor_u32(&cursor);
		found.tid = (int32_t)tc_cursor_u32(&cursor);
	}
	if (has & PERF_SAMPLE_TIME)
		found.time_ns = tc_cursor_u64(&cursor);
	if (has & PERF_SAMPLE_ID)
		found.id = tc_cursor_u64(&cursor);
	if (has & PERF_SAMPLE_STREAM_ID)
		tc_cursor_u64(&cursor);
	if (has & PERF_SAMPLE_CPU) {
		const uint32_t cpu = tc_cursor_u32(&cursor);

		found.cpu = cpu < TC_MAX_CPUS ? (int32_t)cpu : -1;
		tc_cursor_u32(&cursor);
	}
	if (has & PERF_SAMPLE_IDENTIFIER)
		found.id = tc_cursor_u64(&cursor);
	/* perf fills the trailers of its own records with zeros, which name no task or CPU. */
	return !(has & PERF_SAMPLE_TIME) || tc_is_time(found.time_ns) ? found : trailer;
}
