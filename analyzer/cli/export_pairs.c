/* --pairs: a line of CSV for each pair, under one header for all analyses and recordings. */
#include "cli/exports.h"

#define FIXED_COLUMNS "start_ns,end_ns,value,size,pid,tid,cpu,comm,key"

/* One analysis's part. */
struct observer {
	struct tc_pairs_csv *csv;
	struct tc_analysis *analysis;
	struct tc_pair_details details;
	struct tc_row_texts prefixes; /* the recipe and the group columns */
};

struct tc_pairs_csv {
	struct tc_writer *out;
	struct observer model;
	TC_VEC(const char *) groups; /* from the pool; complete before the first pair */
	const struct tc_recording *first_recording;
	bool several_recordings, has_header;
};

struct tc_pairs_csv *tc_pairs_csv_create(struct tc_writer *out)
{
	struct tc_pairs_csv *csv = tc_alloc(1, sizeof *csv);

	csv->out = out;
	csv->model.csv = csv;
	return csv;
}

void tc_pairs_csv_destroy(struct tc_pairs_csv *csv)
{
	if (csv)
		free(csv->groups.at);
	free(csv);
}

static bool has_group(const struct tc_pairs_csv *csv, const char *name)
{
	tc_vec_for(group, &csv->groups)
		if (strcmp(*group, name) == 0)
			return true;
	return false;
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct observer *observer = state;
	struct tc_pairs_csv *csv = observer->csv;
	const struct tc_column *columns;
	const size_t count = tc_analysis_group_columns(analysis, &columns);

	observer->analysis = analysis;
	if (!csv->first_recording)
		csv->first_recording = tc_analysis_recording(analysis);
	csv->several_recordings |= csv->first_recording != tc_analysis_recording(analysis);
	for (size_t i = 0; i < count; i++)
		if (!has_group(csv, columns[i].name))
			tc_vec_push(&csv->groups,
				    tc_pool_text(tc_analysis_pool(analysis), columns[i].name));
	return tc_pair_details_init(&observer->details, analysis);
}

/* As in tables, a group column gives way to a name that is taken. */
static void write_heading(const struct tc_pairs_csv *csv, const char *group)
{
	TC_FREED char *word = tc_format(",%s,", group);
	TC_FREED char *name = tc_format("%s", group);
	bool taken = strstr(",recording,recipe," FIXED_COLUMNS ",", word);

	for (; taken; taken = has_group(csv, name)) {
		TC_FREED char *shorter = name;

		name = tc_format("by_%s", shorter);
	}
	tc_write_csv_text(csv->out, name);
	tc_write_char(csv->out, ',');
}

static void write_header(struct tc_pairs_csv *csv)
{
	if (csv->has_header)
		return;
	csv->has_header = true;
	tc_write(csv->out, csv->several_recordings ? "recording,recipe," : "recipe,");
	tc_vec_for(group, &csv->groups)
		write_heading(csv, *group);
	tc_write(csv->out, FIXED_COLUMNS "\n");
}

static TC_COLD const struct tc_row_text *prepare_row(struct observer *observer,
						     const struct tc_row *row)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer text = { 0 };
	const struct tc_column *columns;
	const size_t count = tc_analysis_group_columns(observer->analysis, &columns);

	write_header(observer->csv);
	if (observer->csv->several_recordings) {
		tc_write_csv_text(&text, tc_analysis_recording(observer->analysis)->path);
		tc_write_char(&text, ',');
	}
	tc_write_csv_text(&text, tc_analysis_name(observer->analysis));
	tc_write_char(&text, ',');
	tc_vec_for(group, &observer->csv->groups) {
		for (size_t i = 0; i < count; i++)
			if (strcmp(columns[i].name, *group) == 0)
				tc_write_csv_value(&text, columns[i].kind, row->group[i]);
		tc_write_char(&text, ',');
	}
	return tc_row_texts_set(&observer->prefixes, row, &text);
}

static void write_wanted(struct tc_writer *out, const struct tc_pair *pair, struct tc_want want)
{
	tc_write_char(out, ',');
	if (want.found)
		tc_write_csv_value(out, want.kind, tc_pair_get(pair, want));
}

/* The parts of a key share a cell, with colons between. */
static void write_key(const struct observer *observer, const struct tc_pair *pair)
{
	const struct tc_pair_details *details = &observer->details;
	struct tc_writer *out = observer->csv->out;

	if (details->pairing.key_parts == 1) {
		write_wanted(out, pair, details->key[0]);
		return;
	}
	tc_write(out, ",\"");
	tc_write_pair_key(out, details, pair, TC_ESCAPE_CSV);
	tc_write_char(out, '"');
}

static void two(void *state, const struct tc_pair *pair)
{
	struct observer *observer = state;
	const struct tc_pair_details *details = &observer->details;
	const struct tc_row_text *prefix = tc_row_text_of(&observer->prefixes, pair->row);
	struct tc_writer *out = observer->csv->out;

	if (tc_unlikely(!prefix->bytes))
		prefix = prepare_row(observer, pair->row);
	tc_write_bytes(out, prefix->bytes, prefix->size_bytes);
	tc_write_u64(out, pair->start_ns);
	tc_write_char(out, ',');
	tc_write_u64(out, pair->end_ns);
	tc_write_char(out, ',');
	tc_write_i64(out, pair->value);
	write_wanted(out, pair, details->size);
	write_wanted(out, pair, details->pid);
	write_wanted(out, pair, details->tid);
	write_wanted(out, pair, details->cpu);
	write_wanted(out, pair, details->comm);
	write_key(observer, pair);
	tc_write_char(out, '\n');
}

static void end(void *state, struct tc_analysis *analysis)
{
	tc_row_texts_deinit(&((struct observer *)state)->prefixes);
}

struct tc_observer tc_pairs_csv_observer(struct tc_pairs_csv *csv)
{
	static const struct tc_impl impl = {
		TC_IMPL_HEADER, .name = "pairs", .state_bytes = sizeof(struct observer),
		.begin = begin, .two = two,	 .end = end,
	};

	return (struct tc_observer){ &impl, &csv->model };
}

void tc_pairs_csv_finish(struct tc_pairs_csv *csv)
{
	write_header(csv);
}
