/* tracecat dump: events in time order. */
#include "inspect/dump.h"
#include "cli/analyse.h"
#include "cli/input.h"
#include "cli/output.h"

struct settings {
	struct tc_dump_output to;
	bool json, csv;
};

#define AT(member) offsetof(struct settings, member)

static const struct tc_option options[] = {
	{ "last", 0, TC_OPTION_COUNT, AT(to.last), "N",
	  "only each CPU's final N samples, with their stacks" },
	{ "stacks", 'g', TC_OPTION_FLAG, AT(to.stacks), NULL, "show each sample's stack" },
	{ "json", 0, TC_OPTION_FLAG, AT(json), NULL, "write one JSON object to a line" },
	{ "csv", 0, TC_OPTION_FLAG, AT(csv), NULL, "write CSV, with a column for each field" },
	{ "output", 'o', TC_OPTION_OUTPUT, AT(to.path), "FILE",
	  "write to FILE; .json and .csv pick the format" },
	{ 0 },
};

static void settings_deinit(struct settings *settings)
{
	tc_outfile_destroy(settings->to.file);
	free(settings->to.csv_heading);
}

static struct tc_error *run(const struct tc_args *args)
{
	TC_DEFER(settings_deinit) struct settings settings = { { "-", .last = UINT64_MAX } };
	struct tc_dump_output *to = &settings.to;
	enum tc_output_format format;
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create(tc_dump_impl.name, pool);
	TC_DEFER(tc_request_deinit) struct tc_request request;

	TC_TRY(tc_request_init(&request, &tc_dump_impl, args, &arena));
	tc_args_apply(args, options, &settings);
	TC_TRY(tc_output_pick_format(settings.json, settings.csv, to->path, &format));
	if (format == TC_OUTPUT_HTML)
		return tc_fail_usage("dump writes text, JSON or CSV; report writes a page");
	if (!to->last)
		return tc_fail_usage("--last needs a number above 0");
	if (to->last == UINT64_MAX)
		to->last = 0;
	to->format = format == TC_OUTPUT_JSON  ? TC_LINE_JSON
		     : format == TC_OUTPUT_CSV ? TC_LINE_CSV
					       : TC_LINE_TEXT;
	request.state = tc_dump_state(to, &arena);
	request.writes_early = true;
	request.streams = tc_outfile_same(to->path, "-");
	TC_TRY(tc_analyse(args, NULL, 0, &request, 1, result));
	TC_TRY(tc_outfile_commit(to->file));
	tc_vec_for(note, &result->notes.texts)
		tc_print_message(*note);
	return NULL;
}

const struct tc_command tc_dump_command = {
	.name = "dump",
	.usage = "[-i FILE]... [OPTION]...",
	.summary = "events in time order, with their fields decoded",
	.groups = (const struct tc_option_group[]){ { "Input", tc_input_options },
						    { "Selection", tc_sample_options },
						    { "Selection", tc_selection_options },
						    { "Symbols", tc_symbol_options },
						    { "Output", options },
						    { 0 } },
	.run = run,
};
