#include "perfdata/index/scan.h"

#include "perfdata/format/bounds.h"
#include "perfdata/format/sample.h"
#include "perfdata/format/sideband.h"
#include "perfdata/index/cgroups.h"

#include "base/workers.h"

#define SHORT_RUN_BYTES (TC_UNSORTED_RUN_BYTES / 2)
/* Pieces are not sized by the number of threads, so that the index is the same for any. */
#define USUAL_PIECE_COUNT 16
#define SMALLEST_PIECE_BYTES ((uint64_t)2 << 20)
#define LARGEST_PIECE_BYTES ((uint64_t)8 << 20)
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
	struct tc_sorted_run run;
	uint64_t previous_ns;
	uint64_t cut_at; /* where the run must end */
	uint64_t round_end;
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

TC_INLINE uint64_t offset_of(const struct tc_walk *walk, const unsigned char *bytes)
{
	return walk->window_offset + (size_t)(bytes - walk->window);
}

/* Checks a sample, counts it, and notes what it shows of its task. Fails as tc_sample_parse does.
 */
TC_INLINE const char *tally_sample(struct scanner *scanner, const struct tc_attr *layout,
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
	const bool in_payload = layout->is_tracepoint && sample.payload_bytes >= TC_COMMON_BYTES;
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
	if (tc_likely(sample.cgroup_id &&
		      (tc_is_time(time_ns) || !(layout->sample_type & PERF_SAMPLE_TIME))))
		tc_stay_finder_see(&scanner->stays, tid, in_payload, sample.cgroup_id, time_ns);
	return NULL;
}

static struct tc_error *take_sample(struct scanner *scanner, const struct tc_record *record)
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

/* Returns the first record that it leaves. Nearly all of pass one is spent here. */
TC_INLINE const unsigned char *take_streak(struct scanner *scanner, const struct tc_attr *attr,
					   uint64_t parts, const unsigned char *bytes,
					   const unsigned char *end)
{
	struct tc_streak streak = tc_streak_of(scanner->attrs, attr, parts, scanner->swap);
	const struct tc_walk *walk = &scanner->walk;
	const uintptr_t to_position =
		scanner->job->segment->position + walk->window_offset - (uintptr_t)walk->window;
	struct tc_type_tally *const tallies = scanner->scan.types.at;
	struct tc_buffer *const buffers = scanner->scan.buffers.at;
	const size_t cpu_count = scanner->scan.buffers.count;
	uint64_t previous_ns = scanner->previous_ns;
	size_t size_bytes;

	for (uint32_t index; tc_streak_goes_on(&streak, bytes, end, &size_bytes, &index);
	     bytes += size_bytes) {
		const uint64_t time_ns = tc_sample_time(&streak.layout, bytes, streak.swap);
		const uint32_t cpu = tc_sample_cpu(&streak.layout, bytes, streak.swap);

		if (tc_unlikely((int64_t)time_ns < (int64_t)previous_ns || cpu >= cpu_count ||
				tally_sample(scanner, &streak.layout, &tallies[index], bytes,
					     size_bytes, streak.swap)))
			break;
		buffers[cpu].last_ns = previous_ns = time_ns;
		buffers[cpu].last_sample = (uintptr_t)bytes + to_position;
	}
	scanner->previous_ns = previous_ns;
	return bytes;
}

/* Takes the samples in the window that only carry on the run, and start no span or buffer. */
static __attribute__((noinline)) void take_streaks(struct scanner *scanner, uint64_t stop)
{
	const uint64_t chain = PERF_SAMPLE_CALLCHAIN, cgroup = PERF_SAMPLE_CGROUP;
	struct tc_walk *walk = &scanner->walk;
	const unsigned char *const end =
		walk->window +
		TC_MIN(walk->window_bytes, TC_MIN(stop, scanner->cut_at) - walk->window_offset);
	const unsigned char *bytes = walk->window + (walk->offset - walk->window_offset);

	for (const unsigned char *before = NULL; bytes != before;) {
		const struct tc_attr *attr =
			tc_sample_attr(scanner->attrs, bytes, SIZE_MAX, scanner->swap);

		before = bytes;
		if (!attr)
			break;
		const uint64_t parts =
			attr->has_tail ? 0 : tc_usual_parts(attr, chain | cgroup, scanner->swap);

		if (parts == TC_USUAL_PARTS)
			bytes = take_streak(scanner, attr, TC_USUAL_PARTS, bytes, end);
		else if (parts == (TC_USUAL_PARTS | cgroup))
			bytes = take_streak(scanner, attr, TC_USUAL_PARTS | cgroup, bytes, end);
		else if (parts == (TC_USUAL_PARTS | chain))
			bytes = take_streak(scanner, attr, TC_USUAL_PARTS | chain, bytes, end);
		else if (parts)
			bytes = take_streak(scanner, attr, TC_USUAL_PARTS | chain | cgroup, bytes,
					    end);
		else
			bytes = take_streak(scanner, attr, 0, bytes, end);
	}
	if (offset_of(walk, bytes) > walk->offset)
		widen_span(&scanner->scan, scanner->previous_ns);
	walk->offset = offset_of(walk, bytes);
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

static void take_deferred(struct scanner *scanner, const struct tc_record *record,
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

static bool is_going(const struct scanner *scanner)
{
	return !scanner->walk.ended && !scanner->outcome.met_compressed;
}

/* Takes the records that start before `stop`. */
static struct tc_error *scan_until(struct scanner *scanner, uint64_t stop)
{
	const bool in_cpu_buffers = !scanner->by_thread && !scanner->attrs->backward;
	struct tc_walk *walk = &scanner->walk;
	struct tc_record record;

	while (walk->offset < stop && is_going(scanner)) {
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
}

static void finish(struct scanner *scanner, struct tc_scan *scan, struct tc_stay_finder *stays,
		   struct tc_scan_outcome *outcome)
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

/* A stretch of the segment, scanned from a guess at its first record. */
struct piece {
	struct tc_job task;
	const struct tc_scan_job *job;
	uint64_t begin, end;
	bool has_start; /* `begin` has moved to it */
	struct scanner scanner;
	struct tc_error *err;
};

static bool guess_start(struct piece *piece)
{
	struct tc_walk *walk = &piece->scanner.walk;
	TC_AUTO(tc_error) struct tc_error *err = tc_walk_look_ahead(walk, TC_CHUNK_BYTES);

	for (size_t at = 0; !err && at < TC_CHUNK_BYTES / 2; at++)
		if (looks_like_records(
			    piece->job->header,
			    tc_cursor_over(walk->window + at, TC_CHUNK_BYTES - at, walk->swap))) {
			walk->offset = piece->begin += at;
			begin_run(&piece->scanner, piece->begin);
			return true;
		}
	return false;
}

static void scan_piece(void *context)
{
	struct piece *piece = context;

	scanner_init(&piece->scanner, piece->job, piece->begin);
	piece->has_start = piece->begin == piece->job->segment->begin || guess_start(piece);
	if (piece->has_start)
		piece->err = scan_until(&piece->scanner, piece->end);
}

static void piece_destroy(struct piece *piece)
{
	if (!piece)
		return;
	tc_job_cancel(&piece->task);
	scanner_deinit(&piece->scanner);
	tc_error_destroy(piece->err);
	free(piece);
}
TC_DEFINE_AUTO(piece)

/* Only a few are scanned ahead of the one that is taken next, to bound their memory. */
struct pieces {
	const struct tc_scan_job *job;
	uint64_t each_bytes; /* but the last takes what is left over */
	TC_VEC(struct piece *) started;
	size_t count, taken;
};

static void pieces_deinit(struct pieces *pieces)
{
	tc_vec_for(piece, &pieces->started)
		piece_destroy(*piece);
	free(pieces->started.at);
}

static struct piece *take_piece(struct pieces *pieces)
{
	const size_t wanted = TC_MIN(pieces->taken + 2 * tc_thread_count(), pieces->count);

	for (size_t i = pieces->started.count; i < wanted; i++) {
		struct piece *piece = tc_alloc(1, sizeof *piece);

		piece->job = pieces->job;
		piece->begin = pieces->job->segment->begin + i * pieces->each_bytes;
		piece->end = i + 1 < pieces->count ? piece->begin + pieces->each_bytes : UINT64_MAX;
		tc_vec_push(&pieces->started, piece);
		tc_job_start(&piece->task, scan_piece, piece, false);
	}
	struct piece *piece = TC_TAKE(pieces->started.at[pieces->taken]);

	pieces->taken++;
	tc_job_wait(&piece->task);
	return piece;
}

struct tc_error *tc_scan_segment(struct tc_scan *scan, const struct tc_scan_job *job,
				 struct tc_scan_outcome *outcome)
{
	const uint64_t size_bytes = job->segment->end - job->segment->begin;
	const uint64_t each_bytes = TC_MAX(
		TC_MIN(size_bytes / USUAL_PIECE_COUNT, LARGEST_PIECE_BYTES), SMALLEST_PIECE_BYTES);
	TC_DEFER(pieces_deinit)
	struct pieces pieces = { job, each_bytes, .count = TC_MAX(size_bytes / each_bytes, 1) };
	TC_DEFER(tc_stay_finder_deinit) struct tc_stay_finder stays;
	TC_AUTO(piece) struct piece *current = take_piece(&pieces);

	*outcome = (struct tc_scan_outcome){ 0 };
	tc_stay_finder_init(&stays);
	TC_TRY(TC_TAKE(current->err));
	while (pieces.taken < pieces.count && is_going(&current->scanner)) {
		TC_AUTO(piece) struct piece *next = take_piece(&pieces);

		TC_TRY(scan_until(&current->scanner, next->begin));
		/* The guess was right only if the records before it end exactly there. */
		if (!next->has_start || current->scanner.walk.offset != next->begin ||
		    !is_going(&current->scanner))
			continue;
		finish(&current->scanner, scan, &stays, outcome);
		piece_destroy(current);
		current = TC_TAKE(next);
		TC_TRY(TC_TAKE(current->err));
	}
	TC_TRY(scan_until(&current->scanner, UINT64_MAX));
	finish(&current->scanner, scan, &stays, outcome);
	tc_stay_finder_finish(&stays, scan);
	return NULL;
}
