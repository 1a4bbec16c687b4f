/* An analysis's life, and what impls can ask of it. */
#include "engine/analysis.h"

#include "engine/lost_returns.h"
#include "recipe/choose.h"
#include "table/table.h"

static int compare_rows(const void *a, const void *b)
{
	return TC_COMPARE(((const struct tc_row *)a)->index, ((const struct tc_row *)b)->index);
}

static size_t row_data_words(const struct tc_analysis *analysis)
{
	return (analysis->request->impl->row_bytes + 7) / sizeof(uint64_t);
}

struct tc_row *tc_analysis_add_row(struct tc_analysis *analysis, const union tc_value *group)
{
	analysis->new_row->index = (uint32_t)tc_tree_count(analysis->rows);
	struct tc_row *row = tc_tree_get(analysis->rows, analysis->new_row);

	row->group = memcpy(row->data + row_data_words(analysis), group,
			    analysis->group_count * sizeof *group);
	tc_map_put(&analysis->row_by_group, &group->u, row);
	return row;
}

static struct tc_error *add_text(struct tc_analysis *analysis, const char *text,
				 struct tc_expression expression)
{
	TC_TRY(tc_parse(text, TC_DIALECT_USER, &analysis->arena, &expression.tree));
	return tc_analysis_add_expression(analysis, expression);
}

static const struct tc_expression *last_expression(const struct tc_analysis *analysis)
{
	return &analysis->expressions.at[analysis->expressions.count - 1];
}

/* A part of the key is headed as its rules spell it, if they agree. */
static const char *key_heading(const struct tc_analysis *analysis, uint32_t part,
			       const char *neutral)
{
	const struct tc_key_shape shape = tc_analysis_key_shape(analysis);
	const char *heading = NULL;

	if (shape.has_thread && part == shape.thread_part)
		return "tid";
	tc_vec_for(binding, &analysis->bindings) {
		const struct tc_terms *key = &(*binding)->key_terms;

		if ((*binding)->step != TC_STEP_OPEN || part >= key->count)
			continue;
		if (heading && strcmp(heading, key->at[part].name) != 0)
			return neutral;
		heading = key->at[part].name;
	}
	return heading ? heading : neutral;
}

static struct tc_error *add_key_groups(struct tc_analysis *analysis, struct tc_terms *groups)
{
	struct tc_arena *arena = &analysis->arena;
	const uint32_t parts = tc_analysis_key_shape(analysis).parts;

	for (uint32_t i = 0; i < parts; i++) {
		const char *neutral = parts > 1 ? tc_arena_format(arena, "key%u", i + 1) : "key";
		struct tc_term term = { key_heading(analysis, i, neutral) };

		if (tc_terms_find(*groups, term.name))
			term.name = neutral;
		/* The legs of a chain may have keys of different lengths. */
		TC_TRY(tc_parse(tc_arena_format(arena, "first(start._key%u, 0)", i + 1),
				TC_DIALECT_USER, arena, &term.value));
		tc_terms_add(groups, term, arena);
	}
	return NULL;
}

static bool is_field(const struct tc_analysis *analysis, const char *name)
{
	tc_vec_for(binding, &analysis->bindings)
		if (tc_type_field((*binding)->event.type, name))
			return true;
	return tc_terms_find(analysis->recipe->lets, name) != NULL;
}

static struct tc_error *choose_groups(struct tc_analysis *analysis, struct tc_terms *groups)
{
	const struct tc_request *request = analysis->request;
	const struct tc_impl *impl = request->impl;
	struct tc_recipe *recipe = analysis->recipe;
	struct tc_arena *arena = &analysis->arena;
	const bool samples = impl->takes == TC_TAKES_SAMPLES;
	const bool unasked = !request->by && !request->per_key && !recipe->by.count && !impl->by;

	if (!samples && !is_field(analysis, "start"))
		TC_TRY(tc_recipe_add_let(recipe, "start = start._event"));
	if (!samples && !is_field(analysis, "end"))
		TC_TRY(tc_recipe_add_let(recipe, "end = end._event"));
	/* The legs of a chain are never added together. */
	if (!samples && impl->takes != TC_TAKES_CALLS && (unasked || analysis->leg_count > 1))
		TC_TRY(tc_parse_terms(analysis->rows_at_start ? "start=start._event"
							      : "start=start._event,end=end._event",
				      arena, groups));
	if (request->per_key)
		TC_TRY(add_key_groups(analysis, groups));
	if (request->by)
		TC_TRY(tc_error_context(tc_parse_terms(request->by, arena, groups), "--by"));
	for (size_t i = 0; !request->by && impl->takes != TC_TAKES_CALLS && i < recipe->by.count;
	     i++)
		if (!tc_terms_find(*groups, recipe->by.at[i].name))
			tc_terms_add(groups, recipe->by.at[i], arena);
	if (impl->by && (!request->by || impl->flags & TC_IMPL_KEEPS_BY))
		TC_TRY(tc_parse_terms(impl->by, arena, groups));
	return NULL;
}

static struct tc_error *add_groups(struct tc_analysis *analysis)
{
	struct tc_terms groups = { 0 };

	TC_TRY(choose_groups(analysis, &groups));
	for (size_t i = 0; i < groups.count; i++) {
		TC_TRY(tc_analysis_add_expression(
			analysis, (struct tc_expression){ groups.at[i].name, groups.at[i].value,
							  TC_USE_GROUP }));
		tc_vec_push(
			&analysis->group_columns,
			(struct tc_column){ groups.at[i].name, last_expression(analysis)->kind });
	}
	analysis->group_count = (uint32_t)groups.count;
	const size_t row_bytes = sizeof(struct tc_row) +
				 (row_data_words(analysis) + groups.count) * sizeof(uint64_t);

	analysis->rows = tc_tree_create(row_bytes, compare_rows);
	analysis->new_row = tc_arena_alloc(&analysis->arena, row_bytes);
	tc_map_init(&analysis->row_by_group, analysis->group_count);
	return NULL;
}

static struct tc_error *add_number(struct tc_analysis *analysis, struct tc_expression expression)
{
	TC_TRY(tc_analysis_add_expression(analysis, expression));
	return tc_kind_is_number(last_expression(analysis)->kind)
		       ? NULL
		       : tc_fail_usage("%s must be a number", expression.name);
}

static struct tc_error *add_selectors(struct tc_analysis *analysis)
{
	static const char *const options[] = { "--pid", "--tid", "--cpu", "--time", "--comm" };
	const struct tc_selection_request *request = &analysis->request->selection;
	const struct tc_recording *recording = analysis->run->recording;
	struct tc_expression where = { "--where", NULL, TC_USE_SELECT, TC_SELECTORS };

	TC_TRY(tc_selection_init(&analysis->selection, request, recording->first_ns,
				 recording->last_ns));
	for (enum tc_selector i = 0; i < TC_SELECTORS; i++) {
		if (!analysis->selection.uses[i])
			continue;
		TC_TRY(add_text(analysis, tc_selection_inputs[i],
				(struct tc_expression){ options[i], NULL, TC_USE_SELECT, i }));
		if ((i == TC_SELECT_COMM) != (last_expression(analysis)->kind == TC_KIND_TEXT))
			return tc_fail("%s: the recipe's %s is of the wrong kind", options[i],
				       tc_selection_inputs[i]);
	}
	if (request->where) {
		TC_TRY(tc_parse(request->where, TC_DIALECT_USER, &analysis->arena, &where.tree));
		TC_TRY(add_number(analysis, where));
	}
	analysis->selector_count = (uint32_t)analysis->expressions.count - analysis->group_count;
	return NULL;
}

static struct tc_error *add_value(struct tc_analysis *analysis)
{
	analysis->unit = TC_KIND_DURATION;
	if (!analysis->recipe->value)
		return NULL;
	TC_TRY(add_number(analysis, (struct tc_expression){ "--value", analysis->recipe->value,
							    TC_USE_VALUE }));
	const enum tc_kind kind = last_expression(analysis)->kind;

	analysis->unit = kind == TC_KIND_DURATION || kind == TC_KIND_BYTES ? kind : TC_KIND_COUNT;
	return NULL;
}

static struct tc_error *add_condition(struct tc_analysis *analysis, const char *keyword,
				      const struct tc_node *tree, struct tc_want *want)
{
	if (!tree)
		return NULL;
	*want = (struct tc_want){ (uint32_t)analysis->expressions.count, .found = true };
	return add_number(analysis, (struct tc_expression){ keyword, tree, TC_USE_RARE });
}

static void add_consumer(struct tc_analysis *analysis, const struct tc_impl *impl,
			 const void *model)
{
	void *state = tc_arena_alloc(&analysis->arena, impl->state_bytes);

	if (model)
		memcpy(state, model, impl->state_bytes);
	if (analysis->request->args)
		tc_args_apply(analysis->request->args, impl->options, state);
	analysis->tells_remaining |= impl->remaining != NULL;
	tc_vec_push(&analysis->consumers, (struct tc_consumer){ impl, state });
}

static struct tc_error *begin_consumers(struct tc_analysis *analysis)
{
	const struct tc_request *request = analysis->request;

	add_consumer(analysis, request->impl, request->state);
	tc_vec_for(observer, &request->observers)
		add_consumer(analysis, observer->impl, observer->state);
	tc_vec_for(consumer, &analysis->consumers) {
		consumer->begun = true;
		if (consumer->impl->begin)
			TC_TRY(consumer->impl->begin(consumer->state, analysis));
	}
	return NULL;
}

struct tc_error *tc_analysis_create(struct tc_run *run, const struct tc_request *request,
				    struct tc_recipe *recipe, const struct tc_matches *matches,
				    struct tc_analysis **out)
{
	TC_AUTO(tc_analysis) struct tc_analysis *analysis = tc_alloc(1, sizeof *analysis);

	analysis->run = run;
	analysis->request = request;
	analysis->recipe = recipe;
	analysis->rows_at_start = request->impl->flags & TC_IMPL_ROWS_AT_START;
	analysis->misses_ends = tc_misses_ends(run, recipe, matches);
	analysis->keep_lossy = request->keep_lossy;
	TC_TRY(tc_analysis_bind(analysis, matches));
	TC_TRY(add_groups(analysis));
	TC_TRY(add_selectors(analysis));
	TC_TRY(add_value(analysis));
	TC_TRY(add_condition(analysis, "final", recipe->final, &analysis->final));
	TC_TRY(add_condition(analysis, "exempt", recipe->exempt, &analysis->exempt));
	if (analysis->carries_size)
		TC_TRY(tc_analysis_want(analysis, "start._size", &analysis->size));
	TC_TRY(begin_consumers(analysis));
	TC_TRY(tc_analysis_lay_out_starts(analysis));
	*out = TC_TAKE(analysis);
	return NULL;
}

void tc_analysis_destroy(struct tc_analysis *analysis)
{
	if (!analysis)
		return;
	tc_vec_for(consumer, &analysis->consumers)
		if (consumer->begun && consumer->impl->end)
			consumer->impl->end(consumer->state, analysis);
	tc_vec_for(binding, &analysis->bindings) {
		free((*binding)->saves.at);
		free((*binding)->saved_values.at);
	}
	for (uint32_t i = 0; i < analysis->leg_count; i++) {
		free(analysis->legs[i].tasks.at);
		tc_map_deinit(&analysis->legs[i].map);
		tc_map_deinit(&analysis->legs[i].last_orphans);
	}
	tc_lost_returns_destroy(analysis->lost_returns);
	free(analysis->consumers.at);
	free(analysis->bindings.at);
	free(analysis->expressions.at);
	free(analysis->group_columns.at);
	tc_selection_deinit(&analysis->selection);
	tc_tree_destroy(analysis->rows);
	tc_map_deinit(&analysis->row_by_group);
	tc_recipe_destroy(analysis->recipe);
	tc_arena_deinit(&analysis->arena);
	free(analysis);
}

const struct tc_recording *tc_analysis_recording(const struct tc_analysis *analysis)
{
	return analysis->run->recording;
}

struct tc_machine *tc_analysis_machine(const struct tc_analysis *analysis)
{
	return analysis->run->machine;
}

struct tc_pool *tc_analysis_pool(const struct tc_analysis *analysis)
{
	return analysis->run->world->pool;
}

const char *tc_analysis_name(const struct tc_analysis *analysis)
{
	return analysis->recipe->name;
}

struct tc_pairing tc_analysis_pairing(const struct tc_analysis *analysis)
{
	const struct tc_leg *leg = analysis->legs;

	return (struct tc_pairing){
		.key_parts = leg->key_parts,
		.of_calls = analysis->request->impl->takes == TC_TAKES_CALLS,
		.in_turn = analysis->leg_count == 1 && analysis->dup != TC_DUP_QUEUE &&
			   leg->key_parts == 1 &&
			   (leg->identities[0] == TC_IDENTITY_TASK || leg->by_cpu),
		.by_cpu = leg->by_cpu,
		.nests = analysis->dup == TC_DUP_STACK,
	};
}

bool tc_analysis_needs_pinning(const struct tc_analysis *analysis)
{
	/* What holds resources marks its own results as uncertain. */
	if (analysis->run->recording->all_cpus || analysis->recipe->resource)
		return false;
	for (uint32_t i = 0; i < analysis->leg_count; i++)
		if (!analysis->legs[i].by_cpu)
			return true;
	return false;
}

bool tc_pair_starts_with_parent(const struct tc_analysis *analysis, const struct tc_pair *pair)
{
	return pair->parent &&
	       *((const uint64_t *)pair->parent - analysis->layout.own) == pair->start_ns;
}

enum tc_kind tc_analysis_unit(const struct tc_analysis *analysis)
{
	return analysis->unit;
}

size_t tc_analysis_stack_depth(const struct tc_analysis *analysis)
{
	return analysis->request->stack_depth;
}

bool tc_analysis_measures_time(const struct tc_analysis *analysis)
{
	return !analysis->recipe->value;
}

struct tc_key_shape tc_analysis_key_shape(const struct tc_analysis *analysis)
{
	const struct tc_pairing pairing = tc_analysis_pairing(analysis);
	struct tc_key_shape shape = { .of_calls = pairing.of_calls,
				      .in_turn = pairing.in_turn,
				      .by_cpu = pairing.by_cpu,
				      .nests = pairing.nests,
				      .first_leg_parts = pairing.key_parts };

	for (uint32_t i = 0; i < analysis->leg_count; i++)
		shape.parts = TC_MAX(shape.parts, analysis->legs[i].key_parts);
	for (uint32_t part = 0; part < shape.parts; part++) {
		enum tc_identity identity = analysis->legs->identities[part];

		for (uint32_t i = 1; i < analysis->leg_count; i++)
			if (analysis->legs[i].identities[part] != identity)
				identity = TC_IDENTITY_NONE;
		shape.has_cpu |= identity == TC_IDENTITY_CPU;
		if (identity == TC_IDENTITY_TASK && !shape.has_thread) {
			shape.has_thread = true;
			shape.thread_part = part;
		}
	}
	return shape;
}

const struct tc_event_type *tc_analysis_event_type(const struct tc_analysis *analysis, size_t index)
{
	return index < analysis->bindings.count ? analysis->bindings.at[index]->event.type : NULL;
}

void tc_analysis_note(struct tc_analysis *analysis, const char *format, ...)
{
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	tc_note(&analysis->run->result->notes, "%s", text);
}

static struct tc_error *add_want(struct tc_analysis *analysis, const char *expression,
				 enum tc_expression_use use, struct tc_want *want)
{
	const char *name = tc_arena_format(&analysis->arena, "%s", expression);

	TC_TRY(add_text(analysis, name, (struct tc_expression){ name, NULL, use }));
	*want = (struct tc_want){ (uint32_t)analysis->expressions.count - 1,
				  last_expression(analysis)->kind,
				  last_expression(analysis)->known };
	return NULL;
}

struct tc_error *tc_analysis_want(struct tc_analysis *analysis, const char *expression,
				  struct tc_want *want)
{
	return add_want(analysis, expression, TC_USE_WANT, want);
}

struct tc_error *tc_analysis_need(struct tc_analysis *analysis, const char *expression,
				  struct tc_want *want)
{
	return add_want(analysis, expression, TC_USE_NEED, want);
}

struct tc_error *tc_analysis_want_at_open(struct tc_analysis *analysis, const char *expression,
					  struct tc_want *want)
{
	return add_want(analysis, expression, TC_USE_WANT_AT_OPEN, want);
}

size_t tc_analysis_group_columns(const struct tc_analysis *analysis,
				 const struct tc_column **columns)
{
	*columns = analysis->group_columns.at;
	return analysis->group_count;
}

bool tc_analysis_groups_by(const struct tc_analysis *analysis, const char *name)
{
	tc_vec_for(column, &analysis->group_columns)
		if (strcmp(column->name, name) == 0)
			return true;
	return false;
}

struct tc_row *tc_analysis_next_row(const struct tc_analysis *analysis, const struct tc_row *row)
{
	return tc_tree_next(analysis->rows, row);
}

struct tc_table *tc_analysis_table(struct tc_analysis *analysis, const struct tc_table_spec *spec)
{
	if (!analysis->table_name)
		analysis->table_name = tc_arena_format(
			&analysis->arena, "%s",
			spec->name && !spec->suffix ? spec->name : analysis->recipe->name);
	const char *suffix = spec->suffix ? spec->suffix : analysis->request->suffix;
	const char *stem = spec->suffix ? analysis->table_name : analysis->recipe->name;
	TC_FREED char *name = tc_format("%s%s%s", spec->name ? spec->name : stem, suffix ? "-" : "",
					suffix ? suffix : "");
	struct tc_table *table = tc_result_add_table(
		analysis->run->result, name,
		spec->summary ? spec->summary : analysis->recipe->summary, spec->view,
		analysis->group_columns.at, spec->grouped ? analysis->group_count : 0);

	table->method = tc_request_method(analysis->request, analysis->recipe, table->pool);
	table->rules = tc_recipe_rules_id(analysis->recipe, table->pool);
	if (spec->method)
		table->method =
			tc_pool_format(table->pool, "%s%s%s", table->method ? table->method : "",
				       table->method ? ", " : "", spec->method);
	if (spec->accounted)
		tc_accounts_add_facts(analysis, table);
	return table;
}
