/* tracecat record: its options. */
#include "cli/command.h"
#include "cli/output.h"
#include "record/job.h"
#include "render/outfile.h"

#define LEAST_LAST_NS 1000000000

struct choices {
	const char *function, *allocator;
	const char *check;
	int64_t last_ns;
	bool paused, no_binaries, dry_run;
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
	{ "last", 0, TC_OPTION_DURATION, offsetof(struct choices, last_ns), "TIME",
	  "keep only the recent past, in memory, and write it on a signal or on exit" },
	{ "check", 0, TC_OPTION_TEXT, offsetof(struct choices, check), "COMMAND",
	  "with --last: run this every second, and write the recording when it fails" },
	{ "no-binaries", 0, TC_OPTION_FLAG, offsetof(struct choices, no_binaries), NULL,
	  "keep no copies of programs, libraries and JIT maps beside the recording" },
	{ "dry-run", 0, TC_OPTION_FLAG, offsetof(struct choices, dry_run), NULL,
	  "print the commands and run none" },
	{ NULL },
};

static struct tc_error *run_record(const struct tc_args *args)
{
	TC_DEFER(tc_record_job_deinit) struct tc_record_job job = { 0 };
	struct tc_record_run run = { .tell = tc_print_message };
	struct choices choices = { .last_ns = -1 };

	tc_args_apply(args, record_options, &choices);
	if (choices.last_ns != -1 && choices.last_ns < LEAST_LAST_NS)
		return tc_fail_usage("--last is at least 1s");
	if (choices.check && choices.last_ns < 0)
		return tc_fail_usage("--check needs --last");
	job.paused = choices.paused;
	job.last_ns = TC_MAX(choices.last_ns, 0);
	run.check = choices.check;
	run.keeps_binaries = !choices.no_binaries;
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
