/* flame: the stacks of any event's samples, each with its weight. */
#include "functions.h"

#include <inttypes.h>

struct flame {
	const char *weight_text; /* or NULL, for the period */
	const char *focus;
	struct tc_want weight;
	enum tc_kind unit;
	uint64_t negative_weights;
	struct tc_flame_extras extras;
};

static const struct tc_option options[] = {
	{ "weight", 0, TC_OPTION_TEXT, offsetof(struct flame, weight_text), "EXPR",
	  "weigh each sample by this, in place of its period" },
	{ "function", 0, TC_OPTION_TEXT, offsetof(struct flame, focus), "NAME",
	  "show the callers and callees of this function; may be a glob" },
	{ 0 },
};

static int merit(const struct tc_event_type *type)
{
	if (!type->samples || type->source == TC_SOURCE_DUMMY)
		return 0;
	/* perf adds its default event to a recording that was made for --off-cpu. */
	if (strcmp(type->name, "offcpu-time") == 0)
		return 5;
	return 1 + (type->source == TC_SOURCE_COUNTER) + (type->has & TC_HAS_STACKS ? 2 : 0);
}

/* A hybrid processor counts one event on each sort of core: cpu_core/cycles/, cpu_atom/cycles/. */
static bool are_twins(const struct tc_event_type *a, const struct tc_event_type *b)
{
	const char *a_event = strchr(a->name, '/'), *b_event = strchr(b->name, '/');
	const size_t family_bytes = strcspn(a->name, "_/") + 1;

	if (a->source != TC_SOURCE_COUNTER || b->source != TC_SOURCE_COUNTER)
		return false;
	if (!a_event || !b_event)
		return strcmp(a->name, b->name) == 0;
	return strcmp(a_event, b_event) == 0 && strncmp(a->name, b->name, family_bytes) == 0;
}

/* One event: the first with stacks, and a profile rather than a tracepoint. */
static bool accepts(const struct tc_recording *recording, const struct tc_event_type *type)
{
	const int own = merit(type);
	const struct tc_event_type *best = recording->types[0];
	int most = merit(best);

	/* Only a counter has twins, so thousands of tracepoints need not each look at them all. */
	for (uint32_t i = 1; own && i < recording->type_count; i++) {
		if (most >= own && type != best && type->source != TC_SOURCE_COUNTER)
			return false;
		if (merit(recording->types[i]) > most)
			most = merit(best = recording->types[i]);
	}
	return own && (type == best || are_twins(type, best));
}

static enum tc_kind unit_of_periods(struct tc_analysis *analysis)
{
	const struct tc_event_type *type;
	size_t count = 0, in_ns = 0;

	for (; (type = tc_analysis_event_type(analysis, count)); count++)
		in_ns += type->period_is_ns;
	if (in_ns && in_ns < count)
		tc_analysis_note(analysis, "the weights add nanoseconds to counts of other events; "
					   "--weight 1 counts each sample once");
	return in_ns == count ? TC_KIND_DURATION : TC_KIND_COUNT;
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct flame *flame = state;
	const struct tc_event_type *type;

	tc_map_init(&flame->extras.by_index, 1);
	for (size_t i = 0; (type = tc_analysis_event_type(analysis, i)); i++) {
		if (type->samples && !(type->has & TC_HAS_STACKS) &&
		    type->source != TC_SOURCE_ADAPTER) {
			tc_analysis_note(
				analysis,
				"%s was recorded without -g, so its stacks have no callers",
				type->name);
			break;
		}
	}
	if (!flame->weight_text) {
		flame->unit = unit_of_periods(analysis);
		return tc_analysis_want(analysis, "_period", &flame->weight);
	}
	TC_TRY(tc_error_context(tc_analysis_need(analysis, flame->weight_text, &flame->weight),
				"--weight"));
	const enum tc_kind kind = flame->weight.kind;

	if (kind == TC_KIND_TEXT || kind == TC_KIND_STACK || kind == TC_KIND_PATH)
		return tc_fail_usage("--weight %s is not a number", flame->weight_text);
	flame->unit = kind == TC_KIND_DURATION || kind == TC_KIND_BYTES ? kind : TC_KIND_COUNT;
	return NULL;
}

static void add_sample(struct tc_flame_cost *cost, int64_t weight)
{
	cost->samples++;
	/* The report refuses a total past INT64_MAX, which must not wrap round before then. */
	if (cost->weight <= INT64_MAX)
		cost->weight += (uint64_t)TC_MAX(weight, 0);
}

static void sample(void *state, const struct tc_pair *pair)
{
	struct flame *flame = state;
	const int64_t weight = tc_pair_get(pair, flame->weight).i;

	flame->negative_weights += weight < 0;
	add_sample((void *)pair->row->data, weight);
	if (pair->event->tid == 0)
		add_sample(&tc_flame_give_extra(&flame->extras, pair->row)->in_idle_task, weight);
}

/* SIZE_MAX if --by has given that name to something else. */
static size_t stack_column(const struct tc_analysis *analysis)
{
	const struct tc_column *columns;

	for (size_t i = tc_analysis_group_columns(analysis, &columns); i--;)
		if (columns[i].kind == TC_KIND_STACK && strcmp(columns[i].name, "stack") == 0)
			return i;
	return SIZE_MAX;
}

static void add_stacks(struct tc_analysis *analysis, struct tc_table *table,
		       const struct tc_flame_profile *profile)
{
	const struct tc_column *columns;
	const size_t group_count = tc_analysis_group_columns(analysis, &columns);
	union tc_value *group = tc_alloc(group_count, sizeof *group);

	tc_rows_move_to(table, row, analysis) {
		const struct tc_flame_cost *cost = (const void *)row->data;
		const struct tc_stack *shown = tc_flame_extra_of(profile->extras, row).shown;

		if (!cost->samples)
			continue;
		memcpy(group, row->group, group_count * sizeof *group);
		if (shown)
			group[profile->stack_column].stack = shown;
		tc_table_add_row(
			table, group,
			(union tc_value[]){ { .u = cost->weight }, { .u = cost->samples } });
	}
	free(group);
}

/* A tracepoint always fires in the same function, and a wait always ends in the scheduler. */
static bool can_have_hot_spot(const struct tc_event_type *type)
{
	return type->source == TC_SOURCE_COUNTER && strcmp(type->name, "offcpu-time") != 0;
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	struct flame *flame = state;
	const char *event = tc_analysis_event_type(analysis, 0)->name;
	const char *summary =
		tc_pool_format(tc_analysis_pool(analysis), "%s%s, weighed by %s", event,
			       tc_analysis_event_type(analysis, 1) ? " and others" : "",
			       flame->weight_text ? flame->weight_text : "period");
	struct tc_table *table =
		tc_analysis_table(analysis, &(struct tc_table_spec){ .name = "stacks",
								     .summary = summary,
								     .grouped = true,
								     .accounted = true,
								     .method = event });
	const struct tc_column columns[] = {
		{ "weight", flame->unit, TC_ROLE_SUM, .weighs = "weight" },
		{ "samples", TC_KIND_COUNT, TC_ROLE_SUM, .weighs = "samples" },
	};

	if (flame->negative_weights)
		tc_analysis_note(analysis,
				 "the weight is negative in %" PRIu64
				 " of the samples, which weigh 0",
				 flame->negative_weights);
	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "weight,samples");
	const struct tc_flame_profile profile = { stack_column(analysis), flame->unit, event,
						  flame->focus, &flame->extras };

	if (can_have_hot_spot(tc_analysis_event_type(analysis, 0)))
		tc_analysis_searched(analysis, TC_FINDING_HOT_SPOT);
	if (profile.stack_column != SIZE_MAX)
		TC_TRY(tc_flame_report_functions(analysis, &profile));
	add_stacks(analysis, table, &profile);
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct flame *flame = state;

	tc_map_deinit(&flame->extras.by_index);
	tc_arena_deinit(&flame->extras.arena);
}

const struct tc_impl tc_flame_impl = {
	TC_IMPL_HEADER,
	.name = "flame",
	.summary = "the stacks of any event, by weight",
	.options = options,
	.takes = TC_TAKES_SAMPLES,
	.flags = TC_IMPL_KEEPS_BY,
	.by = "stack=_code",
	.state_bytes = sizeof(struct flame),
	.row_bytes = sizeof(struct tc_flame_cost),
	.accepts = accepts,
	.begin = begin,
	.sample = sample,
	.report = report,
	.end = end,
};
