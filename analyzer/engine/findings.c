#include "engine/findings.h"

#include "base/shell.h"
#include "engine/analysis.h"

void tc_findings_deinit(struct tc_findings *findings)
{
	tc_vec_for(search, &findings->searches)
		free(search->found.at);
	free(findings->searches.at);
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

static const char *arguments_of(const struct tc_plan *plan, struct tc_pool *pool)
{
	const struct tc_impl *impl = plan->request->impl;

	if (impl->recipe || impl->takes == TC_TAKES_SAMPLES)
		return "";
	/* Events that were paired by their names have no recipe to ask for. */
	TC_FREED char *words = tc_format(plan->recipe->argument ? " -r" : " --table");

	tc_append_word(&words, plan->recipe->argument
				       ? plan->recipe->argument
				       : tc_pool_format(pool, "%s*", plan->recipe->name));
	return tc_pool_text(pool, words);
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
				    plan->recipe->policy };

	search.policy.idle = search.policy.ignore = NULL;
	tc_vec_push(&findings->searches, search);
	return &findings->searches.at[findings->searches.count - 1];
}

void tc_analysis_searched(struct tc_analysis *analysis, enum tc_finding_kind kind)
{
	if (tc_analysis_policy(analysis))
		search_of(analysis)->kinds |= 1U << kind;
}

void tc_analysis_found(struct tc_analysis *analysis, const struct tc_finding *finding)
{
	if (!tc_analysis_policy(analysis))
		return;
	struct tc_search *search = search_of(analysis);
	struct tc_finding copy = *finding;
	const char **texts[] = { &copy.comm, &copy.name, &copy.error, &copy.cause, &copy.table };

	for (size_t i = 0; i < TC_COUNT_OF(texts); i++)
		*texts[i] = tc_pool_text(tc_analysis_pool(analysis), *texts[i] ? *texts[i] : "");
	if (copy.key_count)
		copy.key = tc_arena_copy(&analysis->plan.request->findings->arena, copy.key,
					 copy.key_count * sizeof *copy.key);
	tc_vec_push(&search->found, copy);
}
