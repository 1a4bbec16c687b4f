/* Advice for a recording that no recipe fits: its events, what they share, and a command to try. */
#include "base/shell.h"
#include "expr/compile.h"
#include "recipe/events.h"

#define LISTED_EVENTS 20
#define TRIAL_SAMPLES 50000
#define TRIAL_KEYS 32

static bool can_pair(const struct tc_event_type *type)
{
	return type && type->source == TC_SOURCE_TRACEPOINT && !type->thinned;
}

/* A key, tried on the first samples of two events. */
struct trial {
	const struct tc_field *fields[2]; /* NULL for the thread */
	struct tc_map open;
	int64_t paired, replaced;
};

struct trials {
	const struct tc_event_type *const *two;
	TC_VEC(struct trial) list;
	uint32_t samples;
};

static void trials_deinit(struct trials *trials)
{
	tc_vec_for(trial, &trials->list)
		tc_map_deinit(&trial->open);
	free(trials->list.at);
}

static bool try_keys(void *context, const struct tc_event *event)
{
	struct trials *trials = context;
	const bool ends = event->type_index == trials->two[1]->index;

	if (event->type_index >= TC_RECORD_FIRST)
		return true;
	tc_vec_for(trial, &trials->list) {
		const struct tc_field *field = trial->fields[ends];
		const uint64_t key = field ? tc_field_number(field, event, 0) : event->tid;
		const bool was_open = tc_map_take(&trial->open, &key);

		*(ends ? &trial->paired : &trial->replaced) += was_open;
		if (!ends)
			tc_map_put(&trial->open, &key, trial);
	}
	return ++trials->samples < TRIAL_SAMPLES;
}

/* Among equals, an address most likely names the object that the events are about. */
static int64_t merit(const struct trial *trial)
{
	const bool is_address = trial->fields[0] && strchr(trial->fields[0]->c_type, '*');

	return 4 * (trial->paired - trial->replaced) + (is_address ? 2 : !trial->fields[0]);
}

/* The key that pairs the most starts and confuses the fewest; NULL if none pairs any. */
static const char *best_key(const struct tc_trace *trace, const struct tc_event_type *const two[2])
{
	TC_DEFER(trials_deinit) struct trials trials = { two };
	TC_FREED uint8_t *delivery =
		tc_alloc(tc_trace_recording(trace)->type_count, sizeof *delivery);
	const struct trial *best = NULL;

	tc_vec_push(&trials.list, (struct trial){ 0 });
	for (uint32_t i = 0; i < two[0]->field_count && trials.list.count < TRIAL_KEYS; i++) {
		const struct tc_field *field = &two[0]->fields[i];
		const struct tc_field *other = tc_type_field(two[1], field->name);

		if (other && field->layout == TC_FIELD_NUMBER && other->layout == TC_FIELD_NUMBER &&
		    !tc_field_is_common(field))
			tc_vec_push(&trials.list, (struct trial){ { field, other } });
	}
	tc_vec_for(trial, &trials.list)
		tc_map_init(&trial->open, 1);
	delivery[two[0]->index] = delivery[two[1]->index] = TC_DELIVER_EVENT;
	/* This is only advice, and the command that it suggests will meet the error again. */
	tc_error_destroy(
		tc_trace_visit(trace, &(struct tc_read_plan){ delivery }, try_keys, &trials));
	tc_vec_for(trial, &trials.list)
		if (trial->paired && (!best || merit(trial) > merit(best)))
			best = trial;
	return !best ? NULL : best->fields[0] ? best->fields[0]->name : "tid";
}

/* Exchanges the two if they pair only the other way round. */
static const char *choose_key(const struct tc_trace *trace, const struct tc_event_type *two[2])
{
	const struct tc_event_type *const reversed[] = { two[1], two[0] };
	const char *key = best_key(trace, two);

	if (!key && (key = best_key(trace, reversed)))
		memcpy(two, reversed, sizeof reversed);
	return key;
}

static void append_events(char **command, const struct tc_event_type *type)
{
	TC_FREED char *pattern = tc_type_pattern(type);

	tc_append_option(command, "-e", pattern);
}

static struct tc_error *suggest(struct tc_error *err, const struct tc_trace *trace,
				const struct tc_impl *impl, const struct tc_event_type *two[2])
{
	const bool pairs = impl->takes != TC_TAKES_SAMPLES && can_pair(two[0]);
	const char *key = pairs && can_pair(two[1]) ? choose_key(trace, two) : NULL;
	TC_FREED char *command = tc_format("tracecat %s -i", pairs ? impl->name : "flame");

	tc_append_word(&command, tc_trace_recording(trace)->path);
	if (pairs)
		append_events(&command, two[0]);
	if (key) {
		TC_FREED char *shared = tc_type_list_fields(two[0], two[1]);

		if (*shared)
			tc_error_append(err, "\nFields that %s and %s share: %s", two[0]->name,
					two[1]->name, shared);
		append_events(&command, two[1]);
		tc_append_option(&command, "-k", key);
	} else if (pairs) {
		tc_append_word(&command, "--cycle");
	}
	return tc_error_append(err, "\nTry: %s\nFor what to record, see: tracecat recipes",
			       command);
}

struct tc_error *tc_explain_no_fit(const struct tc_trace *trace, const struct tc_impl *impl)
{
	const struct tc_recording *recording = tc_trace_recording(trace);
	const struct tc_event_type *two[2] = { 0 };
	size_t listed = 0;

	for (uint32_t i = 0; i < recording->type_count; i++)
		if (recording->types[i]->format_missing)
			TC_TRY(tc_check_pairable(recording, recording->types[i]));
	if (!recording->samples)
		return tc_fail("%s holds no samples", recording->path);
	struct tc_error *err =
		tc_fail("nothing in %s fits '%s' (%s). Its events are:", recording->path,
			impl->name, impl->summary);

	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		if (!type->samples || ++listed > LISTED_EVENTS)
			continue;
		TC_FREED char *fields = tc_type_list_fields(type, NULL);

		tc_error_append(err, "\n  %-32s %9" PRIu64 "  %s", type->name, type->samples,
				fields);
		if (can_pair(type) && !two[1])
			two[two[0] != NULL] = type;
	}
	if (listed > LISTED_EVENTS)
		tc_error_append(err, "\n  ...and %zu more (tracecat info)", listed - LISTED_EVENTS);
	return suggest(err, trace, impl, two);
}
