/* The user's command that says whether all is well, run repeatedly beside a flight recorder. */
#ifndef TC_RECORD_CHECK_H
#define TC_RECORD_CHECK_H

#include "base/base.h"

#include <signal.h>

/* Set the first three. */
struct tc_check {
	const char *command; /* for the shell; NULL for none */
	const sigset_t *mask;
	uint64_t patience_ns;
	pid_t running; /* or 0 */
	uint64_t started_ns;
};

/* Starts it when that is due, and never waits. Fails, saying how, once the check has. */
struct tc_error *tc_check_poll(struct tc_check *check);
/* Ends a run that is under way, with all that it started. */
void tc_check_stop(struct tc_check *check);

#endif
