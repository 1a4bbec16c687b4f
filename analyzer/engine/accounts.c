#include "engine/accounts.h"

/* A leg is suspect if it had this many starts and ends, and paired under a tenth of them. */
#define ENOUGH_TO_JUDGE 10
#define MANY_ORPHANS 100

static void add_count(struct tc_table *table, const char *name, int64_t value, const char *phrase,
		      const char *phrase_for_one)
{
	tc_table_add_fact(
		table,
		&(struct tc_fact){ name, TC_KIND_COUNT, TC_ROLE_SUM, phrase, phrase_for_one },
		value);
}

static void add_longest(struct tc_table *table, const char *name, int64_t value_ns,
			const char *phrase)
{
	tc_table_add_fact(table, &(struct tc_fact){ name, TC_KIND_DURATION, TC_ROLE_MAX, phrase },
			  value_ns);
}

void tc_accounts_add_facts(const struct tc_analysis *analysis, struct tc_table *table)
{
	const struct tc_accounts *accounts = &analysis->matcher.accounts;
	const int64_t *unpaired = accounts->unpaired;
	uint64_t starts = 0, ends = 0;

	if (analysis->plan.request->impl->takes == TC_TAKES_SAMPLES) {
		add_count(table, "starts", accounts->paired, NULL, NULL);
		add_count(table, "unselected", accounts->unselected, "{} not selected", NULL);
		return;
	}
	for (uint32_t i = 0; i < analysis->plan.leg_count; i++) {
		starts += analysis->matcher.legs[i].starts;
		ends += analysis->matcher.legs[i].closed + analysis->matcher.legs[i].orphans;
	}
	add_count(table, "starts", (int64_t)starts, NULL, NULL);
	add_count(table, "ends", (int64_t)ends, NULL, NULL);
	add_count(table, "paired", accounts->paired, "{} paired", NULL);
	add_count(table, "chains", accounts->chains, "{} whole chains", "{} whole chain");
	add_count(table, "open", unpaired[TC_FATE_OPEN] + unpaired[TC_FATE_EXITED], NULL, NULL);
	add_count(table, "open_at_end", unpaired[TC_FATE_OPEN], "{} still open", NULL);
	add_longest(table, "oldest_open_ns", accounts->oldest_open_ns, "(oldest {})");
	add_count(table, "open_across_loss", accounts->open_across_loss,
		  "{} of which may have lost their ends", "{} of which may have lost its end");
	add_count(table, "open_at_exit", unpaired[TC_FATE_EXITED], "{} open at exit", NULL);
	add_count(table, "across_loss", unpaired[TC_FATE_ACROSS_LOSS],
		  "{} set aside for lost records", NULL);
	add_longest(table, "longest_across_loss_ns", accounts->longest_across_loss_ns,
		    "(longest {})");
	add_count(table, "skewed", unpaired[TC_FATE_SKEWED], "{} set aside for clock skew", NULL);
	add_longest(table, "longest_skewed_ns", accounts->longest_skewed_ns, "(longest {})");
	add_count(table, "reordered", accounts->reordered, "{} impossible orders repaired",
		  "{} impossible order repaired");
	add_count(table, "replaced", unpaired[TC_FATE_REPLACED], "{} replaced by a later start",
		  NULL);
	add_count(table, "ignored", accounts->ignored, "{} repeated starts ignored",
		  "{} repeated start ignored");
	add_count(table, "cancelled", unpaired[TC_FATE_CANCELLED], "{} cancelled", NULL);
	add_count(table, "abandoned", unpaired[TC_FATE_ABANDONED], "{} abandoned", NULL);
	add_count(table, "orphan_ends", accounts->orphan_ends, "{} ends without a start",
		  "{} end without a start");
	add_count(table, "unselected", accounts->unselected, "{} not selected", NULL);
	add_count(table, "unselected_ends", accounts->unselected_ends, NULL, NULL);
}

static const char *human_count(const struct tc_analysis *analysis, uint64_t count)
{
	return tc_pool_human(analysis->run->world->pool, TC_KIND_COUNT,
			     (union tc_value){ .u = count });
}

static void note_poor_key(struct tc_analysis *analysis, uint32_t index)
{
	const struct tc_leg *leg = &analysis->matcher.legs[index];
	const uint64_t possible = TC_MIN(leg->starts, leg->closed + leg->orphans);
	const struct tc_binding *start = tc_first_binding(&analysis->plan, index, TC_EFFECT_OPEN);
	const struct tc_binding *end = tc_first_binding(&analysis->plan, index, TC_EFFECT_CLOSE);

	if (analysis->matcher.accounts.mismatched || possible < ENOUGH_TO_JUDGE ||
	    leg->closed >= possible / 10)
		return;
	TC_FREED char *shared = tc_type_list_fields(start->event.type, end->event.type);

	tc_analysis_note(analysis,
			 "%s: only %s of %s starts found an end, though there are %s ends: is '%s' "
			 "the right key?%s%s",
			 analysis->plan.recipe->name, human_count(analysis, leg->closed),
			 human_count(analysis, leg->starts),
			 human_count(analysis, leg->closed + leg->orphans),
			 start->key_terms.at[0].name, *shared ? " Both events have: " : "", shared);
}

/* A kernel can drop the hits of one event with no record of the loss. */
static void note_missing_starts(struct tc_analysis *analysis)
{
	const struct tc_recipe *recipe = analysis->plan.recipe;
	const uint64_t orphans = (uint64_t)analysis->matcher.accounts.orphan_ends;
	const uint64_t ends = analysis->matcher.legs->closed + orphans;

	if (!recipe->text || recipe->resource || analysis->plan.leg_count > 1 ||
	    orphans < MANY_ORPHANS || orphans <= ends / 2)
		return;
	tc_analysis_note(analysis,
			 "%s: %s of %s ends had no start, so the rows leave out most operations; "
			 "tracecat info shows whether an event has too few samples",
			 recipe->name, human_count(analysis, orphans), human_count(analysis, ends));
}

/* "-k pid" is the woken task in sched_wakeup, but the running process in sched_switch. */
static void note_mixed_key(struct tc_analysis *analysis, uint32_t leg)
{
	const struct tc_binding *start = tc_first_binding(&analysis->plan, leg, TC_EFFECT_OPEN);
	const struct tc_binding *end = tc_first_binding(&analysis->plan, leg, TC_EFFECT_CLOSE);

	if (!analysis->plan.request->key || !start || start->key_terms.at != end->key_terms.at)
		return;
	for (size_t i = 0; i < start->key_terms.count; i++) {
		const char *name = start->key_terms.at[i].name;
		const bool in_start = tc_type_field(start->event.type, name);
		const struct tc_binding *with = in_start ? start : end;
		const struct tc_binding *without = in_start ? end : start;

		if (tc_type_field(with->event.type, name) &&
		    !tc_type_field(without->event.type, name) &&
		    tc_type_has_name(without->event.type, name))
			tc_analysis_note(analysis,
					 "-k %s is a field of %s, but the sample's own %s in %s; "
					 "give each event its key=, or write _%s",
					 name, with->event.type->name, name,
					 without->event.type->name, name);
	}
}

static void note_set_aside(struct tc_analysis *analysis)
{
	const struct tc_recording *recording = analysis->run->recording;
	TC_FREED char *reasons = tc_alloc(1, 1);
	uint32_t told = 0;

	for (size_t i = 0; i < recording->gap_count; i++) {
		const enum tc_gap_cause cause = recording->gaps[i].cause;

		if (!(told >> cause & 1))
			tc_append(&reasons, "%s%s", told ? " and " : "", tc_gap_reason(cause));
		told |= 1U << cause;
	}
	tc_analysis_note(analysis,
			 "%s, so pairs that span lost records are set aside, and long ones are the "
			 "likeliest to; --keep-lossy counts them%s",
			 told ? reasons : tc_gap_reason(TC_GAP_LOST),
			 recording->lost ? ", and a larger buffer (perf record -m) avoids the loss"
					 : "");
}

void tc_accounts_add_notes(struct tc_analysis *analysis)
{
	const struct tc_accounts *accounts = &analysis->matcher.accounts;
	const struct tc_recording *recording = analysis->run->recording;
	const char *name = analysis->plan.recipe->name;
	int64_t selected = accounts->paired + accounts->ignored;

	for (uint32_t i = 0; i < analysis->plan.leg_count; i++) {
		note_poor_key(analysis, i);
		note_mixed_key(analysis, i);
	}
	note_missing_starts(analysis);
	if (accounts->mismatched)
		tc_analysis_note(analysis,
				 "%s: %s starts were followed by another operation's end, and are "
				 "left out: events are missing, as after a --filter, or the CPUs' "
				 "clocks disagree",
				 name, human_count(analysis, (uint64_t)accounts->mismatched));
	if (analysis->plan.request->key &&
	    !tc_vec_any(binding, &analysis->plan.bindings,
			(*binding)->key_terms.at == analysis->plan.recipe->key.at))
		tc_analysis_note(analysis,
				 "%s: -k changes nothing, since each event names its own key",
				 name);
	for (size_t i = 0; i < TC_COUNT_OF(accounts->unpaired); i++)
		selected += accounts->unpaired[i];
	if (accounts->unselected && !selected)
		tc_note_harmless(&analysis->run->result->notes, "%s: the selection matches nothing",
				 name);
	if (analysis->plan.misses_ends)
		tc_analysis_note(
			analysis,
			"%s: %s, so ends that fire in other tasks are missing; record with %s",
			name, recording->some_tasks,
			tc_options_for_all_ends(analysis->plan.recipe));
	if (tc_plan_needs_pinning(&analysis->plan) && analysis->matcher.legs->starts)
		tc_analysis_note(
			analysis,
			"%s, so a start whose end fired on another may be paired with a later end; "
			"record without -C unless tasks are pinned",
			recording->some_cpus);
	if (accounts->unpaired[TC_FATE_ACROSS_LOSS] && !analysis->plan.recipe->resource)
		note_set_aside(analysis);
	tc_vec_for(binding, &analysis->plan.bindings)
		if ((*binding)->event.type->filtered && (*binding)->effect == TC_EFFECT_CLOSE)
			tc_analysis_note(
				analysis,
				"%s was recorded with a --filter, so starts may lack their ends",
				(*binding)->event.type->name);
}
