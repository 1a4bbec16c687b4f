/* Runs perf to its end, whatever signals come, so that the probes always go again. */
#ifndef TC_RECORD_RUN_H
#define TC_RECORD_RUN_H

#include "record/probes.h"

struct tc_record_run {
	const char **argv; /* ends with NULL */
	struct tc_probes *probes;
	const char *output;
	void (*tell)(const char *message); /* the user, while it runs */
	const char *fifo;		   /* to make for the run, or NULL */
	size_t control_word;		   /* the word of `argv` that names it */
	uint64_t last_ns;		   /* that a flight recorder is to hold, or 0 */
	const char *check;		   /* whose failure ends that, or NULL */
	bool rotates, keeps_binaries;
};

/* Places probes, runs perf, keeps what analyses need and cleans up. Leaves signals blocked. */
struct tc_error *tc_record_execute(const struct tc_record_run *run);
/* Prints shell commands that do the same. */
void tc_record_print(const struct tc_record_run *run);

#endif
