/* Reads a report's tables as an engineer would, and keeps what is worth a first look. */
#include "report/report.h"
#include "base/map.h"

#include "base/shell.h"
#include "cli/analyse.h"
#include "cli/input.h"
#include "table/words.h"

#define MAX_FINDINGS 7
#define MAX_OF_ONE_TABLE 2
#define PLACE_FRAMES 3
#define FEWEST_FAILURES 10
#define FEWEST_FAILED_SEARCHES 1000
#define SERIOUS_LOSS_PERCENT 1

/* Calls with which programs search for files. */
#define SEARCHES "@(open*|*stat*|*access*|readlink*|execve*)"
#define ROUTINE_ERRORS                                                                             \
	"E@(AGAIN|WOULDBLOCK|INTR|TIMEDOUT|CHILD|NOTTY|INPROGRESS|ALREADY|SPIPE|NODATA|TIME)"
#define GRAVE_ERRORS                                                                               \
	"E@(IO|NOMEM|NOSPC|DQUOT|MFILE|NFILE|NOBUFS|ROFS|STALE|DEADLK|ADDRNOTAVAIL|UCLEAN)"

const struct tc_table *findings_table(const struct findings *findings, const char *name,
				      const char *ending)
{
	const char *whole = tc_pool_format(findings->pool, "%s%s", name, ending);

	tc_vec_for(table, &findings->result->tables)
		if ((*table)->name == whole)
			return *table;
	return NULL;
}

static bool is_from(const struct tc_option *option, const struct tc_option *table)
{
	return tc_option_named(table, option->name) == option;
}

char *findings_command(const struct findings *findings, const char *name, const char *recipe,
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

void findings_keep(struct findings *findings, struct finding finding, char *command)
{
	finding.command = tc_pool_text(findings->pool, command);
	free(command);
	tc_vec_push(&findings->list, finding);
}

bool findings_can_paste(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at < ' ' || *at > '~' || strchr("\\,*?[", *at))
			return false;
	return *name;
}

/* What one site of one process leaks, by whatever paths it is reached. */
struct leak {
	const union tc_value *row;
	int64_t count, bytes;
};

static void add_leak(struct findings *findings, const struct tc_table *table,
		     const struct leak *leak)
{
	struct tc_pool *pool = findings->pool;
	TC_FREED char *text = tc_format("%s: A growing leak at %s", table->name,
					text_in(table, leak->row, "site"));

	if (number_in(table, leak->row, "pid"))
		tc_append(&text, " in process %s", text_in(table, leak->row, "pid"));
	tc_append(&text, ": %s never released", tc_words_number(pool, TC_KIND_COUNT, leak->count));
	if (leak->bytes)
		tc_append(&text, ", holding %s", tc_words_number(pool, TC_KIND_BYTES, leak->bytes));
	findings_keep(findings,
		      (struct finding){ LEAK, leak->bytes ? leak->bytes : leak->count, table,
					tc_pool_format(pool, "%s.", text) },
		      findings_command(findings, "pair", table->name, true));
}

static void find_leaks(struct findings *findings, const struct tc_table *table)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_map_deinit) struct tc_map leaks;

	tc_map_init(&leaks, 2);
	if (tc_table_fact(table, "undecided"))
		findings_examined(findings, table, "leftovers that grow");
	findings_set_aside(findings, table, fact_of(table, "undecided"),
			   "left over, of which the recording cannot tell whether they leak");
	tc_vec_for(row, &table->rows) {
		if (strcmp(text_in(table, *row, "verdict"), "growing") != 0)
			continue;
		const uint64_t key[] = { (uintptr_t)text_in(table, *row, "site"),
					 (uint64_t)number_in(table, *row, "pid") };
		struct leak *leak = tc_map_get(&leaks, key);

		if (!leak)
			tc_map_put(&leaks, key, leak = TC_NEW(&arena, struct leak));
		leak->row = *row;
		leak->count += number_in(table, *row, "count");
		leak->bytes += number_in(table, *row, "bytes");
	}
	tc_map_for(slot, &leaks)
		add_leak(findings, table, slot->value);
}

/* Several frames, as the first is often just free, or a wrapper. Nothing if there are none. */
static void append_place(char **text, const char *lead, const struct tc_table *table,
			 const union tc_value *row, const char *column)
{
	const struct tc_stack *stack =
		tc_table_cell(table, row, tc_table_find(table, column)).stack;

	for (uint32_t i = 0; stack && i < TC_MIN(stack->depth - stack->truncated, PLACE_FRAMES);
	     i++)
		tc_append(text, "%s%s", i ? " < " : lead, stack->frames[i]);
}

static void find_double_frees(struct findings *findings, const struct tc_table *totals)
{
	const struct tc_table *table = findings_table(findings, totals->name, "-double-frees");

	if (table)
		findings_examined(findings, totals, "repeated releases");
	if (!table || !table->rows.count)
		return;
	const union tc_value *row = table->rows.at[0];
	const int64_t count = number_in(table, row, "count");
	TC_FREED char *text =
		tc_format("%s: %s of what was already released, with no allocation seen between",
			  totals->name, tc_words_count(findings->pool, (uint64_t)count, "release"));

	append_place(&text, ", at ", table, row, "second_free");
	append_place(&text, ". It came from ", table, row, "allocation");
	findings_keep(findings,
		      (struct finding){ DOUBLE_FREE, count, table,
					tc_pool_format(findings->pool, "%s.", text) },
		      findings_command(findings, "pair", totals->name, true));
}

static int64_t calls_of(const struct tc_table *calls, const char *name)
{
	tc_vec_for(row, &calls->rows)
		if (text_in(calls, *row, "syscall") == name)
			return number_in(calls, *row, "count");
	return 0;
}

/* Most errors count only where they are the rule. */
static void find_failures(struct findings *findings)
{
	const struct tc_table *table = findings_table(findings, "syscalls", "-errors");
	const struct tc_table *calls = findings_table(findings, "syscalls", "");

	if (calls)
		findings_examined(findings, calls, "failing calls");
	if (!table || !calls)
		return;
	tc_vec_for(row, &table->rows) {
		const char *name = text_in(table, *row, "syscall"),
			   *code = text_in(table, *row, "errno");
		const int64_t errors = number_in(table, *row, "errors"),
			      count = calls_of(calls, name);
		const int64_t fewest = matches(SEARCHES, name) && matches("ENOENT", code)
					       ? FEWEST_FAILED_SEARCHES
					       : FEWEST_FAILURES;
		const bool grave = matches(GRAVE_ERRORS, code);

		if (!grave &&
		    (matches(ROUTINE_ERRORS, code) || errors < fewest || errors < count / 2))
			continue;
		char *command = findings_command(findings, "syscalls", NULL, true);

		if (findings_can_paste(name) && !strchr(name, '"')) {
			tc_append(&command, " --where");
			tc_append_word(&command,
				       tc_pool_format(findings->pool, "syscall == \"%s\"", name));
		}
		tc_append(&command, " --by comm");
		findings_keep(
			findings,
			(struct finding){ grave ? GRAVE_FAILURE : FAILURE, errors, table,
					  tc_pool_format(findings->pool,
							 "syscalls: %s failed with %s in %s of %s.",
							 name, code, text_in(table, *row, "errors"),
							 tc_words_count(findings->pool,
									(uint64_t)count, "call")) },
			command);
	}
}

static void find_losses(struct findings *findings)
{
	const struct tc_provenance *trace = &findings->result->trace;
	const double share = (double)trace->lost / ((double)trace->lost + (double)trace->samples);

	if (!trace->lost)
		return;
	findings_keep(
		findings,
		(struct finding){ share * 100 >= SERIOUS_LOSS_PERCENT ? MUCH_LOST : LITTLE_LOST,
				  .text = tc_pool_format(
					  findings->pool,
					  "The recording lost %s (%s of all). Counts are too low, "
					  "and the longest "
					  "operations are the likeliest to be missing. Record "
					  "with a larger buffer "
					  "(perf record -m) or fewer events.",
					  tc_words_count(findings->pool, trace->lost, "event"),
					  tc_words_number(findings->pool, TC_KIND_SHARE,
							  (int64_t)(share * 1e6))) },
		findings_command(findings, "info", NULL, false));
}

/* The function in which a profile has the most weight of its own. */
static void find_hot_spot(struct findings *findings)
{
	const struct tc_table *table = findings_table(findings, "stacks", "");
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
	if (hottest)
		findings_examined(findings, table, "a hot spot");
	if (!hottest || most < total / 10 || most > total)
		return;
	findings_keep(findings,
		      (struct finding){
			      HOT_SPOT,
			      .text = tc_pool_format(findings->pool,
						     "stacks: %s of the profile is in %s itself.",
						     tc_words_number(findings->pool, TC_KIND_SHARE,
								     (int64_t)(most / total * 1e6)),
						     hottest) },
		      findings_command(findings, "flame", NULL, true));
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
		findings_seek_tails(&findings, *table);
		findings_seek_hangs(&findings, *table);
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
			(union tc_value[]){ { .text = findings_none(&findings) }, { .text = "" } });
	memmove(result->tables.at + 1, result->tables.at,
		(result->tables.count - 1) * sizeof *result->tables.at);
	result->tables.at[0] = table;
	free(findings.list.at);
	free(findings.searches.at);
	free(findings.gaps.at);
}
