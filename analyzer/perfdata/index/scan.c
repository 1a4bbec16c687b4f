#include "perfdata/index/scan.h"

#include "perfdata/format/bounds.h"
#include "perfdata/format/sample.h"
#include "perfdata/format/sideband.h"
#include "perfdata/index/cgroups.h"

#include "base/thread.h"

#define SHORT_RUN_BYTES (TC_UNSORTED_RUN_BYTES / 2)
#define TWO_THREAD_BYTES ((uint64_t)4 << 20)
#define RECORDS_TO_TRUST_A_GUESS 8
#define MISC_LOST_TO_BPF_FILTER (1U << 15)

struct scanner {
	const struct tc_scan_job *job;
	const struct tc_attrs *attrs;
	bool swap, by_thread;
	struct tc_scan scan;
	struct tc_scan_outcome outcome;
	struct tc_walk walk;
	struct tc_stay_finder stays;
	uint64_t stop; /* no record that starts here or later is taken */
	struct tc_sorted_run run;
	uint64_t previous_ns;
	uint64_t cut_at; /* where the run must end */
	uint64_t round_end;
	struct tc_error *err; /* of a scanner on its own thread */
};

static void begin_run(struct scanner *scanner, uint64_t offset)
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

static void end_run(struct scanner *scanner, uint64_t offset)
{
	struct tc_sorted_run *run = &scanner->run;

	run->end = offset;
	run->max_ns = TC_MAX(run->max_ns, scanner->previous_ns);
	if (run->end > run->begin)
		tc_vec_push(&scanner->scan.runs, *run);
}

/* Takes a record that starts a run, steps back in time, or finds its unsorted run full. */
static __attribute__((noinline)) void split_or_mark_run(struct scanner *scanner, uint64_t offset,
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
	scanner->cut_at = run->unsorted ? run->begin + TC_UNSORTED_RUN_BYTES : UINT64_MAX;
}

TC_INLINE void place_in_run(struct scanner *scanner, uint64_t offset, uint64_t time_ns)
{
	if (tc_unlikely(time_ns < scanner->previous_ns || offset >= scanner->cut_at))
		split_or_mark_run(scanner, offset, time_ns);
	scanner->previous_ns = time_ns;
}

/* -1 if the record does not show it. */
static int32_t buffer_of(const struct scanner *scanner, int32_t cpu, uint64_t id)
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
static void take_time(struct scanner *scanner, const struct tc_record *record, uint64_t time_ns,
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

TC_INLINE bool has_foreign_tid(const struct tc_attr *attr, const unsigned char *record,
			       const struct tc_sample *sample, bool swap)
{
	const int32_t tid = tc_sample_half(record, attr->tid_at, 1, swap);

	return attr->is_tracepoint && sample->payload_bytes >= TC_COMMON_BYTES &&
	       tid != (int32_t)tc_load32(sample->payload + TC_COMMON_PID_AT, swap) && tid != -1;
}

static void take_cgroup(struct scanner *scanner, const struct tc_attr *attr,
			const unsigned char *record, const struct tc_sample *sample, uint64_t id)
{
	const uint64_t time_ns = tc_sample_word(record, attr->time_at, scanner->swap);
	const bool in_payload = attr->is_tracepoint && sample->payload_bytes >= TC_COMMON_BYTES;
	const int32_t tid =
		in_payload ? (int32_t)tc_load32(sample->payload + TC_COMMON_PID_AT, scanner->swap)
			   : tc_sample_half(record, attr->tid_at, 1, scanner->swap);

	if (tc_is_time(time_ns) || !attr->time_at)
		tc_stay_finder_see(&scanner->stays, tid, in_payload, id, time_ns);
}

static struct tc_error *take_sample(struct scanner *scanner, const struct tc_record *record)
{
	const bool swap = scanner->swap;
	const unsigned char *bytes = record->bytes;
	const struct tc_attr *attr =
		tc_sample_attr(scanner->attrs, bytes, record->size_bytes, swap);
	struct tc_scan *scan = &scanner->scan;
	struct tc_sample_tail tail;
	struct tc_sample sample;

	if (!attr) {
		scan->strays++;
		take_time(scanner, record, 0, -1, 0);
		return NULL;
	}
	const char *overrun = tc_sample_parse(attr, bytes, record->size_bytes, swap, &sample);

	if (overrun ||
	    (attr->has_tail && (overrun = tc_sample_parse_tail(attr, sample.rest, &tail))))
		return tc_fail("the sample's %s overruns its record", overrun);
	const uint64_t time_ns = tc_sample_word(bytes, attr->time_at, swap);
	const int32_t cpu = tc_sample_half(bytes, attr->cpu_at, 0, swap);
	struct tc_type_tally *tally = &scan->types.at[attr->index];

	if (cpu < -1 || cpu >= (int32_t)TC_MAX_CPUS)
		return tc_fail("the sample is from CPU %u, and the limit is %u CPUs", (uint32_t)cpu,
			       TC_MAX_CPUS);
	if (sample.payload_bytes < tally->shortest_bytes)
		*tally =
			(struct tc_type_tally){ tally->samples, record->offset,
						sample.payload_bytes, scanner->job->segment_index };
	tally->samples++;
	scan->foreign_tids += has_foreign_tid(attr, bytes, &sample, swap);
	if (attr->has_tail)
		take_cgroup(scanner, attr, bytes, &sample, tail.cgroup_id);
	if (tc_is_time(time_ns))
		widen_span(scan, time_ns);
	take_time(scanner, record, time_ns, cpu, tc_sample_word(bytes, attr->id_at, swap));
	return NULL;
}

/*
 * What take_sample does, for as long as the window holds samples that are laid out as `model`'s
 * are, are in order, and have nothing new about them. Nearly all of pass one is spent here.
 */
TC_INLINE void take_same_layout(struct scanner *scanner, const struct tc_attr *model,
				bool has_chain, bool has_cgroup)
{
	struct tc_walk *walk = &scanner->walk;
	struct tc_scan *scan = &scanner->scan;
	const struct tc_layout_check check = tc_layout_check_for(scanner->attrs, model);
	const size_t time_at = model->time_at, cpu_at = model->cpu_at,
		     tid_at = model->tid_at + sizeof(int32_t);
	const size_t fixed_bytes = model->fixed_bytes, cpu_count = scan->buffers.count;
	const uint64_t stop = TC_MIN(scanner->stop, scanner->cut_at) - walk->window_offset;
	const unsigned char *const end = walk->window + TC_MIN(walk->window_bytes, stop);
	const unsigned char *record = walk->window + (walk->offset - walk->window_offset);
	const uintptr_t to_position =
		scanner->job->segment->position + walk->window_offset - (uintptr_t)walk->window;
	struct tc_type_tally *const tallies = scan->types.at;
	struct tc_buffer *const buffers = scan->buffers.at;
	uint64_t previous_ns = scanner->previous_ns, foreign_tids = 0;

	for (uint32_t index; tc_sample_has_layout(&check, record, end, &index);) {
		const size_t size_bytes = tc_record_at(record, 0, false).size_bytes;
		const uint64_t time_ns = tc_load64(record + time_at, false);
		const uint32_t cpu = tc_load32(record + cpu_at, false);
		const size_t at = tc_usual_payload_at(record, fixed_bytes, has_chain);
		struct tc_type_tally *tally = &tallies[index];

		if (tc_unlikely(at + TC_COMMON_BYTES > size_bytes))
			break;
		const uint32_t payload_bytes = tc_load32(record + at - sizeof(uint32_t), false);
		const uint32_t tid = tc_load32(record + tid_at, false);

		if (tc_unlikely(at + payload_bytes + has_cgroup * sizeof(uint64_t) > size_bytes ||
				payload_bytes < tally->shortest_bytes || cpu >= cpu_count ||
				(int64_t)time_ns < (int64_t)previous_ns))
			break;
		const uint32_t common_pid = tc_load32(record + at + TC_COMMON_PID_AT, false);

		if (has_cgroup) {
			if (!scanner->attrs->list.at[index].is_tracepoint ||
			    payload_bytes < TC_COMMON_BYTES)
				break;
			tc_stay_finder_see(&scanner->stays, (int32_t)common_pid, true,
					   tc_load64(record + at + payload_bytes, false), time_ns);
		}
		if (tc_unlikely(tid != common_pid))
			foreign_tids += scanner->attrs->list.at[index].is_tracepoint &&
					payload_bytes >= TC_COMMON_BYTES && tid != UINT32_MAX;
		__builtin_prefetch(record + TC_FETCH_AHEAD_BYTES);
		tally->samples++;
		buffers[cpu].last_ns = previous_ns = time_ns;
		buffers[cpu].last_sample = (uintptr_t)record + to_position;
		record += size_bytes;
	}
	scanner->previous_ns = previous_ns;
	scan->last_ns = TC_MAX(scan->last_ns, previous_ns);
	scan->foreign_tids += foreign_tids;
	walk->offset = walk->window_offset + (size_t)(record - walk->window);
}

static __attribute__((noinline)) void try_fast_path(struct scanner *scanner,
						    const struct tc_record *taken)
{
	const struct tc_attr *model =
		tc_sample_attr(scanner->attrs, taken->bytes, taken->size_bytes, false);

	if (!model || (model->has_tail && !tc_attr_ends_in_cgroup(model)) ||
	    !tc_attr_is_usual(model) ||
	    !tc_is_time(tc_load64(taken->bytes + model->time_at, false)))
		return;
	const bool has_chain = model->sample_type & PERF_SAMPLE_CALLCHAIN;

	if (model->has_tail)
		take_same_layout(scanner, model, has_chain, true);
	else if (has_chain)
		take_same_layout(scanner, model, true, false);
	else
		take_same_layout(scanner, model, false, false);
}

static void take_loss(struct scanner *scanner, struct tc_cursor body,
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

static void take_throttle(struct scanner *scanner, bool begins, struct tc_cursor body, int32_t cpu)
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

static bool is_known(uint32_t type)
{
	return type <= TC_PERF_LAST_KERNEL || (type >= TC_PERF_ATTR && type <= TC_PERF_LAST_TOOL) ||
	       (type >= TC_SIMPLEPERF_FIRST && type <= TC_SIMPLEPERF_LAST);
}

static void take_by_type(struct scanner *scanner, const struct tc_record *record,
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
		tc_vec_push(
			&scan->deferred,
			(struct tc_deferred){ tc_deferred_key(tc_cursor_u64(&body), trailer->tid),
					      scanner->job->segment->position + record->offset });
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

static struct tc_error *take_other(struct scanner *scanner, const struct tc_record *record)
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

static struct tc_error *scan_until(struct scanner *scanner, uint64_t stop)
{
	const bool plain = !scanner->swap && !scanner->by_thread && !scanner->attrs->backward;
	struct tc_walk *walk = &scanner->walk;
	struct tc_record record;

	scanner->stop = stop;
	while (walk->offset < stop && !walk->ended && !scanner->outcome.met_compressed) {
		TC_TRY(tc_walk_next(walk, &record));
		if (walk->ended)
			break;
		scanner->outcome.met_compressed = tc_record_is_compressed(&record);
		struct tc_error *err = record.type == PERF_RECORD_SAMPLE
					       ? take_sample(scanner, &record)
					       : take_other(scanner, &record);

		if (err)
			return tc_error_at(err, walk->segment, record.offset);
		if (plain && record.type == PERF_RECORD_SAMPLE)
			try_fast_path(scanner, &record);
	}
	return NULL;
}

static void scanner_init(struct scanner *scanner, const struct tc_scan_job *job, uint64_t offset)
{
	const struct tc_header *header = job->header;

	*scanner = (struct scanner){ .job = job,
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

static void scanner_deinit(struct scanner *scanner)
{
	tc_scan_deinit(&scanner->scan);
	tc_walk_deinit(&scanner->walk);
	tc_stay_finder_deinit(&scanner->stays);
	tc_error_destroy(scanner->err);
}

static void finish(struct scanner *scanner, struct tc_scan *scan, struct tc_scan_outcome *outcome)
{
	const struct tc_walk *walk = &scanner->walk;

	end_run(scanner, walk->offset);
	scanner->scan.final_ns = scanner->previous_ns;
	scanner->scan.ends_with_round = scanner->round_end == walk->offset;
	tc_stay_finder_finish(&scanner->stays, &scanner->scan);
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

/* A likely record boundary near the middle, or 0. */
static uint64_t guess_middle(const struct tc_scan_job *job)
{
	const struct tc_segment *segment = job->segment;
	const uint64_t middle = segment->begin + (segment->end - segment->begin) / 2;

	if (segment->end - segment->begin < TWO_THREAD_BYTES)
		return 0;
	TC_FREED unsigned char *bytes = tc_resize(NULL, TC_CHUNK_BYTES, 1);
	TC_AUTO(tc_error)
	struct tc_error *err = tc_file_read(&segment->file, middle, bytes, TC_CHUNK_BYTES);

	for (size_t at = 0; !err && at < TC_CHUNK_BYTES / 2; at++)
		if (looks_like_records(job->header, tc_cursor_over(bytes + at, TC_CHUNK_BYTES - at,
								   job->header->swap)))
			return middle + at;
	return 0;
}

static void *scan_rest(void *argument)
{
	struct scanner *scanner = argument;

	scanner->err = scan_until(scanner, UINT64_MAX);
	return NULL;
}

struct tc_error *tc_scan_segment(struct tc_scan *scan, const struct tc_scan_job *job,
				 struct tc_scan_outcome *outcome)
{
	/* Aligned so that the two threads share no cache line. */
	TC_DEFER(scanner_deinit) _Alignas(128) struct scanner first, second = { 0 };
	const uint64_t middle = guess_middle(job);
	pthread_t thread;

	*outcome = (struct tc_scan_outcome){ 0 };
	scanner_init(&first, job, job->segment->begin);
	if (middle)
		scanner_init(&second, job, middle);
	if (middle && tc_thread_start_elsewhere(&thread, scan_rest, &second) == 0) {
		struct tc_error *err = scan_until(&first, middle);

		pthread_join(thread, NULL);
		TC_TRY(err);
		/* The guess was a record boundary only if the first half ends exactly there. */
		if (first.walk.offset == middle && !first.outcome.met_compressed) {
			finish(&first, scan, outcome);
			finish(&second, scan, outcome);
			return TC_TAKE(second.err);
		}
	}
	TC_TRY(scan_until(&first, UINT64_MAX));
	finish(&first, scan, outcome);
	return NULL;
}
