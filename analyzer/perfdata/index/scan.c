#include "perfdata/index/scan.h"

#include "base/workers.h"
#include "perfdata/index/scanner.h"

/* Pieces are not sized by the number of threads, so that the index is the same for any. */
#define USUAL_PIECE_COUNT 16
#define SMALLEST_PIECE_BYTES ((uint64_t)2 << 20)
#define LARGEST_PIECE_BYTES ((uint64_t)8 << 20)

/* A stretch of the segment, scanned from a guess at its first record. */
struct piece {
	struct tc_job task;
	const struct tc_scan_job *job;
	uint64_t begin, end;
	bool has_start; /* `begin` has moved to it */
	struct tc_scanner scanner;
	struct tc_error *err;
};

static void scan_piece(void *context)
{
	struct piece *piece = context;

	tc_scanner_init(&piece->scanner, piece->job, piece->begin);
	piece->scanner.walk.expected_end = TC_MIN(piece->end, piece->job->segment->end);
	piece->has_start = piece->begin == piece->job->segment->begin ||
			   tc_scanner_guess_start(&piece->scanner);
	piece->begin = piece->scanner.walk.offset;
	if (piece->has_start)
		piece->err = tc_scanner_run(&piece->scanner, piece->end);
	/* The next piece gets the window's memory while it is in the cache. */
	tc_walk_deinit(&piece->scanner.walk);
	piece->scanner.walk.expected_end = piece->job->segment->end;
}

static void piece_destroy(struct piece *piece)
{
	if (!piece)
		return;
	tc_job_cancel(&piece->task);
	tc_scanner_deinit(&piece->scanner);
	tc_error_destroy(piece->err);
	free(piece);
}
TC_DEFINE_AUTO(piece)

/* Only a few are scanned ahead of the one that is taken next, to bound their memory. */
struct pieces {
	const struct tc_scan_job *job;
	uint64_t each_bytes; /* but the last takes what is left over */
	size_t count;
	struct piece **at; /* NULL unless started and not yet taken */
	size_t started, taken;
};

static void pieces_deinit(struct pieces *pieces)
{
	for (size_t i = 0; i < pieces->count; i++)
		piece_destroy(pieces->at[i]);
	free(pieces->at);
}

static struct piece *take_piece(struct pieces *pieces)
{
	const size_t wanted = TC_MIN(pieces->taken + 4 * tc_thread_count(), pieces->count);

	for (; pieces->started < wanted; pieces->started++) {
		const size_t i = pieces->started;
		struct piece *piece = tc_alloc(1, sizeof *piece);

		piece->job = pieces->job;
		piece->begin = pieces->job->segment->begin + i * pieces->each_bytes;
		piece->end = i + 1 < pieces->count ? piece->begin + pieces->each_bytes : UINT64_MAX;
		pieces->at[i] = piece;
		tc_job_start(&piece->task, scan_piece, piece, false);
	}
	struct piece *piece = TC_TAKE(pieces->at[pieces->taken]);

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
	const size_t count = TC_MAX(size_bytes / each_bytes, 1);
	TC_DEFER(pieces_deinit)
	struct pieces pieces = { job, each_bytes, count, tc_alloc(count, sizeof *pieces.at) };
	TC_DEFER(tc_stay_finder_deinit) struct tc_stay_finder stays;
	TC_AUTO(piece) struct piece *current = take_piece(&pieces);

	*outcome = (struct tc_scan_outcome){ 0 };
	tc_stay_finder_init(&stays);
	TC_TRY(TC_TAKE(current->err));
	while (pieces.taken < pieces.count && tc_scanner_is_going(&current->scanner)) {
		TC_AUTO(piece) struct piece *next = take_piece(&pieces);

		TC_TRY(tc_scanner_run(&current->scanner, next->begin));
		/* The guess was right only if the records before it end exactly there. */
		if (!next->has_start || current->scanner.walk.offset != next->begin ||
		    !tc_scanner_is_going(&current->scanner))
			continue;
		tc_scanner_finish(&current->scanner, scan, &stays, outcome);
		piece_destroy(current);
		current = TC_TAKE(next);
		TC_TRY(TC_TAKE(current->err));
	}
	TC_TRY(tc_scanner_run(&current->scanner, UINT64_MAX));
	tc_scanner_finish(&current->scanner, scan, &stays, outcome);
	tc_stay_finder_finish(&stays, scan);
	return NULL;
}
