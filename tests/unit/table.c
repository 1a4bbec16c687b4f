/* The table model: combining, deriving, sorting, limits, merging and values in words. */
#define TC_SUITE "table"
#include "render/render.h"
#include "render/words.h"
#include "support/suite.h"
#include "support/tables.h"

static int64_t number_at(const struct tc_table *table, size_t row, const char *column)
{
	return tc_table_cell(table, table->rows.at[row], tc_table_find(table, column)).i;
}

/* The first column, with spaces between its rows. */
static const char *keys_of(const struct tc_table *table)
{
	const char *keys = "";

	tc_vec_for(row, &table->rows)
		keys = tc_pool_format(table->pool, "%s%s%s", keys, *keys ? " " : "",
				      tc_table_human(table, *row, 0));
	return keys;
}

TEST(rows_with_equal_keys_combine_by_role)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_result_add_table(result, "t", "", TC_VIEW_ROWS,
						     COLUMNS({ "name", TC_KIND_TEXT }));

	tc_table_add_columns(table, COLUMNS({ "share", TC_KIND_SHARE, TC_ROLE_RATIO, .of = "least",
					      .over = "sum" },
					    { "sum", TC_KIND_COUNT, TC_ROLE_SUM },
					    { "least", TC_KIND_INT, TC_ROLE_MIN },
					    { "most", TC_KIND_HEX, TC_ROLE_MAX }));
	tc_table_add_row(table, CELLS({ .text = "a" }),
			 CELLS({ .i = 3 }, { .i = 2 }, { .u = UINT64_MAX }));
	tc_table_add_row(table, CELLS({ .text = "b" }), CELLS({ .i = 0 }, { .i = 1 }, { .u = 1 }));
	tc_table_add_row(table, CELLS({ .text = "a" }), CELLS({ .i = 5 }, { .i = 7 }, { .u = 1 }));
	assert_ok(tc_result_finish(result, NULL));
	ck_assert_str_eq(keys_of(table), "a b");
	ck_assert_int_eq(number_at(table, 0, "sum"), 8);
	ck_assert_int_eq(number_at(table, 0, "least"), 2);
	ck_assert_int_eq(number_at(table, 0, "most"), -1);
	ck_assert_int_eq(number_at(table, 0, "share"), 250000);
	ck_assert_int_eq(number_at(table, 1, "share"), 0);
}

TEST(a_spread_is_derived_from_its_histogram)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_test_spread(result, "t", TC_KIND_TEXT);

	for (int value = 1; value <= 100; value++)
		tc_test_measure(table, "a", value);
	assert_ok(tc_result_finish(result, NULL));
	ck_assert_int_eq(number_at(table, 0, "count"), 100);
	ck_assert_int_eq(number_at(table, 0, "total_ns"), 5050);
	ck_assert_int_eq(number_at(table, 0, "mean_ns"), 50);
	ck_assert_int_eq(number_at(table, 0, "p90_ns"), 90);
	ck_assert_int_eq(number_at(table, 0, "p999_ns"), 100);
}

TEST(sorting_is_total_and_takes_names_as_typed)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_test_spread(result, "t", TC_KIND_TEXT);

	tc_test_measure(table, "long-name-2", 5);
	tc_test_measure(table, "long-name-1", 5);
	tc_test_measure(table, "early", -9);
	tc_test_measure(table, "twice", 4);
	tc_test_measure(table, "twice", 4);
	assert_ok(tc_result_finish(result, NULL));
	ck_assert_str_eq(keys_of(table), "twice long-name-1 long-name-2 early");
	assert_ok(tc_result_finish(result, "+max"));
	ck_assert_str_eq(keys_of(table), "early twice long-name-1 long-name-2");
	assert_ok(tc_result_finish(result, "comm"));
	ck_assert_str_eq(keys_of(table), "early long-name-1 long-name-2 twice");
	assert_ok(tc_result_finish(result, "+count,-comm"));
	ck_assert_str_eq(keys_of(table), "long-name-2 long-name-1 early twice");
	assert_fails(tc_result_finish(result, "totl"), "did you mean 'total'");
}

TEST(a_limit_goes_by_the_tables_own_order)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_result_add_table(result, "t", "", TC_VIEW_LIST, NULL, 0);
	const int64_t values[] = { 3, 9, 1, 9, 5 };

	tc_table_add_columns(table, COLUMNS({ "value", TC_KIND_INT }));
	tc_table_sort_by(table, "value");
	tc_table_limit(table, 3);
	for (size_t i = 0; i < TC_COUNT_OF(values); i++)
		tc_table_add_row(table, NULL, CELLS({ .i = values[i] }));
	assert_ok(tc_result_finish(result, "+value"));
	ck_assert_str_eq(keys_of(table), "5 9 9");
}

TEST_LOOP(a_total_that_overflows_is_an_error, 3)
{
	TEST_RESULT(result);
	struct tc_table *sums = tc_result_add_table(result, "sums", "", TC_VIEW_ROWS, NULL, 0);
	struct tc_table *spread = tc_test_spread(result, "t", TC_KIND_TEXT);
	const struct tc_fact fact = { "seen", TC_KIND_COUNT, TC_ROLE_SUM };

	tc_table_add_columns(sums, COLUMNS({ "bytes", TC_KIND_BYTES, TC_ROLE_SUM }));
	for (int twice = 0; twice < 2; twice++) {
		tc_table_add_row(sums, NULL, CELLS({ .i = _i == 0 ? INT64_MAX : 1 }));
		tc_test_measure(spread, "a", _i == 1 ? INT64_MAX : 1);
		tc_table_add_fact(sums, &fact, _i == 2 ? INT64_MAX : 1);
	}
	assert_fails(tc_result_finish(result, NULL), "does not fit in 64 bits");
}

TEST(a_group_gives_up_a_name_that_the_analysis_needs)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_result_add_table(result, "t", "", TC_VIEW_ROWS,
						     COLUMNS({ "count", TC_KIND_INT }));

	tc_table_add_spread(table, TC_KIND_DURATION);
	ck_assert_uint_eq(tc_table_find(table, "by_count"), 0);
	ck_assert_uint_eq(tc_table_find(table, "count"), 1);
}

TEST(a_column_derived_from_nothing_is_refused)
{
	TEST_RESULT(result);

	tc_table_add_columns(tc_test_spread(result, "t", TC_KIND_TEXT),
			     COLUMNS({ "odd", TC_KIND_COUNT, TC_ROLE_MAX_OF, .of = "comm" }));
	assert_fails(tc_result_finish(result, NULL), "'odd' has nothing to be derived from");
}

static const char *as_json(struct tc_result *result)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer out = { 0 };

	assert_ok(tc_result_finish(result, NULL));
	tc_render_json(&out, result);
	return tc_pool_text(result->pool, tc_writer_text(&out));
}

TEST(merging_parts_equals_one_analysis)
{
	TEST_RESULT(whole);
	TC_AUTO(tc_result) struct tc_result *merged = tc_result_create("test", whole->pool);
	struct tc_table *all = tc_test_spread(whole, "t", TC_KIND_TEXT);
	const struct tc_fact oldest = { "oldest_ns", TC_KIND_DURATION, TC_ROLE_MAX };

	for (int64_t part = 1; part <= 4; part++) {
		TC_AUTO(tc_result) struct tc_result *one = tc_result_create("test", whole->pool);
		struct tc_table *some = tc_test_spread(one, "t", TC_KIND_TEXT);

		for (int64_t i = 0; i < 2000; i++) {
			const char *key =
				tc_pool_format(whole->pool, "task%d", (int)(i % (3 + part)));

			tc_test_measure(some, key, i * i * part - 50);
			tc_test_measure(all, key, i * i * part - 50);
		}
		tc_table_add_fact(some, &oldest, part % 3);
		if (part % 2)
			assert_ok(tc_result_finish(one, NULL));
		assert_ok(tc_result_merge(merged, one));
	}
	tc_table_add_fact(all, &oldest, 2);
	ck_assert(as_json(merged) == as_json(whole));
}

TEST(tables_that_disagree_are_not_merged)
{
	TEST_RESULT(result);
	TC_AUTO(tc_result) struct tc_result *other = tc_result_create("test", result->pool);

	tc_test_spread(result, "t", TC_KIND_TEXT);
	tc_test_spread(other, "t", TC_KIND_STACK);
	assert_fails(tc_result_merge(result, other), "'comm' where the other has 'stack'");
}

TEST(tables_are_picked_by_name_or_glob)
{
	TEST_RESULT(result);

	tc_test_spread(result, "runq", TC_KIND_TEXT);
	tc_test_spread(result, "irq", TC_KIND_TEXT);
	tc_test_spread(result, "runq-worst", TC_KIND_TEXT);
	assert_fails(tc_result_select(result, "runk"), "did you mean 'runq'");
	assert_ok(tc_result_select(result, "irq,*-worst"));
	ck_assert_uint_eq(result->tables.count, 2);
	ck_assert_str_eq(result->tables.at[1]->name, "runq-worst");
}

static const struct {
	enum tc_kind kind;
	int64_t value;
	const char *text;
} readable[] = {
	{ TC_KIND_DURATION, 999, "999 ns" },
	{ TC_KIND_DURATION, 9996, "10.0 us" },
	{ TC_KIND_DURATION, 999600, "1.00 ms" },
	{ TC_KIND_DURATION, -1250000, "-1.25 ms" },
	{ TC_KIND_DURATION, INT64_MIN, "-9,223,372,037 s" },
	{ TC_KIND_BYTES, 4096, "4.00 KiB" },
	{ TC_KIND_BYTES, 1000, "1000 B" },
	{ TC_KIND_COUNT, -1234567, "-1,234,567" },
	{ TC_KIND_COUNT, 0, "0" },
	{ TC_KIND_TIME, 12000345678, "12.000345" },
	{ TC_KIND_SHARE, 1, "<0.01%" },
	{ TC_KIND_SHARE, 999999, ">99.9%" },
	{ TC_KIND_SHARE, 1000000, "100%" },
	{ TC_KIND_HEX, -1, "0xffffffffffffffff" },
};

TEST_LOOP(values_read_well, TC_COUNT_OF(readable))
{
	TEST_RESULT(result);

	ck_assert_str_eq(tc_words_number(result->pool, readable[_i].kind, readable[_i].value),
			 readable[_i].text);
}

TEST(facts_make_a_sentence)
{
	TEST_RESULT(result);
	struct tc_table *table = tc_test_spread(result, "t", TC_KIND_TEXT);
	const struct tc_fact facts[] = {
		{ "paired", TC_KIND_COUNT, TC_ROLE_SUM, "{} paired" },
		{ "lossy", TC_KIND_COUNT, TC_ROLE_SUM, "{} across a loss" },
		{ "longest_ns", TC_KIND_DURATION, TC_ROLE_MAX, "(longest {})" },
		{ "open", TC_KIND_COUNT, TC_ROLE_SUM, "{} are open", "{} is open" },
		{ "oldest_ns", TC_KIND_DURATION, TC_ROLE_MAX, "(oldest {})" },
	};
	const int64_t values[] = { 3400, 0, 5, 1, 1200000 };

	for (size_t i = 0; i < TC_COUNT_OF(facts); i++)
		tc_table_add_fact(table, &facts[i], values[i]);
	ck_assert_str_eq(tc_words_facts(table), "3,400 paired, 1 is open (oldest 1.20 ms)");
}
