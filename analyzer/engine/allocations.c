#include "engine/allocations.h"

#include "engine/live_pair.h"
#include "engine/suppressed.h"
#include "table/table.h"

#define UNREAD_KEY_WORDS 4

struct unread_calls {
	union tc_value pid, site, stack, call;
	int64_t count, bytes;
};

static int group_named(const struct tc_plan *plan, const char *name, enum tc_kind kind)
{
	for (uint32_t i = 0; i < plan->group_count; i++)
		if (plan->group_columns.at[i].kind == kind &&
		    strcmp(plan->group_columns.at[i].name, name) == 0)
			return (int)i;
	return -1;
}

static struct tc_owners *owners_of(const struct tc_analysis *analysis)
{
	return tc_machine_owners(analysis->run->machine);
}

struct tc_error *tc_allocations_init(struct tc_analysis *analysis)
{
	struct tc_allocations *self = &analysis->allocations;
	struct tc_plan *plan = &analysis->plan;
	struct tc_owners *owners = owners_of(analysis);

	if (plan->request->impl->takes != TC_TAKES_RESOURCES || !plan->rows_at_start)
		return NULL;
	self->site_column = group_named(plan, "site", TC_KIND_TEXT);
	self->stack_column = group_named(plan, "stack", TC_KIND_STACK);
	self->supplies_owner = !tc_terms_find(plan->recipe->lets, "owner") &&
			       !tc_vec_any(binding, &plan->bindings,
					   tc_type_field((*binding)->event.type, "owner"));
	self->names_owners = !plan->request->by && plan->recipe->resource && self->supplies_owner &&
			     self->site_column >= 0 && self->stack_column >= 0 &&
			     !tc_analysis_groups_by(analysis, "owner");
	TC_TRY(tc_plan_want(plan, "start._size", TC_USE_WANT_AT_OPEN, &self->size));
	/* The kernel's wrappers are known by their names. */
	self->weighs_stacks = self->names_owners && self->size.found && !plan->recipe->all_tasks;
	if (owners->options->suppressions)
		self->suppressed = tc_suppressed_create(owners);
	if (!plan->recipe->all_tasks || self->suppressed) {
		TC_TRY(tc_plan_want(plan, "start._pid", TC_USE_WANT_AT_OPEN, &self->pid));
		TC_TRY(tc_plan_want(plan, "start.site", TC_USE_WANT_AT_OPEN, &self->site));
		TC_TRY(tc_plan_want(plan, "start.stack", TC_USE_WANT_AT_OPEN, &self->stack));
		self->stack.found &= self->stack.kind == TC_KIND_STACK;
		owners->wanted = true;
	}
	tc_map_init(&self->unread, UNREAD_KEY_WORDS);
	self->watched = self->weighs_stacks || self->suppressed || plan->reads_lifetime;
	return NULL;
}

void tc_allocations_deinit(struct tc_allocations *allocations)
{
	tc_stack_sizes_deinit(&allocations->sizes);
	free(allocations->lifetimes_ns.at);
	tc_map_deinit(&allocations->unread);
	tc_arena_deinit(&allocations->arena);
	tc_suppressed_destroy(allocations->suppressed);
}

struct tc_row *tc_allocations_open(struct tc_analysis *analysis, const struct tc_live_pair *start)
{
	struct tc_allocations *self = &analysis->allocations;

	if (self->opened < self->lifetimes_ns.count)
		analysis->plan.lifetime_ns = self->lifetimes_ns.at[self->opened++];
	if (!self->stack.found || !(self->weighs_stacks || self->suppressed))
		return tc_pair_row(analysis, start);
	/* A suppressed start must make no row; otherwise the row saves unwinding twice. */
	struct tc_row *row = self->suppressed ? NULL : tc_pair_row(analysis, start);
	const struct tc_stack *stack = row && self->stack_column >= 0
					       ? row->group[self->stack_column].stack
					       : tc_pair_get(&start->pair, self->stack).stack;
	const int64_t bytes = self->size.found ? tc_pair_get(&start->pair, self->size).i : 0;

	if (self->weighs_stacks)
		tc_stack_sizes_add(&self->sizes, stack, bytes);
	if (!self->suppressed || !tc_pair_is_selected(analysis, start) ||
	    tc_suppressed_open(self->suppressed, start->pair.own, stack, TC_MAX(bytes, 0)))
		return row;
	return tc_pair_row(analysis, start);
}

void tc_allocations_count_unread(const struct tc_binding *binding, const struct tc_event *event,
				 const char *call)
{
	struct tc_analysis *analysis = tc_analysis_of(binding);
	struct tc_allocations *self = &analysis->allocations;
	struct tc_live_pair start;

	if (binding->effect != TC_EFFECT_OPEN || !self->stack.found ||
	    self->site.kind != TC_KIND_TEXT || analysis->plan.reads_lifetime)
		return;
	tc_describe_opening(binding, event, &start);
	const union tc_value key[UNREAD_KEY_WORDS] = { tc_pair_get(&start.pair, self->pid),
						       tc_pair_get(&start.pair, self->site),
						       tc_pair_get(&start.pair, self->stack),
						       { .text = call } };
	const int64_t bytes = TC_MAX(tc_pair_get(&start.pair, self->size).i, 0);

	if (self->weighs_stacks)
		tc_stack_sizes_add(&self->sizes, key[2].stack, bytes);
	if (!tc_pair_is_selected(analysis, &start) ||
	    (self->suppressed && tc_suppressed_open(self->suppressed, NULL, key[2].stack, bytes)))
		return;
	struct unread_calls *calls =
		tc_map_ensure(&self->unread, &key->u, &self->arena, sizeof *calls);

	*calls = (struct unread_calls){
		key[0], key[1], key[2], key[3], calls->count + 1, tc_capped_sum(calls->bytes, bytes)
	};
}

static void report_unread(struct tc_analysis *analysis)
{
	static const struct tc_column columns[] = {
		{ "pid", TC_KIND_INT, TC_ROLE_KEY },
		{ "site", TC_KIND_TEXT, TC_ROLE_KEY },
		{ "stack", TC_KIND_STACK, TC_ROLE_KEY },
		{ "owner", TC_KIND_TEXT, TC_ROLE_MAX },
		{ "call", TC_KIND_TEXT, TC_ROLE_KEY },
		{ "calls", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "bytes", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	};
	struct tc_table *table = tc_analysis_table(
		analysis,
		&(struct tc_table_spec){ .suffix = "unread",
					 .summary = "calls whose result is not in the recording, "
						    "so they may leak unseen" });

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "bytes,calls");
	tc_map_for(slot, &analysis->allocations.unread) {
		const struct unread_calls *calls = slot->value;
		const char *owner =
			tc_owners_name(owners_of(analysis), calls->stack.stack, calls->site.text);

		tc_table_add_row(table, NULL,
				 (union tc_value[]){ calls->pid,
						     calls->site,
						     calls->stack,
						     { .text = owner },
						     calls->call,
						     { .i = calls->count },
						     { .i = calls->bytes } });
	}
}

void tc_allocations_settle(struct tc_analysis *analysis)
{
	tc_find_wrappers(&analysis->allocations.sizes, owners_of(analysis));
}

static const char *owner_of_row(void *context, const union tc_value *row)
{
	struct tc_analysis *analysis = context;
	const struct tc_allocations *self = &analysis->allocations;

	return tc_owners_name(owners_of(analysis), row[self->stack_column].stack,
			      row[self->site_column].text);
}

void tc_allocations_report(struct tc_analysis *analysis)
{
	const struct tc_allocations *self = &analysis->allocations;
	struct tc_table *table = analysis->first_table;

	/* A second view of a recipe would only repeat these two. */
	if (table && self->unread.count && !analysis->plan.request->suffix)
		report_unread(analysis);
	if (table && self->suppressed && !analysis->plan.request->suffix)
		tc_suppressed_report(self->suppressed, analysis, table);
	if (!table || !self->names_owners || table->group_count != analysis->plan.group_count ||
	    table->columns.count == table->group_count ||
	    tc_table_find(table, "owner") != TC_NO_COLUMN)
		return;
	tc_table_insert_owners(table, owner_of_row, analysis);
}

void tc_allocations_name_leak(struct tc_analysis *analysis, struct tc_finding *leak)
{
	const struct tc_allocations *self = &analysis->allocations;

	if (!self->names_owners || leak->table || leak->key_count != analysis->plan.group_count)
		return;
	const struct tc_stack *stack = leak->key[self->stack_column].stack;
	const char *site = leak->key[self->site_column].text;

	leak->name = tc_owners_name(owners_of(analysis), stack, site);
	leak->stack = tc_owners_path(owners_of(analysis), stack, site);
	if (!stack->kernel_frames && !analysis->plan.recipe->all_tasks &&
	    (stack->truncated || stack->depth <= 1) &&
	    tc_owners_is_stand_in(owners_of(analysis), leak->name))
		tc_analysis_note(
			analysis,
			"%s: some stacks that leak end in a wrapper or a library, before "
			"their owner; record with --call-graph dwarf, or with a larger copy "
			"as in dwarf,16384, and have the binaries at hand",
			tc_analysis_name(analysis));
}

/* The earlier pass is an impl of its own, whose starts hold their index among the lifetimes. */
struct scout {
	struct tc_allocations *allocations;
};

static struct tc_error *begin_scouting(void *state, struct tc_analysis *analysis)
{
	((struct scout *)state)->allocations = &analysis->allocations;
	return NULL;
}

static void open_lifetime(void *state, const struct tc_pair *start)
{
	struct tc_allocations *allocations = ((struct scout *)state)->allocations;

	*(size_t *)start->own = allocations->lifetimes_ns.count;
	tc_vec_push(&allocations->lifetimes_ns, 0);
	allocations->opened++;
}

static void close_lifetime(void *state, const struct tc_pair *pair)
{
	((struct scout *)state)->allocations->lifetimes_ns.at[*(size_t *)pair->own] =
		pair->end_ns - pair->start_ns;
}

static void give_up_lifetime(void *state, const struct tc_pair *start, enum tc_fate why)
{
	close_lifetime(state, start);
}

bool tc_allocations_plan_scouting(const struct tc_run *run, struct tc_request *request,
				  struct tc_impl *impl)
{
	const struct tc_plan *needy = NULL;
	bool lifetimes = false;

	tc_vec_for(analysis, &run->analyses) {
		const struct tc_plan *plan = &(*analysis)->plan;

		lifetimes |= plan->reads_lifetime;
		if (plan->reads_lifetime ||
		    (run->world->reads_owners && (*analysis)->allocations.supplies_owner &&
		     !plan->recipe->all_tasks))
			needy = plan;
	}
	if (!needy)
		return false;
	*impl = (struct tc_impl){ TC_IMPL_HEADER,
				  .name = needy->request->impl->name,
				  .takes = TC_TAKES_RESOURCES,
				  .flags = TC_IMPL_ROWS_AT_START,
				  .recipe = needy->request->impl->recipe,
				  .by = "site,stack",
				  .state_bytes = sizeof(struct scout),
				  .start_bytes = sizeof(size_t),
				  .begin = begin_scouting,
				  .open = lifetimes ? open_lifetime : NULL,
				  .two = lifetimes ? close_lifetime : NULL,
				  .remaining = lifetimes ? give_up_lifetime : NULL };
	*request = (struct tc_request){ impl,
					.recipes = needy->request->recipes,
					.rules = needy->request->rules,
					.key = needy->request->key,
					.dup = needy->request->dup,
					.cycle = needy->request->cycle,
					.keep_lossy = needy->request->keep_lossy };
	return true;
}

void tc_allocations_adopt(struct tc_run *run, struct tc_run *scouting)
{
	tc_owners_swap(tc_machine_owners(run->machine), tc_machine_owners(scouting->machine));
	tc_vec_for(analysis, &run->analyses) {
		tc_vec_for(scout, &scouting->analyses)
			if ((*analysis)->plan.reads_lifetime &&
			    strcmp(tc_analysis_name(*scout), tc_analysis_name(*analysis)) == 0)
				tc_vec_append(&(*analysis)->allocations.lifetimes_ns,
					      &(*scout)->allocations.lifetimes_ns);
	}
}
