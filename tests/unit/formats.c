/* Formats for programs: numbers, escaping, JSON, CSV and folded stacks. */
#define TC_SUITE "formats"
#include "render/render.h"
#include "render/stacks.h"
#include "support/suite.h"
#include "support/tables.h"
#include "table/saved.h"

#include <inttypes.h>
#include <json.h>

TEST(numbers_are_written_as_printf_does)
{
	uint64_t ten = 1;

	for (int i = 0; i < 64; i++, ten *= 10) {
		const uint64_t two = UINT64_C(1) << i,
			       values[] = { two - 1, two, -two, ten - 1, ten };

		for (size_t k = 0; k < TC_COUNT_OF(values); k++) {
			TC_FREED char *wanted = tc_format("%" PRIu64 "%" PRId64 "0x%" PRIx64,
							  values[k], (int64_t)values[k], values[k]);
			MEMORY(out);

			tc_write_u64(&out, values[k]);
			tc_write_i64(&out, (int64_t)values[k]);
			tc_write_hex(&out, values[k]);
			ck_assert_str_eq(tc_writer_text(&out), wanted);
		}
	}
}

static const struct {
	enum tc_escape how;
	const char *text, *escaped;
} escapes[] = {
	{ TC_ESCAPE_TERMINAL, "\033[2J\n\177", "\\x1b[2J\\x0a\\x7f" },
	{ TC_ESCAPE_TERMINAL, "\xc2\x9b é", "\\xc2\\x9b é" },
	/* NOLINTNEXTLINE(misc-misleading-bidirectional): the override is what is tested */
	{ TC_ESCAPE_TERMINAL, "\xe2\x80\xae", "\\xe2\\x80\\xae" },
	{ TC_ESCAPE_TERMINAL, "\xc0\xaf\xed\xa0\x80\xe6\x97",
	  "\\xc0\\xaf\\xed\\xa0\\x80\\xe6\\x97" },
	{ TC_ESCAPE_ASCII, "é", "\\xc3\\xa9" },
	{ TC_ESCAPE_JSON, "\"\\\t\xff", "\\\"\\\\\\u0009\\\\xff" },
	{ TC_ESCAPE_JSON, "a\\x2db \\xff", "a\\\\x2db \\\\x5cxff" },
	{ TC_ESCAPE_MARKUP, "<a b='\"'>&\1", "&lt;a b=&#39;&quot;&#39;&gt;&amp;\\x01" },
	{ TC_ESCAPE_FRAME, "[u8; 4]\n", "[u8: 4]\\x0a" },
};

TEST_LOOP(names_stay_text, TC_COUNT_OF(escapes))
{
	MEMORY(out);

	tc_write_escaped(&out, escapes[_i].text, escapes[_i].how);
	ck_assert_str_eq(tc_writer_text(&out), escapes[_i].escaped);
}

/* Every name of up to five of these bytes, through json-c's strict parser and back. */
TEST(any_name_survives_json)
{
	static const char alphabet[] = "\\x5cf\"\n\xc2\x85\xff";
	struct json_tokener *tokener = json_tokener_new();

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	for (unsigned code = 0; code < 100000; code++) {
		char name[6] = "";
		MEMORY(out);

		for (unsigned rest = code, i = 0; rest; rest /= 10)
			name[i++] = alphabet[rest % 10];
		tc_write_json_text(&out, name);
		struct json_object *parsed =
			json_tokener_parse_ex(tokener, tc_writer_text(&out), -1);
		TC_FREED char *back =
			tc_format("%s", parsed ? json_object_get_string(parsed) : "not JSON");

		tc_unescape(back);
		if (strcmp(back, name) != 0)
			ck_abort_msg("%s came back as %s", tc_writer_text(&out), back);
		json_object_put(parsed);
	}
	json_tokener_free(tokener);
}

static const char *member(struct json_object *root, const char *pointer)
{
	struct json_object *found;

	ck_assert_int_eq(json_pointer_get(root, pointer, &found), 0);
	return json_object_to_json_string_ext(found, JSON_C_TO_STRING_PLAIN);
}

TEST(json_holds_exact_values_and_describes_them)
{
	TEST_RESULT(result);
	MEMORY(out);
	struct tc_table *plain = tc_result_add_table(result, "plain", "", TC_VIEW_LIST, NULL, 0);
	struct tc_table *spread = tc_test_spread(result, "t", TC_KIND_STACK);

	tc_table_add_columns(
		plain, COLUMNS({ "u", TC_KIND_UINT }, { "i", TC_KIND_INT }, { "at", TC_KIND_HEX },
			       { "none", TC_KIND_TEXT },
			       { "size", TC_KIND_INT,
				 .labels = (const char *const[]){ "small", "large", NULL } }));
	tc_table_add_row(plain, NULL,
			 CELLS({ .u = UINT64_MAX }, { .i = INT64_MIN }, { .u = 255 },
			       { .text = NULL }, { .i = 1 }));
	tc_test_measure(spread, "leaf;root", 7);
	tc_test_measure(spread, "leaf;root", 7);
	tc_test_measure(spread, "leaf;root", 10);
	tc_table_add_fact(spread, &(struct tc_fact){ "paired", TC_KIND_COUNT, TC_ROLE_SUM }, 3);
	assert_ok(tc_result_finish(result, NULL));
	tc_saved_write(&out, result);
	struct json_object *root = json_tokener_parse(tc_writer_text(&out));

	ck_assert_str_eq(member(root, "/tables/0/rows/0"),
			 "{\"u\":18446744073709551615,\"i\":-9223372036854775808,\"at\":\"0xff\","
			 "\"none\":\"\",\"size\":\"large\"}");
	ck_assert_str_eq(member(root, "/tables/1/rows/0/stack"), "[\"leaf\",\"root\"]");
	ck_assert_str_eq(member(root, "/tables/1/rows/0/histogram"),
			 "{\"total\":24,\"min\":7,\"max\":10,\"buckets\":[7,2,3,1]}");
	ck_assert_str_eq(member(root, "/tables/1/accounting"), "{\"paired\":3}");
	ck_assert_str_eq(member(root, "/tables/1/columns/5"),
			 "{\"name\":\"p50_ns\",\"kind\":\"duration\",\"role\":\"percentile_of\","
			 "\"show\":\"always\",\"of\":\"histogram\",\"per_mille\":500}");
	json_object_put(root);
}

TEST(csv_quotes_disarms_and_joins_tables)
{
	TEST_RESULT(result);
	MEMORY(out);
	struct tc_table *a = tc_result_add_table(result, "a", "", TC_VIEW_STORY, NULL, 0);
	struct tc_table *b = tc_result_add_table(result, "b", "", TC_VIEW_LIST, NULL, 0);
	const char *const names[] = { "say \"hi\", twice", "=1+1", " @sum", "two\nlines" };

	tc_table_add_columns(a, COLUMNS({ "comm", TC_KIND_TEXT }, { "late_ns", TC_KIND_DURATION }));
	tc_table_add_columns(b, COLUMNS({ "late_ns", TC_KIND_DURATION }, { "at", TC_KIND_HEX }));
	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		tc_table_add_row(a, NULL, CELLS({ .text = names[i] }, { .i = -1500 }));
	tc_table_add_row(b, NULL, CELLS({ .i = 2 }, { .u = 16 }));
	assert_ok(tc_result_finish(result, NULL));
	tc_render_csv(&out, result);
	ck_assert_str_eq(tc_writer_text(&out), "table,comm,late_ns,at\n"
					       "a,\"say \"\"hi\"\", twice\",-1500,\n"
					       "a,'=1+1,-1500,\n"
					       "a,' @sum,-1500,\n"
					       "a,\"two\nlines\",-1500,\n"
					       "b,,2,0x10\n");
}

TEST(folded_stacks_start_with_the_other_keys)
{
	TEST_RESULT(result);
	MEMORY(out);
	struct tc_table *table =
		tc_result_add_table(result, "t", "", TC_VIEW_ROWS,
				    COLUMNS({ "pid", TC_KIND_INT }, { "site", TC_KIND_TEXT },
					    { "stack", TC_KIND_STACK }));
	const char *frames[] = { tc_pool_text(result->pool, "leaf"),
				 tc_pool_text(result->pool, "root") };
	const struct tc_stack *stack = tc_pool_stack(result->pool, frames, 2);
	struct tc_profile profile;

	tc_table_add_columns(
		table,
		COLUMNS({ "live_bytes", TC_KIND_BYTES, TC_ROLE_SUM, .weighs = "inuse_space" },
			{ "allocs", TC_KIND_COUNT, TC_ROLE_SUM, .weighs = "alloc_objects" }));
	tc_table_add_row(table, CELLS({ .i = 7 }, { .text = "leaf" }, { .stack = stack }),
			 CELLS({ .i = 64 }, { .i = 2 }));
	tc_table_add_row(table, CELLS({ .i = 8 }, { .text = "alone" }, { .stack = NULL }),
			 CELLS({ .i = 0 }, { .i = 1 }));
	assert_ok(tc_result_finish(result, NULL));
	assert_ok(tc_profile_choose(result, NULL, &profile));
	tc_render_folded(&out, &profile);
	assert_ok(tc_profile_choose(result, "allocs", &profile));
	tc_render_folded(&out, &profile);
	ck_assert_str_eq(tc_writer_text(&out), "pid 7;root;leaf 64\n"
					       "pid 7;root;leaf 2\npid 8;alone 1\n");
	assert_fails(tc_profile_choose(result, "inuse_spice", &profile),
		     "did you mean 'inuse_space'");
}

TEST(a_profile_is_of_the_first_table_with_stacks_and_rows)
{
	TEST_RESULT(result);
	struct tc_profile profile;

	tc_test_measure(tc_test_spread(result, "plain", TC_KIND_TEXT), "a", 1);
	assert_fails(tc_profile_choose(result, NULL, &profile), "--by stack");
	tc_test_spread(result, "empty", TC_KIND_STACK);
	tc_test_measure(tc_test_spread(result, "first", TC_KIND_STACK), "a", 1);
	tc_test_measure(tc_test_spread(result, "second", TC_KIND_STACK), "a", 1);
	assert_ok(tc_result_finish(result, NULL));
	assert_ok(tc_profile_choose(result, NULL, &profile));
	ck_assert_str_eq(profile.table->name, "first");
	ck_assert_uint_eq(profile.weight.column, tc_table_find(profile.table, "total_ns"));
	assert_has(result->notes.texts.at[0], "those of 'first'");
}
