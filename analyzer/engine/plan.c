#include "engine/plan.h"

#include "engine/pair_ops.h"

static struct tc_error *add_text(struct tc_plan *plan, const char *text,
				 struct tc_expression expression)
{
	TC_TRY(tc_parse(text, TC_DIALECT_USER, &plan->arena, &expression.tree));
	return tc_plan_add_expression(plan, expression);
}

static const struct tc_expression *last_expression(const struct tc_plan *plan)
{
	return &plan->expressions.at[plan->expressions.count - 1];
}

/* A part of the key is headed as its rules spell it, if they agree. */
static const char *key_heading(const struct tc_plan *plan, uint32_t part, const char *neutral)
{
	const struct tc_key_shape shape = tc_plan_key_shape(plan);
	const char *heading = NULL;

	if (shape.has_thread && part == shape.thread_part)
		return "tid";
	tc_vec_for(binding, &plan->bindings) {
		const struct tc_terms *key = &(*binding)->key_terms;

		if ((*binding)->effect != TC_EFFECT_OPEN || part >= key->count)
			continue;
		if (heading && strcmp(heading, key->at[part].name) != 0)
			return neutral;
		heading = key->at[part].name;
	}
	return heading ? heading : neutral;
}

static struct tc_error *add_key_groups(struct tc_plan *plan, struct tc_terms *groups)
{
	struct tc_arena *arena = &plan->arena;
	const uint32_t parts = tc_plan_key_shape(plan).parts;

	for (uint32_t i = 0; i < parts; i++) {
		const char *neutral = parts > 1 ? tc_arena_format(arena, "key%u", i + 1) : "key";
		struct tc_term term = { key_heading(plan, i, neutral) };

		if (tc_terms_find(*groups, term.name))
			term.name = neutral;
		/* The legs of a chain may have keys of different lengths. */
		TC_TRY(tc_parse(tc_arena_format(arena, "first(start._key%u, 0)", i + 1),
				TC_DIALECT_USER, arena, &term.value));
		tc_terms_add(groups, term, arena);
	}
	return NULL;
}

static bool is_field(const struct tc_plan *plan, const char *name)
{
	return tc_terms_find(plan->recipe->lets, name) ||
	       tc_vec_any(binding, &plan->bindings, tc_type_field((*binding)->event.type, name));
}

/* To name one of the impl's own groups is only to say where it goes. */
static struct tc_error *add_impl_groups(const struct tc_impl *impl, struct tc_arena *arena,
					struct tc_terms *groups)
{
	struct tc_terms own = { 0 }, all = { 0 };

	TC_TRY(tc_parse_terms(impl->by, arena, &own));
	for (size_t i = 0; i < groups->count; i++) {
		struct tc_term term = groups->at[i];
		const struct tc_node *meant = tc_terms_find(own, term.name);

		if (meant && impl->flags & TC_IMPL_KEEPS_BY && term.value->type == TC_NODE_NAME &&
		    !strcmp(term.value->text, term.name))
			term.value = meant;
		tc_terms_add(&all, term, arena);
	}
	*groups = all;
	return tc_parse_terms(impl->by, arena, groups);
}

static struct tc_error *choose_groups(struct tc_plan *plan, struct tc_terms *groups)
{
	const struct tc_request *request = plan->request;
	const struct tc_impl *impl = request->impl;
	struct tc_recipe *recipe = plan->recipe;
	struct tc_arena *arena = &plan->arena;
	const bool samples = impl->takes == TC_TAKES_SAMPLES;
	const bool unasked = !request->by && !request->per_key && !recipe->by.count && !impl->by;

	if (!samples && !is_field(plan, "start"))
		TC_TRY(tc_recipe_add_let(recipe, "start = start._event"));
	if (!samples && !is_field(plan, "end"))
		TC_TRY(tc_recipe_add_let(recipe, "end = end._event"));
	/* The legs of a chain are never added together. */
	if (!samples && impl->takes != TC_TAKES_CALLS && (unasked || plan->leg_count > 1))
		TC_TRY(tc_parse_terms(plan->rows_at_start ? "start=start._event"
							  : "start=start._event,end=end._event",
				      arena, groups));
	if (request->per_key)
		TC_TRY(add_key_groups(plan, groups));
	if (request->by)
		TC_TRY(tc_error_context(tc_parse_terms(request->by, arena, groups), "--by"));
	for (size_t i = 0; !request->by && impl->takes != TC_TAKES_CALLS && i < recipe->by.count;
	     i++)
		if (!tc_terms_find(*groups, recipe->by.at[i].name))
			tc_terms_add(groups, recipe->by.at[i], arena);
	if (impl->by && (!request->by || impl->flags & TC_IMPL_KEEPS_BY))
		return add_impl_groups(impl, arena, groups);
	return NULL;
}

static struct tc_error *add_groups(struct tc_plan *plan)
{
	struct tc_terms groups = { 0 };

	TC_TRY(choose_groups(plan, &groups));
	for (size_t i = 0; i < groups.count; i++) {
		TC_TRY(tc_plan_add_expression(plan, (struct tc_expression){ groups.at[i].name,
									    groups.at[i].value,
									    TC_USE_GROUP }));
		tc_vec_push(&plan->group_columns,
			    (struct tc_column){ groups.at[i].name, last_expression(plan)->kind });
	}
	plan->group_count = (uint32_t)groups.count;
	return NULL;
}

static struct tc_error *add_number(struct tc_plan *plan, struct tc_expression expression)
{
	TC_TRY(tc_plan_add_expression(plan, expression));
	return tc_kind_is_number(last_expression(plan)->kind)
		       ? NULL
		       : tc_fail_usage("%s must be a number", expression.name);
}

static struct tc_error *add_selectors(struct tc_plan *plan)
{
	static const char *const options[] = { "--pid",	 "--tid",  "--cpu",
					       "--time", "--comm", "--cgroup" };
	const struct tc_selection_request *request = &plan->request->selection;
	struct tc_expression where = { "--where", NULL, TC_USE_SELECT, TC_SELECTORS };

	TC_TRY(tc_selection_init(&plan->selection, request, plan->run->recording));
	for (enum tc_selector i = 0; i < TC_SELECTORS; i++) {
		if (!plan->selection.uses[i])
			continue;
		TC_TRY(add_text(plan, tc_selection_inputs[i],
				(struct tc_expression){ options[i], NULL, TC_USE_SELECT, i }));
		if ((i >= TC_SELECT_COMM) != (last_expression(plan)->kind == TC_KIND_TEXT))
			return tc_fail("%s: the recipe's %s is of the wrong kind", options[i],
				       tc_selection_inputs[i]);
	}
	if (request->where) {
		TC_TRY(tc_parse(request->where, TC_DIALECT_USER, &plan->arena, &where.tree));
		TC_TRY(add_number(plan, where));
	}
	plan->selector_count = (uint32_t)plan->expressions.count - plan->group_count;
	return NULL;
}

static struct tc_error *add_value(struct tc_plan *plan)
{
	plan->unit = TC_KIND_DURATION;
	if (!plan->recipe->value)
		return NULL;
	TC_TRY(add_number(plan,
			  (struct tc_expression){ "--value", plan->recipe->value, TC_USE_VALUE }));
	const enum tc_kind kind = last_expression(plan)->kind;

	plan->unit = kind == TC_KIND_DURATION || kind == TC_KIND_BYTES ? kind : TC_KIND_COUNT;
	return NULL;
}

static struct tc_error *add_condition(struct tc_plan *plan, const char *keyword,
				      const struct tc_node *tree, struct tc_want *want)
{
	if (!tree)
		return NULL;
	*want = (struct tc_want){ (uint32_t)plan->expressions.count, .found = true };
	return add_number(plan, (struct tc_expression){ keyword, tree, TC_USE_RARE });
}

struct tc_error *tc_plan_want(struct tc_plan *plan, const char *expression,
			      enum tc_expression_use use, struct tc_want *want)
{
	const char *name = tc_arena_format(&plan->arena, "%s", expression);

	TC_TRY(add_text(plan, name, (struct tc_expression){ name, NULL, use }));
	*want = (struct tc_want){ (uint32_t)plan->expressions.count - 1,
				  last_expression(plan)->kind, last_expression(plan)->known };
	return NULL;
}

struct tc_error *tc_plan_compile(struct tc_plan *plan, const struct tc_matches *matches)
{
	const struct tc_recipe *recipe = plan->recipe;

	plan->rows_at_start = plan->request->impl->flags & TC_IMPL_ROWS_AT_START;
	plan->misses_ends = tc_misses_ends(plan->run->recording, recipe, matches);
	plan->keep_lossy = plan->request->keep_lossy;
	TC_TRY(tc_plan_bind(plan, matches));
	TC_TRY(add_groups(plan));
	TC_TRY(add_selectors(plan));
	TC_TRY(add_value(plan));
	TC_TRY(add_condition(plan, "final", recipe->final, &plan->final));
	TC_TRY(add_condition(plan, "exempt", recipe->exempt, &plan->exempt));
	return plan->carries_size ? tc_plan_want(plan, "start._size", TC_USE_WANT, &plan->size)
				  : NULL;
}

void tc_plan_deinit(struct tc_plan *plan)
{
	tc_vec_for(binding, &plan->bindings) {
		free((*binding)->saves.at);
		free((*binding)->saved_values.at);
	}
	free(plan->bindings.at);
	free(plan->marks.at);
	free(plan->expressions.at);
	free(plan->group_columns.at);
	tc_selection_deinit(&plan->selection);
	tc_recipe_destroy(plan->recipe);
	tc_arena_deinit(&plan->arena);
}

struct tc_key_shape tc_plan_key_shape(const struct tc_plan *plan)
{
	const struct tc_leg_key *first = plan->keys;
	struct tc_key_shape shape = {
		.of_calls = plan->request->impl->takes == TC_TAKES_CALLS,
		.in_turn = plan->leg_count == 1 && plan->dup != TC_DUP_QUEUE && first->parts == 1 &&
			   (first->identities[0] == TC_IDENTITY_TASK || first->by_cpu),
		.by_cpu = first->by_cpu,
		.nests = plan->dup == TC_DUP_STACK,
		.first_leg_parts = first->parts,
	};

	for (uint32_t i = 0; i < plan->leg_count; i++)
		shape.parts = TC_MAX(shape.parts, plan->keys[i].parts);
	for (uint32_t part = 0; part < shape.parts; part++) {
		enum tc_identity identity = plan->keys->identities[part];

		for (uint32_t i = 1; i < plan->leg_count; i++)
			if (plan->keys[i].identities[part] != identity)
				identity = TC_IDENTITY_NONE;
		shape.has_cpu |= identity == TC_IDENTITY_CPU;
		if (identity == TC_IDENTITY_TASK && !shape.has_thread) {
			shape.has_thread = true;
			shape.thread_part = part;
		}
	}
	return shape;
}

bool tc_plan_needs_pinning(const struct tc_plan *plan)
{
	/* What holds resources marks its own results as uncertain. */
	if (plan->run->recording->all_cpus || plan->recipe->resource)
		return false;
	for (uint32_t i = 0; i < plan->leg_count; i++)
		if (!plan->keys[i].by_cpu)
			return true;
	return false;
}
