/* How much of what an analysis pairs the recording and the selection cover. */
#include "engine/adapters.h"
#include "engine/analysis.h"

static bool key_has(const struct tc_analysis *analysis, enum tc_identity identity)
{
	for (uint32_t i = 0; i < analysis->plan.keys->parts; i++)
		if (analysis->plan.keys->identities[i] == identity)
			return true;
	return false;
}

bool tc_analysis_is_resource(const struct tc_analysis *analysis)
{
	return analysis->plan.recipe->resource;
}

const struct tc_life *tc_analysis_owner(const struct tc_analysis *analysis,
					const struct tc_event *event)
{
	if (key_has(analysis, TC_IDENTITY_IMAGE))
		return tc_machine_task_of(analysis->run->machine, event)->image;
	if (key_has(analysis, TC_IDENTITY_PROCESS))
		return tc_machine_task_of(analysis->run->machine, event)->process;
	return NULL;
}

static bool is_filtered(const struct tc_run *run, const struct tc_event_type *type)
{
	const struct tc_host *adapter = run->routes.at[type->index].adapter;

	for (size_t i = 0; tc_adapter_input(adapter, i); i++)
		if (tc_adapter_input(adapter, i)->filtered)
			return true;
	return type->filtered;
}

/* The event that usually releases some kind of start, if the recording lacks it; else NULL. */
static const char *missing_release(const struct tc_analysis *analysis)
{
	tc_vec_for(binding, &analysis->plan.bindings) {
		const struct tc_match *start = &(*binding)->event;
		const struct tc_node *release = tc_terms_find(start->rule->sets, "released_by");

		if (release && release->type == TC_NODE_STRING && start->type->samples &&
		    !tc_vec_any(other, &analysis->plan.bindings,
				strcmp((*other)->event.type->name, release->text) == 0))
			return release->text;
	}
	return NULL;
}

const char *tc_analysis_missing_ends(const struct tc_analysis *analysis)
{
	const struct tc_recording *recording = analysis->run->recording;
	const bool by_thread = key_has(analysis, TC_IDENTITY_TASK);
	const bool by_process =
		key_has(analysis, TC_IDENTITY_PROCESS) || key_has(analysis, TC_IDENTITY_IMAGE);

	/* The task that is woken need not be one that was followed. */
	const bool takes_wakeups = tc_vec_any(binding, &analysis->plan.bindings,
					      tc_type_is_wakeup((*binding)->event.type));

	if (recording->some_cpus && !analysis->plan.keys->by_cpu)
		return recording->some_cpus;
	if (recording->some_tasks &&
	    (analysis->plan.misses_ends || takes_wakeups || (!by_thread && !by_process)))
		return recording->some_tasks;
	if (recording->some_threads && !by_thread)
		return recording->some_threads;
	if (tc_trace_extras(analysis->run->trace)->may_have_paused)
		return "the recording may have been paused (--control)";
	tc_vec_for(binding, &analysis->plan.bindings)
		if ((*binding)->effect == TC_EFFECT_CLOSE &&
		    is_filtered(analysis->run, (*binding)->event.type))
			return "the events were recorded with a --filter";
	const char *release = missing_release(analysis);

	return release ? tc_pool_format(tc_analysis_pool(analysis), "%s was not recorded", release)
		       : NULL;
}

void tc_analysis_span(const struct tc_analysis *analysis, uint64_t *first_ns, uint64_t *last_ns)
{
	const struct tc_recording *recording = analysis->run->recording;
	struct tc_range asked = { 0, UINT64_MAX };

	if (analysis->plan.selection.uses[TC_SELECT_TIME])
		asked = (struct tc_range){ UINT64_MAX, 0 };
	tc_vec_for(range, &analysis->plan.selection.ranges[TC_SELECT_TIME])
		asked = (struct tc_range){ TC_MIN(asked.first, range->first),
					   TC_MAX(asked.last, range->last) };
	*first_ns = TC_MAX(asked.first, recording->first_ns);
	*last_ns = TC_MAX(*first_ns, TC_MIN(asked.last, recording->last_ns));
}
