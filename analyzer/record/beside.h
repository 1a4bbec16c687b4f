/* The files that are kept beside what perf wrote. */
#ifndef TC_RECORD_BESIDE_H
#define TC_RECORD_BESIDE_H

#include "record/keep.h"
#include "record/run.h"

#define TC_KALLSYMS "/proc/kallsyms"

/* The file or folder that perf writes to, or what it has become. */
bool tc_find_recording(const char *output, struct stat *recording);
/* Whether perf has written there since `earlier` was found. */
bool tc_has_new_recording(const char *output, const struct stat *earlier, struct stat *recording);
/* Tells the user what was kept, and what not. `pauses` is NULL if there could be none. */
void tc_keep_beside(const struct tc_record_run *run, const struct tc_keeper *keeper,
		    const struct stat *earlier, const char *pauses);

#endif
