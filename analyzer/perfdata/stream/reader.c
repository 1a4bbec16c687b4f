#include "perfdata/stream/reader.h"

#include "base/thread.h"
#include "perfdata/stream/counters.h"
#include "perfdata/stream/merge.h"

#define RING_BATCHES 8
/* Waking a thread costs about as much as a batch, so a sleeper is left until it has this many. */
#define WAKE_BATCHES (RING_BATCHES / 2)

struct tc_reader {
	struct tc_read_ahead ahead;
	struct tc_merge *merge;
	struct tc_merged ring[RING_BATCHES];
	struct tc_counters *counters; /* or NULL */
	struct tc_batch unexpanded;
	pthread_t thread;
	bool holding; /* the caller has the batch at `released` */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	uint64_t filled, released;
	bool finished, abandoned;
	struct tc_error *err;
};

/* Publishes the batch just filled, and returns whether to fill another. */
static bool hand_over(struct tc_reader *reader, bool is_last, struct tc_error *err)
{
	pthread_mutex_lock(&reader->lock);
	reader->filled++;
	reader->finished = is_last;
	reader->err = err;
	if (is_last || reader->filled - reader->released == WAKE_BATCHES)
		pthread_cond_signal(&reader->changed);
	while (!is_last && !reader->abandoned && reader->filled - reader->released == RING_BATCHES)
		pthread_cond_wait(&reader->changed, &reader->lock);
	const bool go_on = !is_last && !reader->abandoned;

	pthread_mutex_unlock(&reader->lock);
	return go_on;
}

static void *produce(void *argument)
{
	struct tc_reader *reader = argument;

	for (size_t turn = 0;; turn++) {
		struct tc_merged *batch = &reader->ring[turn % RING_BATCHES];
		bool ended = false;

		tc_vec_for(request, &batch->spent)
			tc_read_ahead_recycle(&reader->ahead, *request);
		batch->count = batch->spent.count = 0;
		/* One memset takes these cache lines from the other core faster than stores. */
		memset(batch->events, 0, sizeof batch->events);
		struct tc_error *err = tc_merge_fill(reader->merge, batch, &ended);

		if (!hand_over(reader, err || ended, err))
			return NULL;
	}
}

static void release(struct tc_reader *reader)
{
	for (size_t i = 0; i < RING_BATCHES; i++)
		free(reader->ring[i].spent.at);
	tc_merge_destroy(reader->merge);
	tc_read_ahead_deinit(&reader->ahead);
	tc_counters_destroy(reader->counters);
	tc_error_destroy(reader->err);
	free(reader);
}

struct tc_error *tc_reader_create(const struct tc_trace *trace, const struct tc_read_plan *plan,
				  struct tc_reader **reader)
{
	struct tc_reader *created = tc_alloc(1, sizeof *created);

	created->counters = tc_counters_create(trace, plan, &plan);
	tc_feed_init(&created->ahead.feed, trace, plan);
	created->merge = tc_merge_create(&created->ahead);
	pthread_mutex_init(&created->lock, NULL);
	pthread_cond_init(&created->changed, NULL);
	const int failure = tc_thread_start_elsewhere(&created->thread, produce, created);

	if (failure) {
		release(created);
		return tc_fail("cannot start a thread: %s", strerror(failure));
	}
	*reader = created;
	return NULL;
}

void tc_reader_destroy(struct tc_reader *reader)
{
	if (!reader)
		return;
	pthread_mutex_lock(&reader->lock);
	reader->abandoned = true;
	pthread_cond_signal(&reader->changed);
	pthread_mutex_unlock(&reader->lock);
	pthread_join(reader->thread, NULL);
	release(reader);
}

/* With the lock held. */
static void wait_for_batch(struct tc_reader *reader)
{
	while (reader->filled == reader->released && !reader->finished) {
		pthread_mutex_unlock(&reader->lock);
		const bool helped = tc_read_ahead_fill_one(&reader->ahead);

		pthread_mutex_lock(&reader->lock);
		if (!helped && reader->filled == reader->released && !reader->finished)
			pthread_cond_wait(&reader->changed, &reader->lock);
	}
}

static struct tc_error *next_merged(struct tc_reader *reader, struct tc_batch *batch)
{
	struct tc_error *err = NULL;

	pthread_mutex_lock(&reader->lock);
	do {
		reader->released += reader->holding;
		if (reader->filled - reader->released == RING_BATCHES - WAKE_BATCHES)
			pthread_cond_signal(&reader->changed);
		wait_for_batch(reader);
		const struct tc_merged *merged = &reader->ring[reader->released % RING_BATCHES];

		reader->holding = reader->filled > reader->released;
		*batch = (struct tc_batch){ merged->events, reader->holding ? merged->count : 0 };
	} while (reader->holding && !batch->count);
	if (!reader->holding)
		err = TC_TAKE(reader->err);
	pthread_mutex_unlock(&reader->lock);
	return err;
}

struct tc_error *tc_reader_next(struct tc_reader *reader, struct tc_batch *batch)
{
	if (!reader->counters)
		return next_merged(reader, batch);
	for (*batch = (struct tc_batch){ 0 }; !batch->count;) {
		if (!reader->unexpanded.count)
			TC_TRY(next_merged(reader, &reader->unexpanded));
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
	TC_AUTO(tc_reader) struct tc_reader *reader = NULL;
	struct tc_batch batch;

	TC_TRY(tc_reader_create(trace, plan, &reader));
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
