/* --heatmap: how many pairs started at each time, and took each length. */
#include "heatmap_sample.h"

#define MAX_STEPS 300
#define LEVELS (2 * TC_BANDS + 1)

struct heatmap {
	const char *path;
	uint64_t first_ns, step_ns;
	int64_t (*counts)[LEVELS];    /* by step, then by level + TC_BANDS */
	uint64_t step, step_begin_ns; /* of the latest pair, to spare most a division */
	int64_t edges[TC_BANDS + 1];
	/* The band that a value of each histogram bucket last fell in, to spare most a search. */
	uint8_t guesses[TC_HIST_LAST_BUCKET + 1];
	struct heatmap_sample *sample; /* NULL if nobody will see it */
};

static const struct tc_option options[] = {
	{ "heatmap", 0, TC_OPTION_OPTIONAL_OUTPUT, offsetof(struct heatmap, path), "FILE.svg",
	  "draw time across and latency up, in the terminal or to a file" },
	{ 0 },
};

/* 1, 2 or 5 times a power of ten. */
static uint64_t round_step_ns(uint64_t span_ns)
{
	static const uint64_t digits[] = { 1, 2, 5 };

	for (uint64_t power = 1;; power *= 10)
		for (size_t i = 0; i < TC_COUNT_OF(digits); i++)
			if (span_ns / (digits[i] * power) < MAX_STEPS - 1)
				return digits[i] * power;
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	const struct tc_recording *recording = tc_analysis_recording(analysis);
	struct heatmap *map = state;

	map->step_ns = round_step_ns(recording->last_ns - recording->first_ns);
	map->first_ns = recording->first_ns - recording->first_ns % map->step_ns;
	map->step_begin_ns = map->first_ns;
	map->counts = tc_alloc(MAX_STEPS, sizeof *map->counts);
	for (int32_t band = 0; band <= TC_BANDS; band++)
		map->edges[band] = tc_band_edge(band);
	if (!tc_analysis_shows_detail(analysis))
		return NULL;
	return heatmap_sample_create(analysis, (size_t)MAX_STEPS * LEVELS, &map->sample);
}

/* 0 for 0; else one more than the band of the value's size, with its sign. */
static int32_t level_of(struct heatmap *map, int64_t value)
{
	const int64_t size = value < 0 ? -TC_MAX(value, -INT64_MAX) : value;
	uint8_t *band = &map->guesses[tc_hist_bucket_of(size)];

	if (size < map->edges[*band] || size >= map->edges[*band + 1])
		*band = (uint8_t)tc_band_of(TC_MAX(size, 1));
	return TC_COMPARE(value, 0) * (*band + 1);
}

static int64_t value_of(int32_t level)
{
	return level ? TC_COMPARE(level, 0) * tc_band_middle(abs(level) - 1) : 0;
}

static void two(void *state, const struct tc_pair *pair)
{
	struct heatmap *map = state;

	if (pair->start_ns - map->step_begin_ns >= map->step_ns) {
		const uint64_t since_ns = TC_MAX(pair->start_ns, map->first_ns) - map->first_ns;

		map->step = TC_MIN(since_ns / map->step_ns, MAX_STEPS - 1);
		map->step_begin_ns = map->first_ns + map->step * map->step_ns;
	}
	const int32_t level = level_of(map, pair->value) + TC_BANDS;

	map->counts[map->step][level]++;
	if (map->sample)
		heatmap_sample_offer(map->sample, map->step * LEVELS + (size_t)level, pair);
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	const struct tc_column columns[] = {
		{ "time_ns", TC_KIND_TIME },
		{ "value", tc_analysis_unit(analysis) },
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
	};
	const struct tc_fact step_ns = { "step_ns", TC_KIND_DURATION, TC_ROLE_MAX };
	const struct heatmap *map = state;
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){ .suffix = "heatmap", .view = TC_VIEW_HEATMAP });

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_add_fact(table, &step_ns, (int64_t)map->step_ns);
	/* With the step, it merges with just those that its heatmap does. */
	if (map->sample)
		tc_table_add_fact(heatmap_sample_report(map->sample, analysis), &step_ns,
				  (int64_t)map->step_ns);
	tc_table_draw_to(table, map->path);
	for (uint64_t step = 0; step < MAX_STEPS; step++) {
		for (int32_t level = -TC_BANDS; level <= TC_BANDS; level++) {
			const int64_t count = map->counts[step][level + TC_BANDS];

			if (count)
				tc_table_add_row(
					table, NULL,
					(union tc_value[]){ { map->first_ns + step * map->step_ns },
							    { .i = value_of(level) },
							    { .i = count } });
		}
	}
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct heatmap *map = state;

	free(map->counts);
	heatmap_sample_destroy(map->sample);
}

const struct tc_impl tc_heatmap_observer = {
	TC_IMPL_HEADER,	    .name = "heatmap",
	.options = options, .state_bytes = sizeof(struct heatmap),
	.begin = begin,	    .two = two,
	.report = report,   .end = end,
};
