/* tracecat record: its options. */
#include "cli/command.h"
#include "cli/output.h"
#include "record/job.h"
#include "render/outfile.h"

struct choices {
	const char *function, *allocator;
	bool paused, dry_run;
};

enum {
	FUNCTION,
	ALLOCATOR
};

static const struct tc_option record_options[] = {
	[FUNCTION] = { "function", 0, TC_OPTION_INPUT, offsetof(struct choices, function),
		       "[FILE:]NAME,...",
		       "for func: functions of the kernel or, with globs, of a program or "
		       "library" },
	[ALLOCATOR] = { "allocator", 0, TC_OPTION_INPUT, offsetof(struct choices, allocator),
			"FILE",
			"for heap: the file that defines malloc, in place of those that the target "
			"loads" },
	{ "paused", 0, TC_OPTION_FLAG, offsetof(struct choices, paused), NULL,
	  "start paused; write enable or disable to OUTPUT.control, or to the pipe of perf's "
	  "--control" },
	{ "dry-run", 0, TC_OPTION_FLAG, offsetof(struct choices, dry_run), NULL,
	  "print the commands and run none" },
	{ NULL },
};

static struct tc_error *run_record(const struct tc_args *args)
{
	TC_DEFER(tc_record_job_deinit) struct tc_record_job job = { 0 };
	struct tc_record_run run = { .tell = tc_print_message };
	struct choices choices = { 0 };

	tc_args_apply(args, record_options, &choices);
	job.paused = choices.paused;
	tc_vec_for(arg, &args->options) {
		if (arg->option == &record_options[FUNCTION])
			tc_vec_push(&job.functions, arg->text);
		if (arg->option == &record_options[ALLOCATOR])
			tc_vec_push(&job.allocators, arg->text);
	}
	TC_TRY(tc_record_job_plan(&job, args->operands.at, args->operands.count, &run));
	TC_TRY(tc_outfile_check_for_perf(run.output));
	if (!choices.dry_run)
		return tc_record_execute(&run);
	tc_record_print(&run);
	return NULL;
}

const struct tc_command tc_record_command = {
	.name = "record",
	.usage = "[RECIPE|mem]... [OPTION]... [PERF OPTION]... [-- COMMAND]",
	.summary = "run perf record with the events that recipes need",
	.groups = (const struct tc_option_group[]){ { "Recording", record_options }, { NULL } },
	.passes_through = true,
	.run = run_record,
};
