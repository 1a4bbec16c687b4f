#include "expr/compile.h"

static struct tc_error *compile_operator(const struct tc_scope *scope, const struct tc_node *node,
					 const struct tc_op **out)
{
	const struct tc_op *parts[3] = { 0 };
	const uint32_t count = node->type == TC_NODE_BINARY ? 2 : 3;

	for (uint32_t i = 0; i < count; i++) {
		TC_TRY(tc_compile(scope, node->operands[i], out));
		if (tc_op_is_missing(*out))
			return NULL;
		parts[i] = *out;
	}
	if (count == 2)
		return tc_op_binary(scope->world, node->operation, parts[0], parts[1], out);
	if (!tc_kind_is_number(parts[0]->kind))
		return tc_fail_usage("the condition before ? is not a number");
	if (!tc_kinds_agree(parts[1]->kind, parts[2]->kind))
		return tc_fail_usage("one side of : is a text and the other is not");
	*out = tc_op_choice(scope->world, parts);
	return NULL;
}

struct tc_error *tc_compile(const struct tc_scope *scope, const struct tc_node *node,
			    const struct tc_op **out)
{
	const struct tc_op *hooked = NULL;

	if (scope->hook)
		TC_TRY(scope->hook(scope, node, &hooked));
	if (hooked) {
		*out = hooked;
		return NULL;
	}
	switch (node->type) {
	case TC_NODE_NUMBER:
		*out = tc_op_constant(scope->world, node->kind,
				      (union tc_value){ .u = node->number });
		return NULL;
	case TC_NODE_STRING:
		*out = tc_op_text(scope->world, node->text);
		return NULL;
	case TC_NODE_NAME:
	case TC_NODE_ELEMENT:
		return tc_compile_name(scope, node, out);
	case TC_NODE_BINARY:
	case TC_NODE_CHOICE:
		return compile_operator(scope, node, out);
	case TC_NODE_CALL:
		return tc_compile_call(scope, node, out);
	case TC_NODE_BRACES:
		break;
	}
	return tc_fail_usage("braces have no value");
}
