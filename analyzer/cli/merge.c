/* tracecat merge: the sum of saved results. */
#include "base/pool.h"
#include "cli/command.h"
#include "cli/output.h"
#include "render/saved.h"

#include <string.h>
#include <sys/stat.h>
#include <tracecat/map.h>
#include <unistd.h>

/* Overlapping globs would otherwise count a host twice. */
static struct tc_error *check_distinct(const struct tc_args *args)
{
	TC_DEFER(tc_map_deinit) struct tc_map seen = { 0 };

	tc_map_init(&seen, 2);
	tc_vec_for(path, &args->operands) {
		struct stat status;

		if (strcmp(*path, "-") ? stat(*path, &status) : fstat(STDIN_FILENO, &status))
			continue;
		const uint64_t file[] = { status.st_dev, status.st_ino };
		const char *const *earlier = tc_map_get(&seen, file);

		if (earlier)
			return tc_fail_usage("%s and %s are one file, which would count twice",
					     *earlier, *path);
		tc_map_put(&seen, file, path);
	}
	return NULL;
}

static struct tc_error *run(const struct tc_args *args)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *sum = NULL;

	if (!args->operands.count)
		return tc_fail_usage("merge needs results that were saved with --json: files, or - "
				     "for standard input");
	TC_TRY(check_distinct(args));
	TC_TRY(tc_output_check(args, args->operands.at, args->operands.count));
	tc_vec_for(path, &args->operands)
		TC_TRY(tc_saved_read_path(*path, pool, &sum));
	return tc_output_write(args, sum);
}

const struct tc_command tc_merge_command = {
	.name = "merge",
	.usage = "FILE.json... [OPTION]...",
	.summary = "add up saved results, as if their recordings were analysed together",
	.groups = (const struct tc_option_group[]){ { "Output", tc_output_options },
						    { "Output", tc_stack_output_options },
						    { 0 } },
	.takes_operands = true,
	.run = run,
};
