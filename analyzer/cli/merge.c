/* tracecat merge: the sum of saved results. */
#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "table/saved.h"

static struct tc_error *run(const struct tc_args *args)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *sum = NULL;
	TC_FREED struct tc_saved_inputs inputs;

	TC_TRY(tc_saved_inputs_init(&inputs, args));
	if (!inputs.paths.count)
		return tc_fail_usage("merge needs results that were saved with --json: files, or - "
				     "for standard input");
	TC_TRY(tc_output_check(args, inputs.paths.at, inputs.paths.count));
	tc_vec_for(path, &inputs.paths)
		TC_TRY(tc_saved_read_path(*path, inputs.mixed, pool, &sum));
	return tc_output_write(args, sum);
}

const struct tc_command tc_merge_command = {
	.name = "merge",
	.usage = "FILE.json... [OPTION]...",
	.summary = "add up saved results, as if their recordings were analysed together",
	.groups = (const struct tc_option_group[]){ { "Input", tc_saved_input_options },
						    { "Output", tc_output_options },
						    { "Output", tc_stack_output_options },
						    { 0 } },
	.takes_operands = true,
	.run = run,
};
