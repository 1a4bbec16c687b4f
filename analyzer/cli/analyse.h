/* The command of an impl: from options to a request, through the engine, to the output. */
#ifndef TC_CLI_ANALYSE_H
#define TC_CLI_ANALYSE_H

#include "cli/command.h"
#include "engine/engine.h"

extern const struct tc_option tc_pairing_options[];
/* -e and --filter, for commands that take samples. */
extern const struct tc_option tc_sample_options[];
extern const struct tc_option tc_grouping_options[];
extern const struct tc_option tc_selection_options[];

const struct tc_command *tc_impl_command(const struct tc_impl *impl, struct tc_arena *arena);
struct tc_error *tc_run_impl(const struct tc_impl *impl, const struct tc_args *args);

/* From the options above. Joined lists live in the arena. */
struct tc_error *tc_request_init(struct tc_request *request, const struct tc_impl *impl,
				 const struct tc_args *args, struct tc_arena *arena);
/* Runs the requests on each timeline of the -i files, or of `paths`, and merges into the result. */
struct tc_error *tc_analyse(const struct tc_args *args, const char *const *paths, size_t path_count,
			    const struct tc_request *requests, size_t request_count,
			    struct tc_result *result);

#endif
