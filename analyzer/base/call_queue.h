/*
 * Calls that one thread queues, and the pool makes meanwhile, one at a time and in order. They are
 * cut into batches by their sizes alone, so nothing about them depends on the number of threads.
 */
#ifndef TC_BASE_CALL_QUEUE_H
#define TC_BASE_CALL_QUEUE_H

#include "base/base.h"

#define TC_CALL_QUEUE_MAX_ARGUMENT_BYTES 1024
#define TC_CALL_QUEUE_FETCH_AHEAD_BYTES 512

/* It must not wait for a job. `arguments` last only for the call. */
typedef void tc_queued_function(void *context, const void *arguments);

struct tc_queued_call {
	tc_queued_function *run;
	size_t size_bytes; /* with the arguments */
	uint64_t arguments[];
};

struct tc_call_queue {
	unsigned char *next, *full; /* in the batch that is being written */
	uint64_t status;	    /* as of the latest batch that was waited for */
	struct tc_call_queue_ring *ring;
};

/* `read_status`, if any, is called after each batch, on the thread that ran it. */
void tc_call_queue_init(struct tc_call_queue *queue, void *context,
			uint64_t (*read_status)(void *context));
/* Finishes first. Accepts a queue that is all zeros. */
void tc_call_queue_deinit(struct tc_call_queue *queue);
/* Returns once every call has been made. From within one, it does nothing. */
void tc_call_queue_finish(struct tc_call_queue *queue);
void tc_call_queue_hand_over(struct tc_call_queue *queue);

/* Queues a call, and returns the room for its arguments, to be filled before the next. */
TC_INLINE void *tc_call_queue_add(struct tc_call_queue *queue, tc_queued_function *run,
				  size_t argument_bytes)
{
	if (tc_unlikely(queue->next > queue->full))
		tc_call_queue_hand_over(queue);
	struct tc_queued_call *call = (void *)queue->next;

	__builtin_prefetch(queue->next + TC_CALL_QUEUE_FETCH_AHEAD_BYTES, 1);
	call->run = run;
	call->size_bytes = sizeof *call + ((argument_bytes + 7) & ~(size_t)7);
	queue->next += call->size_bytes;
	return call->arguments;
}

#endif
