/* tracecat pack: a recording and all that is kept beside it, in one file. */
#include "perfdata/pack.h"
#include "base/pool.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "render/outfile.h"
#include "table/words.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct tc_option pack_options[] = {
	{ "input", 'i', TC_OPTION_INPUT, 0, "FILE",
	  "the recording; repeat it for the parts of one (default: perf.data)" },
	{ "output", 'o', TC_OPTION_TEXT, 0, "FILE",
	  "the pack (default: the input's name.tar.zst)" },
	{ 0 },
};

static void tell_contents(const char *output, const struct tc_recording *recording,
			  const struct tc_pack_contents *contents, struct tc_pool *pool)
{
	TC_FREED char *told = tc_format("%s holds:\n- the recording, with its stacks, paths and "
					"command line",
					output);
	uint32_t has = 0;

	for (uint32_t i = 0; i < recording->type_count; i++)
		has |= recording->types[i]->has;
	if (has & TC_HAS_USER_STACK)
		tc_append(&told, "\n- copies of stack memory, with any secrets in them");
	tc_vec_for(kept, &contents->kept)
		tc_append(&told, "\n- %s", *kept);
	tc_append(&told, "\n- %s and %s\nOnly you can read it. Share it with care.",
		  tc_words_count(pool, contents->binaries, "binary file"),
		  tc_words_count(pool, contents->jit_maps, "JIT map"));
	tc_print_message(told);
}

static struct tc_error *write_pack(const struct tc_trace *trace, const char *output,
				   struct tc_result *result)
{
	TC_AUTO(tc_outfile) struct tc_outfile *file = NULL;
	TC_DEFER(tc_pack_contents_deinit) struct tc_pack_contents contents = { 0 };

	umask(077);
	TC_TRY(tc_outfile_create(output, &file));
	tc_outfile_make_private(file);
	TC_TRY(tc_pack_write(trace, tc_outfile_writer(file), &result->notes, &contents));
	TC_TRY(tc_outfile_commit(file));
	tc_vec_for(note, &result->notes.texts)
		tc_print_message(*note);
	tell_contents(output, tc_trace_recording(trace), &contents, result->pool);
	return NULL;
}

static struct tc_error *run(const struct tc_args *args)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create("pack", pool);
	TC_DEFER(tc_traces_deinit) struct tc_traces traces = { 0 };
	TC_FREED TC_VEC(const char *) paths = { 0 };
	const char *output = NULL;

	tc_vec_for(arg, &args->options) {
		if (arg->option->letter == 'o')
			output = arg->text;
		else if (strcmp(arg->text, "-") == 0)
			return tc_fail_usage("pack takes a file, not standard input");
		else
			tc_vec_push(&paths, arg->text);
	}
	if (!paths.count)
		tc_vec_push(&paths, "perf.data");
	if (!output)
		output = tc_pool_format(pool, "%.*s.tar.zst",
					(int)strlen(*paths.at) - tc_ends_with(*paths.at, "/"),
					*paths.at);
	if (tc_outfile_same(output, "-") && isatty(STDOUT_FILENO))
		return tc_fail_usage("a pack is binary; give -o a file");
	TC_TRY(tc_outfile_check(output, paths.at, paths.count));
	TC_TRY(tc_traces_open(
		&traces, paths.at, paths.count,
		&(struct tc_trace_options){ .notes = &result->notes, .stop_fd = -1 }));
	if (traces.list.count > 1)
		return tc_fail_usage("these are %zu recordings; pack each by itself",
				     traces.list.count);
	return write_pack(traces.list.at[0], output, result);
}

const struct tc_command tc_pack_command = {
	.name = "pack",
	.usage = "[-i FILE]... [-o FILE]",
	.summary = "put a recording and all that is kept beside it in one file, which -i opens",
	.groups = (const struct tc_option_group[]){ { "Packing", pack_options }, { 0 } },
	.run = run,
};
