#include "record/job.h"

#include "base/number.h"
#include "recipe/recipe.h"
#include "record/binary.h"
#include "record/targets.h"

#define DEFAULT_RECIPE "why"

#include <unistd.h>

#define FLIGHT_BYTES_PER_SECOND (4U << 20)

void tc_record_job_deinit(struct tc_record_job *job)
{
	tc_record_plan_deinit(&job->plan);
	free(job->probes.list.at);
	tc_notes_deinit(&job->probes.notes);
	free(job->loaded.at);
	free(job->unwind.at);
	tc_perf_options_deinit(&job->user);
	free(job->functions.at);
	free(job->allocators.at);
	free(job->argv.at);
	tc_arena_deinit(&job->arena);
}

static void plan_probes(struct tc_record_job *job, size_t first, const char *call_graph)
{
	for (size_t i = first; i < job->probes.list.count; i++) {
		const struct tc_probe *probe = &job->probes.list.at[i];
		struct tc_planned_event event = {
			.name = tc_probe_event(&job->probes, probe),
			.call_graph = probe->call_graph ? probe->call_graph : call_graph,
			/* An optional one may fire in an interrupt, which can hit perf too. */
			.without_perf = !probe->optional,
		};

		tc_record_plan_add_event(&job->plan, event);
	}
}

static struct tc_error *want_heap(struct tc_record_job *job)
{
	TC_FREED struct tc_loaded_files files = { 0 };

	tc_vec_for(name, &job->allocators)
		tc_vec_push(&files,
			    (struct tc_loaded_file){ tc_find_file(&job->arena, &job->loaded, *name),
						     *name });
	if (files.count)
		return tc_probes_want_heap(&job->probes, &files, true);
	/* For the programs that a command goes on to start. */
	if (!job->user.pids && !job->user.tids) {
		tc_list_system_library(&job->arena, "libc.so.6", &files);
		tc_list_system_library(&job->arena, "libstdc++.so.6", &files);
	}
	tc_vec_append(&files, &job->loaded);
	return tc_probes_want_heap(&job->probes, &files, false);
}

/* The recipe's own line names probes that a person would add; ours stand in for them. */
static struct tc_error *add_probes(struct tc_record_job *job, const struct tc_recipe *recipe,
				   const char *call_graph)
{
	size_t first = job->probes.list.count;

	if (job->probe_sets & 1U << recipe->probes)
		return NULL;
	job->probe_sets |= 1U << recipe->probes;
	if (recipe->probes == TC_PROBES_ALLOCATORS) {
		TC_TRY(want_heap(job));
	} else {
		if (!job->functions.count)
			return tc_fail_usage("%s needs --function NAME or --function FILE:NAME",
					     recipe->name);
		tc_vec_for(functions, &job->functions)
			TC_TRY(tc_probes_want_functions(&job->probes, *functions, &job->loaded));
	}
	plan_probes(job, first, call_graph);
	return NULL;
}

static struct tc_error *add_kprobes(struct tc_record_job *job, const struct tc_recipe *recipe)
{
	const size_t first = job->probes.list.count;

	for (size_t i = 0; i < recipe->kprobes.count; i++)
		TC_TRY(tc_probes_want_optional(&job->probes, recipe->kprobes.at[i]));
	plan_probes(job, first, NULL);
	return NULL;
}

static struct tc_error *add_recipe(struct tc_record_job *job, const char *name)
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
	for (size_t i = 0; i < recipe->unwind.count; i++)
		tc_vec_push(&job->unwind, tc_arena_format(&job->arena, "%s", recipe->unwind.at[i]));
	TC_TRY(add_kprobes(job, recipe));
	if (recipe->probes)
		return add_probes(job, recipe, tc_perf_call_graph(&line));
	if (!line.events.count)
		return tc_fail("%s does not say what to record: it needs a record line with -e",
			       name);
	if (!tc_record_plan_add_tracepoints(&job->plan, &line))
		return tc_fail("%s: this kernel has none of its events, such as %s", name,
			       line.events.at[0].name);
	return NULL;
}

/* A recipe, or mem, whose events depend on the CPU. */
static struct tc_error *add_wanted(struct tc_record_job *job, const char *name,
				   const struct tc_record_run *run)
{
	if (strcmp(name, "mem") != 0)
		return add_recipe(job, name);
	if (!tc_record_plan_add_memory_events(&job->plan))
		run->tell("this CPU offers no sampling of loads and stores, so perf will "
			  "refuse mem; virtual machines seldom have it");
	return NULL;
}

/* An option that says what to probe implies the built-in recipe, if none was named for it. */
static struct tc_error *add_implied(struct tc_record_job *job, enum tc_probe_set set)
{
	for (size_t i = 0; !(job->probe_sets & 1U << set) && tc_builtin_recipe_name(i); i++) {
		TC_AUTO(tc_recipe) struct tc_recipe *recipe = NULL;

		TC_TRY(tc_recipe_load(tc_builtin_recipe_name(i), &recipe));
		if (recipe->probes == set)
			TC_TRY(add_recipe(job, tc_builtin_recipe_name(i)));
	}
	return NULL;
}

static struct tc_error *plan_events(struct tc_record_job *job, const struct tc_record_run *run)
{
	const struct tc_word_list *wanted = &job->user.bare;

	if (!wanted->count && !job->functions.count && !job->allocators.count)
		tc_vec_push(&job->user.bare, DEFAULT_RECIPE);
	for (size_t i = 0; i < wanted->count; i++)
		if (!tc_word_list_has(&(struct tc_word_list){ wanted->at, i }, wanted->at[i]))
			TC_TRY(add_wanted(job, wanted->at[i], run));
	if (job->functions.count)
		TC_TRY(add_implied(job, TC_PROBES_FUNCTIONS));
	return job->allocators.count ? add_implied(job, TC_PROBES_ALLOCATORS) : NULL;
}

/* Among the target's and the probed files. NULL if frame pointers will do. */
static const char *file_without_frame_pointers(struct tc_record_job *job)
{
	TC_FREED struct tc_loaded_files files = { 0 };

	tc_vec_append(&files, &job->loaded);
	tc_vec_for(probe, &job->probes.list)
		if (probe->file && !tc_vec_any(file, &files, file->path == probe->file))
			tc_vec_push(&files, (struct tc_loaded_file){ probe->file, probe->file });
	tc_vec_for(file, &files) {
		TC_DEFER(tc_elf_file_deinit) struct tc_elf_file binary = { 0 };

		tc_error_destroy(tc_elf_file_read(&binary, &job->arena, file->path));
		/* Go always has them, whatever the C library beside it does. */
		if (binary.is_go)
			return NULL;
		if (tc_elf_file_lacks_frame_pointers(&binary))
			return file->name;
	}
	return NULL;
}

static void choose_stacks(struct tc_record_job *job, const struct tc_record_run *run)
{
	if (!job->unwind.count || tc_perf_call_graph(&job->user))
		return;
	const char *file = file_without_frame_pointers(job);

	if (file && tc_record_plan_copy_stacks(&job->plan, &job->unwind))
		run->tell(tc_arena_format(&job->arena,
					  "%s has no frame pointers, so stacks are copied; -g "
					  "costs less, but loses callers",
					  file));
}

static struct tc_error *plan_pause(struct tc_record_job *job, struct tc_record_run *run)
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
	run->control_word = job->argv.count;
	tc_vec_push(&job->argv, tc_arena_format(&job->arena, "--control=fifo:%s", run->fifo));
	return NULL;
}

/* The kernel bounds a buffer by size, not by time, so this is a guess at a busy CPU's rate. */
static struct tc_error *plan_flight(struct tc_record_job *job, struct tc_record_run *run)
{
	if (strcmp(run->output, "-") == 0)
		return tc_fail_usage("--last writes a file, not a pipe");
	run->last_ns = job->last_ns;
	job->plan.pages = TC_MAX(job->plan.pages, job->last_ns / TC_NS_PER_SECOND *
							  FLIGHT_BYTES_PER_SECOND / getpagesize());
	tc_vec_push(&job->argv, "--overwrite");
	return NULL;
}

static struct tc_error *plan_run(struct tc_record_job *job, struct tc_record_run *run)
{
	char *output = tc_arena_format(&job->arena, "%s",
				       job->user.output ? job->user.output : "perf.data");

	for (size_t length = strlen(output); length > 1 && output[length - 1] == '/'; length--)
		output[length - 1] = '\0';
	run->probes = &job->probes;
	run->output = output;
	tc_vec_push(&job->argv, "perf");
	tc_vec_push(&job->argv, "record");
	/* Without -o, perf would write the recording into a pipe that is meant for the command. */
	if (!job->user.output) {
		tc_vec_push(&job->argv, "-o");
		tc_vec_push(&job->argv, output);
	}
	run->rotates = job->user.rotation;
	if (job->last_ns)
		TC_TRY(plan_flight(job, run));
	if (job->paused)
		TC_TRY(plan_pause(job, run));
	TC_TRY(tc_record_plan_arguments(&job->plan, &job->argv));
	if (job->user.command.count)
		tc_vec_push(&job->argv, "--");
	tc_vec_append(&job->argv, &job->user.command);
	tc_vec_push(&job->argv, NULL);
	run->argv = job->argv.at;
	return NULL;
}

struct tc_error *tc_record_job_plan(struct tc_record_job *job, const char *const *words,
				    size_t count, struct tc_record_run *run)
{
	tc_probes_init(&job->probes, &job->arena);
	job->plan = (struct tc_record_plan){ &job->arena, job->probes.tracefs, &job->user };
	TC_TRY(tc_perf_options_parse(&job->user, words, count));
	tc_list_loaded(&job->arena, &job->user, &job->loaded);
	TC_TRY(plan_events(job, run));
	tc_vec_for(note, &job->probes.notes.texts)
		run->tell(*note);
	choose_stacks(job, run);
	return plan_run(job, run);
}
