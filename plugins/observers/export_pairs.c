/* --pairs: a line of CSV for each pair, under one header for all analyses and recordings. */
#include "observers/export.h"

#define FIXED_COLUMNS "start_ns,end_ns,value,size,pid,tid,cpu,comm,key"

/* What a reader that guesses a column's type from its first lines takes a key for. */
enum key_look {
	LOOKS_DECIMAL = 1 << 0,
	LOOKS_HEX = 1 << 1,
	LOOKS_TEXT = 1 << 2,
	LOOKS_LIKE_A_CLOCK = 1 << 3, /* 3:10 */
};

/* One analysis's part. */
struct pairs_observer {
	struct csv *csv;
	struct source source;
};

struct csv {
	struct pairs_observer model;
	struct tc_writer *out;
	TC_VEC(const char *) groups; /* from the pool; complete before the first pair */
	struct tc_arena arena;
	const struct tc_recording *first_recording;
	unsigned key_looks;
	bool several_recordings, has_header, names_keys;
};

static bool has_group(const struct csv *csv, const char *name)
{
	return tc_vec_any(group, &csv->groups, strcmp(*group, name) == 0);
}

static enum key_look look_of(const struct source *source)
{
	const uint32_t parts = source->shape.first_leg_parts;

	for (uint32_t i = 0; i < parts; i++)
		if (source->key[i].kind == TC_KIND_HEX || !tc_kind_is_number(source->key[i].kind))
			return parts == 1 && source->key[i].kind == TC_KIND_HEX ? LOOKS_HEX
										: LOOKS_TEXT;
	return parts == 1 ? LOOKS_DECIMAL : parts <= 3 ? LOOKS_LIKE_A_CLOCK : LOOKS_TEXT;
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct pairs_observer *observer = state;
	struct csv *csv = observer->csv;
	const struct tc_column *columns;
	const size_t count = tc_analysis_group_columns(analysis, &columns);

	if (!csv->first_recording)
		csv->first_recording = tc_analysis_recording(analysis);
	csv->several_recordings |= csv->first_recording != tc_analysis_recording(analysis);
	for (size_t i = 0; i < count; i++)
		if (!has_group(csv, columns[i].name))
			tc_vec_push(&csv->groups,
				    tc_pool_text(tc_analysis_pool(analysis), columns[i].name));
	TC_TRY(source_init(&observer->source, analysis));
	csv->key_looks |= look_of(&observer->source);
	csv->names_keys =
		csv->key_looks != look_of(&observer->source) || csv->key_looks & LOOKS_LIKE_A_CLOCK;
	return NULL;
}

static void put_text(struct tc_writer *out, const char *text)
{
	tc_write_csv_field(out, TC_KIND_TEXT, (union tc_value){ .text = text });
}

static void write_header(struct csv *csv)
{
	if (csv->has_header)
		return;
	csv->has_header = true;
	put(csv->out, csv->several_recordings ? "recording,recipe" : "recipe");
	tc_vec_for(group, &csv->groups) {
		const char *name = *group;

		/* As in tables, a group column gives way to a name that is taken. */
		for (bool taken = strstr(",recording,recipe," FIXED_COLUMNS ",",
					 tc_arena_format(&csv->arena, ",%s,", name));
		     taken; taken = has_group(csv, name))
			name = tc_arena_format(&csv->arena, "by_%s", name);
		put_text(csv->out, name);
	}
	put(csv->out, "," FIXED_COLUMNS "\n");
}

/* The recipe and the group columns, each after a comma. */
static struct row_text prepare_row(const struct pairs_observer *observer, const struct tc_row *row)
{
	const struct tc_analysis *analysis = observer->source.analysis;
	struct tc_writer *text = tc_writer_create();
	const struct tc_column *columns;
	const size_t count = tc_analysis_group_columns(analysis, &columns);

	write_header(observer->csv);
	if (observer->csv->several_recordings)
		put_text(text, tc_analysis_recording(analysis)->path);
	put_text(text, tc_analysis_name(analysis));
	tc_vec_for(group, &observer->csv->groups) {
		size_t i = 0;

		while (i < count && strcmp(columns[i].name, *group) != 0)
			i++;
		if (i < count)
			tc_write_csv_field(text, columns[i].kind, row->group[i]);
		else
			put(text, ",");
	}
	return row_text_from(text);
}

static void put_wanted(struct tc_writer *out, const struct tc_pair *pair, struct tc_want want)
{
	if (want.found)
		tc_write_csv_field(out, want.kind, tc_pair_get(pair, want));
	else
		put(out, ",");
}

static void two(void *state, const struct tc_pair *pair)
{
	struct pairs_observer *observer = state;
	struct source *source = &observer->source;
	struct row_text *prefix = row_text_of(source, pair->row);
	struct tc_writer *out = observer->csv->out;
	/* The recipe's name before a key makes it text. */
	const char *label = observer->csv->names_keys ? tc_analysis_name(source->analysis) : NULL;

	if (!prefix->bytes)
		*prefix = prepare_row(observer, pair->row);
	tc_write_raw(out, prefix->bytes + 1, prefix->size_bytes - 1);
	tc_write_csv_field(out, TC_KIND_UINT, (union tc_value){ pair->start_ns });
	tc_write_csv_field(out, TC_KIND_UINT, (union tc_value){ pair->end_ns });
	tc_write_csv_field(out, TC_KIND_INT, (union tc_value){ .i = pair->value });
	put_wanted(out, pair, source->size);
	put_wanted(out, pair, source->pid);
	put_wanted(out, pair, source->tid);
	put_wanted(out, pair, source->cpu);
	put_wanted(out, pair, source->comm);
	if (source->shape.first_leg_parts == 1 && !label) {
		put_wanted(out, pair, source->key[0]);
	} else {
		put(out, ",");
		put_key(out, false, label, source, pair);
	}
	put(out, "\n");
}

static void end(void *state, struct tc_analysis *analysis)
{
	source_deinit(&((struct pairs_observer *)state)->source);
}

static void *open_csv(struct tc_writer *out)
{
	struct csv *csv = tc_alloc(1, sizeof *csv);

	*csv = (struct csv){ { csv }, out };
	return &csv->model;
}

static void close_csv(void *model, bool complete)
{
	struct csv *csv = ((struct pairs_observer *)model)->csv;

	if (complete)
		write_header(csv);
	free(csv->groups.at);
	tc_arena_deinit(&csv->arena);
	free(csv);
}

const struct tc_export tc_pairs_export = {
	{ TC_IMPL_HEADER, .name = "pairs", .state_bytes = sizeof(struct pairs_observer),
	  .begin = begin, .two = two, .end = end },
	open_csv,
	close_csv,
};
