/* The options that a user gave, and how they reach the structs that own them. */
#ifndef TC_BASE_OPTIONS_H
#define TC_BASE_OPTIONS_H

#include "base/base.h"

#include <tracecat/option.h>

struct tc_arg {
	const struct tc_option *option;
	const char *text; /* NULL for a flag */
};

/* Then a value is given only as --name=VALUE. */
static inline bool tc_option_value_is_optional(const struct tc_option *option)
{
	return option->type == TC_OPTION_OPTIONAL_TEXT || option->type == TC_OPTION_OPTIONAL_OUTPUT;
}

static inline bool tc_option_is_output(const struct tc_option *option)
{
	return option->type == TC_OPTION_OUTPUT || option->type == TC_OPTION_OPTIONAL_OUTPUT;
}

static inline bool tc_option_is_path(const struct tc_option *option)
{
	return option->type == TC_OPTION_INPUT || tc_option_is_output(option);
}

/* In the order given, so that options can repeat. Texts are borrowed. */
struct tc_args {
	TC_VEC(struct tc_arg) options;
	TC_VEC(const char *) operands;
};

void tc_args_deinit(struct tc_args *args);
/* Checks the text against the option's type, and appends it. */
struct tc_error *tc_args_add(struct tc_args *args, const struct tc_option *option,
			     const char *text);
/* Sets the members of `target` that this table's options name. The table may be NULL. */
void tc_args_apply(const struct tc_args *args, const struct tc_option *table, void *target);
/* Whether any option of the table was given. */
bool tc_args_use(const struct tc_args *args, const struct tc_option *table);
/* Whether this very option is one of the table's. */
bool tc_option_is_in(const struct tc_option *option, const struct tc_option *table);
/* NULL if the table has none of that name. */
const struct tc_option *tc_option_named(const struct tc_option *table, const char *name);

#endif
