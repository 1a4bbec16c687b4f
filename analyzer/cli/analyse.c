#include "cli/analyse.h"

#include "base/shell.h"
#include "cli/input.h"
#include "cli/output.h"
#include "engine/blocked.h"
#include "engine/registry.h"
#include "render/outfile.h"
#include "table/table.h"

#include <unistd.h>

#define REQUEST(member) offsetof(struct tc_request, member)
/* For options that add to the rules. These tables are read by tc_request_init alone. */
#define IN_ORDER REQUEST(rules)

const struct tc_option tc_pairing_options[] = {
	{ "recipe", 'r', TC_OPTION_TEXT, IN_ORDER, "RECIPE",
	  "a built-in recipe or a recipe file; may be repeated (default: those that fit)" },
	{ "event", 'e', TC_OPTION_TEXT, IN_ORDER, "EVENTS",
	  "one stage, with its alternatives between commas; repeat for the next stage. Each is "
	  "SYS:NAME, or SYS:NAME/FILTER/key=EXPR/ with any of nextkey=, size=, match= and alias=" },
	{ "filter", 0, TC_OPTION_TEXT, IN_ORDER, "EXPR", "a filter for the -e before it" },
	{ "key", 'k', TC_OPTION_TEXT, REQUEST(key), "EXPRS",
	  "what ties an end to its start, for events that name no key (default: tid)" },
	{ "dup", 0, TC_OPTION_TEXT, REQUEST(dup), "POLICY",
	  "what a second start on an open key does: last (default), first, queue, stack or "
	  "alternate" },
	{ "cancel", 0, TC_OPTION_TEXT, IN_ORDER, "EVENTS", "events that drop an open start" },
	{ "cycle", 0, TC_OPTION_FLAG, REQUEST(cycle), NULL,
	  "link the last stage back to the first" },
	{ "value", 0, TC_OPTION_TEXT, REQUEST(value), "EXPR",
	  "measure this instead of elapsed time" },
	{ "keep-lossy", 0, TC_OPTION_FLAG, REQUEST(keep_lossy), NULL,
	  "count pairs that span lost records" },
	{ "perins", 0, TC_OPTION_FLAG, REQUEST(per_key), NULL, "a row for each key" },
	{ 0 },
};

const struct tc_option tc_sample_options[] = {
	{ "event", 'e', TC_OPTION_TEXT, IN_ORDER, "EVENTS",
	  "the events to take, as SYS:NAME or SYS:NAME/FILTER/, with globs; may be repeated" },
	{ "filter", 0, TC_OPTION_TEXT, IN_ORDER, "EXPR", "a filter for the -e before it" },
	{ 0 },
};

const struct tc_option tc_grouping_options[] = {
	{ "by", 0, TC_OPTION_TEXT, REQUEST(by), "EXPRS",
	  "group rows by these, such as comm, cpu, stack or NAME=EXPR" },
	{ 0 },
};

const struct tc_option tc_selection_options[] = {
	{ "pid", 'p', TC_OPTION_TEXT, REQUEST(selection.pids), "PIDS", "only these processes" },
	{ "tid", 't', TC_OPTION_TEXT, REQUEST(selection.tids), "TIDS", "only these threads" },
	{ "cpu", 'C', TC_OPTION_TEXT, REQUEST(selection.cpus), "CPUS",
	  "only these CPUs, such as 0,4-7" },
	{ "comm", 'c', TC_OPTION_TEXT, REQUEST(selection.comms), "NAMES",
	  "only tasks with these names, or globs" },
	{ "comms", 0, TC_OPTION_TEXT, REQUEST(selection.comms), "NAMES" },
	{ "cgroup", 0, TC_OPTION_TEXT, REQUEST(selection.cgroups), "CGROUPS",
	  "only tasks in these cgroups, or below them" },
	{ "time", 0, TC_OPTION_TEXT, REQUEST(selection.times), "RANGE",
	  "only what starts in START,STOP (seconds or times of day), or in a share such as "
	  "0%-10%" },
	{ "where", 0, TC_OPTION_TEXT, REQUEST(selection.where), "EXPR", "only where this holds" },
	{ 0 },
};

extern const struct tc_export tc_pairs_export, tc_timeline_export;

struct export
{
	const struct tc_export *is;
	const char *path; /* NULL unless it was asked for */
	struct tc_outfile *file;
	void *model; /* while it is open */
};

struct exports {
	struct export pairs, timeline;
};

static const struct tc_option export_options[] = {
	{ "pairs", 0, TC_OPTION_OUTPUT, offsetof(struct exports, pairs.path), "FILE.csv",
	  "write every pair as CSV; - puts them in place of the tables" },
	{ "timeline", 0, TC_OPTION_OUTPUT, offsetof(struct exports, timeline.path), "FILE.json",
	  "write every pair as a trace event, for Perfetto" },
	{ 0 },
};

const struct tc_command *tc_impl_command(const struct tc_impl *impl, struct tc_arena *arena)
{
	const bool samples = impl->takes == TC_TAKES_SAMPLES;
	TC_FREED TC_VEC(struct tc_option_group) groups = { 0 };
	struct tc_command *command = TC_NEW(arena, struct tc_command);

	tc_vec_push(&groups, (struct tc_option_group){ "Input", tc_input_options });
	if (impl->options)
		tc_vec_push(&groups, (struct tc_option_group){ "Analysis", impl->options });
	tc_vec_push(&groups, (struct tc_option_group){ "Analysis", samples ? tc_sample_options
									   : tc_pairing_options });
	tc_vec_push(&groups, (struct tc_option_group){ "Analysis", tc_grouping_options });
	for (size_t i = 0; impl->flags & TC_IMPL_TIMED && tc_observer_at(i); i++)
		tc_vec_push(&groups, (struct tc_option_group){ "Over time, and the worst cases",
							       tc_observer_at(i)->options });
	tc_vec_push(&groups, (struct tc_option_group){ "Selection", tc_selection_options });
	tc_vec_push(&groups, (struct tc_option_group){ "Symbols", tc_symbol_options });
	tc_vec_push(&groups, (struct tc_option_group){ "Output", tc_output_options });
	tc_vec_push(&groups, (struct tc_option_group){ "Output", tc_stack_output_options });
	if (!samples)
		tc_vec_push(&groups, (struct tc_option_group){ "Output", export_options });
	tc_vec_push(&groups, (struct tc_option_group){ 0 });
	*command = (struct tc_command){
		.name = impl->name,
		.usage = "[-i FILE]... [OPTION]...",
		.summary = impl->summary,
		.groups = tc_arena_copy(arena, groups.at, groups.count * sizeof *groups.at),
		.impl = impl,
	};
	return command;
}

static void add_recipes(struct tc_request *request, const char *list, struct tc_arena *arena)
{
	char *names = tc_arena_format(arena, "%s", list);
	/* A path may hold a comma. */
	const char *separators = strchr(list, '/') ? "" : ",";

	for (const char *name; (name = strsep(&names, separators));) {
		if (!tc_vec_any(earlier, &request->recipes, strcmp(earlier->argument, name) == 0))
			tc_vec_push(&request->recipes, (struct tc_recipe_source){ name });
	}
}

/* A list that is given twice is one longer list. */
static void join(const char **list, const char *between, const char *text, struct tc_arena *arena)
{
	*list = !*list ? text : tc_arena_format(arena, "%s%s%s", *list, between, text);
}

static void add_arg(struct tc_request *request, const struct tc_arg *arg, struct tc_arena *arena)
{
	const struct tc_option *option = arg->option;
	const char *name = option->name;

	if (option->type == TC_OPTION_FLAG) {
		*(bool *)((char *)request + option->offset) = true;
	} else if (option->offset != IN_ORDER) {
		const char **member = (void *)((char *)request + option->offset);

		if (member == &request->selection.where)
			join(member, " && ", tc_arena_format(arena, "(%s)", arg->text), arena);
		else if (member == &request->dup || member == &request->value)
			*member = arg->text;
		else
			join(member, member == &request->selection.times ? " " : ",", arg->text,
			     arena);
	} else if (strcmp(name, "recipe") == 0) {
		add_recipes(request, arg->text, arena);
	} else {
		tc_vec_push(&request->rules,
			    (struct tc_typed_rule){ strcmp(name, "event") == 0	  ? TC_TYPED_EVENTS
						    : strcmp(name, "filter") == 0 ? TC_TYPED_FILTER
										  : TC_TYPED_CANCEL,
						    arg->text });
	}
}

struct tc_error *tc_request_init(struct tc_request *request, const struct tc_impl *impl,
				 const struct tc_args *args, struct tc_arena *arena)
{
	static const struct tc_option *const tables[] = { tc_pairing_options, tc_sample_options,
							  tc_grouping_options,
							  tc_selection_options };

	*request = (struct tc_request){ .impl = impl,
					.args = args,
					.stack_depth = tc_output_stack_depth(args) };
	tc_vec_for(arg, &args->options) {
		for (size_t i = 0; i < TC_COUNT_OF(tables); i++)
			if (tc_option_is_in(arg->option, tables[i]))
				add_arg(request, arg, arena);
		request->keeps_idle |= arg->option == tc_option_named(tc_output_options, "table");
	}
	for (size_t i = 0; impl->flags & TC_IMPL_TIMED && tc_observer_at(i); i++)
		if (tc_args_use(args, tc_observer_at(i)->options))
			tc_vec_push(&request->observers, (struct tc_observer){ tc_observer_at(i) });
	tc_vec_for(source, &request->recipes)
		TC_TRY(tc_recipe_read(source->argument, arena, source));
	return tc_request_check(request);
}

static struct tc_error *check_recipe_files(const struct tc_args *args,
					   const struct tc_request *request)
{
	tc_vec_for(source, &request->recipes)
		if (!tc_recipe_is_builtin(source->argument))
			TC_TRY(tc_output_check(args, &source->argument, 1));
	return NULL;
}

/* The options that say which pairs count, in one order. Merging expects the ids first. */
static const char *selection_of(const struct tc_request *request, const struct tc_input *input,
				struct tc_pool *pool)
{
	const struct tc_selection_request *is = &request->selection;
	const char *const options[][2] = { { "-p", is->pids },		{ "-t", is->tids },
					   { "-C", is->cpus },		{ "--comm", is->comms },
					   { "--cgroup", is->cgroups }, { "--time", is->times },
					   { "--where", is->where } };
	TC_FREED char *words = tc_alloc(1, 1);

	for (size_t i = 0; i < TC_COUNT_OF(options); i++)
		tc_append_option(&words, options[i][0], options[i][1]);
	if (input->suppressions.patterns.count)
		tc_append_word(&words, "--suppressions");
	if (request->keep_lossy)
		tc_append_word(&words, "--keep-lossy");
	return tc_pool_text(pool, words);
}

struct tc_error *tc_analyse(const struct tc_args *args, const char *const *paths, size_t path_count,
			    const struct tc_request *requests, size_t request_count,
			    struct tc_result *result)
{
	for (size_t i = 0; i < request_count; i++)
		TC_TRY(check_recipe_files(args, &requests[i]));
	TC_DEFER(tc_input_deinit) struct tc_input input;

	TC_TRY(tc_input_init(&input, args, paths, path_count, result));
	/* What cannot seek is the terminal, or a pipe to a pager or a filter that writes there. */
	if (requests->streams && lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0)
		tc_progress_bar_stop(&input.bar);
	for (size_t i = 0; input.traces.list.count > 1 && i < request_count; i++)
		tc_vec_for(trace, &input.traces.list)
			if (requests[i].previews)
				TC_TRY(tc_engine_preview(*trace, &requests[i], result->pool));
	tc_vec_for(trace, &input.traces.list) {
		TC_AUTO(tc_result) struct tc_result *part = tc_result_for_trace(result, *trace);

		TC_TRY(tc_engine_run(*trace, &input.symbols, requests, request_count, part));
		if (requests->findings)
			TC_TRY(tc_add_blocked_threads(tc_trace_recording(*trace), requests, part));
		tc_vec_for(table, &part->tables)
			(*table)->selection = selection_of(requests, &input, result->pool);
		TC_TRY(tc_result_merge(result, part));
	}
	return NULL;
}

static struct tc_error *open_export(struct export *export, struct tc_request *request)
{
	if (!export->path)
		return NULL;
	TC_TRY(tc_outfile_create(export->path, &export->file));
	export->model = export->is->open(tc_outfile_writer(export->file));
	tc_vec_push(&request->observers,
		    (struct tc_observer){ &export->is->observer, export->model });
	request->writes_early = true;
	request->streams |= tc_outfile_same(export->path, "-");
	return NULL;
}

static struct tc_error *commit_export(struct export *export)
{
	if (!export->model)
		return NULL;
	export->is->close(TC_TAKE(export->model), true);
	return tc_outfile_commit(export->file);
}

static void discard_exports(struct exports *exports)
{
	for (size_t i = 0; i < 2; i++) {
		const struct export *export = i ? &exports->timeline : &exports->pairs;

		if (export->model)
			export->is->close(export->model, false);
		tc_outfile_destroy(export->file);
	}
}

struct tc_error *tc_run_impl(const struct tc_impl *impl, const struct tc_args *args)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create(impl->name, pool);
	TC_DEFER(discard_exports)
	struct exports exports = { { &tc_pairs_export }, { &tc_timeline_export } };
	TC_DEFER(tc_request_deinit) struct tc_request request;

	TC_TRY(tc_request_init(&request, impl, args, &arena));
	tc_args_apply(args, export_options, &exports);
	TC_TRY(open_export(&exports.pairs, &request));
	TC_TRY(open_export(&exports.timeline, &request));
	/* The CSV's header needs the group columns of every recording. */
	request.previews = exports.pairs.path;
	request.hides_detail = tc_output_is_plain_text(args);
	TC_TRY(tc_analyse(args, NULL, 0, &request, 1, result));
	TC_TRY(commit_export(&exports.pairs));
	TC_TRY(commit_export(&exports.timeline));
	return tc_output_write(args, result);
}
