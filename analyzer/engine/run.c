/* One pass over a timeline: set up, route every event, report. */
#include "engine/run.h"

#include "engine/accounts.h"
#include "engine/adapters.h"
#include "engine/explain.h"
#include "engine/registry.h"
#include "engine/replay.h"
#include "engine/selection.h"
#include "machine/sched/sched.h"

#define HEADS_AHEAD 32
#define DETAILS_AHEAD 24
#define CHAINS_AHEAD 18
#define STACKS_AHEAD 12

void tc_run_add_route(struct tc_run *run, const struct tc_event_type *type, struct tc_host *adapter)
{
	tc_catalog_add(&run->catalog, type);
	tc_vec_push(&run->routes,
		    (struct tc_route){ .type = type,
				       .detail = TC_NEW(&run->world->arena, struct tc_detail_need),
				       .adapter = adapter });
}

static struct tc_error *run_init(struct tc_run *run, const struct tc_trace *trace,
				 const struct tc_symbol_options *symbols, struct tc_result *result)
{
	*run = (struct tc_run){ trace, tc_trace_recording(trace), result };
	TC_TRY(tc_machine_create(trace, symbols, result->pool, &result->notes, &run->machine));
	run->world = tc_alloc(1, sizeof *run->world);
	*run->world = (struct tc_expr_world){ .recording = run->recording,
					      .machine = run->machine,
					      .pool = result->pool };
	tc_losses_init(&run->losses, run->recording);
	run->catalog = (struct tc_catalog){ run->recording, result->pool };
	tc_map_init(&run->catalog.by_name, 1);
	for (uint32_t i = 0; i < run->recording->type_count; i++)
		tc_run_add_route(run, run->recording->types[i], NULL);
	tc_adapters_create(run);
	return NULL;
}

static void drop_analyses(struct tc_run *run)
{
	tc_vec_for(analysis, &run->analyses)
		tc_analysis_destroy(*analysis);
	run->analyses.count = 0;
}

static void run_deinit(struct tc_run *run)
{
	tc_explain_catch_up(run);
	drop_analyses(run);
	free(run->analyses.at);
	tc_sched_destroy(run->sched);
	tc_call_queue_deinit(&run->later);
	tc_replays_destroy(run->replays);
	tc_adapters_destroy(run);
	tc_vec_for(route, &run->routes)
		tc_route_deinit(route);
	free(run->routes.at);
	free(run->catalog.types.at);
	free(run->catalog.names.at);
	tc_map_deinit(&run->catalog.by_name);
	tc_losses_deinit(&run->losses);
	if (run->world)
		tc_arena_deinit(&run->world->arena);
	free(run->world);
	tc_machine_destroy(run->machine);
	tc_error_destroy(run->failure);
}

static void learn_task(const void *machine, const struct tc_event *event)
{
	tc_machine_task_of((struct tc_machine *)machine, event);
}

/* Gives every route its actions, and returns what the reader must deliver for them. */
static uint8_t *connect_routes(struct tc_run *run)
{
	uint8_t *delivery = tc_alloc(run->routes.count, sizeof *delivery);

	/* Only samples show which task in the namespace is which outside it. */
	for (uint32_t i = 0; run->recording->pid_namespace && i < run->recording->type_count; i++)
		tc_vec_push(&run->routes.at[i].actions,
			    (struct tc_action){ learn_task, run->machine });
	tc_explain_connect(run);
	tc_vec_for(analysis, &run->analyses)
		tc_matcher_connect(*analysis);
	tc_adapters_connect(run);
	tc_vec_for(route, &run->routes) {
		route->detail->settled = true;
		/* There, the first action can change what a filter sees of a task. */
		if (!run->recording->pid_namespace)
			tc_route_merge_filters(route, &run->world->arena);
		tc_route_settle(route);
		run->looks_ahead |= route->detail->wanted;
		if (route->actions.count)
			delivery[route->type->index] =
				route->detail->wanted ? TC_DELIVER_DETAIL : TC_DELIVER_EVENT;
	}
	return delivery;
}

/* The other core wrote the events, and fetching a line from it takes many events' time. */
TC_INLINE void fetch_head(const struct tc_event *event)
{
	__builtin_prefetch(event);
	__builtin_prefetch((const char *)event + TC_LINE_BYTES);
}

/* Once the head is here: the event's detail, and its slot in a map, which may be large. */
TC_INLINE void fetch_rest(const struct tc_route *routes, const struct tc_event *event)
{
	const size_t up_to_chain = sizeof *event + event->payload_bytes + sizeof(struct tc_detail);
	const size_t last = TC_MIN(event->size_bytes, up_to_chain) - 1;

	for (size_t line = 2; line < 5; line++)
		__builtin_prefetch((const char *)event + TC_MIN(line * TC_LINE_BYTES, last));
	if (event->type_index < TC_RECORD_FIRST && routes[event->type_index].map) {
		const struct tc_route *route = &routes[event->type_index];
		const uint64_t key = tc_load(route->map_key, event);

		__builtin_prefetch(tc_map_home_slot(route->map, &key, 1));
	}
}

TC_INLINE bool has_detail(const struct tc_run *run, const struct tc_event *event)
{
	return event->type_index < TC_RECORD_FIRST &&
	       run->routes.at[event->type_index].detail->wanted;
}

/* With very many stacks, each chain, its stack and its row must be fetched from memory as well. */
static void fetch_stack(struct tc_run *run, const struct tc_event *const *at)
{
	const struct tc_event *event = at[STACKS_AHEAD];

	tc_prefetch_bytes(at[DETAILS_AHEAD], at[DETAILS_AHEAD]->size_bytes);
	if (has_detail(run, at[CHAINS_AHEAD])) {
		const struct tc_detail *detail = tc_event_detail(at[CHAINS_AHEAD]);

		if (detail->chain)
			tc_prefetch_bytes(detail->chain,
					  detail->chain_depth * sizeof *detail->chain);
	}
	const struct tc_stack *stack =
		tc_machine_foresee(run->machine, has_detail(run, event) ? event : NULL);

	tc_vec_for(analysis, &run->analyses)
		tc_rows_foresee(&(*analysis)->rows, stack);
}

static void apply_record(const void *context, const struct tc_event *record)
{
	struct tc_run *run = (struct tc_run *)context;

	tc_adapters_tell(run, record, tc_machine_apply(run->machine, record));
}

TC_INLINE const struct tc_route *route_of(const struct tc_route *routes,
					  const struct tc_route *for_records,
					  const struct tc_event *event)
{
	return tc_likely(event->type_index < TC_RECORD_FIRST) ? &routes[event->type_index]
							      : for_records;
}

static __attribute__((noinline)) void route_batch(struct tc_run *run, struct tc_batch batch)
{
	const struct tc_route *routes = run->routes.at;
	const struct tc_route for_records = { apply_record, run };
	const size_t heads = TC_MIN(batch.count, HEADS_AHEAD);
	const struct tc_event *const *at = batch.events, *const *const end = at + batch.count;
	const bool has_many_stacks = tc_machine_has_many_stacks(run->machine);
	const bool looks_ahead = run->looks_ahead || has_many_stacks;

	for (size_t i = 0; i < heads; i++)
		fetch_head(at[i]);
	/*
	 * What comes next cannot be predicted, since the CPUs' events interleave. So the route is
	 * looked up an event early, and a wrong guess at it is found out at once.
	 */
	for (const struct tc_route *next = route_of(routes, &for_records, *at); at < end - heads;
	     at++) {
		const struct tc_route *route = next;

		next = route_of(routes, &for_records, at[1]);
		__builtin_prefetch(at + 4 * HEADS_AHEAD);
		fetch_head(at[HEADS_AHEAD]);
		if (looks_ahead) {
			fetch_rest(routes, at[HEADS_AHEAD / 2]);
			if (tc_unlikely(has_many_stacks))
				fetch_stack(run, at);
		}
		tc_route_take(route, *at);
	}
	for (; at < end; at++)
		tc_route_take(route_of(routes, &for_records, *at), *at);
}

/* Tasks seldom change their cgroups, so the batch is cut there, and no event pays for a check. */
static void route_between_moves(struct tc_run *run, struct tc_batch batch)
{
	while (batch.count) {
		const uint64_t until_ns =
			tc_machine_move_tasks(run->machine, batch.events[0]->time_ns);
		size_t count = batch.events[batch.count - 1]->time_ns <= until_ns ? batch.count : 1;

		while (count < batch.count && batch.events[count]->time_ns <= until_ns)
			count++;
		route_batch(run, (struct tc_batch){ batch.events, count });
		batch = (struct tc_batch){ batch.events + count, batch.count - count };
	}
}

static struct tc_error *route_events(struct tc_run *run)
{
	TC_FREED uint8_t *delivery = connect_routes(run);
	const struct tc_read_plan plan = { delivery, .prepare = tc_machine_prepare, run->machine };
	TC_AUTO(tc_reader) struct tc_reader *reader = tc_reader_create(run->trace, &plan);
	struct tc_batch batch = { 0 };

	do {
		TC_TRY(tc_reader_next(reader, &batch));
		route_between_moves(run, batch);
	} while (batch.count && !run->failure && !run->stopped);
	return TC_TAKE(run->failure);
}

/* A recipe that merely could have applied gets no table, unless no other had a start either. */
static bool is_idle(const struct tc_run *run, const struct tc_analysis *analysis)
{
	if (!analysis->unasked || analysis->plan.request->keeps_idle ||
	    analysis->matcher.legs->starts || analysis->matcher.accounts.orphan_ends)
		return false;
	return tc_vec_any(other, &run->analyses,
			  (*other)->plan.request == analysis->plan.request &&
				  (*other)->matcher.legs->starts);
}

/* Between the last event and the tables. */
static struct tc_error *settle(struct tc_run *run, const struct tc_symbol_options *symbols)
{
	struct tc_analysis *last = NULL;

	tc_machine_note_unfollowed(run->machine);
	tc_adapters_settle(run);
	tc_explain_finish(run);
	tc_vec_for(analysis, &run->analyses) {
		if (!is_idle(run, *analysis)) {
			if (last && last->plan.request == (*analysis)->plan.request)
				last->reports_last = false;
			last = *analysis;
			last->reports_last = true;
		}
		tc_matcher_finish(*analysis);
		tc_explain_catch_up(run);
		tc_allocations_settle(*analysis);
		if (!(*analysis)->unasked || !(*analysis)->plan.recipe->policy.quorum)
			tc_accounts_add_notes(*analysis);
		tc_vec_for(consumer, &(*analysis)->consumers)
			if (consumer->impl->settle)
				consumer->impl->settle(consumer->state, *analysis);
	}
	TC_TRY(TC_TAKE(run->failure));
	return tc_replays_fill(run, symbols);
}

static struct tc_error *report(struct tc_run *run)
{
	tc_vec_for(analysis, &run->analyses) {
		tc_vec_for(consumer, &(*analysis)->consumers)
			if (consumer->impl->report && !is_idle(run, *analysis))
				TC_TRY(consumer->impl->report(consumer->state, *analysis));
		tc_allocations_report(*analysis);
	}
	const size_t notes_before = run->result->notes.texts.count;

	tc_machine_settle(run->machine);
	if (run->result->notes.texts.count == notes_before)
		tc_replays_settle(run->replays);
	return TC_TAKE(run->failure);
}

static struct tc_error *match_events(struct tc_run *run)
{
	tc_vec_for(analysis, &run->analyses)
		TC_TRY(tc_matcher_init(*analysis));
	return route_events(run);
}

/* A pass over the allocations, for what the run must know at each and only their end shows. */
static struct tc_error *scout(struct tc_run *run, const struct tc_symbol_options *symbols)
{
	struct tc_symbol_options unsuppressed = *symbols;
	struct tc_request request;
	struct tc_impl impl;

	if (!tc_allocations_plan_scouting(run, &request, &impl))
		return NULL;
	TC_AUTO(tc_result) struct tc_result *unused = tc_result_create("", run->result->pool);
	TC_DEFER(run_deinit) struct tc_run scouting = { 0 };

	unsuppressed.suppressions = NULL;
	TC_TRY(run_init(&scouting, run->trace, &unsuppressed, unused));
	tc_machine_owners(scouting.machine)->wanted = true;
	TC_TRY(tc_choose_analyses(&scouting, &request));
	TC_TRY(match_events(&scouting));
	tc_vec_for(analysis, &scouting.analyses) {
		tc_matcher_finish(*analysis);
		tc_allocations_settle(*analysis);
	}
	tc_allocations_adopt(run, &scouting);
	return TC_TAKE(scouting.failure);
}

/* Sets `misnamed`, and reports nothing, if the verdict on some file came too late. */
static struct tc_error *attempt(const struct tc_trace *trace,
				const struct tc_symbol_options *symbols,
				const struct tc_request *requests, size_t request_count,
				struct tc_result *result, bool *misnamed)
{
	TC_DEFER(run_deinit) struct tc_run run = { 0 };

	TC_TRY(run_init(&run, trace, symbols, result));
	for (size_t i = 0; i < request_count; i++) {
		TC_TRY(tc_selection_check(&requests[i].selection, trace, &result->notes));
		TC_TRY(tc_choose_analyses(&run, &requests[i]));
	}
	TC_TRY(scout(&run, symbols));
	TC_TRY(match_events(&run));
	*misnamed = tc_machine_judge_files(run.machine) && !symbols->trial;
	if (*misnamed)
		return NULL;
	TC_TRY(settle(&run, symbols));
	/* The stacks of a replay can refute a file too. */
	*misnamed = tc_machine_judge_files(run.machine) && !symbols->trial;
	return *misnamed ? NULL : report(&run);
}

struct tc_error *tc_engine_run(const struct tc_trace *trace,
			       const struct tc_symbol_options *symbols,
			       const struct tc_request *requests, size_t request_count,
			       struct tc_result *result)
{
	static const struct tc_read_plan whole_trace;
	TC_FREED struct tc_file_verdicts verdicts = { 0 };
	struct tc_symbol_options options = *symbols;

	options.verdicts = &verdicts;
	for (size_t i = 0; i < request_count; i++)
		options.trial = requests[i].writes_early ? &whole_trace : options.trial;
	/* Each repeat knows one more verdict from its start. */
	for (bool misnamed = true; misnamed;) {
		TC_DEFER(tc_notes_deinit) struct tc_notes before = { 0 };

		tc_notes_merge(&before, &result->notes);
		TC_TRY(attempt(trace, &options, requests, request_count, result, &misnamed));
		if (misnamed) {
			tc_notes_deinit(&result->notes);
			tc_notes_merge(&result->notes, &before);
		}
	}
	return NULL;
}

struct tc_error *tc_engine_preview(const struct tc_trace *trace, const struct tc_request *request,
				   struct tc_pool *pool)
{
	TC_AUTO(tc_result) struct tc_result *unused = tc_result_create("", pool);
	TC_DEFER(run_deinit) struct tc_run run = { 0 };

	TC_TRY(run_init(&run, trace, &(struct tc_symbol_options){ 0 }, unused));
	return tc_choose_analyses(&run, request);
}

struct tc_error *tc_engine_survey(const struct tc_trace *trace, struct tc_pool *pool,
				  void (*found)(void *context, const struct tc_offer *offer),
				  void *context)
{
	TC_AUTO(tc_result) struct tc_result *unused = tc_result_create("", pool);
	struct tc_request request = { .optional = true };
	TC_DEFER(run_deinit) struct tc_run run = { 0 };

	TC_TRY(run_init(&run, trace, &(struct tc_symbol_options){ 0 }, unused));
	for (size_t i = 0; (request.impl = tc_impl_at(i)); i++) {
		/* An impl that refuses the recording is simply not on offer. */
		tc_error_destroy(tc_choose_analyses(&run, &request));
		tc_vec_for(each, &run.analyses) {
			const struct tc_recipe *recipe = (*each)->plan.recipe;
			const bool chosen =
				request.impl->recipe || request.impl->takes == TC_TAKES_SAMPLES;
			TC_FREED char *arguments =
				chosen ? tc_alloc(1, 1) : tc_recipe_arguments(recipe);

			found(context, &(struct tc_offer){ request.impl, recipe->name,
							   recipe->summary, arguments });
		}
		drop_analyses(&run);
	}
	return NULL;
}
