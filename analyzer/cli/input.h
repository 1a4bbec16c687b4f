/* The recordings that a command reads: their options, opening them, and the progress bar. */
#ifndef TC_CLI_INPUT_H
#define TC_CLI_INPUT_H

#include "base/options.h"
#include "render/progress_bar.h"
#include "symbols/suppressions.h"
#include "table/result.h"

extern const struct tc_option tc_input_options[];
extern const struct tc_option tc_symbol_options[];

/* For diff and merge, whose files are operands. */
extern const struct tc_option tc_saved_input_options[];

/* Release it with TC_FREED. */
struct tc_saved_inputs {
	TC_VEC(const char *) paths;
	bool mixed;
};

struct tc_error *tc_saved_inputs_init(struct tc_saved_inputs *inputs, const struct tc_args *args);

struct tc_input {
	struct tc_traces traces;
	struct tc_symbol_options symbols;
	char *wrappers, *own_libraries;
	struct tc_suppressions suppressions;
	struct tc_progress_bar bar;
};

/*
 * Opens the -i files, or else these paths if there are any, with the reader's notes going to the
 * result. The bar runs until deinit, which is needed after a failure too.
 */
struct tc_error *tc_input_init(struct tc_input *input, const struct tc_args *args,
			       const char *const *paths, size_t path_count,
			       struct tc_result *result);
void tc_input_deinit(struct tc_input *input);

/* A result for one timeline, to be merged into the command's. */
struct tc_result *tc_result_for_trace(const struct tc_result *whole, const struct tc_trace *trace);

#endif
