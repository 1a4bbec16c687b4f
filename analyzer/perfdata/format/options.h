/* How to open the inputs. */
#ifndef TC_PERFDATA_FORMAT_OPTIONS_H
#define TC_PERFDATA_FORMAT_OPTIONS_H

#include "base/notes.h"
#include "base/progress.h"

struct tc_trace_options {
	const char *formats_from;     /* or NULL */
	struct tc_notes *notes;	      /* written on the caller's thread only */
	struct tc_progress *progress; /* or NULL */
	/* Or -1. When it becomes readable, a live pipe is taken as ended (Ctrl-C). */
	int stop_fd;
	const char *pack; /* that the input came out of, for messages; or NULL */
};

#endif
