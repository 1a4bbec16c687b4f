/* What there is to show of an event: its fields, with the kernel's names for their values. */
#ifndef TC_EXPR_DESCRIBE_H
#define TC_EXPR_DESCRIBE_H

#include "expr/compile.h"

struct tc_shown_field {
	const char *name;
	const struct tc_field *source; /* NULL for a built-in, and for an address */
	const struct tc_op *value;
	const struct tc_op *label; /* a state, a flag set, a symbol or a system call; or NULL */
};

struct tc_description {
	struct tc_shown_field *fields;
	size_t count;
};

/*
 * The payload's own fields; or, for a counter, its period and addresses, if the scope can have the
 * detail. Lives in the world's arena.
 */
struct tc_description tc_describe_type(const struct tc_scope *scope);
/* The `label` of a field that is a number. */
const struct tc_op *tc_describe_label(const struct tc_scope *scope, const struct tc_field *field);
/* "prev_pid=12 prev_state=1(S) ...", from malloc and not escaped. */
char *tc_describe_event(struct tc_description description, const struct tc_event *event);

/* A value that has no name comes back as a number. */
static inline bool tc_label_adds_something(const char *label)
{
	return label[strspn(label, "-0123456789")] && !tc_starts_with(label, "0x");
}

/* NULL if the scope lacks what the expression needs. */
const struct tc_op *tc_try_compile(const struct tc_scope *scope, const char *text);

#endif
