#include "engine/explain.h"

#include "engine/analysis.h"
#include "expr/describe.h"
#include "machine/sched/sched.h"

#include <assert.h>

/* One type of event on its way to the model. */
struct feed {
	const struct tc_sched_input *input;
	const struct tc_op *name; /* or NULL */
	struct tc_journal *journal;
	struct tc_run *run;
};

bool tc_analysis_sees_switches(const struct tc_analysis *analysis)
{
	return tc_sched_can_follow(analysis->run->recording);
}

struct tc_error *tc_analysis_follow_threads(struct tc_analysis *analysis)
{
	struct tc_run *run = analysis->run;
	const struct tc_key_shape key = tc_analysis_key_shape(analysis);
	uint64_t first_ns, last_ns;

	if (analysis->follows_threads)
		return NULL;
	if (!run->sched && !tc_analysis_sees_switches(analysis))
		return tc_fail(
			"the recording does not show every context switch, so threads cannot be "
			"followed.\nRecord with `tracecat record why`, or add to perf record: "
			"-a -e sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new");
	tc_analysis_span(analysis, &first_ns, &last_ns);
	if (!run->sched)
		run->sched = tc_sched_create(run->machine, run->recording, run->world->pool,
					     first_ns, last_ns);
	analysis->follows_threads = true;
	if (analysis->plan.request->findings)
		tc_sched_flag_stalls(run->sched);
	TC_FREED char *thread = tc_format("start._key%u", key.thread_part + 1);

	return key.has_thread ? tc_analysis_want(analysis, thread, &analysis->key_thread) : NULL;
}

void tc_analysis_watch_schedule(struct tc_analysis *analysis, struct tc_schedule_watcher watcher)
{
	analysis->watcher = watcher;
}

static void tell_watcher(struct tc_run *run)
{
	tc_vec_for(analysis, &run->analyses) {
		if ((*analysis)->watcher.take) {
			tc_sched_tell(run->sched, &(*analysis)->watcher);
			return;
		}
	}
}

void tc_explain_catch_up(struct tc_run *run)
{
	if (run->sched)
		tc_journal_finish(tc_sched_journal(run->sched));
	if (run->later.ring)
		tc_call_queue_finish(&run->later);
}

void tc_explain_finish(struct tc_run *run)
{
	if (!run->sched)
		return;
	tc_sched_finish(run->sched);
	tell_watcher(run);
}

/* The history is kept from the oldest open start on, and in full detail at each of them. */
static TC_COLD void compact(const struct feed *feed, uint64_t now_ns)
{
	uint64_t oldest_ns = now_ns;

	tc_vec_for(analysis, &feed->run->analyses) {
		struct tc_matcher *matcher = &(*analysis)->matcher;

		if (!(*analysis)->follows_threads)
			continue;
		for (struct tc_start *spare = matcher->spare_starts; spare; spare = spare->next)
			spare->saved[0] = UINT64_MAX;
		tc_vec_for(start, &matcher->all_starts) {
			oldest_ns = TC_MIN(oldest_ns, (*start)->saved[0]);
			if ((*start)->saved[0] != UINT64_MAX)
				tc_journal_mark(feed->journal, NULL, (*start)->saved[0]);
		}
	}
	tell_watcher(feed->run);
	tc_sched_compact(feed->run->sched, oldest_ns, now_ns);
}

static void feed_model(const void *context, const struct tc_event *event)
{
	const struct feed *feed = context;

	if (tc_unlikely(tc_journal_is_crowded(feed->journal)))
		compact(feed, event->time_ns);
	tc_sched_take(feed->input, event,
		      feed->name ? tc_eval(feed->name, event, NULL).text : feed->input->name);
}

/* The value as the kernel names it, or else as it is. */
static const struct tc_op *compile_name(const struct tc_scope *scope, const struct tc_field *field)
{
	const struct tc_op *op = field->layout == TC_FIELD_CHARS
					 ? tc_compile_field(scope->world, scope->type, field)
					 : tc_describe_label(scope, field);

	return op && op->kind == TC_KIND_TEXT ? op : NULL;
}

static void connect_type(struct tc_run *run, struct tc_route *route)
{
	const struct tc_scope scope = { run->world, route->type, route->detail };
	struct feed *feed = TC_NEW(&run->world->arena, struct feed);

	*feed = (struct feed){ tc_sched_input(run->sched, route->type->index), NULL,
			       tc_sched_journal(run->sched), run };
	if (feed->input->format.named)
		feed->name = compile_name(&scope, feed->input->format.named);
	route->detail->wanted |= feed->input->has_stack;
	tc_vec_push(&route->actions, (struct tc_action){ feed_model, feed });
}

void tc_explain_connect(struct tc_run *run)
{
	const uint32_t type_count = run->recording->type_count;
	TC_FREED bool *paired = tc_alloc(type_count, sizeof *paired);
	bool wanted = false;

	/* The events of a pair show at least that their thread was running. */
	tc_vec_for(analysis, &run->analyses) {
		wanted |= (*analysis)->follows_threads;
		tc_vec_for(binding, &(*analysis)->plan.bindings)
			if ((*analysis)->follows_threads &&
			    (*binding)->event.type->index < type_count)
				paired[(*binding)->event.type->index] = true;
	}
	if (!wanted) {
		tc_sched_destroy(TC_TAKE(run->sched));
		return;
	}
	tc_machine_track_cgroups(run->machine);
	for (uint32_t i = 0; i < type_count; i++)
		if (tc_sched_input(run->sched, (uint16_t)i)->format.kind ||
		    (paired[i] && run->recording->types[i]->source == TC_SOURCE_TRACEPOINT))
			connect_type(run, &run->routes.at[i]);
}

static const struct tc_task *thread_of(const struct tc_analysis *analysis,
				       const struct tc_pair *pair)
{
	const struct tc_run *run = analysis->run;

	if (analysis->key_thread.found) {
		const int32_t tid = (int32_t)tc_pair_get(pair, analysis->key_thread).i;
		const struct tc_task *task =
			tid > 0 ? tc_machine_task(run->machine, tid, -1) : NULL;
		/* A start that an exit ended is told of last, when its tid may be another's. */
		const bool is_reused = task && !pair->event && task->life.end_ns != pair->end_ns &&
				       pair->end_ns < run->recording->last_ns;

		return is_reused ? NULL : task;
	}
	if (!pair->end_type || pair->end_type->index >= run->recording->type_count ||
	    pair->event->tid <= 0 ||
	    tc_context_of(&tc_sched_input(run->sched, pair->end_type->index)->format, pair->event))
		return NULL;
	return tc_machine_task_of(run->machine, pair->event);
}

const struct tc_task *tc_pair_explain_later(struct tc_analysis *analysis,
					    const struct tc_pair *pair, struct tc_path_times *times)
{
	const struct tc_task *task = thread_of(analysis, pair);

	tc_sched_explain(analysis->run->sched, task, pair->start_ns, pair->end_ns, times);
	return task;
}

const struct tc_task *tc_pair_explain(struct tc_analysis *analysis, const struct tc_pair *pair,
				      struct tc_path_times *times)
{
	const struct tc_task *task = tc_pair_explain_later(analysis, pair, times);

	tc_explain_catch_up(analysis->run);
	return task;
}

struct later_call {
	void (*run)(const void *arguments);
	uint64_t arguments[];
};

_Static_assert(sizeof(struct later_call) + TC_MAX_LATER_BYTES <= TC_CALL_QUEUE_MAX_ARGUMENT_BYTES,
	       "they fit");

static void run_later_call(void *history, const void *arguments)
{
	const struct later_call *call = arguments;

	call->run(call->arguments);
}

/* With a model, calls must keep their order with its walks. */
static struct tc_call_queue *later_queue(struct tc_run *run)
{
	if (run->sched)
		return &tc_sched_journal(run->sched)->queue;
	if (!run->later.ring)
		tc_call_queue_init(&run->later, NULL, NULL);
	return &run->later;
}

void tc_analysis_call_later(struct tc_analysis *analysis, void (*run)(const void *arguments),
			    const void *arguments, size_t size_bytes)
{
	assert(size_bytes <= TC_MAX_LATER_BYTES);
	struct later_call *call = tc_call_queue_add(later_queue(analysis->run), run_later_call,
						    sizeof *call + size_bytes);

	call->run = run;
	memcpy(call->arguments, arguments, size_bytes);
}

void tc_path_times_add(struct tc_analysis *analysis, struct tc_path_times *into,
		       const struct tc_path_times *from)
{
	tc_explain_catch_up(analysis->run);
	tc_path_times_append(into, from);
}

void tc_path_times_settle(struct tc_analysis *analysis, struct tc_path_times *times)
{
	tc_sched_settle(analysis->run->sched, times);
}

void tc_pair_keep_later(struct tc_analysis *analysis, const struct tc_pair *pair)
{
	tc_sched_keep_case(analysis->run->sched, thread_of(analysis, pair), pair->start_ns,
			   pair->end_ns);
}

void tc_kept_spans(struct tc_analysis *analysis, size_t most, struct tc_spans *spans)
{
	tc_sched_kept_spans(analysis->run->sched, most, spans);
}

void tc_pair_spans(struct tc_analysis *analysis, const struct tc_pair *pair, size_t most,
		   struct tc_spans *spans)
{
	tc_pair_keep_later(analysis, pair);
	tc_kept_spans(analysis, most, spans);
}

void tc_spans_settle(struct tc_analysis *analysis, struct tc_spans *spans)
{
	tc_sched_settle_spans(analysis->run->sched, spans);
}

const struct tc_thread_totals *tc_analysis_next_thread(struct tc_analysis *analysis, size_t *cursor)
{
	const struct tc_thread_totals *thread = NULL;

	while (analysis->reports_last &&
	       (thread = tc_sched_thread_totals(analysis->run->sched, (*cursor)++)))
		if (tc_selection_takes_thread(&analysis->plan.selection, thread->task->process->id,
					      thread->task->life.id, thread->comm, thread->cgroup))
			break;
	return thread;
}

const struct tc_cpu_totals *tc_analysis_next_cpu(struct tc_analysis *analysis, size_t *cursor)
{
	struct tc_selection *selection = &analysis->plan.selection;
	const struct tc_cpu_totals *cpu = NULL;

	while (analysis->reports_last &&
	       (cpu = tc_sched_cpu_totals(analysis->run->sched, (*cursor)++)))
		if (cpu->cpu >= 0 && cpu->busy_ns + cpu->idle_ns &&
		    tc_selection_takes(selection, TC_SELECT_CPU, (union tc_value){ .i = cpu->cpu }))
			break;
	return cpu;
}
