/* Runs the merge on a thread of its own, and passes its events on through a ring of batches. */
#include "perfdata/merge.h"

#include <pthread.h>

#define BATCH_BYTES ((size_t)128 << 10)
#define RING_BATCHES 16
/* Waking a thread costs about as much as a batch, so a sleeper is left until it has this many. */
#define WAKE_BATCHES (RING_BATCHES / 2)

struct slot {
	unsigned char *begin, *end;
};

struct tc_reader {
	const struct tc_trace *trace;
	struct tc_merge *merge;
	struct slot ring[RING_BATCHES];
	pthread_t thread;
	bool holding; /* the caller has the batch at `released` */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	uint64_t filled, released;
	bool finished, abandoned;
	struct tc_error *err;
};

/* Publishes the batch just filled, if any, and returns whether to fill another. */
static bool hand_over(struct tc_reader *reader, bool has_events, bool is_last, struct tc_error *err)
{
	pthread_mutex_lock(&reader->lock);
	reader->filled += has_events;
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

/*
 * Events are made in a buffer of this thread's own, and then copied. Small stores to lines that the
 * other core has read stall one by one, which doubles the time where the cores share no cache.
 */
static void *produce(void *argument)
{
	struct tc_reader *reader = argument;
	TC_FREED unsigned char *draft = tc_resize(NULL, BATCH_BYTES + TC_MAX_EVENT_BYTES, 1);

	for (size_t turn = 0;; turn++) {
		struct slot *slot = &reader->ring[turn % RING_BATCHES];
		unsigned char *end = draft;

		if (!slot->begin)
			slot->begin = tc_resize(NULL, BATCH_BYTES + TC_MAX_EVENT_BYTES, 1);
		struct tc_error *err =
			tc_merge_fill(reader->merge, &end, draft + BATCH_BYTES, slot->begin);
		const size_t size_bytes = (size_t)(end - draft);

		slot->end = mempcpy(slot->begin, draft, size_bytes);
		memset(slot->end, 0, TC_COPY_BYTES);
		if (!hand_over(reader, size_bytes, err || size_bytes < BATCH_BYTES, err))
			return NULL;
	}
}

static void release(struct tc_reader *reader)
{
	for (size_t i = 0; i < RING_BATCHES; i++)
		free(reader->ring[i].begin);
	tc_merge_destroy(reader->merge);
	tc_error_destroy(reader->err);
	free(reader);
}

struct tc_error *tc_reader_create(const struct tc_trace *trace, const struct tc_read_plan *plan,
				  struct tc_reader **reader)
{
	struct tc_reader *created = tc_alloc(1, sizeof *created);

	*created = (struct tc_reader){ .trace = trace,
				       .merge = tc_merge_create(trace, plan),
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER };
	const int failure = pthread_create(&created->thread, NULL, produce, created);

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

struct tc_error *tc_reader_next(struct tc_reader *reader, struct tc_batch *batch)
{
	struct tc_error *err = NULL;

	pthread_mutex_lock(&reader->lock);
	reader->released += reader->holding;
	if (reader->filled - reader->released == RING_BATCHES - WAKE_BATCHES)
		pthread_cond_signal(&reader->changed);
	while (reader->filled == reader->released && !reader->finished)
		pthread_cond_wait(&reader->changed, &reader->lock);
	const struct slot *slot = &reader->ring[reader->released % RING_BATCHES];

	reader->holding = reader->filled > reader->released;
	*batch = reader->holding ? (struct tc_batch){ slot->begin, slot->end }
				 : (struct tc_batch){ 0 };
	if (!reader->holding)
		err = TC_TAKE(reader->err);
	pthread_mutex_unlock(&reader->lock);
	return tc_error_context(err, "%s", tc_part_label(reader->trace->parts.at[0]));
}
