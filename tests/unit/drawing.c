/* Output for people: text, pictures and the page. */
#define TC_SUITE "drawing"
#include "render/picture.h"
#include "render/plot.h"
#include "render/render.h"
#include "render/stacks.h"
#include "support/suite.h"
#include "support/tables.h"

#include <locale.h>

/* In ASCII, so that a byte is a cell. A width of 0 is a pipe. */
static const char *text_of(struct tc_result *result, size_t width, struct tc_text_options options)
{
	MEMORY(out);
	struct tc_screen screen = { &out, width ? width : 100, .bounded = width };

	assert_ok(tc_result_finish(result, NULL));
	tc_render_text(&screen, result, &options);
	return tc_pool_text(result->pool, tc_writer_text(&out));
}

static size_t widest_line(const char *text)
{
	size_t widest = 0;

	for (; *text; text += strcspn(text, "\n") + 1)
		widest = TC_MAX(widest, strcspn(text, "\n"));
	return widest;
}

TEST(a_table_has_a_title_rows_and_facts)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_test_spread(result, "runq", TC_KIND_TEXT);

	result->trace = (struct tc_provenance){ .recordings = 1, .cpus = 4, .span_ns = 1700000000 };
	tc_test_measure(table, "victim", 1500);
	tc_test_measure(table, "victim", 1500);
	tc_test_measure(table, "victim", 38700000);
	tc_test_measure(table, "other", 1);
	tc_table_add_fact(
		table, &(struct tc_fact){ "paired", TC_KIND_COUNT, TC_ROLE_SUM, "{} paired" }, 4);
	tc_test_spread(result, "irq", TC_KIND_TEXT);
	ck_assert_str_eq(text_of(result, 68, (struct tc_text_options){ .rows = 1 }),
			 "runq: waits                                           4 CPUs, 1.70 s\n"
			 "\n"
			 "  comm    count    total      p50      p99      max  1us      1ms\n"
			 "  victim      3  38.7 ms  1.50 us  38.7 ms  38.7 ms  #            -\n"
			 "  ...and 1 more row (-n)\n"
			 "\n"
			 "  4 paired\n"
			 "\n"
			 "irq: waits\n"
			 "  nothing to show\n");
}

TEST(columns_go_before_names_are_cut_and_numbers_stay)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_test_spread(result, "t", TC_KIND_TEXT);
	const char *name = tc_pool_format(result->pool, "first%0150dlast", 0);
	const struct tc_text_options usual = { 0 };

	tc_test_measure(table, "a-name-of-twenty-one.", 123456);
	assert_has(text_of(result, 160, usual), "p999");
	assert_has(text_of(result, 64, usual), "a-name-of-twenty-one.");
	assert_lacks(text_of(result, 64, usual), "p999");
	tc_test_measure(table, name, 123456);
	assert_has(text_of(result, 0, usual), name);
	for (size_t width = 52; width < 200; width++) {
		const char *text = text_of(result, width, usual);

		ck_assert_uint_le(widest_line(text), width);
		assert_has(text, "123 us  123 us  123 us");
	}
}

TEST(wide_characters_are_measured_and_cut_whole)
{
	MEMORY(out);
	const struct tc_screen screen = { &out, 80, .utf8 = true };

	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	ck_assert_uint_eq(tc_screen_measure(&screen, "日本e\u0301\n"), 9);
	ck_assert_uint_eq(tc_screen_put(&screen, "一二三四五六七八", 10), 9);
	ck_assert_str_eq(tc_writer_text(&out), "一二三…八");
}

TEST(a_stack_goes_under_its_row)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_test_spread(result, "t", TC_KIND_STACK);

	tc_test_measure(table, "a;b;c;d;e;f;g;h;i;j", 5);
	assert_has(text_of(result, 80, (struct tc_text_options){ .depth = 2 }),
		   "\n      a\n      b\n      ...8 more frames (--depth)\n");
	assert_has(text_of(result, 80, (struct tc_text_options){ .depth = SIZE_MAX }),
		   "i\n      j\n");
	assert_has(text_of(result, 80, (struct tc_text_options){ 0 }), "f\n      ...4 more frames");
	((struct tc_stack *)table->rows.at[0][0].stack)->kernel_frames = 8;
	assert_has(text_of(result, 80, (struct tc_text_options){ 0 }),
		   "d\n      ...\n      i\n      j\n      ...4 more");
}

TEST(a_tree_sorts_siblings_and_keeps_ancestors)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_test_spread(result, "t", TC_KIND_PATH);

	tc_test_measure(table, "main", 10);
	tc_test_measure(table, "main;a", 20);
	tc_test_measure(table, "main;b", 30);
	tc_test_measure(table, "main;c", 1);
	assert_has(text_of(result, 44, (struct tc_text_options){ .rows = 2 }),
		   "  main      1  10 ns  10 ns  10 ns  10 ns\n"
		   "    b       1  30 ns  30 ns  30 ns  30 ns\n"
		   "    a       1  20 ns  20 ns  20 ns  20 ns\n"
		   "  ...and 1 more row");
}

TEST(a_histogram_counts_each_power_of_two_exactly)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_test_spread(result, "t", TC_KIND_TEXT);
	const int64_t values[] = { -3, 0, 511, 512, 1023 };

	for (size_t i = 0; i < TC_COUNT_OF(values); i++)
		tc_test_measure(table, "a", values[i]);
	assert_has(text_of(result, 40, (struct tc_text_options){ .histograms = true }),
		   "         -4 ns ..    -2 ns  1 #####\n"
		   "         -2 ns ..    -1 ns  0\n"
		   "          0 ns ..     0 ns  1 #####\n"
		   "          1 ns ..   256 ns  0\n"
		   "        256 ns ..   512 ns  1 #####\n"
		   "        512 ns ..  1.02 us  2 ##########\n");
}

/* Ten thousand steps of 1 ms, flat but for one. */
static struct tc_table *add_timed(struct tc_result *result, enum tc_view view)
{
	struct tc_table *table = tc_result_add_table(result, "t", "", view, NULL, 0);

	tc_table_add_columns(table,
			     COLUMNS({ "time_ns", TC_KIND_TIME }, { "value", TC_KIND_DURATION }));
	if (view == TC_VIEW_HEATMAP)
		tc_table_add_columns(table, COLUMNS({ "count", TC_KIND_COUNT, TC_ROLE_SUM }));
	for (int64_t step = 0; step < 10000; step++)
		tc_table_add_row(table, NULL,
				 CELLS({ .i = step * 1000000 },
				       { .i = step == 5000 ? 1000000000 : 1000 },
				       { .i = step == 5000 ? 1 : 900 }));
	tc_table_add_fact(table, &(struct tc_fact){ "step_ns", TC_KIND_DURATION, TC_ROLE_MAX },
			  1000000);
	return table;
}

TEST(a_lone_outlier_shows_in_a_heatmap)
{
	TEST_RESULT(result);
	MEMORY(out);
	struct tc_table *table = add_timed(result, TC_VIEW_HEATMAP);
	const char *text = text_of(result, 52, (struct tc_text_options){ 0 });

	assert_has(text, "1 s +                    .\n");
	assert_has(text, "1 us +########################################\n");
	ck_assert_uint_le(widest_line(text), 72);
	tc_table_draw_to(table, "x.svg");
	tc_render_pictures(&out, result, "x.svg");
	assert_has(tc_writer_text(&out), "\nabout 1 of 1 s to 1.5 s<");
	assert_lacks(text_of(result, 52, (struct tc_text_options){ 0 }), "#");
}

TEST(a_spike_shows_in_a_chart)
{
	TEST_RESULT(result);
	MEMORY(out);
	const struct tc_table *table = add_timed(result, TC_VIEW_SERIES);
	const char *text = text_of(result, 52, (struct tc_text_options){ 0 });

	assert_has(text, "value\n    1.00 s +                    #\n");
	ck_assert(tc_picture_write_element(&out, table, 100));
	assert_has(tc_writer_text(&out), "value: 1.00 s</title>");
}

TEST(a_flame_graph_places_frames_by_weight_and_compares)
{
	TEST_RESULT(result);
	MEMORY(out);
	struct tc_table *now = tc_test_spread(result, "now", TC_KIND_STACK);
	struct tc_table *before = tc_test_spread(result, "before", TC_KIND_STACK);
	TC_DEFER(tc_flame_deinit) struct tc_flame flame;

	tc_test_measure(now, "z<int>;main", 3000);
	tc_test_measure(now, "a;main", 1000);
	tc_test_measure(before, "a;main", 2000);
	assert_ok(tc_result_finish(result, NULL));
	const struct tc_profile profile = { now, tc_table_weights(now).at[0] };

	assert_ok(tc_flame_init(&flame, &profile, &(struct tc_profile){ before, profile.weight }));
	tc_render_flame(&out, &flame);
	assert_has(tc_writer_text(&out),
		   "x=\"25%\" y=\"34\" width=\"75%\" height=\"18\"><title>z&lt;int&gt;\n3.00 us, "
		   "75.0%; was 0 ns");
	assert_has(tc_writer_text(&out), "a\n1.00 us, 25.0%; was 2.00 us</title><rect "
					 "width=\"100%\" height=\"18\" fill=\"#a3c1f5\"");
}

TEST(a_page_stays_small_and_says_what_it_left_out)
{
	TEST_RESULT(result);
	MEMORY(out);
	TC_FREED char *markup = memset(tc_alloc(901, 1), '"', 900);

	for (int i = 0; i < 120; i++) {
		struct tc_table *table = tc_test_spread(result, "t", TC_KIND_STACK);

		for (int row = 0; row < (i ? 3 : 500); row++)
			tc_test_measure(
				table, tc_pool_format(result->pool, "%d%s;%s", row, markup, markup),
				1 + row);
		tc_note(&result->notes, "%d%s", i, markup);
	}
	assert_ok(tc_result_finish(result, NULL));
	assert_ok(tc_render_page(&out, result));
	ck_assert_uint_lt(tc_writer_held_bytes(&out), 5000000);
	assert_has(tc_writer_text(&out), "more rows, which --csv and --json hold");
	assert_has(tc_writer_text(&out), "more notes.");
	assert_has(tc_writer_text(&out), "to keep the page small");
}

TEST(every_value_lies_in_its_band)
{
	for (int32_t band = 0; band < TC_BANDS; band++) {
		const int64_t low = tc_band_edge(band), high = tc_band_edge(band + 1);

		ck_assert_int_le(low, high);
		if (low == high)
			continue;
		ck_assert_int_eq(tc_band_of(low), band);
		ck_assert_int_eq(tc_band_of(high - 1), band);
		ck_assert_int_eq(tc_band_of(tc_band_middle(band)), band);
	}
	ck_assert_int_eq(tc_band_edge(tc_band_of(4699999)), 3900000);
}
