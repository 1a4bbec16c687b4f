/* tracecat record: from recipes and perf's own options to one run of perf record. */
#include "record/record.h"

#include "cli/output.h"
#include "recipe/recipe.h"
#include "render/outfile.h"

#include <string.h>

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

struct job {
	struct tc_arena arena;
	struct choices choices;
	struct tc_word_list functions, allocators, argv;
	struct tc_perf_options user;
	struct tc_probes probes;
	struct tc_record_plan plan;
};

static struct tc_error *job_init(struct job *job, const struct tc_args *args)
{
	*job = (struct job){ 0 };
	tc_probes_init(&job->probes, &job->arena);
	job->plan = (struct tc_record_plan){ .arena = &job->arena,
					     .tracefs = job->probes.tracefs,
					     .user = &job->user };
	tc_args_apply(args, record_options, &job->choices);
	tc_vec_for(arg, &args->options) {
		if (arg->option == &record_options[FUNCTION])
			tc_vec_push(&job->functions, arg->text);
		if (arg->option == &record_options[ALLOCATOR])
			tc_vec_push(&job->allocators, arg->text);
	}
	return tc_perf_options_parse(&job->user, args->operands.at, args->operands.count);
}

static void job_deinit(struct job *job)
{
	tc_record_plan_deinit(&job->plan);
	tc_probes_deinit(&job->probes);
	tc_perf_options_deinit(&job->user);
	free(job->functions.at);
	free(job->allocators.at);
	free(job->argv.at);
	tc_arena_deinit(&job->arena);
}

/* The recipe's own line names probes that a person would add; ours stand in for them. */
static struct tc_error *add_probes(struct job *job, const char *recipe, const char *call_graph)
{
	size_t first = job->probes.list.count;

	if (!strcmp(recipe, "heap")) {
		TC_TRY(tc_probes_want_heap(&job->probes, &job->allocators, &job->user));
	} else {
		if (!job->functions.count)
			return tc_fail_usage("func needs --function NAME or --function FILE:NAME");
		tc_vec_for(functions, &job->functions)
			TC_TRY(tc_probes_want_functions(&job->probes, *functions));
	}
	for (size_t i = first; i < job->probes.list.count; i++) {
		const char *probe = job->probes.list.at[i].event;
		struct tc_planned_event event = {
			.name = tc_arena_format(&job->arena, "%s:%s", job->probes.group, probe),
			.call_graph = call_graph,
		};

		/* Its result is in memory, mostly the caller's frame, which a stack copy has. */
		if (!strcmp(recipe, "heap") && !strcmp(probe, "posix_memalign__return"))
			event.call_graph = "dwarf,4096";
		tc_record_plan_add_event(&job->plan, event);
	}
	return NULL;
}

static struct tc_error *add_recipe(struct job *job, const char *name)
{
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = NULL;
	TC_DEFER(tc_perf_options_deinit) struct tc_perf_options line = { 0 };
	TC_FREED struct tc_word_list words = { 0 };
	struct tc_error *err = tc_recipe_load(name, &recipe);

	if (err)
		return name == job->user.bare.at[0] || job->user.command.count
			       ? err
			       : tc_error_append(err, "\nA command to run goes after --.");
	tc_vec_for(word, &recipe->record)
		tc_vec_push(&words, tc_arena_format(&job->arena, "%s", *word));
	TC_TRY(tc_error_context(tc_perf_options_parse(&line, words.at, words.count), "%s", name));
	TC_TRY(tc_record_plan_add_options(&job->plan, name, recipe->all_tasks, &line));
	if (!strcmp(name, "heap") || !strcmp(name, "func"))
		return add_probes(job, name, tc_perf_call_graph(&line));
	if (!line.events.count)
		return tc_fail("%s does not say what to record: it needs a record line with -e",
			       name);
	if (!tc_record_plan_add_tracepoints(&job->plan, &line))
		return tc_fail("%s: this kernel has none of its events, such as %s", name,
			       line.events.at[0].name);
	return NULL;
}

static struct tc_error *add_wanted(struct job *job, const char *name)
{
	if (!strcmp(name, "cpu"))
		tc_record_plan_add_event(&job->plan, (struct tc_planned_event){ .name = "cycles",
										.call_graph = "fp",
										.sampled = true });
	else if (strcmp(name, "mem") != 0)
		return add_recipe(job, name);
	else if (!tc_record_plan_add_memory_events(&job->plan))
		tc_print_message("this CPU offers no sampling of loads and stores, so perf will "
				 "refuse mem; virtual machines seldom have it");
	return NULL;
}

static struct tc_error *plan_events(struct job *job)
{
	struct tc_word_list *wanted = &job->user.bare;

	if (job->functions.count && !tc_word_list_has(wanted, "func"))
		tc_vec_push(wanted, "func");
	if (job->allocators.count && !tc_word_list_has(wanted, "heap"))
		tc_vec_push(wanted, "heap");
	if (!wanted->count)
		return tc_fail_usage(
			"name what to record: cpu, mem, or recipes (see tracecat recipes)");
	for (size_t i = 0; i < wanted->count; i++)
		if (!tc_word_list_has(&(struct tc_word_list){ wanted->at, i }, wanted->at[i]))
			TC_TRY(add_wanted(job, wanted->at[i]));
	return NULL;
}

static struct tc_error *plan_pause(struct job *job, struct tc_record_run *run)
{
	if (job->user.delay)
		return tc_fail_usage("--paused and -D both say when to start");
	tc_vec_push(&job->argv, "--delay=-1");
	if (job->user.control)
		return NULL;
	run->fifo = tc_arena_format(&job->arena, "%s.control",
				    strcmp(run->output, "-") ? run->output : "perf.data");
	if (strchr(run->fifo, ','))
		return tc_fail_usage("perf cannot take %s as its control pipe, for the comma; name "
				     "another with --control fifo:PATH",
				     run->fifo);
	/* With a clock of its own, a recording says how its times relate to the time of day. */
	if (!job->user.clock)
		tc_vec_push(&job->argv, "--clockid=monotonic");
	run->control_word = job->argv.count;
	tc_vec_push(&job->argv, tc_arena_format(&job->arena, "--control=fifo:%s", run->fifo));
	return NULL;
}

static struct tc_error *plan_run(struct job *job, struct tc_record_run *run)
{
	char *output = tc_arena_format(&job->arena, "%s",
				       job->user.output ? job->user.output : "perf.data");

	for (size_t length = strlen(output); length > 1 && output[length - 1] == '/'; length--)
		output[length - 1] = '\0';
	*run = (struct tc_record_run){ .probes = &job->probes, .output = output };
	tc_vec_push(&job->argv, "perf");
	tc_vec_push(&job->argv, "record");
	/* Without -o, perf would write the recording into a pipe that is meant for the command. */
	if (!job->user.output) {
		tc_vec_push(&job->argv, "-o");
		tc_vec_push(&job->argv, output);
	}
	if (job->choices.paused)
		TC_TRY(plan_pause(job, run));
	TC_TRY(tc_record_plan_arguments(&job->plan, &job->argv));
	if (job->user.command.count)
		tc_vec_push(&job->argv, "--");
	tc_vec_for(word, &job->user.command)
		tc_vec_push(&job->argv, *word);
	tc_vec_push(&job->argv, NULL);
	run->argv = job->argv.at;
	return NULL;
}

static struct tc_error *run_record(const struct tc_args *args)
{
	TC_DEFER(job_deinit) struct job job;
	struct tc_record_run run;

	TC_TRY(job_init(&job, args));
	TC_TRY(plan_events(&job));
	TC_TRY(plan_run(&job, &run));
	TC_TRY(tc_outfile_check_for_perf(run.output));
	if (!job.choices.dry_run)
		return tc_record_execute(&run);
	tc_record_print(&run);
	return NULL;
}

const struct tc_command tc_record_command = {
	.name = "record",
	.usage = "RECIPE|cpu|mem... [OPTION]... [PERF OPTION]... [-- COMMAND]",
	.summary = "run perf record with the events that recipes need",
	.groups = (const struct tc_option_group[]){ { "Recording", record_options }, { NULL } },
	.passes_through = true,
	.run = run_record,
};
