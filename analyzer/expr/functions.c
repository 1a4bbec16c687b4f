/* The functions that an expression can call. */
#include "expr/compile.h"
#include "expr/print_format.h"
#include "symbols/owners.h"

#define DEVICE_MINOR_BITS 20 /* of the kernel's own dev_t */

static union tc_value operand(const struct tc_op *op, uint32_t index, const struct tc_event *event,
			      const uint64_t *saved)
{
	return tc_eval(op->operands[index], event, saved);
}

static union tc_value run_symbol(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	return (union tc_value){ .text = tc_machine_symbol(op->world->machine, event,
							   operand(op, 0, event, saved).u,
							   (enum tc_address_use)op->span) };
}

static union tc_value run_mapping(const struct tc_op *op, const struct tc_event *event,
				  const uint64_t *saved)
{
	return (union tc_value){ .text = tc_machine_mapping(op->world->machine, event,
							    operand(op, 0, event, saved).u) };
}

static union tc_value run_syscall(const struct tc_op *op, const struct tc_event *event,
				  const uint64_t *saved)
{
	return (union tc_value){ .text = tc_machine_syscall(op->world->machine, event,
							    operand(op, 0, event, saved).i) };
}

/* With no call to make first, this is a jump. */
static union tc_value run_syscall_in_field(const struct tc_op *op, const struct tc_event *event,
					   const uint64_t *saved)
{
	const int64_t number = (int64_t)tc_load(&op->operands[0]->load, event);

	return (union tc_value){ .text = tc_machine_syscall(op->world->machine, event, number) };
}

static const struct tc_task *task_named(const struct tc_op *op, const struct tc_event *event,
					const uint64_t *saved)
{
	return tc_machine_task(op->world->machine, (int32_t)operand(op, 0, event, saved).i,
			       event->cpu);
}

static union tc_value run_comm(const struct tc_op *op, const struct tc_event *event,
			       const uint64_t *saved)
{
	return (union tc_value){ .text = task_named(op, event, saved)->comm };
}

static union tc_value run_cgroup(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	return (union tc_value){ .text = task_named(op, event, saved)->cgroup };
}

static union tc_value run_process(const struct tc_op *op, const struct tc_event *event,
				  const uint64_t *saved)
{
	return (union tc_value){ .i = task_named(op, event, saved)->process->id };
}

static union tc_value run_log2(const struct tc_op *op, const struct tc_event *event,
			       const uint64_t *saved)
{
	return (union tc_value){ .i = 63 - __builtin_clzll(operand(op, 0, event, saved).u | 1) };
}

static union tc_value run_device(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	const uint32_t device = (uint32_t)operand(op, 0, event, saved).u;

	return (union tc_value){ .text = tc_pool_format(op->world->pool, "%u:%u",
							device >> DEVICE_MINOR_BITS,
							device % (1U << DEVICE_MINOR_BITS)) };
}

/* The mark that ends a truncated stack is no frame. */
static union tc_value frame_or_last(const struct tc_op *op, const struct tc_stack *stack,
				    uint32_t index)
{
	const uint32_t depth = stack->depth - stack->truncated;

	return (union tc_value){ .text = depth ? tc_stack_frame(stack, TC_MIN(index, depth - 1))
					       : tc_pool_text(op->world->pool, "[unknown]") };
}

static union tc_value run_outside(const struct tc_op *op, const struct tc_event *event,
				  const uint64_t *saved)
{
	const struct tc_stack *stack = operand(op, 0, event, saved).stack;
	TC_FREED char *skipped = tc_format("@(?(perf_|__do_)trace_*|__traceiter_*|%s)",
					   operand(op, 1, event, saved).text);
	uint32_t index = 0;

	while (index < stack->depth && tc_glob_matches(skipped, tc_stack_frame(stack, index)))
		index++;
	return frame_or_last(op, stack, index);
}

static union tc_value run_matches(const struct tc_op *op, const struct tc_event *event,
				  const uint64_t *saved)
{
	const union tc_value value = operand(op, 0, event, saved);
	const bool is_text = op->operands[0]->kind == TC_KIND_TEXT;
	const struct tc_frames names =
		is_text ? (struct tc_frames){ &value.text, 1 } : tc_stack_frames(value.stack);
	TC_FREED char *globs = tc_format("@(%s)", operand(op, 1, event, saved).text);

	for (uint32_t i = 0; i < names.count; i++)
		if (tc_glob_matches(globs, tc_frame(names, i)))
			return (union tc_value){ true };
	return (union tc_value){ false };
}

static union tc_value run_user_site(const struct tc_op *op, const struct tc_event *event,
				    const uint64_t *saved)
{
	const struct tc_stack *stack = operand(op, 0, event, saved).stack;

	return frame_or_last(op, stack, stack->kernel_frames + stack->runtime_frames);
}

static union tc_value run_owner(const struct tc_op *op, const struct tc_event *event,
				const uint64_t *saved)
{
	return (union tc_value){ .text = tc_owners_name(tc_machine_owners(op->world->machine),
							operand(op, 0, event, saved).stack,
							operand(op, 1, event, saved).text) };
}

static const struct expr_function {
	const char *name;
	const char *takes; /* a letter an operand: n(umber), t(ext), s(tack), e(ither t or s) */
	enum tc_kind kind;
	tc_op_run *run; /* NULL if only the kind changes */
	bool remembered;
	enum tc_address_use use;
} functions[] = {
	{ "sym", "n", TC_KIND_TEXT, run_symbol, .use = TC_ADDRESS_CODE },
	{ "caller", "n", TC_KIND_TEXT, run_symbol, .use = TC_ADDRESS_RETURN },
	{ "datasym", "n", TC_KIND_TEXT, run_symbol, .use = TC_ADDRESS_DATA },
	{ "mapping", "n", TC_KIND_TEXT, run_mapping },
	{ "syscall", "n", TC_KIND_TEXT, run_syscall },
	{ "comm", "n", TC_KIND_TEXT, run_comm },
	{ "cgroup", "n", TC_KIND_TEXT, run_cgroup },
	{ "process", "n", TC_KIND_INT, run_process },
	{ "log2", "n", TC_KIND_INT, run_log2 },
	{ "device", "n", TC_KIND_TEXT, run_device, true },
	{ "outside", "st", TC_KIND_TEXT, run_outside, true },
	{ "matches", "et", TC_KIND_INT, run_matches, true },
	{ "user_site", "s", TC_KIND_TEXT, run_user_site },
	{ "owner", "st", TC_KIND_TEXT, run_owner, true },
	{ "hex", "n", TC_KIND_HEX },
	{ "int", "n", TC_KIND_INT },
	{ "ns", "n", TC_KIND_DURATION },
	{ "bytes", "n", TC_KIND_BYTES },
};

static struct tc_error *check_operand(const struct expr_function *function, uint32_t index,
				      enum tc_kind kind)
{
	const char wanted = function->takes[index];

	if (wanted == (tc_kind_is_number(kind) ? 'n'
		       : kind == TC_KIND_TEXT  ? 't'
					       : 's') ||
	    (wanted == 'e' && !tc_kind_is_number(kind)))
		return NULL;
	return tc_fail_usage("%s() needs a %s as argument %u", function->name,
			     wanted == 'n'   ? "number"
			     : wanted == 't' ? "text"
			     : wanted == 'e' ? "text or a stack"
					     : "stack",
			     index + 1);
}

static struct tc_error *compile_function(const struct tc_scope *scope, const struct tc_node *call,
					 const struct expr_function *function,
					 const struct tc_op **out)
{
	struct tc_op model = { TC_OP_CALL, .run = function->run, .span = function->use };
	const uint32_t count = (uint32_t)strlen(function->takes);

	if (call->operand_count != count)
		return tc_fail_usage("%s() takes %u argument%s", call->text, count,
				     count == 1 ? "" : "s");
	for (uint32_t i = 0; i < count; i++) {
		TC_TRY(tc_compile(scope, call->operands[i], out));
		if (tc_op_is_missing(*out))
			return NULL;
		TC_TRY(check_operand(function, i, (*out)->kind));
		if (function->run)
			model.operands[i] = *out;
		else
			model = **out;
	}
	if (function->run == run_cgroup) {
		if (!scope->world->recording->has_cgroups) {
			*out = tc_op_missing(scope->world, function->name);
			return NULL;
		}
		tc_machine_track_cgroups(scope->world->machine);
	}
	if (function->run == run_owner)
		tc_machine_owners(scope->world->machine)->wanted = scope->world->reads_owners =
			true;
	if (function->run == run_syscall && (*out)->form == TC_OP_LOAD)
		model.run = run_syscall_in_field;
	model.kind = function->kind;
	*out = tc_op_create(scope->world, model);
	if (function->remembered)
		*out = tc_op_memo(scope->world, *out, model.operands, count);
	return NULL;
}

static struct tc_error *compile_first(const struct tc_scope *scope, const struct tc_node *call,
				      const struct tc_op **out)
{
	if (!call->operand_count)
		return tc_fail_usage("first() needs arguments");
	for (uint32_t i = 0; i < call->operand_count; i++) {
		TC_TRY(tc_compile(scope, call->operands[i], out));
		if (!tc_op_is_missing(*out))
			break;
	}
	return NULL;
}

static struct tc_error *compile_label(const struct tc_scope *scope, const struct tc_node *call,
				      const struct tc_op **out)
{
	if (call->operand_count != 1 || call->operands[0]->type != TC_NODE_NAME)
		return tc_fail_usage("name() takes one field");
	const char *name = call->operands[0]->text;
	const struct tc_field *field = scope->type ? tc_type_field(scope->type, name) : NULL;

	*out = field ? tc_print_label(scope->world, scope->type, field) : NULL;
	if (!*out)
		*out = tc_op_missing(scope->world,
				     field ? tc_arena_format(&scope->world->arena, "name(%s)", name)
					   : name);
	return NULL;
}

struct tc_error *tc_compile_call(const struct tc_scope *scope, const struct tc_node *call,
				 const struct tc_op **out)
{
	struct tc_nearest nearest = { .word = call->text };

	if (strcmp(call->text, "first") == 0)
		return compile_first(scope, call, out);
	if (strcmp(call->text, "name") == 0)
		return compile_label(scope, call, out);
	tc_nearest_offer(&nearest, "first");
	tc_nearest_offer(&nearest, "name");
	for (size_t i = 0; i < TC_COUNT_OF(functions); i++) {
		if (strcmp(functions[i].name, call->text) == 0)
			return compile_function(scope, call, &functions[i], out);
		tc_nearest_offer(&nearest, functions[i].name);
	}
	return tc_nearest_hint(&nearest, "",
			       tc_fail_usage("there is no function '%s'", call->text));
}
