#include "engine/pair_ops.h"

#include "engine/matcher.h"

enum reads {
	READS_START = 1 << 0,
	READS_END = 1 << 1,
	READS_MARK = 1 << 2,
};

struct sides {
	const struct tc_binding *start, *end;
	bool start_at_hand;
};

static unsigned reads_of(const struct tc_node *node, const struct tc_binding *start)
{
	unsigned reads = 0;

	if (node->type == TC_NODE_NAME && node->side == TC_SIDE_BARE && start &&
	    tc_mark_at(start->plan, node->text))
		return READS_MARK;
	if (tc_node_is_name(node)) {
		const bool bare_in_start = node->side == TC_SIDE_BARE && start &&
					   tc_binding_has_name(start, node->text);

		reads = node->side == TC_SIDE_START || bare_in_start ? READS_START : READS_END;
	}
	for (uint32_t i = 0; i < node->operand_count; i++)
		reads |= reads_of(node->operands[i], start);
	return reads;
}

static const struct tc_op *saved_value(const struct tc_binding *start, const struct tc_node *node)
{
	tc_vec_for(value, &start->saved_values)
		if (value->node == node)
			return value->op;
	return NULL;
}

static const char *first_name(const struct tc_node *node)
{
	const char *name = tc_node_is_name(node) ? node->text : NULL;

	for (uint32_t i = 0; !name && i < node->operand_count; i++)
		name = first_name(node->operands[i]);
	return name;
}

static struct tc_error *pair_hook(const struct tc_scope *scope, const struct tc_node *node,
				  const struct tc_op **out)
{
	const struct sides *sides = scope->context;
	const unsigned reads = reads_of(node, sides->start);
	const struct tc_binding *binding = reads == READS_START ? sides->start : sides->end;

	if (reads == READS_MARK && node->type == TC_NODE_NAME) {
		const uint32_t at = tc_mark_at(sides->start->plan, node->text);
		const struct tc_op *blank = sides->start->plan->marks.at[at - 1].blank;

		*out = sides->start_at_hand ? blank : tc_op_saved(scope->world, blank->kind, at);
		return NULL;
	}
	if (reads != READS_START && reads != READS_END)
		return node->type == TC_NODE_ELEMENT
			       ? tc_fail_usage("an array and its index must come from one event")
			       : NULL;
	if (binding && (reads == READS_END || sides->start_at_hand)) {
		const struct tc_scope event = tc_binding_scope(binding);

		return tc_compile(&event, node, out);
	}
	if (binding)
		*out = saved_value(binding, node);
	else if (tc_node_is_name(node) || node->type == TC_NODE_CALL)
		*out = node->type == TC_NODE_CALL && strcmp(node->text, "first") == 0
			       ? NULL
			       : tc_op_missing(scope->world, first_name(node));
	return NULL;
}

static bool settled_at_start(const struct tc_plan *plan, const struct tc_expression *expression)
{
	return expression->use == TC_USE_WANT_AT_OPEN ||
	       (plan->rows_at_start && expression->use <= TC_USE_SELECT);
}

/* A half that is absent explains a missing name; between two that are there, it is a mistake. */
static struct tc_error *check_found(const struct tc_plan *plan, const struct sides *sides,
				    const struct tc_expression *expression, const struct tc_op *op)
{
	const bool complete = sides->start ? sides->end || settled_at_start(plan, expression)
					   : sides->end && sides->end->effect == TC_EFFECT_SAMPLE;

	if (!tc_op_is_missing(op) || expression->use >= TC_USE_WANT || !complete)
		return NULL;
	if (!sides->end && reads_of(expression->tree, sides->start) & READS_END &&
	    tc_binding_has_name(tc_first_binding(plan, sides->start->leg_index, TC_EFFECT_CLOSE),
				op->data))
		return tc_fail_usage(
			"%s chooses and groups by the start alone, before there is an end, so it "
			"cannot use the end's '%s'; delay can",
			plan->request->impl->name, (const char *)op->data);
	const struct tc_binding *one = sides->start ? sides->start : sides->end;
	const struct tc_binding *other = sides->end;

	/* The name has a side, and the other half has it: so the half that lacks it is to blame. */
	if (other && tc_binding_has_name(one, op->data))
		one = other;
	else if (other && tc_binding_has_name(other, op->data))
		other = NULL;
	return tc_explain_missing_name(op->data, one, other);
}

static struct tc_error *compile_checked(const struct tc_plan *plan, const struct sides *sides,
					const struct tc_expression *expression,
					const struct tc_op **out)
{
	const struct tc_scope scope = { plan->run->world, .hook = pair_hook, .context = sides };
	struct tc_error *err = tc_compile(&scope, expression->tree, out);

	err = err ? err : check_found(plan, sides, expression, *out);
	if (!err && expression->known && !tc_op_is_missing(*out) &&
	    !tc_kinds_agree((*out)->kind, expression->kind))
		err = tc_fail("it is a text for some events and a number for others");
	return tc_error_context(err, "%s", expression->name);
}

static struct tc_error *try_sides(const struct tc_plan *plan, const struct tc_binding *start,
				  const struct tc_binding *end, struct tc_expression *expression)
{
	const struct tc_op *op = NULL;

	TC_TRY(compile_checked(plan, &(struct sides){ start, end, true }, expression, &op));
	if (!expression->known && !tc_op_is_missing(op)) {
		expression->kind = op->kind;
		expression->known = true;
	}
	return NULL;
}

static bool applies_to_orphans(const struct tc_plan *plan, const struct tc_expression *expression)
{
	return expression->use == TC_USE_SELECT ||
	       (plan->tells_orphans &&
		(expression->use == TC_USE_NEED || expression->use == TC_USE_WANT));
}

/* Tries each start with one end and each end with one start. This also asks for their detail. */
static struct tc_error *try_binding(const struct tc_plan *plan, const struct tc_binding *binding,
				    struct tc_expression *expression)
{
	const bool at_start = settled_at_start(plan, expression);

	if (binding->effect == TC_EFFECT_OPEN)
		return try_sides(
			plan, binding,
			at_start ? NULL
				 : tc_first_binding(plan, binding->leg_index, TC_EFFECT_CLOSE),
			expression);
	if (binding->effect == TC_EFFECT_CLOSE && !at_start)
		TC_TRY(try_sides(plan, tc_first_binding(plan, binding->leg_index, TC_EFFECT_OPEN),
				 binding, expression));
	if (binding->effect == TC_EFFECT_SAMPLE ||
	    (binding->effect == TC_EFFECT_CLOSE && applies_to_orphans(plan, expression)))
		return try_sides(plan, NULL, binding, expression);
	return NULL;
}

struct tc_error *tc_plan_add_expression(struct tc_plan *plan, struct tc_expression expression)
{
	TC_TRY(tc_recipe_expand(plan->recipe, expression.tree, &plan->arena, &expression.tree));
	tc_vec_for(binding, &plan->bindings)
		TC_TRY(try_binding(plan, *binding, &expression));
	tc_vec_push(&plan->expressions, expression);
	return NULL;
}

static bool same_tree(const struct tc_node *a, const struct tc_node *b)
{
	if (a->type != b->type || a->operation != b->operation || a->number != b->number ||
	    a->kind != b->kind || a->operand_count != b->operand_count ||
	    (a->text && strcmp(a->text, b->text) != 0))
		return false;
	for (uint32_t i = 0; i < a->operand_count; i++)
		if (!same_tree(a->operands[i], b->operands[i]))
			return false;
	return true;
}

static struct tc_error *save_value(struct tc_binding *start, const struct tc_node *node,
				   const struct tc_op **out)
{
	const struct tc_scope scope = tc_binding_scope(start);

	tc_vec_for(earlier, &start->saved_values) {
		*out = earlier->op;
		if (same_tree(earlier->node, node))
			return NULL;
	}
	TC_TRY(tc_compile(&scope, node, out));
	const struct tc_op *op = *out;

	if (tc_op_is_constant(op) || tc_op_is_missing(op))
		return NULL;
	const bool is_time =
		op->form == TC_OP_LOAD && op->load.offset == offsetof(struct tc_event, time_ns);

	if (!is_time)
		tc_vec_push(&start->saves, op);
	*out = tc_op_saved(scope.world, op->kind, is_time ? 0 : (uint32_t)start->saves.count);
	return NULL;
}

static bool every_end_has(const struct tc_binding *start, const struct tc_node *node)
{
	if (node->type != TC_NODE_NAME || reads_of(node, start) != READS_END)
		return false;
	return !tc_vec_any(end, &start->plan->bindings,
			   (*end)->effect == TC_EFFECT_CLOSE &&
				   !tc_type_field((*end)->event.type, node->text));
}

/* Whether it compares a text that is saved already with a constant, which can wait until asked. */
static bool tests_saved_text(const struct tc_binding *start, const struct tc_node *node)
{
	return (node->type == TC_NODE_BINARY ||
		(node->type == TC_NODE_CALL && strcmp(node->text, "matches") == 0)) &&
	       node->operand_count == 2 && !reads_of(node->operands[1], start) &&
	       tc_vec_any(earlier, &start->saved_values,
			  earlier->op->kind == TC_KIND_TEXT &&
				  same_tree(earlier->node, node->operands[0]));
}

static struct tc_error *save_parts(struct tc_binding *start, const struct tc_node *node,
				   enum tc_expression_use use)
{
	struct tc_saved_value value = { node };
	/* What first() falls back on when there is no end is of no use to rows of whole pairs. */
	const bool has_end = use == TC_USE_GROUP && !start->plan->tells_remaining &&
			     node->type == TC_NODE_CALL && strcmp(node->text, "first") == 0;

	if (reads_of(node, start) == READS_START &&
	    (use != TC_USE_RARE || node->type != TC_NODE_BINARY) &&
	    (use < TC_USE_NEED || !tests_saved_text(start, node))) {
		TC_TRY(save_value(start, node, &value.op));
		tc_vec_push(&start->saved_values, value);
		return NULL;
	}
	for (uint32_t i = 0; i < node->operand_count; i++) {
		if (has_end && every_end_has(start, node->operands[i]))
			break;
		TC_TRY(save_parts(start, node->operands[i], use));
	}
	return NULL;
}

struct tc_error *tc_plan_lay_out_starts(struct tc_plan *plan)
{
	struct tc_start_layout *layout = &plan->layout;
	const size_t own_bytes = plan->request->impl->start_bytes;
	uint32_t words = 1;
	bool matches = false;

	tc_vec_for(each, &plan->bindings) {
		struct tc_binding *binding = *each;
		const bool opens = binding->effect == TC_EFFECT_OPEN;

		for (size_t i = 0; opens && i < plan->marks.count; i++)
			tc_vec_push(&binding->saves, plan->marks.at[i].blank);
		tc_vec_for(expression, &plan->expressions)
			if (opens && !settled_at_start(plan, expression))
				TC_TRY(save_parts(binding, expression->tree, expression->use));
		words = TC_MAX(words, 1 + (uint32_t)binding->saves.count);
		matches |= binding->match != NULL;
		if (binding->effect == TC_EFFECT_CLOSE)
			binding->ops_by_start = tc_arena_alloc(
				&plan->arena, TC_OPS_LISTS * sizeof *binding->ops_by_start);
	}
	layout->match = matches ? words : 0;
	words += matches ? 2 : 0;
	layout->origin = plan->recipe->stage_count > 2 && plan->leg_count > 1 ? words++ : 0;
	layout->own = words;
	layout->size_bytes = sizeof(struct tc_start) + words * sizeof(uint64_t) + own_bytes;
	return NULL;
}

/* Returns whether the pair's row follows from the value that the start saves there. */
static bool settle_group_at(struct tc_binding *start, const struct tc_pair_ops *ops)
{
	const struct tc_plan *plan = start->plan;

	if (plan->rows_at_start || plan->group_count != 1 || plan->selector_count ||
	    ops->at[0]->form != TC_OP_SAVED || plan->marks.count)
		return false;
	if (!start->group_at)
		start->group_at = ops->at[0]->load.offset;
	return start->group_at == ops->at[0]->load.offset;
}

struct tc_pair_ops *tc_pair_ops_create(const struct tc_binding *start, const struct tc_binding *end,
				       bool start_at_hand)
{
	struct tc_plan *plan = (start ? start : end)->plan;
	struct tc_run *run = plan->run;
	const struct sides sides = { start, end, start_at_hand };
	struct tc_pair_ops *ops = tc_arena_alloc(
		&plan->arena, sizeof *ops + plan->expressions.count * sizeof *ops->at);

	ops->start_type = start ? start->event.type : NULL;
	ops->end_type = end ? end->event.type : NULL;
	ops->constant_group = true;
	for (size_t i = 0; i < plan->expressions.count; i++) {
		const struct tc_expression *expression = &plan->expressions.at[i];
		const struct tc_op *op = NULL;

		if (start && !start_at_hand && settled_at_start(plan, expression))
			continue;
		TC_AUTO(tc_error)
		struct tc_error *err = compile_checked(plan, &sides, expression, &op);
		const bool found = !err && !tc_op_is_missing(op);

		if (!run->failure)
			run->failure = TC_TAKE(err);
		/* A selector that cannot be worked out is left NULL, and selects nothing. */
		if (found || expression->use != TC_USE_SELECT)
			ops->at[i] = found ? op : tc_op_blank(run->world, expression->kind);
		if (expression->use == TC_USE_GROUP)
			ops->constant_group &= tc_op_is_constant(ops->at[i]);
		if (expression->use == TC_USE_VALUE)
			ops->value = ops->at[i];
	}
	if (start && end)
		ops->takes_noted_row = settle_group_at(plan->bindings.at[start->index], ops);
	return ops;
}
