#include "perfdata/stream/read_ahead.h"

#include "base/workers.h"

struct tc_chunk_request {
	struct tc_job job;
	const struct tc_feed *feed;
	struct tc_chunk chunk;
	struct tc_error *err;
};

void tc_read_ahead_deinit(struct tc_read_ahead *ahead)
{
	tc_vec_for(request, &ahead->all) {
		tc_job_cancel(&(*request)->job);
		tc_chunk_deinit(&(*request)->chunk);
		tc_error_destroy((*request)->err);
		free(*request);
	}
	free(ahead->feed.in_place_bytes);
	free(ahead->all.at);
	free(ahead->spare.at);
}

static void fill(void *context)
{
	struct tc_chunk_request *request = context;

	request->err = tc_chunk_fill(&request->chunk, request->feed);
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

	request->feed = &ahead->feed;
	request->chunk.run = run;
	request->chunk.offset = offset;
	request->chunk.previous_ns = previous_ns;
	tc_job_start(&request->job, fill, request, false);
	return request;
}

struct tc_error *tc_read_ahead_wait(struct tc_chunk_request *request, const struct tc_chunk **chunk)
{
	tc_job_wait(&request->job);
	*chunk = &request->chunk;
	return tc_error_in_run(TC_TAKE(request->err), request->feed->trace, request->chunk.run);
}

void tc_read_ahead_recycle(struct tc_read_ahead *ahead, struct tc_chunk_request *request)
{
	tc_vec_push(&ahead->spare, request);
}
