#include "engine/findings.h"

#include "base/shell.h"
#include "engine/analysis.h"
#include "machine/sched/sched.h"

void tc_findings_deinit(struct tc_findings *findings)
{
	tc_vec_for(search, &findings->searches)
		free(search->found.at);
	free(findings->searches.at);
	free(findings->blocked.found.at);
	tc_arena_deinit(&findings->arena);
}

enum tc_measure tc_analysis_measures(const struct tc_analysis *analysis)
{
	return analysis->plan.recipe->policy.measures;
}

const struct tc_policy *tc_analysis_policy(const struct tc_analysis *analysis)
{
	return analysis->plan.request->findings ? &analysis->plan.recipe->policy : NULL;
}

bool tc_analysis_wants_evidence(const struct tc_analysis *analysis)
{
	return tc_analysis_policy(analysis) && analysis->plan.request->findings->wants_evidence;
}

const struct tc_stall *tc_analysis_stalls(const struct tc_analysis *analysis)
{
	return tc_sched_stalls(analysis->run->sched);
}

int64_t tc_analysis_wakeups(const struct tc_analysis *analysis, const char *waker,
			    const char *woken)
{
	return tc_sched_wakeups(analysis->run->sched, waker, woken);
}

static const char *option_in_words(struct tc_pool *pool, const char *name, const char *value)
{
	TC_FREED char *words = tc_alloc(1, 1);

	tc_append_option(&words, name, value);
	return tc_pool_format(pool, "%s%s", *words ? " " : "", words);
}

static const char *arguments_of(const struct tc_plan *plan, struct tc_pool *pool)
{
	const struct tc_impl *impl = plan->request->impl;

	if (impl->recipe || impl->takes == TC_TAKES_SAMPLES)
		return "";
	/* Events that were paired by their names have no recipe to ask for. */
	return plan->recipe->argument
		       ? option_in_words(pool, "-r", plan->recipe->argument)
		       : option_in_words(pool, "--table",
					 tc_pool_format(pool, "%s*", plan->recipe->name));
}

static struct tc_search *search_of(struct tc_analysis *analysis)
{
	const struct tc_plan *plan = &analysis->plan;
	struct tc_findings *findings = plan->request->findings;
	struct tc_pool *pool = tc_analysis_pool(analysis);
	const char *table = tc_pool_text(pool, analysis->table_name ? analysis->table_name : "");

	tc_vec_for(search, &findings->searches)
		if (search->table == table)
			return search;
	struct tc_search search = { table, plan->request->impl->name, arguments_of(plan, pool),
				    option_in_words(pool, "-r", plan->recipe->argument),
				    plan->recipe->policy };

	search.follows_threads = analysis->follows_threads;
	search.policy.idle = search.policy.ignore = NULL;
	tc_vec_push(&findings->searches, search);
	return &findings->searches.at[findings->searches.count - 1];
}

void tc_analysis_searched(struct tc_analysis *analysis, enum tc_finding_kind kind)
{
	if (tc_analysis_policy(analysis))
		search_of(analysis)->kinds |= 1U << kind;
}

static struct tc_evidence *keep_evidence(const struct tc_analysis *analysis,
					 struct tc_evidence evidence)
{
	struct tc_arena *arena = &analysis->plan.request->findings->arena;

	if (evidence.span_count)
		evidence.spans = tc_arena_copy(arena, evidence.spans,
					       evidence.span_count * sizeof *evidence.spans);
	if (evidence.level_count)
		evidence.levels = tc_arena_copy(arena, evidence.levels,
						evidence.level_count * sizeof *evidence.levels);
	evidence.origin_ns = analysis->run->recording->first_ns;
	evidence.next = NULL;
	return tc_arena_copy(arena, &evidence, sizeof evidence);
}

void tc_finding_keep_texts(struct tc_finding *finding, struct tc_pool *pool)
{
	const char **texts[] = { &finding->comm,     &finding->name,  &finding->error,
				 &finding->cause,    &finding->table, &finding->remark,
				 &finding->activity, &finding->doubt, &finding->remedy };

	for (size_t i = 0; i < TC_COUNT_OF(texts); i++)
		*texts[i] = tc_pool_text(pool, *texts[i] ? *texts[i] : "");
}

void tc_analysis_found(struct tc_analysis *analysis, const struct tc_finding *finding)
{
	if (!tc_analysis_policy(analysis))
		return;
	struct tc_search *search = search_of(analysis);
	struct tc_finding copy = *finding;

	if (copy.kind == TC_FINDING_LEAK)
		tc_allocations_name_leak(analysis, &copy);
	tc_finding_keep_texts(&copy, tc_analysis_pool(analysis));
	if (tc_finding_is_delay(copy.kind))
		copy.moment = tc_pool_moment(tc_analysis_pool(analysis), analysis->run->recording,
					     copy.time_ns);
	if (copy.key_count)
		copy.key = tc_arena_copy(&analysis->plan.request->findings->arena, copy.key,
					 copy.key_count * sizeof *copy.key);
	copy.evidence = copy.evidence && tc_analysis_wants_evidence(analysis)
				? keep_evidence(analysis, *copy.evidence)
				: NULL;
	tc_vec_push(&search->found, copy);
}
