#include "expr/describe.h"

#include "expr/print_format.h"

static const struct {
	const char *name, *label;
} counter_fields[] = {
	{ "period" }, { "ip", "sym(ip)" }, { "addr" }, { "weight" }, { "data_src" },
};

const struct tc_op *tc_try_compile(const struct tc_scope *scope, const char *text)
{
	const struct tc_node *tree = NULL;
	const struct tc_op *op = NULL;

	if (!text)
		return NULL;
	TC_AUTO(tc_error)
	struct tc_error *err = tc_parse(text, TC_DIALECT_USER, &scope->world->arena, &tree);

	if (!err)
		err = tc_compile(scope, tree, &op);
	return err || tc_op_is_missing(op) ? NULL : op;
}

const struct tc_op *tc_describe_label(const struct tc_scope *scope, const struct tc_field *field)
{
	const enum tc_print_style style = tc_print_style(scope->type, field);
	const bool is_call = tc_starts_with(scope->type->name, "raw_syscalls:") &&
			     strcmp(field->name, "id") == 0;
	const bool is_disk =
		tc_starts_with(scope->type->name, "block:") && strcmp(field->c_type, "dev_t") == 0;
	const char *function = is_disk				  ? "device"
			       : is_call			  ? "syscall"
			       : style == TC_PRINT_FUNCTION	  ? "sym"
			       : style == TC_PRINT_RETURN_ADDRESS ? "caller"
								  : "name";
	TC_FREED char *call = tc_format("%s(%s)", function, field->name);

	return tc_try_compile(scope, call);
}

struct tc_description tc_describe_type(const struct tc_scope *scope)
{
	const struct tc_event_type *type = scope->type;
	const size_t most = type->field_count + TC_COUNT_OF(counter_fields);
	struct tc_description out = { tc_arena_alloc(&scope->world->arena,
						     most * sizeof *out.fields) };

	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct tc_field *field = &type->fields[i];
		const bool is_address = field->layout != TC_FIELD_NUMBER &&
					tc_print_address(scope->world, type, field);

		if (!tc_field_is_common(field))
			out.fields[out.count++] = (struct tc_shown_field){
				field->name,
				is_address ? NULL : field,
				tc_compile_field(scope->world, type, field),
				field->layout == TC_FIELD_NUMBER ? tc_describe_label(scope, field)
								 : NULL,
			};
	}
	for (size_t i = 0; type->source == TC_SOURCE_COUNTER && i < TC_COUNT_OF(counter_fields);
	     i++) {
		const struct tc_op *value = tc_try_compile(scope, counter_fields[i].name);

		if (value)
			out.fields[out.count++] =
				(struct tc_shown_field){ counter_fields[i].name, NULL, value,
							 tc_try_compile(scope,
									counter_fields[i].label) };
	}
	return out;
}

char *tc_describe_event(struct tc_description description, const struct tc_event *event)
{
	char *text = tc_alloc(1, 1);

	for (size_t i = 0; i < description.count; i++) {
		const struct tc_shown_field *field = &description.fields[i];
		const union tc_value value = tc_eval(field->value, event, NULL);
		const char *label = field->label ? tc_eval(field->label, event, NULL).text : "";
		const bool array = field->source && field->source->layout == TC_FIELD_ARRAY;

		tc_append(&text, array ? "%s%s=[%s]" : "%s%s=%s", i ? " " : "", field->name,
			  tc_pool_human(field->value->world->pool, field->value->kind, value));
		if (tc_label_adds_something(label))
			tc_append(&text, "(%s)", label);
	}
	return text;
}
