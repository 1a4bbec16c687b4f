#include "cli/input.h"

#include "base/workers.h"
#include "cli/output.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

struct input_settings {
	const char *path, *formats_from;
	uint64_t jobs;
	bool force;
};

#define INPUT(member) offsetof(struct input_settings, member)
#define SYMBOLS(member) offsetof(struct tc_symbol_options, member)

const struct tc_option tc_input_options[] = {
	{ "input", 'i', TC_OPTION_INPUT, INPUT(path), "FILE",
	  "a recording, a pack, a --threads directory, or - for standard input; may be repeated "
	  "(default: perf.data)" },
	{ "formats-from", 0, TC_OPTION_INPUT, INPUT(formats_from), "FILE",
	  "take tracepoint formats from another recording of the same boot" },
	{ "jobs", 0, TC_OPTION_COUNT, INPUT(jobs), "N",
	  "work on this many threads (default: one for each CPU that may be used)" },
	{ "force", 'f', TC_OPTION_FLAG, INPUT(force), NULL,
	  "accepted as in perf; a file's owner is never checked" },
	{ 0 },
};

const struct tc_option tc_symbol_options[] = {
	{ "kallsyms", 0, TC_OPTION_INPUT, SYMBOLS(kallsyms), "FILE",
	  "a copy of the recorded machine's /proc/kallsyms" },
	{ "vmlinux", 0, TC_OPTION_INPUT, SYMBOLS(vmlinux), "FILE", "the recorded kernel's image" },
	{ "symfs", 0, TC_OPTION_INPUT, SYMBOLS(symfs), "DIR", "look for binaries under this root" },
	{ "buildid-dir", 0, TC_OPTION_INPUT, SYMBOLS(buildid_dir), "DIR",
	  "perf's build-id cache (default: ~/.debug)" },
	{ "lines", 0, TC_OPTION_FLAG, SYMBOLS(lines), NULL, "add file:line to each frame" },
	{ "no-inline", 0, TC_OPTION_FLAG, SYMBOLS(no_inline), NULL, "leave out inlined frames" },
	{ "debuginfod", 0, TC_OPTION_FLAG, SYMBOLS(debuginfod), NULL,
	  "fetch missing binaries from the servers in DEBUGINFOD_URLS" },
	{ "wrapper", 0, TC_OPTION_TEXT, SYMBOLS(wrappers), "GLOB",
	  "a function that only wraps an allocator, and so is no owner; may be repeated" },
	{ "own-library", 0, TC_OPTION_TEXT, SYMBOLS(own_libraries), "GLOB",
	  "a shared library whose functions can be owners; may be repeated" },
	{ "suppressions", 0, TC_OPTION_INPUT, SYMBOLS(suppression_path), "FILE",
	  "hide the allocations that its leak:PATTERN lines match; may be repeated" },
	{ 0 },
};

const struct tc_option tc_saved_input_options[] = {
	{ "input", 'i', TC_OPTION_INPUT, 0, "FILE", "the same as naming FILE; may be repeated" },
	{ "mixed", 0, TC_OPTION_FLAG, 0, NULL, "take results of other selections or recipe files" },
	{ 0 },
};

struct tc_error *tc_saved_inputs_init(struct tc_saved_inputs *inputs, const struct tc_args *args)
{
	*inputs = (struct tc_saved_inputs){ 0 };
	tc_vec_for(arg, &args->options) {
		if (arg->option == &tc_saved_input_options[0])
			tc_vec_push(&inputs->paths, arg->text);
		inputs->mixed |= arg->option == &tc_saved_input_options[1];
	}
	if (inputs->paths.count && args->operands.count)
		return tc_fail_usage("give -i before every file, or before none");
	tc_vec_append(&inputs->paths, &args->operands);
	return NULL;
}

static bool any_is_pipe(const char *const *paths, size_t count)
{
	struct stat status;

	for (size_t i = 0; i < count; i++)
		if ((strcmp(paths[i], "-") ? stat(paths[i], &status)
					   : fstat(STDIN_FILENO, &status)) == 0 &&
		    S_ISFIFO(status.st_mode))
			return true;
	return false;
}

/* While a live pipe is read, Ctrl-C ends the recording and not the analysis. */
static struct tc_error *open_traces(struct tc_input *input, const char *const *paths, size_t count,
				    struct tc_trace_options options)
{
	sigset_t interrupt;

	sigemptyset(&interrupt);
	if (any_is_pipe(paths, count))
		sigaddset(&interrupt, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt, NULL);
	TC_DEFER(tc_close) const int stop_fd = signalfd(-1, &interrupt, SFD_CLOEXEC | SFD_NONBLOCK);

	options.stop_fd = stop_fd;
	struct tc_error *err = tc_traces_open(&input->traces, paths, count, &options);

	sigtimedwait(&interrupt, NULL, &(struct timespec){ 0 });
	sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
	return err;
}

/* The files that make up a recording are known only after opening it. */
static struct tc_error *check_outputs(const struct tc_input *input, const struct tc_args *args)
{
	static const char *const suffixes[] = { ".kallsyms", ".pauses" };

	tc_vec_for(trace, &input->traces.list) {
		const struct tc_trace_extras *extras = tc_trace_extras(*trace);

		TC_TRY(tc_output_check(args, extras->paths, extras->path_count));
		for (size_t i = 0; i < TC_COUNT_OF(suffixes); i++) {
			TC_FREED char *kept =
				tc_kept_path(tc_trace_recording(*trace)->path, suffixes[i]);

			if (kept)
				TC_TRY(tc_output_check(args, &(const char *){ kept }, 1));
		}
	}
	return NULL;
}

static struct tc_error *read_symbol_options(struct tc_input *input, const struct tc_args *args)
{
	tc_args_apply(args, tc_symbol_options, &input->symbols);
	tc_vec_for(arg, &args->options) {
		if (!tc_option_is_in(arg->option, tc_symbol_options))
			continue;
		if (arg->option->offset == SYMBOLS(wrappers))
			tc_append(&input->wrappers, "%s\n", arg->text);
		if (arg->option->offset == SYMBOLS(own_libraries))
			tc_append(&input->own_libraries, "%s\n", arg->text);
		if (arg->option->offset == SYMBOLS(suppression_path)) {
			TC_TRY(tc_suppressions_read(&input->suppressions, arg->text));
			input->symbols.suppressions = &input->suppressions;
		}
	}
	input->symbols.wrappers = input->wrappers;
	input->symbols.own_libraries = input->own_libraries;
	return NULL;
}

struct tc_error *tc_input_init(struct tc_input *input, const struct tc_args *args,
			       const char *const *paths, size_t path_count,
			       struct tc_result *result)
{
	struct input_settings settings = { .path = "perf.data", .jobs = tc_thread_count() };
	TC_FREED TC_VEC(const char *) given = { 0 };

	*input = (struct tc_input){ 0 };
	tc_args_apply(args, tc_input_options, &settings);
	if (!settings.jobs || settings.jobs > TC_MAX_THREADS)
		return tc_fail_usage("--jobs must be from 1 to %d", TC_MAX_THREADS);
	tc_set_thread_count(settings.jobs);
	TC_TRY(read_symbol_options(input, args));
	tc_vec_for(arg, &args->options)
		if (arg->option == &tc_input_options[0])
			tc_vec_push(&given, arg->text);
	if (!path_count) {
		paths = given.count ? given.at : &settings.path;
		path_count = TC_MAX(given.count, 1);
	}
	TC_TRY(tc_output_check(args, paths, path_count));
	tc_progress_bar_start(&input->bar);
	TC_TRY(open_traces(input, paths, path_count,
			   (struct tc_trace_options){ settings.formats_from, &result->notes,
						      &input->bar.progress }));
	return check_outputs(input, args);
}

void tc_input_deinit(struct tc_input *input)
{
	tc_progress_bar_stop(&input->bar);
	tc_traces_deinit(&input->traces);
	tc_suppressions_deinit(&input->suppressions);
	free(input->wrappers);
	free(input->own_libraries);
}

struct tc_result *tc_result_for_trace(const struct tc_result *whole, const struct tc_trace *trace)
{
	const struct tc_recording *recording = tc_trace_recording(trace);
	struct tc_result *result = tc_result_create(whole->command, whole->pool);

	result->trace = (struct tc_provenance){
		.recordings = 1,
		.samples = recording->samples,
		.lost = recording->lost,
		.cpus = recording->cpu_count,
		.span_ns = (int64_t)(recording->last_ns - recording->first_ns),
	};
	tc_result_add_origin(
		result,
		&(struct tc_origin){
			.host = tc_pool_text(whole->pool, recording->host),
			.kernel = tc_pool_text(whole->pool, recording->kernel_release),
			.file = tc_pool_text(whole->pool, recording->path),
			.first_ns = (int64_t)recording->first_ns,
			.first_wall_ns = recording->has_wall_clock
						 ? (int64_t)(recording->first_ns +
							     (uint64_t)recording->wall_offset_ns)
						 : 0,
		});
	/* Whatever its name, packing or order of parts; as text, to be the same on any machine. */
	TC_FREED char *identity =
		tc_format("%s %" PRIu64 " %" PRIu64 " %" PRIu64, recording->host,
			  recording->first_ns, recording->last_ns, recording->samples);

	if (recording->last_ns)
		tc_vec_push(&result->sources, XXH3_64bits(identity, strlen(identity)));
	return result;
}
