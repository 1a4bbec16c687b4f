#include "perfdata/stream/decode.h"

#include "perfdata/format/sideband.h"
#include "perfdata/stream/chain_hash.h"

#define WORD sizeof(uint64_t)

struct tc_error *tc_fail_changed(void)
{
	return tc_fail("the file changed while it was being read");
}

/* Most payloads take one block, so there is no length to predict. */
TC_INLINE void put_payload(struct tc_event *event, const unsigned char *payload, size_t size_bytes)
{
	memcpy(event->payload, payload, TC_COPY_BYTES);
	for (size_t done = TC_COPY_BYTES; tc_unlikely(done < size_bytes); done += TC_COPY_BYTES)
		memcpy(event->payload + done, payload + done, TC_COPY_BYTES);
}

static void swap_elements(unsigned char *bytes, size_t size_bytes, size_t each_bytes)
{
	for (; each_bytes > 1 && size_bytes >= each_bytes;
	     bytes += each_bytes, size_bytes -= each_bytes)
		for (size_t low = 0, high = each_bytes - 1; low < high; low++, high--) {
			const unsigned char byte = bytes[low];

			bytes[low] = bytes[high];
			bytes[high] = byte;
		}
}

static void swap_payload(const struct tc_event_type *type, struct tc_event *event)
{
	/* Fields do not overlap. If a damaged format says they do, the work is still bounded. */
	size_t budget_bytes = event->payload_bytes;

	for (const struct tc_field *field = type->fields;
	     field && field < type->fields + type->field_count; field++) {
		uint32_t size_bytes;

		if (field->place == TC_PLACE_DATA_LOC || field->place == TC_PLACE_REL_LOC)
			swap_elements(event->payload + field->offset, field->size_bytes,
				      field->size_bytes);
		const size_t offset = tc_field_bytes(field, event, &size_bytes) - event->payload;

		if (field->element_bytes == 1 || size_bytes > budget_bytes)
			continue;
		budget_bytes -= size_bytes;
		swap_elements(event->payload + offset, size_bytes, field->element_bytes);
	}
}

TC_INLINE uint64_t *copy_words(uint64_t *out, const unsigned char *words, size_t count, bool swap)
{
	if (count)
		memcpy(out, words, count * WORD);
	for (size_t i = 0; swap && i < count; i++)
		out[i] = __builtin_bswap64(out[i]);
	return out + count;
}

/*
 * A chain stays in its record, since few are ever read and a copy would cost as many cache lines
 * again. To be aligned, it moves back over its length.
 */
TC_INLINE uint64_t *align_chain(unsigned char *record, const struct tc_sample *sample, bool swap)
{
	uint64_t *chain =
		(void *)(record + (sample->chain - record) - (uintptr_t)sample->chain % WORD);

	memmove(chain, sample->chain, sample->chain_depth * WORD);
	for (size_t i = 0; swap && i < sample->chain_depth; i++)
		chain[i] = __builtin_bswap64(chain[i]);
	return chain;
}

static uint64_t *add_counters(const struct tc_attrs *attrs, const struct tc_attr *attr,
			      const struct tc_sample *sample, bool swap, struct tc_detail *detail,
			      uint64_t *out)
{
	struct tc_counter *counters = (void *)out;
	size_t id_word;
	const size_t words = tc_counter_words(attr, &id_word);

	for (size_t i = 0; i < sample->counter_count; i++) {
		const unsigned char *bytes = sample->counters + i * words * WORD;
		const uint64_t id = attr->read_format & PERF_FORMAT_ID
					    ? tc_load64(bytes + id_word * WORD, swap)
					    : 0;
		const struct tc_attr *owner = tc_attrs_by_id(attrs, id);

		counters[i] = (struct tc_counter){ id, tc_load64(bytes, swap),
						   owner ? owner->index : UINT16_MAX };
	}
	detail->counters = counters;
	detail->counter_count = sample->counter_count;
	return (void *)(counters + sample->counter_count);
}

/* The other byte order also lays out bit fields from the other end. */
static uint64_t mirror_branch_flags(uint64_t flags)
{
	static const uint8_t widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3 };
	uint64_t mirrored = 0;

	for (unsigned i = 0, low = 0; i < TC_COUNT_OF(widths); low += widths[i++]) {
		const unsigned high = 64 - low - widths[i];
		const uint64_t mask = ((uint64_t)1 << widths[i]) - 1;

		mirrored |= TC_HOST_IS_BIG_ENDIAN ? (flags >> low & mask) << high
						  : (flags >> high & mask) << low;
	}
	return mirrored;
}

TC_INLINE uint64_t *add_tail(const struct tc_sample_tail *tail, bool swap, struct tc_detail *detail,
			     uint64_t *out)
{
	struct tc_branch *branches = (void *)out;

	detail->weight = tail->weight;
	detail->data_source = tail->data_source;
	detail->branch_count = tail->branch_count;
	detail->branches = tail->branch_count ? branches : NULL;
	out = copy_words(out, tail->branches, tail->branch_count * (TC_BRANCH_BYTES / WORD), swap);
	for (size_t i = 0; swap && i < tail->branch_count; i++)
		branches[i].flags = mirror_branch_flags(branches[i].flags);
	detail->user_regs_abi = tail->user_regs_abi;
	detail->user_regs = tail->user_regs_abi ? out : NULL;
	detail->user_stack_bytes = tail->user_stack_bytes;
	detail->user_stack = tail->user_stack_bytes ? tail->user_stack : NULL;
	return copy_words(out, tail->user_regs, tail->user_reg_count, swap);
}

/*
 * From perf 6.16, the outer sample of --off-cpu is of the task that gave up the CPU. The one that
 * waited is in the payload. Puts its chain in the sample, and returns the time that it waited.
 */
static uint64_t unwrap_off_cpu(const struct tc_attr *attr, const unsigned char *record, bool swap,
			       struct tc_sample *sample, struct tc_event *event)
{
	struct tc_cursor payload = tc_cursor_over(sample->payload, sample->payload_bytes, swap);
	const uint64_t ids = tc_cursor_u64(&payload), waited_ns = tc_cursor_u64(&payload);
	const uint64_t depth = tc_cursor_u64(&payload);
	const unsigned char *chain = tc_cursor_take(&payload, depth, WORD);
	const int32_t low = (int32_t)ids, high = (int32_t)(ids >> 32);
	/* Versions differ in the order in what BPF writes, but not in perf's closing summaries. */
	const bool exchanged = tc_is_time(tc_sample_time(attr, record, swap)) && low > high;

	if (payload.overrun)
		return 0;
	event->sampled_pid = exchanged ? high : low;
	event->tid = event->sampled_tid = exchanged ? low : high;
	sample->chain = chain;
	sample->chain_depth = depth;
	return waited_ns;
}

TC_INLINE struct tc_error *decode_sample(const struct tc_trace *trace, bool with_detail,
					 unsigned char *record, size_t size_bytes, bool swap,
					 struct tc_event *event)
{
	const struct tc_attr *attr = &trace->header->attrs.list.at[event->type_index];
	struct tc_sample_tail tail;
	struct tc_sample sample;

	if (tc_sample_parse(attr, record, size_bytes, swap, &sample) ||
	    sample.payload_bytes < attr->format_bytes)
		return tc_fail_changed();
	tc_decode_head(attr, record, &sample, trace->recording.cpu_count, swap, event);
	put_payload(event, sample.payload, event->payload_bytes);
	if (swap)
		swap_payload(&trace->types[event->type_index], event);
	const uint64_t waited_ns = tc_unlikely(attr->is_off_cpu)
					   ? unwrap_off_cpu(attr, record, swap, &sample, event)
					   : 0;

	if (!with_detail)
		return NULL;
	struct tc_detail *detail = (struct tc_detail *)tc_event_detail(event);
	uint64_t *out = (void *)(detail + 1);

	detail->ip = tc_sample_word(record, attr->ip_at, swap);
	detail->addr = tc_sample_word(record, attr->addr_at, swap);
	detail->stream_id = tc_sample_word(record, attr->stream_id_at, swap);
	detail->period = attr->period_at ? tc_load64(record + attr->period_at, swap)
					 : TC_MAX(attr->period, 1);
	detail->cpu_mode = tc_record_at(record, 0, swap).misc & PERF_RECORD_MISC_CPUMODE_MASK;
	detail->chain_depth = sample.chain_depth;
	/* The joiner is there only if some chains were written. */
	if (tc_unlikely(tc_chain_ends_in_cookie(sample.chain, sample.chain_depth, swap)) &&
	    !trace->scan.deferred.count)
		detail->chain_depth -= 2;
	/* First, since reading what has just been moved would wait for the stores. */
	tc_hash_chain(sample.chain, detail->chain_depth, detail->chain_hash);
	detail->chain = detail->chain_depth ? align_chain(record, &sample, swap) : NULL;
	if (tc_unlikely(attr->is_off_cpu)) {
		detail->period = waited_ns;
		detail->ip = detail->chain_depth > 1 ? detail->chain[1] : 0;
		detail->cpu_mode = PERF_RECORD_MISC_USER;
	}
	detail->built = NULL;
	detail->counters = NULL;
	detail->counter_count = 0;
	if (sample.counter_count)
		out = add_counters(&trace->header->attrs, attr, &sample, swap, detail, out);
	if (tc_sample_parse_rest(attr, record, size_bytes, swap, &sample, &tail))
		return tc_fail_changed();
	detail->cgroup_id = sample.cgroup_id;
	out = attr->has_tail ? add_tail(&tail, swap, detail, out)
			     : add_tail(&(const struct tc_sample_tail){ 0 }, false, detail, out);
	event->size_bytes = (unsigned char *)out - (unsigned char *)event;
	return NULL;
}

struct tc_error *tc_decode(const struct tc_trace *trace, bool with_detail, unsigned char *record,
			   size_t size_bytes, struct tc_event *event)
{
	const struct tc_header *header = trace->header;

	if (event->type_index < header->attrs.list.count)
		return header->swap
			       ? decode_sample(trace, with_detail, record, size_bytes, true, event)
			       : decode_sample(trace, with_detail, record, size_bytes, false,
					       event);
	const struct tc_record other = tc_record_at(record, 0, header->swap);

	tc_sideband_decode(&header->attrs, &other, header->swap, event);
	if (event->cpu >= (int32_t)trace->recording.cpu_count)
		return tc_fail_changed();
	if (with_detail) {
		*(struct tc_detail *)tc_event_detail(event) = (struct tc_detail){ .period = 1 };
		event->size_bytes += sizeof(struct tc_detail);
	}
	return NULL;
}
