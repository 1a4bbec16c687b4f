#include "pair_twice.h"

#include "resource.h"

#define RECENT_BITS 12
/* Past this many ends, naming the stack of each would double the time of a run. */
#define MOST_ENDS_WITH_STACKS 250000

struct release {
	uint64_t key, time_ns;
	const struct tc_life *owner;
	const struct tc_row *row;
	union tc_value place; /* its stack, or else its site */
};

/* The second frees of one path, after the first frees of one other. */
struct suspect {
	struct release first, second; /* the earliest case */
	const char *site;
	int64_t count;
};

struct tc_twice {
	struct tc_analysis *analysis;
	struct tc_want key, site, place, unseen_until;
	bool owned;
	size_t gaps_begun;
	uint64_t lost_until_ns;
	struct tc_map suspects;
	struct tc_arena arena;
	struct release recent[1 << RECENT_BITS];
};

static uint64_t count_samples(const struct tc_analysis *analysis)
{
	const struct tc_event_type *type;
	uint64_t samples = 0;

	for (size_t i = 0; (type = tc_analysis_event_type(analysis, i)); i++)
		samples += type->source == TC_SOURCE_ADAPTER ? 0 : type->samples;
	return samples;
}

struct tc_error *tc_twice_create(struct tc_analysis *analysis, bool always_stacks,
				 struct tc_twice **out)
{
	const bool stacks = always_stacks || count_samples(analysis) / 2 <= MOST_ENDS_WITH_STACKS;
	struct tc_want unseen_until;

	TC_TRY(tc_analysis_want(analysis, "unseen_until", &unseen_until));
	if (!unseen_until.found || tc_analysis_blind_spot(analysis))
		return NULL;
	struct tc_twice *twice = *out = tc_alloc(1, sizeof *twice);

	twice->analysis = analysis;
	twice->unseen_until = unseen_until;
	twice->owned = true;
	tc_map_init(&twice->suspects, 3);
	TC_TRY(tc_analysis_want(analysis, "end._key", &twice->key));
	TC_TRY(tc_analysis_want(analysis, stacks ? "end.site" : "caller(end.call_site)",
				&twice->site));
	twice->place = twice->site;
	return stacks ? tc_analysis_want(analysis, "end.stack", &twice->place) : NULL;
}

void tc_twice_destroy(struct tc_twice *twice)
{
	if (!twice)
		return;
	tc_map_deinit(&twice->suspects);
	tc_arena_deinit(&twice->arena);
	free(twice);
}

static uint64_t lost_until_ns(struct tc_twice *twice, uint64_t now_ns)
{
	const struct tc_recording *recording = tc_analysis_recording(twice->analysis);

	while (twice->gaps_begun < recording->gap_count &&
	       recording->gaps[twice->gaps_begun].begin_ns < now_ns) {
		const struct tc_gap *gap = &recording->gaps[twice->gaps_begun++];

		twice->lost_until_ns = TC_MAX(twice->lost_until_ns, gap->end_ns);
	}
	return twice->lost_until_ns;
}

static void suspect(struct tc_twice *twice, const struct release *first,
		    const struct release *second, const struct tc_pair *end)
{
	const uint64_t key[] = { (uintptr_t)first->row, first->place.u, second->place.u };

	if (tc_pair_get(end, twice->unseen_until).u >= first->time_ns ||
	    lost_until_ns(twice, second->time_ns) > first->time_ns)
		return;
	struct suspect *found = tc_map_get(&twice->suspects, key);

	if (!found) {
		found = TC_NEW(&twice->arena, struct suspect);
		*found = (struct suspect){ *first, *second, tc_pair_get(end, twice->site).text };
		tc_map_put(&twice->suspects, key, found);
	}
	found->count++;
}

void tc_twice_see(struct tc_twice *twice, const struct tc_pair *end)
{
	const struct release now = {
		tc_pair_get(end, twice->key).u,
		end->end_ns,
		twice->owned ? tc_analysis_owner(twice->analysis, end->event) : NULL,
		end->row,
		tc_pair_get(end, twice->place),
	};
	const uint64_t mixed = now.key + (now.owner ? (uint64_t)now.owner->serial << 20 : 0);
	struct release *last = &twice->recent[mixed * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];

	twice->owned = now.owner;
	if (!now.row && last->time_ns && last->key == now.key && last->owner == now.owner)
		suspect(twice, last, &now, end);
	else
		*last = now;
}

static union tc_value as_stack(const struct tc_twice *twice, union tc_value place)
{
	if (twice->place.kind != TC_KIND_TEXT)
		return place;
	return (union tc_value){ .stack = tc_pool_stack(tc_analysis_pool(twice->analysis),
							&place.text, 1) };
}

void tc_twice_report(struct tc_twice *twice)
{
	if (!twice || !twice->suspects.count)
		return;
	struct tc_analysis *analysis = twice->analysis;
	const int stack = tc_group_index(analysis, "stack", TC_KIND_STACK);
	const struct tc_column columns[] = {
		{ "site", TC_KIND_TEXT },
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "time_ns", TC_KIND_TIME, TC_ROLE_MAX },
		{ "pid", TC_KIND_INT, TC_ROLE_MAX, TC_SHOW_IF_NONZERO },
		{ "key", twice->key.kind, TC_ROLE_MAX },
		{ "first_free", TC_KIND_STACK, TC_ROLE_MAX },
		{ "second_free", TC_KIND_STACK, TC_ROLE_MAX },
		{ "allocation", TC_KIND_STACK, TC_ROLE_MAX },
	};
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){
				  .suffix = "double-frees",
				  .summary = "released twice, with no allocation seen between",
				  .view = TC_VIEW_LIST });

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "+time_ns");
	tc_map_for(slot, &twice->suspects) {
		const struct suspect *each = slot->value;
		const struct tc_row *row = each->first.row;

		tc_table_add_row(
			table, NULL,
			(union tc_value[]){
				{ .text = each->site },
				{ .i = each->count },
				{ each->second.time_ns },
				{ .i = each->first.owner ? each->first.owner->id : 0 },
				{ each->first.key },
				as_stack(twice, each->first.place),
				as_stack(twice, each->second.place),
				{ .stack = row && stack >= 0 ? row->group[stack].stack : NULL },
			});
	}
	tc_analysis_note(
		analysis, "%s: something was released twice; see the table %s-double-frees%s",
		tc_analysis_name(analysis), tc_analysis_name(analysis),
		twice->place.kind == TC_KIND_TEXT ? ", and add --free-stacks for whole stacks"
						  : "");
}
