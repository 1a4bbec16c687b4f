#define TC_SUITE "latency_block"
#include "support/answers.h"
#include "support/recorder.h"

enum {
	INSERT,
	ISSUE,
	COMPLETE,
	REQUEUE,
	MERGE
};

#define DISK (8 << 20 | 16)

static struct tc_recorder *block_recorder(void)
{
	static const char *const names[] = { "block:block_rq_insert", "block:block_rq_issue",
					     "block:block_rq_complete", "block:block_rq_requeue",
					     "block:block_rq_merge" };
	struct tc_recorder *recorder = tc_recorder_create(NULL);

	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		tc_recorder_tracepoint(recorder, names[i],
				       "u32 dev; u64 sector; u32 nr_sector; char rwbs[8]");
	return recorder;
}

#define BLOCK_RECORDER(name) TC_AUTO(tc_recorder) struct tc_recorder *name = block_recorder()

static void request(struct tc_recorder *recorder, int event, uint64_t time_ns, const char *rwbs,
		    int64_t sector, int64_t sectors)
{
	TC_WRITE(recorder, event, .time_ns = time_ns, .tid = 5, .values = { DISK, sector, sectors },
		 .texts = { rwbs });
}

TEST(a_request_ends_with_its_last_part)
{
	BLOCK_RECORDER(rec);

	request(rec, ISSUE, 100, "R", 64, 24);
	request(rec, COMPLETE, 110, "R", 64, 8);
	request(rec, COMPLETE, 150, "R", 72, 16);
	assert_answer(tc_recorder_finish(rec), "delay -r block", "dev op count total_ns ; open",
		      "8:16 read 1 50 ; 0");
}

TEST(a_requeued_request_counts_from_its_last_issue)
{
	BLOCK_RECORDER(rec);

	request(rec, ISSUE, 100, "WS", 64, 8);
	request(rec, REQUEUE, 110, "WS", 64, 8);
	request(rec, ISSUE, 200, "WS", 64, 8);
	request(rec, COMPLETE, 230, "WS", 64, 8);
	assert_answer(tc_recorder_finish(rec), "delay -r block",
		      "op count total_ns ; cancelled open", "write 1 30 ; 1 0");
}

TEST(flushes_pair_in_order_and_their_writes_complete_once)
{
	BLOCK_RECORDER(rec);

	request(rec, ISSUE, 100, "FF", 0, 0);
	request(rec, ISSUE, 110, "FF", 0, 0);
	request(rec, COMPLETE, 120, "FF", -1, 0);
	request(rec, COMPLETE, 150, "FF", -1, 0);
	request(rec, ISSUE, 200, "FWFS", 64, 8);
	request(rec, COMPLETE, 207, "WFS", 64, 8);
	request(rec, COMPLETE, 300, "WFS", 64, 0);
	assert_sorted_answer(tc_recorder_finish(rec), "delay -r block",
			     "op count min_ns max_ns ; orphan_ends",
			     "flush 2 20 40, write 1 7 7 ; 0");
}

TEST(requests_for_one_sector_pair_by_direction_and_order)
{
	BLOCK_RECORDER(rec);

	request(rec, ISSUE, 100, "W", 64, 8);
	request(rec, ISSUE, 110, "R", 64, 8);
	request(rec, ISSUE, 120, "RA", 64, 8);
	request(rec, COMPLETE, 130, "R", 64, 8);
	request(rec, COMPLETE, 145, "RA", 64, 8);
	request(rec, COMPLETE, 160, "W", 64, 8);
	assert_sorted_answer(tc_recorder_finish(rec), "delay -r block", "op min_ns max_ns",
			     "read 20 25, write 60 60");
}

TEST(a_driver_command_has_sectors_only_at_completion)
{
	BLOCK_RECORDER(rec);

	request(rec, ISSUE, 100, "N", 0, 0);
	request(rec, COMPLETE, 130, "N", -1, 1);
	assert_answer(tc_recorder_finish(rec), "delay -r block", "op total_ns", "other 30");
}

TEST(a_lost_completion_does_not_shift_later_pairs)
{
	BLOCK_RECORDER(rec);

	request(rec, ISSUE, 100, "FF", 0, 0);
	tc_recorder_lost(rec, 500, 0, 1);
	for (uint64_t at = 1000; at <= 3000; at += 1000) {
		request(rec, ISSUE, at, "FF", 0, 0);
		request(rec, COMPLETE, at + 10, "FF", -1, 0);
	}
	assert_answer(tc_recorder_finish(rec), "delay -r block", "count max_ns ; across_loss open",
		      "3 10 ; 1 0");
}

TEST(a_front_merge_moves_a_queued_request)
{
	BLOCK_RECORDER(rec);

	request(rec, INSERT, 100, "W", 72, 8);
	request(rec, ISSUE, 140, "W", 64, 16);
	/* Issued directly, where the first was queued. */
	request(rec, ISSUE, 900, "W", 72, 8);
	assert_answer(tc_recorder_finish(rec), "delay -r block-queue",
		      "dev op count total_ns ; open orphan_ends", "8:16 write 1 40 ; 0 0");
}

TEST(merged_requests_wait_once_from_the_earliest)
{
	BLOCK_RECORDER(rec);

	request(rec, INSERT, 100, "W", 80, 8);
	request(rec, INSERT, 110, "W", 64, 8);
	request(rec, INSERT, 115, "W", 88, 8);
	request(rec, INSERT, 116, "R", 64, 8);
	request(rec, MERGE, 120, "W", 80, 8);
	request(rec, ISSUE, 150, "W", 64, 24);
	assert_answer(tc_recorder_finish(rec), "delay -r block-queue",
		      "count total_ns ; cancelled open", "1 50 ; 1 2");
}

TEST(overlapping_requests_wait_apart)
{
	BLOCK_RECORDER(rec);

	request(rec, INSERT, 100, "R", 64, 8);
	request(rec, INSERT, 110, "R", 64, 16);
	request(rec, INSERT, 120, "R", 64, 16);
	request(rec, ISSUE, 131, "R", 64, 16);
	request(rec, ISSUE, 150, "R", 64, 16);
	request(rec, ISSUE, 200, "R", 64, 8);
	assert_sorted_answer(tc_recorder_finish(rec), "delay -r block-queue --by nr_sector",
			     "nr_sector min_ns max_ns ; cancelled", "16 21 30, 8 100 100 ; 0");
}

TEST(discards_merge_without_touching)
{
	BLOCK_RECORDER(rec);

	request(rec, INSERT, 100, "D", 64, 8);
	request(rec, INSERT, 110, "D", 4096, 8);
	request(rec, MERGE, 120, "D", 4096, 8);
	request(rec, ISSUE, 150, "D", 64, 16);
	assert_answer(tc_recorder_finish(rec), "delay -r block-queue",
		      "op total_ns ; cancelled open", "discard 50 ; 1 0");
}

static void request_in(struct tc_recorder *recorder, int32_t tid, int event, uint64_t time_ns,
		       const char *rwbs, int64_t sector, int64_t sectors)
{
	TC_WRITE(recorder, event, .time_ns = time_ns, .tid = tid,
		 .values = { DISK, sector, sectors }, .texts = { rwbs });
}

/* Task 9 issues it, and it takes `sectors` ns. */
static void serve(struct tc_recorder *recorder, uint64_t time_ns, const char *rwbs, int64_t sector,
		  int64_t sectors)
{
	request_in(recorder, 9, ISSUE, time_ns, rwbs, sector, sectors);
	request_in(recorder, 8, COMPLETE, time_ns + sectors, rwbs, sector, sectors);
}

TEST(a_request_is_charged_to_the_task_that_queued_its_bio)
{
	BLOCK_RECORDER(rec);
	const int queue = tc_recorder_tracepoint(
		rec, "block:block_bio_queue", "u32 dev; u64 sector; u32 nr_sector; char rwbs[8]");

	/* Split, issued out of order, and inserted by another task. */
	request_in(rec, 1, queue, 100, "R", 0, 24);
	request_in(rec, 9, INSERT, 105, "R", 16, 8);
	serve(rec, 110, "R", 16, 8);
	serve(rec, 120, "R", 0, 16);
	/* Merged at the front. */
	request_in(rec, 2, queue, 200, "W", 72, 8);
	request_in(rec, 3, queue, 201, "W", 64, 8);
	serve(rec, 210, "W", 64, 16);
	/* The same sectors twice, and one handed back. */
	request_in(rec, 4, queue, 300, "R", 0, 4);
	request_in(rec, 5, queue, 301, "R", 0, 4);
	serve(rec, 310, "R", 0, 4);
	request_in(rec, 9, ISSUE, 320, "R", 0, 4);
	request_in(rec, 9, REQUEUE, 321, "R", 0, 4);
	serve(rec, 330, "R", 0, 4);
	request_in(rec, 6, queue, 400, "FWS", 0, 0);
	serve(rec, 410, "FF", 0, 0);
	/* Nobody was seen to ask for these again. */
	serve(rec, 500, "W", 64, 2);
	const char *path = tc_recorder_finish(rec);

	assert_sorted_answer(path, "delay -r block --by tid", "tid total_ns",
			     "-1 2, 1 24, 2 16, 4 4, 5 4, 6 0");
	assert_answer(path, "delay -r block --comm unknown --by pid", "pid count", "-1 1");
	assert_answer(path, "delay -r block -k dev,op --by tid", "tid count", "9 7");
	assert_answer(path, "delay -r block-queue --by tid", "tid total_ns", "1 5");
}

TEST(without_bios_the_asker_inserts_the_request_or_issues_it_directly)
{
	BLOCK_RECORDER(rec);

	tc_recorder_comm(rec, TC_AT(0, 0, 9, 9), "kworker/0:1H", false);
	serve(rec, 50, "R", 800, 2);
	request_in(rec, 1, INSERT, 100, "R", 0, 8);
	request_in(rec, 2, ISSUE, 110, "R", 0, 8);
	request_in(rec, 2, REQUEUE, 111, "R", 0, 8);
	request_in(rec, 9, INSERT, 115, "R", 0, 8);
	serve(rec, 120, "R", 0, 8);
	request_in(rec, 3, ISSUE, 2000000000, "R", 0, 8);
	request_in(rec, 8, COMPLETE, 2000000005, "R", 0, 8);
	const char *path = tc_recorder_finish(rec);

	assert_sorted_answer(path, "delay -r block --by tid", "tid total_ns", "-1 2, 1 8, 3 5");
	assert_answer(path, "delay -r block-queue --by tid", "tid count", "1 2");
}

TEST(with_only_issues_no_worker_and_nobody_at_a_queue_with_a_backlog_is_taken_for_the_asker)
{
	static const char *const fields = "u32 dev; u64 sector; u32 nr_sector; char rwbs[8]";

	RECORDER(rec);
	tc_recorder_tracepoint(rec, "block:block_split", fields);
	tc_recorder_tracepoint(rec, "block:block_rq_issue", fields);
	tc_recorder_tracepoint(rec, "block:block_rq_complete", fields);
	tc_recorder_comm(rec, TC_AT(0, 0, 9, 9), "kworker/0:1H", false);
	serve(rec, 20, "WS", 400, 8);
	request_in(rec, 3, ISSUE, 40, "R", 0, 8);
	request_in(rec, 8, COMPLETE, 45, "R", 0, 8);
	serve(rec, 50, "R", 800, 2);
	request_in(rec, 4, ISSUE, 200, "R", 0, 8);
	request_in(rec, 8, COMPLETE, 205, "R", 0, 8);
	request_in(rec, 5, ISSUE, 2000000000, "R", 0, 8);
	request_in(rec, 8, COMPLETE, 2000000005, "R", 0, 8);
	assert_sorted_answer(tc_recorder_finish(rec), "delay -r block --by tid", "tid count",
			     "-1 3, 3 1, 5 1");
}
