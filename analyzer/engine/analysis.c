/* An analysis's life, and what impls can ask of it. */
#include "engine/analysis.h"

#include "engine/accounts.h"
#include "engine/pair_ops.h"
#include "table/table.h"

static void add_consumer(struct tc_analysis *analysis, const struct tc_impl *impl,
			 const void *model)
{
	void *state = tc_arena_alloc(&analysis->plan.arena, impl->state_bytes);

	if (model)
		memcpy(state, model, impl->state_bytes);
	if (analysis->plan.request->args)
		tc_args_apply(analysis->plan.request->args, impl->options, state);
	analysis->plan.tells_remaining |= impl->remaining != NULL;
	analysis->plan.tells_orphans |= impl->orphan != NULL;
	tc_vec_push(&analysis->consumers, (struct tc_consumer){ impl, state });
}

static struct tc_error *begin_consumers(struct tc_analysis *analysis)
{
	const struct tc_request *request = analysis->plan.request;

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
	struct tc_plan *plan = &analysis->plan;

	analysis->run = run;
	*plan = (struct tc_plan){ run, request, recipe,
				  .carried_size = analysis->matcher.carried_size };
	TC_TRY(tc_plan_compile(plan, matches));
	tc_rows_init(&analysis->rows, plan->group_columns.at, plan->group_count,
		     request->impl->row_bytes);
	TC_TRY(tc_allocations_init(analysis));
	TC_TRY(begin_consumers(analysis));
	TC_TRY(tc_plan_lay_out_starts(plan));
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
	free(analysis->consumers.at);
	tc_matcher_deinit(analysis);
	tc_allocations_deinit(&analysis->allocations);
	tc_rows_deinit(&analysis->rows);
	tc_plan_deinit(&analysis->plan);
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
	return analysis->plan.recipe->name;
}

bool tc_pair_starts_with_parent(const struct tc_analysis *analysis, const struct tc_pair *pair)
{
	return pair->parent &&
	       *((const uint64_t *)pair->parent - analysis->plan.layout.own) == pair->start_ns;
}

enum tc_kind tc_analysis_unit(const struct tc_analysis *analysis)
{
	return analysis->plan.unit;
}

size_t tc_analysis_stack_depth(const struct tc_analysis *analysis)
{
	return analysis->plan.request->stack_depth;
}

bool tc_analysis_measures_time(const struct tc_analysis *analysis)
{
	return !analysis->plan.recipe->value;
}

struct tc_key_shape tc_analysis_key_shape(const struct tc_analysis *analysis)
{
	return tc_plan_key_shape(&analysis->plan);
}

const struct tc_event_type *tc_analysis_event_type(const struct tc_analysis *analysis, size_t index)
{
	return index < analysis->plan.bindings.count ? analysis->plan.bindings.at[index]->event.type
						     : NULL;
}

void tc_analysis_note(struct tc_analysis *analysis, const char *format, ...)
{
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	tc_note(&analysis->run->result->notes, "%s", text);
}

struct tc_error *tc_analysis_want(struct tc_analysis *analysis, const char *expression,
				  struct tc_want *want)
{
	return tc_plan_want(&analysis->plan, expression, TC_USE_WANT, want);
}

struct tc_error *tc_analysis_need(struct tc_analysis *analysis, const char *expression,
				  struct tc_want *want)
{
	return tc_plan_want(&analysis->plan, expression, TC_USE_NEED, want);
}

struct tc_error *tc_analysis_want_at_open(struct tc_analysis *analysis, const char *expression,
					  struct tc_want *want)
{
	return tc_plan_want(&analysis->plan, expression, TC_USE_WANT_AT_OPEN, want);
}

size_t tc_analysis_group_columns(const struct tc_analysis *analysis,
				 const struct tc_column **columns)
{
	*columns = analysis->plan.group_columns.at;
	return analysis->plan.group_count;
}

bool tc_analysis_groups_by(const struct tc_analysis *analysis, const char *name)
{
	return tc_vec_any(column, &analysis->plan.group_columns, strcmp(column->name, name) == 0);
}

struct tc_row *tc_analysis_row(const struct tc_analysis *analysis, size_t index)
{
	return index < analysis->rows.by_index.count ? analysis->rows.by_index.at[index] : NULL;
}

struct tc_row *tc_analysis_next_row(const struct tc_analysis *analysis, const struct tc_row *row)
{
	return tc_rows_next((struct tc_rows *)&analysis->rows, row);
}

struct tc_row *tc_analysis_leave_row(struct tc_analysis *analysis, const struct tc_row *row,
				     struct tc_table *table)
{
	/* Observers report later, and read the rows too. */
	return analysis->consumers.count == 1 ? tc_rows_leave(&analysis->rows, row, table)
					      : tc_analysis_row(analysis, row ? row->index + 1 : 0);
}

bool tc_analysis_shows_detail(const struct tc_analysis *analysis)
{
	return !analysis->plan.request->hides_detail;
}

struct tc_table *tc_analysis_table(struct tc_analysis *analysis, const struct tc_table_spec *spec)
{
	if (!analysis->table_name)
		analysis->table_name = tc_arena_format(
			&analysis->plan.arena, "%s",
			spec->name && !spec->suffix ? spec->name : analysis->plan.recipe->name);
	const char *suffix = spec->suffix ? spec->suffix : analysis->plan.request->suffix;
	const char *stem = spec->suffix ? analysis->table_name : analysis->plan.recipe->name;
	TC_FREED char *name = tc_format("%s%s%s", spec->name ? spec->name : stem, suffix ? "-" : "",
					suffix ? suffix : "");
	struct tc_table *table = tc_result_add_table(
		analysis->run->result, name,
		spec->summary ? spec->summary : analysis->plan.recipe->summary, spec->view,
		analysis->plan.group_columns.at, spec->grouped ? analysis->plan.group_count : 0);

	if (spec->of_machine)
		return table;
	if (!analysis->first_table)
		analysis->first_table = table;
	table->method =
		tc_request_method(analysis->plan.request, analysis->plan.recipe, table->pool);
	table->rules = tc_recipe_rules_id(analysis->plan.recipe, table->pool);
	if (spec->method)
		table->method =
			tc_pool_format(table->pool, "%s%s%s", table->method ? table->method : "",
				       table->method ? ", " : "", spec->method);
	if (spec->accounted)
		tc_accounts_add_facts(analysis, table);
	return table;
}
