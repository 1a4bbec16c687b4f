#include "perfdata/stream/read_ahead.h"

#include <sched.h>

enum stage {
	STAGE_IDLE,
	STAGE_REQUESTED,
	STAGE_FILLING,
	STAGE_FILLED,
};

struct tc_chunk_request {
	_Atomic enum stage stage;
	struct tc_chunk chunk;
	struct tc_error *err;
};

void tc_read_ahead_deinit(struct tc_read_ahead *ahead)
{
	tc_vec_for(request, &ahead->all) {
		tc_chunk_deinit(&(*request)->chunk);
		tc_error_destroy((*request)->err);
		free(*request);
	}
	free(ahead->feed.in_place_bytes);
	free(ahead->all.at);
	free(ahead->spare.at);
}

struct tc_chunk_request *tc_read_ahead_request(struct tc_read_ahead *ahead,
					       const struct tc_sorted_run *run, uint64_t offset,
					       uint64_t previous_ns)
{
	if (!ahead->spare.count) {
		tc_vec_push(&ahead->all, tc_alloc(1, sizeof(struct tc_chunk_request)));
		tc_read_ahead_recycle(ahead, ahead->all.at[ahead->all.count - 1]);
	}
	struct tc_chunk_request *request = ahead->spare.at[--ahead->spare.count];
	const size_t requested = ahead->requested;

	request->chunk.run = run;
	request->chunk.offset = offset;
	request->chunk.previous_ns = previous_ns;
	atomic_store_explicit(&request->stage, STAGE_REQUESTED, memory_order_release);
	atomic_store_explicit(&ahead->recent[requested % TC_RECENT_REQUESTS], request,
			      memory_order_release);
	atomic_store_explicit(&ahead->requested, requested + 1, memory_order_release);
	return request;
}

static bool try_to_fill(const struct tc_read_ahead *ahead, struct tc_chunk_request *request)
{
	enum stage requested = STAGE_REQUESTED;

	if (request->stage != requested ||
	    !atomic_compare_exchange_strong(&request->stage, &requested, STAGE_FILLING))
		return false;
	request->err = tc_chunk_fill(&request->chunk, &ahead->feed);
	request->stage = STAGE_FILLED;
	return true;
}

/* The latest request is the least likely to be waited for. */
bool tc_read_ahead_fill_one(struct tc_read_ahead *ahead)
{
	const size_t requested = ahead->requested;

	for (size_t back = 1; back <= TC_MIN(requested, TC_RECENT_REQUESTS); back++)
		if (try_to_fill(ahead, ahead->recent[(requested - back) % TC_RECENT_REQUESTS]))
			return true;
	return false;
}

struct tc_error *tc_read_ahead_wait(struct tc_read_ahead *ahead, struct tc_chunk_request *request,
				    const struct tc_chunk **chunk)
{
	/* A chunk usually takes microseconds, which is less than a sleep would. */
	while (!try_to_fill(ahead, request) && request->stage != STAGE_FILLED)
		if (!tc_read_ahead_fill_one(ahead))
			sched_yield();
	*chunk = &request->chunk;
	return tc_error_in_run(TC_TAKE(request->err), ahead->feed.trace, request->chunk.run);
}

void tc_read_ahead_recycle(struct tc_read_ahead *ahead, struct tc_chunk_request *request)
{
	tc_vec_push(&ahead->spare, request);
}
