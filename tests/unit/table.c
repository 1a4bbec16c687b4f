/* The table model: combining, deriving, sorting, limits, merging and values in words. */
#define TC_SUITE "table"
#include "render/render.h"
#include "support/suite.h"
#include "support/tables.h"
#include "table/saved.h"
#include "table/words.h"

static int64_t number_at(const struct tc_table *table, size_t row, const char *column)
{
	return tc_table_cell(table, table->rows.at[row], tc_table_find(table, column)).i;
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
	assert_rows(result, "name", "a, b");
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
	assert_rows(result, "comm", "twice, long-name-1, long-name-2, early");
	assert_ok(tc_result_finish(result, "+max"));
	assert_rows(result, "comm", "early, twice, long-name-1, long-name-2");
	assert_ok(tc_result_finish(result, "comm"));
	assert_rows(result, "comm", "early, long-name-1, long-name-2, twice");
	assert_ok(tc_result_finish(result, "+count,-comm"));
	assert_rows(result, "comm", "long-name-2, long-name-1, early, twice");
	assert_fails(tc_result_finish(result, "totl"), "did you mean 'total'");
}

/* Beginnings of one long text, so that they end at every place in a word, and some go on. */
static const char *random_text(struct tc_pool *pool, uint64_t *seed)
{
	static const char stem[] = "kworker/u16:3-events_unbound";
	static const char *const endings[] = { "", "", "a", "\x01", "\xff", "a-long-ending" };
	const int length = (int)(tc_test_random(seed) % sizeof stem);

	return tc_pool_format(pool, "%.*s%s", length, stem,
			      endings[tc_test_random(seed) % TC_COUNT_OF(endings)]);
}

/* Likewise, of one deep stack. The number of names sets how many frames a sort word holds. */
static const struct tc_stack *random_stack(struct tc_pool *pool, uint64_t *seed, uint32_t names)
{
	const char *frames[70];
	const uint32_t depth = (uint32_t)(tc_test_random(seed) % TC_COUNT_OF(frames));
	const uint64_t stray = tc_test_random(seed) % (2 * TC_COUNT_OF(frames));

	for (uint32_t i = 0; i < depth; i++)
		frames[i] = tc_pool_format(
			pool, "f%u", (i == stray ? (uint32_t)tc_test_random(seed) : i) % names);
	return tc_pool_stack(pool, frames, depth);
}

enum {
	TEXT,
	STACK,
	SIGNED,
	UNSIGNED,
	KEYS
};

struct plain_order {
	const char *sort;
	struct {
		int column, sign;
	} keys[KEYS];
};

static int compare_stacks(const struct tc_stack *a, const struct tc_stack *b)
{
	int order = 0;

	for (uint32_t i = 0; !order && i < TC_MIN(a->depth, b->depth); i++)
		order = strcmp(tc_stack_frame(a, i), tc_stack_frame(b, i));
	return order ? order : TC_COMPARE(a->depth, b->depth);
}

static int compare_plainly(const void *left, const void *right, void *context)
{
	const union tc_value *a = *(union tc_value *const *)left,
			     *b = *(union tc_value *const *)right;
	const struct plain_order *order = context;
	const int by[] = { strcmp(a[TEXT].text, b[TEXT].text),
			   compare_stacks(a[STACK].stack, b[STACK].stack),
			   TC_COMPARE(a[SIGNED].i, b[SIGNED].i),
			   TC_COMPARE(a[UNSIGNED].u, b[UNSIGNED].u) };

	for (size_t i = 0; i < KEYS; i++)
		if (by[order->keys[i].column])
			return order->keys[i].sign * TC_COMPARE(by[order->keys[i].column], 0);
	return 0;
}

static const struct plain_order orders[] = {
	{ "", { { TEXT, 1 }, { STACK, 1 }, { SIGNED, 1 }, { UNSIGNED, 1 } } },
	{ "-text", { { TEXT, -1 }, { STACK, 1 }, { SIGNED, 1 }, { UNSIGNED, 1 } } },
	{ "stack,-text", { { STACK, 1 }, { TEXT, -1 }, { SIGNED, 1 }, { UNSIGNED, 1 } } },
	{ "-stack,signed", { { STACK, -1 }, { SIGNED, -1 }, { TEXT, 1 }, { UNSIGNED, 1 } } },
	{ "unsigned,+signed,-stack",
	  { { UNSIGNED, -1 }, { SIGNED, 1 }, { STACK, -1 }, { TEXT, 1 } } },
};
static const uint32_t name_counts[] = { 1, 2, 3, 4, 15, 16, 1000 };

TEST_LOOP(random_rows_sort_as_a_plain_comparison_orders_them,
	  TC_COUNT_OF(orders) * TC_COUNT_OF(name_counts))
{
	enum {
		ROWS = 2000
	};
	static const int64_t numbers[] = { INT64_MIN, -1, 0, 1, 256, INT64_MAX };
	struct plain_order order = orders[_i % TC_COUNT_OF(orders)];
	const uint32_t names = name_counts[_i / TC_COUNT_OF(orders)];
	union tc_value *wanted[ROWS];
	uint64_t seed = (uint64_t)_i;
	TEST_RESULT(result);
	struct tc_table *table = tc_result_add_table(result, "t", "", TC_VIEW_LIST, NULL, 0);

	tc_table_add_columns(table,
			     COLUMNS({ "text", TC_KIND_TEXT }, { "stack", TC_KIND_STACK },
				     { "signed", TC_KIND_INT }, { "unsigned", TC_KIND_UINT }));
	for (size_t i = 0; i < ROWS; i++) {
		union tc_value cells[KEYS];

		cells[TEXT].text = random_text(result->pool, &seed);
		cells[STACK].stack = random_stack(result->pool, &seed, names);
		cells[SIGNED].i = numbers[tc_test_random(&seed) % TC_COUNT_OF(numbers)];
		cells[UNSIGNED].i = numbers[tc_test_random(&seed) % TC_COUNT_OF(numbers)];
		tc_table_add_row(table, NULL, cells);
		wanted[i] = table->rows.at[i];
	}
	qsort_r(wanted, ROWS, sizeof *wanted, compare_plainly, &order);
	/* The second pass would show a row that the first has lost. */
	for (int pass = 0; pass < 2; pass++) {
		table->shown_rows = pass ? 0 : 50;
		tc_table_sort(table, order.sort);
		ck_assert_uint_eq(table->rows.count, ROWS);
		for (size_t i = 0; i < (pass ? ROWS : table->shown_rows); i++)
			if (compare_plainly(&table->rows.at[i], &wanted[i], &order) != 0)
				ck_abort_msg("sorted by '%s', row %zu is out of place", order.sort,
					     i);
	}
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
	assert_rows(result, "value", "5, 9, 9");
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
	MEMORY(out);

	assert_ok(tc_result_finish(result, NULL));
	tc_saved_write(&out, result);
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
