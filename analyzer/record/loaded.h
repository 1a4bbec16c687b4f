/* Finds the files that the target of a recording has loaded, or will load. */
#ifndef TC_RECORD_LOADED_H
#define TC_RECORD_LOADED_H

#include "record/options.h"

struct tc_loaded_file {
	const char *path; /* that opens it from here */
	const char *name; /* the path that the target knows it by */
};

/* The texts live in an arena. */
struct tc_loaded_files {
	struct tc_loaded_file *at;
	size_t count, capacity;
};

/* Those of -p and -t, or else the command's. None if the command only sleeps. */
void tc_list_loaded(struct tc_arena *arena, const struct tc_perf_options *target,
		    struct tc_loaded_files *files);
/* Adds the library that this machine's loader finds by that name, if any. */
void tc_list_system_library(struct tc_arena *arena, const char *name,
			    struct tc_loaded_files *files);
/* A path, or the short name of a loaded file, a program or a library. Else the name itself. */
const char *tc_find_file(struct tc_arena *arena, const struct tc_loaded_files *loaded,
			 const char *name);

#endif
