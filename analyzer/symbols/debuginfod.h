/* Downloads by build-id. The library is loaded only on request, as it brings a network stack. */
#ifndef TC_SYMBOLS_DEBUGINFOD_H
#define TC_SYMBOLS_DEBUGINFOD_H

#include "perfdata/trace.h"

struct tc_debuginfod;

struct tc_error *tc_debuginfod_create(struct tc_debuginfod **debuginfod);
void tc_debuginfod_destroy(struct tc_debuginfod *debuginfod);

enum tc_download {
	TC_DOWNLOAD_PROGRAM,
	TC_DOWNLOAD_DEBUG_FILE,
};

/* An open file, or -1. Accepts NULL, which has no files. */
int tc_debuginfod_fetch(struct tc_debuginfod *debuginfod, enum tc_download what,
			const struct tc_build_id *build_id);

#endif
