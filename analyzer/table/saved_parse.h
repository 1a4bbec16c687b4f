/*
 * From a stream of bytes to the JSON of one result after another. Parsed JSON takes many times its
 * text, so the lists in a table, such as its rows, stay text until they are walked. They cannot be
 * decoded as they arrive: what describes them may come later.
 */
#ifndef TC_TABLE_SAVED_PARSE_H
#define TC_TABLE_SAVED_PARSE_H

#include "base/text_file.h"
#include "base/writer.h"

#include <json.h>

#define TC_JSON_BLANKS " \t\r\n"

struct tc_saved_stream;

struct tc_saved_span {
	size_t start, end; /* in the text of the lists: after the "[", and after the "]" */
	size_t line;
};

struct tc_saved_json {
	struct json_object *root; /* in place of a table's list, it has [INDEX OF ITS SPAN] */
	struct tc_writer lists;
	TC_VEC(struct tc_saved_span) spans;
};

struct tc_saved_list {
	struct json_object *item;
	bool ended;
	struct json_tokener *tokener;
	const char *start, *next, *end;
	size_t first_line;
};

struct tc_saved_stream *tc_saved_stream_create(FILE *in);
void tc_saved_stream_destroy(struct tc_saved_stream *stream);
TC_DEFINE_AUTO(tc_saved_stream)
/* Fills `json`, which starts as zeros. Its root stays NULL at the end of the stream. */
struct tc_error *tc_saved_stream_next(struct tc_saved_stream *stream, struct tc_saved_json *json);
void tc_saved_json_deinit(struct tc_saved_json *json);

/* `array` is a member of a table. The list starts as zeros, and before its first item. */
struct tc_error *tc_saved_list_init(struct tc_saved_list *list, const struct tc_saved_json *json,
				    struct json_object *array);
void tc_saved_list_deinit(struct tc_saved_list *list);
/* Replaces `item`, or sets `ended`. */
struct tc_error *tc_saved_list_next(struct tc_saved_list *list);

#endif
