/* tracecat info: what a recording is, what it holds, and what it can answer. */
#include "base/number.h"
#include "base/pool.h"
#include "base/shell.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "engine/engine.h"
#include "expr/compile.h"

#include <inttypes.h>
#include <time.h>

#define MAX_COMMAND_WORDS 2000
#define TEXT(name)                                                                                 \
	{                                                                                          \
		name, TC_KIND_TEXT, TC_ROLE_KEY, TC_SHOW_IF_NONZERO                                \
	}
#define NUMBER(name, kind)                                                                         \
	{                                                                                          \
		name, kind, TC_ROLE_KEY, TC_SHOW_IF_NONZERO                                        \
	}

static struct tc_table *add_table(struct tc_result *result, const char *name, const char *summary,
				  enum tc_view view, const struct tc_column *columns, size_t count)
{
	struct tc_table *table = tc_result_add_table(result, name, summary, view, NULL, 0);

	tc_table_add_columns(table, columns, count);
	return table;
}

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
	static const struct tc_column columns[] = {
		TEXT("file"),
		TEXT("container"),
		NUMBER("size_bytes", TC_KIND_BYTES),
		TEXT("host"),
		TEXT("kernel"),
		TEXT("arch"),
		TEXT("cpu_model"),
		NUMBER("cpus", TC_KIND_COUNT),
		NUMBER("memory_bytes", TC_KIND_BYTES),
		TEXT("perf"),
		TEXT("command_line"),
		TEXT("scope"),
		TEXT("started"),
		NUMBER("first_ns", TC_KIND_TIME),
		NUMBER("last_ns", TC_KIND_TIME),
		NUMBER("span_ns", TC_KIND_DURATION),
		{ "samples", TC_KIND_COUNT },
		{ "lost", TC_KIND_COUNT },
		NUMBER("throttles", TC_KIND_COUNT),
		NUMBER("unknown_records", TC_KIND_COUNT),
		NUMBER("unknown_features", TC_KIND_COUNT),
	};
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
	const union tc_value cells[TC_COUNT_OF(columns)] = {
		{ .text = recording->path },
		{ .text = extras->container },
		{ extras->size_bytes },
		{ .text = recording->host },
		{ .text = recording->kernel_release },
		{ .text = recording->arch },
		{ .text = recording->cpu_model },
		{ recording->cpu_count },
		{ recording->memory_bytes },
		{ .text = recording->perf_version },
		{ .text = command },
		{ .text = scope },
		{ .text = wall_clock(recording, started) },
		{ recording->first_ns },
		{ recording->last_ns },
		{ recording->last_ns - recording->first_ns },
		{ recording->samples },
		{ recording->lost },
		{ extras->throttles },
		{ extras->unknown_records },
		{ extras->unknown_features },
	};

	tc_table_add_row(add_table(result, "recording", "where and how it was made", TC_VIEW_FIELDS,
				   columns, TC_COUNT_OF(columns)),
			 NULL, cells);
}

static char *remarks_on(const struct tc_event_type *type)
{
	const struct {
		bool holds;
		const char *text;
	} remarks[] = {
		{ type->has & (TC_HAS_CHAIN | TC_HAS_USER_STACK | TC_HAS_BRANCH_CALLS), "stacks" },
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
		TEXT("remarks"),
		TEXT("fields"),
	};
	struct tc_table *table = add_table(result, "events", "what was recorded", TC_VIEW_ROWS,
					   columns, TC_COUNT_OF(columns));

	tc_table_sort_by(table, "samples");
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];
		TC_FREED char *fields = tc_type_list_fields(type, NULL);
		TC_FREED char *remarks = remarks_on(type);

		if (type->source != TC_SOURCE_RECORD &&
		    (type->source != TC_SOURCE_DUMMY || type->samples))
			tc_table_add_row(table, NULL,
					 (union tc_value[]){ { .text = type->name },
							     { type->samples },
							     { .text = remarks },
							     { .text = fields } });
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
		add_table(result, "losses", "stretches in which records are missing", TC_VIEW_ROWS,
			  columns, TC_COUNT_OF(columns));

	tc_table_sort_by(table, "total_ns");
	for (size_t i = 0; i < recording->gap_count; i++) {
		const struct tc_gap *gap = &recording->gaps[i];
		const uint64_t length_ns = gap->end_ns - gap->begin_ns;

		tc_table_add_row(table, NULL,
				 (union tc_value[]){ { .i = gap->cpu },
						     { .text = tc_gap_reason(gap->cause) },
						     { 1 },
						     { length_ns },
						     { length_ns } });
	}
}

static void add_offer(void *table, const struct tc_offer *offer)
{
	TC_FREED char *command = tc_format("tracecat %s%s%s", offer->impl->name,
					   *offer->arguments ? " " : "", offer->arguments);

	tc_table_add_row(
		table, NULL,
		(union tc_value[]){
			{ .text = command },
			{ .text = *offer->arguments ? offer->summary : offer->impl->summary } });
}

static struct tc_error *describe(struct tc_result *result, const struct tc_trace *trace)
{
	static const struct tc_column columns[] = { { "command", TC_KIND_TEXT }, TEXT("answers") };

	add_recording(result, trace);
	add_events(result, tc_trace_recording(trace));
	add_losses(result, tc_trace_recording(trace));
	return tc_engine_survey(trace, result->pool, add_offer,
				add_table(result, "analyses", "what it can answer", TC_VIEW_ROWS,
					  columns, TC_COUNT_OF(columns)));
}

static struct tc_error *run(const struct tc_args *args)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create("info", pool);
	TC_DEFER(tc_input_deinit) struct tc_input input;

	TC_TRY(tc_input_init(&input, args, NULL, 0, result));
	tc_progress_bar_stop(&input.bar);
	tc_vec_for(trace, &input.traces.list) {
		TC_AUTO(tc_result) struct tc_result *part = tc_result_for_trace(result, *trace);

		TC_TRY(describe(part, *trace));
		TC_TRY(tc_result_merge(result, part));
	}
	return tc_output_write(args, result);
}

const struct tc_command tc_info_command = {
	.name = "info",
	.usage = "[-i FILE]... [OPTION]...",
	.summary = "what a recording holds, and which analyses it can answer",
	.groups = (const struct tc_option_group[]){ { "Input", tc_input_options },
						    { "Output", tc_output_options },
						    { 0 } },
	.run = run,
};
