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
