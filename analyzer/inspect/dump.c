/* tracecat dump: events in time order. As an impl that prints, it gets -e and the selectors. */
#include "base/pool.h"
#include "cli/analyse.h"
#include "cli/input.h"
#include "cli/output.h"
#include "engine/analysis.h"
#include "inspect/event_line.h"
#include "render/outfile.h"
#include "render/screen.h"

/* What every timeline shares. */
struct destination {
	const char *path;
	bool json, csv, stacks;
	uint64_t last;
	enum tc_output_format format;
	struct tc_outfile *file;
	char *csv_heading;
};

struct kept_line {
	uint64_t sequence;
	char *text;
};

/* The last lines of one CPU. */
struct ring {
	TC_VEC(struct kept_line) lines;
	uint64_t seen;
};

struct dump {
	struct destination *to;
	struct tc_run *run;
	struct tc_writer *out;
	struct tc_line_maker maker;
	struct tc_map ring_by_cpu;
	struct tc_writer scratch;
	uint64_t sequence;
};

#define AT(member) offsetof(struct destination, member)

static const struct tc_option options[] = {
	{ "last", 0, TC_OPTION_COUNT, AT(last), "N",
	  "only each CPU's final N samples, with their stacks" },
	{ "stacks", 'g', TC_OPTION_FLAG, AT(stacks), NULL, "show each sample's stack" },
	{ "json", 0, TC_OPTION_FLAG, AT(json), NULL, "write one JSON object to a line" },
	{ "csv", 0, TC_OPTION_FLAG, AT(csv), NULL, "write CSV, with a column for each field" },
	{ "output", 'o', TC_OPTION_OUTPUT, AT(path), "FILE",
	  "write to FILE; .json and .csv pick the format" },
	{ 0 },
};

static struct tc_error *write_heading(struct dump *dump)
{
	struct destination *to = dump->to;
	TC_DEFER(tc_writer_deinit) struct tc_writer heading = { 0 };

	tc_write_csv_heading(&dump->maker, &heading);
	if (!to->csv_heading) {
		to->csv_heading = tc_format("%s", tc_writer_text(&heading));
		tc_write(dump->out, to->csv_heading);
	}
	return strcmp(to->csv_heading, tc_writer_text(&heading)) == 0
		       ? NULL
		       : tc_fail("%s has other fields than the recordings before it, so they "
				 "cannot "
				 "share one CSV",
				 dump->run->recording->path);
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct dump *dump = state;
	struct destination *to = dump->to;

	tc_map_init(&dump->ring_by_cpu, 1);
	if (!to->file)
		TC_TRY(tc_outfile_create(to->path, &to->file));
	dump->run = analysis->run;
	dump->out = tc_outfile_writer(to->file);
	dump->maker = (struct tc_line_maker){
		to->format == TC_OUTPUT_JSON  ? TC_LINE_JSON
		: to->format == TC_OUTPUT_CSV ? TC_LINE_CSV
					      : TC_LINE_TEXT,
		tc_screen_detect(dump->out).utf8 ? TC_ESCAPE_TERMINAL : TC_ESCAPE_ASCII,
		to->stacks || to->last,
		dump->run->world,
	};
	for (size_t i = 0; tc_analysis_event_type(analysis, i); i++) {
		const struct tc_event_type *type = tc_analysis_event_type(analysis, i);

		tc_line_maker_add(&dump->maker,
				  &(struct tc_scope){ dump->run->world, type,
						      dump->run->routes.at[type->index].detail });
		if (type->format_missing && type->has & TC_HAS_PAYLOAD)
			tc_analysis_note(analysis,
					 "the recording has lost its tracepoint formats, so "
					 "fields are not shown; give --formats-from FILE");
	}
	return to->format == TC_OUTPUT_CSV ? write_heading(dump) : NULL;
}

static void keep_line(struct dump *dump, const struct tc_event *event)
{
	const uint64_t cpu = (uint32_t)event->cpu;
	struct ring *ring = tc_map_get(&dump->ring_by_cpu, &cpu);

	if (!ring) {
		ring = tc_alloc(1, sizeof *ring);
		tc_map_put(&dump->ring_by_cpu, &cpu, ring);
	}
	if (ring->lines.count < dump->to->last)
		tc_vec_push(&ring->lines, (struct kept_line){ 0 });
	struct kept_line *line = &ring->lines.at[ring->seen++ % dump->to->last];

	tc_writer_clear(&dump->scratch);
	tc_write_event_line(&dump->maker, event, &dump->scratch);
	const size_t size_bytes = tc_writer_held_bytes(&dump->scratch) + 1;

	line->sequence = dump->sequence;
	line->text = memcpy(tc_resize(line->text, size_bytes, 1), tc_writer_text(&dump->scratch),
			    size_bytes);
}

static void sample(void *state, const struct tc_pair *pair)
{
	struct dump *dump = state;

	dump->sequence++;
	if (dump->to->last)
		keep_line(dump, pair->event);
	else
		tc_write_event_line(&dump->maker, pair->event, dump->out);
	dump->run->stopped = dump->out->failure;
}

static int compare_lines(const void *a, const void *b)
{
	return TC_COMPARE(((const struct kept_line *)a)->sequence,
			  ((const struct kept_line *)b)->sequence);
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	struct dump *dump = state;
	TC_FREED TC_VEC(struct kept_line) lines = { 0 };

	tc_map_for(slot, &dump->ring_by_cpu)
		tc_vec_for(line, &((struct ring *)slot->value)->lines)
			tc_vec_push(&lines, *line);
	tc_vec_sort(&lines, compare_lines);
	tc_vec_for(line, &lines)
		tc_write(dump->out, line->text);
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct dump *dump = state;

	tc_map_for(slot, &dump->ring_by_cpu) {
		struct ring *ring = slot->value;

		tc_vec_for(line, &ring->lines)
			free(line->text);
		free(ring->lines.at);
		free(ring);
	}
	tc_map_deinit(&dump->ring_by_cpu);
	tc_writer_deinit(&dump->scratch);
	tc_line_maker_deinit(&dump->maker);
}

static const struct tc_impl dump_impl = {
	TC_IMPL_HEADER,
	.name = "dump",
	.summary = "events in time order, with their fields decoded",
	.takes = TC_TAKES_SAMPLES,
	.state_bytes = sizeof(struct dump),
	.begin = begin,
	.sample = sample,
	.report = report,
	.end = end,
};

static void destination_deinit(struct destination *to)
{
	tc_outfile_destroy(to->file);
	free(to->csv_heading);
}

static struct tc_error *run(const struct tc_args *args)
{
	TC_DEFER(destination_deinit) struct destination to = { .path = "-", .last = UINT64_MAX };
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create(dump_impl.name, pool);
	TC_DEFER(tc_request_deinit) struct tc_request request;

	TC_TRY(tc_request_init(&request, &dump_impl, args, &arena));
	tc_args_apply(args, options, &to);
	TC_TRY(tc_output_pick_format(to.json, to.csv, to.path, &to.format));
	if (to.format == TC_OUTPUT_HTML)
		return tc_fail_usage("dump writes text, JSON or CSV; report writes a page");
	if (!to.last)
		return tc_fail_usage("--last needs a number above 0");
	if (to.last == UINT64_MAX)
		to.last = 0;
	request.state = &(struct dump){ &to };
	request.streams = tc_outfile_same(to.path, "-");
	TC_TRY(tc_analyse(args, NULL, 0, &request, 1, result));
	TC_TRY(tc_outfile_commit(to.file));
	tc_vec_for(note, &result->notes.texts)
		tc_print_message(*note);
	return NULL;
}

const struct tc_command tc_dump_command = {
	.name = "dump",
	.usage = "[-i FILE]... [OPTION]...",
	.summary = "events in time order, with their fields decoded",
	.groups = (const struct tc_option_group[]){ { "Input", tc_input_options },
						    { "Selection", tc_sample_options },
						    { "Selection", tc_selection_options },
						    { "Symbols", tc_symbol_options },
						    { "Output", options },
						    { 0 } },
	.run = run,
};
