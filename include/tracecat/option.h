/* Command-line options as data: one table gives parsing, help and completion. */
#ifndef TRACECAT_OPTION_H
#define TRACECAT_OPTION_H

#include <tracecat/error.h>
#include <tracecat/event.h>
#include <tracecat/memory.h>

/* The type of the member that an option sets. Options that are not given leave it alone. */
enum tc_option_type {
	TC_OPTION_FLAG,		 /* bool */
	TC_OPTION_TEXT,		 /* const char * */
	TC_OPTION_OPTIONAL_TEXT, /* const char *: "" for a bare --name, or --name=TEXT */
	TC_OPTION_COUNT,	 /* uint64_t */
	TC_OPTION_DURATION,	 /* int64_t nanoseconds, from "1.5ms" */
	/* Paths, held as text. Before the work, an output is checked against every other path. */
	TC_OPTION_INPUT,
	TC_OPTION_OUTPUT,
	TC_OPTION_OPTIONAL_OUTPUT,
};

/* A table of options ends with one that has no name. */
struct tc_option {
	const char *name;
	char letter; /* or 0 */
	enum tc_option_type type;
	size_t offset;	      /* of the member, in the owner's state */
	const char *argument; /* its name in the help, such as "FILE" */
	const char *help;
};

/* For an option whose unit depends on the analysis: reads "1.5ms", "4KiB" or "-3" as that kind. */
TC_EXPORT struct tc_error *tc_parse_amount(const char *text, enum tc_kind kind, int64_t *value);
/* Reads one moment of the recording, or two with a comma between, in the forms of --time. */
TC_EXPORT struct tc_error *tc_parse_moments(const char *text, const struct tc_recording *recording,
					    uint64_t times_ns[2], size_t *count);

#endif
