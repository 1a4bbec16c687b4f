#include "chart.h"

#define STEPS 240
#define MOST_SITES 4

/* Each step has the highest level within it, so that a short peak shows. */
struct line {
	const char *name;
	int64_t level, peak;
	size_t step;
	int64_t highest[STEPS];
};

struct tc_chart {
	struct tc_analysis *analysis;
	bool sized;
	int site_column;
	uint64_t first_ns, span_ns, step_ns;
	struct line total;
	struct tc_map line_by_site;
	TC_VEC(struct line *) sites;
	struct tc_arena arena;
};

struct tc_chart *tc_chart_create(struct tc_analysis *analysis, bool sized)
{
	struct tc_chart *chart = tc_alloc(1, sizeof *chart);
	uint64_t last_ns;

	chart->analysis = analysis;
	chart->sized = sized;
	chart->site_column = tc_group_index(analysis, "site", TC_KIND_TEXT);
	tc_analysis_span(analysis, &chart->first_ns, &last_ns);
	chart->span_ns =
		TC_MAX(last_ns, tc_analysis_recording(analysis)->last_ns) - chart->first_ns;
	chart->step_ns = chart->span_ns / STEPS + 1;
	chart->total.name = "total";
	tc_map_init(&chart->line_by_site, 1);
	return chart;
}

void tc_chart_destroy(struct tc_chart *chart)
{
	if (!chart)
		return;
	tc_map_deinit(&chart->line_by_site);
	free(chart->sites.at);
	tc_arena_deinit(&chart->arena);
	free(chart);
}

static void add(struct line *line, size_t step, int64_t change)
{
	while (line->step < step)
		line->highest[++line->step] = line->level;
	line->level = tc_capped_sum(line->level, change);
	line->highest[line->step] = TC_MAX(line->highest[line->step], line->level);
	line->peak = TC_MAX(line->peak, line->level);
}

void tc_chart_add(struct tc_chart *chart, const struct tc_row *row, uint64_t now_ns, int64_t change)
{
	const uint64_t since_ns = now_ns - TC_MIN(now_ns, chart->first_ns);
	const size_t step = TC_MIN(since_ns, chart->span_ns) / chart->step_ns;

	add(&chart->total, step, change);
	if (chart->site_column < 0)
		return;
	const union tc_value *site = &row->group[chart->site_column];
	struct line *line =
		tc_map_ensure(&chart->line_by_site, &site->u, &chart->arena, sizeof *line);
	if (!line->name) {
		/* A function may be named as one of the chart's own columns. */
		const bool taken =
			strcmp(site->text, "total") == 0 || strcmp(site->text, "time_ns") == 0;

		line->name =
			taken ? tc_arena_format(&chart->arena, "%s()", site->text) : site->text;
		tc_vec_push(&chart->sites, line);
	}
	add(line, step, change);
}

static int largest_first(const void *left, const void *right)
{
	const struct line *a = *(struct line *const *)left, *b = *(struct line *const *)right;

	return a->peak == b->peak ? strcmp(a->name, b->name) : TC_COMPARE(b->peak, a->peak);
}

void tc_chart_report(struct tc_chart *chart, const char *path)
{
	const size_t last_step = chart->span_ns / chart->step_ns;
	const size_t count =
		1 + (chart->sites.count > 1 ? TC_MIN(chart->sites.count, MOST_SITES) : 0);
	struct line *lines[1 + MOST_SITES] = { &chart->total };
	struct tc_table *table = tc_analysis_table(
		chart->analysis,
		&(struct tc_table_spec){ .suffix = "live",
					 .summary = chart->sized ? "live bytes over time"
								 : "how many are held over time",
					 .view = TC_VIEW_SERIES });

	tc_vec_sort(&chart->sites, largest_first);
	tc_table_add_column(table, &(struct tc_column){ "time_ns", TC_KIND_TIME });
	for (size_t i = 0; i < count; i++) {
		lines[i] = i ? chart->sites.at[i - 1] : &chart->total;
		add(lines[i], last_step, 0);
		tc_table_add_column(
			table, &(struct tc_column){ lines[i]->name,
						    chart->sized ? TC_KIND_BYTES : TC_KIND_COUNT,
						    TC_ROLE_SUM });
	}
	for (size_t step = 0; step <= last_step; step++) {
		union tc_value cells[2 + MOST_SITES] = { { chart->first_ns +
							   step * chart->step_ns } };

		for (size_t i = 0; i < count; i++)
			cells[i + 1].i = lines[i]->highest[step];
		tc_table_add_row(table, NULL, cells);
	}
	tc_table_add_fact(table, &(struct tc_fact){ "step_ns", TC_KIND_DURATION, TC_ROLE_MAX },
			  (int64_t)chart->step_ns);
	tc_table_draw_to(table, path);
}
