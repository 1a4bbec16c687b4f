#include "perfdata/index/scanner.h"

#include "perfdata/format/bounds.h"
#include "perfdata/format/sample.h"
#include "perfdata/format/sideband.h"

#define SHORT_RUN_BYTES (TC_UNSORTED_RUN_BYTES / 2)
#define RECORDS_TO_TRUST_A_GUESS 8
#define MISC_LOST_TO_BPF_FILTER (1U << 15)

static void begin_run(struct tc_scanner *scanner, uint64_t offset)
{
	const bool backward = scanner->attrs->backward;

	scanner->run = (struct tc_sorted_run){ .begin = offset,
					       .min_ns = UINT64_MAX,
					       .lead_ns = scanner->previous_ns,
					       .segment = scanner->job->segment_index,
					       .unsorted = backward };
	/* The run's first record must go through split_or_mark_run(), to set min_ns. */
	scanner->cut_at = offset;
}

static void end_run(struct tc_scanner *scanner, uint64_t offset)
{
	struct tc_sorted_run *run = &scanner->run;

	run->end = offset;
	run->max_ns = TC_MAX(run->max_ns, scanner->previous_ns);
	if (run->end > run->begin)
		tc_vec_push(&scanner->scan.runs, *run);
}

/* Takes a record that starts a run, steps back in time, or finds its run full. */
static __attribute__((noinline)) void split_or_mark_run(struct tc_scanner *scanner, uint64_t offset,
							uint64_t time_ns)
{
	struct tc_sorted_run *run = &scanner->run;

	if (offset - run->begin >= (run->unsorted ? TC_UNSORTED_RUN_BYTES : SHORT_RUN_BYTES)) {
		end_run(scanner, offset);
		begin_run(scanner, offset);
	} else if (offset > run->begin) {
		run->unsorted = true;
		run->max_ns = TC_MAX(run->max_ns, scanner->previous_ns);
	}
	run->min_ns = TC_MIN(run->min_ns, time_ns);
	scanner->cut_at =
		run->begin + (run->unsorted ? TC_UNSORTED_RUN_BYTES : TC_SORTED_RUN_BYTES);
}

TC_INLINE void place_in_run(struct tc_scanner *scanner, uint64_t offset, uint64_t time_ns)
{
	if (tc_unlikely(time_ns < scanner->previous_ns || offset >= scanner->cut_at))
		split_or_mark_run(scanner, offset, time_ns);
	scanner->previous_ns = time_ns;
}

/* -1 if the record does not show it. */
static int32_t buffer_of(const struct tc_scanner *scanner, int32_t cpu, uint64_t id)
{
	if (!scanner->by_thread && cpu >= 0)
		return cpu;
	const struct tc_id *known = tc_attrs_id(scanner->attrs, id);

	if (known && known->indexed)
		return scanner->by_thread ? (int32_t)known->buffer : known->cpu;
	return scanner->by_thread && scanner->attrs->list.at[0].id_count == 1 ? 0 : -1;
}

static bool may_become_event(const struct tc_record *record)
{
	return record->type == PERF_RECORD_SAMPLE || tc_is_switch(record->type) ||
	       tc_sideband_type(record);
}

/* Takes the time of any record, or 0. */
static void take_time(struct tc_scanner *scanner, const struct tc_record *record, uint64_t time_ns,
		      int32_t cpu, uint64_t id)
{
	struct tc_scan *scan = &scanner->scan;

	scan->cpu_count = TC_MAX(scan->cpu_count, (uint32_t)(cpu + 1));
	time_ns = tc_is_time(time_ns) ? time_ns : 0;
	if (!scanner->attrs->backward || (!time_ns && !may_become_event(record))) {
		place_in_run(scanner, record->offset, time_ns ? time_ns : scanner->previous_ns);
	} else {
		/* What perf adds to a dump is not newest first, so it gets runs of its own. */
		if (!time_ns != !scanner->previous_ns) {
			end_run(scanner, record->offset);
			begin_run(scanner, record->offset);
		}
		place_in_run(scanner, record->offset, time_ns);
	}
	if (!time_ns)
		return;
	scan->start_ns = TC_MIN(scan->start_ns, time_ns);
	const int32_t index = buffer_of(scanner, cpu, id);

	if (index < 0)
		return;
	tc_vec_reserve(&scan->buffers, index + 1UL);
	scan->buffers.count = TC_MAX(scan->buffers.count, index + 1UL);
	if (!scanner->by_thread)
		scan->cpu_count = TC_MAX(scan->cpu_count, index + 1U);
	struct tc_buffer *buffer = &scan->buffers.at[index];

	buffer->last_ns = time_ns;
	if (record->type == PERF_RECORD_SAMPLE)
		buffer->last_sample = scanner->job->segment->position + record->offset;
	buffer->oldest_ns = buffer->oldest_ns ? TC_MIN(buffer->oldest_ns, time_ns) : time_ns;
	buffer->size_bytes += record->size_bytes;
}

TC_INLINE void widen_span(struct tc_scan *scan, uint64_t time_ns)
{
	scan->first_ns = TC_MIN(scan->first_ns, time_ns);
	scan->last_ns = TC_MAX(scan->last_ns, time_ns);
}

TC_INLINE uint64_t offset_of(const struct tc_walk *walk, const unsigned char *bytes)
{
	return walk->window_offset + (size_t)(bytes - walk->window);
}

/* Checks a sample, counts it, and notes what it shows of its task. Fails as tc_sample_parse. */
TC_INLINE const char *tally_sample(struct tc_scanner *scanner, const struct tc_attr *layout,
				   struct tc_type_tally *tally, const unsigned char *bytes,
				   size_t size_bytes, bool swap)
{
	struct tc_sample_tail tail;
	struct tc_sample sample;
	const char *overrun = tc_sample_parse(layout, bytes, size_bytes, swap, &sample);

	if (tc_unlikely(overrun || (overrun = tc_sample_parse_rest(layout, bytes, size_bytes, swap,
								   &sample, &tail))))
		return overrun;
	const uint64_t time_ns = tc_sample_time(layout, bytes, swap);
	const bool in_payload =
		layout->is_tracepoint && tc_likely(sample.payload_bytes >= TC_COMMON_BYTES);
	const int32_t sampled_tid = tc_sample_tid(layout, bytes, swap);
	const int32_t tid = tc_likely(in_payload)
				    ? (int32_t)tc_load32(sample.payload + TC_COMMON_PID_AT, swap)
				    : sampled_tid;

	if (tc_unlikely(sample.payload_bytes < tally->shortest_bytes))
		*tally =
			(struct tc_type_tally){ tally->samples, offset_of(&scanner->walk, bytes),
						sample.payload_bytes, scanner->job->segment_index };
	tally->samples++;
	if (tc_unlikely(tid != sampled_tid))
		scanner->scan.foreign_tids += sampled_tid != -1;
	if (layout->sample_type & PERF_SAMPLE_CGROUP &&
	    !tc_stay_finder_extend(&scanner->stays, tid, in_payload, sample.cgroup_id, time_ns) &&
	    sample.cgroup_id && (tc_is_time(time_ns) || !(layout->sample_type & PERF_SAMPLE_TIME)))
		tc_stay_finder_see(&scanner->stays, tid, in_payload, sample.cgroup_id, time_ns);
	return NULL;
}

static struct tc_error *take_sample(struct tc_scanner *scanner, const struct tc_record *record)
{
	const bool swap = scanner->swap;
	const unsigned char *bytes = record->bytes;
	const struct tc_attr *attr =
		tc_sample_attr(scanner->attrs, bytes, record->size_bytes, swap);

	if (!attr) {
		scanner->scan.strays++;
		take_time(scanner, record, 0, -1, 0);
		return NULL;
	}
	const char *overrun = tally_sample(scanner, attr, &scanner->scan.types.at[attr->index],
					   bytes, record->size_bytes, swap);

	if (overrun)
		return tc_fail("the sample's %s overruns its record", overrun);
	const uint64_t time_ns = tc_sample_time(attr, bytes, swap);
	const int32_t cpu = tc_sample_cpu(attr, bytes, swap);

	if (cpu < -1 || cpu >= (int32_t)TC_MAX_CPUS)
		return tc_fail("the sample is from CPU %u, and the limit is %u CPUs", (uint32_t)cpu,
			       TC_MAX_CPUS);
	if (tc_is_time(time_ns))
		widen_span(&scanner->scan, time_ns);
	take_time(scanner, record, time_ns, cpu, tc_sample_word(bytes, attr->id_at, swap));
	return NULL;
}

/* Takes samples of one CPU, and returns the first record left. Most of pass one is spent here. */
TC_INLINE const unsigned char *take_streak(struct tc_scanner *scanner, uint32_t cpu, bool is_usual,
					   const unsigned char *bytes, const unsigned char *end)
{
	const struct tc_streak streak = tc_streak_of(scanner->attrs, is_usual, scanner->swap);
	struct tc_attr usual = tc_usual_layout(scanner->attrs, is_usual);
	struct tc_type_tally *const tallies = scanner->scan.types.at;
	const unsigned char *last = NULL;
	uint64_t previous_ns = scanner->previous_ns;
	size_t size_bytes;

	for (const struct tc_attr *attr;
	     (attr = tc_streak_next(&streak, &usual, bytes, end, &size_bytes));
	     last = bytes, bytes += size_bytes) {
		const uint64_t time_ns = tc_sample_time(attr, bytes, streak.swap);

		if (tc_unlikely((int64_t)time_ns < (int64_t)previous_ns) ||
		    tc_unlikely((uint32_t)tc_sample_cpu(attr, bytes, streak.swap) != cpu) ||
		    tc_unlikely(tally_sample(scanner, attr, &tallies[attr->index], bytes,
					     size_bytes, streak.swap)))
			break;
		previous_ns = time_ns;
	}
	if (last) {
		struct tc_buffer *buffer = &scanner->scan.buffers.at[cpu];

		buffer->last_ns = scanner->previous_ns = previous_ns;
		buffer->last_sample =
			scanner->job->segment->position + offset_of(&scanner->walk, last);
	}
	return bytes;
}

/* Takes the samples in the window that only carry on the run, and start no span or buffer. */
static __attribute__((noinline)) void take_streaks(struct tc_scanner *scanner, uint64_t stop)
{
	struct tc_walk *walk = &scanner->walk;
	const unsigned char *const end =
		walk->window +
		TC_MIN(walk->window_bytes, TC_MIN(stop, scanner->cut_at) - walk->window_offset);
	const unsigned char *bytes = walk->window + (walk->offset - walk->window_offset);

	for (const unsigned char *before = NULL; bytes != before;) {
		const struct tc_attr *attr =
			tc_sample_attr(scanner->attrs, bytes, SIZE_MAX, scanner->swap);
		const uint32_t cpu = attr ? tc_sample_cpu(attr, bytes, scanner->swap) : -1;

		before = bytes;
		if (!attr || cpu >= scanner->scan.buffers.count)
			break;
		bytes = tc_starts_usual_streak(attr, scanner->swap)
				? take_streak(scanner, cpu, true, bytes, end)
				: take_streak(scanner, cpu, false, bytes, end);
	}
	if (offset_of(walk, bytes) > walk->offset)
		widen_span(&scanner->scan, scanner->previous_ns);
	walk->offset = offset_of(walk, bytes);
}

static void take_loss(struct tc_scanner *scanner, struct tc_cursor body,
		      const struct tc_trailer *trailer)
{
	struct tc_scan *scan = &scanner->scan;
	const int32_t buffer = buffer_of(scanner, trailer->cpu, tc_cursor_u64(&body));
	struct tc_loss loss = {
		.gap = { .end_ns = trailer->time_ns ? trailer->time_ns : UINT64_MAX,
			 .cpu = scanner->by_thread ? -1 : buffer },
		/* A buffer that is dumped newest first has its earlier records still to come. */
		.buffer = scanner->attrs->backward ? -1 : buffer,
	};

	if (loss.buffer >= 0 && (size_t)buffer < scan->buffers.count)
		loss.gap.begin_ns = scan->buffers.at[buffer].last_ns;
	scan->lost_in_buffers = tc_saturated_sum(scan->lost_in_buffers, tc_cursor_u64(&body));
	tc_vec_push(&scan->losses, loss);
}

static void take_throttle(struct tc_scanner *scanner, bool begins, struct tc_cursor body,
			  int32_t cpu)
{
	const uint64_t time_ns = tc_cursor_u64(&body);
	const uint64_t id = tc_cursor_u64(&body);
	const struct tc_attr *attr = scanner->attrs->id_at ? tc_attrs_by_id(scanner->attrs, id)
							   : scanner->attrs->list.at;

	scanner->scan.throttle_count += begins;
	if (attr && attr->is_tracepoint)
		tc_vec_push(&scanner->scan.throttles,
			    (struct tc_throttle){ tc_cursor_u64(&body), time_ns,
						  scanner->by_thread ? -1 : cpu, begins });
}

static void take_deferred(struct tc_scanner *scanner, const struct tc_record *record,
			  struct tc_cursor body, int32_t tid)
{
	const uint64_t key = tc_deferred_key(tc_cursor_u64(&body), tid),
		       depth = tc_cursor_u64(&body);
	const uint64_t position = scanner->job->segment->position + record->offset +
				  (size_t)(body.at - record->bytes);

	if (tc_cursor_take(&body, depth, sizeof(uint64_t)) && depth)
		tc_vec_push(&scanner->scan.deferred,
			    (struct tc_deferred){ key, position, tid, depth });
}

static bool is_known(uint32_t type)
{
	return type <= TC_PERF_LAST_KERNEL || (type >= TC_PERF_ATTR && type <= TC_PERF_LAST_TOOL) ||
	       (type >= TC_SIMPLEPERF_FIRST && type <= TC_SIMPLEPERF_LAST);
}

static void take_by_type(struct tc_scanner *scanner, const struct tc_record *record,
			 const struct tc_trailer *trailer)
{
	struct tc_cursor body = tc_record_body(record, scanner->swap);
	struct tc_scan *scan = &scanner->scan;
	/* One without a time is perf's closing total of the drops that LOST records count. */
	uint64_t *lost = trailer->time_ns ? &scan->lost_in_hardware : &scan->lost_by_totals;

	switch (record->type) {
	case PERF_RECORD_LOST:
		take_loss(scanner, body, trailer);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		if (!(record->misc & MISC_LOST_TO_BPF_FILTER))
			*lost = tc_saturated_sum(*lost, tc_cursor_u64(&body));
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(scanner, record->type == PERF_RECORD_THROTTLE, body, trailer->cpu);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		scan->switches++;
		if (trailer->time_ns)
			widen_span(scan, trailer->time_ns);
		break;
	case TC_PERF_DEFERRED_CHAIN:
		take_deferred(scanner, record, body, trailer->tid);
		break;
	case PERF_RECORD_CGROUP:
		tc_scan_name_cgroup(scan, body);
		break;
	case TC_PERF_ROUND:
		scan->settled_ns = scan->round_ns;
		scan->round_ns = scan->last_ns;
		scanner->round_end = record->offset + record->size_bytes;
		break;
	case TC_PERF_AUXTRACE:
		scan->aux_records++;
		break;
	default:
		scan->unknown_records += !is_known(record->type);
		scanner->outcome.met_description |= tc_header_wants(record->type) &&
						    record->offset >= scanner->job->preamble_end;
	}
}

static struct tc_error *take_other(struct tc_scanner *scanner, const struct tc_record *record)
{
	if (!tc_sideband_is_whole(record))
		return tc_fail("a record of type %u cannot be as short as %u bytes", record->type,
			       record->size_bytes);
	const struct tc_trailer trailer =
		tc_sideband_trailer(scanner->attrs, record, scanner->swap);

	take_by_type(scanner, record, &trailer);
	if (record->extent_bytes > record->size_bytes) {
		/* Runs leave these out, so that pass two can step by size alone. */
		end_run(scanner, record->offset);
		begin_run(scanner, record->offset + record->extent_bytes);
		return NULL;
	}
	take_time(scanner, record, trailer.time_ns, trailer.cpu, trailer.id);
	scanner->run.has_sideband |= tc_sideband_type(record) != 0;
	return NULL;
}

struct tc_error *tc_scanner_run(struct tc_scanner *scanner, uint64_t stop)
{
	const bool in_cpu_buffers = !scanner->by_thread && !scanner->attrs->backward;
	struct tc_walk *walk = &scanner->walk;
	struct tc_record record;

	while (walk->offset < stop && tc_scanner_is_going(scanner)) {
		TC_TRY(tc_walk_next(walk, &record));
		if (walk->ended)
			break;
		scanner->outcome.met_compressed = tc_record_is_compressed(&record);
		struct tc_error *err = record.type == PERF_RECORD_SAMPLE
					       ? take_sample(scanner, &record)
					       : take_other(scanner, &record);

		if (err)
			return tc_error_at(err, walk->segment, record.offset);
		if (in_cpu_buffers && scanner->previous_ns >= scanner->scan.first_ns &&
		    walk->offset < TC_MIN(stop, scanner->cut_at) &&
		    record.extent_bytes == record.size_bytes)
			take_streaks(scanner, stop);
	}
	return NULL;
}

void tc_scanner_init(struct tc_scanner *scanner, const struct tc_scan_job *job, uint64_t offset)
{
	const struct tc_header *header = job->header;

	*scanner = (struct tc_scanner){ .job = job,
					.attrs = &header->attrs,
					.swap = header->swap,
					.by_thread = header->any_cpu == TC_YES };
	tc_scan_init(&scanner->scan);
	tc_stay_finder_init(&scanner->stays);
	tc_vec_for(attr, &header->attrs.list)
		tc_vec_push(&scanner->scan.types,
			    (struct tc_type_tally){ .shortest_bytes = UINT32_MAX });
	tc_walk_init(&scanner->walk, job->segment, header->swap, offset);
	scanner->walk.progress = job->progress;
	begin_run(scanner, offset);
}

void tc_scanner_deinit(struct tc_scanner *scanner)
{
	tc_scan_deinit(&scanner->scan);
	tc_walk_deinit(&scanner->walk);
	tc_stay_finder_deinit(&scanner->stays);
}

void tc_scanner_finish(struct tc_scanner *scanner, struct tc_scan *scan,
		       struct tc_stay_finder *stays, struct tc_scan_outcome *outcome)
{
	const struct tc_walk *walk = &scanner->walk;

	end_run(scanner, walk->offset);
	scanner->scan.final_ns = scanner->previous_ns;
	scanner->scan.ends_with_round = scanner->round_end == walk->offset;
	if (scanner->scan.round_ns)
		scanner->scan.round_ns = TC_MAX(scanner->scan.round_ns, scan->last_ns);
	if (scanner->scan.settled_ns)
		scanner->scan.settled_ns = TC_MAX(scanner->scan.settled_ns, scan->last_ns);
	tc_stay_finder_add(stays, &scanner->stays);
	tc_scan_append(scan, &scanner->scan);
	outcome->ending =
		(struct tc_ending){ walk->ended, walk->offset, walk->segment->end - walk->offset };
	outcome->met_compressed |= scanner->outcome.met_compressed;
	outcome->met_description |= scanner->outcome.met_description;
}

/* Whether a sample with a time seems to start here, with more records after it. */
static bool looks_like_records(const struct tc_header *header, struct tc_cursor bytes)
{
	for (int i = 0; i < RECORDS_TO_TRUST_A_GUESS && tc_cursor_left(&bytes) >= TC_HEAD_BYTES;
	     i++) {
		const struct tc_record record = tc_record_at(bytes.at, 0, header->swap);

		if (!record.type || !is_known(record.type) || record.size_bytes < TC_HEAD_BYTES)
			return false;
		if (!tc_cursor_take(&bytes, record.size_bytes, 1))
			return i > 0;
		if (i > 0)
			continue;
		const struct tc_attr *attr = tc_sample_attr(&header->attrs, record.bytes,
							    record.size_bytes, header->swap);

		if (record.type != PERF_RECORD_SAMPLE || !attr ||
		    record.size_bytes < attr->fixed_bytes ||
		    !tc_is_time(tc_sample_word(record.bytes, attr->time_at, header->swap)))
			return false;
	}
	return true;
}

bool tc_scanner_guess_start(struct tc_scanner *scanner)
{
	struct tc_walk *walk = &scanner->walk;
	TC_AUTO(tc_error) struct tc_error *err = tc_walk_look_ahead(walk, TC_CHUNK_BYTES);

	for (size_t at = 0; !err && at < TC_CHUNK_BYTES / 2; at++)
		if (looks_like_records(
			    scanner->job->header,
			    tc_cursor_over(walk->window + at, TC_CHUNK_BYTES - at, walk->swap))) {
			walk->offset += at;
			begin_run(scanner, walk->offset);
			return true;
		}
	return false;
}
