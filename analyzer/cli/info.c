/* tracecat info: what a recording is, what it holds, and what it can answer. */
#include "inspect/info.h"
#include "base/pool.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"

static struct tc_error *run(const struct tc_args *args)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create("info", pool);
	TC_DEFER(tc_input_deinit) struct tc_input input;

	TC_TRY(tc_input_init(&input, args, NULL, 0, result));
	tc_progress_bar_stop(&input.bar);
	tc_vec_for(trace, &input.traces.list) {
		TC_AUTO(tc_result) struct tc_result *part = tc_result_for_trace(result, *trace);

		TC_TRY(tc_info_add_tables(part, *trace));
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
