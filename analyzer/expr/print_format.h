/*
 * What a tracepoint's print format says about its fields. Task states, vectors and exit reasons
 * differ between kernels, so their names must come from the recording.
 */
#ifndef TC_EXPR_PRINT_FORMAT_H
#define TC_EXPR_PRINT_FORMAT_H

#include "expr/op.h"

enum tc_print_style {
	TC_PRINT_DECIMAL,
	TC_PRINT_HEX,
	TC_PRINT_FUNCTION,	 /* %ps */
	TC_PRINT_RETURN_ADDRESS, /* %pS */
};

enum tc_print_style tc_print_style(const struct tc_event_type *type, const struct tc_field *field);

/* The field as the text of an IP or socket address, if the format prints it so; else NULL. */
const struct tc_op *tc_print_address(struct tc_expr_world *world, const struct tc_event_type *type,
				     const struct tc_field *field);

/* The field's value as the kernel would name it, as a text; NULL if the format does not name it. */
const struct tc_op *tc_print_label(struct tc_expr_world *world, const struct tc_event_type *type,
				   const struct tc_field *field);

#endif
