#include "cli/output.h"

#include "render/file.h"
#include "render/render.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
};

struct output {
	bool json, csv, hist;
	const char *path, *rows, *depth, *sort, *tables;
	const char *flame, *folded, *pprof, *weigh;
	/* Worked out from those. */
	enum format format;
	struct tc_text_options text;
};

#define AT(member) offsetof(struct output, member)

const struct tc_option tc_output_options[] = {
	{ "json", 0, TC_OPTION_FLAG, AT(json), NULL, "write JSON, with every row and histogram" },
	{ "csv", 0, TC_OPTION_FLAG, AT(csv), NULL, "write CSV, with every row" },
	{ "output", 'o', TC_OPTION_TEXT, AT(path), "FILE",
	  "write to FILE; .json, .csv and .html pick the format" },
	{ "rows", 'n', TC_OPTION_TEXT, AT(rows), "N",
	  "rows of each table to show; 0 or 'all' for all" },
	{ "sort", 0, TC_OPTION_TEXT, AT(sort), "COLUMN",
	  "order rows by these columns, largest first; +COLUMN for smallest" },
	{ "table", 0, TC_OPTION_TEXT, AT(tables), "NAME", "keep only these tables" },
	{ "depth", 0, TC_OPTION_TEXT, AT(depth), "N",
	  "frames of each stack to show; 0 or 'all' for all" },
	{ "hist", 0, TC_OPTION_FLAG, AT(hist), NULL, "draw a log-scale histogram under each row" },
	{ 0 },
};

const struct tc_option tc_stack_output_options[] = {
	{ "flame", 0, TC_OPTION_TEXT, AT(flame), "FILE.svg", "draw the stacks as a flame graph" },
	{ "folded", 0, TC_OPTION_TEXT, AT(folded), "FILE",
	  "write the stacks folded, one to a line" },
	{ "pprof", 0, TC_OPTION_TEXT, AT(pprof), "FILE", "write the stacks as a pprof profile" },
	{ "weigh", 0, TC_OPTION_TEXT, AT(weigh), "NAME", "what gives a stack its width in those" },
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

static struct tc_error *read_options(const struct tc_args *args, struct output *output)
{
	*output = (struct output){ 0 };
	tc_args_apply(args, tc_output_options, output);
	tc_args_apply(args, tc_stack_output_options, output);
	if (output->json && output->csv)
		return tc_fail_usage("choose one of --json and --csv");
	if (output->json || (!output->csv && ends_with(output->path, ".json")))
		output->format = FORMAT_JSON;
	else if (output->csv || ends_with(output->path, ".csv"))
		output->format = FORMAT_CSV;
	output->text.histograms = output->hist;
	TC_TRY(parse_amount("-n", output->rows, &output->text.rows));
	return parse_amount("--depth", output->depth, &output->text.depth);
}

struct tc_error *tc_output_check(const struct tc_args *args, const char *const *inputs,
				 size_t input_count)
{
	struct output output;

	TC_TRY(read_options(args, &output));
	return output.path ? tc_file_check(output.path, inputs, input_count) : NULL;
}

static struct tc_error *write_tables(const struct output *output, const struct tc_result *result)
{
	TC_AUTO(tc_file) struct tc_file *file = NULL;

	TC_TRY(tc_file_create(output->path ? output->path : "-", &file));
	struct tc_writer *out = tc_file_writer(file);

	if (output->format == FORMAT_JSON) {
		tc_render_json(out, result);
	} else if (output->format == FORMAT_CSV) {
		tc_render_csv(out, result);
	} else {
		struct tc_screen screen = tc_screen_detect(out);

		tc_render_text(&screen, result, &output->text);
	}
	return tc_file_commit(file);
}

struct tc_error *tc_output_write(const struct tc_args *args, struct tc_result *result)
{
	struct output output;

	TC_TRY(read_options(args, &output));
	if (output.tables)
		TC_TRY(tc_result_select(result, output.tables));
	TC_TRY(tc_result_finish(result, output.sort));
	TC_TRY(write_tables(&output, result));
	tc_vec_for(note, &result->notes.texts)
		tc_print_message(*note);
	return NULL;
}
