#include "base/call_queue.h"

#include "base/workers.h"

#include <stdatomic.h>

/* Together, enough to go on queueing through a call that takes milliseconds. */
#define BATCHES 16
#define BATCH_BYTES ((size_t)256 << 10)

struct batch {
	struct tc_job job;
	struct tc_call_queue_ring *ring;
	unsigned char *calls, *end;
	uint64_t status;
};

/* Each batch is run by a job, which starts the next if that has been handed over already. */
struct tc_call_queue_ring {
	void *context;
	uint64_t (*read_status)(void *context);
	struct batch batches[BATCHES];
	size_t handed_count, awaited_count;
	_Atomic size_t unfinished_count;
};

static _Thread_local bool is_in_call;

static void begin_batch(struct tc_call_queue *queue)
{
	struct batch *batch = &queue->ring->batches[queue->ring->handed_count % BATCHES];

	if (!batch->calls)
		batch->calls = tc_resize(NULL, BATCH_BYTES, 1);
	batch->ring = queue->ring;
	queue->next = batch->calls;
	queue->full = batch->calls + BATCH_BYTES - sizeof(struct tc_queued_call) -
		      TC_CALL_QUEUE_MAX_ARGUMENT_BYTES;
}

void tc_call_queue_init(struct tc_call_queue *queue, void *context,
			uint64_t (*read_status)(void *context))
{
	*queue = (struct tc_call_queue){ .ring = tc_alloc(1, sizeof *queue->ring) };
	queue->ring->context = context;
	queue->ring->read_status = read_status;
	begin_batch(queue);
}

void tc_call_queue_deinit(struct tc_call_queue *queue)
{
	if (!queue->ring)
		return;
	tc_call_queue_finish(queue);
	for (size_t i = 0; i < BATCHES; i++)
		free(queue->ring->batches[i].calls);
	free(queue->ring);
}

static uint64_t make_calls(const struct tc_call_queue_ring *ring, const unsigned char *at,
			   const unsigned char *end)
{
	void *const context = ring->context;

	is_in_call = true;
	while (at < end) {
		const struct tc_queued_call *call = (const void *)at;

		__builtin_prefetch(at + 2 * TC_CALL_QUEUE_FETCH_AHEAD_BYTES);
		at += call->size_bytes;
		call->run(context, call->arguments);
	}
	is_in_call = false;
	return ring->read_status ? ring->read_status(context) : 0;
}

static void run_batch(void *context)
{
	struct batch *batch = context;
	struct tc_call_queue_ring *ring = batch->ring;
	struct batch *next = &ring->batches[(batch - ring->batches + 1) % BATCHES];

	batch->status = make_calls(ring, batch->calls, batch->end);
	if (--ring->unfinished_count)
		tc_job_start(&next->job, run_batch, next, true);
}

/* In order, since each has been started by the time that the one before is done. */
static void await_oldest(struct tc_call_queue *queue)
{
	struct batch *batch = &queue->ring->batches[queue->ring->awaited_count++ % BATCHES];

	tc_job_wait(&batch->job);
	queue->status = batch->status;
}

void tc_call_queue_hand_over(struct tc_call_queue *queue)
{
	struct tc_call_queue_ring *ring = queue->ring;
	struct batch *batch = &ring->batches[ring->handed_count++ % BATCHES];

	batch->end = queue->next;
	if (!ring->unfinished_count++)
		tc_job_start(&batch->job, run_batch, batch, true);
	if (ring->handed_count - ring->awaited_count == BATCHES)
		await_oldest(queue);
	begin_batch(queue);
}

void tc_call_queue_finish(struct tc_call_queue *queue)
{
	if (is_in_call)
		return;
	struct tc_call_queue_ring *ring = queue->ring;
	unsigned char *calls = ring->batches[ring->handed_count % BATCHES].calls;

	while (ring->awaited_count < ring->handed_count)
		await_oldest(queue);
	queue->status = make_calls(ring, calls, queue->next);
	queue->next = calls;
}
