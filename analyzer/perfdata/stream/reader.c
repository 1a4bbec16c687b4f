#include "perfdata/stream/reader.h"

#include "base/workers.h"
#include "perfdata/stream/counters.h"
#include "perfdata/stream/deferred.h"
#include "perfdata/stream/merge.h"

#include <stdatomic.h>

#define RING_BATCHES 8
/* Waking a worker costs the caller as much as hundreds of events, so it frees slots in groups. */
#define SLOTS_FREED_AT_ONCE (RING_BATCHES / 2)
/* Workers can unwind only in processes that the caller has seen, so at first they keep close. */
#define SLOW_START_BATCHES 16

struct ring_slot {
	struct tc_job job;
	struct tc_merged batch;
	struct tc_error *err;
	bool is_last;
};

/*
 * Each batch is merged by a job, which starts the next if that has a free slot. Otherwise the
 * caller starts it, on freeing some. So one merges at a time, and no thread is kept for it.
 */
struct tc_reader {
	struct tc_read_ahead ahead;
	struct tc_merge *merge;
	uint64_t merged_count, recycled_count;
	struct ring_slot ring[RING_BATCHES];
	_Atomic size_t free_slots;	 /* with the one that is being filled */
	_Atomic uint64_t finished_count; /* of batches that the caller is done with */
	_Atomic bool abandoned;

	/* The rest is the caller's. */
	uint64_t taken_count;
	struct ring_slot *held;	      /* or NULL */
	struct tc_joiner *joiner;     /* or NULL */
	struct tc_counters *counters; /* or NULL */
	struct tc_batch unjoined, unexpanded;
};

/* How many may have been merged once the caller is done with so many. */
static uint64_t batches_allowed(uint64_t finished_count)
{
	return finished_count < SLOW_START_BATCHES
		       ? finished_count + 2
		       : finished_count - finished_count % SLOTS_FREED_AT_ONCE + RING_BATCHES;
}

static void merge_batch(void *context);

static void start_merging(struct tc_reader *reader)
{
	tc_job_start(&reader->ring[reader->merged_count % RING_BATCHES].job, merge_batch, reader,
		     true);
}

static void merge_batch(void *context)
{
	struct tc_reader *reader = context;
	struct ring_slot *slot = &reader->ring[reader->merged_count++ % RING_BATCHES];
	struct tc_merged *batch = &slot->batch;

	/* At once, so that a caller who keeps up is served from a few chunks that stay in cache. */
	for (; reader->recycled_count < reader->finished_count; reader->recycled_count++)
		tc_vec_for(request,
			   &reader->ring[reader->recycled_count % RING_BATCHES].batch.spent)
			tc_read_ahead_recycle(&reader->ahead, *request);
	batch->count = batch->spent.count = 0;
	/* One memset takes these cache lines from the other core faster than stores. */
	memset(batch->events, 0, sizeof batch->events);
	slot->err = tc_merge_fill(reader->merge, batch, &slot->is_last);
	slot->is_last |= slot->err || reader->abandoned;
	if (!slot->is_last && --reader->free_slots)
		start_merging(reader);
}

struct tc_reader *tc_reader_create(const struct tc_trace *trace, const struct tc_read_plan *plan)
{
	struct tc_reader *reader = tc_alloc(1, sizeof *reader);

	reader->counters = tc_counters_create(trace, plan, &plan);
	reader->joiner = tc_joiner_create(trace, plan);
	tc_feed_init(&reader->ahead.feed, trace, plan);
	reader->merge = tc_merge_create(&reader->ahead);
	reader->free_slots = batches_allowed(0);
	start_merging(reader);
	return reader;
}

void tc_reader_destroy(struct tc_reader *reader)
{
	if (!reader)
		return;
	reader->abandoned = true;
	/* In the order that they start one another. */
	for (size_t i = 0; i < RING_BATCHES; i++) {
		struct ring_slot *slot = &reader->ring[(reader->taken_count + i) % RING_BATCHES];

		tc_job_cancel(&slot->job);
		free(slot->batch.spent.at);
		tc_error_destroy(slot->err);
	}
	tc_merge_destroy(reader->merge);
	tc_read_ahead_deinit(&reader->ahead);
	tc_joiner_destroy(reader->joiner);
	tc_counters_destroy(reader->counters);
	free(reader);
}

static struct tc_error *next_merged(struct tc_reader *reader, struct tc_batch *batch)
{
	for (*batch = (struct tc_batch){ 0 }; !batch->count;) {
		if (reader->held && reader->held->is_last)
			return TC_TAKE(reader->held->err);
		reader->finished_count = reader->taken_count;
		const size_t freed = reader->held ? batches_allowed(reader->taken_count) -
							    batches_allowed(reader->taken_count - 1)
						  : 0;

		if (freed && !atomic_fetch_add(&reader->free_slots, freed))
			start_merging(reader);
		reader->held = &reader->ring[reader->taken_count++ % RING_BATCHES];
		tc_job_wait(&reader->held->job);
		*batch = (struct tc_batch){ reader->held->batch.events, reader->held->batch.count };
	}
	return NULL;
}

static struct tc_error *next_joined(struct tc_reader *reader, struct tc_batch *batch)
{
	if (!reader->joiner)
		return next_merged(reader, batch);
	if (!reader->unjoined.count)
		TC_TRY(next_merged(reader, &reader->unjoined));
	return tc_joiner_take(reader->joiner, &reader->unjoined, batch);
}

struct tc_error *tc_reader_next(struct tc_reader *reader, struct tc_batch *batch)
{
	if (!reader->counters)
		return next_joined(reader, batch);
	for (*batch = (struct tc_batch){ 0 }; !batch->count;) {
		if (!reader->unexpanded.count)
			TC_TRY(next_joined(reader, &reader->unexpanded));
		if (!reader->unexpanded.count)
			break;
		*batch = tc_counters_expand(reader->counters, &reader->unexpanded);
	}
	return NULL;
}

struct tc_error *tc_trace_visit(const struct tc_trace *trace, const struct tc_read_plan *plan,
				bool (*visit)(void *context, const struct tc_event *event),
				void *context)
{
	TC_AUTO(tc_reader) struct tc_reader *reader = tc_reader_create(trace, plan);
	struct tc_batch batch;

	do {
		TC_TRY(tc_reader_next(reader, &batch));
		for (size_t i = 0; i < batch.count; i++)
			if (!visit(context, batch.events[i]))
				return NULL;
	} while (batch.count);
	return NULL;
}

struct tc_error *tc_trace_visit_all(const struct tc_trace *trace,
				    bool (*visit)(void *context, const struct tc_event *event),
				    void *context)
{
	const struct tc_recording *recording = &trace->recording;
	TC_FREED uint8_t *delivery = tc_alloc(recording->type_count, sizeof *delivery);

	tc_vec_for(attr, &trace->header->attrs.list)
		delivery[attr->index] = attr->is_member ? TC_DELIVER_NONE : TC_DELIVER_EVENT;
	return tc_trace_visit(trace, &(struct tc_read_plan){ delivery }, visit, context);
}
