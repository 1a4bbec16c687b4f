#define TC_SUITE "containers"
#include "base/hist.h"
#include "base/nearest.h"
#include "base/pool.h"
#include "engine/rows.h"
#include "support/suite.h"

#include <tracecat/tracecat.h>

static int compare_numbers(const void *a, const void *b)
{
	return TC_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

TEST_LOOP(map_and_tree_agree_with_an_array, 3)
{
	enum {
		KEYS = 3000
	};
	static bool present[KEYS];
	TC_DEFER(tc_map_deinit) struct tc_map map;
	struct tc_tree *tree = tc_tree_create(sizeof(int64_t), compare_numbers);
	uint64_t seed = (uint64_t)_i;

	memset(present, 0, sizeof present);
	tc_map_init(&map, (uint32_t)_i + 1);
	for (int step = 0; step < 20000; step++) {
		const uint64_t n = tc_test_random(&seed) % KEYS;
		const uint64_t key[] = { n << 12, n % 7, 1 };
		uint64_t *below = tc_tree_floor(tree, &n);

		if (tc_map_get(&map, key) != (present[n] ? &present[n] : NULL) ||
		    (below && *below == n) != present[n])
			ck_abort_msg("step %d", step);
		if (present[n]) {
			tc_map_take(&map, key);
			tc_tree_remove(tree, below);
		} else {
			tc_map_put(&map, key, &present[n]);
			tc_tree_get(tree, &n);
		}
		present[n] = !present[n];
	}
	const int64_t *item = NULL;

	for (int64_t n = 0; n < KEYS; n++) {
		if (present[n]) {
			item = tc_tree_next(tree, item);
			ck_assert_int_eq(*item, n);
		}
		ck_assert_ptr_eq(tc_tree_floor(tree, &n), item);
	}
	ck_assert_uint_eq(map.count, tc_tree_count(tree));
	tc_tree_destroy(tree);
}

TEST_LOOP(percentiles_are_within_one_percent_however_merged, 6)
{
	const size_t count = (size_t[]){ 1, 3, 9, 256, 300, 20000 }[_i];
	TC_FREED int64_t *values = tc_alloc(count, sizeof *values);
	struct tc_hist halves[2] = { 0 };
	uint64_t seed = count;
	int64_t total = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t bits = tc_test_random(&seed);

		values[i] = (int64_t)(bits >> (24 + bits % 40)) * (i % 5 ? 1 : -1);
		total += values[i];
		tc_hist_add(&halves[i % 3 == 0], values[i]);
	}
	tc_hist_merge(&halves[0], &halves[1]);
	qsort(values, count, sizeof *values, compare_numbers);
	ck_assert_int_eq(halves[0].total, total);
	ck_assert_int_eq(halves[0].min, values[0]);
	for (uint32_t per_mille = 1; per_mille <= 1000; per_mille++) {
		const int64_t exact = values[(count * per_mille + 999) / 1000 - 1];

		ck_assert_int_le(llabs(tc_hist_percentile(&halves[0], per_mille) - exact),
				 llabs(exact) / 100);
	}
	tc_hist_deinit(&halves[0]);
	tc_hist_deinit(&halves[1]);
}

TEST(a_total_past_64_bits_is_flagged)
{
	TC_DEFER(tc_hist_deinit) struct tc_hist hist = { 0 };

	tc_hist_add(&hist, INT64_MAX);
	ck_assert(!hist.overflowed);
	tc_hist_add(&hist, 1);
	ck_assert(hist.overflowed);
}

TEST(equal_texts_and_stacks_are_one_object)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	const char *frames[] = { tc_pool_text(pool, "leaf"), tc_pool_text(pool, "main") };

	ck_assert_ptr_eq(tc_pool_bytes(pool, "leaf\0junk", 9), frames[0]);
	ck_assert_ptr_ne(tc_pool_bytes(pool, "leaf", 3), frames[0]);
	ck_assert_ptr_eq(tc_pool_stack(pool, frames, 2), tc_pool_stack(pool, frames, 2));
	ck_assert_uint_eq(tc_pool_stack(pool, frames, 1)->id, 1);
}

TEST(the_nearest_word_must_be_close)
{
	struct tc_nearest typo = { .word = "sched_swtich" }, stranger = { .word = "kmalloc" };

	tc_nearest_offer(&typo, "sched:sched_wakeup");
	tc_nearest_offer(&typo, "sched:sched_switch");
	tc_nearest_offer(&stranger, "sched:sched_switch");
	ck_assert_str_eq(typo.best, "sched:sched_switch");
	ck_assert_ptr_null(stranger.best);
}

TEST_LOOP(sorting_by_the_first_word_is_stable_whichever_bits_differ, 5)
{
	const uint64_t mask = (uint64_t[]){ 0, 0x7, 0xff00ff, 0x8000000000000101, UINT64_MAX }[_i];
	uint64_t seed = 1;

	for (size_t count = 0; count < 10000; count += 1 + count) {
		TC_FREED uint64_t *keys = tc_alloc(count, sizeof *keys);
		TC_FREED struct {
			uint64_t key, place;
		} *items = tc_alloc(count, sizeof *items);

		for (size_t i = 0; i < count; i++) {
			keys[i] = (tc_test_random(&seed) << 32 ^ tc_test_random(&seed)) & mask;
			items[i] = (__typeof__(*items)){ keys[i], i };
		}
		tc_sort_by_first_word(items, count, sizeof *items);
		for (size_t i = 0; i < count; i++)
			if (items[i].key != keys[items[i].place] ||
			    (i && (items[i - 1].key != items[i].key
					   ? items[i - 1].key > items[i].key
					   : items[i - 1].place >= items[i].place)))
				ck_abort_msg("item %zu of %zu", i, count);
	}
}

TEST(stacks_keep_their_frames_whatever_their_numbers_and_however_many_there_are)
{
	enum {
		NAMES = 70000
	};
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	char leaf[16];

	for (uint32_t turn = 0; turn < 2 * NAMES; turn++) {
		const uint32_t id = turn % NAMES;

		snprintf(leaf, sizeof leaf, "f%u", id);
		const struct tc_stack *stack = tc_pool_frames(
			pool, (struct tc_frames){ (const char *[]){ leaf, "main" }, 2 });

		if (stack->id != id || tc_stack_frame(stack, 0) != tc_pool_text(pool, leaf) ||
		    strcmp(tc_stack_frame(stack, 1), "main") != 0)
			ck_abort_msg("turn %u", turn);
	}
	ck_assert_uint_eq(tc_pool_stack_count(pool), NAMES);
}

TEST(rows_come_in_the_order_of_their_groups_however_they_were_made)
{
	enum {
		STACKS = 500,
		ROWS = 3 * STACKS
	};
	static const struct tc_column columns[] = { { "stack", TC_KIND_STACK },
						    { "pid", TC_KIND_INT } };
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_DEFER(tc_rows_deinit) struct tc_rows rows;
	const struct tc_row *row = NULL;

	tc_rows_init(&rows, columns, 2, sizeof *row->data);
	for (uint32_t turn = 0; turn < 2 * ROWS; turn++) {
		const uint32_t place = turn * 7919 % ROWS;
		const char *frame = tc_pool_format(pool, "%04u", place / 3);
		const union tc_value group[] = { { .stack = tc_pool_stack(pool, &frame, 1) },
						 { .i = place % 3 } };
		struct tc_row *known = tc_map_get(&rows.cache, &group->u);

		(known ? known : tc_rows_get(&rows, group))->data[0] += place;
	}
	for (uint64_t place = 0; place < ROWS; place++)
		if (!(row = tc_rows_next(&rows, row)) || row->data[0] != 2 * place)
			ck_abort_msg("row %" PRIu64, place);
	ck_assert_ptr_null(tc_rows_next(&rows, row));
}

TEST(a_group_keeps_its_row_among_very_many)
{
	static const struct tc_column columns[] = { { "pid", TC_KIND_INT },
						    { "stack", TC_KIND_STACK } };
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_DEFER(tc_rows_deinit) struct tc_rows rows;
	const uint32_t count = 80000;
	uint32_t wrong_count = 0;

	tc_rows_init(&rows, columns, TC_COUNT_OF(columns), 0);
	for (uint32_t i = 0; i < 2 * count; i++) {
		const char *name = tc_pool_format(pool, "f%u", i % count / 2);
		const union tc_value group[] = { { i % 2 },
						 { .stack = tc_pool_stack(pool, &name, 1) } };
		const struct tc_row *row = tc_map_get(&rows.cache, &group->u);

		wrong_count += (row ? row : tc_rows_get(&rows, group))->index != i % count;
	}
	ck_assert_uint_eq(wrong_count, 0);
}

TEST(globs_agree_with_fnmatch)
{
	static const char *const parts[] = { "a", "b", "ab", "*", "?",	"@(", "@(", "|", "|",
					     ")", ")", "(",  "@", "!(", "+(", "[",  "]", "\\" };
	static const char *const texts[] = { "",    "a",   "b",	  "ab",	 "ba", "aab",
					     "abb", "a|b", "@(a", "a)b", "(",  "[" };
	uint64_t seed = 1;
	uint32_t matched_count = 0;

	for (int turn = 0; turn < 30000; turn++) {
		TC_FREED char *pattern = tc_format("%s", turn % 2 ? "@(" : "");

		for (uint64_t left = tc_test_random(&seed) % 7; left; left--)
			tc_append(&pattern, "%s",
				  parts[tc_test_random(&seed) % TC_COUNT_OF(parts)]);
		for (size_t i = 0; i < TC_COUNT_OF(texts); i++) {
			const bool matches = fnmatch(pattern, texts[i], FNM_EXTMATCH) == 0;

			if (tc_glob_matches(pattern, texts[i]) != matches)
				ck_abort_msg("'%s' on '%s'", pattern, texts[i]);
			matched_count += matches;
		}
	}
	ck_assert_uint_gt(matched_count, 1000);
}

TEST(the_pool_formats_texts_of_any_length)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();

	for (int length = 1; length < 600; length++)
		ck_assert_int_eq(strlen(tc_pool_format(pool, "%*d", length, 1)), length);
}
