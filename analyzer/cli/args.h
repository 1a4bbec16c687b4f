/* The command line, parsed against tables of options. */
#ifndef TC_CLI_ARGS_H
#define TC_CLI_ARGS_H

#include "base/base.h"

#include <tracecat/option.h>

/* Options under one heading in the help. */
struct tc_option_group {
	const char *title;
	const struct tc_option *options;
};

struct tc_arg {
	const struct tc_option *option;
	const char *text; /* NULL for a flag */
};

/* In the order given, so that options can repeat. Texts point into argv. */
struct tc_args {
	TC_VEC(struct tc_arg) options;
	TC_VEC(const char *) operands;
};

/* Sets the members of `target` that this table's options name. Their values are checked already. */
void tc_args_apply(const struct tc_args *args, const struct tc_option *table, void *target);

#endif
