/*
 * Passes commands from the user's pipe on to perf, one at a time, to learn when perf was paused.
 * perfdata/pauses.h describes the list that results.
 */
#ifndef TC_RECORD_PAUSES_H
#define TC_RECORD_PAUSES_H

#include "base/base.h"

/* Stands between the control pipe and perf. One that was not opened passes nothing on. */
struct tc_relay {
	const char *fifo;
	int from_user, own_end, perf_end;
	char command[64]; /* as long as perf takes */
	size_t length;
	bool awaits_answer;
	uint64_t paused_ns; /* or 0 */
	char *pauses;	    /* those that have ended, as text */
};

#define TC_RELAY_INIT                                                                              \
	{                                                                                          \
		.from_user = -1, .own_end = -1, .perf_end = -1                                     \
	}

/* Makes the pipe, which tc_relay_deinit removes. A child inherits `perf_end`. */
struct tc_error *tc_relay_open(struct tc_relay *relay, const char *fifo);
void tc_relay_deinit(struct tc_relay *relay);
void tc_relay_until_readable(struct tc_relay *relay, int fd);
void tc_relay_end_pause(struct tc_relay *relay);

#endif
