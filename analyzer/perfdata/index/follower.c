#include "perfdata/index/follower.h"

void tc_follower_init(struct tc_follower *follower, const struct tc_scan_job *job)
{
	*follower =
		(struct tc_follower){ *job, { .file.fd = -1, .position = job->segment->position } };
	follower->job.segment = &follower->plain;
	follower->job.preamble_end -= job->segment->begin;
	tc_scanner_init(&follower->scanner, &follower->job, 0);
}

void tc_follower_deinit(struct tc_follower *follower)
{
	tc_scanner_deinit(&follower->scanner);
}

/* The records stand in for the walk's window, and since they are whole it never reads. */
static void see(void *context, const unsigned char *records, size_t size_bytes,
		uint64_t extent_bytes)
{
	struct tc_follower *follower = context;
	struct tc_walk *walk = &follower->scanner.walk;

	if (follower->gave_up)
		return;
	walk->window = (unsigned char *)records;
	walk->window_offset = walk->offset;
	walk->window_bytes = size_bytes;
	follower->plain.end += extent_bytes;
	TC_AUTO(tc_error)
	struct tc_error *err = tc_scanner_run(&follower->scanner, follower->plain.end);

	follower->gave_up = err || !tc_scanner_is_going(&follower->scanner);
}

struct tc_unpack_watcher tc_follower_watcher(struct tc_follower *follower)
{
	return (struct tc_unpack_watcher){ see, follower };
}

void tc_follower_finish(struct tc_follower *follower, struct tc_scan *scan,
			struct tc_scan_outcome *outcome)
{
	TC_DEFER(tc_stay_finder_deinit) struct tc_stay_finder stays;

	tc_stay_finder_init(&stays);
	*outcome = (struct tc_scan_outcome){ 0 };
	follower->scanner.walk.ended = TC_WALK_DONE;
	tc_scanner_finish(&follower->scanner, scan, &stays, outcome);
	tc_stay_finder_finish(&stays, scan);
}
