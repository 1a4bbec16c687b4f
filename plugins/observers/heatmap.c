/* --heatmap: how many pairs started at each time, and took each length. */
#include <tracecat/tracecat.h>

#define MAX_STEPS 300
/* A band is a quarter of an octave. */
#define LAST_BAND 256

struct heatmap {
	const char *path;
	uint64_t first_ns, step_ns;
	int64_t (*counts)[2 * LAST_BAND + 1]; /* by step, then by band + LAST_BAND */
	uint64_t step, step_begin_ns;	      /* of the latest pair, to spare most a division */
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
	return NULL;
}

static int32_t band_of(int64_t value)
{
	const uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
	const int shift = 61 - __builtin_clzll(size | 4);
	const int32_t band = shift * 4 + (int32_t)(size >> shift);

	return value < 0 ? -band : band;
}

/* The middle of a band, as a histogram's bucket has it. */
static int64_t value_of(int32_t band)
{
	const int32_t size = abs(band), shift = TC_MAX(size / 4 - 1, 0);
	const uint64_t middle =
		((uint64_t)(size - shift * 4) << shift) + (UINT64_C(1) << shift) / 2;
	const int64_t value = (int64_t)TC_MIN(middle, (uint64_t)INT64_MAX);

	return tc_hist_bucket_value(tc_hist_bucket_of(band < 0 ? -value : value));
}

static void two(void *state, const struct tc_pair *pair)
{
	struct heatmap *map = state;

	if (pair->start_ns - map->step_begin_ns >= map->step_ns) {
		const uint64_t since_ns = TC_MAX(pair->start_ns, map->first_ns) - map->first_ns;

		map->step = TC_MIN(since_ns / map->step_ns, MAX_STEPS - 1);
		map->step_begin_ns = map->first_ns + map->step * map->step_ns;
	}
	map->counts[map->step][band_of(pair->value) + LAST_BAND]++;
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	const struct tc_column columns[] = {
		{ "time_ns", TC_KIND_TIME },
		{ "value", tc_analysis_unit(analysis) },
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
	};
	const struct heatmap *map = state;
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){ .suffix = "heatmap", .view = TC_VIEW_HEATMAP });

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_add_fact(table, &(struct tc_fact){ "step_ns", TC_KIND_DURATION, TC_ROLE_MAX },
			  (int64_t)map->step_ns);
	tc_table_draw_to(table, map->path);
	for (uint64_t step = 0; step < MAX_STEPS; step++) {
		for (int32_t band = -LAST_BAND; band <= LAST_BAND; band++) {
			const int64_t count = map->counts[step][band + LAST_BAND];

			if (count)
				tc_table_add_row(
					table, NULL,
					(union tc_value[]){ { map->first_ns + step * map->step_ns },
							    { .i = value_of(band) },
							    { .i = count } });
		}
	}
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	free(((struct heatmap *)state)->counts);
}

const struct tc_impl tc_heatmap_observer = {
	TC_IMPL_HEADER,	    .name = "heatmap",
	.options = options, .state_bytes = sizeof(struct heatmap),
	.begin = begin,	    .two = two,
	.report = report,   .end = end,
};
