/* Advice for a recording that no recipe fits: its events, what they share, and a command to try. */
#include "base/shell.h"
#include "engine/choose.h"
#include "engine/events.h"

#include <inttypes.h>

#define LISTED_EVENTS 20

static bool can_pair(const struct tc_event_type *type)
{
	return type && type->source == TC_SOURCE_TRACEPOINT && !type->thinned;
}

/* An address that both events carry most likely names the object that they are about. */
static const char *likely_key(const struct tc_event_type *a, const struct tc_event_type *b)
{
	for (uint32_t i = 0; i < a->field_count; i++) {
		const struct tc_field *field = &a->fields[i];

		if (field->layout == TC_FIELD_NUMBER && strchr(field->c_type, '*') &&
		    tc_type_field(b, field->name))
			return field->name;
	}
	return "tid";
}

static void append_events(char **command, const struct tc_event_type *type)
{
	TC_FREED char *pattern = tc_type_pattern(type);

	tc_append_word(command, "-e");
	tc_append_word(command, pattern);
}

static struct tc_error *suggest(struct tc_error *err, const struct tc_recording *recording,
				const struct tc_impl *impl,
				const struct tc_event_type *const two[2])
{
	const bool pairs = impl->takes != TC_TAKES_SAMPLES && can_pair(two[0]);
	TC_FREED char *command = tc_format("tracecat %s -i", pairs ? impl->name : "flame");

	tc_append_word(&command, recording->path);
	if (pairs)
		append_events(&command, two[0]);
	if (pairs && can_pair(two[1])) {
		TC_FREED char *shared = tc_type_list_fields(two[0], two[1]);

		if (*shared)
			tc_error_append(err, "\nFields that %s and %s share: %s", two[0]->name,
					two[1]->name, shared);
		append_events(&command, two[1]);
		tc_append_word(&command, "-k");
		tc_append_word(&command, likely_key(two[0], two[1]));
	} else if (pairs) {
		tc_append_word(&command, "--cycle");
	}
	return tc_error_append(err, "\nTry: %s\nFor what to record, see: tracecat recipes",
			       command);
}

struct tc_error *tc_explain_no_fit(const struct tc_run *run, const struct tc_impl *impl)
{
	const struct tc_recording *recording = run->recording;
	const struct tc_event_type *two[2] = { 0 };
	size_t listed = 0;

	for (uint32_t i = 0; i < recording->type_count; i++)
		if (recording->types[i]->format_missing)
			TC_TRY(tc_check_pairable(run, recording->types[i]));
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
	return suggest(err, recording, impl, two);
}
