#include "cli/output.h"

#include "render/outfile.h"
#include "render/picture.h"
#include "render/render.h"
#include "render/stacks.h"
#include "table/causes.h"
#include "table/compare.h"
#include "table/gate.h"
#include "table/saved.h"

#include <signal.h>
#include <strings.h>
#include <unistd.h>

/* More than text shows unless -n asks for more. */
#define FEW_ROWS 64

struct output {
	bool json, csv, hist, reverse;
	const char *path, *rows, *depth, *sort, *tables, *gate;
	const char *flame, *folded, *pprof, *weigh;
	/* Worked out from those. */
	enum tc_output_format format;
	struct tc_text_options text;
};

#define AT(member) offsetof(struct output, member)

const struct tc_option tc_output_options[] = {
	{ "json", 0, TC_OPTION_FLAG, AT(json), NULL, "write JSON, with every row and histogram" },
	{ "csv", 0, TC_OPTION_FLAG, AT(csv), NULL, "write CSV, with every row" },
	{ "output", 'o', TC_OPTION_OUTPUT, AT(path), "FILE",
	  "write to FILE; .json, .csv and .html pick the format" },
	{ "rows", 'n', TC_OPTION_TEXT, AT(rows), "N",
	  "rows of each table to show; 0 or 'all' for all" },
	{ "sort", 0, TC_OPTION_TEXT, AT(sort), "COLUMN",
	  "order rows by these columns, largest first; +COLUMN for smallest" },
	{ "table", 0, TC_OPTION_TEXT, AT(tables), "NAME", "keep only these tables" },
	{ "depth", 0, TC_OPTION_TEXT, AT(depth), "N",
	  "frames of each stack to show; 0 or 'all' for all" },
	{ "hist", 0, TC_OPTION_FLAG, AT(hist), NULL, "draw a log-scale histogram under each row" },
	{ "fail-if", 0, TC_OPTION_TEXT, AT(gate), "EXPR",
	  "exit with 3 if this holds for any row, such as 'p99 > 5ms'; may be repeated" },
	{ 0 },
};

const struct tc_option tc_stack_output_options[] = {
	{ "flame", 0, TC_OPTION_OUTPUT, AT(flame), "FILE.svg", "draw the stacks as a flame graph" },
	{ "folded", 0, TC_OPTION_OUTPUT, AT(folded), "FILE",
	  "write the stacks folded, one to a line" },
	{ "pprof", 0, TC_OPTION_OUTPUT, AT(pprof), "FILE", "write the stacks as a pprof profile" },
	{ "weigh", 0, TC_OPTION_TEXT, AT(weigh), "NAME", "what gives a stack its width in those" },
	{ "reverse", 0, TC_OPTION_FLAG, AT(reverse), NULL,
	  "start the graph or the folded stacks from the leaves" },
	{ 0 },
};

void tc_print_message(const char *text)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer out = tc_writer_to(STDERR_FILENO);
	const bool utf8 = tc_screen_detect(&out).utf8;

	tc_write(&out, "tracecat: ");
	do {
		const size_t length = strcspn(text, "\n");

		tc_write_escaped_bytes(&out, text, length,
				       utf8 ? TC_ESCAPE_TERMINAL : TC_ESCAPE_ASCII);
		tc_write_char(&out, '\n');
		text += length + (text[length] != '\0');
	} while (*text);
	tc_error_destroy(tc_writer_flush(&out, "standard error"));
}

static struct tc_error *parse_amount(const char *option, const char *text, size_t *amount)
{
	if (!text)
		return NULL;
	if (strcmp(text, "all") != 0 && (!*text || text[strspn(text, "0123456789")]))
		return tc_fail_usage("%s takes a number or 'all', not '%s'", option, text);
	*amount = strtoul(text, NULL, 10);
	if (!*amount)
		*amount = SIZE_MAX;
	return NULL;
}

static bool ends_with(const char *path, const char *extension)
{
	const char *dot = path ? strrchr(path, '.') : NULL;

	return dot && strcasecmp(dot, extension) == 0;
}

struct tc_error *tc_output_pick_format(bool json, bool csv, const char *path,
				       enum tc_output_format *format)
{
	if (json && csv)
		return tc_fail_usage("choose one of --json and --csv");
	if (json || (!csv && ends_with(path, ".json")))
		*format = TC_OUTPUT_JSON;
	else if (csv || ends_with(path, ".csv"))
		*format = TC_OUTPUT_CSV;
	else if (ends_with(path, ".html") || ends_with(path, ".htm"))
		*format = TC_OUTPUT_HTML;
	else if (ends_with(path, ".svg"))
		return tc_fail_usage("-o writes tables; for a picture use --flame FILE, "
				     "--heatmap=FILE or --chart=FILE");
	else
		*format = TC_OUTPUT_TEXT;
	return NULL;
}

static struct tc_error *read_options(const struct tc_args *args, struct output *output)
{
	*output = (struct output){ 0 };
	tc_args_apply(args, tc_output_options, output);
	tc_args_apply(args, tc_stack_output_options, output);
	TC_TRY(tc_output_pick_format(output->json, output->csv, output->path, &output->format));
	if (output->weigh && !output->flame && !output->folded && !output->pprof)
		return tc_fail_usage("--weigh goes with --flame, --folded or --pprof");
	if (output->reverse && !output->flame && !output->folded)
		return tc_fail_usage("--reverse goes with --flame or --folded");
	output->text.histograms = output->hist;
	TC_TRY(parse_amount("-n", output->rows, &output->text.rows));
	return parse_amount("--depth", output->depth, &output->text.depth);
}

static bool names_output(const struct tc_arg *arg)
{
	return tc_option_is_output(arg->option) && arg->text &&
	       (*arg->text || !tc_option_value_is_optional(arg->option));
}

/* Then the tables give way, as they would spoil it. */
static bool takes_standard_output(const struct tc_args *args)
{
	return tc_vec_any(arg, &args->options,
			  names_output(arg) && tc_outfile_same(arg->text, "-"));
}

static struct tc_error *check_output(const struct tc_args *args, const struct tc_arg *arg,
				     const char *const *inputs, size_t input_count)
{
	TC_FREED TC_VEC(const char *) all = { 0 };

	for (size_t i = 0; i < input_count; i++)
		tc_vec_push(&all, inputs[i]);
	tc_vec_for(other, &args->options) {
		if (other->option->type == TC_OPTION_INPUT)
			tc_vec_push(&all, other->text);
		else if (other->option != arg->option && names_output(other) &&
			 tc_outfile_same(other->text, arg->text))
			return tc_fail_usage("--%s and --%s would both write %s", arg->option->name,
					     other->option->name, arg->text);
	}
	return tc_outfile_check(arg->text, all.at, all.count);
}

bool tc_output_is_plain_text(const struct tc_args *args)
{
	struct output output;

	/* tc_output_check reports any mistake. */
	tc_error_destroy(read_options(args, &output));
	return output.format == TC_OUTPUT_TEXT && !output.tables && !output.gate && !output.flame &&
	       !output.folded && !output.pprof;
}

size_t tc_output_stack_depth(const struct tc_args *args)
{
	struct output output;

	tc_error_destroy(read_options(args, &output));
	return output.text.depth;
}

struct tc_error *tc_output_check(const struct tc_args *args, const char *const *inputs,
				 size_t input_count)
{
	struct output output;

	TC_TRY(read_options(args, &output));
	tc_vec_for(arg, &args->options)
		if (names_output(arg))
			TC_TRY(check_output(args, arg, inputs, input_count));
	if (!output.path && output.format != TC_OUTPUT_TEXT && takes_standard_output(args))
		return tc_fail_usage("two outputs would share standard output; add -o FILE");
	if (output.pprof && tc_outfile_same(output.pprof, "-") && isatty(STDOUT_FILENO))
		return tc_fail_usage("a pprof profile is binary; give --pprof a file");
	return tc_gates_check(args);
}

static bool is_first_with_path(const struct tc_result *result, struct tc_table *const *table)
{
	for (struct tc_table *const *other = result->tables.at; other < table; other++)
		if ((*other)->picture_path == (*table)->picture_path)
			return false;
	return (*table)->picture_path;
}

static struct tc_error *write_pictures(const struct tc_result *result)
{
	tc_vec_for(table, &result->tables) {
		TC_AUTO(tc_outfile) struct tc_outfile *file = NULL;

		if (!is_first_with_path(result, table))
			continue;
		TC_TRY(tc_outfile_create((*table)->picture_path, &file));
		tc_render_pictures(tc_outfile_writer(file), result, (*table)->picture_path);
		TC_TRY(tc_outfile_commit(file));
	}
	return NULL;
}

static struct tc_error *render_flame(struct tc_writer *out, const struct tc_profile *profile)
{
	TC_DEFER(tc_flame_deinit) struct tc_flame flame;
	struct tc_profile old = *profile;

	old.weight.column = tc_compare_old_column(profile->table, profile->weight.column);
	TC_TRY(tc_flame_init(&flame, profile, old.weight.column == TC_NO_COLUMN ? NULL : &old));
	tc_render_flame(out, &flame);
	return NULL;
}

static struct tc_error *write_profiles(const struct output *output, struct tc_result *result)
{
	enum {
		FLAME,
		FOLDED,
		PPROF
	};
	const char *const paths[] = { output->flame, output->folded, output->pprof };
	struct tc_profile profile = { 0 };
	TC_AUTO(tc_table) struct tc_table *with_open = NULL;

	for (size_t i = 0; i < TC_COUNT_OF(paths); i++) {
		TC_AUTO(tc_outfile) struct tc_outfile *file = NULL;

		if (!paths[i])
			continue;
		if (!profile.table) {
			TC_TRY(tc_profile_choose(result, output->weigh, &profile));
			TC_TRY(tc_profile_add_open(&profile, &with_open));
			profile.reversed = output->reverse;
		}
		TC_TRY(tc_outfile_create(paths[i], &file));
		if (i == FLAME)
			TC_TRY(render_flame(tc_outfile_writer(file), &profile));
		else if (i == FOLDED)
			tc_render_folded(tc_outfile_writer(file), &profile);
		else
			TC_TRY(tc_render_pprof(tc_outfile_writer(file), &profile,
					       result->trace.span_ns));
		TC_TRY(tc_outfile_commit(file));
	}
	return NULL;
}

/* Stacks are read to learn where the time went, and the longest waits may not have ended. */
static struct tc_error *add_open_stacks(struct tc_result *result, size_t index)
{
	const struct tc_table *table = result->tables.at[index];

	if (!table->unfinished[TC_UNFINISHED_OPEN].count || table->view != TC_VIEW_ROWS ||
	    tc_table_find_stack(table) == TC_NO_COLUMN)
		return NULL;
	struct tc_table *open = tc_table_gather(table, TC_ROWS_OPEN);

	open->summary = "what had not ended when the recording did, and its time so far";
	open->facts.count = 0;
	tc_vec_push(&result->tables, open);
	memmove(result->tables.at + index + 2, result->tables.at + index + 1,
		(result->tables.count - index - 2) * sizeof open);
	result->tables.at[index + 1] = open;
	return tc_table_finish(open, NULL);
}

/* A comparison has facts even of two tables that had none. */
static bool says_nothing(const struct tc_table *table)
{
	return !table->rows.count &&
	       !tc_vec_any(fact, &table->facts, !tc_starts_with(fact->is.name, "rows_"));
}

/* Of a profile, people read the sums by function before the stacks; CSV is for one sort of row. */
static void arrange_profile(const struct output *output, struct tc_result *result)
{
	struct tc_table **tables = result->tables.at;

	for (size_t i = 0; i + 1 < result->tables.count; i++) {
		struct tc_table *stacks = tables[i];

		if (strcmp(stacks->name, "stacks") != 0 ||
		    !tc_glob_matches("@(callers|callees|?(hot-)functions|libraries)",
				     tables[i + 1]->name))
			continue;
		if (output->format != TC_OUTPUT_CSV) {
			tables[i] = tables[i + 1];
			tables[i + 1] = stacks;
		} else if (!output->tables && !i) {
			tc_result_drop_table(result, i-- + 1);
		}
	}
}

/* JSON has every table, so that scripts and gates can rely on them. People need not see all. */
static struct tc_error *choose_tables(const struct output *output, struct tc_result *result)
{
	if (output->format == TC_OUTPUT_JSON)
		return NULL;
	arrange_profile(output, result);
	if (output->format != TC_OUTPUT_CSV && !output->tables)
		TC_TRY(tc_result_fold_causes(result, output->text.rows));
	for (size_t i = result->tables.count; i--;) {
		const struct tc_table *table = result->tables.at[i];
		const bool is_detail =
			table->view == TC_VIEW_DETAIL && output->format == TC_OUTPUT_TEXT;
		const bool is_for_page =
			tc_table_is_heatmap_sample(table) && output->format != TC_OUTPUT_HTML;

		if (!output->tables && (is_detail || is_for_page ? result->tables.count > 1
								 : i && says_nothing(table)))
			tc_result_drop_table(result, i);
		else if (output->format == TC_OUTPUT_TEXT)
			TC_TRY(add_open_stacks(result, i));
	}
	return NULL;
}

static struct tc_error *write_tables(const struct output *output, struct tc_result *result)
{
	TC_AUTO(tc_outfile) struct tc_outfile *file = NULL;

	TC_TRY(choose_tables(output, result));
	TC_TRY(tc_outfile_create(output->path ? output->path : "-", &file));
	struct tc_writer *out = tc_outfile_writer(file);

	if (output->format == TC_OUTPUT_JSON) {
		tc_saved_write(out, result);
	} else if (output->format == TC_OUTPUT_CSV) {
		tc_render_csv(out, result);
	} else if (output->format == TC_OUTPUT_HTML) {
		TC_TRY(tc_render_page(out, result));
	} else {
		struct tc_screen screen = tc_screen_detect(out);

		tc_render_text(&screen, result, &output->text);
	}
	return tc_outfile_commit(file);
}

/* Text shows a few stacks of what may be a million, and putting stacks in order is slow. */
static void sort_only_shown_stacks(const struct output *output, struct tc_result *result)
{
	tc_vec_for(each, &result->tables) {
		struct tc_table *table = *each;

		if (output->text.rows < FEW_ROWS && table->view == TC_VIEW_ROWS && !table->limit &&
		    !table->conclusion && tc_table_find_stack(table) != TC_NO_COLUMN)
			table->shown_rows = FEW_ROWS;
	}
}

struct tc_error *tc_output_write(const struct tc_args *args, struct tc_result *result)
{
	struct output output;

	TC_TRY(read_options(args, &output));
	/* A reader that leaves early must not cost the notes, nor a size limit its message. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (tc_output_is_plain_text(args))
		sort_only_shown_stacks(&output, result);
	TC_TRY(tc_result_finish(result, output.sort));
	TC_TRY(write_pictures(result));
	const bool saw_starts = tc_result_saw_starts(result);

	if (output.tables)
		TC_TRY(tc_result_select(result, output.tables));
	TC_AUTO(tc_error) struct tc_error *verdict = NULL;

	TC_TRY(tc_gates_judge(args, result, saw_starts, &verdict));
	TC_TRY(write_profiles(&output, result));
	if (output.path || !takes_standard_output(args))
		TC_TRY(write_tables(&output, result));
	tc_vec_for(note, &result->notes.texts)
		tc_print_message(*note);
	return TC_TAKE(verdict);
}
