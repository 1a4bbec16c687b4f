/* Where a result goes: the options that every command with tables shares. */
#ifndef TC_CLI_OUTPUT_H
#define TC_CLI_OUTPUT_H

#include "base/options.h"
#include "table/result.h"

enum tc_output_format {
	TC_OUTPUT_TEXT,
	TC_OUTPUT_JSON,
	TC_OUTPUT_CSV,
	TC_OUTPUT_HTML,
};

/* --json, --csv, -o, -n, --sort, --fail-if and the like. */
extern const struct tc_option tc_output_options[];
/* --flame, --folded, --pprof: for commands whose tables can have stacks. */
extern const struct tc_option tc_stack_output_options[];

/* Before the work: fails on options that clash, or on an output that would replace an input. */
struct tc_error *tc_output_check(const struct tc_args *args, const char *const *inputs,
				 size_t input_count);
/* As --json or --csv says, or else the name of the -o file, which may be NULL. */
struct tc_error *tc_output_pick_format(bool json, bool csv, const char *path,
				       enum tc_output_format *format);
/* Whether the tables go out as text, and no option picks, gates or draws any. */
bool tc_output_is_plain_text(const struct tc_args *args);
/* What --depth asks for; 0 if it is not given. */
size_t tc_output_stack_depth(const struct tc_args *args);
/* Finishes the result, writes it wherever the options say, and prints its notes. */
struct tc_error *tc_output_write(const struct tc_args *args, struct tc_result *result);

/* "tracecat: TEXT" on standard error, with control characters other than newlines made harmless. */
void tc_print_message(const char *text);

#endif
