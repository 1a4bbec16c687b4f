/* Works out where probes go: the files that hold functions, their offsets, and their arguments. */
#ifndef TC_RECORD_TARGETS_H
#define TC_RECORD_TARGETS_H

#include "record/options.h"
#include "record/probes.h"

/* Entry and return probes for "NAME[,NAME]" in the kernel, or for "FILE:GLOB[,GLOB]". */
struct tc_error *tc_probes_want_functions(struct tc_probes *probes, const char *functions);
/* A probe on the entry of a kernel function, if it can be had. */
struct tc_error *tc_probes_want_optional(struct tc_probes *probes, const char *function);
/* Probes on the allocators in `files`, or if there are none, in whatever the target loads. */
struct tc_error *tc_probes_want_heap(struct tc_probes *probes, const struct tc_word_list *files,
				     const struct tc_perf_options *target);

#endif
