/* Works out where probes go: the files that hold functions, their offsets, and their arguments. */
#ifndef TC_RECORD_TARGETS_H
#define TC_RECORD_TARGETS_H

#include "record/loaded.h"
#include "record/probes.h"

/* Entries and returns of "FILE:GLOB[,GLOB]", of kernel names, or of "A::B" in `loaded`. */
struct tc_error *tc_probes_want_functions(struct tc_probes *probes, const char *functions,
					  const struct tc_loaded_files *loaded);
/* A probe on the entry of a kernel function, if it can be had. */
struct tc_error *tc_probes_want_optional(struct tc_probes *probes, const char *function);
/* Probes on the allocators in `files`. Unless the user has `chosen`, some may be no binaries. */
struct tc_error *tc_probes_want_heap(struct tc_probes *probes, const struct tc_loaded_files *files,
				     bool chosen);

#endif
