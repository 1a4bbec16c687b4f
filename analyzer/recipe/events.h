/* Which types of event a recipe's rules name. */
#ifndef TC_RECIPE_EVENTS_H
#define TC_RECIPE_EVENTS_H

#include "base/map.h"
#include "perfdata/trace.h"
#include "recipe/recipe.h"

/* The types of event that rules can name: a recording's own, then those that adapters derive. */
struct tc_catalog {
	const struct tc_recording *recording;
	struct tc_pool *pool;
	TC_VEC(const struct tc_event_type *) types;
	TC_VEC(uint64_t) names; /* theirs, from the pool */
	struct tc_map by_name;	/* from the pool; the first of each name */
};

void tc_catalog_add(struct tc_catalog *catalog, const struct tc_event_type *type);

struct tc_match {
	const struct tc_rule *rule;
	const struct tc_event_type *type;
	const char *stem; /* from the pool */
	bool dropped;	  /* only while the list is made */
};

struct tc_matches {
	TC_VEC(struct tc_match) list;
};

/* Fills `matches` with what there is, even if that is too little. Free list.at. */
void tc_match_events(const struct tc_catalog *catalog, const struct tc_recipe *recipe,
		     struct tc_matches *matches);
/* NULL if the recording has what the recipe needs; else the pattern of an event that it lacks. */
const char *tc_missing_event(const struct tc_catalog *catalog, const struct tc_recipe *recipe,
			     const struct tc_matches *matches);
/* The error for that pattern, with the nearest name or the way to record it. */
struct tc_error *tc_explain_missing_event(const struct tc_catalog *catalog,
					  const struct tc_recipe *recipe, const char *pattern);
/* The error for a recording that nothing fits, with its events and a command to try. */
struct tc_error *tc_explain_no_fit(const struct tc_trace *trace, const struct tc_impl *impl);
/* Why a type's own samples cannot be paired, or NULL if they can. */
struct tc_error *tc_check_pairable(const struct tc_recording *recording,
				   const struct tc_event_type *type);

/* Whether the recipe's ends fire in tasks that were not recorded. */
bool tc_misses_ends(const struct tc_recording *recording, const struct tc_recipe *recipe,
		    const struct tc_matches *matches);
/* The options of perf that would bring those ends: "-a", and perhaps another. */
const char *tc_options_for_all_ends(const struct tc_recipe *recipe);

/* Without the subsystem. */
const char *tc_short_name(const struct tc_event_type *type);
/* The type named as `type` is, with the ending `from` changed to `to`; or NULL. */
const struct tc_event_type *tc_partner_type(const struct tc_catalog *catalog,
					    const struct tc_event_type *type, const char *from,
					    const char *to);
/* A pattern that matches this type alone, as -e takes it. */
char *tc_type_pattern(const struct tc_event_type *type);

#endif
