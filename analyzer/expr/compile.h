/* Trees to ops, for one type of event. The engine adds names of its own through a hook. */
#ifndef TC_EXPR_COMPILE_H
#define TC_EXPR_COMPILE_H

#include "base/nearest.h"
#include "expr/op.h"

/* Whether a type's samples come with their tc_detail. Compiling asks for it while it still can. */
struct tc_detail_need {
	bool wanted, settled;
};

struct tc_scope {
	struct tc_expr_world *world;
	const struct tc_event_type *type; /* NULL if only the hook knows names */
	struct tc_detail_need *detail;	  /* NULL: there is none */
	/* Sees each node first, and takes it over by setting `*out`. May be NULL. */
	struct tc_error *(*hook)(const struct tc_scope *scope, const struct tc_node *node,
				 const struct tc_op **out);
	const void *context; /* the hook's */
};

/* A name that the scope lacks is no error: the result is then a missing op. */
struct tc_error *tc_compile(const struct tc_scope *scope, const struct tc_node *node,
			    const struct tc_op **out);
/* For a TC_NODE_CALL. */
struct tc_error *tc_compile_call(const struct tc_scope *scope, const struct tc_node *call,
				 const struct tc_op **out);
/* For a name or an element: the scope's payload field or built-in. */
struct tc_error *tc_compile_name(const struct tc_scope *scope, const struct tc_node *name,
				 const struct tc_op **out);

/* A payload field. An array gives its elements as text. */
const struct tc_op *tc_compile_field(struct tc_expr_world *world, const struct tc_event_type *type,
				     const struct tc_field *field);

/* Whether tc_compile_name would find it. */
bool tc_type_has_name(const struct tc_event_type *type, const char *name);
void tc_type_offer_names(const struct tc_event_type *type, struct tc_nearest *nearest);
/* The payload's own fields, with spaces between; only those that `other` has too, if given. */
char *tc_type_list_fields(const struct tc_event_type *type, const struct tc_event_type *other);
/* The fields that every tracepoint has. */
bool tc_field_is_common(const struct tc_field *field);

#endif
