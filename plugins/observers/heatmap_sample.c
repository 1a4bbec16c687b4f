#include "heatmap_sample.h"

#include "outlier.h"

#define KEPT_OF_ALL 100
#define KEPT_OF_A_CELL 4
#define MOST_ROWS 6000

struct sampled {
	int64_t value;
	int64_t serial;
	uint64_t start_ns;
	int64_t tid;
	const char *comm;
	const struct tc_row *row;
};

/* The slowest come first; of equals, the one that was offered first. */
struct slowest {
	size_t count;
	struct sampled at[];
};

struct heatmap_sample {
	struct tc_want tid, comm;
	int64_t offered;
	struct slowest *of_all;
	struct tc_arena arena;
	size_t cell_count;
	struct slowest *of_cells[]; /* NULL where empty */
};

static struct slowest *slowest_create(struct heatmap_sample *sample, size_t room)
{
	return tc_arena_alloc(&sample->arena,
			      sizeof(struct slowest) + room * sizeof(struct sampled));
}

struct tc_error *heatmap_sample_create(struct tc_analysis *analysis, size_t cell_count,
				       struct heatmap_sample **sample)
{
	*sample = tc_alloc(1, sizeof **sample + cell_count * sizeof(struct slowest *));
	(*sample)->cell_count = cell_count;
	(*sample)->of_all = slowest_create(*sample, KEPT_OF_ALL);
	TC_TRY(tc_analysis_want(analysis, "subject.tid", &(*sample)->tid));
	return tc_analysis_want(analysis, "subject.comm", &(*sample)->comm);
}

void heatmap_sample_destroy(struct heatmap_sample *sample)
{
	if (sample)
		tc_arena_deinit(&sample->arena);
	free(sample);
}

static void keep_if_slow(const struct heatmap_sample *sample, struct slowest *kept, size_t room,
			 const struct tc_pair *pair)
{
	if (kept->count == room && pair->value <= kept->at[room - 1].value)
		return;
	const bool has_tid = sample->tid.found && sample->tid.kind < TC_KIND_TEXT;
	const bool has_comm = sample->comm.found && sample->comm.kind == TC_KIND_TEXT;
	size_t place = kept->count < room ? kept->count++ : room - 1;

	for (; place && kept->at[place - 1].value < pair->value; place--)
		kept->at[place] = kept->at[place - 1];
	kept->at[place] = (struct sampled){
		.value = pair->value,
		.serial = sample->offered,
		.start_ns = pair->start_ns,
		.tid = has_tid ? (int32_t)tc_pair_get(pair, sample->tid).i : -1,
		.comm = has_comm ? tc_pair_get(pair, sample->comm).text : "",
		.row = pair->row,
	};
}

void heatmap_sample_offer(struct heatmap_sample *sample, size_t cell, const struct tc_pair *pair)
{
	if (!sample->of_cells[cell])
		sample->of_cells[cell] = slowest_create(sample, KEPT_OF_A_CELL);
	sample->offered++;
	keep_if_slow(sample, sample->of_cells[cell], KEPT_OF_A_CELL, pair);
	keep_if_slow(sample, sample->of_all, KEPT_OF_ALL, pair);
}

static bool is_among(const struct slowest *kept, const struct sampled *one)
{
	const struct sampled *last = &kept->at[kept->count - 1];

	return one->value != last->value ? one->value > last->value : one->serial <= last->serial;
}

/* `names` remembers those of the rows, which thousands of pairs share. */
static void add_row(struct tc_table *table, struct tc_analysis *analysis, struct tc_map *names,
		    const struct sampled *one, size_t rank)
{
	const uint64_t key[] = { one->row->index, !*one->comm };
	const char *name = tc_map_get(names, key);

	if (!name)
		tc_map_put(names, key,
			   (void *)(name = outlier_name_row(analysis, one->row, key[1])));
	tc_table_add_row(table, NULL,
			 (union tc_value[]){
				 { one->start_ns },
				 { .i = one->value },
				 { .i = one->tid },
				 { .text = one->comm },
				 { .text = name },
				 { rank },
			 });
}

struct tc_table *heatmap_sample_report(const struct heatmap_sample *sample,
				       struct tc_analysis *analysis)
{
	const struct tc_column columns[] = {
		{ "start_ns", TC_KIND_TIME }, { "value", tc_analysis_unit(analysis) },
		{ "tid", TC_KIND_INT },	      { "comm", TC_KIND_TEXT },
		{ "in", TC_KIND_TEXT },	      { "rank", TC_KIND_INT },
	};
	struct tc_table *table = tc_analysis_table(
		analysis,
		&(struct tc_table_spec){ NULL, "heatmap-sample",
					 "the slowest of all, then of each cell", TC_VIEW_LIST });
	struct tc_map names;

	tc_map_init(&names, 2);
	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_add_fact(table, &(struct tc_fact){ "offered", TC_KIND_COUNT, TC_ROLE_SUM },
			  sample->offered);
	/* So the limit, after a merge too, takes a cell's second before any cell's first. */
	tc_table_sort_by(table, "+rank,value");
	tc_table_limit(table, MOST_ROWS);
	for (size_t i = 0; i < sample->of_all->count; i++)
		add_row(table, analysis, &names, &sample->of_all->at[i], 0);
	size_t rows = 0;

	for (size_t place = 0; place < KEPT_OF_A_CELL && rows < MOST_ROWS; place++) {
		for (size_t cell = 0; cell < sample->cell_count; cell++) {
			const struct slowest *kept = sample->of_cells[cell];

			if (!kept || place >= kept->count ||
			    is_among(sample->of_all, &kept->at[place]))
				continue;
			add_row(table, analysis, &names, &kept->at[place], place + 1);
			rows++;
		}
	}
	tc_map_deinit(&names);
	return table;
}
