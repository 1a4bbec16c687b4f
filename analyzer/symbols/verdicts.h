/*
 * Whether a file that was found is the one that ran. perf lists build-ids by path, from whatever
 * has the path when it ends, so only the recorded return addresses can tell. They may tell late,
 * and then whatever was named must be named again, with the verdicts known from the start.
 */
#ifndef TC_SYMBOLS_VERDICTS_H
#define TC_SYMBOLS_VERDICTS_H

#include "symbols/names.h"

enum tc_return_sort {
	TC_RETURN_UNKNOWN,
	TC_RETURN_FROM_CALL,
	TC_RETURN_MADE_UP,	    /* by a runtime, or by the kernel for a signal handler */
	TC_RETURN_FUNCTION_POINTER, /* a chain of frame pointers has strayed into data */
	TC_RETURN_IMPOSSIBLE,
};

/* What a program's code says of an offset that is given as a return address. */
enum tc_return_sort tc_sort_of_return(struct tc_program *program, uint64_t offset);

/* As `on_found` in a tc_finder, with the names as its context. */
void tc_names_apply_verdict(void *context, struct tc_binary *binary);
/*
 * Checks that a call comes before a return address, if the file is not known to be right.
 * True if that changed the verdict on the file, which outdates its names.
 */
bool tc_names_verify_return(struct tc_names *names, const struct tc_mapping *mapping,
			    uint64_t address);
/* As tc_machine_judge_files. */
bool tc_names_judge_files(struct tc_names *names);

#endif
