/* Reads a report's tables as an engineer would, and keeps what is worth a first look. */
#include "cli/report.h"

#include "base/shell.h"
#include "cli/analyse.h"
#include "cli/input.h"
#include "render/words.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <tracecat/map.h>

#define MAX_FINDINGS 7
#define MAX_OF_ONE_TABLE 2
/* A tail is this long and so many times its row's median; or long whatever the median. */
#define SHORTEST_TAIL_NS 1000000
#define TAIL_OVER_MEDIAN 10
#define ALWAYS_SLOW_NS 100000000
#define SHORTEST_HANG_NS 100000000
#define FEWEST_FAILURES 10
#define SERIOUS_LOSS_PERCENT 1

/* Tables whose long pairs are as their programs meant them, for all that a trace can tell. */
#define BY_DESIGN "@(hrtimer|futex)"
/* Tables whose operations all end with an event, and are meant to end soon. */
#define CAN_HANG "@(runq|offcpu|syscalls|block|lock|reclaim|workqueue-run)"
#define ROUTINE_ERRORS                                                                             \
	"E@(AGAIN|WOULDBLOCK|INTR|TIMEDOUT|CHILD|NOTTY|INPROGRESS|ALREADY|SPIPE|NODATA|TIME)"
#define GRAVE_ERRORS                                                                               \
	"E@(IO|NOMEM|NOSPC|DQUOT|MFILE|NFILE|NOBUFS|ROFS|STALE|DEADLK|ADDRNOTAVAIL|UCLEAN)"

/* The most pressing first. */
enum sort {
	MUCH_LOST,
	HANG,
	DOUBLE_FREE,
	LEAK,
	GRAVE_FAILURE,
	TAIL,
	FAILURE,
	LITTLE_LOST,
	HOT_SPOT,
};

struct finding {
	enum sort sort;
	int64_t weight; /* within its sort */
	const struct tc_table *source;
	const char *text, *command;
	/* Of one operation, which other tables may show as well; else tid is 0. */
	int64_t tid, begin_ns, end_ns;
};

struct findings {
	struct tc_result *result;
	struct tc_pool *pool;
	const struct tc_args *args;
	TC_VEC(struct finding) list;
};

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static const struct tc_table *table_named(const struct findings *findings, const char *name,
					  const char *ending)
{
	const char *whole = tc_pool_format(findings->pool, "%s%s", name, ending);

	tc_vec_for(table, &findings->result->tables)
		if ((*table)->name == whole)
			return *table;
	return NULL;
}

/* 0 or "" where the table lacks the column. */
static int64_t number_in(const struct tc_table *table, const union tc_value *row, const char *name)
{
	const size_t column = tc_table_find(table, name);

	return column == TC_NO_COLUMN ? 0 : tc_table_cell(table, row, column).i;
}

static const char *text_in(const struct tc_table *table, const union tc_value *row,
			   const char *name)
{
	const size_t column = tc_table_find(table, name);

	return column == TC_NO_COLUMN ? "" : tc_table_human(table, row, column);
}

static bool is_from(const struct tc_option *option, const struct tc_option *table)
{
	return tc_option_named(table, option->name) == option;
}

/* A command on the same input, that gives this table. With `selected`, of the same selection. */
static char *command_for(const struct findings *findings, const char *name, const char *recipe,
			 bool selected)
{
	char *command = tc_format("tracecat %s", name);
	const bool has_symbols = strcmp(name, "info") != 0;

	tc_vec_for(arg, &findings->args->options) {
		const struct tc_option *option = arg->option;

		if (!is_from(option, tc_input_options) &&
		    !(has_symbols && is_from(option, tc_symbol_options)) &&
		    !(selected && is_from(option, tc_selection_options)))
			continue;
		if (option->letter)
			tc_append(&command, " -%c", option->letter);
		else
			tc_append(&command, " --%s", option->name);
		if (arg->text)
			tc_append_word(&command, arg->text);
	}
	for (size_t i = 0; recipe && tc_builtin_recipe_name(i); i++) {
		if (strcmp(tc_builtin_recipe_name(i), recipe) == 0) {
			tc_append(&command, " -r %s", recipe);
			return command;
		}
	}
	/* Events that were paired by their names have no recipe to ask for. */
	if (recipe) {
		tc_append(&command, " --table");
		tc_append_word(&command, tc_pool_format(findings->pool, "%s*", recipe));
	}
	return command;
}

/* Takes the command. */
static void add(struct findings *findings, struct finding finding, char *command)
{
	finding.command = tc_pool_text(findings->pool, command);
	free(command);
	tc_vec_push(&findings->list, finding);
}

/* Whether any terminal shows the name as it is, and --comm takes it as that one name. */
static bool can_be_pasted(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at < ' ' || *at > '~' || strchr("\\,*?[", *at))
			return false;
	return *name;
}

/* Shows one of the listed cases with all of its events. */
static char *command_for_case(const struct findings *findings, const struct tc_table *main,
			      const struct tc_table *list, const union tc_value *row)
{
	const uint64_t start_us = (uint64_t)number_in(list, row, "start_ns") / 1000;
	const char *comm = text_in(list, row, "comm");
	char *command =
		matches("syscalls", main->name) ? command_for(findings, "syscalls", NULL, false)
		: matches("calls", main->name)	? command_for(findings, "call-delay", NULL, false)
						: command_for(findings, "delay", main->name, false);

	if (main->group_count == 1 && tc_table_find(main, "comm") == 0 && can_be_pasted(comm) &&
	    !tc_args_use(findings->args, tc_selection_options)) {
		tc_append(&command, " --comm");
		tc_append_word(&command, comm);
	} else {
		tc_append(&command, " --time %" PRIu64 ".%06" PRIu64 ",%" PRIu64 ".%06" PRIu64,
			  start_us / 1000000, start_us % 1000000, (start_us + 1) / 1000000,
			  (start_us + 1) % 1000000);
	}
	tc_append(&command, " --worst 1 --detail");
	return command;
}

static struct finding finding_of_case(enum sort sort, const struct tc_table *list,
				      const union tc_value *row)
{
	const int64_t start_ns = number_in(list, row, "start_ns");
	const int64_t duration_ns = number_in(list, row, "duration_ns");
	/* The thread is known to be the pair's own if its time was followed. */
	const bool followed = number_in(list, row, "running_ns") ||
			      number_in(list, row, "waiting_ns") ||
			      number_in(list, row, "blocked_ns");

	return (struct finding){ sort,
				 duration_ns,
				 list,
				 .tid = followed ? number_in(list, row, "tid") : 0,
				 .begin_ns = start_ns,
				 .end_ns = (int64_t)((uint64_t)start_ns + (uint64_t)duration_ns) };
}

/* Each listed case is the maximum of its row. */
static const union tc_value *row_with_maximum(const struct tc_table *table, int64_t max_ns)
{
	tc_vec_for(row, &table->rows)
		if (number_in(table, *row, "max_ns") == max_ns)
			return *row;
	return NULL;
}

static void find_tails(struct findings *findings, const struct tc_table *main)
{
	const struct tc_table *list = table_named(findings, main->name, "-worst");
	const struct tc_table *functions = table_named(findings, "functions", "");
	const struct tc_table *spread =
		functions && matches("calls", main->name) ? functions : main;

	if (!list || matches(BY_DESIGN, main->name))
		return;
	tc_vec_for(row, &list->rows) {
		struct finding tail = finding_of_case(TAIL, list, *row);
		const union tc_value *usual = row_with_maximum(spread, tail.weight);
		const int64_t median_ns = usual ? number_in(spread, usual, "p50_ns") : 0;
		const int64_t times = tail.weight / TC_MAX(median_ns, 1);

		if (!usual || tail.weight < SHORTEST_TAIL_NS ||
		    (times < TAIL_OVER_MEDIAN && tail.weight < ALWAYS_SLOW_NS))
			continue;
		tail.text = tc_pool_format(findings->pool, "%s: %s", main->name,
					   text_in(list, *row, "cause"));
		if (number_in(spread, usual, "count") > 1)
			tail.text = tc_pool_format(findings->pool, "%s The median of %s is %s.",
						   tail.text, text_in(spread, usual, "count"),
						   text_in(spread, usual, "p50_ns"));
		/* What is far out of its row's usual counts for more than what is often slow. */
		tail.weight = tail.weight / 64 * (64 - __builtin_clzll((uint64_t)times | 1));
		add(findings, tail, command_for_case(findings, main, list, *row));
	}
}

static void find_hangs(struct findings *findings, const struct tc_table *main)
{
	const struct tc_table *list = table_named(findings, main->name, "-unfinished");

	if (!list || !matches(CAN_HANG, main->name))
		return;
	tc_vec_for(row, &list->rows) {
		struct finding hang = finding_of_case(HANG, list, *row);

		if (hang.weight < SHORTEST_HANG_NS || !matches("open", text_in(list, *row, "fate")))
			continue;
		hang.text = tc_pool_format(findings->pool, "%s: Possibly hung. %s", main->name,
					   text_in(list, *row, "cause"));
		add(findings, hang, command_for_case(findings, main, list, *row));
	}
}

static void find_leaks(struct findings *findings, const struct tc_table *table)
{
	tc_vec_for(row, &table->rows) {
		const char *verdict = text_in(table, *row, "verdict");
		const int64_t bytes = number_in(table, *row, "bytes");
		const int64_t count = number_in(table, *row, "count");
		TC_FREED char *text = NULL;

		if (strcmp(verdict, "growing") != 0)
			continue;
		tc_append(&text, "%s: A growing leak at %s", table->name,
			  text_in(table, *row, "site"));
		if (number_in(table, *row, "pid"))
			tc_append(&text, " in process %s", text_in(table, *row, "pid"));
		tc_append(&text, ": %s of %s", text_in(table, *row, "count"),
			  text_in(table, *row, "allocs"));
		if (bytes)
			tc_append(&text, ", with %s,", text_in(table, *row, "bytes"));
		tc_append(&text, " were never released.");
		add(findings,
		    (struct finding){ LEAK, bytes ? bytes : count, table,
				      tc_pool_text(findings->pool, text) },
		    command_for(findings, "pair", table->name, true));
	}
}

static void find_double_frees(struct findings *findings, const struct tc_table *main)
{
	const struct tc_table *table = table_named(findings, main->name, "-double-frees");

	if (!table || !table->rows.count)
		return;
	const union tc_value *row = table->rows.at[0];
	const int64_t count = number_in(table, row, "count");

	add(findings,
	    (struct finding){
		    DOUBLE_FREE, count, table,
		    tc_pool_format(findings->pool,
				   "%s: %s at %s of what was already released, with no allocation "
				   "seen between.",
				   main->name,
				   tc_words_count(findings->pool, (uint64_t)count, "release"),
				   text_in(table, row, "site")) },
	    command_for(findings, "pair", main->name, true));
}

static int64_t calls_of(const struct tc_table *calls, const char *name)
{
	tc_vec_for(row, &calls->rows)
		if (text_in(calls, *row, "syscall") == name)
			return number_in(calls, *row, "count");
	return 0;
}

/* Programs probe for files all the time, so most errors count only where they are the rule. */
static void find_failures(struct findings *findings)
{
	const struct tc_table *table = table_named(findings, "syscalls", "-errors");
	const struct tc_table *calls = table_named(findings, "syscalls", "");

	if (!table || !calls)
		return;
	tc_vec_for(row, &table->rows) {
		const char *name = text_in(table, *row, "syscall"),
			   *code = text_in(table, *row, "errno");
		const int64_t errors = number_in(table, *row, "errors"),
			      count = calls_of(calls, name);
		const bool grave = matches(GRAVE_ERRORS, code);

		if (!grave && (matches(ROUTINE_ERRORS, code) || errors < FEWEST_FAILURES ||
			       errors < count / 2))
			continue;
		char *command = command_for(findings, "syscalls", NULL, true);

		if (can_be_pasted(name) && !strchr(name, '"')) {
			tc_append(&command, " --where");
			tc_append_word(&command,
				       tc_pool_format(findings->pool, "syscall == \"%s\"", name));
		}
		tc_append(&command, " --by comm");
		add(findings,
		    (struct finding){ grave ? GRAVE_FAILURE : FAILURE, errors, table,
				      tc_pool_format(findings->pool,
						     "syscalls: %s failed with %s in %s of %s.",
						     name, code, text_in(table, *row, "errors"),
						     tc_words_count(findings->pool, (uint64_t)count,
								    "call")) },
		    command);
	}
}

static void find_losses(struct findings *findings)
{
	const struct tc_provenance *trace = &findings->result->trace;
	const double share = (double)trace->lost / ((double)trace->lost + (double)trace->samples);

	if (!trace->lost)
		return;
	add(findings,
	    (struct finding){
		    share * 100 >= SERIOUS_LOSS_PERCENT ? MUCH_LOST : LITTLE_LOST,
		    .text = tc_pool_format(findings->pool,
					   "The recording lost %s (%s of all). Counts are too low, "
					   "and the longest "
					   "operations are the likeliest to be missing. Record "
					   "with a larger buffer "
					   "(perf record -m) or fewer events.",
					   tc_words_count(findings->pool, trace->lost, "event"),
					   tc_words_number(findings->pool, TC_KIND_SHARE,
							   (int64_t)(share * 1e6))) },
	    command_for(findings, "info", NULL, false));
}

/* The function in which a profile has the most weight of its own. */
static void find_hot_spot(struct findings *findings)
{
	const struct tc_table *table = table_named(findings, "stacks", "");
	const size_t column = table ? tc_table_find_stack(table) : TC_NO_COLUMN;
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_map_deinit) struct tc_map weights;
	const char *hottest = NULL;
	double most = 0, total = 0;

	tc_map_init(&weights, 1);
	for (size_t i = 0; column != TC_NO_COLUMN && i < table->rows.count; i++) {
		const struct tc_stack *stack =
			tc_table_cell(table, table->rows.at[i], column).stack;
		const double weight = (double)number_in(table, table->rows.at[i], "weight");
		const uint64_t leaf = stack->depth ? (uintptr_t)stack->frames[0] : 0;
		double *sum = tc_map_get(&weights, &leaf);

		if (!sum)
			tc_map_put(&weights, &leaf, sum = TC_NEW(&arena, double));
		total += weight;
		*sum += weight;
		if (leaf && *sum > most) {
			most = *sum;
			hottest = stack->frames[0];
		}
	}
	if (!hottest || most < total / 10 || most > total)
		return;
	add(findings,
	    (struct finding){ HOT_SPOT,
			      .text = tc_pool_format(findings->pool,
						     "stacks: %s of the profile is in %s itself.",
						     tc_words_number(findings->pool, TC_KIND_SHARE,
								     (int64_t)(most / total * 1e6)),
						     hottest) },
	    command_for(findings, "flame", NULL, true));
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->sort != b->sort)
		return TC_COMPARE(a->sort, b->sort);
	return a->weight != b->weight ? TC_COMPARE(b->weight, a->weight) : strcmp(a->text, b->text);
}

/* One stall shows as a wait for a CPU, as time off it, and as a slow call: once is enough. */
static bool adds_something(const struct finding *finding, const struct finding *earlier,
			   size_t count)
{
	size_t alike = 0;

	for (size_t i = 0; i < count; i++) {
		if (finding->tid > 0 && finding->tid == earlier[i].tid &&
		    finding->begin_ns < earlier[i].end_ns && earlier[i].begin_ns < finding->end_ns)
			return false;
		alike += finding->source && earlier[i].source == finding->source;
	}
	return alike < MAX_OF_ONE_TABLE;
}

void tc_findings_add(struct tc_result *result, const struct tc_args *args)
{
	static const struct tc_column columns[] = { { "text", TC_KIND_TEXT },
						    { "command", TC_KIND_TEXT } };
	struct findings findings = { result, result->pool, args };
	size_t kept = 0;

	tc_vec_for(table, &result->tables) {
		find_tails(&findings, *table);
		find_hangs(&findings, *table);
		find_leaks(&findings, *table);
		find_double_frees(&findings, *table);
	}
	find_failures(&findings);
	find_losses(&findings);
	find_hot_spot(&findings);
	tc_vec_sort(&findings.list, compare_findings);
	struct tc_table *table = tc_result_add_table(result, "findings", "what to look at first",
						     TC_VIEW_STORY, NULL, 0);

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_vec_for(finding, &findings.list) {
		/* A loss qualifies all the rest, so it is never crowded out. */
		if ((kept >= MAX_FINDINGS && finding->sort != LITTLE_LOST) ||
		    !adds_something(finding, findings.list.at, kept))
			continue;
		tc_table_add_row(table, NULL,
				 (union tc_value[]){ { .text = finding->text },
						     { .text = finding->command } });
		findings.list.at[kept++] = *finding;
	}
	if (!kept)
		tc_table_add_row(
			table, NULL,
			(union tc_value[]){ { .text = "Nothing stands out: no long tail, hang, "
						      "growing leak, failing call or loss." },
					    { .text = "" } });
	memmove(result->tables.at + 1, result->tables.at,
		(result->tables.count - 1) * sizeof *result->tables.at);
	result->tables.at[0] = table;
	free(findings.list.at);
}
