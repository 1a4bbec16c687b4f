/* --pairs: a line of CSV for each pair, under one header for all analyses and recordings. */
#include "cli/exports.h"

#define FIXED_COLUMNS "start_ns,end_ns,value,size,pid,tid,cpu,comm,key"

/* What a reader that guesses a column's type from its first lines takes a key for. */
enum key_look {
	LOOKS_DECIMAL = 1 << 0,
	LOOKS_HEX = 1 << 1,
	LOOKS_TEXT = 1 << 2,
	LOOKS_LIKE_A_CLOCK = 1 << 3, /* 3:10 */
};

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
	unsigned key_looks;
	bool several_recordings, has_header, names_keys;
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

static enum key_look look_of(const struct tc_pair_details *details)
{
	const uint32_t parts = details->pairing.key_parts;

	for (uint32_t i = 0; i < parts; i++)
		if (details->key[i].kind == TC_KIND_HEX || !tc_kind_is_number(details->key[i].kind))
			return parts == 1 && details->key[i].kind == TC_KIND_HEX ? LOOKS_HEX
										 : LOOKS_TEXT;
	return parts == 1 ? LOOKS_DECIMAL : parts <= 3 ? LOOKS_LIKE_A_CLOCK : LOOKS_TEXT;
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
	TC_TRY(tc_pair_details_init(&observer->details, analysis));
	csv->key_looks |= look_of(&observer->details);
	csv->names_keys = csv->key_looks != look_of(&observer->details) ||
			  csv->key_looks & LOOKS_LIKE_A_CLOCK;
	return NULL;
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

/* The parts of a key share a cell, with colons between. The recipe's name makes it text. */
static void write_key(const struct observer *observer, const struct tc_pair *pair)
{
	const struct tc_pair_details *details = &observer->details;
	struct tc_writer *out = observer->csv->out;
	const bool named = observer->csv->names_keys;

	if (details->pairing.key_parts == 1 && !named) {
		write_wanted(out, pair, details->key[0]);
		return;
	}
	tc_write(out, ",\"");
	if (named || details->key[0].kind == TC_KIND_TEXT) {
		const char *first = named ? tc_analysis_name(observer->analysis)
					  : tc_pair_get(pair, details->key[0]).text;

		if (tc_csv_is_formula(first))
			tc_write_char(out, '\'');
		if (named) {
			tc_write_escaped(out, first, TC_ESCAPE_CSV);
			tc_write_char(out, ':');
		}
	}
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
