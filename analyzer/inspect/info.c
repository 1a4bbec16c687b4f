#include "inspect/info.h"

#include "base/number.h"
#include "base/shell.h"
#include "engine/engine.h"
#include "expr/compile.h"

#define MAX_COMMAND_WORDS 2000

static const char *wall_clock(const struct tc_recording *recording, char text[static 64])
{
	const time_t seconds =
		(time_t)((recording->first_ns + (uint64_t)recording->wall_offset_ns) /
			 TC_NS_PER_SECOND);
	struct tm parts;

	return recording->has_wall_clock && gmtime_r(&seconds, &parts) &&
			       strftime(text, 64, "%F %T UTC", &parts)
		       ? text
		       : "";
}

static void add_recording(struct tc_result *result, const struct tc_trace *trace)
{
	const struct tc_recording *recording = tc_trace_recording(trace);
	const struct tc_trace_extras *extras = tc_trace_extras(trace);
	TC_FREED char *command = tc_alloc(1, 1);
	TC_FREED char *scope =
		tc_format("%s on %s%s%s", recording->all_tasks ? "all tasks" : "chosen tasks",
			  recording->all_cpus ? "all CPUs" : "chosen CPUs",
			  recording->some_threads ? ", without new threads" : "",
			  recording->pid_namespace ? ", from a pid namespace" : "");
	char started[64];

	for (uint32_t i = 0; i < TC_MIN(recording->command_line_words, MAX_COMMAND_WORDS); i++)
		tc_append_word(&command, recording->command_line[i]);
	if (recording->command_line_words > MAX_COMMAND_WORDS)
		tc_append(&command, " ...");
	const struct {
		const char *name;
		union tc_value value;
		enum tc_kind kind;
		bool even_if_zero;
	} fields[] = {
		{ "file", { .text = recording->path }, TC_KIND_TEXT },
		{ "container", { .text = extras->container }, TC_KIND_TEXT },
		{ "size_bytes", { extras->size_bytes }, TC_KIND_BYTES },
		{ "host", { .text = recording->host }, TC_KIND_TEXT },
		{ "kernel", { .text = recording->kernel_release }, TC_KIND_TEXT },
		{ "arch", { .text = recording->arch }, TC_KIND_TEXT },
		{ "cpu_model", { .text = recording->cpu_model }, TC_KIND_TEXT },
		{ "cpus", { recording->cpu_count }, TC_KIND_COUNT },
		{ "memory_bytes", { recording->memory_bytes }, TC_KIND_BYTES },
		{ "perf", { .text = recording->perf_version }, TC_KIND_TEXT },
		{ "command_line", { .text = command }, TC_KIND_TEXT },
		{ "scope", { .text = scope }, TC_KIND_TEXT },
		{ "cgroups", { extras->cgroup_count }, TC_KIND_COUNT },
		{ "started", { .text = wall_clock(recording, started) }, TC_KIND_TEXT },
		{ "first_ns", { recording->first_ns }, TC_KIND_TIME },
		{ "last_ns", { recording->last_ns }, TC_KIND_TIME },
		{ "span_ns", { recording->last_ns - recording->first_ns }, TC_KIND_DURATION },
		{ "samples", { recording->samples }, TC_KIND_COUNT, true },
		{ "lost", { recording->lost }, TC_KIND_COUNT, true },
		{ "throttles", { extras->throttles }, TC_KIND_COUNT },
		{ "unknown_records", { extras->unknown_records }, TC_KIND_COUNT },
		{ "unknown_features", { extras->unknown_features }, TC_KIND_COUNT },
	};
	struct tc_column columns[TC_COUNT_OF(fields)];
	union tc_value cells[TC_COUNT_OF(fields)];

	for (size_t i = 0; i < TC_COUNT_OF(fields); i++) {
		columns[i] = (struct tc_column){ fields[i].name, fields[i].kind, TC_ROLE_KEY,
						 fields[i].even_if_zero ? TC_SHOW_ALWAYS
									: TC_SHOW_IF_NONZERO };
		cells[i] = fields[i].value;
	}
	tc_table_add_row(tc_result_add_table(result, "recording", "where and how it was made",
					     TC_VIEW_FIELDS, columns, TC_COUNT_OF(columns)),
			 cells, NULL);
}

static char *remarks_on(const struct tc_event_type *type)
{
	const struct {
		bool holds;
		const char *text;
	} remarks[] = {
		{ type->has & TC_HAS_STACKS, "stacks" },
		{ type->thinned, "sampled" },
		{ type->filtered, "filtered" },
		{ type->format_missing, "no format" },
	};
	char *text = tc_alloc(1, 1);

	for (size_t i = 0; i < TC_COUNT_OF(remarks); i++)
		if (remarks[i].holds)
			tc_append(&text, "%s%s", *text ? ", " : "", remarks[i].text);
	return text;
}

static void add_events(struct tc_result *result, const struct tc_recording *recording)
{
	static const struct tc_column columns[] = {
		{ "event", TC_KIND_TEXT },
		{ "samples", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "remarks", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
		{ "fields", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	};
	struct tc_table *table = tc_result_add_table(result, "events", "what was recorded",
						     TC_VIEW_ROWS, columns, TC_COUNT_OF(columns));

	tc_table_sort_by(table, "samples");
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];
		TC_FREED char *fields = tc_type_list_fields(type, NULL);
		TC_FREED char *remarks = remarks_on(type);

		if (type->source != TC_SOURCE_RECORD &&
		    (type->source != TC_SOURCE_DUMMY || type->samples))
			tc_table_add_row(table,
					 (union tc_value[]){ { .text = type->name },
							     { type->samples },
							     { .text = remarks },
							     { .text = fields } },
					 NULL);
	}
}

static void add_losses(struct tc_result *result, const struct tc_recording *recording)
{
	static const struct tc_column columns[] = {
		{ "cpu", TC_KIND_INT },
		{ "reason", TC_KIND_TEXT },
		{ "gaps", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "total_ns", TC_KIND_DURATION, TC_ROLE_SUM },
		{ "longest_ns", TC_KIND_DURATION, TC_ROLE_MAX },
	};

	if (!recording->gap_count)
		return;
	struct tc_table *table =
		tc_result_add_table(result, "losses", "stretches in which records are missing",
				    TC_VIEW_ROWS, columns, TC_COUNT_OF(columns));

	tc_table_sort_by(table, "total_ns");
	for (size_t i = 0; i < recording->gap_count; i++) {
		const struct tc_gap *gap = &recording->gaps[i];
		const uint64_t length_ns = gap->end_ns - gap->begin_ns;

		tc_table_add_row(table,
				 (union tc_value[]){ { .i = gap->cpu },
						     { .text = tc_gap_reason(gap->cause) },
						     { 1 },
						     { length_ns },
						     { length_ns } },
				 NULL);
	}
}

static void add_offer(void *table, const struct tc_offer *offer)
{
	TC_FREED char *command = tc_format("tracecat %s%s%s", offer->impl->name,
					   *offer->arguments ? " " : "", offer->arguments);

	tc_table_add_row(table,
			 (union tc_value[]){ { .text = command },
					     { .text = *offer->arguments ? offer->summary
									 : offer->impl->summary } },
			 NULL);
}

struct tc_error *tc_info_add_tables(struct tc_result *result, const struct tc_trace *trace)
{
	static const struct tc_column columns[] = {
		{ "command", TC_KIND_TEXT }, { "answers", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO }
	};

	add_recording(result, trace);
	add_events(result, tc_trace_recording(trace));
	add_losses(result, tc_trace_recording(trace));
	return tc_engine_survey(trace, result->pool, add_offer,
				tc_result_add_table(result, "analyses", "what it can answer",
						    TC_VIEW_ROWS, columns, TC_COUNT_OF(columns)));
}
